"""Compiles C++ into a shared library for this machine, honouring CXX and CXXFLAGS."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .compile_cache import CompileError, cached

_FLAGS = (
    "-std=c++17",
    "-O1",  # -O2 takes twice as long to compile
    "-g1",
    "-shared",
    "-fPIC",
    "-fno-strict-aliasing",
    "-fno-exceptions",
    "-ffp-contract=off",
)


def find_compiler() -> list[str] | None:
    for command in filter(None, (os.environ.get("CXX"), "g++", "c++", "clang++")):
        program, *arguments = shlex.split(command)
        if path := shutil.which(program):
            return [path, *arguments]
    return None


def build_library(source: str, headers: Mapping[str, str], flags: Sequence[str] = ()) -> Path:
    compiler = find_compiler()
    if compiler is None:
        raise CompileError("no C++ compiler was found: install g++, or set CXX")
    command = [
        *compiler,
        "variant.cpp",
        *_FLAGS,
        *flags,
        *shlex.split(os.environ.get("CXXFLAGS", "")),
    ]

    def build(library: Path) -> None:
        for name, text in {"variant.cpp": source, **headers}.items():
            (library.parent / name).write_text(text)
        result = subprocess.run(
            [*command, "-o", library.name],
            cwd=library.parent,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if result.returncode:
            raise CompileError(f"{compiler[0]} failed:\n{result.stderr}")

    installed = os.stat(compiler[0])  # stands in for its version, without starting a process
    identity = (platform.machine(), installed.st_size, installed.st_mtime)
    return cached((source, headers, command, identity), ".so", build)
