import pytest

from copyhunt.git import Repository
from tests.subjects import copyhunt_json


@pytest.mark.needs("g++", "git")
@pytest.mark.alone
def test_the_demo_catches_each_fault_in_the_commit_that_added_it():
    demo = copyhunt_json("demo", "--no-serve", "--port", "0")
    outcomes = "clean faults build_failed clean faults clean"
    assert [run["outcome"] for run in demo["runs"]] == outcomes.split()
    commits = Repository(demo["repository"]).line("main")[::-1]
    assert [(hunt["status"], hunt["commits"]) for hunt in demo["hunts"]] == [
        ("culprit", [commits[index].sha for index in guilty]) for guilty in ([4], [7], [6], [9, 10])
    ]
    assert {alert["state"] for alert in demo["alerts"]} == {"fixed"}
    reasons = {each["reason"] for alert in demo["alerts"] for each in alert["explanations"]}
    assert reasons == (set() if demo["runs"][0]["target"] == "host" else {"launches"})

    def findings(title):
        return [finding for finding in demo["findings"] if finding["title"].startswith(title)]

    added, moved = (
        [f for f in findings(t) if f["access"] == "read"] for t in ("Cast in", "Explain")
    )
    for [read] in (added, moved):
        assert (read["kind"], read["file"]) == ("illegal_access", "minicopy/fused_cast.cu")
        lines = Repository(demo["repository"]).read(read["revision"], read["file"]).splitlines()
        assert (
            lines[read["line"] - 1].strip().startswith("held[k].bits = ((const volatile Src*)src)[")
        )
    assert (moved[0]["fingerprint"], moved[0]["line"]) == (
        added[0]["fingerprint"],
        added[0]["line"] + 2,
    )
    others = {(finding["kind"], finding["case"]) for finding in findings("Cast in")}
    assert {("error", "cast/int32>int32"), ("wrong_value", "mixed/last/float32>bfloat16")} <= others
    of_copy = [f["case"] for f in findings("Skip imaginary") if f["operator"] == "foreach_copy"]
    assert of_copy == ["cast/complex64>complex128"]
    assert findings("Reland") == []

    [alert] = [alert for alert in demo["alerts"] if "squared_norms" in alert["title"]]
    [lost_tile] = findings("Sum a row's squares in tiles")
    shapes = [argument["arrays"][0]["shape"] for argument in lost_tile["smallest"]["arguments"]]
    assert (alert["commits"], shapes) == ([commits[9].sha], [[1, 33], [1]])
