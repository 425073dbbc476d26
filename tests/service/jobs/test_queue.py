from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from copyhunt import __version__
from copyhunt.model.case import CopyCase
from copyhunt.model.copy_cases import pair
from copyhunt.model.job import PROTOCOL, Equipment
from copyhunt.model.report import HOST, Check, Finding, Timing
from copyhunt.service.errors import QueueFullError
from copyhunt.service.jobs import queue
from copyhunt.service.jobs.submitting import RunRequest, submit
from copyhunt.service.results.reports import load_report
from copyhunt.service.store.models import QueueEntry, Run, now
from copyhunt.support.plain import to_plain
from tests.service.jobs.test_submitting import H100, V100
from tests.subjects import CONFIG

SMALLEST = CopyCase("found/abc", (pair("float16>float32", 1),))
FINDING = Finding(
    "illegal_access",
    "bad\0read",
    "read",
    2,
    fingerprint="abc",
    detector="asan",
    cases=("a",),
    smallest=SMALLEST,
)


def let_leases_end(service):
    with service.database.writing() as session:
        running = update(QueueEntry).where(QueueEntry.lease_ends_at.is_not(None))
        session.execute(running.values(lease_ends_at=now() - timedelta(seconds=1)))


def timing(seconds):
    return Timing("time/a", "digest", 8, tuple((seconds * (1 + k / 1000),) for k in range(4)))


def test_a_report_is_stored_whole_and_once(either_database, service):
    [number] = service.submit()
    lease = service.claim()
    assert service.get(f"/runs/{number}").json()["status"] == "running"
    for _ in range(2):
        assert service.report(lease, findings=(FINDING,), timings=(timing(1),)).status_code == 204
    run = service.get(f"/runs/{number}").json()
    assert (run["status"], run["outcome"], run["findings"]) == (
        "done",
        "faults",
        [to_plain(FINDING)],
    )
    with service.database.reading() as session:
        report = load_report(session.get(Run, number))
    assert (report.findings, report.timings) == ((FINDING,), (timing(1),))

    service.submit()
    assert service.claim()["job"]["found_cases"] == [to_plain(SMALLEST)]


def test_each_job_is_claimed_once_and_only_by_a_runner_that_suits_it(either_database, service):
    numbers = [number for _ in range(12) for number in service.submit(targets=["sm_70"])]
    assert service.claim(H100) is None
    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(lambda _: service.claim(V100), range(24)))
    assert sorted(lease["run_id"] for lease in leases if lease) == numbers


def test_a_silent_runner_loses_its_job_and_cannot_report_late(either_database, service):
    service.submit()
    silent = service.claim()
    let_leases_end(service)
    assert service.post(f"/leases/{silent['key']}/heartbeat", {}, "runner").status_code == 204
    assert service.claim() is None
    let_leases_end(service)
    second = service.claim()
    assert service.report(silent, findings=(FINDING,)).status_code == 409
    assert service.report(second).status_code == 204
    assert service.get("/runs/1").json()["outcome"] == "clean"


def test_a_job_gets_three_attempts_and_a_shutdown_costs_none(service):
    service.submit()
    for error in (None, "disk full", None, "disk full", "disk still full"):
        service.post(f"/leases/{service.claim()['key']}/release", {"error": error}, "runner")
    run = service.get("/runs/1").json()
    assert (run["status"], run["outcome"], run["error"]) == ("failed", None, "disk still full")
    assert service.claim() is None


def test_a_report_must_be_for_its_own_lease(service):
    service.submit()
    lease = service.claim()
    assert service.post(f"/leases/{lease['key']}/heartbeat", {}, "admin").status_code == 409
    assert service.report(lease, H100).status_code == 422
    assert service.report(lease, revision="0" * 40).status_code == 422
    assert service.report(lease, checks=(Check("values", "clean"),)).status_code == 204
    assert service.get("/runs/1").json()["outcome"] == "not_checked"


