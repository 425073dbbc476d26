"""One form for what earlier schemas held in several, and each runner's protocol."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from copyhunt.migrations.counted_reports import Json, footprint_of, with_coverage

revision = "0006"
down_revision = "0005"

_RUNNER_FLAGS = ("declared_operators", "releases", "pins")
_SUMMARY_DEFAULTS = {
    "thresholds": {"device": 0.03, "call": 0.2, "host": 0.5},
    "disturbances": [],
    "has_own_terms": True,
}
_RENAMED_KEYS = {"openings": "contents", "unopened": "unread"}


def upgrade() -> None:
    # In SQL, because for SQLite Alembic would copy the whole table.
    op.execute("ALTER TABLE runs RENAME COLUMN brief TO summary")
    op.execute("ALTER TABLE hunts RENAME COLUMN interior TO merged_ranges")
    op.add_column(
        "hunts", sa.Column("known_faults", sa.JSON(), server_default="[]", nullable=False)
    )
    op.add_column(
        "runners", sa.Column("protocol", sa.Integer(), server_default="0", nullable=False)
    )
    store = _Store()
    for convert in (_runs, _needs, _unwatched, _runners, _hunts, _alerts):
        convert(store)


class _Store:
    def __init__(self) -> None:
        self.connection = op.get_bind()
        (metadata := sa.MetaData()).reflect(self.connection)
        self.tables = metadata.tables

    def rows(self, table: str, *columns: str, **equal: Any) -> list[Any]:
        query = sa.select(*(self.tables[table].c[name] for name in columns)).filter_by(**equal)
        return list(self.connection.execute(query))

    def update(self, table: str, values: Json, **equal: Any) -> None:
        self.connection.execute(self.tables[table].update().filter_by(**equal).values(values))

    def findings(self, run: int | None) -> list[Json]:
        return [finding for (finding,) in self.rows("findings", "finding", run_id=run)]

    def report(self, run: int) -> Json:
        [(report,)] = self.rows("runs", "report", id=run)
        return dict(report)


def _runs(store: _Store) -> None:
    for number, summary in store.rows("runs", "id", "summary"):
        changes: Json = {"summary": {}}
        if summary:
            is_exact = summary.pop("has_coverage", False)
            changes["summary"] = _SUMMARY_DEFAULTS | summary | {"is_exact": is_exact}
            if not is_exact:
                changes["report"] = with_coverage(store.report(number), store.findings(number))
                changes["summary"]["checks"] = changes["report"]["checks"]
        store.update("runs", changes, id=number)


def _needs(store: _Store) -> None:
    for table in ("runs", "hunts"):
        for (needs,) in set(store.rows(table, "needs")):
            if (kept := json.dumps(_without_flags(json.loads(needs)))) != needs:
                store.update(table, {"needs": kept}, needs=needs)


def _unwatched(store: _Store) -> None:
    """Work that may run a commit of no watched branch needs a sandbox from now on."""
    asked_for = {
        number: needs
        for number, needs, branch in store.rows("hunts", "id", "needs", "branch", status="running")
        if branch is None
    }
    probes = {run for hunt in asked_for for (run,) in store.rows("probes", "run_id", hunt_id=hunt)}
    for number, needs in asked_for.items():
        store.update("hunts", {"needs": _with_sandbox(needs)}, id=number)
    columns = ("id", "needs", "origin", "against", "status")
    for number, needs, origin, against, status in store.rows("runs", *columns):
        if status != "done" and (number in probes or (origin == "submit" and against)):
            store.update("runs", {"needs": _with_sandbox(needs)}, id=number)


def _with_sandbox(needs: str) -> str:
    return json.dumps(json.loads(needs) | {"sandbox": True})


def _runners(store: _Store) -> None:
    for name, equipment in store.rows("runners", "name", "equipment"):
        store.update("runners", {"equipment": _without_flags(equipment or {})}, name=name)


def _hunts(store: _Store) -> None:
    columns = ("id", "symptoms", "earlier_run_id", "merged_ranges")
    for number, symptoms, earlier_run, ranges in store.rows("hunts", *columns):
        known = {key for symptom in symptoms for key in symptom.pop("known", ())}
        probes = store.rows("probes", "run_id", "question", "answer", hunt_id=number)
        surveys = [
            run
            for run, question, answer in probes
            if question["purpose"] == "survey" and answer is not None
        ]
        good_run = earlier_run or min(surveys, default=None)
        known |= {finding["fingerprint"] for finding in store.findings(good_run)}
        changes = {
            "symptoms": symptoms,
            "known_faults": sorted(known),
            "merged_ranges": {_RENAMED_KEYS.get(key, key): each for key, each in ranges.items()},
        }
        store.update("hunts", changes, id=number)


def _alerts(store: _Store) -> None:
    columns = ("id", "kind", "key", "run_id", "symptoms", "footprint")
    for number, kind, key, run, symptoms, footprint in store.rows("alerts", *columns):
        for symptom in symptoms:
            symptom.pop("known", None)
        if footprint is None and kind in ("finding", "support"):
            finding = next((f for f in store.findings(run) if f["fingerprint"] == key), None)
            footprint = (
                footprint_of(finding, store.report(run)) if finding else _footprint_of(symptoms[0])
            )
        store.update("alerts", {"symptoms": symptoms, "footprint": footprint}, id=number)


def _footprint_of(symptom: Json) -> Json:
    """A symptom lists only a few of its fault's cases."""
    cases = symptom.get("cases", [])
    return {
        "fingerprints": [symptom["key"]],
        "nature": "support" if symptom["kind"] == "support" else symptom.get("nature", ""),
        "cases": {symptom.get("detector", ""): cases},
        "optional": cases,
        "is_whole": False,
    }


def _without_flags(data: Json) -> Json:
    return {key: value for key, value in data.items() if key not in _RUNNER_FLAGS}
