"""Reads each library's arrays, dtypes and streams."""
