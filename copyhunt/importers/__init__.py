"""Readers for the files of benchmark tools and sanitizers."""
