"""Tells whether a head could change what its base's reference computes.

It follows the reference's imports through the base's files, those inside functions too, and asks
whether each name leads to the same file in the head. Where the files cannot show that, as for
compiled code or an import by a computed name, the answer is yes. That costs only a process.
"""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import PurePosixPath
from typing import NamedTuple

from copyhunt.config.declaration import Declaration
from copyhunt.config.file import Config
from copyhunt.git import Repository
from copyhunt.git.trees import entries_of
from copyhunt.runners.workspace.declared_modules import ARRAY_LIBRARIES

_READS_OTHER_FILES = re.compile(r"import_module|__import__|__file__|\b(open|load\w*|exec)\(")


class _Module(NamedTuple):
    path: str
    blob: str


class Tree:
    def __init__(self, repository: Repository, sha: str, config: Config) -> None:
        self._repository, self._sha, subject = repository, sha, config.subject
        self._blobs = {entry.path: entry.sha for entry in entries_of(sha, repository.path)}
        self._folders = (*subject.import_paths, ".", "src")
        self._is_built = bool(subject.build or subject.install)

    def find(self, name: str) -> _Module | None:
        stem = name.replace(".", "/")
        for folder in self._folders:
            for ending in ("/__init__.py", ".py"):
                if blob := self._blobs.get(path := str(PurePosixPath(folder, stem + ending))):
                    return _Module(path, blob)
        return None

    def may_build(self, name: str) -> bool:
        """Whether a build may make that top-level module, or add to it."""
        if not self._is_built or name in sys.stdlib_module_names or name in ARRAY_LIBRARIES:
            return False
        module = self.find(name)
        return module is None or module.path.endswith("__init__.py")

    def read(self, module: _Module) -> str:
        return self._repository.read(self._sha, module.path) or ""


def may_differ(declaration: Declaration, base: Tree, head: Tree) -> bool:
    pending, texts, seen = declaration.check_modules, declaration.check_texts, set[str]()
    while pending:
        if (name := pending.pop()) in seen or not name:
            continue
        seen.add(name)
        module, top = base.find(name), name.partition(".")[0]
        if module != head.find(name):
            return True
        if (base.may_build(top) or head.may_build(top)) and top not in texts:
            return True
        source = texts.get(name) or (base.read(module) if module else "")
        if _READS_OTHER_FILES.search(source):
            return True
        package = name if module and "__init__" in module.path else name.rpartition(".")[0]
        pending += [*_imports_in(source, package), name.rpartition(".")[0]]
    return False


def _imports_in(source: str, package: str) -> Iterator[str]:
    """With each name after `from ... import`, which may be a module too."""
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{parent}.{alias.name}" for alias in node.names)
