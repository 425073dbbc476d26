"""What `init` works out from a repository, and from one example call of a function."""
