"""How a user's patterns select cases."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

_COMMAND_FAMILIES = ("bench", "test")
_WILDCARDS = frozenset("*?[")


def matches(name: str, globs: Collection[str]) -> bool:
    """A name matches itself, brackets and all, and a command's name stands for all of its cases."""
    if name in globs or command_of(name) in globs:
        return True
    return any(fnmatchcase(name, glob) for glob in _with_wildcards(tuple(globs)))


@lru_cache(maxsize=16)
def _with_wildcards(globs: tuple[str, ...]) -> list[str]:
    """A hunt's probe may name thousands of cases, and few of those names are patterns."""
    return [glob for glob in globs if not _WILDCARDS.isdisjoint(glob)]


def command_of(name: str) -> str | None:
    """The own case of the benchmark or test command that a case belongs to."""
    parts = name.split("/", 2)
    return "/".join(parts[:2]) if parts[0] in _COMMAND_FAMILIES else None
