"""Inputs, results and bounds, which declared operators and PyTorch's family share."""
