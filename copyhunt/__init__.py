"""Benchmarking and regression hunting for foreach copy kernels."""

__version__ = "0.7.0"
