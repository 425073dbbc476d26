"""What a runner is asked to do."""

from dataclasses import dataclass, replace
from typing import Literal

from copyhunt.model.case import Case
from copyhunt.model.release import PackageRelease
from copyhunt.model.report import Metric, Target

PROTOCOL = 5  # a service gives jobs only to runners that speak its own

Sandboxing = Literal["on", "off", "missing"]  # off is its operator's choice

_A_SANDBOX = (
    "a sandbox, which a commit of no watched branch needs "
    "(`copyhunt doctor` says how to get one, and --no-sandbox does without)"
)


@dataclass(frozen=True)
class GivenConfig:
    """A copyhunt.toml that stands in for every revision's own."""

    path: str
    text: str


@dataclass(frozen=True)
class Pin:
    """The commit to check out in a submodule, in place of the one that the revision names."""

    path: str  # from the project's root, for a submodule of a submodule too
    commit: str


@dataclass(frozen=True)
class Overlay:
    """Files and folders of one commit, which replace those of every revision that is run."""

    revision: str
    paths: tuple[str, ...]  # from the repository's root


@dataclass(frozen=True)
class Options:
    """What a local run can choose beyond the suite."""

    cases: tuple[str, ...] = ()  # globs
    rounds: int | None = None
    python: str | None = None
    checks: tuple[str, ...] = ()  # besides values, which always runs
    config: GivenConfig | None = None
    terms: str | None = None  # the revision that sets them, if not the one that the job is against
    release: PackageRelease | None = None
    pins: tuple[Pin, ...] = ()
    overlay: Overlay | None = None
    repeats_failures: bool = False  # to see if they are flaky, as a job with a base always does
    config_from: str | None = None  # a revision whose copyhunt.toml serves those from before it
    waived: tuple[str, ...] = ()  # globs; an operator that they cover is judged by its own terms

    @property
    def is_partial(self) -> bool:
        """Whether the run cannot stand for its revision in a history."""
        is_altered = self.release or self.pins or self.overlay
        return bool(self.cases or self.checks or is_altered) or self.rounds == 0

    def why_left_out(self, check: str) -> str | None:
        return "it was left out by --check" if self.checks and check not in self.checks else None


@dataclass(frozen=True)
class Against:
    """The revision whose rounds alternate with the job's."""

    revision: str
    # With these, a hunt asks only whether the job's revision is slower in them.
    metrics: tuple[Metric, ...] = ()
    split: float | None = None  # or only on which side of this ratio they fall
    version: str | None = None  # of the package, in a job that installs a release
    explains: bool = True  # whether a slowdown on a GPU is traced after the rounds
    pins: tuple[Pin, ...] = ()


@dataclass(frozen=True)
class Job:
    """Tests either a revision of `repository` or the built-in `subject`."""

    revision: str
    suite: str
    seed: int = 0
    repository: str | None = None
    subject: str | None = None
    config: str | None = None  # for revisions that have no copyhunt.toml
    found_cases: tuple[Case, ...] = ()
    options: Options = Options()
    against: Against | None = None
    is_watched: bool = False  # a watched branch has every commit that it runs

    @property
    def terms(self) -> str | None:
        """The other revision that sets its terms."""
        revision = self.options.terms or (self.against.revision if self.against else None)
        return None if revision == self.revision else revision

    def at(self, revision: str, pins: tuple[Pin, ...] = ()) -> "Job":
        """The same work on another revision, under that revision's own terms."""
        options = replace(self.options, terms=None, pins=pins)
        return replace(self, revision=revision, options=options, against=None)

    def base_job(self) -> "Job":
        """The same work on what it is against."""
        against, release = self.against, self.options.release
        assert against is not None
        if release and against.version:
            release = replace(release, version=against.version)
        options = replace(self.options, pins=against.pins, release=release)
        return replace(self, revision=against.revision, options=options, against=None)


@dataclass(frozen=True)
class Lease:
    """A job that one runner holds for as long as it keeps sending heartbeats."""

    run_id: int
    key: str
    seconds: float
    job: Job


@dataclass(frozen=True)
class Equipment:
    """What a runner has."""

    gpu_memory_gib: float = 0
    tools: tuple[str, ...] = ()
    sandbox: Sandboxing = "missing"


@dataclass(frozen=True)
class Requirements:
    """The [requires] table: what a runner must have to take a project's jobs."""

    device: Literal["any", "host", "gpu"] = "any"
    gpu_memory_gib: float = 0
    tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class Needs(Requirements):
    """What a runner must have to take one job."""

    sandbox: bool = False  # it runs a commit that is on no watched branch

    def unmet_by(self, target: Target, equipment: Equipment) -> list[str]:
        lacking = [tool for tool in self.tools if tool not in equipment.tools]
        if self.device == ("gpu" if target.is_host else "host"):
            lacking.append("a GPU" if target.is_host else "--device host")
        if equipment.gpu_memory_gib < self.gpu_memory_gib:
            lacking.append(f"{self.gpu_memory_gib:g} GiB of GPU memory")
        if self.sandbox and equipment.sandbox == "missing":
            lacking.append(_A_SANDBOX)
        return lacking


@dataclass(frozen=True)
class Stage:
    """How far a runner has got, as sent with each heartbeat."""

    name: str = "starting"
    done: int = 0
    total: int = 1
