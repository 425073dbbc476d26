"""What released versions stored opens whole. tests/data/README.md says how the files were made."""

import json
import os
import sqlite3
from contextlib import closing, contextmanager

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, func, select, update

from copyhunt.analysis.evidence import evidence_of
from copyhunt.analysis.faults import footprints_in
from copyhunt.git import git
from copyhunt.service.api.tokens import find_token
from copyhunt.service.results.moved_cases import level_set
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.backup import restore
from copyhunt.service.store.database import alembic_config, open_database
from copyhunt.service.store.models import Alert, Hunt, Project, QueueEntry, Result, Run
from tests.paths import DATA
from tests.serving import serving
from tests.subjects import GUARDED, copyhunt_json


def released_store(home, schema, file):
    """Fills the test's database from a dump of what the release with that schema wrote."""
    home.mkdir(exist_ok=True)
    url = os.environ.get("COPYHUNT_DATABASE_URL", f"sqlite:///{home}/copyhunt.db")
    url = url.replace("postgresql:", "postgresql+psycopg:")
    with closing(sqlite3.connect(":memory:")) as dump:
        dump.executescript(file.read_text())
        source = create_engine("sqlite://", creator=lambda: dump)
        (tables := MetaData()).reflect(source)
        with create_engine(url).begin() as target, source.connect() as reader:
            config = alembic_config()
            config.attributes["connection"] = target
            command.upgrade(config, schema)
            (made := MetaData()).reflect(target)
            for table in tables.sorted_tables:
                rows = reader.execute(table.select()).mappings().all()
                if rows and table.name != "alembic_version":
                    target.execute(made.tables[table.name].insert(), list(map(dict, rows)))
                if rows and "id" in table.c and target.dialect.name == "postgresql":
                    target.execute(select(func.setval(f"{table.name}_id_seq", rows[-1]["id"])))


def differences(new, old, where=""):
    """What the new answer has lost or changed. It may have gained keys."""
    if isinstance(old, dict):
        parts = [(new[key], value, f"{where}.{key}") for key, value in old.items()]
    elif isinstance(old, list) and len(new) == len(old):
        parts = [(new[k], value, f"{where}[{k}]") for k, value in enumerate(old)]
    else:
        is_same = new == (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old)
        return [] if is_same else [(where, old, new)]
    return [each for part in parts for each in differences(*part)]


@pytest.mark.parametrize("schema", ["0001", "0002", "0003", "0004"])
def test_a_store_of_each_release_opens_whole(either_database, home, schema):
    released_store(home, schema, DATA / f"store-{schema}.sql")
    with serving() as service:
        for path, answer in json.loads((DATA / f"store-{schema}.json").read_text()).items():
            assert differences(service.get(path).json(), answer, path) == []
        assert [service.http.get(path).status_code for path in ("/", "/runs/2")] == [200, 200]
        with service.database.reading() as session:
            results = session.execute(select(Result.__table__).filter_by(run_id=1)).mappings()
            made = level_set(run := session.get(Run, 1), results.all())
            assert (run.level_set.cases, run.level_set.levels) == (made.cases, made.levels)


def test_the_alerts_and_rates_of_release_0_3_carry_over(either_database, home):
    released_store(home, "0003", DATA / "store-0003.sql")
    with serving() as service:
        sides = {"project": "mine", "base": "659c7be93f", "head": "b4e7aa1a78"}
        gate = service.get("/compare", **sides, suite="quick").json()
        names = [[f["fingerprint"] for f in gate[f"{k}_findings"]] for k in ("new", "suppressed")]
        assert names == [["a"], ["b"]]
        cases = service.get("/compare", **sides, suite="imported").json()["cases"]
        assert [(c["case"], c["verdict"], c["higher_is_better"]) for c in cases] == [
            ("rate", "slower", True),
            ("wait", "same", False),
        ]
        [series] = service.get("/history", project="mine", case="rate").json()["series"]
        assert [round(point["value"]) for point in series["points"]] == [100, 50]
        assert "slower?" in service.http.get("/").text


class Release:
    """A repository, and what one release's real runs of it left behind."""

    def __init__(self, schema, repo):
        self.schema, self.repo, self.folder = schema, repo, DATA / "released" / schema
        history = (self.folder / "history.fast-export").read_text()
        git("fast-import", "--quiet", cwd=repo.path, stdin=history)
        git("reset", "--quiet", "--hard", cwd=repo.path)
        self.culprit = git("rev-parse", "main~2", cwd=repo.path)
        self.answers = json.loads((self.folder / "answers.json").read_text())

    @contextmanager
    def served(self, home):
        released_store(home, self.schema, self.folder / "store.sql")
        with serving() as service:
            with service.database.writing() as session:
                session.execute(update(Project).values(repository=str(self.repo.path)))
                token = find_token(session, service.tokens["runner"])
                session.execute(update(QueueEntry).values(leased_to=token.id))
            yield service

    def check_answers(self, service):
        for path, answer in self.answers.items():
            now = service.http.get(f"/api/v1{path}").json()
            if self.schema == "0003":  # which took ops/ms to be better when lower
                answer = without_directions(answer, is_of_a_rate="ops/ms" in json.dumps(answer))
            assert differences(now, answer, path) == []


