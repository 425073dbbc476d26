"""Runs and hunts on this machine, through its own store and with no server."""
