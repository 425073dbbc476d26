"""A project's own benchmark and test commands."""
