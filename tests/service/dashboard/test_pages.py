"""What the pages answer, over plain HTTP."""

import re
import shutil
from dataclasses import replace
from random import Random

import pytest
from plotly.graph_objects import Figure

from copyhunt.dashboards.links import local_path
from copyhunt.dashboards.tables import PAGE_SIZE
from copyhunt.model.report import Check, Target
from copyhunt.service.results.comparisons import Comparer
from copyhunt.service.store.models import Run
from tests.service.dashboard.looking import csv_rows, figures_in
from tests.service.jobs.test_queue import timing
from tests.serving import PASSED, serving
from tests.subjects import CONFIG, Repo
from tests.world import H100, finding

LISTS = ("/", "/compare", "/cases", "/history?case=x", "/runs", "/hunts", "/alerts", "/fleet")


def timings(seconds, *cases):
    return tuple(replace(timing(seconds), case=case) for case in cases)


def sign_in(service, scope="submit"):
    service.http.post("/sign-in", data={"token": service.tokens[scope]})
    return {"form_key": re.search('"form_key" value="(.*?)"', service.http.get("/").text)[1]}


def test_empty_pages_say_what_to_run(repo):
    with serving() as service:
        for has_project in (False, True):
            for address in LISTS:
                text = service.http.get(address).raise_for_status().text
                assert re.search("<(code|pre).*>copyhunt [a-z]+", text), (address, has_project)
            service.add_project(repo, f"project-{has_project}")


def test_an_unchecked_run_says_so_on_every_page(service, repo):
    service.finish("main")
    checks = (Check("values", "clean"), Check("asan", "not_checked", "no sanitizer here"))
    number = service.finish(repo.commit(), checks=checks, cases=("cast/int8>bool",))
    for path in ("/", f"/runs/{number}", "/compare?project=mine&base=main~&head=main", "/alerts"):
        assert "no sanitizer here" in service.http.get(path).text
    assert "but not all was checked</h1>" in service.http.get("/compare").text
    assert '<td class="not_checked" title="int8 to bool' in service.http.get(f"/runs/{number}").text


def test_a_check_that_skipped_cases_says_why(service):
    checks = (*PASSED, Check("initcheck", "clean", None, 2, 3, why_skipped="a blind spot"))
    number = service.finish("main", checks=checks)
    assert "some cases were skipped: a blind spot" in service.http.get(f"/runs/{number}").text


def test_mistakes_get_pages_that_name_them(either_database, service):
    for path, status, words in [
        ("/runs/7", 404, "there is no run 7"),
        ("/runs/x", 422, "run_id"),
        (f"/hunts/{10**30}", 404, "there is no hunt"),
        ("/compare?head_run=7", 404, "there is no run 7"),
        ("/nowhere", 404, "there is no page"),
        ("/?project=mien", 422, "did you mean"),
        ("/?search=%00", 422, "NUL"),
        ("/runs?sort=titel", 422, "did you mean"),
        ("/runs?page=0", 422, "page: "),
        ("/compare?project=mine&base=a&head=b", 404, "base: "),
    ]:
        response = service.http.get(path)
        assert (response.status_code, response.headers["content-type"][:9]) == (status, "text/html")
        assert words in response.text
    assert service.get("/nowhere").json() == {"detail": "Not Found"}


def test_a_failure_of_ours_is_a_page_too(service):
    number = service.finish("main")
    with service.database.writing() as session:
        session.get(Run, number).queue_entry.stage = {"name": None}
    response = service.http.get(f"/runs/{number}")
    assert (response.status_code, "Traceback" in response.text) == (500, False)
    assert "Something went wrong" in response.text


def test_a_long_table_pages_sorts_filters_and_downloads(service):
    cases = [replace(timing(k + 1), case=f"={k}+é") for k in range(PAGE_SIZE + 5)]
    address = f"/runs/{service.finish('main', timings=tuple(cases))}?sort=-value"

    def shown(query):
        return re.findall(r'case=[^"]*">=(\d+)', service.http.get(address + query).text)

    assert shown("")[:2] == ["54", "53"]
    assert shown("&page=2") == ["4", "3", "2", "1", "0"]
    assert shown("&search=5%2BÉ") == ["45", "35", "25", "15", "5"]
    assert [row["case"] for row in csv_rows(service, f"{address}&page=2")] == [
        f"'{case.case}" for case in reversed(cases)
    ]
    assert service.http.get(f"{address}&format=json").json()["timings"][0]["case"] == "=54+é"


