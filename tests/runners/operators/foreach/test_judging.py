"""What may differ from the loop and what may not, judged in this process."""

from dataclasses import replace

import pytest

from copyhunt.runners.child.protocol import Request, Setup
from copyhunt.runners.child.session import Session
from copyhunt.runners.operators.foreach.operator import ForeachFamily
from copyhunt.runners.operators.foreach.overloads import parse_overload

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")

WIDER = {torch.bfloat16: torch.float32, torch.float16: torch.float32}
WIDER |= {torch.float32: torch.float64, torch.complex64: torch.complex128}


@pytest.fixture(scope="module")
def family():
    family = ForeachFamily(on_gpu=False)
    return family.with_members(family.installed_members())


@pytest.fixture(scope="module")
def cases(family):
    return {case.name: case for case in family.cases("quick", 0, on_gpu=False)}


@pytest.fixture
def check(family):
    session = Session(Setup(family, "torch", None, False, None, 1 << 32))
    return lambda case: session.answer(Request("check", case))


def rounding_once(real):
    """As a fused kernel does: it works in a wider dtype, and rounds only its result."""

    def widened(argument):
        if not isinstance(argument, list):
            return argument
        return [each.to(WIDER.get(each.dtype, each.dtype)) for each in argument]

    def list_form(*arguments, **keywords):
        narrow, wide = real(*arguments, **keywords), real(*map(widened, arguments), **keywords)
        return [each.to(like.dtype) for each, like in zip(wide, narrow, strict=True)]

    return list_form


@pytest.mark.parametrize("name", ["addcdiv.Scalar", "lerp.List", "norm.Scalar", "tan", "pow.List"])
def test_other_rounding_is_no_fault(name, cases, check, monkeypatch):
    function = f"_foreach_{name.partition('.')[0]}"
    monkeypatch.setattr(torch, function, rounding_once(getattr(torch, function)))
    own = [c for c in cases.values() if c.operator == name and c.group not in ("launch", "blocks")]
    replies = {case.name: check(case) for case in own}
    assert {name: reply.faults for name, reply in replies.items() if reply.faults} == {}
    assert sum(reply.status == "done" for reply in replies.values()) > 15


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("sqrt/plain/float32", torch.nan_to_num, "it should be nan"),
        ("sqrt/values/infinite/float32", lambda t: t.clamp_max(1e30), "it should be inf"),
        ("sqrt/dtype/float64", lambda t: t.float().double(), "it should be"),
        ("sqrt/dtype/int32", torch.Tensor.double, "has dtype float64; it should be float32"),
        ("neg/values/huge/int64", lambda t: t.double().long(), "it should be"),
        ("neg/route/zero-dimensional/float32", torch.atleast_1d, "has shape [1]"),
    ],
)
def test_more_than_rounding_is_a_fault(name, change, words, cases, check, monkeypatch):
    assert check(cases[name]).faults == ()
    function = f"_foreach_{cases[name].operator}"
    real = getattr(torch, function)
    monkeypatch.setattr(torch, function, lambda tensors: list(map(change, real(tensors))))
    [fault] = check(cases[name]).faults
    assert (fault.kind, words in fault.message) == ("wrong_value", True)


def test_an_error_is_a_fault_unless_the_loop_refuses_too(cases, check, monkeypatch):
    def refuse(tensors):
        raise RuntimeError("no")

    monkeypatch.setattr(torch, "_foreach_neg", refuse)
    assert check(cases["neg/dtype/bool"]).status == "unsupported"
    assert [fault.message for fault in check(cases["neg/dtype/int8"]).faults] == [
        "RuntimeError: no"
    ]


def test_a_case_that_this_pytorch_cannot_take_is_skipped(cases, check):
    case = cases["add.Scalar/plain/float32"]
    tensors, scalar = case.arguments
    for other, words in (
        (replace(case, operator="gone"), "has no _foreach_gone"),
        (replace(case, arguments=(tensors,)), "does not fit"),
        (replace(case, arguments=(tensors, replace(scalar, constant="exit()"))), "bad constant"),
    ):
        reply = check(other)
        assert (reply.status, words in reply.reason) == ("skipped", True)


def test_an_unknown_parameter_keeps_its_default_if_it_has_one():
    schema = "aten::_foreach_f(Tensor(a!)[] self, int[] dims=[0, 1], Scalar by=1) -> ()"
    overload = parse_overload("f", schema)
    described = [(p.name, p.kind, p.is_keyword, p.is_written) for p in overload.parameters]
    assert described == [("self", "tensors", False, True), ("by", "scalar", True, False)]
    assert parse_overload("f", schema.replace("=[0, 1]", "")).unknown_types == ("int[]",)
