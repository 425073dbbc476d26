"""Turns two lists of views into the records of a launch."""