def without_directions(answer, *, is_of_a_rate):
    if isinstance(answer, list):
        return [without_directions(each, is_of_a_rate=is_of_a_rate) for each in answer]
    if not (isinstance(answer, dict) and is_of_a_rate):
        return answer
    turned = ("higher_is_better", "digest", "verdict", "ratio", "interval")
    return {
        key: without_directions(value, is_of_a_rate=True)
        for key, value in answer.items()
        if key not in turned
    }


@pytest.fixture(params=["0003", "0005"])
def release(request, repo):
    return Release(request.param, repo)


def alerts(service):
    return [(a["kind"], a["state"], a["commits"]) for a in service.get("/alerts").json()["alerts"]]


def test_real_runs_keep_their_histories_alerts_and_hunts(either_database, home, release):
    with release.served(home) as service:
        release.check_answers(service)
        assert alerts(service) == [("finding", "open", [release.culprit])]
        [gate] = [path for path in release.answers if path.endswith("/verdict")]
        verdict = service.get(gate).json()
        assert (verdict["verdict"], verdict["cases"][0]["verdict"]) == ("worse", "slower")
        for case in ("bench/a/rate", "load"):
            [series] = service.get("/history", project="mine", case=case).json()["series"]
            assert [point["higher_is_better"] for point in series["points"]] == [True, True]
        for path in ("/", "/fleet", "/alerts/1", "/hunts/1", "/runs/2", "/compare?head_run=2"):
            assert service.http.get(path).status_code == 200, path


def test_a_backup_is_restored(either_database, release, tmp_path):
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        backup.executescript((release.folder / "store.sql").read_text())
    restore(tmp_path / "backup", open_database())
    with serving() as service:
        release.check_answers(service)


@pytest.mark.parametrize("file", ["report.json", "spooled.json"])
def test_a_report_file_is_uploaded(either_database, home, release, file):
    """Its commit rewords the over-read, which must stay the same fault."""
    sent = json.loads((release.folder / file).read_text())["report"]
    with release.served(home) as service:
        env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"]}
        arguments = ["upload", release.folder / file, "--server", service.url]
        if file == "report.json":
            env["COPYHUNT_TOKEN"] = service.tokens["admin"]
            arguments += ["--project", "mine"]
        copyhunt_json(*arguments, env=env)
        number = service.get("/runs", status="done").json()["runs"][0]["id"]
        run = service.get(f"/runs/{number}").json()
        assert run["revision"] == sent["revision"]
        for key in ("findings", "checks", "environment", "unsupported", "log"):
            assert differences(run[key], sent[key], key) == []
        assert [t["call"] for t in run["timings"]] == [t["call"] for t in sent["timings"]]
        assert [timing["higher_is_better"] for timing in run["timings"]] == [True]
        assert alerts(service) == [("finding", "open", [release.culprit])]


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_todays_runner_takes_over_the_queue_and_closes_the_alert(home, release):
    with release.served(home) as service:
        env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"]}

        def measure(**fields):
            [number] = service.submit(suite="smoke", targets=["host"], **fields)
            copyhunt_json("runner", "--server", service.url, "--device", "host", "--drain", env=env)
            return service.get(f"/runs/{number}/verdict").json()["verdict"]

        assert measure(compare=True) == "passed"
        assert service.get("/runs", status="queued").json()["runs"] == []
        assert alerts(service) == [("finding", "open", [release.culprit])]
        release.repo.commit(cpp=GUARDED)
        measure()
        assert alerts(service) == [("finding", "fixed", [release.culprit])]


def test_a_hunt_keeps_the_faults_that_its_symptoms_knew_of(home, tmp_path):
    dump = (
        (DATA / "store-0003.sql")
        .read_text()
        .replace('"key": "a", ', '"key": "a", "known": ["c"], ')
    )
    (tmp_path / "dump.sql").write_text(dump)
    released_store(home, "0003", tmp_path / "dump.sql")
    with open_database().reading() as session:
        assert session.get_one(Hunt, 1).known_faults == ["c"]
        assert [symptom.key for symptom in session.get_one(Alert, 1).symptoms] == ["a"]


def test_a_converted_alert_has_the_footprint_that_a_review_would_give(home, release):
    released_store(home, release.schema, release.folder / "store.sql")
    with open_database().reading() as session:
        alert = session.get_one(Alert, 1)
        assert [alert.footprint] == footprints_in(evidence_of(load_outline(alert.run)))
