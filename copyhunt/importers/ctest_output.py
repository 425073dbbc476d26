"""What CTest prints and logs. It is all that there is if a target such as `test` has started it."""

import re
from collections.abc import Callable
from pathlib import Path

from copyhunt.importers.junit import Expansion, JunitCase, failed_case, named

_LOG = "Testing/Temporary/LastTest.log"
_PROJECT = re.compile(r"^Test project (.+)$", re.M)
_RESULT = re.compile(
    r"^ *+(?:\d+/\d+)? ?Test +#\d+: (.{1,1000}) \.{3,}+(?: {3}(Passed)|([\w ]{0,40}\*{3}.{1,200}))",
    re.M,
)
_SECONDS = re.compile(r" +[\d.]+ sec$")
_LOGGED_NAME = re.compile(r"^\d+/\d+ Test: (.+)$", re.M)
_OUTPUT_HEADING, _OUTPUT_END = f"\nOutput:\n{'-' * 58}\n", "<end of output>"
_SKIPPED = {"Skipped": "it was skipped", "Not Run (Disabled)": "it is disabled"}


def read_ctest_output(
    printed: str, read_log: Callable[[Path], str], expand: Expansion
) -> list[JunitCase]:
    """Its tests have the names that they have in its JUnit XML."""
    projects, cases = _PROJECT.split(printed)[1:], []
    for folder, text in zip(projects[::2], projects[1::2], strict=True):
        cases += _cases_in(text, read_log(Path(folder, _LOG)), expand)
    return cases


def _cases_in(printed: str, log: str, expand: Expansion) -> list[JunitCase]:
    """Of a test that is repeated, the last result counts."""
    outputs = _outputs_in(log)
    results = {name: passed or other for name, passed, other in _RESULT.findall(printed)}
    cases = []
    for name, result in results.items():
        output = outputs.get(name, "")
        cases += expand(_case(named(name), result, output), output)
    return cases


def _outputs_in(log: str) -> dict[str, str]:
    outputs = {}
    for entry in log.split(_OUTPUT_END):
        heading, _, output = entry.partition(_OUTPUT_HEADING)
        if name := _LOGGED_NAME.search(heading):
            outputs[name[1]] = output
    return outputs


def _case(name: str, result: str, output: str) -> JunitCase:
    result = _SECONDS.sub("", result).replace("***", " ").strip(" :")
    if result == "Passed":
        return JunitCase(name, "passed")
    if result in _SKIPPED:
        return JunitCase(name, "skipped", _SKIPPED[result])
    return failed_case(name, output, result)
