"""Lets ccache reuse an object file from another revision's build.

Two of ccache's habits could give a revision another's code, so both are turned off. Its direct mode
misses a new header that hides an older one. And it preprocesses CUDA once, for no architecture in
particular, so it misses a change under `#if __CUDA_ARCH__`. An object from nvcc is therefore reused
only if nothing but Python, prose and settings differs between the two revisions.
"""

import hashlib
import os
import shlex
import shutil
from pathlib import Path

from copyhunt.git import git
from copyhunt.home import cache_folder
from copyhunt.packages.venvs import prepend
from copyhunt.support.locks import locked

_HOST_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_NEVER_COMPILED = (".py", ".pyi", ".md", ".rst", ".toml", ".yml", ".yaml", ".ipynb", ".png")
_KEY_PROGRAM = "copyhunt-compiler-key"
_KEY_SCRIPT = """#!/bin/sh
cksum < "$1" && "$1" --version
case "${1##*/}" in *nvcc*) echo "$NATIVE_SOURCES_DIGEST" ;; esac
"""


def has_ccache() -> bool:
    return shutil.which("ccache") is not None


def ccache_programs() -> Path:
    """In it, `key` has our check of a compiler, and `compilers` has ccache under their names."""
    ccache = shutil.which("ccache") or ""
    compilers = [name for name in _HOST_COMPILERS if shutil.which(name)]
    folder = cache_folder("ccache-programs") / _digest((ccache, compilers, _KEY_SCRIPT))
    with locked(folder):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            for name in ("key", "compilers"):
                (draft / name).mkdir(parents=True)
            (draft / "key" / _KEY_PROGRAM).write_text(_KEY_SCRIPT)
            (draft / "key" / _KEY_PROGRAM).chmod(0o755)
            for name in compilers:
                (draft / "compilers" / name).symlink_to(ccache)
            draft.rename(folder)
    return folder


def native_sources_digest(checkout: Path) -> str:
    entries = git("ls-tree", "-r", "-z", "HEAD", cwd=checkout).split("\0")
    return _digest([entry for entry in entries if not entry.endswith(_NEVER_COMPILED)])


def ccache_variables(
    cache: Path, checkout: Path, recipe: str, native_sources: str, *, is_read_only: bool
) -> dict[str, str]:
    """`recipe` stands for the settings that ccache does not look at, as NVCC_APPEND_FLAGS."""
    variables = {
        "CCACHE_DIR": str(cache),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_SLOPPINESS": "",
        "CCACHE_NODIRECT": "1",
        "CCACHE_BASEDIR": str(checkout),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_COMPILERCHECK": f"{_KEY_PROGRAM} %compiler%; echo {recipe}",
        "NATIVE_SOURCES_DIGEST": native_sources,
    }
    return variables | ({"CCACHE_READONLY": "1", "CCACHE_NOSTATS": "1"} if is_read_only else {})


def put_on_path(env: dict[str, str], *, for_every_compile: bool) -> None:
    """Under ccache, __FILE__ is a relative path. Only a build by pip cannot rely on another."""
    programs = ccache_programs()
    prepend(env, "PATH", [programs / "key"])
    if not for_every_compile:
        return
    prepend(env, "PATH", [programs / "compilers"])
    # Not on PATH, from which build tools work out where the toolkit is.
    toolkit = env.get("CUDA_HOME") or env.get("CUDA_PATH")
    if nvcc := shutil.which("nvcc", path=f"{toolkit}/bin" if toolkit else env["PATH"]):
        env.setdefault("PYTORCH_NVCC", shlex.join(["ccache", nvcc]))
        env.setdefault("CMAKE_CUDA_COMPILER_LAUNCHER", "ccache")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
