"""What a runner is asked to do."""

from dataclasses import dataclass

from copyhunt.case import Case


@dataclass(frozen=True)
class Options:
    """What a local run can choose beyond the suite."""

    cases: tuple[str, ...] = ()  # globs
    rounds: int | None = None
    python: str | None = None
    checks: tuple[str, ...] = ()  # besides values, which always runs

    @property
    def is_partial(self) -> bool:
        return bool(self.cases or self.checks) or self.rounds == 0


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


@dataclass(frozen=True)
class Lease:
    """A job that one runner holds for as long as it keeps sending heartbeats."""

    run_id: int
    key: str
    seconds: float
    job: Job


@dataclass(frozen=True)
class Stage:
    """How far a runner has got, as sent with each heartbeat."""

    name: str = "starting"
    done: int = 0
    total: int = 1
