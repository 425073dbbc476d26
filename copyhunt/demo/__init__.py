"""The demo: a small repository with real faults, taken through the real service."""
