"""Notes the calls that any Python process makes of a package. It runs in that interpreter."""
