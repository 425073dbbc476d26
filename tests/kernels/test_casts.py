import numpy as np
import pytest

from copyhunt.kernels import foreach_copy, plan
from copyhunt.model.case import ITEMSIZES, Array, CopyCase, Pair
from copyhunt.model.copy_cases import pair
from copyhunt.model.dtypes import numpy_dtype, part_dtype
from copyhunt.model.layout import Layout
from copyhunt.runners.operators.canaries import canaries
from copyhunt.runners.operators.copy.cases import dense_cases, layout_cases
from copyhunt.runners.operators.copy.reference.casts import cast
from tests.recorded_casts import RECORDED, disagreements, recorded_sources

SMALL_FLOATS = [name for name in ITEMSIZES if "float" in name and ITEMSIZES[name] <= 2]


def copy_values(rig, casts, values_of):
    """All the casts in one list. Returns each destination's parts."""
    case = CopyCase("casts", tuple(pair(f"{s}>{d}", len(values_of(s))) for s, d in casts))
    layout = Layout(case)
    image = canaries(layout.total)
    for number, (src, _) in enumerate(casts):
        layout.parts(image, 2 * number + 1)[...] = values_of(src)
    after = rig.run(layout, image)
    return [layout.parts(after, 2 * number) for number in range(len(casts))]


def test_every_recorded_cast_is_bit_exact(rig):
    results = copy_values(rig, RECORDED, recorded_sources)
    assert len(RECORDED) == 324
    assert [
        w for c, got in zip(RECORDED, results, strict=True) for w in disagreements(*c, got)
    ] == []


def test_all_400_casts_share_one_launch(rig):
    launches = []

    def copy(dsts, srcs):
        planned = plan(dsts, srcs)
        launches.append(planned.launches)
        planned.run()

    pairs = tuple(each for case in dense_cases.casts(dense_cases.ALL_CASTS) for each in case.pairs)
    assert rig.faults(CopyCase("all", pairs), copy) == []
    assert (len(pairs), launches) == (800, [1])


def test_all_400_casts_on_the_strided_and_transposed_routes(array_rig):
    cases = layout_cases.casts_in_other_layouts(dense_cases.ALL_CASTS)
    assert array_rig.faults(CopyCase("all", tuple(p for case in cases for p in case.pairs))) == []


@pytest.mark.parametrize("src", ITEMSIZES)
def test_specialised_code_casts_like_the_run_time_switch(array_rig, always_specialise, src):
    # A GPU host has the cores for all 400. Elsewhere each dtype is a source and a result 4 times.
    names = list(ITEMSIZES)
    for start in range(5) if array_rig.on_gpu else [names.index(src) % 5]:
        casts = [f"{src}>{dst}" for dst in names[start::5]]
        pairs = tuple(each for case in dense_cases.casts(casts) for each in case.pairs)
        assert array_rig.faults(CopyCase(src, pairs)) == []


@pytest.mark.parametrize("dst", SMALL_FLOATS)
def test_rounding_at_and_beside_every_tie(array_rig, dst):
    codes = np.arange(1 << 8 * ITEMSIZES[dst]).astype(f"u{ITEMSIZES[dst]}")
    with np.errstate(all="ignore"):
        exact = np.unique(codes.view(numpy_dtype(dst)).astype(np.float64))
        ties = ((exact[1:] + exact[:-1]) / 2).astype(np.float32)
    values = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    values = values[~np.isnan(values)].reshape(-1, 1)
    [result] = copy_values(array_rig, [("float32", dst)], lambda _: values)
    assert result.tobytes() == cast(values, "float32", dst)[0].tobytes()


@pytest.mark.parametrize(
    ("src", "value", "dst", "expected"),
    [
        ("float32", np.float32(-3.14), "uint8", 253),
        ("complex64", np.complex64(7j), "bool", 1),
        ("bool", np.uint8(0xFF), "float32", 1.0),
        ("float32", np.float32(1e-45), "float64", 2.0**-149),
        ("float32", np.float32(1e-45), "bool", 1),
        ("float32", np.float32(np.inf), "float8_e4m3fn", 448),
        ("float32", np.float32(-1000), "float8_e4m3fn", -448),
        ("float64", np.float64(1 + 2**-11 + 2**-30), "float16", 1.0),  # rounds through float32
    ],
)
def test_casts_that_other_kernels_got_wrong(array_rig, src, value, dst, expected):
    values = np.frombuffer(value.tobytes(), part_dtype(src)).reshape(1, -1)
    [result] = copy_values(array_rig, [(src, dst)], lambda _: values)
    assert float(result[0, 0]) == expected


@pytest.mark.parametrize("dtype", ITEMSIZES)
def test_lazy_negation_of_every_dtype(torch_rig, dtype):
    lazy = Array(dtype, (300,), negative=dtype != "bool", conjugate="complex" in dtype)
    assert torch_rig.faults(CopyCase(dtype, (Pair(Array(dtype, (300,)), lazy),))) == []


@pytest.mark.needs("g++")
def test_complex_to_real_warns_once_for_the_whole_list():
    srcs = [np.array([1 + 2j]), np.array([3 - 1j])]
    dsts = [np.zeros(1), np.zeros(1, np.int32)]
    with pytest.warns(np.exceptions.ComplexWarning, match="imaginary") as caught:
        foreach_copy(dsts, srcs)
    assert (len(caught), dsts[0][0], dsts[1][0]) == (1, 1.0, 3)


@pytest.mark.needs("g++")
@pytest.mark.filterwarnings("error")
def test_complex_to_bool_loses_nothing_and_does_not_warn():
    dst = np.zeros(3, bool)
    foreach_copy([dst], [np.array([0, 3, 7j])])
    assert dst.tolist() == [False, True, True]
