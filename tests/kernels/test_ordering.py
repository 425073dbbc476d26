import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copyhunt.kernels import foreach_copy, plan
from copyhunt.kernels.planning.overlap import overlaps_itself
from tests.kernels.strategies import seeded

pytestmark = pytest.mark.needs("g++")


def test_a_chain_keeps_list_order():
    a, b, c = (np.full(5, value) for value in (1.0, 2.0, 3.0))
    planned = plan([b, c], [a, b])
    planned.run()
    assert (planned.launches, c.tolist()) == (2, [1.0] * 5)
    assert "after an earlier pair" in planned.explain().splitlines()[1]


def test_a_shifted_view_goes_through_a_temporary():
    a = np.arange(10_000)
    planned = plan([a[1:]], [a[:-1]])
    planned.run()
    assert a.tolist() == [0, *range(9_999)]
    assert "temporary" in planned.explain()


@pytest.mark.parametrize(
    "views",
    [
        lambda m: ([m[:, ::2]], [m[:, 1::2]]),
        lambda m: (list(m.T[:1500]), list(m.T[1500:])),
        lambda m: (
            [m[r : r + 2, c : c + 2] for r in (0, 2) for c in range(0, 3000, 2)],
            [m[4:, :2]] * 3000,
        ),
    ],
    ids=["odd to even columns", "3000 columns", "3000 blocks from one source"],
)
def test_interleaved_views_that_share_no_byte_are_one_launch(views):
    matrix = np.arange(18_000.0).reshape(6, 3000)
    expected = matrix.copy()
    for dst, src in zip(*views(expected), strict=True):
        dst[...] = src
    planned = plan(*views(matrix))
    planned.run()
    assert planned.launches == 1
    assert np.array_equal(matrix, expected)


def test_a_tangle_too_large_to_analyse_still_gives_the_result_of_list_order():
    def windows(a):
        return [a[k : k + 500] for k in range(400)], [a[k + 3 : k + 503] for k in range(400)]

    actual, expected = np.arange(1000.0), np.arange(1000.0)
    foreach_copy(*windows(actual))
    for dst, src in zip(*windows(expected), strict=True):
        dst[...] = src.copy()
    assert np.array_equal(actual, expected)


@seeded(500)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-12, 12)), max_size=4), st.integers(1, 4))
def test_self_overlap_is_decided_exactly(axes, itemsize):
    shape, strides = tuple(n for n, _ in axes), tuple(s for _, s in axes)
    touched = [
        int(np.dot(index, strides)) + k for index in np.ndindex(shape) for k in range(itemsize)
    ]
    assert overlaps_itself(shape, strides, itemsize) == (len(set(touched)) < len(touched))
