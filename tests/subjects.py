"""Small repositories with a subject, and the command line as a user runs it."""

import json
import os
import subprocess
import sys
from tempfile import NamedTemporaryFile
from textwrap import dedent

from copyhunt.git import git, identity
from copyhunt.model.job import Job, Options
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.run_jobs import run_jobs
from tests import forked
from tests.paths import ROOT

CONFIG = '[subject]\nentry = "mycopy:foreach_copy"\narrays = "numpy"\n'
FEW_CASES = CONFIG + 'skip = ["[cmot]*", "list/*", "*float16*"]\n'
PYTEST = "python -m pytest -p no:cacheprovider"
UNIT_TESTS = f'[[tests]]\nname = "unit"\ncommand = "{PYTEST}"\nsanitize = false\n'
SMALL = ("length/[14]/float32>float32", "length/2049/float32>float32")

CORRECT = """
def foreach_copy(dsts, srcs):
    for dst, src in zip(dsts, srcs):
        dst[...] = src
"""

NATIVE = """
import ctypes, pathlib

_library = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libcopy.so")))

def foreach_copy(dsts, srcs):
    for dst, src in zip(dsts, srcs):
        if not dst.dtype == src.dtype == "float32":
            raise NotImplementedError("only float32")
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (dst, src))
        _library.copy(*pointers, dst.size)
"""
NATIVE_CONFIG = CONFIG + 'build = "g++ -O1 -shared -fPIC copy.cpp -o libcopy.so"\n'
GUARDED = """\
extern "C" void copy(float* dst, const volatile float* src, int count) {
  for (int i = 0; i < (count + 3) / 4 * 4; ++i) {
    const float value = i < count ? src[i] : 0;
    if (i < count) dst[i] = value;
  }
}
"""
OVER_READING = GUARDED.replace("i < count ? src[i] : 0", "src[i]")


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        git("init", "--quiet", "--initial-branch=main", cwd=path)

    def commit(self, title="A change", *, python=None, cpp=None, config=None, files=None):
        named = {"mycopy.py": python, "copy.cpp": cpp, "copyhunt.toml": config, **(files or {})}
        for name, text in named.items():
            if text is not None:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).write_text(dedent(text))
        git("add", "--all", cwd=self.path)
        author = identity("copyhunt tests", "@1767600000 +0000")
        git("commit", "--allow-empty", "--no-gpg-sign", "-m", title, cwd=self.path, env=author)
        return git("rev-parse", "HEAD", cwd=self.path)

    def commit_native(self, cpp, title="A change"):
        return self.commit(title, python=NATIVE, cpp=cpp, config=NATIVE_CONFIG)

    def ask(self, name, *arguments, status=0, **options):
        """The JSON of a command on this repository, which must exit with that status."""
        where = ("--repo", self.path, "--device", "host")
        return copyhunt_json(name, *arguments, *where, status=status, **options)

    def run(self, cases=SMALL, *, suite="smoke", rounds=0, checks=(), device=HOST_DEVICE):
        revision = git("rev-parse", "HEAD", cwd=self.path)
        job = Job(
            revision, suite, repository=str(self.path), options=Options(cases, rounds, None, checks)
        )
        return run_jobs([job], device)[0]


def script_as_test(command="sh check.sh"):
    """A [[tests]] table whose command is one case."""
    return f'[[tests]]\nname = "unit"\ncommand = """{command}"""\nsanitize = false\n'


def values_in(run):
    """The status of a run's check of values, in its JSON."""
    return next(check["status"] for check in run["checks"] if check["name"] == "values")


def command(*arguments):
    return [sys.executable, "-m", "copyhunt", *map(str, arguments)]


def copyhunt(*arguments, cwd=ROOT, env=os.environ):
    line = command(*arguments)
    if not forked.can_fork(env):
        return subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        process = forked.start(arguments, cwd, env, [stdout.name, stderr.name])
        try:
            process.join(timeout=900)
        finally:
            process.kill()
        return subprocess.CompletedProcess(line, process.exitcode, stdout.read(), stderr.read())


def copyhunt_json(*arguments, status=0, **options):
    result = copyhunt(*arguments, "--json", **options)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)
