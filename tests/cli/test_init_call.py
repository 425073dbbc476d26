"""`init --call` writes a declaration that fits the function, from one call of it."""

import ast
import sys
import tomllib
from types import ModuleType

import numpy as np
import pytest

from copyhunt.cli.init.declare import Request, declare
from copyhunt.cli.init.draft import default_name, draft_declaration
from copyhunt.cli.init.example_call import ExampleCall
from copyhunt.config.file import parse_config
from copyhunt.runners.workspace.scripts.trace_call import ExampleError, trace
from copyhunt.support.errors import InputError
from tests.subjects import CONFIG, copyhunt, copyhunt_json

KERNELS = """
import numpy as np

def norm(x, weight, bias=None, eps=1e-5):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight

def matmul(a, b, out):
    out[...] = a @ b

def take(table, rows):
    return table[rows]

def scatter(target, at, values):
    target[at] = values

def add_each(xs, ys, factors):
    for x, y, factor in zip(xs, ys, factors, strict=True):
        x += factor * y

def total(x, count, shape, axis, *, dtype, fast):
    assert (count, shape) == (x.size, x.shape)
    return x.sum(axis, dtype)

def ragged(x, cu_seqlens, cos, slots, mask, window):
    return x + 1

def divide(x, y):
    return x // y

def idle(x):
    pass
"""
AUTOGRAD = """
import torch

class Gate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, mask):
        ctx.save_for_backward(mask)
        return x * mask

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0], None

def detached(x, mask):
    return (x * mask).detach()
"""


def floats(*shape):
    return f"np.random.rand{shape}"


@pytest.fixture
def drafted(tmp_path, monkeypatch):
    """Makes the call in this process, and gives the declaration's table and the draft."""

    def draft_for(text, reference=None, source=KERNELS):
        monkeypatch.setitem(sys.modules, "mine", module := ModuleType("mine"))
        exec(source, vars(module))
        call = ExampleCall.parse(text)
        seen = trace(ast.parse(text, mode="eval").body, reference or "")
        draft = draft_declaration(tmp_path, default_name(call), call, seen, reference)
        toml = draft.toml
        parse_config(f'[subject]\narrays = "{seen.library}"\n{toml}')
        return tomllib.loads(toml)["operators"][0], draft

    return draft_for


def function_of(new):
    scope = {}
    exec(new.text, scope)
    return scope[new.name]


@pytest.mark.parametrize(
    ("call", "args"),
    [
        (
            f"mine.matmul({floats(3, 5)}, out=np.empty((3, 7)), b={floats(5, 7)})",
            """
            a = { shape = ["rows", "cols"], dtype = ["float64"] }
            b = { shape = ["cols", "b_cols"], dtype = "a" }
            out = { shape = ["rows", "b_cols"], dtype = "a", role = "out" }
            """,
        ),
        (
            f"mine.take({floats(10, 1)}, np.array([2, 0, 2, 1]))",
            """
            table = { shape = ["rows", 1], dtype = ["float64"] }
            rows = { shape = ["n"], dtype = ["int64"], values = { below = "rows" } }
            """,
        ),
        (
            f"mine.scatter({floats(9)}, np.array([4, 0]), {floats(2)})",
            """
            target = { shape = ["n"], dtype = ["float64"], role = "inout" }
            at = { shape = ["at_n"], dtype = ["int64"], values = { below = "n", unique = true } }
            values = { shape = ["at_n"], dtype = "target" }
            """,
        ),
        (
            "mine.divide(np.array([-9, 4, 7]), np.array([1, 2, 2]))",
            """
            x = { shape = ["n"], dtype = ["int64"], values = [-9, 7] }
            y = { like = "x", values = [1, 2] }
            """,
        ),
    ],
)
def test_axes_roles_and_integers_follow_from_the_example(drafted, call, args):
    table, _ = drafted(call)
    assert list(table["args"].items()) == list(tomllib.loads(args).items())
    assert table["entry"] == call.partition("(")[0].replace(".", ":")


