import pytest

from benchmarks.servers import Postgres, find_postgres
from tests.serving import serving
from tests.subjects import CONFIG, CORRECT
from tests.world import World


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if find_postgres() is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv(
            "COPYHUNT_DATABASE_URL", request.getfixturevalue("postgres").new_database()
        )


@pytest.fixture
def service(repo):
    """With the project `mine`, which has one commit."""
    repo.commit("First", python=CORRECT, config=CONFIG)
    with serving() as running:
        running.add_project(repo)
        yield running


@pytest.fixture
def world(service, repo):
    return World(service, repo)
