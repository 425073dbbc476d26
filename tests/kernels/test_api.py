import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from copyhunt.kernels import foreach_copy, plan

pytestmark = pytest.mark.needs("g++")


def read_only(array):
    array.flags.writeable = False
    return array


class Foreign:
    """An array of some other library, which offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldForeign(Foreign):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


@pytest.mark.parametrize(
    ("dst", "src", "error", "message"),
    [
        (np.zeros(3), np.zeros(4), ValueError, r"shape \(4,\) does not broadcast"),
        (np.zeros(3), np.zeros((1, 3)), ValueError, "does not broadcast"),
        (np.zeros(0), np.zeros(2), ValueError, "does not broadcast"),
        (read_only(np.zeros(3)), np.zeros(3), ValueError, "read-only"),
        (Foreign(read_only(np.zeros(3))), np.zeros(3), ValueError, "read-only"),
        (np.float64(0), np.zeros(()), ValueError, "read-only"),
        (as_strided(np.zeros(3), (3,), (0,)), np.zeros(3), ValueError, "overlaps itself"),
        (as_strided(np.zeros(9), (3, 3), (16, 8)), np.zeros(3), ValueError, "overlaps itself"),
        (np.zeros(3), np.zeros(3, "m8[s]"), TypeError, "source: the host back end .* timedelta64"),
        (np.zeros(3), np.zeros(3, ">f4"), TypeError, "dtype >f4"),
        (np.zeros(3, ml_dtypes.int4), np.zeros(3), TypeError, "destination: .* dtype int4"),
        (np.zeros(3), np.ma.zeros(3), TypeError, "source: a MaskedArray holds more than"),
        (np.zeros(3), [1, 2, 3], TypeError, "list is not an array"),
    ],
)
def test_a_bad_pair_is_named_and_nothing_is_written(dst, src, error, message):
    first = np.zeros(3)
    with pytest.raises(error, match=f"foreach_copy: pair 1.*{message}"):
        foreach_copy([first, dst], [np.ones(3), src])
    assert not first.any()


def test_bad_lists_are_refused():
    with pytest.raises(ValueError, match="empty"):
        foreach_copy([], [])
    with pytest.raises(ValueError, match="pair 1 has no source"):
        foreach_copy([np.zeros(1)] * 2, [np.zeros(1)])
    with pytest.raises(TypeError, match="two lists"):
        foreach_copy(np.zeros((2, 2)), np.zeros((2, 2)))
    with pytest.raises(ValueError, match="sm_70 or newer"):
        plan([np.zeros(1)], [np.zeros(1)], arch="volta")


def test_a_plan_writes_nothing_until_it_runs_and_reads_its_sources_anew():
    dst, src = np.zeros(4, np.float16), np.ones(4)
    planned = plan([dst], [src])
    assert not dst.any()
    src[:] = 7
    planned.run()
    assert dst.tolist() == [7] * 4


def test_a_plan_keeps_its_arrays_alive_and_a_plain_call_does_not():
    dst, src = np.zeros(4), np.ones(4)
    source = weakref.ref(src)
    planned = plan([dst], [src])
    foreach_copy([dst], [src])
    del src
    gc.collect()
    assert source() is not None
    del planned
    gc.collect()
    assert source() is None


def test_a_remembered_list_is_not_mistaken_for_another_at_the_same_addresses():
    dst, src = np.zeros(8, np.float32), np.arange(8, dtype=np.float32)
    foreach_copy([dst[:4]], [src[:4]])
    foreach_copy([dst], [src])
    assert dst.tolist() == list(range(8))
    foreach_copy([dst.view(np.int32)], [src])
    assert dst.view(np.int32).tolist() == list(range(8))
    foreach_copy([dst.reshape(2, 4)], [src.reshape(4, 2).T])
    assert dst.tolist() == [0, 2, 4, 6, 1, 3, 5, 7]
    with pytest.raises(ValueError, match="read-only"):
        foreach_copy([read_only(dst)], [src])


@pytest.mark.parametrize("wrap", [Foreign, OldForeign])
def test_dlpack_arrays_are_written_in_place(array_rig, wrap):
    xp = array_rig.module
    dst, src = xp.zeros((3, 4), "f8"), xp.arange(30, dtype="i2").reshape(5, 6)[1:, ::2].T
    foreach_copy([wrap(dst)], [wrap(src)])
    assert dst.tolist() == src.tolist()


def test_threads_copy_their_own_lists(array_rig):
    xp = array_rig.module
    lists = [([xp.zeros(1000, "f4")], [xp.full(1000, k, "f2")]) for k in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: [foreach_copy(*each) for _ in range(20)], lists))
    assert [float(dsts[0].mean()) for dsts, _ in lists] == list(range(40))
