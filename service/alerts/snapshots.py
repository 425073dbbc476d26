"""Reads from the store what each review may know."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache, partial
from itertools import islice

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, undefer

from copyhunt.analysis.alerts.fault_review import FaultSnapshot
from copyhunt.analysis.alerts.gap_review import GapSnapshot, dropped_key
from copyhunt.analysis.alerts.hunt_review import Culprit, HuntSnapshot
from copyhunt.analysis.alerts.snapshot import AlertFacts, Place, RunFacts, WaiverFacts
from copyhunt.analysis.alerts.speed_review import Series, SpeedSnapshot
from copyhunt.analysis.alerts.suspicions import EarlierHunt, EarlierHunts, HuntFindings
from copyhunt.analysis.series import late_reruns
from copyhunt.model.report import HOST, Thresholds
from copyhunt.service.alerts.alerts import ACTIVE, STANDING
from copyhunt.service.hunts.steps import Step
from copyhunt.service.projects.ancestry import (
    WHOLE,
    branches_with,
    commits_apart,
    commits_between,
    links_down_to,
    runs_along,
)
from copyhunt.service.projects.revisions import revision_named, revisions_named
from copyhunt.service.results.footprints import OF_A_FAULT, suppressions
from copyhunt.service.results.reports import TIMED, load_outline, load_summaries
from copyhunt.service.results.run_choice import earlier_run
from copyhunt.service.results.series import WINDOW, present_series
from copyhunt.service.store.models import (
    Alert,
    Blame,
    Branch,
    Hunt,
    Project,
    Revision,
    Run,
    StoredWaiver,
    now,
)

WAIVER_LIFE = timedelta(days=90)  # in which its pull request's merge raises no alert
_HUNTS_READ, _RUNS_TRIED = 500, 10
_IS_SLOWDOWN = Alert.kind == "slowdown"


class Snapshots:
    """Of one branch and target."""

    def __init__(self, session: Session, project_id: int, branch: str, target: str) -> None:
        self._session, self._place = session, Place(project_id, branch, target)
        self._project = session.get_one(Project, project_id)
        self._facts = cache(_facts_of)

    def of_faults(self, run: Run) -> FaultSnapshot:
        alike = (*WHOLE, Run.target == run.target, Run.origin != "import")
        history = runs_along(self._session, self._tip, *alike)

        def run_off_the_line() -> RunFacts | None:
            return self._facts(found) if (found := self._run_off_the_line(run)) else None

        return FaultSnapshot(
            self._place,
            self._facts(run),
            (list(map(self._facts, runs)) for runs in history),
            self._alerts(OF_A_FAULT | (Alert.kind == "build"), STANDING),
            self._line_between,
            suppressions(self._session, self._place.project_id),
            run_off_the_line,
            self._waivers(),
        )

    def of_gaps(self, run: Run) -> GapSnapshot:
        keys = Alert.key.in_((run.suite, dropped_key(run.suite)))
        alerts = self._alerts(
            Alert.kind == "not_checked", keys, also_on=run.requested_target or "any runner"
        )
        earlier = earlier_run(self._session, run) if run.status == "done" else None
        facts = self._facts(run)

        def is_answerable(alert: AlertFacts) -> bool:
            is_later = alert.commit not in (None, facts.commit) and self._is_within(
                facts, alert.commit or ""
            )
            return not is_later

        return GapSnapshot(
            self._place,
            facts,
            alerts,
            [alert for alert in alerts if alert.state != "fixed" and is_answerable(alert)],
            None if run.status == "done" else run.error or "no runner finished it",
            self._facts(earlier) if earlier else None,
            tuple(run.accepted),
            self._waivers(),
        )

    def of_speed(self, suite: str, new_runs: set[int]) -> SpeedSnapshot:
        alike = (
            Run.target == self._place.target,
            Run.suite == suite,
            Run.outcome != "build_failed",
        )
        along = runs_along(self._session, self._tip, *WHOLE, *alike, wanted=WINDOW)
        revisions = list(islice(along, WINDOW))
        late = late_reruns([run.id for run in runs] for runs in revisions)
        line = [next(run for run in runs if run.id not in late) for runs in revisions]
        alerts = self._alerts(_IS_SLOWDOWN, ACTIVE, Alert.hunt.has(suite=suite))
        return SpeedSnapshot(
            self._place,
            new_runs,
            present_series(self._session, line, self._facts),
            self._earlier_hunts(),
            self._line_between,
            alerts,
            self._pairs(line) if line and line[0].id in new_runs else (),
            self._is_within,
        )

    def of_hunt(self, hunt: Hunt, step: Step) -> HuntSnapshot:
        earlier = hunt.earlier_run if step.outside else None
        is_own = (Alert.hunt_id == hunt.id) & (step.outside is not None)
        showing = (
            probe.run_id
            for probe in hunt.probes
            if probe.question.base is not None and probe.question.head == len(hunt.line) - 1
        )
        return HuntSnapshot(
            hunt.id,
            self._place,
            step.status == "running",
            hunt.commits,
            hunt.symptoms,
            step.confirmed,
            next(showing, None),
            self._alerts(_IS_SLOWDOWN | is_own),
            list(dict.fromkeys(commit for cause in step.causes for commit in cause.commits)),
            list(map(_culprit_of, step.causes)),
            self._waivers(),
            step.outside,
            self._facts(earlier) if earlier else None,
            {each.case: each for each in load_summaries(earlier)} if earlier else {},
        )

    @property
    def _tip(self) -> Revision:
        return self._session.get_one(Branch, (self._place.project_id, self._place.branch)).tip

    def _is_on_the_line(self, revision: Revision) -> bool:
        return any(
            each.name == self._place.branch for each in branches_with(self._session, revision)
        )

    def _revision(self, name: str) -> Revision:
        return revision_named(self._session, self._project, name)

    def _line_between(self, good: RunFacts, bad: RunFacts) -> list[str] | None:
        ends = self._revision(good.commit), self._revision(bad.commit)
        return commits_between(self._session, *ends)

    def _is_within(self, run: RunFacts, commit: str) -> bool:
        return bool(links_down_to(self._session, *map(self._revision, (commit, run.commit))))

    def _alerts(self, *conditions: ColumnElement[bool], also_on: str = "") -> list[AlertFacts]:
        place = self._place
        query = select(Alert).filter_by(project_id=place.project_id, branch=place.branch)
        query = query.where(Alert.target.in_((place.target, also_on)), *conditions)
        query = query.options(undefer(Alert.footprint), undefer(Alert.symptoms))
        return list(map(_alert_facts, self._session.scalars(query.order_by(Alert.id)).all()))

    def _run_off_the_line(self, run: Run) -> Run | None:
        """The last earlier run of a watched commit, if no watched branch's line has that now."""
        alike = select(Run).filter_by(target=run.target, suite=run.suite)
        alike = alike.join(Run.revision).where(Revision.project_id == self._place.project_id)
        query = alike.where(*WHOLE, Run.id < run.id, Run.revision_id != run.revision_id)
        query = query.where(Run.origin.in_(("nightly", "submit")), Run.branch.is_(None))
        earlier = self._session.scalars(query.order_by(Run.id.desc()).limit(_RUNS_TRIED))
        watched = (each for each in earlier.all() if each.against is None)
        return next((r for r in watched if not branches_with(self._session, r.revision)), None)

    def _pairs(self, line: list[Run]) -> Iterator[Series]:
        run = line[0]
        alike = select(Run).filter_by(revision_id=run.revision_id, target=run.target)
        query = alike.where(*WHOLE, TIMED, Run.suite == run.suite, Run.id < run.id)
        earlier = self._session.scalar(query.order_by(Run.id.desc()).limit(1))
        if earlier is None and len(line) == 1:
            earlier = self._run_off_the_line(run)
        if earlier:
            yield from present_series(self._session, [run, earlier], self._facts)

    def _earlier_hunts(self) -> EarlierHunts:
        place = self._place
        query = select(Hunt).filter_by(branch=place.branch, target=place.target)
        query = query.where(Hunt.bad.has(Revision.project_id == place.project_id))
        hunts = [
            EarlierHunt(
                hunt.good.depth,
                hunt.bad.depth,
                hunt.status == "running",
                cache(partial(_findings_of, hunt)),
            )
            for hunt in self._session.scalars(query.order_by(Hunt.id.desc()).limit(_HUNTS_READ))
        ]
        expected = self._alerts(_IS_SLOWDOWN, Alert.state == "expected")
        return EarlierHunts(
            hunts, [(self._revision(a.commit).depth, a.symptoms) for a in expected if a.commit]
        )

    def _waivers(self) -> list[WaiverFacts]:
        query = select(StoredWaiver).filter_by(project_id=self._place.project_id)
        query = query.where(StoredWaiver.run.has(target=self._place.target))
        query = query.where(StoredWaiver.created_at > now() - WAIVER_LIFE)
        found = []
        for waiver in self._session.scalars(query.order_by(StoredWaiver.id)).all():
            if waiver.cover and waiver.run.base_name:
                base = self._revision(waiver.run.base_name)
                commits = commits_apart(self._session, waiver.run.revision, base)[0]
                revisions = revisions_named(self._session, self._project, commits)
                hunt = self._session.get(Hunt, waiver.hunt_id) if waiver.hunt_id else None
                # Once the branch has its very commits, no other one is a rewritten form of them.
                is_merged = self._is_on_the_line(waiver.run.revision)
                facts = WaiverFacts(
                    waiver.id,
                    waiver.cover,
                    frozenset(commits),
                    frozenset(revision.author for revision in revisions),
                    frozenset(() if is_merged else waiver.files),
                    tuple(hunt.suspects) if hunt else None,
                )
                found.append(facts)
        return found


