"""The environment variables of a build, a subject and a project's commands."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from copyhunt.packages.venvs import activate, prepend
from copyhunt.runners.sandbox.bubblewrap import TEMPORARY
from copyhunt.runners.workspace.compiler_cache import (
    ccache_programs,
    ccache_variables,
    has_ccache,
    put_on_path,
)
from copyhunt.runners.workspace.pristine import BUILD_TEMPORARY, STATE

if TYPE_CHECKING:
    from copyhunt.runners.workspace.workspace import Workspace

# Only the first two have a network, and only the last is held to the revision's own code.
Stage = Literal["install", "build", "run"]

_LACKS_BYTECODE = """
import importlib.util, os
found = filter(None, map(importlib.util.find_spec, ("numpy", "torch")))
print(any(each.cached and not os.path.exists(each.cached) for each in found))
"""
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\{root\}")
_PASSING = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|WINDOWID|STY|TMPDIR|HOSTNAME|MAIL|MAKELEVEL"
    r"|INVOCATION_ID|JOURNAL_STREAM|CUDA_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL"
    r"|(TERM|TMUX|SSH_|DBUS_|XDG_SESSION|SYSTEMD_|VSCODE_|PYTEST_|COPYHUNT_"
    r"|SLURM|PBS_|LSB_|GITHUB_|RUNNER_|ACTIONS_|CI_|BUILDKITE)\w*"
)
_SEPARATORS = {"CXXFLAGS": " ", "LD_PRELOAD": ":"}


def environment_of(workspace: "Workspace", stage: Stage, caches: Path) -> dict[str, str]:
    subject, is_sandboxed = workspace.config.subject, workspace.space.is_sandboxed
    env = workspace.inherited_variables() | workspace.device.environment()
    env["OPENBLAS_NUM_THREADS"] = "1"  # idle threads slow a start, and do not survive a fork
    # Code that is compiled on first use must not find its build of another flavour.
    are_all_private = is_sandboxed or workspace.flavour != "plain"
    env |= cache_variables(caches, are_all_private=are_all_private)
    if are_all_private:
        env["TMPDIR"] = TEMPORARY if is_sandboxed else str(workspace.temporary)
    if is_sandboxed:
        env["HOME"] = str(workspace.folder / STATE / "home")
        env |= shared_cache_variables(workspace.shared_caches) if workspace.is_trusted else {}
    if _lacks_bytecode(workspace):
        folder = workspace.shared_caches if workspace.is_trusted else caches
        env["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        env.pop("PYTHONDONTWRITEBYTECODE", None)
    if uses_ccache := stage != "run" and workspace.root is not None and has_ccache():
        env |= _ccache_variables(workspace)
    env |= project_variables(subject.env, workspace.root or Path(), env)
    prepend(env, "PATH", map(os.path.dirname, workspace.pythons(workspace.root)))
    if workspace.venv:
        activate(env, workspace.venv)
    # Without these keys, the root could hide a package that `build` has installed. Pip must
    # not see it either, or a file of the project could hide one of its build's requirements.
    if (subject.import_paths or subject.install) and stage != "install":
        prepend(env, "PYTHONPATH", workspace.import_paths)
    if stage == "run" and workspace.root:
        workspace.own_code.guard(env)
    if workspace.device.is_gpu:
        env["NVCC_APPEND_FLAGS"] = f"{env.get('NVCC_APPEND_FLAGS', '')} -lineinfo"
    add_flavour(env, workspace.extra_env, subject.env)
    if uses_ccache:
        put_on_path(env, for_every_compile=stage == "install")
    return env


def project_variables(declared: dict[str, str], root: Path, env: dict[str, str]) -> dict[str, str]:
    """Fills in {root}, and ${NAME} from `env`."""

    def fill(match: re.Match[str]) -> str:
        return env.get(match[1], "") if match[1] else str(root)

    return {name: _PLACEHOLDER.sub(fill, value) for name, value in declared.items()}


def add_flavour(env: dict[str, str], extra: dict[str, str], declared: dict[str, str]) -> None:
    """A sanitizer's variables win, but a project keeps its own flags and preloaded libraries."""
    for name, value in extra.items():
        if name == "PATH":
            prepend(env, name, [value])
        elif name in _SEPARATORS and name in declared:
            env[name] = f"{value}{_SEPARATORS[name]}{env[name]}"
        else:
            env[name] = value


def cache_variables(caches: Path, *, are_all_private: bool) -> dict[str, str]:
    """The first three do not tell two versions of a source file apart, so they are never shared."""
    names = {
        "TORCH_EXTENSIONS_DIR": "torch_extensions",
        "CUPY_CACHE_DIR": "cupy",
        "FLASHINFER_WORKSPACE_BASE": "flashinfer",
    }
    if are_all_private:
        names |= {
            "XDG_CACHE_HOME": "xdg",
            "TRITON_CACHE_DIR": "triton",
            "TORCHINDUCTOR_CACHE_DIR": "inductor",
            "CUDA_CACHE_PATH": "cuda",
            "PIP_CACHE_DIR": "pip",
        }
    return {name: str(caches / folder) for name, folder in names.items()}


def shared_cache_variables(caches: Path) -> dict[str, str]:
    """These are keyed by the text of what is compiled, so trusted commits may share them."""
    return {"TRITON_CACHE_DIR": str(caches / "triton"), "CUDA_CACHE_PATH": str(caches / "cuda")}


def build_settings(variables: Mapping[str, str]) -> list[tuple[str, str]]:
    """A build may read any variable, so all count but those of a terminal, a login or a job."""
    return sorted(item for item in variables.items() if not _PASSING.fullmatch(item[0]))


def _lacks_bytecode(workspace: "Workspace") -> bool:
    """Many images ship none and forbid writing it. Each process would compile PyTorch anew."""
    python, known = workspace.own_python, workspace.space.lacks_bytecode
    if python not in known:
        answer = workspace.output_with_no_checkout([python, "-BPc", _LACKS_BYTECODE])
        known[python] = answer.strip().endswith("True")
    return known[python]


def _ccache_variables(workspace: "Workspace") -> dict[str, str]:
    workspace.space.show(ccache_programs())
    (cache := workspace.shared_caches / "ccache").mkdir(exist_ok=True)
    native_sources = workspace.build.native_sources
    recipe = f"{workspace.flavour}-{workspace.recipe_digest}"
    variables = ccache_variables(
        cache, workspace.folder, recipe, native_sources, is_read_only=not workspace.is_trusted
    )
    # Paths are hashed as they look from the compiler's folder, which pip makes in TMPDIR. The
    # link keeps that short enough for the path of a socket.
    link = workspace.temporary / f"build-{workspace.folder.name[-18:]}"
    with suppress(FileExistsError):
        link.symlink_to(workspace.folder / BUILD_TEMPORARY)
    temporary = f"{TEMPORARY}/{link.name}" if workspace.space.is_sandboxed else str(link)
    return variables | {"TMPDIR": temporary, "CCACHE_TEMPDIR": temporary}
