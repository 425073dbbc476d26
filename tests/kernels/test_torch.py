import numpy as np
import pytest

from copyhunt.kernels import api, foreach_copy, group_by_device_and_dtype, plan
from copyhunt.runners.operators.copy.cases.layout_cases import lazy_views
from tests.kernels.rigs import planned_copy

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.needs("g++")


@pytest.mark.parametrize("copy", [foreach_copy, planned_copy])
def test_conjugate_and_negative_views(torch_rig, copy):
    assert [fault for case in lazy_views() for fault in torch_rig.faults(case, copy)] == []


@pytest.mark.parametrize("has_compiler", [True, False])
def test_views_of_one_tensor_are_told_apart_when_repeated(torch_rig, monkeypatch, has_compiler):
    assert api.native_for("torch") is not None
    if not has_compiler:
        monkeypatch.setattr(api, "native_for", lambda _: None)
    src = torch.tensor([[1 + 2j, 3j], [4, 5 - 1j]], device=torch_rig.device)
    dst = torch.zeros_like(src)
    for view in [
        src,
        src.conj(),
        torch._neg_view(src),
        src.T,
        src[:1],
        src.view(torch.float64),
    ] * 2:
        foreach_copy([dst], [view])
        assert torch.equal(dst, torch.zeros_like(src).copy_(view))


def test_a_write_is_seen_by_autograd(torch_rig):
    weight = torch.ones(3, device=torch_rig.device, requires_grad=True)
    saved = torch.ones(3, device=torch_rig.device)
    for copy in (foreach_copy, foreach_copy, lambda *lists: plan(*lists).run()):
        loss = (weight * saved).sum()
        copy([saved], [weight.detach()])
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_parameter_is_written_only_under_no_grad(torch_rig):
    dsts = [
        torch.zeros(2, device=torch_rig.device),
        torch.nn.Parameter(torch.zeros(2, device=torch_rig.device)),
    ]
    srcs = [torch.ones(2, device=torch_rig.device)] * 2
    with pytest.raises(ValueError, match=r"pair 1: .*requires grad"):
        foreach_copy(dsts, srcs)
    assert not dsts[0].any()
    with torch.no_grad():
        foreach_copy(dsts, srcs)
    assert dsts[1].tolist() == [1, 1]


def test_inference_tensors_have_no_version_to_bump():
    with torch.inference_mode():
        dst = torch.zeros(2)
        foreach_copy([dst], [np.ones(2)])
        assert dst.tolist() == [1, 1]
        foreach_copy([dst], [dst + 1])
    assert dst.tolist() == [2, 2]


def test_every_destination_of_a_list_that_is_partly_planned_gets_a_new_version(torch_rig):
    dsts = [torch.zeros(2, device=torch_rig.device) for _ in range(200)]
    src = torch.ones(2, device=torch_rig.device)
    foreach_copy(dsts, [*[src] * 199, dsts[-2]])
    assert ({dst._version for dst in dsts}, src._version) == ({1}, 0)
    assert dsts[-1].tolist() == [1, 1]


def test_a_lazy_clone_is_not_written_through_to_its_original():
    original = torch.zeros(2)
    clone = original._lazy_clone()
    foreach_copy([clone], [torch.ones(2)])
    assert (original.tolist(), clone.tolist()) == ([0, 0], [1, 1])


def test_groups_are_keyed_by_pytorchs_own_device_and_dtype(torch_rig):
    params = [torch.zeros(1, dtype=d, device=torch_rig.device) for d in (torch.half, torch.float)]
    steps = [torch.zeros(()), torch.zeros((), dtype=torch.float64)]
    groups = group_by_device_and_dtype([params, steps])
    assert list(groups) == [(param.device, param.dtype) for param in params]
    assert groups[params[1].device, torch.float][0][1][0] is steps[1]
