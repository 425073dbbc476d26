"""What a run produces. The same types travel over HTTP and are read back from the store."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Final, Literal

from copyhunt.model.case import Case, untimed
from copyhunt.model.explanation import Explanation
from copyhunt.model.positions import slices
from copyhunt.model.summaries import CaseSummary

FORMAT_VERSION = 1
HARNESS_VERSION = 1  # goes up when the way of timing changes, which starts every history afresh

Outcome = Literal["clean", "faults", "not_checked", "build_failed"]
Status = Literal["clean", "faults", "not_checked"]
Metric = Literal["device", "call"]
HeldTo = Literal["reference", "judge", "itself", "nothing"]  # what an operator's values are
Access = Literal["read", "write"]
Kind = Literal[
    "illegal_access",
    "misaligned",
    "race",
    "uninitialized",
    "barrier",
    "leak",
    "stream_order",
    "wrong_value",
    "source_changed",
    "error",
    "crash",
    "timeout",
]

VALUES = "values"  # the name of the check that compares with the reference
TIMING = "timing"
BENCHMARK = "benchmark"  # the name of the check that a benchmark ran to its end
SUPPORT = "support"  # the detector of a case that is no longer supported
CHANGE = "change"  # the detector of results that are not those of an earlier run
LEAK: Final = "leak"  # these two name both a check and the kind of fault that it finds
STREAM_ORDER: Final = "stream_order"
GUARD_PAGES = "guard_pages"
ASAN = "asan"
BOUNDS_CHECKS = ("memcheck", ASAN)
NO_CASES = "the revision has none of the cases"
MAX_LISTED_CASES = 200  # in one finding; the report's coverage has them all


@dataclass(frozen=True)
class Target:
    name: str  # "host", or the GPU's model
    arch: str | None = None
    compiled_for: str | None = None

    def __post_init__(self) -> None:
        if not self.label.isprintable() or (self.arch is None) != (self.name == "host"):
            raise ValueError("a target is host, or a GPU's model with its architecture")

    @property
    def is_host(self) -> bool:
        return self.arch is None

    @property
    def is_native(self) -> bool:
        return self.arch == self.compiled_for

    @property
    def label(self) -> str:
        if self.is_host:
            return self.name
        code = "" if self.is_native else f" running {self.compiled_for} code"
        return f"{self.name} ({self.arch}{code})"


HOST = Target("host")


@dataclass(frozen=True)
class Frame:
    file: str | None = None
    line: int | None = None
    function: str | None = None


@dataclass(frozen=True)
class Excerpt:
    first_line: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class WrongElement:
    pair: int  # its array's position in the list
    index: tuple[int, ...]
    expected: str
    actual: str
    source: str | None = None
    source_bytes: str | None = None
    argument: str | None = None  # or `result`; a copy's follows from the kind of fault
    bound: str | None = None  # how far from `expected` it may lie, unless it must be exact


@dataclass(frozen=True)
class Place:
    """Where an access fell, in bytes from the start of the nearest buffer."""

    offset: int  # from AddressSanitizer, that of the first bad byte
    buffer_size: int
    start: int | None = None  # of the access, where AddressSanitizer says it


@dataclass(frozen=True)
class Fault:
    """Something wrong in a subject, as it showed in one case."""

    kind: Kind
    message: str
    access: Access | None = None
    size: int | None = None
    stack: tuple[Frame, ...] = ()  # innermost first
    element: WrongElement | None = None
    place: Place | None = None
    log: str = ""


@dataclass(frozen=True, kw_only=True)
class Finding(Fault):
    """One run's observations of one fault, described by the smallest."""

    fingerprint: str
    detector: str
    also_detected_by: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None
    source: Excerpt | None = None
    case: str | None = None
    cases: tuple[str, ...] = ()
    smallest: Case | None = None
    repro: str | None = None
    operator: str | None = None  # none in a command's finding
    before: CaseSummary | None = None  # if the results of its case have changed

    @property
    def regression_case_name(self) -> str:
        return f"found/{self.fingerprint}"

    @property
    def source_line(self) -> str | None:
        if self.source is None or self.line is None:
            return None
        return dict(enumerate(self.source.lines, self.source.first_line)).get(self.line)

    def with_smallest(self, case: Case) -> "Finding":
        return replace(self, smallest=untimed(case, self.regression_case_name))


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    reason: str | None = None  # why it did not finish
    cases_run: int = 0
    cases_total: int = 0
    seconds: float = 0.0
    blocked: bool = False  # findings alone kept it from finishing
    why_skipped: str | None = None  # some cases that it met and could not judge

    @property
    def remark(self) -> str:
        skipped = f"some cases were skipped: {self.why_skipped}" if self.why_skipped else ""
        return self.reason or skipped


def status_of(faults: Collection[object], why_unfinished: str | None) -> Status:
    if faults:
        return "faults"
    return "not_checked" if why_unfinished else "clean"


@dataclass(frozen=True)
class OperatorSummary:
    name: str
    cases: int  # how many ran
    outcome: Outcome
    refused: int = 0
    reference_from: str | None = None  # the base, if its reference judged in place of this one's
    too_large: int = 0  # cases that the suite left out
    unproven: int = 0  # cases that ran, but in which a result of zeros would have passed too
    unjudged_elements: int = 0  # that have no one right value
    held_to: HeldTo = "reference"


@dataclass(frozen=True)
class CheckCoverage:
    """Ranges of positions among a report's cases. The check did not look at the others."""

    passed: str = ""
    failed: dict[str, str] = field(default_factory=dict)  # by finding's fingerprint


