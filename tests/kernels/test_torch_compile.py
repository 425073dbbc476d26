import pytest

from copyhunt.kernels import foreach_copy

torch = pytest.importorskip("torch")
Trainer = pytest.importorskip("benchmarks.training_step").Trainer
pytestmark = [pytest.mark.slow, pytest.mark.needs("g++")]


@pytest.fixture
def compiled(torch_rig):
    """Inductor takes half a minute to build its first C++ kernel, so the host stops before it."""
    torch.compiler.reset()
    backend = "inductor" if torch_rig.on_gpu else "aot_eager"
    return lambda function: torch.compile(function, fullgraph=True, backend=backend)


def test_a_compiled_copy_keeps_list_order(torch_rig, compiled):
    def shift(a, b, c, d):
        foreach_copy((b, c, a), (a, b, d), non_blocking=True)
        return c + 1

    tensors = [torch.full((3,), float(k), device=torch_rig.device) for k in (1, 2, 3, 4)]
    assert compiled(shift)(*tensors).tolist() == [2] * 3
    assert [int(each[0]) for each in tensors] == [4, 1, 1, 4]


def test_a_compiled_copy_writes_into_views_of_one_buffer(torch_rig, compiled):
    def gather(bucket, first, second):
        foreach_copy([bucket[:2], bucket[2:4], bucket[4:]], [first, second, bucket[1:3]])

    bucket = torch.zeros(6, dtype=torch.bfloat16, device=torch_rig.device)
    first = torch.tensor([1.0, 2.0], device=torch_rig.device)
    compiled(gather)(bucket, first, first + 2)
    assert bucket.tolist() == [1, 2, 3, 4, 2, 3]


def test_a_compiled_copy_does_not_write_a_parameter_that_autograd_records(torch_rig, compiled):
    weight = torch.zeros(2, device=torch_rig.device, requires_grad=True)
    with pytest.raises(Exception, match="requires grad"):
        compiled(foreach_copy)([weight], [torch.ones(2, device=torch_rig.device)])
    assert not weight.any()


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_copy_gives_the_compiler_the_graph_of_pytorchs_own():
    from functorch.compile import make_boxed_func
    from torch._dynamo.backends.common import aot_autograd

    graphs = []

    def keep(graph, _inputs):
        graphs.append([node.target for node in graph.graph.nodes if node.op == "call_function"])
        return make_boxed_func(graph.forward)

    for copy in (foreach_copy, torch._foreach_copy_ if torch.__version__ >= "2.5" else _loop):
        torch.compiler.reset()
        update = torch.compile(
            lambda dsts, srcs, copy=copy: copy(dsts, [each * 2 for each in srcs]),
            backend=aot_autograd(fw_compiler=keep),
            fullgraph=True,
        )
        update([torch.zeros(2), torch.zeros(3)], [torch.ones(2).half(), torch.ones(3).half()])
    ours, pytorchs = graphs
    assert ours == pytorchs


def _loop(dsts, srcs):
    for dst, src in zip(dsts, srcs):  # noqa: B905 (PyTorch 2.4 cannot trace `strict`)
        dst.copy_(src)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_mixed_precision_training_gives_pytorchs_bits(torch_rig, compiled, is_compiled):
    weights = []
    for copy in (foreach_copy, torch._foreach_copy_):
        trainer = Trainer(copy, torch_rig.device, layers=1, width=16)
        before = [each.clone() for each in trainer.masters]
        if is_compiled:
            trainer.update = compiled(trainer.update)
        trainer.step()
        trainer.step()
        assert not any(map(torch.equal, before, trainer.masters))
        weights.append([*trainer.masters, *trainer.parameters])
    assert all(map(torch.equal, *weights))
