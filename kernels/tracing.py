"""Tells whether `torch.compile` is tracing us, in code that it can trace and with no need of it."""

import sys


def is_being_traced() -> bool:
    if not _is_torch_imported():
        return False
    import torch

    return bool(torch.compiler.is_dynamo_compiling())


def _is_torch_imported() -> bool:
    return "torch" in sys.modules


# As torch.compiler.assume_constant_result does. Some versions fail to trace sys.modules.
_is_torch_imported._dynamo_marked_constant = True  # type: ignore[attr-defined]
