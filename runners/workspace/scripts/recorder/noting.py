"""Decides which calls are worth a note, and writes each as a line of JSON.

Tests may make millions of calls, so only a call's form is looked at unless it is the smallest or
the largest of its kind so far. A call within a noted one is part of that, and is not noted itself.
"""

import inspect
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, prod
from typing import Any

from .arguments import (
    UnrecordableError,
    arrays_in,
    copy_of,
    describe,
    form_of,
    has_changed,
    leaves,
    library_of,
    size_of,
)

_MOST_BYTES, _REALISTIC_BYTES = 256 << 20, 32 << 20
_MOST_KINDS, _TRIES_FOR_A_WRITE = 500, 4


@dataclass
class _Kind:
    """Of the calls that differ only in their sizes and numbers."""

    smallest: tuple[bool, float] = (True, inf)
    largest: int = 0
    tries: int = 0
    has_written: bool = False


@dataclass
class Target:
    name: str
    function: Any  # which has the signature
    find_entry: Callable[[], tuple[str, list[str]]]  # with the modules that register it
    is_autograd: bool = False
    kinds: dict[object, _Kind] = field(default_factory=dict)
    problems: set[str] = field(default_factory=set)
    writes: bool = False

    @cached_property
    def parameters(self) -> list[str]:
        """Those that are passed by position. A compiled function may name them in its text."""
        with suppress(AttributeError, RuntimeError):
            schema = getattr(self.function, "default", self.function)._schema
            return [each.name for each in schema.arguments]
        with suppress(TypeError, ValueError):
            every = inspect.signature(self.function).parameters.values()
            names = [each.name for each in every if each.kind <= each.POSITIONAL_OR_KEYWORD]
            return names[1:] if self.is_autograd and names[:1] in (["ctx"], ["context"]) else names
        heading = re.match(rf"\s*{re.escape(self.name)}\((.*?)\)", self.function.__doc__ or "")
        return re.findall(r"(?:^|, )(\w+)", re.sub(r"\[.*?\]", "", heading[1])) if heading else []


