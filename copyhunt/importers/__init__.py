"""Readers for the output of other tools."""
