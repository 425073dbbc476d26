"""PyTorch's own attention, float8 product and top-k, and a Triton attention with a late fault."""

import pytest

from copyhunt.runners.machine.devices import choose_device

pytestmark = pytest.mark.gpu

CHECKS = """
import torch

for backend in ("cudnn", "mem_efficient", "math"):  # which leaves flash attention
    getattr(torch.backends.cuda, f"enable_{backend}_sdp")(False)

def wide(x):
    return x if x.dtype == torch.float64 else x.float()

def attention(query, key, value, is_causal=False):
    scores = wide(query) @ wide(key).mT / query.shape[-1] ** 0.5
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=bool).triu(1), -torch.inf)
    return (scores.softmax(-1) @ wide(value)).to(query.dtype)

def scaled_mm(a, b, scale_a, scale_b, out_dtype):
    return (wide(a) @ wide(b) * scale_a * scale_b).to(out_dtype)

def topk(x, k):
    values, ids = x.sort(descending=True)
    return values[:, :k], ids[:, :k]
"""
PYTORCHS = {
    "flash": """
        entry = "torch.nn.functional:scaled_dot_product_attention"
        reference = "checks:attention"
        layouts = ["fused"]
        timed = [{ batch = 4, heads = 8, tokens = 1024, dim = 64 }]
        axes.batch = { min = 1, max = 512 }
        # With fewer, the kernel that joins split keys writes past the end of its log-sum-exp.
        axes.heads = { one_of = [8, 32] }
        axes.tokens = { min = 1, max = 1024 }
        axes.dim = { one_of = [64, 128] }
        args.query = { shape = ["batch", "heads", "tokens", "dim"], dtype = ["bfloat16"] }
        args.key = { like = "query" }
        args.value = { like = "query" }
        args.is_causal = { one_of = [false, true], keyword = true }
        """,
    "scaled_mm": """
        entry = "torch:_scaled_mm"
        reference = "checks:scaled_mm"
        layouts = []
        axes.m = { min = 1, max = 4096 }
        axes.k = { min = 16, max = 4096, multiple_of = 16 }
        axes.n = { min = 16, max = 4096, multiple_of = 16 }
        args.a = { shape = ["m", "k"], dtype = ["float8_e4m3fn"] }
        args.b = { shape = ["k", "n"], dtype = "a", column_major = true }
        args.scale_a = { shape = [], dtype = ["float32"], values = [0.5, 2] }
        args.scale_b = { like = "scale_a", values = [0.5, 2] }
        args.out_dtype = { one_of = ["bfloat16", "float32"], type = "dtype", keyword = true }
        """,
    "topk": """
        entry = "torch:topk"
        reference = "checks:topk"
        axes = { tokens = { max = 4096 }, experts = { min = 8, max = 512 } }
        args.x = { shape = ["tokens", "experts"], dtype = ["float32", "bfloat16"] }
        args.k = { one_of = [2, 8] }
        """,
}
TRITON = """
import torch, triton
import triton.language as tl

@triton.jit(do_not_specialize=["queries", "keys"])
def attend(q, k, v, out, queries, keys, DIM: tl.constexpr, TILE: tl.constexpr):
    head, tile = tl.program_id(0), tl.program_id(1)
    rows, dims = tile * TILE + tl.arange(0, TILE), tl.arange(0, DIM)
    at = (head * queries + rows[:, None]) * DIM + dims
    query = tl.load(q + at, mask=rows[:, None] < queries, other=0)
    top = tl.full([TILE], float("-inf"), tl.float32)
    total, sums = tl.zeros([TILE], tl.float32), tl.zeros([TILE, DIM], tl.float32)
    for start in range(0, keys, TILE):
        cols = start + tl.arange(0, TILE)
        among_keys, is_key = (head * keys + cols[:, None]) * DIM + dims, cols < keys
        key = tl.load(k + among_keys, mask=is_key[:, None], other=0)
        scores = tl.where(is_key, tl.dot(query, tl.trans(key)) * DIM**-0.5, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        shift = tl.where(new_top == float("-inf"), 0, new_top)
        scale, weights = tl.exp(top - shift), tl.exp(scores - shift[:, None])
        total, top = total * scale + tl.sum(weights, 1), new_top
        if tile == 0:  # the fault: later tiles of queries forget to rescale
            sums *= scale[:, None]
        value = tl.load(v + among_keys, mask=is_key[:, None], other=0)
        sums += tl.dot(weights.to(value.dtype), value)
    tl.store(out + at, sums / total[:, None], mask=rows[:, None] < queries)

def attention(q, k, v):
    out = torch.empty_like(q)
    batch, heads, queries, dim = q.shape
    attend[(batch * heads, triton.cdiv(queries, 64))](q, k, v, out, queries, k.shape[2], dim, 64)
    return out
"""
WITH_A_LATE_FAULT = """
    entry = "kernel:attention"
    reference = "checks:attention"
    layouts = []
    axes.batch = { min = 1, max = 256 }
    axes.heads = { min = 1, max = 32 }
    axes.queries = { min = 1, max = 1024 }
    axes.keys = { min = 1, max = 1024 }
    axes.dim = { one_of = [64] }
    args.q = { shape = ["batch", "heads", "queries", "dim"], dtype = ["float16"] }
    args.k = { shape = ["batch", "heads", "keys", "dim"], dtype = "q" }
    args.v = { like = "k" }
    """


def quick(repo, declaration):
    config = f'[subject]\narrays = "torch"\n[[operators]]\nname = "real"\n{declaration}'
    repo.commit(config=config, files={"checks.py": CHECKS, "kernel.py": TRITON})
    return repo.run((), suite="quick", rounds=None, device=choose_device("cuda:0"))


@pytest.mark.parametrize("name", PYTORCHS)
def test_pytorchs_kernels_are_clean(repo, name):
    pytest.importorskip("torch")
    if name == "scaled_mm" and int(choose_device("cuda:0").target.arch[3:]) < 89:
        pytest.skip("this GPU cannot multiply float8 numbers")
    report = quick(repo, PYTORCHS[name])
    assert [(finding.case, finding.message) for finding in report.findings] == []
    assert [check.reason for check in report.checks if check.reason] == []
    assert report.outcome == "clean"


def test_a_fault_in_later_tiles_is_caught_and_shrunk(repo):
    pytest.importorskip("triton")
    [finding] = quick(repo, WITH_A_LATE_FAULT).findings
    q, k, _ = finding.smallest.arrays
    assert finding.kind == "wrong_value"
    assert max(q.shape[:2]) <= 2
    assert 64 < min(q.shape[2], k.shape[2]) <= max(q.shape[2], k.shape[2]) <= 128
