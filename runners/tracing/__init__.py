"""Runs both sides of a slowdown once more, and records what each asks of the GPU."""
