"""Whether a row of a table says that it failed, or was skipped."""

import re

from copyhunt.importers.measurements import Status
from copyhunt.importers.tables.columns import Role, plain_title, role_of
from copyhunt.importers.tables.table import Row, Table

Outcome = tuple[Status, str]  # with its reason

_PASSED = re.compile(r"ok|pass(ed)?|success|correct|valid|(not[ _])?verified|✓", re.I)
_FAILED = re.compile(
    r"fail(ed|ure)?|error|crash(ed)?|oom|time(d )?out|wrong|incorrect|invalid|mismatch|✗"
    r"|(error|failed)[ _]\w+",
    re.I,
)
_SKIPPED = re.compile(
    r"skip(ped)?|unsupported|not[ _](run|supported)|invalid[ _]problem|n/?a|#n/a|none|null|-+|—",
    re.I,
)
_YES = re.compile(r"true|yes|y|1(\.0+)?", re.I)
_NO = re.compile(r"false|no|n|0(\.0+)?", re.I)


def is_verdict(cell: str) -> bool:
    return any(words.fullmatch(cell) for words in (_PASSED, _FAILED, _SKIPPED))


def holds_verdicts(cells: list[str]) -> bool:
    """A parameter may be `none` or `-`, so one of them must say that it passed or failed."""
    is_stated = any(_PASSED.fullmatch(cell) or _FAILED.fullmatch(cell) for cell in cells)
    return (
        is_stated
        and all(map(is_verdict, cells))
        and not {"valid", "none"} >= set(map(str.lower, cells))
    )


def truth_of(cell: str, title: str) -> bool:
    if not (_YES.fullmatch(cell) or _NO.fullmatch(cell)):
        raise ValueError(f"{title} must be true or false, not {cell[:40]!r}")
    return bool(_YES.fullmatch(cell))


def outcome_of(table: Table, row: Row, value_column: int) -> Outcome | None:
    """None if the row has a value to read."""
    value = row.cell(value_column)
    stated: dict[Status, str] = {}
    message = ""
    for column, (title, cell) in enumerate(zip(table.titles, row.cells, strict=False)):
        if not cell or column == value_column:
            continue
        if role_of(title) is Role.MESSAGE:
            message = cell
            # Google Benchmark puts the reason for a skip there, too, with `error_occurred` false.
            is_error = plain_title(title).startswith("error")
            if is_error and not value and not row.cell(table.find("error_occurred")):
                stated["failed"] = cell
        else:
            stated[_status_in(title, cell)] = f"its {title} column says {cell}"
    if _FAILED.fullmatch(value):
        return "failed", message or f"its value is {value}"
    # A row that never ran is often marked as not correct, too.
    for status in ("skipped", "failed"):
        if status in stated:
            return status, message or stated[status]
    if value_column >= len(row.cells):
        raise ValueError(f"it ends before the column {table.titles[value_column]!r}")
    if not value or _SKIPPED.fullmatch(value):
        return "skipped", message or "it has no value"
    return None


def _status_in(title: str, cell: str) -> Status:
    role = role_of(title)
    if role is Role.SKIPPED:
        return "ok" if _NO.fullmatch(cell) else "skipped"
    is_result = plain_title(title) == "result" and is_verdict(cell)
    if role not in (Role.STATUS, Role.CORRECT) and not is_result:
        # Whatever its title is, such a word says that the row is not sound.
        is_unknown = role in (Role.UNKNOWN, Role.CONTEXT)
        return "failed" if is_unknown and _FAILED.fullmatch(cell) else "ok"
    if _PASSED.fullmatch(cell):
        return "ok"
    if _FAILED.fullmatch(cell):
        return "failed"
    if _SKIPPED.fullmatch(cell):
        return "ok" if role is Role.CORRECT else "skipped"  # there, only the check was left out
    if role is Role.CORRECT:
        return "ok" if truth_of(cell, title) else "failed"
    # A status of 1 could be an exit code or a success.
    if cell.lower() in ("true", "false") or plain_title(title) in ("failed", "error occurred"):
        return "failed" if truth_of(cell, title) else "ok"
    raise ValueError(f"the status {cell[:40]!r} is not ok, failed or skipped")
