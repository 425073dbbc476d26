"""Operators whose cases are calls that `copyhunt record` has seen."""
