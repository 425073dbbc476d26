"""Prints which of a project's modules its interpreter can also import from outside the checkout.

The argument is JSON: the checkout's `root`, the `folders` in it that hold its modules, the working
`clone`, and the package whose `release` was installed. It prints the `copies`, and the folder of
each of the `release`'s modules.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec
from pathlib import Path

# Many projects install one of these by accident, so it does not show whose copy a package is.
_COMMON_NAMES = {"benchmarks", "docs", "examples", "scripts", "test", "tests", "tools", "utils"}
_DEEPEST_NAMESPACE = 2


def modules_in(folder: Path, depth: int, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Packages and modules, also those in namespace packages down to that depth."""
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py" and path.stem.isidentifier():
            yield prefix + path.stem, path
        elif path.name.isidentifier() and (path / "__init__.py").exists():
            yield prefix + path.name, path
        elif path.name.isidentifier() and path.is_dir() and depth:
            yield from modules_in(path, depth - 1, f"{prefix}{path.name}.")


def importable_copy(name: str) -> Path | None:
    """It imports nothing, since that would run the copy."""
    first, *rest = name.split(".")
    spec = find_spec(first)
    for part in rest:
        if spec is None or spec.origin or not spec.submodule_search_locations:
            return None
        folders = list(spec.submodule_search_locations)
        spec = PathFinder.find_spec(part, folders)
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    return Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)


def is_same_package(own: Path, other: Path) -> bool:
    """A project may have a folder called `datasets` and import another's."""
    if not (own.is_dir() and other.is_dir()):
        return own.is_file() and other.is_file()
    ours, theirs = ({path.name for path in each.glob("[!_.]*")} for each in (own, other))
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def modules_of(package: Distribution) -> dict[str, str]:
    """Its outermost packages and modules, each with the folder that holds it."""
    paths = [Path(line.split(",")[0]) for line in (package.read_text("RECORD") or "").splitlines()]
    folders = {path.parent for path in paths if path.name == "__init__.py"}
    modules = {}
    for path in paths:
        outermost = next((each for each in reversed(path.parents) if each in folders), path)
        parts = (*outermost.parent.parts, outermost.name.partition(".")[0])
        if path.suffix in (".py", ".so") and all(part.isidentifier() for part in parts):
            modules[".".join(parts)] = str(package.locate_file(outermost.parent))
    return modules


def name_of(package: Distribution) -> str:
    return re.sub(r"[-_.]+", "-", package.metadata["Name"] or "").lower()


def is_installed_from(package: Distribution, folder: str | None) -> bool:
    origin = package.read_text("direct_url.json") or ""
    return folder is not None and bool(
        re.search(f'"{re.escape(Path(folder).as_uri())}["/]', origin)
    )


def find_copies(root: str, folders: list[str], clone: str | None) -> set[str]:
    copies = set()
    for folder in filter(Path.is_dir, map(Path, folders)):
        for name, path in modules_in(folder, 0 if str(folder) == root else _DEEPEST_NAMESPACE):
            if name.partition(".")[0] in (*sys.stdlib_module_names, "__main__"):
                continue
            other = importable_copy(name)
            if other and not other.resolve().is_relative_to(root) and is_same_package(path, other):
                copies.add(name)
    # An installed copy may also hold compiled modules, and modules that the revision lacks.
    packages = list(distributions())
    own_names = {name_of(each) for each in packages if is_installed_from(each, root)}
    telling = copies - _COMMON_NAMES
    for package in packages:
        if os.path.realpath(str(package.locate_file(""))).startswith(root + os.sep):
            continue
        is_own = is_installed_from(package, clone) or (own_names and name_of(package) in own_names)
        if is_own or (telling and not telling.isdisjoint(modules_of(package))):
            copies.update(modules_of(package))
    return copies


def main(root: str, folders: list[str], clone: str | None, release: str | None) -> None:
    released = modules_of(Distribution.from_name(release)) if release else {}
    copies = find_copies(root, folders, clone) - released.keys()
    print(f"\n{json.dumps({'copies': sorted(copies), 'release': released})}")


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
