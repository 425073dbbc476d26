import numpy as np
import pytest

from copyhunt.model.case import Array, CopyCase, Pair
from copyhunt.model.copy_cases import case, pair, strided
from copyhunt.model.layout import Layout
from copyhunt.model.report import Place
from copyhunt.runners.operators.copy.reference.casts import Leeway, cast
from copyhunt.runners.operators.copy.reference.compare import find_faults
from copyhunt.runners.operators.copy.reference.images import expectation
from tests.recorded_casts import RECORDED, disagreements, recorded_sources, undefined


def test_it_gives_pytorchs_recorded_results_and_is_lenient_only_where_none_is_defined():
    for src, dst in RECORDED:
        result, leeway = cast(recorded_sources(src), src, dst)
        assert disagreements(src, dst, result) == []
        if "int" in dst:
            assert (leeway[:, 0] == Leeway.ANYTHING).tolist() == undefined(src, dst).tolist(), (
                src,
                dst,
            )


class Copy:
    """A case's memory after a right copy, for a test to spoil."""

    def __init__(self, *pairs):
        self.layout = Layout(subject := case("case", *pairs))
        self.expected = expectation(subject, self.layout)
        self.actual = self.expected.after.copy()
        self.dst, self.src = (self.layout.parts(self.actual, index) for index in (0, 1))

    def faults(self):
        return find_faults(self.layout, self.expected, self.actual)


def filled(cast_name, value):
    src, dst = cast_name.split(">")
    return Pair(Array(dst, (1,)), Array(src, (1,), fill=value.tobytes().hex()))


def test_every_byte_of_a_destination_starts_out_wrong():
    copy = Copy(pair("float32>bool", 300), strided("int16>complex64", (9, 5), dst=(1, 11)))
    for index in (0, 2):
        before, after = (copy.layout.bytes(image, index) for image in copy.expected[:2])
        assert (before != after).all()


def test_the_first_wrong_element_is_reported_with_its_values():
    copy = Copy(strided("int16>float32", (4, 5), dst=(1, 4)))
    right = float(copy.dst[2, 3, 0])
    copy.dst[2, 3] = copy.dst[3, 0] = 0.5
    [fault] = copy.faults()
    assert (fault.kind, fault.element.index) == ("wrong_value", (2, 3))
    assert fault.element.actual == "0.5 (bytes 0000003f)"
    assert fault.element.expected.startswith(f"{right} ")


def test_a_changed_source():
    copy = Copy(pair("int32>int32", 5))
    copy.src[4] += 1
    assert [(f.kind, f.element.index) for f in copy.faults()] == [("source_changed", (4,))]


@pytest.mark.parametrize("offset", [-1, 4, 12])
def test_a_write_before_between_or_after_the_elements(offset):
    copy = Copy(strided("int32>int32", (2,), dst=(2,)))
    copy.actual[copy.layout.starts[0] + offset] ^= 1
    assert [(f.kind, f.access, f.place) for f in copy.faults()] == [
        ("illegal_access", "write", Place(offset, 12))
    ]


@pytest.mark.parametrize(
    ("name", "source", "result", "is_accepted"),
    [
        ("float32>int8", np.float32(300), "2a", True),
        ("float32>uint8", np.float32(300), "ff", False),
        ("float32>float16", np.float32("nan"), "ffff", True),
        ("float32>float16", np.float32("nan"), "007c", False),
        ("float16>float16", np.float16("nan"), "ff7f", False),
        ("float32>float8_e4m3fn", np.float32(1000), "7f", True),
        ("float32>float8_e4m3fn", np.float32(1000), "7e", True),
        ("float32>float8_e4m3fn", np.float32(1000), "7d", False),
        ("float32>float8_e4m3fn", np.float32(448), "7f", False),
        ("float32>float64", np.float32(-0.0), "00" * 8, False),
        ("bool>bool", np.uint8(255), "01", True),
        ("bool>bool", np.uint8(255), "ff", True),
        ("bool>bool", np.uint8(255), "00", False),
    ],
)
def test_what_else_is_accepted(name, source, result, is_accepted):
    copy = Copy(filled(name, source))
    copy.dst.view(np.uint8)[...] = np.frombuffer(bytes.fromhex(result), np.uint8)
    assert (copy.faults() == []) == is_accepted


def test_a_value_made_from_an_undefined_one_is_undefined_too():
    middle = Array("int8", (1,), buffer="middle")
    first = Pair(middle, filled("float32>int8", np.float32(300)).src)
    subject = CopyCase("chain", (first, Pair(Array("float32", (1,)), middle)))
    layout = Layout(subject)
    assert (layout.bytes(expectation(subject, layout).leeway, 2) == Leeway.ANYTHING).all()
