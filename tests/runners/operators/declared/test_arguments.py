"""What a function is given for each form of argument, and how it is called."""

import sys
from types import ModuleType

import numpy as np
import pytest

from copyhunt.runners.operators.errors import DeclarationError
from tests.runners.operators.declared.projects import cases_of, declaration, first_fault

SMALL = "axes = { rows = { max = 20 }, cols = { max = 40 } }\n"


@pytest.fixture
def checks(monkeypatch):
    monkeypatch.setitem(sys.modules, "checks", module := ModuleType("checks"))
    module.double = lambda x, *_: x + x
    return module


@pytest.fixture
def calls(checks):
    """The further arguments of each call, with x in front."""

    def run(extra, limits=SMALL):
        seen = []

        def function(x, *others):
            seen.append(
                (x, *(o.copy() if isinstance(o, np.ndarray) and o is not x else o for o in others))
            )
            return 2 * x

        assert first_fault(declaration(limits + extra), function) is None
        return seen

    return run


def test_numbers_and_shapes_follow_the_axes(calls):
    extra = """
        args.y = { shape = ["2 * (cols + 1) - cols // 2"], dtype = "x" }
        args.count = { size = "rows * cols" }
        args.shape = { size = ["cols", 3] }
        """
    for x, y, count, shape in calls(extra):
        cols = x.shape[1]
        assert (len(y), count, shape) == (2 * (cols + 1) - cols // 2, x.size, (cols, 3))


def test_an_axis_takes_only_its_listed_sizes(calls):
    seen = calls("", "axes = { rows = { max = 9 }, cols = { one_of = [64, 96] } }")
    assert {x.shape[1] for [x] in seen} == {64, 96}


def test_tuples_none_and_dtypes_are_constants(calls):
    extra = """
        args.window = [-1, -1]
        args.block = { one_of = [[8, 8], 4], optional = true }
        args.mask = { optional = true }
        args.out_dtype = { one_of = ["float16"], type = "dtype" }
        """
    wanted = {((-1, -1), block, None, np.dtype("float16")) for block in ((8, 8), 4, None)}
    assert {call[1:] for call in calls(extra)} == wanted


def test_an_array_is_also_tried_as_none_and_as_another(calls):
    seen = calls('args.y = { like = "x", optional = true, may_be = "x" }')
    forms = {"none" if y is None else "x" if y is x else "own" for x, y in seen}
    assert forms == {"none", "x", "own"}


def test_offsets_rise_to_their_size_and_have_empty_sequences(calls):
    extra = 'args.cu = { shape = ["n + 1"], dtype = ["int32"], values = { offsets = "rows" } }'
    seen = calls(extra, SMALL.replace("} }", "}, n = { min = 1, max = 64 } }"))
    assert all(cu[0] == 0 and cu[-1] == len(x) and (np.diff(cu) >= 0).all() for x, cu in seen)
    assert {(0, 1), (1,)} <= {tuple(np.unique(np.diff(cu))) for _, cu in seen}


def test_indices_are_padded_in_part_wholly_and_not_at_all(calls):
    values = '{ below = "cols", padding = -100 }'
    seen = calls(f'args.ids = {{ shape = ["rows"], dtype = ["int64"], values = {values} }}')
    assert all(set(ids) <= {-100, *range(x.shape[1])} for x, ids in seen)
    assert {tuple(np.unique(ids < 0)) for _, ids in seen} >= {(False,), (True,), (False, True)}


def test_inputs_replace_arrays_and_numbers_for_both_functions(checks):
    checks.make = lambda rng, x, n: {"x": np.full_like(x, 7), "n": np.int64(x.size)}
    checks.double = lambda x, n: x * n
    config = declaration(f'{SMALL}inputs = "checks:make"\nargs.n = 0')
    assert first_fault(config, lambda x, n: np.full_like(x, 7 * x.size) + (n != x.size)) is None


@pytest.mark.parametrize(
    ("replaced", "words"),
    [(None, "must return a dictionary"), ({"z": 1}, "no argument"), ({"x": [1]}, "the shape")],
)
def test_a_mistake_of_inputs_is_not_the_kernels(checks, replaced, words):
    checks.make = lambda rng, x: replaced
    with pytest.raises(DeclarationError, match=words):
        first_fault(declaration('inputs = "checks:make"'), lambda x: 2 * x)


@pytest.mark.parametrize(
    ("function", "key"),
    [
        (lambda x, *, scale: scale * x, ""),
        (lambda x, dropout=0.5, scale=1: scale * x + (dropout != 0.5), ""),
        (lambda x, **options: options["scale"] * x, ""),
        (lambda *arrays, **options: options["scale"] * arrays[0], ", keyword = true"),
        (lambda array, factor: factor * array, ""),
    ],
)
def test_an_argument_goes_by_name_where_it_must(checks, function, key):
    config = declaration(f"{SMALL}args.scale = {{ one_of = [2]{key} }}")
    assert first_fault(config, function, "smoke") is None


def test_arguments_that_do_not_fit_are_the_declarations_mistake(checks):
    with pytest.raises(DeclarationError, match=r"args do not fit.*\(x, \*, eps\)"):
        first_fault(declaration("args.epsilon = 1"), lambda x, *, eps: 2 * x)


def strides_in(config):
    return {
        array.steps
        for case in cases_of(config)
        for array in case.arrays
        if array.shape == (5, 7, 37)
    }


@pytest.mark.parametrize(
    ("layouts", "strides"),
    [
        ('["sliced"]', (280, 40, 1)),
        ('["stepped"]', (518, 74, 2)),
        ('["fused"]', (3 * 259, 37, 1)),
    ],
)
def test_each_way_of_slicing_can_be_declared_alone(layouts, strides):
    config = declaration(f"layouts = {layouts}").replace('"rows", ', '"rows", "heads", ')
    assert strides_in(config) == {(259, 37, 1), strides}


def test_an_array_may_always_be_column_major():
    config = declaration("layouts = []").replace('32"] }', '32"], column_major = true }')
    arrays = [case.arrays[0] for case in cases_of(config) if case.arrays[0].elements]
    assert all(array.steps == (1, array.shape[0]) for array in arrays)
