import numpy as np
import pytest

from copyhunt.kernels import signature

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.needs("g++")


def array(shape=(4, 4), dtype="f4", strides=None, address=4096, device=0):
    """Over memory that is never touched, so no GPU is needed."""
    memory = cupy.cuda.UnownedMemory(address, 1024, None, device)
    return cupy.ndarray(shape, np.dtype(dtype), cupy.cuda.MemoryPointer(memory, 0), strides)


@pytest.mark.parametrize("has_compiler", [True, False])
def test_cupy_lists_differ_in_signature_exactly_when_they_differ(monkeypatch, has_compiler):
    assert signature._native() is not None
    if not has_compiler:
        monkeypatch.setattr(signature, "_native", lambda: None)
    changes = [
        {},
        {"shape": (4, 3), "strides": (16, 4)},
        {"shape": (16,)},
        {"dtype": "i4"},
        {"strides": (4, 16)},
        {"address": 8192},
        {"device": 1},
    ]
    first, again = (
        [signature.signature_of([array(), array(**change)], {"cupy"}) for change in changes]
        for _ in range(2)
    )
    assert [first.index(each) for each in again] == list(range(len(changes)))
