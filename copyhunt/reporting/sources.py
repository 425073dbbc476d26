"""Ties the frames of a report to the files of a checkout."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from operator import eq
from pathlib import Path
from typing import Any

from copyhunt.analysis.fingerprints import digest_of_lines, fingerprint_of
from copyhunt.git import Repository, git
from copyhunt.model.report import Excerpt, Fault, Finding, Frame
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import read_text

_CONTEXT_LINES = 12
_MAX_FILE_BYTES = 16 << 20
_MAX_DIGESTED_FILES, _MAX_DIGESTED_LINES = 50, 20_000
_INSTALLED = ("site-packages", "dist-packages")
_STATE = ".git"  # with the caches, where a subject may compile copies of its files


class Sources:
    def __init__(self, root: Path | None) -> None:
        self._root = root

    def locate(self, fault: Fault) -> Fault:
        """Makes the paths that are in the checkout relative to it; the others stay absolute."""
        stack = map(self._from_any_copy, fault.stack) if _is_in_triton(fault) else fault.stack
        return replace(fault, stack=tuple(map(self._relative, stack)))

    def own_file(self, compiled_as: str) -> str | None:
        """The path in the checkout of a file that a kernel was compiled from."""
        frame = Frame(compiled_as)
        file = self._relative(
            self._from_any_copy(frame) if compiled_as.endswith(".py") else frame
        ).file
        return None if file is None or file.startswith("/") else file

    def finding(self, fault: Fault, **fields: Any) -> Finding:
        """Of a located fault, at its innermost line in the checkout."""
        if frame := own_frame(fault):
            fields |= {"file": frame.file, "line": frame.line, "source": self._excerpt(frame)}
        elif frame := _installed_triton_frame(fault):
            fields |= {"file": frame.file, "line": frame.line}
        return Finding(**vars(fault), **fields)

    def finding_by_place(self, fault: Fault, **fields: Any) -> Finding:
        """Of a fault as a sanitizer's log has it."""
        located = self.locate(fault)
        return self.finding(located, fingerprint=self.fingerprint(located), **fields)

    def fingerprint(self, fault: Fault) -> str:
        """Of a located fault."""
        if frame := own_frame(fault):
            return fingerprint_of(fault, self._identity(frame))
        if frame := _installed_triton_frame(fault):
            return fingerprint_of(fault, (frame.file, frame.function))
        return fingerprint_of(fault)

    def line_digests(self, findings: Iterable[Finding]) -> dict[str, str]:
        """From which a later comparison tells whether a known fault's line is still there."""
        files = list(dict.fromkeys(each.file for each in findings if each.file and each.source))
        lines = {file: self._lines(Frame(file)) for file in files[:_MAX_DIGESTED_FILES]}
        return {
            file: digest_of_lines(own)
            for file, own in lines.items()
            if 0 < len(own) <= _MAX_DIGESTED_LINES
        }

    def files(self) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(self._root) if self._root else ():
            subfolders[:] = sorted(set(subfolders).difference(_INSTALLED, [_STATE]))
            yield from (Path(folder, name) for name in names)

    def _excerpt(self, frame: Frame) -> Excerpt | None:
        lines, line = self._lines(frame), frame.line or 0
        if not 0 < line <= len(lines):
            return None
        first = max(1, line - _CONTEXT_LINES)
        return Excerpt(
            first, tuple(text[:400] for text in lines[first - 1 : line + _CONTEXT_LINES])
        )

    def _identity(self, frame: Frame) -> tuple[object, ...]:
        """Names a line by its text, which outlives its number, and its rank among equal lines."""
        lines = ["".join(text.split()) for text in self._lines(frame)[: frame.line]]
        if not lines or len(lines) != frame.line:
            return frame.file, frame.function
        return Path(frame.file or "").name, lines[-1], lines.count(lines[-1])

    def _lines(self, frame: Frame) -> list[str]:
        if self._root is None or frame.file is None:
            return []
        try:
            text = read_text(self._root / frame.file, _MAX_FILE_BYTES, within=self._root)
        except InputError:
            return []
        return text.split("\n")

    def _from_any_copy(self, frame: Frame) -> Frame:
        """Triton's cache holds the path at which a kernel was first compiled, in any checkout."""
        path = Path(frame.file or "")
        if self._root and not path.is_relative_to(self._root) and not _installed_path(frame):
            for start in range(1, len(path.parts)):
                if os.path.isfile(own := self._root.joinpath(*path.parts[start:])):
                    return replace(frame, file=str(own))
        return frame

    def _relative(self, frame: Frame) -> Frame:
        if frame.file is None:
            return frame
        path = Path(os.path.normpath(frame.file))
        return replace(frame, file=str(self._find(path) or Path("/", path)))

    def _find(self, path: Path) -> Path | None:
        if self._root is None or not set(path.parts).isdisjoint(_INSTALLED):
            return None
        full = self._root / path
        if full.is_relative_to(self._root) and _STATE not in path.parts and os.path.isfile(full):
            return full.relative_to(self._root)
        if path.suffix == ".py" or path.is_relative_to("/usr"):
            return None
        # A compiler saw a copy of the file, or its bare name: take the closest match.
        return max(
            self._files_by_name.get(path.name, ()),
            key=lambda file: sum(map(eq, reversed(file.parts), reversed(path.parts))),
            default=None,
        )

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in self.files():
            files[path.name].append(path.relative_to(self._root or ""))
        return files


class CommitSources(Sources):
    """A commit's files without a checkout, for a log that was made elsewhere."""

    def __init__(self, repository: Repository, sha: str) -> None:
        super().__init__(Path("/commit"))
        self._repository, self._sha = repository, sha

    def files(self) -> Iterator[Path]:
        names = git("ls-tree", "-r", "-z", "--name-only", self._sha, cwd=self._repository.path)
        return (Path("/commit", name) for name in names.split("\0") if name)

    def _lines(self, frame: Frame) -> list[str]:
        return (self._repository.read(self._sha, frame.file or "") or "").split("\n")


def own_frame(fault: Fault) -> Frame | None:
    """The innermost frame of a located fault that is in the checkout."""
    return next((f for f in fault.stack if f.file and not f.file.startswith("/")), None)


def _is_in_triton(fault: Fault) -> bool:
    """A sanitizer's report whose innermost line is Python."""
    is_sanitizers = fault.size is not None or fault.kind in ("race", "barrier")
    return is_sanitizers and any((frame.file or "").endswith(".py") for frame in fault.stack[:1])


def _installed_triton_frame(fault: Fault) -> Frame | None:
    """The kernel's own line, and not that of a helper of Triton's which it has inlined."""
    for frame in fault.stack if _is_in_triton(fault) else ():
        path = _installed_path(frame)
        if path and not path.startswith("triton/"):
            return replace(frame, file=path)
    return None


def _installed_path(frame: Frame) -> str | None:
    match = re.fullmatch(r".*/(?:site|dist)-packages/(.+)", frame.file or "")
    return match[1] if match else None