def _facts_of(run: Run) -> RunFacts:
    summary = run.summary or {}
    return RunFacts(
        run.id,
        run.revision.name,
        run.revision.depth,
        run.suite,
        partial(load_outline, run),
        summary.get("environment", {}),
        run.packages,
        run.thresholds if summary else Thresholds(),
        on_host=run.target == HOST.label,
        is_disturbed=bool(summary.get("disturbances")),
    )


def _alert_facts(alert: Alert) -> AlertFacts:
    is_slowdown, run = alert.kind == "slowdown", alert.run
    revision = alert.hunt.bad if is_slowdown and alert.hunt else run and run.revision
    return AlertFacts(
        Place(alert.project_id or 0, alert.branch or "", alert.target),
        alert.kind,
        alert.key,
        alert.title,
        alert.id,
        alert.state,
        alert.symptoms,
        alert.footprint,
        alert.outside,
        alert.run_id,
        alert.hunt_id,
        run.suite if run else None,
        revision.name if revision else None,
        tuple(alert.suspects) if is_slowdown else (),
    )


def _findings_of(hunt: Hunt) -> HuntFindings:
    confirmed = (*hunt.confirmed, *(hunt.outside.symptoms if hunt.outside else ()))
    hunted = frozenset(symptom.key for symptom in hunt.symptoms)
    return HuntFindings(hunt.commits, hunted, frozenset(confirmed))


def _culprit_of(cause: Blame) -> Culprit:
    return Culprit(
        cause.symptom_set,
        frozenset((*cause.commits, *cause.within)),
        frozenset(change.author for change in cause.culprits),
        frozenset(cause.files),
    )
