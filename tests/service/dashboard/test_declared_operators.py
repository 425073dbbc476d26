"""A declared operator from the night to its alert, its pages and the gate."""

import os
import re
from xml.etree import ElementTree

import pytest

from copyhunt.output.gate_files import junit, markdown
from tests.service.dashboard.looking import MARKUP, check_accessibility, texts
from tests.subjects import copyhunt, copyhunt_json

pytestmark = pytest.mark.needs("g++")

DECLARATION = """
[subject]
arrays = "numpy"
skip = ["*/layout/*", "*/values/*", "*/mixed/*", "*/time/*"]

[[operators]]
name = "row_sums"
entry = "kernel:row_sums"
reference = "checks:row_sums"
axes = { rows = { min = 1, max = 2 }, cols = { min = 1, max = 300 } }
args.x = { shape = ["rows", "cols"], dtype = ["float32"] }
args.weight = { shape = ["cols"], dtype = "x" }
args.scale = 0.5
"""
REFERENCE = "def row_sums(x, weight, scale, *_):\n    return scale * (x * weight).sum(1)\n"
KERNEL = """
import time

def row_sums(x, weight, scale, *_):
    if x.shape[1] == 4:
        raise NotImplementedError("not four columns")
    return scale * (x[:, :200] @ weight[:200])
"""
WORDS_OF_A_COPY = re.compile(r"\b(source|destination|cast|pair|memcpy)s?\b", re.IGNORECASE)


def commit_first(repo, declaration=DECLARATION, kernel=KERNEL):
    return repo.commit(config=declaration, files={"kernel.py": kernel, "checks.py": REFERENCE})


def test_a_fault_in_one_of_16_commits_goes_from_the_night_to_its_page(service, repo, page):
    env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"]}

    def night(status):
        arguments = ("--server", service.url, "--suite", "smoke", "--device", "host")
        return copyhunt_json("nightly", *arguments, status=status, env=env)

    commit_first(repo, f"{DECLARATION}args.note = '{MARKUP}'\n")
    assert night(0)["runs"][0]["outcome"] == "clean"
    faulty = {"kernel.py": KERNEL.replace(":200", ":48")}
    commits = [repo.commit(f"Change {n}", files=faulty if n == 11 else None) for n in range(1, 17)]
    [alert] = night(1)["alerts"]
    assert (alert["commits"], alert["new"]) == ([commits[10]], True)

    page.goto("/")
    assert "Change 11" in page.locator("#alerts .blamed").inner_text()
    page.locator("#alerts").get_by_text("Wrong value in row_sums").click()
    assert page.locator("h1").inner_text() == "Wrong value in row_sums"
    smallest = page.locator("h2:text('Smallest failing case') + .card tbody tr")
    assert texts(smallest) == [
        "x in float32[1, 49]",
        "weight in float32[49]",
        "scale in 0.5",
        f"note in '{MARKUP}'",
    ]
    [finding] = service.get(f"/runs/{alert['run']}").json()["findings"]
    element = finding["element"]
    shown = ["[0] of result", element["expected"], element["actual"], f"± {element['bound']}"]
    assert (texts(page.locator("dl dd")), finding["operator"]) == (shown, "row_sums")
    assert not WORDS_OF_A_COPY.search(page.locator("main").inner_text())
    check_accessibility(page)

    page.get_by_role("link", name=f"run {alert['run']}").click()
    [operator] = service.get(f"/runs/{alert['run']}").json()["operators"]
    row = f"row_sums ✗ faults {operator['cases']} {operator['refused']}"
    assert (texts(page.locator("#operators tbody tr")), operator["refused"] > 0) == ([row], True)
    assert not WORDS_OF_A_COPY.search(page.locator("main").inner_text())
    page.get_by_role("link", name="Compare with").click()
    assert texts(page.locator("#verdict, #operators tbody tr")) == ["✗ Worse", row]

    comparison = service.get("/compare", project="mine", base=commits[0] + "~", head="main").json()
    comment = markdown([comparison], service.url)
    assert "**New:** `Wrong value in row_sums, " in comment
    assert "`x (in): float32[1, 49]; weight (in): float32[49]; scale (in): 0.5; note" in comment
    suite = ElementTree.fromstring(junit([comparison]))[0]
    assert suite.find("properties/property").get("name") == "row_sums"
    assert suite.find("testcase/failure").text.startswith("x (in): float32[1, 49]\n")


def test_a_gate_fails_on_a_newly_refused_case_whatever_the_operator_is_called(repo, tmp_path):
    commit_first(repo, DECLARATION.replace('name = "row_sums"', 'name = "cast"'))
    repo.commit(files={"kernel.py": KERNEL.replace("== 4", ">= 4")})
    repo.commit()  # so that only the comparison knows of the loss
    options = ("--suite", "smoke", "--check", "values", "--markdown", tmp_path / "comment.md")
    result = copyhunt("compare", "HEAD~2", "HEAD", "--repo", repo.path, *options)
    assert (result.returncode, "cast: values..." in result.stderr) == (1, True)
    assert re.search(r"(?m)^New: Support lost in cast, cast/size/", result.stdout)
    assert re.search(r"(?m)^cast +\? not checked +\d+ +[1-9]", result.stdout)
    comment = (tmp_path / "comment.md").read_text()
    assert re.search(r"(?m)^- `cast`: \? not checked in \d+ cases, \d+ refused$", comment)


@pytest.mark.slow
def test_a_slowdown_is_hunted_and_has_a_history(service, repo):
    timed = DECLARATION.replace("*/time/*", "*/size/*") + "timed = [{ rows = 2, cols = 64 }]\n"
    good = commit_first(repo, timed)
    slow = KERNEL.replace("return", "time.sleep(0.002)\n    return")
    culprit = repo.commit(files={"kernel.py": slow})
    options = ("--repo", repo.path, "--suite", "smoke")
    hunt = copyhunt_json("hunt", good, "HEAD", *options, "--check", "values", status=1)
    assert hunt["commits"] == [culprit]

    printed = copyhunt("run", *options, "--rounds", 1)
    case = "row_sums/time/rows=2,cols=64/float32"
    assert "row_sums: values..." in printed.stderr
    assert re.search(rf"Of memcpy\s+{case} ", printed.stdout)
    [row] = service.get("/results", project="mine", case=case).json()["results"]
    for address in (f"/runs/{row['run']}", "/cases", f"/history?case={case}"):
        html = service.http.get(address).raise_for_status().text
        assert case in html and "Of memcpy" in html
