"""What a runner is asked to do."""

from dataclasses import dataclass

from copyhunt.case import Case


@dataclass(frozen=True)
class Options:
    """Narrows a run. Runs with other than the default options stay out of a project's history."""

    cases: tuple[str, ...] = ()  # globs
    rounds: int | None = None
    python: str | None = None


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