def test_revisions_compare_on_one_target_even_after_git_has_lost_them(
    either_database, service, repo
):
    base, head = repo.commit("Base"), repo.commit("Head")
    service.finish(base, timings=(timing(1),))
    service.finish(head, H100, timings=(timing(0.001),))
    assert service.get("/compare", project="mine", base=base, head=head).status_code == 404

    service.finish(head, timings=(timing(3),), findings=(FINDING,))
    answer = service.get("/compare", project="mine", base="main~1", head="main").json()
    assert (answer["target"], answer["new_findings"]) == ("host", [to_plain(FINDING)])
    assert [(c["verdict"], round(c["ratio"], 6)) for c in answer["cases"]] == [("slower", 3)]

    repo.path.rename(repo.path.with_name("gone"))
    assert service.get("/compare", project="mine", base=base[:8], head=head).json() == answer
    missing = service.get("/compare", project="mine", base="nope", head=head)
    assert (missing.status_code, missing.json()["detail"][0]["loc"]) == (404, ["query", "base"])


def test_a_late_report_is_welcome_while_no_one_else_has_the_job(either_database, service):
    service.submit(targets=["host"])
    late = service.claim()
    let_leases_end(service)
    assert (service.claim(V100), service.get("/runs/1").json()["status"]) == (None, "queued")
    assert [service.report(late).status_code for _ in range(2)] == [204, 204]
    assert (service.get("/runs/1").json()["outcome"], service.claim()) == ("clean", None)


def test_higher_priority_goes_first(service):
    numbers = [service.submit(priority=priority)[0] for priority in (0, 5, -1, 5)]
    assert [service.claim()["run_id"] for _ in numbers] == [2, 4, 1, 3]


def test_a_cancelled_job_takes_no_report_and_can_be_retried(service):
    service.submit()
    lease = service.claim()
    assert service.post("/runs/1/retry", None, "submit").status_code == 409
    assert service.post("/runs/1/cancel", None, "submit").json()["status"] == "cancelled"
    assert service.post(f"/leases/{lease['key']}/heartbeat", {}, "runner").status_code == 409
    assert (service.report(lease).status_code, service.claim()) == (409, None)
    assert service.post("/runs/1/retry", None, "submit").json()["status"] == "queued"
    assert service.report(service.claim()).status_code == 204
    assert service.post("/runs/1/cancel", None, "submit").status_code == 409


def test_a_job_waits_for_a_runner_that_has_what_it_needs_and_says_so(service, repo):
    repo.commit(config=f'{CONFIG}[requires]\ngpu_memory_gib = 40\ntools = ["nvcc"]')
    service.submit(targets=["H100"])

    def stuck():
        return service.get("/runs/1").json()["stuck"]

    assert "no runner has been seen" in stuck()
    assert service.claim(V100, Equipment(80, ("nvcc",))) is None
    assert stuck().endswith("lacks the target H100")
    assert 'by_architecture{architecture="sm_90"} 1.0' in service.http.get("/metrics").text
    assert (
        service.claim(H100, Equipment(16, ("nvcc",))) is service.claim(H100, Equipment(80)) is None
    )
    assert service.claim(H100, Equipment(80, ("nvcc",)))["run_id"] == 1


@pytest.mark.parametrize(
    "claim",
    [
        {},
        {"equipment": {"gpu_memory_gib": 0, "tools": ["git"]}},
        {"equipment": {"tools": [], "declared_operators": True, "pins": True}, "protocol": 4},
        {"protocol": PROTOCOL + 1},
    ],
)
def test_a_runner_of_another_release_is_refused_and_costs_no_attempt(service, claim):
    [number] = service.submit(targets=["host"])
    claim = {"runner": "host", "target": to_plain(HOST), **claim}
    for _ in range(queue.ATTEMPTS + 1):
        answer = service.post("/leases", claim, "runner")
        assert answer.status_code == 409
    [refusal] = [problem["msg"] for problem in answer.json()["detail"]]
    assert f"install copyhunt {__version__}" in refusal
    assert [runner["refusal"] for runner in service.get("/runners").json()["runners"]] == [refusal]
    assert f"install copyhunt {__version__}" in service.http.get("/fleet").text
    assert service.get(f"/runs/{number}").json()["stuck"].endswith(f"lacks copyhunt {__version__}")
    with service.database.reading() as session:
        assert session.get_one(QueueEntry, number).attempts_left == queue.ATTEMPTS

    assert service.claim()["run_id"] == number
    assert [runner["refusal"] for runner in service.get("/runners").json()["runners"]] == [None]


def test_a_full_queue_refuses(service, monkeypatch):
    service.submit()
    monkeypatch.setattr(queue, "MAX_QUEUED", 1)
    with pytest.raises(QueueFullError):
        submit(service.database, RunRequest(project="mine", revision="main"), "someone")
