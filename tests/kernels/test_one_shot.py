"""The native path of foreach_copy, and where it hands a list to the planner."""

import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from copyhunt.config.workloads import SMALL
from copyhunt.kernels import CompileError, api, foreach_copy, signature
from copyhunt.kernels.backends import cuda_backend, host_compiler
from copyhunt.kernels.one_shot import builds, launchers, native
from copyhunt.kernels.planning import table
from copyhunt.model.case import CopyCase
from copyhunt.model.copy_cases import channels_last, pair, strided
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.copy.reference.images import initial_image
from tests.kernels.rigs import planned_copy
from tests.kernels.strategies import cases, seeded

pytestmark = pytest.mark.needs("g++")

SLOTS = launchers.SLOTS_IN_32_KB


@pytest.fixture
def planned(monkeypatch):
    """The lengths of the lists that went to the planner."""
    lengths, schedule = [], api._schedule
    api._recent.clear()

    def counting(dsts, *rest):
        lengths.append(len(dsts))
        return schedule(dsts, *rest)

    monkeypatch.setattr(api, "_schedule", counting)
    return lengths


@seeded(120)
@given(
    case=st.booleans().flatmap(lambda aliasing: cases(aliasing=aliasing)),
    padding=st.sampled_from([0, 0, 12, 125, SLOTS - 5, SLOTS - 2, SLOTS]),
)
@pytest.mark.slow
def test_the_call_and_a_plan_leave_the_same_bytes(rig, case, padding):
    """The padding moves the drawn pairs to the end of a launch's table, or across it."""
    case = replace(case, pairs=(*[pair("int8>int8", 1)] * padding, *case.pairs))
    if rig.can_run(case):
        layout = Layout(case)
        image = initial_image(case, layout)
        by_call, by_plan = (rig.run(layout, image, copy) for copy in (foreach_copy, planned_copy))
        assert np.array_equal(by_call, by_plan)


@pytest.mark.parametrize("name", ["small/mixed", "small/one-strided", "small/size-1-stride"])
def test_common_lists_never_reach_the_planner(rig, planned, name):
    convolution = (4, 40, 3, 3)
    others = (
        pair("float32>bfloat16", 0),
        strided("float32>bfloat16", convolution, channels_last(convolution)),
    )
    case = CopyCase(name, (*SMALL[name](), *others * 70))
    assert (rig.faults(case, foreach_copy), planned) == ([], [])


def test_a_shared_source_is_no_overlap(planned):
    dsts = [np.zeros(5) for _ in range(3)]
    foreach_copy(tuple(dsts), (np.arange(5),) * 3, True)
    assert ([dst.tolist() for dst in dsts], planned) == ([[0, 1, 2, 3, 4]] * 3, [])


def test_launches_keep_list_order_and_the_planner_gets_only_the_rest(planned):
    cells = [np.full(1, float(k)) for k in range(2 * SLOTS + 3)]
    # Each pair of the second launch reads what the first wrote, and the last two form a chain.
    dsts = [*cells[1 : SLOTS + 1], *cells[SLOTS + 1 : -2], cells[-2], cells[-1]]
    srcs = [*[cells[0]] * SLOTS, *cells[1 : SLOTS + 1], cells[-3], cells[-2]]
    for value in (7, 8):
        cells[0][:] = value
        foreach_copy(dsts, srcs)
        assert {float(cell[0]) for cell in cells} == {value}
    assert planned == [2]  # and it was remembered


@pytest.mark.parametrize(
    ("compiler", "driver", "slots"),
    [
        ((12, 0), (13, 0), [15, 127, 127, 127]),
        ((12, 9), (12, 0), [15, 127, 127, 127]),
        ((12, 1), (12, 1), [15, 127, 255, 1023]),
    ],
)
def test_a_table_is_the_smallest_that_will_do_and_over_4_kb_only_from_cuda_12_1(
    monkeypatch, compiler, driver, slots
):
    nvrtc = SimpleNamespace(version=compiler)
    monkeypatch.setattr(cuda_backend, "_compiler_for", lambda *_: (nvrtc, "sm_70"))
    monkeypatch.setattr(cuda_backend, "_driver_version", lambda: driver)
    assert [launchers._table_slots(wanted, 0, 0) for wanted in (15, 31, 255, 1023)] == slots


def test_a_long_list_is_right_with_the_tables_of_an_old_driver(planned, monkeypatch):
    monkeypatch.setattr(launchers, "_table_slots", lambda *_: launchers.SLOTS_IN_4_KB)
    # No other test has this cast, so the native code has no kernel for it yet.
    srcs = [np.arange(2 * (3000 * (k % 5) + 1), dtype="u2")[:: 1 + k % 2] for k in range(300)]
    dsts = [np.zeros(len(src), "c8") for src in srcs]
    foreach_copy(dsts, srcs)
    assert all(map(np.array_equal, dsts, srcs))
    assert planned == []


