"""What a sanitizer needs from inside the process, and whether it got it."""

import ctypes
import mmap
import os
import site
import sys
from functools import cache
from pathlib import Path
from typing import Any

from copyhunt.runners.child.protocol import Setup

_SOURCE_SUFFIXES = (".cu", ".cuh", ".cpp", ".h", ".py")
_SYSTEM_FOLDERS = ("/usr/lib", "/lib", "/usr/local/lib")


def prepare_cupy(root: str | None) -> None:
    """Turns the memory pool off, and makes kernels that CuPy compiles name their file and line."""
    cupy = sys.modules["cupy"]
    cupy.cuda.set_allocator(None)
    compiler = cupy.cuda.compiler
    original = getattr(compiler, "_compile_module_with_cache", None)
    if root is None or original is None:
        return

    def with_lines(source: str, options: tuple[str, ...] = (), *rest: Any, **named: Any) -> Any:
        marked = mark_origin(source, root)
        return original(marked, (*options, "--generate-line-info"), *rest, **named)

    compiler._compile_module_with_cache = with_lines


def mark_origin(source: str, root: str) -> str:
    """Adds a #line directive if the source is one of the checkout's files, or a string in one."""
    for path, text in _source_files(root):
        if (start := source.find(text)) >= 0 and "__global__" in text:
            return f'{source[:start]}\n#line 1 "{path}"\n{source[start:]}'
        if (start := text.find(source)) >= 0:
            line = text.count("\n", 0, start) + 1
            return f'#line {line} "{path}"\n{source}'
    return source


@cache
def _source_files(root: str) -> list[tuple[Path, str]]:
    files = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths = [Path(folder, name) for name in names if name.endswith(_SOURCE_SUFFIXES)]
        files += [(path, path.read_text(errors="replace")) for path in paths if path.is_file()]
    return files


def unsanitized_libraries(setup: Setup) -> list[str]:
    """The subject's own native code that was built without AddressSanitizer."""
    own = [setup.root] if setup.root else []
    package = sys.modules.get(setup.operator.entry.partition(":")[0].partition(".")[0])
    own += getattr(package, "__path__", []) if setup.root else []
    # Libraries of the interpreter and of installed packages are not under test.
    others = [sys.prefix, sys.base_prefix, site.getusersitepackages(), *_SYSTEM_FOLDERS]
    others += [str(Path(sys.modules[name].__path__[0]).parent) for name in ("numpy", "ml_dtypes")]
    others += [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    inside_own = [folder for folder in others if folder.startswith(_real(own))]
    installed = _installed_from(setup.root) if setup.root else set()

    def is_subjects(path: str) -> bool:
        if path in installed:
            return True
        if path.startswith(_real(own)):
            return not path.startswith(_real(inside_own))
        return not path.startswith(_real(others))

    libraries = filter(is_subjects, _loaded_libraries())
    return sorted(Path(path).name for path in libraries if not _is_sanitized(path))


def _installed_from(root: str) -> set[str]:
    """The files that the build has put into site-packages for the checkout's own projects."""
    from importlib.metadata import distributions  # a tenth of the time that a start takes

    address = f'"{Path(root).as_uri()}'
    found = distributions(path=[folder for folder in sys.path if Path(folder).is_relative_to(root)])
    projects = (each for each in found if address in (each.read_text("direct_url.json") or ""))
    return {os.path.realpath(file.locate()) for each in projects for file in each.files or ()}


def _real(folders: list[str]) -> tuple[str, ...]:
    return tuple(os.path.realpath(folder) for folder in folders)


def _loaded_libraries() -> set[str]:
    mappings = (line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines())
    paths = {fields[5] for fields in mappings if len(fields) == 6 and "x" in fields[1]}
    return {path.removesuffix(" (deleted)") for path in paths if ".so" in Path(path).name}


def _is_sanitized(path: str) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            return content.find(b"__asan_init") >= 0
    except OSError:  # deleted since it was loaded
        try:
            return hasattr(ctypes.CDLL(path, os.RTLD_NOLOAD), "__asan_init")
        except OSError:
            return False