def test_sizes_follow_the_axes_and_keywords_need_no_adapter(drafted):
    call = f"mine.total({floats(2, 5)}, 10, (2, 5), 0, dtype=np.dtype('float32'), fast=True)"
    table, draft = drafted(call, "mine:divide")
    assert (table["entry"], draft.functions) == ("mine:total", [])
    assert table["args"] == {
        "x": {"shape": ["rows", "cols"], "dtype": ["float64"]},
        "count": {"size": "rows * cols"},
        "shape": {"size": ["rows", "cols"]},
        "axis": 0,
        "dtype": {"one_of": ["float32"], "type": "dtype"},
        "fast": True,
    }
    assert draft.notes[0] == "count = 10 was taken to mean rows * cols."


def test_an_adapter_passes_what_a_declaration_cannot(drafted):
    call = f"mine.total({floats(2, 5)}, 10, (2, 5), 0, dtype=np.float32, fast=True)"
    table, draft = drafted(call, "mine:total")
    assert (table["entry"], table["reference"]) == ("adapters:call_total", "checks:total_reference")
    for function in map(function_of, draft.functions):
        result = function(np.ones((3, 4)), 12, (3, 4), 0, True)
        assert (result.tolist(), result.dtype) == ([3] * 4, "float32")


def test_offsets_padding_halves_none_and_tuples_are_recognised(drafted):
    arrays = f"{floats(10, 64)}, np.array([0, 4, 4, 10]), {floats(10, 32)}, np.array([7, -1, 2])"
    arguments = drafted(f"mine.ragged({arrays}, None, (-1, -1))")[0]["args"]
    assert arguments["x"]["shape"] == ["rows", "2 * cos_cols"]
    assert arguments["cu_seqlens"] == {
        "shape": ["slots_n + 1"],
        "dtype": ["int64"],
        "values": {"offsets": "rows"},
    }
    assert arguments["slots"]["values"] == {"below": "rows", "padding": -1}
    assert (arguments["mask"], arguments["window"]) == ({"optional": True}, [-1, -1])


def test_lists_share_their_shapes_and_a_list_of_numbers_follows_their_length(drafted):
    arrays = "[np.random.rand(n) for n in (3, 8)]"
    table, draft = drafted(f"mine.add_each({arrays}, {arrays}, [2.0, 3.0])")
    assert table["args"] == {
        "xs": {"list": True, "dtype": ["float64"], "role": "inout"},
        "ys": {"like": "xs"},
    }
    xs = [np.zeros(1) for _ in range(3)]
    function_of(draft.functions[0])(xs, [np.ones(1)] * 3)
    assert np.concatenate(xs).tolist() == [2, 3, 2]


def test_gradients_are_declared_where_both_functions_have_them(drafted):
    pytest.importorskip("torch")
    call = "mine.Gate.apply(torch.randn(4, 6), torch.rand(4, 6))"
    table, _ = drafted(call, source=AUTOGRAD)
    assert (table["name"], table["entry"], table["gradients"]) == ("Gate", "mine:Gate.apply", True)
    assert table["args"]["mask"] == {"like": "x", "gradient": False}
    assert "gradients" not in drafted(call, "mine:detached", AUTOGRAD)[0]

    table, draft = drafted("torch.ops.aten.neg.default(torch.randn(5))")
    assert (table["name"], table["entry"]) == ("neg", "adapters:call_neg")
    assert function_of(draft.functions[0])(sys.modules["torch"].ones(1)).item() == -1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("mine.norm(x", "is not a Python expression; for example"),
        ("mine.norm", "is not a call"),
        ("norm(np.ones(3))", "must start with the function's module"),
        ("mine.norm(*[np.ones(3)])", "without * or **"),
        ("mine.norm(np.ones(3))", "missing a required argument: 'weight'"),
        ("mine.idle(3)", "it needs arrays"),
        ("mine.idle(np.ones(3))", "returns nothing and changes no argument"),
        ("mine.idle({'a': np.ones(3)})", "is not one array or a flat list"),
        ("mine.add_each([np.ones(3)], [np.ones(1)], [2])", "arrays of the same shapes"),
    ],
)
def test_a_call_that_cannot_be_declared_says_why(drafted, call, message):
    with pytest.raises((InputError, ExampleError)) as raised:
        drafted(call)
    assert message in str(raised.value)