@seeded(200)
@given(spans=st.lists(st.tuples(*[st.integers(0, 60)] * 2, st.integers(1, 4)), min_size=1))
def test_a_list_is_launched_at_once_exactly_if_no_destination_touches_another_array(spans):
    memory = np.zeros(64, "u1")
    dsts, srcs = ([memory[s[side] : s[side] + s[2]] for s in spans] for side in (0, 1))
    arrays = dsts + srcs
    touches = any(np.shares_memory(d, a) for k, d in enumerate(dsts) for a in arrays[k + 1 :])
    assert native.native_for("numpy").copy_once(dsts, srcs, 0) == ((0, 0) if touches else None)


@pytest.mark.parametrize("bad", [np.ones(2), "text", np.ones(3, ">f4")])
def test_a_bad_pair_after_several_full_tables_stops_every_write(bad):
    dsts = [np.zeros(3) for _ in range(3 * SLOTS)]
    with pytest.raises((TypeError, ValueError), match=f"pair {3 * SLOTS - 1}"):
        foreach_copy(dsts, [*[np.ones(3)] * (3 * SLOTS - 1), bad])
    assert not np.any(dsts)


def test_a_warning_that_is_an_error_comes_before_any_write():
    dst = np.zeros(3)
    with warnings.catch_warnings(action="error"), pytest.raises(np.exceptions.ComplexWarning):
        foreach_copy([dst], [np.ones(3, complex)])
    assert not dst.any()


def test_a_pair_that_needs_several_records_goes_to_the_planner(planned, monkeypatch):
    monkeypatch.setattr(table, "MAX_ELEMENTS", 100)
    dst, src = np.zeros((14, 38)), np.arange(14 * 38).reshape(38, 14).T
    foreach_copy([dst], [src])
    assert (np.array_equal(dst, src), planned) == (True, [1])


def test_a_subclass_that_misstates_its_shape_does_not_spoil_other_lists():
    class Shorter(np.ndarray):
        shape = (2,)

    dst, src = np.zeros(22, "i2")[::2], np.arange(11, dtype="u2")
    foreach_copy([dst.view(Shorter)], [src.view(Shorter)])
    foreach_copy([dst], [src])
    assert dst.tolist() == src.tolist()


def test_two_builds_in_one_process_do_not_share_their_recipes(monkeypatch):
    """A dtype's number means one thing to NumPy, and another to PyTorch."""
    lists, asked = ([np.zeros(3)], [np.ones(3)]), []
    foreach_copy(*lists)
    monkeypatch.setenv("CXXFLAGS", "-O0")
    monkeypatch.setattr(native, "recipe_for", lambda *pair: asked.append(pair) or b"")
    native.native_for.__wrapped__("numpy").copy_once(*lists, 0)
    assert len(asked) == 1


def test_a_layout_that_cannot_be_found_is_never_guessed():
    with pytest.raises(CompileError, match="layout that is not known"):
        builds._offset_in(np.zeros(1), builds._word_is(0x7654321000))


def test_without_a_compiler_the_reason_is_logged(monkeypatch, caplog):
    monkeypatch.setattr(host_compiler, "find_compiler", lambda: None)
    assert native.native_for.__wrapped__("numpy") is None
    assert "much slower: no C++ compiler was found" in caplog.text


@pytest.mark.parametrize("has_compiler", [True, False])
def test_cupy_lists_differ_in_signature_exactly_when_they_differ(has_compiler):
    cupy = pytest.importorskip("cupy")

    def array(shape=(4, 4), dtype="f4", strides=None, address=4096, device=0):
        """Over memory that is never touched, so no GPU is needed."""
        memory = cupy.cuda.UnownedMemory(address, 1024, None, device)
        return cupy.ndarray(shape, np.dtype(dtype), cupy.cuda.MemoryPointer(memory, 0), strides)

    def signature_of(src):
        dsts, srcs = [array(), array()], [array(), src]
        if not has_compiler:
            return signature.signature_of(dsts + srcs)
        return native.native_for("cupy").describe(dsts, srcs)[0]

    changes = [
        {},
        {"shape": (4, 3), "strides": (16, 4)},
        {"shape": (16,)},
        {"dtype": "i4"},
        {"strides": (4, 16)},
        {"address": 8192},
        {"device": 1},
    ]
    first, again = ([signature_of(array(**change)) for change in changes] for _ in range(2))
    assert [first.index(each) for each in again] == list(range(len(changes)))
