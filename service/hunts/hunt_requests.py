"""Starts the hunt that a person asks for."""

import sys
from dataclasses import dataclass, field, replace

from packaging.version import Version
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.hunts import DEFAULT_BUDGET, MAX_BUDGET
from copyhunt.config.suites import DEFAULT_SUITE
from copyhunt.git.overlays import MAX_PATHS, overlay_of
from copyhunt.model.job import Options
from copyhunt.model.release import PackageRelease
from copyhunt.packages.releases import release_named, versions_between
from copyhunt.service.hunts.hunts import advance
from copyhunt.service.jobs import queue
from copyhunt.service.jobs.fleet import known_targets
from copyhunt.service.projects.commit_order import (
    Placement,
    commits_to_bisect,
    place,
    repository_of,
    watched_branches,
)
from copyhunt.service.projects.projects import project_named
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Hunt, Project, Revision
from copyhunt.service.targets import check_target
from copyhunt.support.errors import InputError


class HuntRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project: str
    good: str
    bad: str
    suite: str = DEFAULT_SUITE
    target: str | None = None
    cases: list[str] = Field(default=[], max_length=100)
    budget: int = Field(default=DEFAULT_BUDGET, ge=1, le=MAX_BUDGET)
    fixed: bool = False
    overlay: list[str] = Field(default=[], max_length=MAX_PATHS)
    overlay_from: str | None = None  # by default, the newer end
    # With a package, `good` and `bad` are its versions, and `revision` is run with each.
    package: str | None = None
    revision: str | None = None
    find_links: str | None = None


@dataclass(frozen=True)
class BisectRange:
    """What a hunt searches, from its good end to its bad one. For a fix, that is back in time."""

    good: Revision
    bad: Revision
    commits: list[str]
    seeks_fix: bool
    versions: list[str] = field(default_factory=list)

    @classmethod
    def of_commits(
        cls, session: Session, project: Project, placement: Placement, *, seeks_fix: bool
    ) -> "BisectRange":
        newest = placement.store(session, project)
        oldest = revision_named(session, project, (placement.base or placement.line[-1:])[0].sha)
        commits = [commit.sha for commit in placement.line]
        if seeks_fix:
            return cls(newest, oldest, commits, seeks_fix)
        return cls(oldest, newest, commits[::-1], seeks_fix)

    @classmethod
    def of_releases(
        cls, revision: Revision, versions: list[str], *, seeks_fix: bool
    ) -> "BisectRange":
        """`versions` are oldest first."""
        line = versions[::-1] if seeks_fix else versions
        return cls(revision, revision, [revision.name], seeks_fix, line)


def request_hunt(database: Database, request: HuntRequest, *, join_running: bool = False) -> int:
    """The caller checks that a request with a package comes from an admin.

    With `join_running`, the same hunt stands in for a new one while it runs.
    """
    with database.reading() as session:
        queue.check_room(session)
        project, known = project_named(session, request.project), known_targets(session)
    target = None if request.target is None else check_target(request.target, known)
    seed, options = queue.default_seed(request.suite), Options(tuple(request.cases))
    versions, fixed = [], request.fixed
    if request.package is None:
        _check_has_no_release_fields(request)
        placement = commits_to_bisect(project, request.good, request.bad, either_order=fixed)
    else:
        good = release_named(request.package, request.good, request.find_links, "good")
        bad = release_named(request.package, request.bad, request.find_links, "bad")
        name = request.revision or watched_branches(project, repository_of(project))[0]
        placement, options = place(project, name), replace(options, release=good)
        versions = releases_to_hunt(sys.executable, good, bad, either_order=fixed)
    if request.overlay:
        source = place(project, request.overlay_from) if request.overlay_from else placement
        sha = source.line[0].sha
        overlay = overlay_of(repository_of(project), sha, request.overlay, sha[:10])
        options = replace(options, overlay=overlay)
        placement = replace(placement, is_watched=placement.is_watched and source.is_watched)
    elif request.overlay_from:
        raise InputError("applies only with an overlay", "overlay_from")
    needs = queue.needs_of(placement, target)

    with database.writing() as session:
        if versions:
            span = BisectRange.of_releases(
                placement.store(session, project), versions, seeks_fix=fixed
            )
        else:
            span = BisectRange.of_commits(session, project, placement, seeks_fix=fixed)
        twins = running_twins(session, span, request.suite, options) if join_running else []
        for twin in twins:
            if not twin.is_local and _is_on_target(twin, target):
                return twin.id
        hunt = add_hunt(session, span, request.suite, target, seed, options, request.budget)
        hunt.needs = needs
        advance(session, hunt)
        return hunt.id


def releases_to_hunt(
    python: str, good: PackageRelease, bad: PackageRelease, *, either_order: bool
) -> list[str]:
    """Oldest first. It asks pip, so call it outside a transaction."""
    if Version(good.version) == Version(bad.version):
        raise InputError("the two versions are the same", "good")
    if Version(good.version) > Version(bad.version) and not either_order:
        problem = f"{good.version} must be older than {bad.version}, unless you hunt for a fix"
        raise InputError(problem, "good")
    return versions_between(python, {"good": good, "bad": bad})


def add_hunt(
    session: Session,
    span: BisectRange,
    suite: str,
    target: str | None,
    seed: int,
    options: Options,
    budget: int,
) -> Hunt:
    hunt = Hunt(**vars(span), target=target, suite=suite, seed=seed, options=options, budget=budget)
    session.add(hunt)
    session.flush()
    return hunt


def running_twins(session: Session, span: BisectRange, suite: str, options: Options) -> list[Hunt]:
    """The hunts that someone has asked for with the same ends and options, on any target."""
    query = select(Hunt).filter_by(status="running", suite=suite, branch=None)
    query = query.filter_by(good_id=span.good.id, bad_id=span.bad.id, seeks_fix=span.seeks_fix)
    asked = (span.commits, span.versions, options)
    return [h for h in session.scalars(query) if (h.commits, h.versions, h.options) == asked]


def _is_on_target(hunt: Hunt, target: str | None) -> bool:
    """Its first probe has what was asked for, since the hunt keeps to the GPU that ran that."""
    return all(probe.run.requested_target == target for probe in hunt.probes[:1])


def _check_has_no_release_fields(request: HuntRequest) -> None:
    for name in ("revision", "find_links"):
        if getattr(request, name) is not None:
            raise InputError("applies only with a package", name)
