import os

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select, text

from benchmarks.chaos import survive
from benchmarks.stores import KINDS
from copyhunt.service.api.tokens import create_token, find_token
from copyhunt.service.projects.ancestry import WHOLE
from copyhunt.service.store.database import Database, alembic_config, open_database
from copyhunt.service.store.models import Base, Run, Token
from copyhunt.support.errors import InputError
from tests.forked import start_fork_server
from tests.serving import serving
from tests.subjects import copyhunt, copyhunt_json


def test_migrations_produce_the_models_schema(either_database):
    with open_database().engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_migrations_are_named_after_their_numbers():
    scripts = list(ScriptDirectory.from_config(alembic_config()).walk_revisions())
    numbers = [os.path.basename(script.path).partition("_")[0] for script in scripts]
    assert [script.revision for script in scripts] == numbers == sorted(numbers, reverse=True)


def test_a_store_from_a_newer_release_is_refused_untouched(either_database):
    database = open_database()
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer copyhunt"):
        open_database()
    with database.reading() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == "9999"


def test_only_a_tokens_hash_is_stored():
    with open_database().writing() as session:
        secret = create_token(session, "read", "someone")
        assert secret not in str(session.execute(select(Token.__table__)).all())
        assert (find_token(session, secret).scope, find_token(session, secret + "x")) == (
            "read",
            None,
        )


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("nonsense", "is not a URL"),
        ("mysql://host/db", "only SQLite and PostgreSQL"),
        ("sqlite:////no/such/file", "cannot open"),
    ],
)
def test_a_bad_database_url(url, message):
    with pytest.raises(InputError, match=message):
        Database(url)


def everything(database):
    with database.reading() as session:
        return {
            t.name: sorted(map(repr, session.execute(t.select())))
            for t in Base.metadata.sorted_tables
        }


def test_a_backup_moves_a_store_to_postgresql_and_back(world, postgres, tmp_path, monkeypatch):
    world.measure(world.push(), world.push(fault="a", one=1.1))
    before = everything(world.service.database)
    assert copyhunt_json("backup", tmp_path / "one")["rows"]["alerts"] == 2
    assert "exists" in copyhunt("backup", tmp_path / "one").stderr
    assert "not empty" in copyhunt("restore", tmp_path / "one").stderr

    monkeypatch.setenv("COPYHUNT_DATABASE_URL", postgres.new_database())
    assert "not a readable backup" in copyhunt("restore", __file__).stderr
    copyhunt_json("restore", tmp_path / "one")
    assert everything(open_database()) == before
    copyhunt_json("backup", tmp_path / "two")
    assert everything(Database(f"sqlite:///{tmp_path}/two")) == before
    with serving() as world.service:
        world.measure(world.push(fault="", one=1))
        assert world.alerts("state") == [("fixed",)] * 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_nothing_is_lost_or_doubled_when_processes_are_killed(kind, request):
    if kind == "postgresql":
        request.getfixturevalue("postgres")  # skips without it
    start_fork_server()  # or it would start with only the benchmark's imports, and stay so
    result = survive(kind, jobs=100, runners=2, seed=0, pause=0.1, most_kills=6)
    assert (result["ended"], result["lost"], result["doubled"]) == ({"done": 100}, 0, 0)
    assert result["kills"]["Serve"] and result["kills"]["Runner"]


def test_sqlite_finds_a_revisions_runs_without_reading_all_finished_ones():
    query = select(Run).where(Run.revision_id.in_([1, 2]), *WHOLE)
    with open_database().reading() as session:
        sql = query.compile(session.bind, compile_kwargs={"literal_binds": True})
        plan = str(session.execute(text(f"EXPLAIN QUERY PLAN {sql}")).all())
    assert "ix_runs_listed (revision_id=? AND status=?)" in plan
