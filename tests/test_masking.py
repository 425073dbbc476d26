import pytest

from copyhunt.model.report import HOST, Check, Finding, Report
from copyhunt.reporting.masking import without_secrets


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("cannot fetch https://ci:hunter2@git.invalid/a", "cannot fetch https://git.invalid/a"),
        ("https://ci:p@ss@git.invalid/a", "https://git.invalid/a"),
        ("cut short at https://ci:hunt", "cut short at https://"),
        ("token dummy-token-value was refused", "token *** was refused"),
        ("the password is dummy/repository", "the password is ***"),
        ("http://localhost:8080", "http://localhost:8080"),
        ("write to ada@example.invalid", "write to ada@example.invalid"),
    ],
)
def test_every_text_of_a_report_is_masked(text, stored, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "dummy-token-value")

    def report_with(words):
        finding = Finding("error", words, fingerprint="f", detector="values", case="a")
        texts = {"build_error": words, "log": words, "unsupported": {"a": words}}
        checks = (Check("values", "not_checked", words),)
        return Report("1", "smoke", 0, HOST, checks=checks, findings=(finding,), **texts)

    address = "https://ci:dummy%2Frepository@git.invalid/a"
    assert without_secrets(report_with(text), address) == report_with(stored)
