"""What a review may know of the store. A run's report is read only when it is asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from copyhunt.analysis.environments import OutsideCause, changed_packages, changed_tools
from copyhunt.analysis.evidence import Evidence, evidence_of
from copyhunt.analysis.faults import Footprint
from copyhunt.analysis.symptoms import Symptom
from copyhunt.analysis.timings import threshold_for
from copyhunt.analysis.waivers import Cover
from copyhunt.model.alerts import ACTIVE_STATES, AlertKind, AlertState
from copyhunt.model.report import Metric, Report, Thresholds


@dataclass(frozen=True)
class Place:
    """Where an alert stands."""

    project_id: int
    branch: str
    target: str


@dataclass(frozen=True, eq=False)
class RunFacts:
    id: int
    commit: str
    depth: int  # along first parents
    suite: str
    read_report: Callable[[], Report]
    tools: Mapping[str, str] = field(default_factory=dict)
    packages: Mapping[str, str] = field(default_factory=dict)
    thresholds: Thresholds = Thresholds()
    on_host: bool = False
    is_disturbed: bool = False

    @property
    def short_name(self) -> str:
        return self.commit[:10]

    @cached_property
    def evidence(self) -> Evidence:
        return evidence_of(self.read_report())

    def threshold(self, metric: Metric) -> float:
        return threshold_for(self.thresholds, metric, on_host=self.on_host)

    def has_other_environment(self, other: "RunFacts") -> bool:
        tools = changed_tools(self.tools, other.tools, checking_too=True)
        return bool(tools or changed_packages(self.packages, other.packages))


@dataclass(frozen=True, eq=False)
class NewHunt:
    """For what `bad` showed and `good` did not. They may be runs of one commit."""

    branch: str
    good: RunFacts
    bad: RunFacts
    commits: list[str]  # oldest first
    symptoms: tuple[Symptom, ...]


@dataclass(eq=False)
class AlertFacts:
    """A rule never changes one that it is given. It changes a copy."""

    place: Place
    kind: AlertKind
    key: str
    title: str
    id: int | None = None  # until it is stored
    state: AlertState = "open"
    symptoms: tuple[Symptom, ...] = ()
    footprint: Footprint | None = None
    outside: OutsideCause | None = None
    run_id: int | None = None  # the first that showed it
    hunt: int | NewHunt | None = None
    suite: str | None = None  # of that run
    commit: str | None = None  # of that run, or for a slowdown its hunt's bad end
    suspects: tuple[str, ...] = ()  # of a slowdown

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    def entitle(self, symptom: str) -> None:
        self.title = f"{symptom}; {self.outside.summary}" if self.outside else symptom


@dataclass(frozen=True)
class WaiverFacts:
    """A pull request's waiver, as it bears on the branch that it was merged into."""

    id: int
    cover: Cover
    commits: frozenset[str] = frozenset()  # of the pull request
    authors: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    spent_on: tuple[str, ...] | None = None  # the suspects of the hunt that has used it


# The commits to search between two runs, oldest first, or None if they are not all known.
LineBetween = Callable[[RunFacts, RunFacts], list[str] | None]
