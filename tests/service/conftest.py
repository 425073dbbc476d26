import os
import pwd
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import pytest

from tests.serving import serving
from tests.subjects import CONFIG, CORRECT

_numbers = count()


@pytest.fixture(scope="session")
def postgres():
    """A server of our own, on a socket in a private folder. Yields the folder."""
    pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        user = None
        if os.geteuid() == 0:  # it refuses to run as root
            user = pwd.getpwnam("nobody").pw_uid
            os.chown(folder, user, -1)

        def run(program, *arguments):
            path = Path(initdb).resolve().with_name(program)
            subprocess.run(
                [path, "-D", "data", *arguments],
                cwd=folder,
                user=user,
                check=True,
                capture_output=True,
            )

        run("initdb", "--username=copyhunt", "--auth=trust", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "start", "--wait", "--log=log", "-o", f"-k {folder} -h '' -F")
        yield folder
        run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        folder, name = request.getfixturevalue("postgres"), f"test{next(_numbers)}"
        import psycopg

        with psycopg.connect(
            host=folder, user="copyhunt", dbname="postgres", autocommit=True
        ) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        monkeypatch.setenv("COPYHUNT_DATABASE_URL", f"postgresql://copyhunt@/{name}?host={folder}")


@pytest.fixture
def service(repo):
    """With the project `mine`, which has one commit."""
    repo.commit("First", python=CORRECT, config=CONFIG)
    with serving() as running:
        running.add_project(repo)
        yield running
