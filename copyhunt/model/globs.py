"""How a user's patterns select cases."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

from copyhunt.model.result_names import in_any_order

_COMMAND_FAMILIES = ("bench", "test")
_WILDCARDS = frozenset("*?[")


def matches(name: str, globs: Collection[str]) -> bool:
    """A name matches itself, brackets and all, and a command's name stands for all of its cases."""
    if name in globs or command_of(name) in globs:
        return True
    if name.startswith("bench/") and in_any_order(name) in _in_any_order(tuple(globs)):
        return True
    return any(fnmatchcase(name, glob) for glob in _with_wildcards(tuple(globs)))


def may_match_within(command: str, glob: str) -> bool:
    """A command's cases are known only once it has run."""
    start = re.split(r"[*?\[]", glob)[0]
    return glob.startswith(f"{command}/") or (start != glob and f"{command}/".startswith(start))


@lru_cache(maxsize=16)
def _with_wildcards(globs: tuple[str, ...]) -> list[str]:
    """A hunt's probe may name thousands of cases, and few of those names are patterns."""
    return [glob for glob in globs if not _WILDCARDS.isdisjoint(glob)]


@lru_cache(maxsize=16)
def _in_any_order(globs: tuple[str, ...]) -> set[str]:
    return set(map(in_any_order, globs))


def command_of(name: str) -> str | None:
    """The own case of the benchmark or test command that a case belongs to."""
    parts = name.split("/", 2)
    return "/".join(parts[:2]) if parts[0] in _COMMAND_FAMILIES else None
