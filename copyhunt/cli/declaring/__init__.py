"""`init --call`: from one example call of a function to its declaration."""
