"""Failures that are no fault of the subject's."""

_CUDA_FAILURES = ("CUDA error", "[CUDA]", "cudaError", "CUDA_ERROR")  # PyTorch, Triton, CuPy


class DeclarationError(Exception):
    """The operator cannot say what is right, which is no fault of the subject's."""


class UndefinedCaseError(Exception):
    """One case has no right result, so it is skipped."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """PyTorch's error is no MemoryError, and on the host it is a plain RuntimeError."""
    is_torchs = type(error).__name__ == "OutOfMemoryError" or "can't allocate memory" in str(error)
    return isinstance(error, MemoryError) or is_torchs


def is_machine_failure(error: BaseException) -> bool:
    """PyTorch and Triton raise a failed launch as a RuntimeError too, and that is no refusal."""
    return is_out_of_memory(error) or any(sign in str(error) for sign in _CUDA_FAILURES)
