"""Compiles the kernel and launches it, on a GPU or on the host."""