def test_every_stored_table_sorts_by_each_heading(either_database, world, service):
    world.measure(world.push("100% _odd_"), world.push(fault="a"), world.push(one=1.2))
    service.submit(targets=["V100"])
    for path in (*LISTS[1:3], *LISTS[4:], "/history?case=time/one", "/runs/2/findings/a"):
        links = re.findall(r'<a href="([^"]*sort=[^"]*)"', service.http.get(path).text)
        assert len(links) > 3, path
        for address in links:
            assert csv_rows(service, address.replace("&amp;", "&")), address
    assert [row["id"] for row in csv_rows(service, "/runs?search=%25&origin=submit")] == ["1"]
    assert [row["state"] for row in csv_rows(service, "/fleet?sort=id")] == ["queued"]
    assert [row["kind"] for row in csv_rows(service, "/alerts?state=active&sort=-kind")] == [
        "slowdown",
        "finding",
    ]


def test_a_comparison_is_filtered_by_dtype_and_layout(service, repo):
    case = """
[[cases]]
name = "gaps"
pairs = [{dst = {dtype = "int8", shape = [4]}, src = {dtype = "bool", shape = [4], strides = [2]}}]
"""
    names = ("time/few", "time/small/one-strided", "project/gaps", "bench/a/T=BF16")
    for _ in range(2):
        service.finish(repo.commit(config=CONFIG + case), timings=timings(1, *names))
    for query, expected in {
        "dtype=bfloat16": [3, 1],
        "dtype=int8": [2],
        "layout=contiguous": [0],
        "layout=permuted": [1],
        "layout=strided": [2],
    }.items():
        rows = csv_rows(service, f"/compare?sort=case&{query}")
        assert [names.index(row["case"]) for row in rows] == expected, query


def test_two_targets_and_two_subjects_are_compared(service, tmp_path):
    v100 = Target("Tesla V100", "sm_70", "sm_70")
    service.finish("main", v100, timings=timings(3, "a"))
    service.finish("main", H100, timings=timings(1, "a"))
    (other := Repo(tmp_path / "other")).commit(config=CONFIG)
    service.add_project(other, "other")
    service.submit(project="other", targets=["H100"], suite="smoke")
    service.report(service.claim(H100), H100, timings=timings(4, "a"))
    for query, ratio in (("base_target=V100&target=H100", 1 / 3), ("base_project=other", 1 / 4)):
        [row] = csv_rows(service, f"/compare?project=mine&{query}")
        assert float(row["ratio"]) == pytest.approx(ratio)


def test_a_branch_and_main_each_list_their_own_commits(world):
    world.git("checkout", "-b", "side")
    side = world.push("On the side")
    world.git("checkout", "main")
    world.measure(side, world.pushes(2)[-1])
    first, of_main = (world.service.http.get(path).text for path in ("/", "/?branch=main"))
    assert (first.count(">side branch<"), "On the side" in first) == (1, True)
    assert ("On the side" in of_main, "A change" in of_main) == (False, True)
    text = world.service.http.get("/compare?base=main&head=side").text
    assert re.findall(r"<h2>(\d commits? .*)", text) == [
        "1 commit only in the head",
        "2 commits only in the base",
    ]


def test_a_history_marks_steps_alerts_and_driver_changes(world, service):
    world.measure(*world.pushes(4))
    world.measure(world.push(one=1.5), *world.pushes(2))
    world.machine = {"driver_version": "580"}
    world.measure(world.push())
    [figure] = figures_in(service, "/history?case=time/one")
    marks = {trace["name"]: trace["x"] for trace in figure["data"] if trace.get("yaxis") == "y3"}
    assert marks == {"alert": [5], "step": [5], "driver or toolkit changed": [8]}
    _, times, shares = figure["data"][:3]
    assert times["y"] == pytest.approx([100] * 4 + [150] * 4, rel=0.01)
    assert shares["y"] == pytest.approx([0.9] * 4 + [0.6] * 4, rel=0.01)
    for each in (figure, *figures_in(service, "/compare"), *figures_in(service, "/runs/1")):
        Figure(each)  # raises on a key or value that Plotly does not know


def test_a_slowdown_that_no_alternating_run_has_confirmed_is_a_question(world, service):
    world.measure(world.push())
    world.machine_factor = 2
    world.measure(world.push())
    assert "slower?</span>" in service.http.get("/").text


