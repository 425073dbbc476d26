"""Deletes what someone asks to have deleted. Nothing here runs by itself."""
