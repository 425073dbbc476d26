"""PyTorch's foreach operations, each judged by the loop of its single-tensor operation."""
