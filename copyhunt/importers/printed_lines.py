"""Results that a script merely prints, which the user's regular expression picks out."""

import re
from collections.abc import Iterator

from copyhunt.importers.readings import Reading
from copyhunt.importers.tables.numbers import quantity_in
from copyhunt.support.errors import InputError

_OWN_GROUPS = ("name", "value", "unit")
_LONGEST_LINE = 2000  # a pattern may take far longer on a longer one, which is no result


def read(text: str, pattern: str) -> Iterator[Reading]:
    """Any group but `name`, `value` and `unit` is a parameter."""
    lines = (line for line in text.splitlines() if len(line) <= _LONGEST_LINE)
    matches = [match for line in lines for match in re.finditer(pattern, line)]
    if not matches:
        raise InputError(f"no line matches the pattern {pattern!r}")
    for match in matches:
        groups = {key: each.strip() for key, each in match.groupdict("").items()}
        parameters = (f"{k}={v}" for k, v in groups.items() if v and k not in _OWN_GROUPS)
        name = "/".join(filter(None, (groups.get("name"), *parameters))) or "value"
        value, unit = quantity_in(groups["value"], ".")
        yield Reading(name, [value], groups.get("unit") or unit, label=groups.get("name", ""))
