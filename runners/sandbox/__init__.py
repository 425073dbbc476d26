"""Shuts a project's code in, with bubblewrap."""
