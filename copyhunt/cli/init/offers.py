"""The tests and benchmarks that a repository's files show it to have."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from copyhunt.cli.init.entry_search import files_of, module_of, source_of

_SOURCE_SUFFIXES = (".py", ".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".rs")
_NOT_THE_PRODUCT = re.compile(r"tests?|testing|bench\w*|docs?|examples?|scripts|tools")
_MOST_BENCHMARKS, _MOST_READ = 3, 200


@dataclass
class Offers:
    has_source: bool = False
    test: str | None = None
    build: str | None = None  # which that test needs
    benchmarks: list[str] = field(default_factory=list)  # whose output only the user knows
    package: str | None = None  # to record


def find_offers(root: Path) -> Offers:
    files = files_of(root)
    offers = Offers(any(file.suffix in _SOURCE_SUFFIXES for file in files))
    python_tests = [f for f in files if re.fullmatch(r"test_.*\.py|.*_test\.py", f.name)]
    cmake = "".join(source_of(root / f) for f in files if f.name == "CMakeLists.txt")
    if python_tests:
        offers.test, offers.package = "python -m pytest", _package(root, files)
    elif (
        re.search(r"enable_testing|include\s*\(\s*CTest", cmake)
        and (root / "CMakeLists.txt").exists()
    ):
        offers.build = "cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build -j"
        offers.test = "ctest --test-dir build"
    elif target := re.search(r"(?m)^(test|check) *:", source_of(root / "Makefile")):
        offers.test = f"make {target[1]}"

    if any(
        re.search(r"def test\w*\(.*\bbenchmark\b", source_of(root / f))
        for f in python_tests[:_MOST_READ]
    ):
        offers.benchmarks.append("python -m pytest --benchmark-only --benchmark-json {output}")
    scripts = (f for f in files if f.suffix == ".py" and re.search(r"(^|/)bench", str(f)))
    runnable = (f for f in scripts if "__main__" in source_of(root / f) and f not in python_tests)
    offers.benchmarks += [f"python {shlex.quote(str(file))}" for file in runnable]
    if target := re.search(r"(?m)^(bench\w*) *:", source_of(root / "Makefile")):
        offers.benchmarks.append(f"make -s {target[1]}")
    del offers.benchmarks[_MOST_BENCHMARKS:]
    return offers


def _package(root: Path, files: list[PurePosixPath]) -> str | None:
    modules = (module_of(root, file).name for file in files if file.name == "__init__.py")
    return next(
        (name for name in modules if not _NOT_THE_PRODUCT.fullmatch(name.partition(".")[0])), None
    )
