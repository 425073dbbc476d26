"""The environment variables of a build, a subject and a project's commands."""

import re
from collections.abc import Mapping
from pathlib import Path

from copyhunt.packages.venvs import prepend

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\{root\}")
_PASSING = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|WINDOWID|STY|TMPDIR|HOSTNAME|MAIL|MAKELEVEL"
    r"|INVOCATION_ID|JOURNAL_STREAM|CUDA_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL"
    r"|(TERM|TMUX|SSH_|DBUS_|XDG_SESSION|SYSTEMD_|VSCODE_|PYTEST_|COPYHUNT_"
    r"|SLURM|PBS_|LSB_|GITHUB_|RUNNER_|ACTIONS_|CI_|BUILDKITE)\w*"
)
_SEPARATORS = {"CXXFLAGS": " ", "LD_PRELOAD": ":"}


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
