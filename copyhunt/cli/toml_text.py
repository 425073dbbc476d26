"""Writes TOML as a person would, and adds to a file without touching what it has."""

import json
import re
from collections.abc import Mapping


def table_text(heading: str, values: Mapping[str, object]) -> str:
    return f"{heading}\n{_lines(values)}"


def with_keys(text: str, table: str, values: Mapping[str, object]) -> str:
    """The keys must be new to the table, which is added if there is none."""
    if not values:
        return text
    heading = re.search(rf"(?m)^[ \t]*\[ *{table} *\].*\n", text)
    if heading is None:
        return f"{text}\n{table_text(f'[{table}]', values)}"
    return text[: heading.end()] + _lines(values) + text[heading.end() :]


def _lines(values: Mapping[str, object]) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in values.items())


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
