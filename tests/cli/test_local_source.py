"""What the store says of a local run that gave no report."""

import pytest

from copyhunt.cli.local.runs import LocalRuns
from copyhunt.cli.local.subjects import find_subject
from copyhunt.model.job import Options
from copyhunt.service.store.models import Run
from tests.subjects import CORRECT, FEW_CASES


@pytest.mark.parametrize(
    ("error", "status", "stored"),
    [
        (
            OSError("cannot fetch https://me:secret@example.invalid/repo"),
            "failed",
            "OSError: cannot fetch https://example.invalid/repo",
        ),
        (KeyboardInterrupt(), "cancelled", "KeyboardInterrupt"),
    ],
)
def test_a_local_run_stores_its_error_without_secrets(repo, monkeypatch, error, status, stored):
    def run_jobs(*_):
        raise error

    monkeypatch.setattr("copyhunt.runners.worker.worker.run_jobs", run_jobs)
    repo.commit(python=CORRECT, config=FEW_CASES)
    runs, subject = LocalRuns(), find_subject(str(repo.path), "HEAD", None, None)
    with pytest.raises(type(error)):
        runs.run([subject], "smoke", Options(), None, "host", None)
    with runs.database.reading() as session:
        run = session.get_one(Run, 1)
        assert (run.status, run.error) == (status, stored)
