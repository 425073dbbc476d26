"""Writes a project's first copyhunt.toml."""

from pathlib import Path

import tomlkit

from copyhunt.config.subject import SubjectConfig
from copyhunt.git import GitError, root_of
from copyhunt.support.errors import InputError


def first_text(
    subject: SubjectConfig, benchmark: str | None = None, test: str | None = None
) -> str:
    keys = {
        "entry": subject.entry,
        "arrays": None if subject.arrays == "auto" else subject.arrays,
        "python": subject.python,
        "install": list(subject.install),
        "import_paths": list(subject.import_paths),
        "build": subject.build,
    }
    tables = {
        "subject": {key: value for key, value in keys.items() if value},
        "benchmarks": benchmark and [{"name": "main", "command": benchmark}],
        "tests": test and [{"name": "main", "command": test}],
    }
    return tomlkit.dumps({name: table for name, table in tables.items() if table})


def project_root(folder: Path) -> Path:
    try:
        return root_of(folder)
    except GitError as error:
        raise InputError(error.message, "repo") from None
