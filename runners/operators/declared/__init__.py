"""Operators that a project declares in copyhunt.toml."""
