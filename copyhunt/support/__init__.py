"""Plumbing that knows nothing of copyhunt."""
