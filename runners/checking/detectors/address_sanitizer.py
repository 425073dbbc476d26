"""AddressSanitizer on the host: the subject is built a second time, with it switched on."""

import hashlib
import os
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from copyhunt.home import cache_folder
from copyhunt.model.case import Case
from copyhunt.model.report import ASAN
from copyhunt.runners.checking.detectors.asan_log import read_asan_log
from copyhunt.runners.checking.detectors.base import Sanitizer
from copyhunt.runners.child.protocol import Placement, Request
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.built_in import OURS
from copyhunt.runners.workspace.subject_process import Answer, SubjectProcess, last_line
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.locks import locked

# A GPU faults on a misaligned access where a CPU does not, so alignment is checked too.
# Whether the process goes on after a fault is left to halt_on_error.
_FLAGS = "-fsanitize=address,alignment -fsanitize-recover=all -fno-omit-frame-pointer -g"
_OPTIONS = (
    "abort_on_error=1",  # Python then adds its own traceback
    "handle_segv=2",  # even though Python asks for the signal
    "symbolize=0",
    "print_legend=0",
    "malloc_context_size=0",
    "redzone=128",
    "quarantine_size_mb=32",
    "allocator_may_return_null=1",
    # The interpreter and its packages were not built for these.
    "detect_leaks=0",
    "detect_odr_violation=0",
    "alloc_dealloc_mismatch=0",
    "new_delete_type_mismatch=0",
)
_PLANTED_SOURCE = Path(__file__).parents[2] / "csrc" / "planted_read.cpp"


class AddressSanitizer(Sanitizer):
    name = ASAN

    def __init__(self, workspace: Workspace) -> None:
        if workspace.job.subject not in (None, OURS):
            raise UnavailableError(
                f"the installed {workspace.library} is not built with AddressSanitizer"
            )
        workspace, planted = built_with_asan(workspace)
        self._root = workspace.root
        self.version = Path(workspace.extra_env["LD_PRELOAD"].split(":")[0]).name
        super().__init__(
            workspace, SubjectProcess(workspace, sanitizer=self.name, harness_code=planted)
        )

    def try_placed(self, case: Case, placement: Placement) -> Answer:
        answer = self.process.ask(Request("call", case, placement))
        fault = read_asan_log(answer.output, self._root) if answer.died else None
        if fault is None:
            return self._judge(answer, ())
        # Python's frames follow, for a subject that reaches memory through ctypes or NumPy.
        return self._judge(answer, (replace(fault, stack=fault.stack + answer.faults[0].stack),))

    def blind_spot(self) -> str | None:
        listing = self._judge(self.process.ask(Request("list_unsanitized")), ())
        if listing.status != "done":
            return listing.reason
        if listing.reason:
            return (
                f"{listing.reason} was built without AddressSanitizer: compile it with g++ or $CXX"
            )
        fault = read_asan_log(self.process.ask(Request("plant", placement="exact")).output)
        caught = fault is not None and fault.kind == "illegal_access"
        return None if caught else "AddressSanitizer did not catch a planted over-read"


def built_with_asan(workspace: Workspace) -> tuple[Workspace, Path]:
    """The second build, and the library with the planted over-read."""
    env, planted = asan_environment()
    workspace.space.show(planted.parent)
    workspace = workspace.flavoured(AddressSanitizer.name, env)
    try:
        build(workspace)
    except BuildError as error:
        raise UnavailableError(
            f"the build with AddressSanitizer failed: {last_line(str(error))}"
        ) from error
    return workspace, planted


def asan_environment() -> tuple[dict[str, str], Path]:
    """An environment in which compilers instrument and Python can load the result.

    Also returns a library with the planted over-read, built in that same way.
    """
    compilers = {name: shutil.which(name) for name in ("g++", "gcc")}
    gxx = compilers["g++"]
    if gxx is None:
        raise UnavailableError("g++ was not found, and AddressSanitizer comes with it")
    # libstdc++ too, or AddressSanitizer cannot intercept the first C++ exception.
    runtimes = [_library_of(gxx, name) for name in ("libasan.so", "libstdc++.so")]
    digest = hashlib.sha256(repr((compilers, runtimes, _FLAGS, "strip")).encode()).hexdigest()[:12]
    folder = cache_folder("asan", digest)
    planted = folder / "planted_read.so"
    with locked(planted):
        if not planted.exists():
            _write_wrappers(folder / "bin", gxx, compilers["gcc"] or gxx)
            _build_planted(folder / "bin" / "g++", planted)
    env = {
        "PATH": str(folder / "bin"),
        "CXX": "g++",
        "CC": "gcc",
        "CXXFLAGS": f"{os.environ.get('CXXFLAGS', '')} {_FLAGS}".strip(),
        "LD_PRELOAD": ":".join(runtimes),
        "ASAN_OPTIONS": ":".join(_OPTIONS),
        "UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1:symbolize=0",
    }
    return env, planted


def _library_of(compiler: str, name: str) -> str:
    result = subprocess.run([compiler, f"-print-file-name={name}"], capture_output=True, text=True)
    if not os.path.isabs(path := result.stdout.strip()) or not os.path.exists(path):
        raise UnavailableError(
            f"{compiler} has no {name}: install your distribution's libasan package"
        )
    return os.path.realpath(path)


def _write_wrappers(folder: Path, gxx: str, gcc: str) -> None:
    """On PATH, these also reach a build that ignores CXX and CXXFLAGS."""
    folder.mkdir(exist_ok=True)
    for name, compiler in {"g++": gxx, "c++": gxx, "gcc": gcc, "cc": gcc}.items():
        script = f'#!/bin/sh\nunset LD_PRELOAD\nexec {shlex.quote(compiler)} "$@" {_FLAGS}\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    # CMake's release builds strip the line numbers that a finding needs.
    (folder / "strip").write_text("#!/bin/sh\n")
    (folder / "strip").chmod(0o755)


def _build_planted(compiler: Path, library: Path) -> None:
    draft = library.with_suffix(".draft")
    command = [str(compiler), "-shared", "-fPIC", str(_PLANTED_SOURCE), "-o", str(draft)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise UnavailableError(
            f"g++ cannot build with AddressSanitizer: {last_line(result.stderr)}"
        )
    draft.replace(library)
