import pytest

from copyhunt.config.file import parse_config
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import decode
from tests.subjects import CONFIG


def with_case(dst, src='{ dtype = "int8", shape = [4] }'):
    return f'{CONFIG}[[cases]]\nname = "mine"\npairs = [{{ dst = {dst}, src = {src} }}]'


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_it_reads_the_same_however_it_was_saved(encoding, line_end):
    text = f'{CONFIG}build = "make café"\n'
    saved = text.replace("\n", line_end).encode(encoding)
    assert parse_config(decode(saved)).subject.build == "make café"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[subject]", "subject.entry: is required"),
        ("[Subject]", "Subject: unknown key; did you mean 'subject'?"),
        (CONFIG + 'biuld = "make"', "subject.biuld: unknown key; did you mean 'build'?"),
        (
            CONFIG.replace("numpy", "pytorch"),
            "subject.arrays: 'pytorch' is not known; did you mean 'torch'?",
        ),
        (CONFIG.replace(":", "."), 'must look like "module:function"'),
        (CONFIG + 'build = ["make"]', "subject.build: must be text in quotes"),
        (CONFIG.replace('"numpy"', "“numpy”"), "use straight quotes"),
        (CONFIG.replace("= ", "=\xa0"), "non-breaking spaces"),
        (f"```toml\n{CONFIG}```", "remove the ``` lines"),
        (CONFIG + "[limits]\ncase_seconds = nan", "case_seconds must be above 0"),
        (with_case('{ dtype = "flaot32", shape = [4] }'), "did you mean 'float32'?"),
        (with_case('{ dtype = "int8", shape = [5] }'), "cases[0].pairs[0]: source shape [4]"),
        (with_case('{ dtype = "int8", shape = [4], strides = [0] }'), "must step over"),
        (with_case('{ dtype = "int8", shape = [9999999, 99999, 4] }'), "over 1 TiB"),
        (with_case('{ dtype = "int8", shape = [999999999, 4] }'), "over 1 GiB"),
        ("#" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError) as caught:
        parse_config(text)
    assert message in str(caught.value)
