"""copyhunt.toml: how a repository describes its subject."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, Literal

from copyhunt.config.declaration import Declaration
from copyhunt.config.operator_tables import parse_declarations
from copyhunt.config.recorded_calls import parse_calls
from copyhunt.config.subject import SubjectConfig
from copyhunt.importers.options import ReadOptions, check_pattern
from copyhunt.model.case import CopyCase
from copyhunt.model.copy_cases import why_not_periodic
from copyhunt.model.job import Requirements
from copyhunt.model.layout import check_size
from copyhunt.model.report import Thresholds
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain

FILE_NAME = "copyhunt.toml"
MAX_BYTES = 1 << 20
_MAX_BYTES_WITH_MODULES = 16 << 20

# Keys of [requires] that commits may hold, and those cannot be edited.
_ALWAYS_MET = ("declared_operators", "releases", "pins")
# What text from a web page or a chat brings along.
_PASTED = {
    "(?m)^```": "; remove the ``` lines",
    "[“”]": '; use straight quotes (")',
    "\xa0": "; replace its non-breaking spaces by plain ones",
}


@dataclass(frozen=True)
class _Command:
    name: str
    command: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]{1,64}", self.name):
            raise ValueError("name must be up to 64 letters, digits, dots, dashes and underscores")
        if not self.command.strip() or "\0" in self.command:
            raise ValueError("command must be a shell command")


@dataclass(frozen=True)
class TestCommand(_Command):
    sanitize: bool = True
    junit: str | None = None  # a glob in the checkout
    quick_command: str | None = None  # for every suite but nightly

    def __post_init__(self) -> None:
        super().__post_init__()
        path = PurePosixPath(self.junit or "unset")
        if path.is_absolute() or ".." in path.parts or not path.name or "\0" in str(path):
            raise ValueError("junit must be a file, or a glob of files, inside the checkout")
        if self.quick_command is not None and (
            not self.quick_command.strip() or "\0" in self.quick_command
        ):
            raise ValueError("quick_command must be a shell command")

    def command_for(self, suite: str) -> str:
        return self.command if suite == "nightly" else self.quick_command or self.command

    @property
    def case(self) -> str:
        return f"test/{self.name}"


@dataclass(frozen=True)
class BenchmarkCommand(_Command, ReadOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        check_pattern(self.pattern)

    @property
    def case(self) -> str:
        return f"bench/{self.name}"


@dataclass(frozen=True)
class Limits:
    case_seconds: float = 20
    check_seconds: float = 900
    build_seconds: float = 3600
    memory_gib: float | None = None  # half of the machine's

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if value is not None and not 0 < value < 1e6:
                raise ValueError(f"{key} must be above 0 and below a million")


@dataclass(frozen=True)
class TimingConfig:
    """How small a change matters, and the budget for telling."""

    thresholds: Thresholds = Thresholds()
    max_rounds: int = 48
    seconds: float = 180

    def __post_init__(self) -> None:
        if not (self.max_rounds > 0 and self.seconds > 0):
            raise ValueError("max_rounds and seconds must be above 0")


@dataclass(frozen=True)
class Config:
    subject: SubjectConfig = SubjectConfig()
    limits: Limits = Limits()
    cases: tuple[CopyCase, ...] = ()
    timing: TimingConfig = TimingConfig()
    requires: Requirements = Requirements()
    benchmarks: tuple[BenchmarkCommand, ...] = ()
    tests: tuple[TestCommand, ...] = ()
    operators: tuple[Declaration, ...] = ()

    def __post_init__(self) -> None:
        for kind in ("cases", "benchmarks", "tests", "operators"):
            for name, count in Counter(each.name for each in getattr(self, kind)).items():
                if count > 1:
                    raise ValueError(f"two {kind} have the same name, {name!r}")
        for case in self.cases:
            check_size(case, why_not_periodic)
        if self.subject.arrays != "torch" and any(each.gradients for each in self.operators):
            raise ValueError('subject.arrays: must be "torch" for an operator with gradients')

    @property
    def has_functions(self) -> bool:
        """As opposed to commands alone."""
        return bool(self.subject.entry or self.operators)

    def library(self, *, on_gpu: bool) -> Literal["numpy", "cupy", "torch"]:
        if self.subject.arrays == "auto":
            return "cupy" if on_gpu else "numpy"
        return self.subject.arrays

    @property
    def device(self) -> Literal["any", "host", "gpu"]:
        """Where the subject's arrays can live."""
        arrays = self.subject.arrays
        return "host" if arrays == "numpy" else "gpu" if arrays == "cupy" else self.requires.device

    @property
    def project_cases(self) -> list[CopyCase]:
        return [replace(case, name=f"project/{case.name}"[:200]) for case in self.cases]


@dataclass(frozen=True)
class _Modules:
    """The text of Python modules, by their names."""

    references: dict[str, str] = field(default_factory=dict)
    adapters: dict[str, str] = field(default_factory=dict)
    calls: dict[str, str] = field(default_factory=dict)  # the text of recordings, by their paths

    def __post_init__(self) -> None:
        if not all(name.isidentifier() for name in self.adapters):
            raise ValueError("an adapter's name is that of a Python module")


def parse_config(text: str, *, may_be_empty: bool = False) -> Config:
    """`may_be_empty` is for a file that is about to get its first operator."""
    if len(text.partition("\n[modules.")[0]) > MAX_BYTES or len(text) > _MAX_BYTES_WITH_MODULES:
        raise InputError(f"{FILE_NAME} is larger than the limit of {MAX_BYTES >> 20} MiB")
    if not (text.strip() or may_be_empty):
        raise InputError(f"{FILE_NAME} is empty; delete it and run `copyhunt init`")
    try:
        return _config_from(tomllib.loads(text), may_be_empty)
    except (tomllib.TOMLDecodeError, InputError, RecursionError) as error:
        is_syntax = isinstance(error, tomllib.TOMLDecodeError)
        hint = next((h for sign, h in _PASTED.items() if is_syntax and re.search(sign, text)), "")
        raise InputError(f"{FILE_NAME}: {error}{hint}") from None


def _config_from(data: dict[str, Any], may_be_empty: bool) -> Config:
    modules = from_plain(_Modules, data.pop("modules", {}), "modules")
    if isinstance(requires := data.get("requires"), dict):
        data["requires"] = {key: each for key, each in requires.items() if key not in _ALWAYS_MET}
    operators = tuple(
        replace(
            each,
            check_texts={
                name: text
                for name, text in modules.references.items()
                if name in each.check_modules
            },
            adapters=modules.adapters,
            recording=parse_calls(text, each.calls)
            if each.calls and (text := modules.calls.get(each.calls))
            else None,
        )
        for each in parse_declarations(data.pop("operators", []))
    )
    try:
        config = replace(from_plain(Config, data), operators=operators)
    except ValueError as error:
        raise InputError(str(error)) from None
    if not (config.has_functions or config.benchmarks or config.tests or may_be_empty):
        problem = "is required, unless there are operators, benchmarks or tests"
        raise InputError(problem, "subject.entry")
    return config
