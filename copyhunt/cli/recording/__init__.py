"""The steps of `copyhunt record`: watch a command, choose among its calls, try them, write them."""
