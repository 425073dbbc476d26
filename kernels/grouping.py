"""Groups parallel lists of arrays, as an optimizer does before it calls a foreach operation."""

from collections.abc import Sequence
from typing import Any

from .arrays.libraries import library_of
from .arrays.reading import read_array
from .arrays.streams import cupy_stream
from .arrays.view import HOST, UnsupportedArrayError, View, device_name

Group = tuple[list[list[Any]], list[int]]

_STEP_COUNT_DTYPES = ("float32", "float64")


def group_by_device_and_dtype(
    lists: Sequence[Sequence[Any]], with_indices: bool = False
) -> dict[tuple[Any, Any], Group]:
    """Maps each (device, dtype) of the first list to its share of every list, and their indices.

    A later list may be empty. Its entries may be None, of the first list's dtype, or float32 or
    float64; those two may also be on the host.
    """
    if not lists or not lists[0]:
        raise ValueError("group_by_device_and_dtype: the first list is empty")
    for number, arrays in enumerate(lists):
        if len(arrays) not in (0, len(lists[0])):
            raise ValueError(
                f"group_by_device_and_dtype: list {number} has {len(arrays)} entries, "
                f"but must be empty or have {len(lists[0])} like the first"
            )

    groups: dict[tuple[Any, Any], Group] = {}
    for index, leader in enumerate(lists[0]):
        lead = _view(leader, 0, index)
        grouped, indices = groups.setdefault(_key(leader, lead), ([[] for _ in lists], []))
        for number, arrays in enumerate(lists):
            if not arrays:
                continue
            if number and arrays[index] is not None:
                _check_follower(_view(arrays[index], number, index), lead, number, index)
            grouped[number].append(arrays[index])
        if with_indices:
            indices.append(index)
    return groups


def _key(array: Any, view: View) -> tuple[Any, Any]:
    if library_of(array) == "torch":
        return array.device, array.dtype
    device = "cpu" if view.device == HOST else device_name(view.device)
    return device, getattr(array, "dtype", view.dtype.name)


def _view(array: Any, number: int, index: int) -> View:
    try:
        return read_array(array, cupy_stream)[0]
    except UnsupportedArrayError as reason:
        raise TypeError(f"{_where(number, index)}: {reason}") from None


def _check_follower(view: View, lead: View, number: int, index: int) -> None:
    matches = (view.device, view.dtype) == (lead.device, lead.dtype)
    is_step_count = view.dtype.name in _STEP_COUNT_DTYPES and view.device in (lead.device, HOST)
    if not (matches or is_step_count):
        raise ValueError(
            f"{_where(number, index)} is {view.dtype.name} on {device_name(view.device)}, but "
            f"the first list's is {lead.dtype.name} on {device_name(lead.device)}"
        )


def _where(number: int, index: int) -> str:
    return f"group_by_device_and_dtype: list {number}, entry {index}"
