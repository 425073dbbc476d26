"""Puts reports together: from parts of a run, from other tools' results, and from sources."""
