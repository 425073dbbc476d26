"""Finds a test that shows a sanitizer's finding by itself, since the sanitizer watches them all."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from copyhunt.runners.commands.junit_runs import CommandResult
from copyhunt.runners.commands.sanitized_runs import SanitizedTest
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.support.errors import InputError

_MOST_HINTS = 10
_LEAST_SECONDS = 60


def guilty_tests(
    sanitized: SanitizedTest, watched: CommandResult, fingerprints: Sequence[str], seconds: float
) -> dict[str, str]:
    """By fingerprint. It takes about twice the `seconds` of the run that found them, at most."""
    deadline = time.monotonic() + max(2 * seconds, _LEAST_SECONDS)
    ran = [*watched.ended, *(test.name for test in watched.tests if test.status != "skipped")]
    if len(ran) == 1:
        return dict.fromkeys(fingerprints, ran[0])
    quiet = replace(sanitized, workspace=replace(sanitized.workspace, log=RunLog()))

    @cache
    def shown_by(tests: tuple[str, ...]) -> set[str]:
        with suppress(UnavailableError, InputError):
            if time.monotonic() < deadline:
                log, result = quiet.run(tests)
                if {each.name for each in result.tests} <= set(tests):  # it has run no others
                    return {quiet.sources.fingerprint(quiet.sources.locate(f)) for f in log.faults}
        return set()

    def search(key: str) -> str | None:
        for hint in [*watched.ended, *dict.fromkeys(watched.reported)][:_MOST_HINTS]:
            if key in shown_by((hint,)):
                return hint
        tests = tuple(ran)
        while len(tests) > 1:
            halves = tests[: len(tests) // 2], tests[len(tests) // 2 :]
            tests = next((half for half in halves if key in shown_by(half)), ())
        return tests[0] if tests else None

    return {key: test for key in fingerprints if (test := search(key))}
