"""Keeps secrets out of text that is shown or stored."""

import dataclasses
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

T = TypeVar("T")

MASK = "***"

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_CUT_CREDENTIALS = re.compile(r"(?<=://)[\w.%-]*:(?!\d*\W*$)[^/\s]+$")  # at the end of a cut text
_SHORTEST_SECRET = 8  # a shorter one would be found in ordinary words


def redact(text: str) -> str:
    """Removes the credentials from any URL in the text."""
    return _CREDENTIALS.sub("", text)


def masked(value: T, secrets: Collection[str], *, keep: Collection[str] = ()) -> T:
    """Without the secrets or any URL's credentials, in text at any depth but the fields to keep."""
    known = sorted((each for each in secrets if len(each) >= _SHORTEST_SECRET), key=len)[::-1]

    def mask(text: str) -> str:
        if "://" in text:
            text = _CUT_CREDENTIALS.sub("", redact(text))
        for secret in known:
            text = text.replace(secret, MASK)
        return text

    result: T = _with_texts_changed(value, mask, keep)
    return result


def _with_texts_changed(value: Any, change: Callable[[str], str], keep: Collection[str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple):
        return tuple(_with_texts_changed(each, change, keep) for each in value)
    if isinstance(value, dict):
        return {change(key): _with_texts_changed(each, change, keep) for key, each in value.items()}
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    changes = {}
    for name, old in vars(value).items():
        if name not in keep and (new := _with_texts_changed(old, change, keep)) != old:
            changes[name] = new
    return dataclasses.replace(value, **changes) if changes else value
