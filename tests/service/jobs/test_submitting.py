import pytest
from sqlalchemy import func, select

from copyhunt.model.report import HOST, Target
from copyhunt.service.store.models import Revision, Run, Submission
from copyhunt.service.targets import check_target, selects
from copyhunt.support.errors import InputError

V100 = Target("Tesla V100-SXM2-16GB", "sm_70", "sm_70")
H100 = Target("NVIDIA H100 80GB HBM3", "sm_90", "sm_90")
H100_AS_V100 = Target(H100.name, "sm_90", "sm_70")
GOOD = {"project": "mine", "revision": "main"}

BAD_FIELDS = {
    "project": ["other", "", "mine\0", None, 3],
    "revision": [
        "nope",
        "f" * 40,
        "",
        "--output=x",
        "main..main",
        "main:mycopy.py",
        "main~9",
        "a\0",
        ":/First",
    ],
    "suite": ["quik", "", "x" * 5000],
    "targets": [["banana"], ["host", "sm_7"], [""], ["V100\0"], "host", ["NVIDIA"]],
    "target": [["host"]],
}


def test_a_bad_field_is_named_and_nothing_is_stored(either_database, service):
    for field, values in BAD_FIELDS.items():
        for value in values:
            response = service.post(
                "/runs", GOOD | {field: value}, "submit", **{"Idempotency-Key": "k"}
            )
            assert (response.status_code, response.json()["detail"][0]["loc"]) == (
                422,
                ["body", field],
            ), value
    with service.database.reading() as session:
        assert [
            session.scalar(select(func.count()).select_from(t)) for t in (Run, Revision, Submission)
        ] == [0] * 3


def test_a_submit_is_pinned_to_a_commit_and_repeating_its_key_adds_nothing(
    either_database, service, repo
):
    def submit(**fields):
        return service.post("/runs", GOOD | fields, "submit", **{"Idempotency-Key": "night-1"})

    sha = repo.commit("Second")
    first = submit(targets=["host", "V100", "host"])
    repo.commit("Third")
    assert (first.status_code, [run["status"] for run in first.json()["runs"]]) == (
        202,
        ["queued"] * 2,
    )
    assert submit(targets=["host", "V100", "host"]).json() == first.json()
    assert submit().status_code == 409
    run = service.get("/runs/1").json()
    assert (run["revision"], run["suite"], run["outcome"], run["findings"]) == (
        sha,
        "quick",
        None,
        [],
    )
    assert [service.get(f"/runs/{number}").status_code for number in (3, 10**30)] == [404, 404]


def test_with_no_targets_a_run_goes_to_each_that_was_seen(service):
    assert len(service.submit()) == 1
    assert (service.claim(V100), service.claim(HOST)["run_id"]) == (None, 1)  # it takes NumPy
    targets = {service.get(f"/runs/{n}").json()["requested_target"] for n in service.submit()}
    assert targets == {"host", V100.label}
    assert 'copyhunt_pending_jobs{target="host"} 1.0' in service.http.get("/metrics").text


@pytest.mark.parametrize(
    ("requested", "selected"),
    [
        ("host", [HOST]),
        ("V100", [V100]),
        ("tesla v100", [V100]),
        ("SM_70", [V100]),
        ("H100", [H100]),
        ("sm_90", [H100]),
        ("compute_70", [H100_AS_V100]),
        (H100.label, [H100]),
        (H100_AS_V100.label, [H100_AS_V100]),
        ("A10", []),
        ("RTX 4090", []),
    ],
)
def test_what_a_target_selects(requested, selected):
    name = check_target(requested, seen=[])
    assert [
        target for target in (HOST, V100, H100, H100_AS_V100) if selects(name, target)
    ] == selected


@pytest.mark.parametrize("several", ["host, V100", "host V100", "V100/H100", "V100 or sm_90"])
def test_a_list_is_not_one_target(several):
    with pytest.raises(InputError, match="more than one target"):
        check_target(several, seen=[HOST, V100, H100])


def test_a_model_that_we_never_heard_of_is_a_target_once_it_has_been_seen():
    with pytest.raises(InputError):
        check_target("Z900", seen=[V100])
    assert check_target("Z900", seen=[Target("NVIDIA Z900", "sm_150", "sm_150")]) == "Z900"


def test_an_oversized_or_malformed_body_is_refused(service):
    assert service.post("/runs", GOOD | {"revision": "x" * 100_000}, "submit").status_code == 413
    headers = {
        "Authorization": f"Bearer {service.tokens['submit']}",
        "Content-Type": "application/json",
    }
    for body in (
        b"{",
        b'{"project": NaN}',
        b"\xff",
        b"[" * 60_000,
        b'{"project": "\\ud800", "revision": "\\ud800"}',
    ):
        assert service.http.post("/api/v1/runs", content=body, headers=headers).status_code in (
            400,
            422,
        )
