"""Tensors and modes for which PyTorch's own `copy_` means more than moving bytes."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from copyhunt.kernels import api, foreach_copy, plan, signature
from tests.kernels.rigs import planned_copy
from tests.kernels.strategies import seeded

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.needs("g++")

from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing  # noqa: E402
from torch.utils._pytree import tree_map_only  # noqa: E402


class Wrapper(torch.Tensor):
    """Has no memory of its own, and refuses to mix with plain tensors, as a DTensor does."""

    def __new__(cls, inner):
        layout = {"strides": inner.stride(), "storage_offset": inner.storage_offset()}
        wrapper = cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype, **layout)
        wrapper.inner = inner
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, function, types, args, kwargs=None):
        if any(type(each) is torch.Tensor for each in args):
            raise RuntimeError("mixed wrappers and plain tensors")
        inner_args = tree_map_only(cls, lambda wrapper: wrapper.inner, args)
        result = tree_map_only(torch.Tensor, cls, function(*inner_args, **(kwargs or {})))
        return return_and_correct_aliasing(function, args, kwargs or {}, result)


class Tagged(torch.Tensor):
    pass


class Counting(TorchDispatchMode):
    copies = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.copies += function is torch.ops.aten.copy_.default
        return function(*args, **(kwargs or {}))


class Watching(torch.overrides.TorchFunctionMode):
    copies = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.copies += function is torch.Tensor.copy_
        return function(*args, **(kwargs or {}))


def loop(dsts, srcs):
    for dst, src in zip(dsts, srcs, strict=True):
        dst.copy_(src.clone())  # without it, PyTorch leaves a pair that overlaps undefined


def for_inference(values):
    with torch.inference_mode():
        return values.clone()


def as_bytes_of(name):
    return lambda values: values.to(torch.uint8).view(getattr(torch, name, torch.uint8))


KINDS = {
    "plain": lambda values: values,
    "half": lambda values: values.half(),
    "negative": lambda values: torch._neg_view(values),
    "parameter": torch.nn.Parameter,
    "inference": for_inference,
    "wrapper": Wrapper,
    "subclass": lambda values: values.as_subclass(Tagged),
    "meta": lambda values: values.to("meta"),
    "e8m0": as_bytes_of("float8_e8m0fnu"),
    "float4": as_bytes_of("float4_e2m1fn_x2"),
    "dual": lambda values: values,  # which `with_tangents` makes one
}
PARTS = {
    "first": lambda whole: whole[:4],
    "offset": lambda whole: whole[2:6],
    "strided": lambda whole: whole[::2],
    "short": lambda whole: whole[:3],
    "one": lambda whole: whole[7:],
    "expanded": lambda whole: whole[:1].expand(4),
}


def within(context):
    def call(function, tensors, kinds):
        with context():
            function(*tensors)

    return call


def with_tangents(function, tensors, kinds):
    with forward_ad.dual_level():
        function(
            *(
                forward_ad.make_dual(each, torch.ones_like(each)) if kind == "dual" else each
                for each, kind in zip(tensors, kinds, strict=True)
            )
        )


def replayed(tracer):
    """Traces on other tensors, so that only what is in the graph reaches these."""

    def call(function, tensors, kinds):
        tracer(function, made(kinds))(*tensors)

    return call


MODES = {
    "none": within(nullcontext),
    "no_grad": within(torch.no_grad),
    "inference": within(torch.inference_mode),
    "default device": within(lambda: torch.device("cpu")),
    "dispatch mode": within(Counting),
    "function mode": within(Watching),
    "dual level": with_tangents,
}
# These take only some kinds of tensor, whatever the function does.
TRANSFORMS = {
    "functionalize": lambda function, tensors, _: torch.func.functionalize(function)(*tensors),
    "vmap": lambda function, tensors, _: torch.vmap(function)(*(each[None] for each in tensors)),
    "make_fx": replayed(lambda function, tensors: make_fx(function)(*tensors)),
    "fake make_fx": replayed(lambda f, tensors: make_fx(f, tracing_mode="fake")(*tensors)),
    "jit.trace": replayed(lambda f, tensors: torch.jit.trace(f, tuple(tensors), check_trace=False)),
}


def made(kinds):
    return [KINDS[kind](torch.arange(8.0) + 10 * number) for number, kind in enumerate(kinds)]


def contents(tensors):
    held = [each.inner if type(each) is Wrapper else each for each in tensors]
    held = [each.detach().resolve_neg() for each in held]
    return [None if each.is_meta else each.view(torch.uint8).tolist() for each in held]


@st.composite
def scenes(draw):
    mode = draw(st.sampled_from([*MODES, *TRANSFORMS]))
    allowed = list(KINDS) if mode in MODES else ["plain", "half"]
    few = draw(st.lists(st.sampled_from(allowed), min_size=1, max_size=2))
    kinds = draw(st.lists(st.sampled_from(few), min_size=3, max_size=3))
    parts = st.sampled_from([*["first", "offset", "strided"] * 4, *PARTS])
    side = st.tuples(st.integers(0, 2), parts)
    return mode, kinds, draw(st.lists(st.tuples(side, side), min_size=1, max_size=4))


def outcome(copy, mode, kinds, pairs):
    def function(a, b, c):
        tensors = (a, b, c)
        sides = [[PARTS[part](tensors[number]) for number, part in pair] for pair in pairs]
        copy(*zip(*sides, strict=True))
        return a

    tensors = made(kinds)
    try:
        (MODES | TRANSFORMS)[mode](function, tensors, kinds)
    except (RuntimeError, TypeError, ValueError) as error:
        return contents(tensors), error
    return contents(tensors), None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("copy", [foreach_copy, planned_copy])
@seeded(600)
@given(scene=scenes())
def test_a_call_does_what_the_loop_does_or_writes_nothing(copy, scene):
    mode, kinds, pairs = scene
    ours, refusal = outcome(copy, *scene)
    expected, failure = outcome(loop, *scene)
    event(f"{mode}: {'refused' if refusal else 'copied'}")
    if refusal is None:
        assert failure is None
        assert ours == expected
        return
    is_from_slicing = str(refusal) == str(failure)  # a wrapper, in inference mode
    assert "foreach_copy" in str(refusal) or is_from_slicing
    assert ours == contents(made(kinds))
    is_differentiated = {"parameter", "dual"} & set(kinds)
    writes_twice = any(dst[1] == "expanded" for dst, _ in pairs)
    assert failure or is_differentiated or writes_twice or copy is planned_copy


@pytest.mark.parametrize("watcher", [Counting, Watching])
def test_a_mode_sees_the_copies_of_a_call_and_of_a_plan(watcher):
    dsts, srcs = [torch.zeros(2), torch.zeros(2)], [torch.ones(2)] * 2
    planned = plan(dsts, srcs)
    with watcher() as mode:
        foreach_copy(dsts, srcs)
        planned.run()
    assert mode.copies == 4


def test_a_default_device_leaves_the_copy_to_our_kernel():
    dst = torch.zeros(2)
    with torch.device("cpu"):
        foreach_copy([dst], [np.ones(2)])  # which PyTorch could not take
    assert dst.tolist() == [1, 1]


def test_an_exported_program_has_the_copy():
    class Update(torch.nn.Module):
        def forward(self, dst, src):
            foreach_copy([dst], [src])
            return dst + 1

    program = torch.export.export(Update(), (torch.zeros(2), torch.ones(2)), strict=False)
    assert program.module()(torch.zeros(2), torch.full((2,), 5.0)).tolist() == [6, 6]


def test_fake_tensors_are_taken_and_the_destinations_are_returned():
    with FakeTensorMode():
        dsts = (torch.zeros(4)[1:],)
        assert foreach_copy(dsts, [torch.ones(3)]) is dsts


@pytest.mark.slow
def test_slices_of_distributed_tensors(tmp_path):
    tensors = pytest.importorskip("torch.distributed._tensor")
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        mesh = tensors.DeviceMesh("cpu", [0])
        dst, src = (tensors.distribute_tensor(torch.full((4,), k), mesh) for k in (0.0, 1.0))
        foreach_copy([dst[2:]], [src[2:]])
        assert dst.full_tensor().tolist() == [0, 0, 1, 1]
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("context", [nullcontext, Counting])
def test_a_view_of_freed_storage_is_refused(context):
    whole, first = torch.zeros(4), torch.zeros(2)
    view = whole[2:]
    whole.untyped_storage().resize_(0)
    with context(), pytest.raises(TypeError, match=r"pair 1, source: .*storage has been freed"):
        foreach_copy([first, torch.zeros(2)], [torch.ones(2), view])
    assert not first.any()


def test_a_numpy_array_cannot_join_a_list_that_pytorch_must_copy():
    first = torch.zeros(2)
    with Counting(), pytest.raises(TypeError, match=r"pair 1, source: .*cannot take a ndarray"):
        foreach_copy([first, torch.zeros(2)], [torch.ones(2), np.ones(2)])
    assert not first.any()


@pytest.fixture(params=["native", "no compiler"])
def any_host(request, monkeypatch):
    if request.param == "no compiler":
        for module in (api, signature):
            monkeypatch.setattr(module, "native_for", lambda _: None)


@pytest.mark.usefixtures("any_host")
class TestAPlanWhoseMemoryMoves:
    def test_storage_that_was_freed_and_restored(self, torch_rig):
        dst, src = (torch.full((4096,), k, device=torch_rig.device) for k in (0.0, 1.0))
        planned = plan([dst], [src])
        dst.untyped_storage().resize_(0)
        with pytest.raises(TypeError, match="storage has been freed"):
            planned.run()
        bystanders = [torch.zeros_like(src) for _ in range(8)]
        dst.untyped_storage().resize_(src.nbytes)
        planned.run()
        assert dst.all()
        assert not any(each.any() for each in bystanders)

    def test_a_parameter_that_was_given_other_data(self, torch_rig):
        weight = torch.nn.Parameter(torch.zeros(2, device=torch_rig.device))
        old, planned = weight.data, plan([weight], [torch.ones(2, device=torch_rig.device)])
        weight.data = torch.zeros_like(old, dtype=torch.half)
        with torch.no_grad():
            planned.run()
        assert (old.tolist(), weight.tolist()) == ([0, 0], [1, 1])

    def test_a_tensor_that_has_come_to_require_grad(self):
        dst, src = torch.zeros(2), torch.ones(2)
        planned = plan([dst], [src])
        src.requires_grad_()
        with pytest.raises(ValueError, match="pair 0: the source requires grad"):
            planned.run()
        assert not dst.any()

    def test_a_numpy_array_beside_a_tensor(self):
        dst, src = np.zeros(1), torch.ones(1)
        planned = plan([dst], [src])
        dst.resize(5000, refcheck=False)
        planned.run()
        assert dst.all()

    def test_memory_that_stays_is_planned_once(self, monkeypatch):
        weight = torch.nn.Parameter(torch.zeros(2))
        planned = plan([weight], [torch.ones(2)])
        monkeypatch.setattr(api, "_schedule", None)
        with torch.no_grad():
            planned.run()
        assert weight.tolist() == [1, 1]
