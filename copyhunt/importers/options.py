"""What a user can say about a file that the file does not say itself."""

import re
from dataclasses import dataclass
from typing import Literal

BenchmarkFormat = Literal[
    "nvbench",
    "google-benchmark",
    "pytest-benchmark",
    "asv",
    "pytorch",
    "bencher",
    "github-action-benchmark",
    "csv",
]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: BenchmarkFormat | None = None  # detected if it is not given
    name_columns: tuple[str, ...] = ()  # all the columns that tell one result from another
    value_columns: tuple[str, ...] = ()
    unit: str | None = None  # of the values that the file gives no unit
    higher_is_better: tuple[str, ...] = ()  # globs over the names of results
    lower_is_better: tuple[str, ...] = ()
    pattern: str | None = None  # a regular expression, for lines that are in no format


def check_pattern(pattern: str | None) -> None:
    try:
        groups = re.compile(pattern).groupindex if pattern is not None else ["value"]
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"pattern is no regular expression: {error}") from None
    if "value" not in groups:
        raise ValueError(r"pattern needs a group named value, as in '(?P<value>\S+) ms'")


# How messages name the options.
NAME_COLUMNS = "--name-column (`name_columns` in copyhunt.toml)"
VALUE_COLUMNS = "--value-column (`value_columns` in copyhunt.toml)"
UNIT = "--unit (`unit` in copyhunt.toml)"
DIRECTION = (
    "--higher-is-better or --lower-is-better"
    " (`higher_is_better` or `lower_is_better` in copyhunt.toml)"
)
