import pytest

from copyhunt.config.file import parse_config
from copyhunt.support.errors import InputError
from tests.paths import ROOT
from tests.runners.operators.declared.projects import declaration

ARRAY = 'args.y = { shape = ["rows"], '


def refusal(text):
    with pytest.raises(InputError) as raised:
        parse_config(text)
    return str(raised.value)


@pytest.mark.parametrize(
    ("line", "key", "words"),
    [
        ('gradients = "yes"', "gradients", "gradients = true"),
        ("axes = { col = { max = 4 } }", "axes", "'cols'"),
        ("axes = { cols = { min = 5, max = 4 } }", "axes.cols", "no size lies between"),
        ("timed = [{ rows = 4 }]", "timed", "a size for cols"),
        ("timed = [{ rows = 100000, cols = 100000 }]", "timed", "GiB"),
        ('refuses = ["too wide"]', "refuses", "exception's name"),
        ('overwrites = ["y"]', "overwrites", "not an input array"),
        ("tolerance = 2", "tolerance", "below 1"),
        ("tolerance = { int32 = 1.5 }", "tolerance", "whole number"),
        ("args.y = [[1, 2]]", "args.y", "one_of"),
        ("cases = [{ rows = -1 }]", "cases", "outside that axis"),
        ("axes = { cols = { one_of = [2], max = 4 } }", "axes.cols", "no other key"),
        ('judge = "distinct"', "judge", "module:function"),
        ('args.y = { size = "width" }', "args.y.size", "not an axis"),
        ('args.y = { size = "rows ** 2" }', "args.y.size", "+, -, * and //"),
        ("args.y = { size = \"__import__('os').abort()\" }", "args.y.size", "only axes"),
        ('args.y = { size = "rows +" }', "args.y.size", "not a whole expression"),
        ('args.y = { size = "rows - cols" }', "args", "no size at rows = 5, cols = 37"),
        ('args.y = { size = "rows // 0" }', "args", "no size at"),
        ('args.y = { one_of = ["half"], type = "dtype" }', "args.y.one_of", "not a dtype"),
        ('args.y = { like = "x", may_be = "z" }', "args.y.may_be", "not an array argument"),
        (ARRAY + 'dtype = "x", may_be = "x" }', "args.y.may_be", "never has the shape"),
        (ARRAY + 'dtype = "x", values = { offsets = "rows" } }', "args.y.values", "integer"),
        (
            ARRAY + 'dtype = "uint8", values = { below = "rows", padding = -1 } }',
            "args.y.values",
            "no uint8",
        ),
        ("args.y = nan", "args.y", "finite"),
        ("args.y = { one_of = [] }", "args.y.one_of", "1 to 32"),
        ('args.y = { like = "z" }', "args.y.like", "not an array argument"),
        ('args.y = { like = "y" }', "args.y.like", "circle"),
        ('args.y = { dtype = "x" }', "args.y.shape", "is required"),
        ('args.y = { shape = [-1], dtype = "x" }', "args.y.shape", "negative"),
        (ARRAY + 'dtype = ["fp32"] }', "args.y.dtype", "not a dtype"),
        (ARRAY + 'dtype = "x", list = true }', "args.y.list", "no shape"),
        (ARRAY + 'dtype = "x", role = "output" }', "args.y.role", '"inout"'),
        (ARRAY + 'dtype = "x", values = [2, 1] }', "args.y.values", "the lower first"),
        (ARRAY + 'dtype = "x", values = { below = "rows" } }', "args.y.values", "integer"),
        (ARRAY + 'dtype = "int8", values = [200, 300] }', "args.y.values", "no int8"),
        (ARRAY + 'dtype = "int8", values = { below = "n" } }', "args.y.values", "not an axis"),
    ],
)
def test_a_mistake_names_its_key_and_gives_an_example(line, key, words):
    message = refusal(declaration(line))
    assert f"operators[0].{key}: " in message
    assert words in message
    assert "for example, " in message


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[[operators]]", "[operators]", "double brackets"),
        ("reference =", "referense =", "'reference'"),
        ('"kernel:double"', '"kernel.double"', "module:function"),
        ('"checks:double"', '"kernel:double"', "would always agree"),
        ('name = "double"', 'name = "bench"', "names other cases"),
        ('name = "double"', 'name = "a/b"', "letters"),
    ],
)
def test_a_mistake_in_the_heading(old, new, words):
    assert words in refusal(declaration().replace(old, new))


def test_two_operators_cannot_share_a_name():
    again = declaration().partition('"numpy"')[2]
    assert "two operators have the same name, 'double'" in refusal(declaration() + again)


def test_an_argument_may_follow_a_later_one():
    text = declaration().replace("args.x", 'args.out = { like = "x", role = "out" }\nargs.x')
    out, x = parse_config(text).operators[0].args
    assert (out.name, out.shape, out.dtype_leader) == ("out", x.shape, "x")
    assert (out.role, x.role) == ("out", "in")


def test_the_liger_example_declares_six_operators_with_gradients():
    config = parse_config((ROOT / "examples/liger/copyhunt.toml").read_text())
    assert [operator.gradients for operator in config.operators] == [True] * 6