class Recorder:
    def __init__(self, folder: str) -> None:
        self._folder, self._state, self._lock = folder, threading.local(), threading.Lock()
        self._has_seen_import = False

    def note_import(self, module: str) -> None:
        if not self._has_seen_import:
            self._has_seen_import = True
            self._write({"imported": module})

    def call(
        self, target: Target, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        if getattr(self._state, "is_within", False) or _is_pytorchs_own_call():
            return function(*arguments, **keywords)
        values = [*arguments, *keywords.values()]
        arrays = arrays_in(values)
        if not arrays:
            return function(*arguments, **keywords)
        try:
            kind = self._kind_if_wanted(target, values, list(keywords), arrays)
        except UnrecordableError as error:
            self._note_problem(target, str(error))
            return function(*arguments, **keywords)
        self._state.is_within = True
        try:
            before = [copy_of(array) for array in arrays] if kind else []
            returned = function(*arguments, **keywords)
            if kind:
                kind.tries += 1
                self._note(target, kind, _Call(arguments, keywords, arrays, before, returned))
            return returned
        finally:
            self._state.is_within = False

    def _kind_if_wanted(
        self, target: Target, values: list[Any], keywords: list[str], arrays: list[Any]
    ) -> _Kind | None:
        form, size = (*map(form_of, values), *keywords), sum(map(size_of, arrays))
        places = {(library_of(each), getattr(each, "is_cuda", None)) for each in arrays}
        if len(places) > 1:
            raise UnrecordableError(
                "its arrays are of different libraries, or on different devices"
            )
        if size > _MOST_BYTES:
            raise UnrecordableError(f"its arrays are over {_MOST_BYTES >> 20} MiB")
        if form not in target.kinds and len(target.kinds) >= _MOST_KINDS:
            return None
        kind = target.kinds.setdefault(form, _Kind())
        rank = (_is_degenerate(arrays), size)
        may_yet_write = target.writes and not kind.has_written and kind.tries < _TRIES_FOR_A_WRITE
        is_news = rank < kind.smallest or kind.largest < size <= _REALISTIC_BYTES
        return kind if is_news or (may_yet_write and not rank[0]) else None

    def _note(self, target: Target, kind: _Kind, call: "_Call") -> None:
        size = sum(map(size_of, call.arrays))
        kind.smallest = min(kind.smallest, (_is_degenerate(call.arrays), size))
        kind.largest = max(kind.largest, size if size <= _REALISTIC_BYTES else 0)
        try:
            arguments = call.described(target.parameters)
            entry, imports = target.find_entry()
        except Exception as error:  # the command must not fail for our sake
            self._note_problem(target, f"it could not be described: {error!r}"[:200])
            return
        has_written = any("role" in each for each in arguments)
        kind.has_written |= has_written
        target.writes |= has_written
        first = call.arrays[0]
        on_gpu = library_of(first) == "cupy" or getattr(first, "is_cuda", False)
        place = {"library": library_of(first), "on_gpu": on_gpu, "python": sys.executable}
        place |= {"path": [os.path.abspath(each) for each in sys.path]}
        noted = {"name": target.name, "entry": entry, "imports": imports, "place": place}
        self._write(
            noted | {"call": {"arguments": arguments}, "is_degenerate": _is_degenerate(call.arrays)}
        )

    def _note_problem(self, target: Target, problem: str) -> None:
        if problem not in target.problems:
            target.problems.add(problem)
            self._write({"name": target.name, "entry": target.find_entry()[0], "problem": problem})

    def _write(self, note: dict[str, Any]) -> None:
        """At once, since the process may crash, or end with no word."""
        path = os.path.join(self._folder, f"{os.getpid()}.jsonl")
        with self._lock, suppress(OSError), open(path, "a") as file:
            file.write(json.dumps(note) + "\n")


@dataclass
class _Call:
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    arrays: list[Any]
    before: list[Any]  # a copy of each
    returned: Any

    def described(self, parameters: list[str]) -> list[dict[str, Any]]:
        copies = {id(array): copy for array, copy in zip(self.arrays, self.before, strict=True)}
        has_graph = any(
            getattr(each, "grad_fn", None) is not None for each in leaves(self.returned)
        )
        owners: dict[int, str] = {}
        described: list[dict[str, Any]] = []
        for position, value in enumerate([*self.arguments, *self.keywords.values()]):
            name = self._name_at(position, parameters, [each["name"] for each in described])
            entry: dict[str, Any] = {"name": name}
            if id(value) in owners:
                entry["same_as"] = owners[id(value)]
            else:
                entry |= describe(value, copies)
            if "arrays" in entry:
                owners[id(value)], arrays = name, arrays_in([value])
                if any(has_changed(each, copies[id(each)]) for each in arrays):
                    entry["role"] = "inout"
                if has_graph and all(getattr(each, "requires_grad", False) for each in arrays):
                    entry["has_gradient"] = True
            described.append(
                entry | ({"is_keyword": True} if position >= len(self.arguments) else {})
            )
        return described

    def _name_at(self, position: int, parameters: list[str], taken: list[str]) -> str:
        if position >= len(self.arguments):
            return list(self.keywords)[position - len(self.arguments)]
        name = parameters[position] if position < len(parameters) else ""
        is_free = name.isidentifier() and name not in ("result", *taken, *self.keywords)
        return name if is_free else f"arg{position}"


def _is_degenerate(arrays: list[Any]) -> bool:
    """Too small for a layout or a sum to matter."""
    shape = max(arrays, key=size_of).shape
    return min(shape, default=0) < 2 or prod(shape) < 6


def is_compiling() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and hasattr(torch, "compiler") and bool(torch.compiler.is_compiling())


def _is_pytorchs_own_call() -> bool:
    """In a backward pass, or while it traces, transforms or captures. It would see our copies."""
    torch = sys.modules.get("torch")
    if torch is None or not hasattr(torch, "compiler"):
        return False
    if torch.compiler.is_compiling() or torch._C._current_graph_task_id() != -1:
        return True
    is_intercepted = (
        torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active()
    )
    if is_intercepted or torch.jit.is_tracing():
        return True
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