@dataclass(frozen=True)
class Coverage:
    """Each case's outcome under each check."""

    checks: dict[str, CheckCoverage] = field(default_factory=dict)
    incidental: str = ""  # the positions of random and found cases
    # An import does not say which cases a check saw, nor does a report that was converted.
    is_exact: bool = True
    sampled: tuple[str, ...] = ()  # then these checks took a sample that is not known
    cut: tuple[str, ...] = ()  # and the findings with these fingerprints have further cases

    def validate(self, case_count: int) -> None:
        every = [
            p for check in self.checks.values() for p in (check.passed, *check.failed.values())
        ]
        for positions in (self.incidental, *every):
            list(slices(positions, case_count))


NOT_RECORDED = Coverage(is_exact=False)

Rounds = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Timing:
    """Raw samples in seconds, one tuple for each fresh process."""

    case: str
    digest: str
    bytes_moved: int
    call: Rounds
    device: Rounds = ()  # empty on the host
    limit: float | None = None  # the stored key of `memcpy_seconds`
    unit: str = "s"
    higher_is_better: bool = False

    def __post_init__(self) -> None:
        rounds = (*self.call, *self.device, (1.0 if self.limit is None else self.limit,))
        is_whole = self.call and all(rounds) and 0 <= self.bytes_moved < 2**63
        lowest = min(map(min, rounds)) if is_whole else -1
        may_be_zero = self.unit != "s" and self.limit is None  # a count may be
        if not (self.digest + self.unit).isprintable():
            raise ValueError("a timing's digest and unit must be printable")
        if not ((lowest > 0 or (lowest == 0 and may_be_zero)) and isfinite(sum(map(sum, rounds)))):
            raise ValueError("a timing needs rounds, and each round needs positive, finite times")

    @property
    def memcpy_seconds(self) -> float | None:
        """The time of a memcpy that moves as many bytes, which no copy can beat by much."""
        return self.limit

    @property
    def primary(self) -> Rounds:
        return self.device or self.call


@dataclass(frozen=True)
class Thresholds:
    """The changes that matter, as shares. A CPU is shared, so it drifts far more than a GPU."""

    device: float = 0.03
    call: float = 0.2
    host: float = 0.5

    def __post_init__(self) -> None:
        if not all(0 < share <= 10 for share in vars(self).values()):
            raise ValueError("a threshold is a share above 0 and up to 10, such as 0.03 for 3%")


@dataclass(frozen=True)
class Baseline:
    """Another revision's rounds, taken in turn with the report's own."""

    revision: str
    timings: tuple[Timing, ...] = ()
    problem: str | None = None  # why it could not be timed


@dataclass(frozen=True)
class Control:
    """What the base did, when it was run again beside the head, in the cases that the head fails.

    Both are ranges of positions among the head's cases.
    """

    revision: str
    failing: str = ""
    unchecked: str = ""
    problem: str | None = None  # why those were not checked


@dataclass(frozen=True)
class Report:
    revision: str
    suite: str
    seed: int
    target: Target
    environment: dict[str, str] = field(default_factory=dict)
    build_error: str | None = None
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    cases: tuple[str, ...] = ()  # those that the subject ran
    unsupported: dict[str, str] = field(default_factory=dict)  # case -> the subject's reason
    skipped: dict[str, str] = field(default_factory=dict)  # case -> why it cannot run here
    timings: tuple[Timing, ...] = ()
    format_version: int = FORMAT_VERSION
    harness: int = 1
    thresholds: Thresholds = Thresholds()
    baseline: Baseline | None = None
    disturbances: tuple[str, ...] = ()  # of rounds that were kept
    timing_only: bool = False  # no check of values or memory was asked for
    log: str = ""  # what its builds, commands and subject printed
    coverage: Coverage = NOT_RECORDED
    config_digest: str = ""  # of the text of the revision's own copyhunt.toml
    settings: dict[str, str] = field(default_factory=dict)  # digests of that file's keys
    has_own_terms: bool = True  # else a base or --config set its skips, limits or checks
    operators: tuple[OperatorSummary, ...] = ()
    packages: dict[str, str] = field(default_factory=dict)  # the subject's, and its Python
    explanations: tuple[Explanation, ...] = ()  # of the cases that are slower than in `baseline`
    flaky: tuple[str, ...] = ()  # the cases whose failure came and went
    control: Control | None = None
    summaries: tuple[CaseSummary, ...] = ()  # of the results of operators that have no reference
    line_digests: dict[str, str] = field(default_factory=dict)  # of the files that have findings

    def __post_init__(self) -> None:
        if self.format_version != FORMAT_VERSION:
            raise ValueError(f"report format {self.format_version} is not {FORMAT_VERSION}")
        timed = (self.timings, self.baseline.timings if self.baseline else ())
        for keys in ([f.fingerprint for f in self.findings], *([t.case for t in s] for s in timed)):
            if len(set(keys)) < len(keys) or not all(map(str.isprintable, keys)):
                raise ValueError("each finding and each timing needs a printable name of its own")
        self.coverage.validate(len(self.cases))
        for positions in (self.control.failing, self.control.unchecked) if self.control else ():
            list(slices(positions, len(self.cases)))

    @property
    def outcome(self) -> Outcome:
        """Derived, so that no report can claim to be clean without the checks to show it."""
        if self.build_error is not None:
            return "build_failed"
        if self.findings:
            return "faults"
        names = {check.name for check in self.checks}
        is_whole = VALUES in names and not names.isdisjoint(BOUNDS_CHECKS)
        passed = all(check.status == "clean" for check in self.checks)
        return "clean" if is_whole and passed else "not_checked"
