import numpy as np
import pytest

from copyhunt.kernels import group_by_device_and_dtype

HALF, INT = np.zeros(1, "f2"), np.zeros(1, "i4")


def test_later_lists_follow_the_first():
    params, step = [HALF, INT, HALF.copy()], np.zeros((), "f4")
    groups = group_by_device_and_dtype(
        [params, [None, INT, HALF], [], [step] * 3], with_indices=True
    )
    assert list(groups) == [("cpu", HALF.dtype), ("cpu", INT.dtype)]
    (firsts, seconds, empty, steps), indices = groups["cpu", HALF.dtype]
    assert [id(array) for array in firsts] == [id(params[0]), id(params[2])]
    assert (seconds[0], seconds[1] is HALF, empty, len(steps), indices) == (
        None,
        True,
        [],
        2,
        [0, 2],
    )


def test_indices_are_left_out_unless_asked_for():
    assert group_by_device_and_dtype([[HALF]])["cpu", HALF.dtype][1] == []


@pytest.mark.parametrize(
    ("lists", "error", "message"),
    [
        ([], ValueError, "first list is empty"),
        ([[], [HALF]], ValueError, "first list is empty"),
        ([[HALF], [HALF, HALF]], ValueError, "list 1 has 2 entries"),
        ([[HALF, HALF], [HALF, INT]], ValueError, "list 1, entry 1 is int32"),
        ([[None]], TypeError, "list 0, entry 0: NoneType is not an array"),
    ],
)
def test_bad_lists(lists, error, message):
    with pytest.raises(error, match=message):
        group_by_device_and_dtype(lists)