def test_a_hunt_outlives_its_repository(world, service, repo):
    world.measure(world.push(), world.push("Guilty", fault="a"))
    shutil.rmtree(repo.path)
    text = service.http.get("/hunts/1").raise_for_status().text
    assert "Guilty" in text
    assert "Git no longer has this commit" in text


def test_a_form_needs_the_key_of_its_own_sign_in(service):
    run = {"project": "mine", "revision": "main"}
    reader = sign_in(service, "read")
    assert service.http.post("/runs", data=run | reader).status_code == 403
    writer = sign_in(service)
    for key in ({}, reader, {"form_key": "é"}):
        assert service.http.post("/runs", data=run | key).status_code == 403
        assert service.http.post("/sign-out", data=key).status_code == 403
    assert service.get("/runs").json()["runs"] == []
    for _ in range(2):  # a double click
        assert service.http.post("/runs", data=run | writer).headers["location"] == "/runs/1"
    service.http.post("/sign-out", data=writer)
    assert service.http.post("/runs", data=run | writer).status_code == 401


def test_a_form_with_a_mistake_comes_back_as_it_was_typed(service):
    typed = {"project": "mine", "good": "main", "bad": "nope", "cases": "time/*"} | sign_in(service)
    for mistake, words in (({}, "bad: &#39;nope&#39; is not"), ({"budget": "0"}, "budget: ")):
        response = service.http.post("/hunts", data=typed | mistake)
        assert response.status_code == 422
        assert all(text in response.text for text in (words, 'value="nope"', ">time/*</textarea>"))


def test_a_note_does_not_undo_what_happened_while_it_was_typed(world, service):
    world.measure(world.push(), world.push(fault="a"), world.push(fault=""))
    stale = {"state": "open", "seen_state": "open", "note": "Looking"}
    service.http.post("/alerts/1/triage", data=stale | sign_in(service))
    [(state, notes)] = world.alerts("state", "notes")
    assert (state, notes[-1]["text"]) == ("fixed", "Looking")


@pytest.mark.parametrize(
    "back", ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example"]
)
def test_signing_in_leads_to_no_other_site(back):
    assert (local_path(back), local_path("/runs?page=2")) == ("/", "/runs?page=2")


def test_the_overviews_short_cut_gives_the_verdicts_of_a_whole_comparison(service, repo):
    random = Random(0)

    def noisy(case, factor):
        call, device = (
            tuple((factor * random.gauss(1, 0.004),) for _ in range(6)) for _ in range(2)
        )
        return replace(timing(1), case=f"case {case}", call=call, device=device * (case % 5 > 0))

    for spread in (0, 0.001):
        cases = tuple(noisy(k, 1 + spread * (k - 150)) for k in range(300))
        service.finish(repo.commit(), H100, timings=cases)
    with service.database.reading() as session:
        whole, short = (
            Comparer()
            .compare(session.get(Run, 1), session.get(Run, 2), moved_only=each)
            .result.cases
            for each in (False, True)
        )

    def moved(cases):
        results = (result for case in cases for result in case.results.values())
        return [result for result in results if result.verdict in ("slower", "faster")]

    assert moved(short) == moved(whole)
    assert 100 < len(short) < len(whole)


def test_a_later_run_of_a_revision_does_not_hide_its_faults(either_database, service):
    service.finish("main", findings=(finding("a"),))
    service.finish("main")
    service.submit(targets=["host"])
    assert 'aria-label="Memory: 1 fault"' in service.http.get("/").text


def test_a_timing_that_did_not_finish_is_not_called_steady(service, repo):
    service.finish("main", timings=timings(1, "a", "b"))
    checks = (*PASSED, Check("timing", "not_checked", "b hung"))
    service.finish(repo.commit(), timings=timings(1, "a"), checks=checks)
    assert 'aria-label="Speed: not checked"' in service.http.get("/").text


def test_a_slowdowns_alert_leads_to_the_rounds_that_confirmed_it(world, service):
    world.measure(world.push())
    world.machine_factor = 2  # between the two nights
    world.measure(world.push(one=1.1))
    [address] = re.findall(r'href="(/compare[^"]*)"><b>', service.http.get("/").text)
    text = service.http.get(address).text
    assert ("in alternating rounds" in text, "a hunt's probe" in text) == (True, True)
    assert float(csv_rows(service, address)[0]["ratio"]) == pytest.approx(1.1, abs=0.01)
