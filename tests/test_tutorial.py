"""Follows docs/tutorial.md as a reader would, and holds the page to what its commands print."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.paths import ROOT

pytestmark = pytest.mark.slow

# A code block, and the file's name if the sentence before it ends in one.
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
READERS_HOME, READERS_SERVER = "/home/ada", "http://127.0.0.1:8000"
HASH = r"\b[0-9a-f]{10,40}\b"
TIME_AND_SHARE = r"[\d.]+ [µm]?s +\d+%"
LONG_DECIMAL = r"\d+\.\d{4,}"


@dataclass
class Command:
    line: str
    shown: list[str]
    status: int = 0


def commands_in(block):
    """A command must succeed, unless an `echo $?` after it shows another status."""
    commands = []
    for entry in re.split(r"(?m)^\$ ", block)[1:]:
        line, *shown = entry.replace("\\\n", "").splitlines()
        if line == "echo $?":
            commands[-1].status = int(shown[0])
        else:
            commands.append(Command(line, shown))
    return commands


def comparable(line):
    """Without what differs from run to run."""
    line = re.sub(HASH, "HASH", line)
    line = re.sub(r"run \d+", "RUN", line)
    line = re.sub(TIME_AND_SHARE, "TIME", line)
    line = re.sub(LONG_DECIMAL, "NUMBER", line)
    return " ".join(line.split())


def run_and_check(command, folder, readers_home):
    result = subprocess.run(
        ["bash", "-c", command.line],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    output = result.stdout.replace(str(readers_home), READERS_HOME)
    assert result.returncode == command.status, f"$ {command.line}\n{output}"
    unread = [comparable(line) for line in output.splitlines()]
    for line in map(comparable, command.shown):
        if line not in ("", "..."):
            assert line in unread, f"$ {command.line}\n{output}"
            unread = unread[unread.index(line) + 1 :]


@contextmanager
def in_background(line, folder):
    with subprocess.Popen(
        ["bash", "-c", line], cwd=folder, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(command, folder):
    """On a free port, and not the reader's. Yields the address and the link."""
    with in_background(command.line.replace("&", "--port 0"), folder) as process:
        printed = [process.stdout.readline().strip() for _ in command.shown]
        server, link = (line.split()[-1] for line in printed)
        shown = [re.sub("=.*", "=...", line.replace(server, READERS_SERVER)) for line in printed]
        assert shown == command.shown
        yield server, link


@pytest.fixture
def _readers_shell(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # the page shows a machine with no GPU
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Ada")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "ada@example.com")


@pytest.mark.needs("git", "gcc", "g++", "bwrap")
@pytest.mark.usefixtures("_readers_shell")
def test_the_tutorial_goes_as_it_is_shown(tmp_path, monkeypatch):
    page = (ROOT / "docs/tutorial.md").read_text()
    folder, statuses, server, link = tmp_path, [], READERS_SERVER, None
    with ExitStack() as background:
        for file_name, language, text in BLOCK.findall(page):
            if language != "console":
                (folder / file_name).write_text(text)
                continue
            for command in commands_in(text):
                program, _, rest = command.line.partition(" ")
                if program == "cd":
                    folder /= rest
                elif program == "export":
                    name, _, value = rest.replace(READERS_SERVER, server).partition("=")
                    expanded = subprocess.check_output(["bash", "-c", f"echo {value}"], text=True)
                    monkeypatch.setenv(name, expanded.strip())
                elif rest == "serve &":
                    server, link = background.enter_context(serving(command, folder))
                elif rest.endswith("&"):
                    background.enter_context(in_background(command.line[:-1], folder))
                else:
                    run_and_check(command, folder, tmp_path)
                    if called := re.match(r"(\S+=\S+ )?copyhunt (\w+)", command.line):
                        statuses.append((called[2], command.status))
        overview = httpx.get(link, follow_redirects=True).text

    assert "Wrong value in standardize" in overview
    assert statuses == [
        ("record", 0),
        ("run", 1),
        ("init", 0),
        ("run", 0),
        ("run", 1),
        ("hunt", 1),
        ("compare", 1),
        ("compare", 0),
        ("init", 0),
        ("run", 1),
        ("run", 0),
        ("nightly", 1),
        ("submit", 0),
    ]
