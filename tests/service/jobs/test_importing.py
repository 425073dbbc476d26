"""Other tools' files going in, and results coming out."""

import csv
import io
import json

import pytest

from copyhunt.client import Client, RefusedError
from tests.paths import DATA, NO_SHARED_FILES, SHARED
from tests.subjects import copyhunt, copyhunt_json


def send(service, content, revision="main", **options):
    headers = {"Authorization": f"Bearer {service.tokens['submit']}"}
    query = {"project": "mine", "revision": revision, **options}
    return service.http.post("/api/v1/imports", params=query, content=content, headers=headers)


def test_a_file_is_one_round_stored_once_and_a_bad_one_stores_nothing(either_database, service):
    text = "name,value,unit\n" + "copy,2,ms\n" * 500 + "=count,0,\n"
    assert [
        send(service, content).json()["stored"] for content in (text, text.encode("utf-16"))
    ] == [True, False]
    assert send(service, "name,value,unit\nother,1,s\ncopy,oops,ms\n").status_code == 422
    assert "already stored" in send(service, "name,value,unit\nother,1,s\ncopy,1,GB/s\n").text
    assert send(service, "name,value,unit\ncopy,4,ms\n").json()["runs"] == [1]
    frame = Client(service.url, service.tokens["read"]).results("mine")
    assert frame[["case", "value", "rounds"]].to_numpy().tolist() == [
        ["copy", 0.003, 2],
        ["=count", 0, 1],
    ]
    assert service.get("/runs/1").json()["outcome"] == "not_checked"

    rows = list(csv.DictReader(io.StringIO(copyhunt("export", "--project", "mine").stdout)))
    lines = copyhunt("export", "--project", "mine", "--format", "jsonl").stdout.splitlines()
    assert (rows[1]["case"], json.loads(lines[1])["case"]) == ("'=count", "=count")


def test_the_api_and_the_command_take_the_same_options(service, tmp_path):
    text = "kernel,flavour,N,Ours,Torch\ncopy,a,8,1.5,2.5\n"
    refusal = send(service, text)
    assert (refusal.status_code, "--unit" in refusal.text) == (422, True)
    options = {
        "format": ["csv"],
        "name_column": ["kernel", "N"],
        "value_column": ["Ours", "Torch"],
        "unit": ["points"],
        "higher_is_better": ["*/Ours"],
        "lower_is_better": ["*/Torch"],
    }
    results = send(service, text, **options).json()["results"]
    assert [(r["name"], r["value"], r["unit"], r["higher_is_better"]) for r in results] == [
        ("copy/N=8/Ours", 1.5, "points", True),
        ("copy/N=8/Torch", 2.5, "points", False),
    ]
    (file := tmp_path / "results.csv").write_text(text)
    flags = [f"--{key.replace('_', '-')}={each}" for key in options for each in options[key]]
    assert copyhunt_json("import", file, "--dry-run", *flags)["results"] == results
    lines = copyhunt("import", file, "--dry-run", *flags).stdout.splitlines()
    assert [line.split()[3] for line in lines[1:3]] == ["higher", "lower"]


def test_one_slower_size_of_a_sweep_shows_in_a_comparison(service, repo):
    sweep = (DATA / "misread/size-sweep.csv").read_text()
    send(service, sweep)
    send(service, sweep.replace("16384,20.000", "16384,200.000"), repo.commit())
    frame = Client(service.url, service.tokens["read"]).compare("mine", "main~1", "main")
    slower = frame[frame["ratio"] > 1.01]
    assert slower[["case", "ratio"]].to_numpy().tolist() == [
        ["copy_tiled/size=16384", pytest.approx(10)]
    ]


def test_a_history_goes_on_when_a_files_parameters_come_in_another_order(service, repo):
    send(service, "name,value,unit\ncopy naive/dtype=float32/size=1024,0.25,ms\n")
    send(service, (DATA / "misread/sweep.csv").read_text(), repo.commit())
    frame = (
        Client(service.url, service.tokens["read"])
        .compare("mine", "main~1", "main")
        .dropna(subset="ratio")
    )
    assert frame[["case", "ratio"]].to_numpy().tolist() == [
        ["copy naive/dtype=float32/size=1024", pytest.approx(0.5)]
    ]


def test_a_cut_off_log_keeps_its_findings_and_is_never_clean(service):
    faulty, clean = (
        (DATA / f"sanitizer/memcheck_{n}.txt").read_text() for n in ("read_past_end", "clean")
    )
    assert send(service, clean.splitlines()[0]).json()["outcome"] == "not_checked"
    send(service, faulty[: faulty.index("ERROR SUMMARY")])
    assert send(service, clean).json()["outcome"] == "clean"
    assert [f["kind"] for f in service.get("/runs/1").json()["findings"]] == ["illegal_access"]


def test_a_renamed_case_keeps_its_history(service, repo):
    send(service, "name,value,unit\nold,1,ms\n")
    send(service, "name,value,unit\nnew,2,ms\n", repo.commit())
    assert copyhunt_json("project", "rename-case", "mine", "old", "new") == {"results": 1}
    [series] = service.get("/history", project="mine", case="new").json()["series"]
    assert [point["value"] for point in series["points"]] == [0.001, 0.002]
    client = Client(service.url, service.tokens["read"])
    assert client.compare("mine", "main~1", "main")[["ratio", "verdict"]].to_numpy().tolist() == [
        [pytest.approx(2), "inconclusive"]
    ]
    assert (len(client.runs("mine")), len(client.alerts("mine"))) == (2, 0)
    with pytest.raises(RefusedError, match="not a project"):
        client.results("yours")


@pytest.mark.skipif(not SHARED.exists(), reason=NO_SHARED_FILES)
@pytest.mark.slow
def test_every_real_file_is_stored_and_the_same_code_twice_raises_no_alert(service, repo):
    for name in ("first", "again"):
        copyhunt_json(
            "import",
            SHARED / f"formats/nvbench/h200_{name}.json",
            "--project",
            "mine",
            "--rev",
            repo.commit(),
        )
    answer = service.get("/compare", project="mine", base="main~1", head="main").json()
    assert (answer["target"], len(answer["cases"]), answer["verdict"]) == (
        "NVIDIA H200 (sm_90)",
        3,
        "passed",
    )
    assert (service.claim(), service.get("/alerts").json()["alerts"]) == (None, [])
    logs = [*SHARED.glob("sanitizer/*/*.txt"), *SHARED.glob("sanitizer/*/*.xml")]
    for path in (*SHARED.glob("formats/*/*.json"), *logs):
        assert send(service, path.read_bytes(), repo.commit()).status_code == 200, path
