"""Each migration is frozen: it holds its own copy of any rule that it needs."""
