"""Tells pytest, GoogleTest and CTest which tests to run, and where to write their results."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from copyhunt.config.file import TestCommand
from copyhunt.runners.commands.shell import OUTPUT

CTEST_FILES = "ctest-*.xml"

_LONGEST_FILTER = 30_000  # a variable has 128 KiB, and CTest's patterns have a limit of their own
_CTEST = """#!/bin/sh
# Under ctest -j, GoogleTest programs would write over one another's files, so their output is read.
PATH=${PATH#*"${0%/*}":}
case " $* " in *" -N "* | *" --show-only"* | *" --version "* | *" --help"*) exec ctest "$@" ;; esac
if [ -n "$CHOSEN_TESTS" ] && ! ctest "$@" -N -R "$CHOSEN_TESTS" | grep -q "^Total Tests: 0"; then
    unset GTEST_FILTER
    set -- "$@" -R "$CHOSEN_TESTS"
fi
if [ -n "$GTEST_OUTPUT" ] && ctest --help | grep -q -e --output-junit; then
    case " $* " in *" --output-junit"*) exec ctest "$@" ;; esac
    set -- "$@" --output-junit "${GTEST_OUTPUT#xml:}ctest-$$.xml"
    set -- "$@" --test-output-size-passed 10000000 --test-output-size-failed 10000000
    unset GTEST_OUTPUT
fi
exec ctest "$@"
"""


@dataclass(frozen=True)
class Choice:
    """Of a command's tests, by the names of their cases. A framework may run more than these."""

    globs: tuple[str, ...] | None = None  # none for all of them
    done: tuple[str, ...] = ()  # by an attempt that a crash cut short
    crashed: tuple[str, ...] = ()


def names_its_files(test: TestCommand, command: str) -> bool:
    return bool(test.junit or OUTPUT in command)


def prepared_command(
    test: TestCommand,
    command: str,
    choice: Choice,
    results: Path,
    helpers: Path,
    *,
    checkout: Path,
    sanitizer_logs: Path | None,
) -> str:
    """`results` is the folder for them to write to, and `helpers` one that they only read."""
    ours, has_own_files = results / "junit.xml", names_its_files(test, command)
    variables = {"COPYHUNT_TEST_RUN": str(helpers / "wishes.json")}
    # A test that merely starts a GoogleTest program must not get a filter that is meant for others.
    if (not has_own_files or "gtest_output" in command) and (chosen := _gtest_filter(test, choice)):
        variables["GTEST_FILTER"] = chosen
    if pattern := _ctest_pattern(test, choice):
        variables["CHOSEN_TESTS"] = pattern
    if not has_own_files:
        variables["GTEST_OUTPUT"] = f"xml:{results}/"  # for a file of each program's own
    wishes = {
        "folder": str(results),
        "junit": str(ours),
        "prefix": f"{test.case}/",
        "checkout": f"{checkout}/",
        "chosen": choice.globs,
        "done": (*choice.done, *choice.crashed),
        "sets_gtest_filter": "GTEST_FILTER" in variables,
        "sanitizer_logs": sanitizer_logs and str(sanitizer_logs),
    }
    (helpers / "wishes.json").write_text(json.dumps(wishes))
    (helpers / "ctest").write_text(_CTEST)
    (helpers / "ctest").chmod(0o755)
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    lines.append("unset PYTEST_CURRENT_TEST PYTEST_XDIST_WORKER")  # if a test has started copyhunt
    lines.append(f'command -v ctest > /dev/null && PATH={shlex.quote(str(helpers))}:"$PATH"')
    if not has_own_files:
        option = shlex.quote(shlex.quote(f"--junitxml={ours}"))
        lines.append(f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "{option}')
    (helpers / "settings.sh").write_text("\n".join([*lines, "true"]))
    own_command = command.replace(OUTPUT, shlex.quote(str(ours)))
    return f". {shlex.quote(str(helpers / 'settings.sh'))}\n{own_command}"


def _own_globs(test: TestCommand, choice: Choice) -> list[str] | None:
    """Over the framework's own names. None if they cannot be put so."""
    prefix, own = f"{test.case}/", []
    for glob in choice.globs or ():
        if glob.startswith(prefix):
            own.append(glob.removeprefix(prefix).replace("::(set-up or teardown)", "::*"))
        elif glob.startswith("*"):
            own.append("*" + glob.rpartition("/")[2].lstrip("*"))
        else:
            return None
    own = [re.sub(r"\[.*\]", "*", glob.replace("::", ".")) for glob in own]
    return own if own and sum(map(len, own)) < _LONGEST_FILTER else None


def _gtest_filter(test: TestCommand, choice: Choice) -> str | None:
    own = _own_globs(test, choice)
    crashed = [name.removeprefix(f"{test.case}/").replace("::", ".") for name in choice.crashed]
    wanted = ":".join(re.sub("[-:]", "?", glob) for glob in own) if own else "*"
    return f"{wanted}-{':'.join(crashed)}".removesuffix("-") if own or crashed else None


def _ctest_pattern(test: TestCommand, choice: Choice) -> str | None:
    def pattern(glob: str) -> str:
        return re.sub(r"[^\w*]", ".", glob).replace("*", ".*")

    own = _own_globs(test, choice)
    return f"^({'|'.join(map(pattern, own))})$" if own else None