def test_a_run_is_not_checked_until_the_reference_is_filled_in(repo):
    (repo.path / "src/mylib").mkdir(parents=True)
    (repo.path / "src/mylib/__init__.py").touch()
    (repo.path / "src/mylib/ops.py").write_text(KERNELS)
    call = f"mylib.ops.norm({floats(4, 64)}, np.ones(64), eps=1e-6)"
    printed = copyhunt("init", "--repo", repo.path, "--call", call).stdout
    assert "Next: fill in norm in checks.py" in printed
    assert (repo.path / "copyhunt.toml").read_text() == (
        '[subject]\nimport_paths = ["src"]\narrays = "numpy"\n\n'
        '[[operators]]\nname = "norm"\nentry = "mylib.ops:norm"\nreference = "checks:norm"\n'
        'args.x = { shape = ["rows", "cols"], dtype = ["float64"] }\n'
        'args.weight = { shape = ["cols"], dtype = "x" }\nargs.eps = 1e-06\n'
    )

    def values_check():
        repo.commit()
        report = repo.run(["norm/options/*"], checks=("values",))
        return report.checks[0].status, report.checks[0].reason

    status, reason = values_check()
    assert (status, "checks:norm" in reason, "not been filled in" in reason) == (
        ("not_checked", True, True)
    )
    checks = repo.path / "checks.py"
    body = "return weight * x * ((x**2).mean(1)[:, None] + eps) ** -0.5  #"
    checks.write_text(checks.read_text().replace("raise", body))
    assert values_check() == ("clean", None)


def test_an_existing_file_keeps_all_that_it_has(repo):
    before = '# Ours\r\n[subject]  # built by hand\r\nbuild = "cp kernels.txt made.py"'
    repo.commit(files={"kernels.txt": KERNELS, "checks.py": "KEPT = 1"})
    (path := repo.path / "copyhunt.toml").write_bytes(before.encode())
    where = ("init", "--repo", repo.path, "--call")
    added = copyhunt_json(*where, f"made.take({floats(5)}, np.array([1, 1]))")
    assert (added["operator"], added["to_fill_in"]) == ("take", "checks:take")
    with_arrays = f'{before}\r\narrays = "numpy"'
    assert path.read_bytes().decode().startswith(f"{with_arrays}\r\n\r\n[[operators]]\r\n")
    assert (repo.path / "checks.py").read_text().startswith("KEPT = 1\n")

    after = path.read_bytes()
    failed = copyhunt(*where, f"made.matmul({floats(2, 3)}, {floats(4, 5)}, {floats(2, 5)})")
    assert (failed.returncode, path.read_bytes()) == (2, after)
    assert "error: call: it raised ValueError: matmul: Input operand 1" in failed.stderr


@pytest.mark.parametrize(
    ("text", "call", "reference", "message"),
    [
        ("", "mine.time(np.ones(3))", None, "'time' names other cases; give another --name"),
        ("", "mine.f(np.ones(3))", "mine.g", 'must look like "module:function"'),
        ("", "np.abs(np.ones(3))", "mine:g", "the reference mine:g cannot be imported"),
        ("", "lacking.f(np.ones(3))", None, "No module named 'lacking'; it ran in"),
        ("", "np.abs(os.abort())", None, "SIGABRT"),
        ('[subject]\nbuild = "false"', "np.abs(np.ones(3))", None, "cannot be built: `false`"),
        (CONFIG.replace("numpy", "torch"), "np.abs(np.ones(3))", None, "has numpy arrays, but"),
    ],
)
def test_a_request_that_fails_says_why(repo, text, call, reference, message):
    repo.commit(python="")
    with pytest.raises(InputError) as raised:
        declare(repo.path, text, Request(ExampleCall.parse(call), reference, None, "host"))
    assert message in str(raised.value)


def test_a_name_that_is_taken_is_not_written_twice(repo, drafted):
    _, draft = drafted(call := f"mine.take({floats(5)}, np.array([1, 1]))")
    text = draft.toml
    with pytest.raises(InputError, match="already declares take; give another --name"):
        declare(repo.path, text, Request(ExampleCall.parse(call), None, None, "host"))
    draft.functions[0].write()
    with pytest.raises(InputError, match=r"checks\.py already has take"):
        drafted(call)
