"""copyhunt.toml and the suites, which the service and the runners both read."""
