"""Runs only the chosen tests, and notes each one as it starts and ends.

pytest writes its JUnit XML at its end, so only these notes outlive a crash. The runner's wishes are
in the file that COPYHUNT_TEST_RUN names, and runners/commands/pytest_notes.py reads the notes.
"""

import json
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

_LONGEST_NAME, _LONGEST_LOG = 400, 4000  # as in importers/junit.py


def pytest_addoption(parser: Any, pluginmanager: Any) -> None:
    if "PYTEST_CURRENT_TEST" not in os.environ:  # or a test has started this pytest
        with open(os.environ["COPYHUNT_TEST_RUN"]) as file:
            pluginmanager.register(_Plugin(json.load(file)))


class _Plugin:
    def __init__(self, wishes: dict[str, Any]) -> None:
        self._wishes, self._is_worker = wishes, "PYTEST_XDIST_WORKER" in os.environ
        self._stem = os.path.join(wishes["folder"], os.urandom(8).hex())
        self._chosen = set(wishes["chosen"] or ())
        self._globs = [each for each in self._chosen if not set(each).isdisjoint("*?[")]
        self._has_deselected, self._log_bytes = False, 0
        if wishes["sets_gtest_filter"]:  # a program that a test starts is part of that test
            os.environ.pop("GTEST_FILTER", None)

    def pytest_cmdline_main(self, config: Any) -> None:
        """One command may run pytest several times."""
        if getattr(config.option, "xmlpath", None) == self._wishes["junit"]:
            config.option.xmlpath = f"{self._stem}.xml"

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        done = set(self._wishes["done"])
        names = {item: self._name_of(item.nodeid) for item in items}
        left_out = {
            item for item, name in names.items() if name in done or not self._is_chosen(name)
        }
        if left_out:
            self._has_deselected = True
            config.hook.pytest_deselected(items=list(left_out))
            items[:] = [item for item in items if item not in left_out]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._note(name=self._name_of(nodeid), status="started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            log = "" if report.passed else str(report.longrepr)[-_LONGEST_LOG:]
            message = crash.message if crash else log
            self._note(
                name=self._name_of(report.nodeid), status=report.outcome, message=message, log=log
            )

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        before, self._log_bytes = self._log_bytes, _size_of(self._wishes["sanitizer_logs"])
        self._note(
            name=self._name_of(nodeid), status="ended", was_reported=self._log_bytes > before
        )

    def pytest_collection_finish(self) -> None:
        self._log_bytes = _size_of(self._wishes["sanitizer_logs"])

    def pytest_sessionfinish(self, session: Any) -> None:
        """Another pytest of the command may have the chosen tests."""
        is_narrowed = (
            self._has_deselected or self._wishes["chosen"] is not None or self._wishes["done"]
        )
        if session.exitstatus == 5 and is_narrowed:
            session.exitstatus = 0

    def _is_chosen(self, name: str) -> bool:
        if self._wishes["chosen"] is None or name in self._chosen:
            return True
        return any(fnmatchcase(name, glob) for glob in self._globs)

    def _name_of(self, nodeid: str) -> str:
        """The case's, which comes of the test's name in JUnit XML."""
        from _pytest.junitxml import bin_xml_escape, mangle_test_address

        *owners, own = mangle_test_address(nodeid)
        name = "::".join(dict.fromkeys(filter(None, (".".join(owners), bin_xml_escape(own)))))
        name = "".join(c if c.isprintable() else " " for c in name)[:_LONGEST_NAME]
        return f"{self._wishes['prefix']}{name.replace(self._wishes['checkout'], '')}"

    def _note(self, **note: object) -> None:
        if not self._is_worker:  # its controller hears of every test, and survives it
            with open(f"{self._stem}.notes", "a") as file:
                print(json.dumps(note), file=file)


def _size_of(folder: str | None) -> int:
    with suppress(OSError):
        return sum(entry.stat().st_size for entry in os.scandir(folder)) if folder else 0
    return 0
