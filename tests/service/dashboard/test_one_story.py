"""The compare, history and cases pages agree, whatever else has been stored."""

from dataclasses import replace

import pytest

from benchmarks.made_up_reports import as_a_runner_sends
from copyhunt.cli.commands.nightly import digest_lines
from copyhunt.model.report import Place, Report
from copyhunt.service.jobs.uploads import store_upload
from tests.service.dashboard.looking import csv_rows, figures_in, texts
from tests.service.hunts.test_inside import branch, merge
from tests.service.jobs.test_importing import send
from tests.service.jobs.test_queue import timing
from tests.serving import PASSED
from tests.world import H100, finding

expect = pytest.importorskip("playwright.sync_api").expect


def import_row(service, revision, row):
    send(service, f"name,value,unit\n{row}\n", revision).raise_for_status()


def marks(service, case, name):
    [figure] = figures_in(service, f"/history?case={case}")
    return [text for trace in figure["data"] if trace["name"] == name for text in trace["text"]]


def test_imports_hide_neither_a_finding_nor_the_cases(world, page):
    base, head = world.push(), world.push(fault="a")
    world.measure(base, head)
    for revision in (base, head):
        import_row(world.service, revision, "other,2,ms")
    partial = Report(
        head, "quick", 0, H100, checks=PASSED, timings=(replace(timing(1), case="time/one"),)
    )
    store_upload(world.service.database, "mine", as_a_runner_sends(partial), is_partial=True)
    answer = world.service.get("/compare", project="mine", base=base, head=head).json()
    assert answer["verdict"] == "worse"
    for address in (f"/compare?base={base}&head={head}", "/compare"):
        page.goto(address)
        assert texts(page.locator("h1, #verdict")) == ["1 new finding", "✗ Worse"]
        expect(page.locator("#others")).to_contain_text("imported")
    page.goto("/cases")
    assert texts(page.locator("td.case")) == ["time/one", "time/two", "other"]


def test_compare_on_an_untouched_form_shows_the_same_runs(world, page):
    commits = [world.push(), world.push(fault="a"), world.push(fault="")]
    worse = world.measure(*commits[:2])
    world.outside = {"fault": ""}
    world.measure(*commits, suite="smoke")
    world.measure(commits[2])
    page.goto(f"/compare?head_run={worse}")
    shown = texts(page.locator(".side, #verdict"))
    page.get_by_role("button", name="Compare").click()
    assert texts(page.locator(".side, #verdict")) == shown
    page.get_by_label("Head", exact=True).fill("main")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#verdict")).to_contain_text("Nothing got worse")
    expect(page.locator(".side").last).to_contain_text("quick")


def test_a_history_has_every_run_and_a_late_one_moves_no_step(world, page):
    world.packages = {"gears": "1.0"}
    world.measure(*(commits := world.pushes(6)))
    world.packages, world.outside = {"gears": "1.1"}, {"one": 8}
    world.measure(commits[-1], *world.pushes(5))
    before = [marks(world.service, "time/one", name) for name in ("step", "packages changed")]
    assert [len(each) for each in before] == [1, 1]
    world.measure(*commits[1:3])
    assert [marks(world.service, "time/one", n) for n in ("step", "packages changed")] == before
    page.goto("/history?case=time/one")
    expect(page.locator("tbody tr")).to_have_count(14)
    expect(page.get_by_text("Run again after newer commits")).to_have_count(2)
    rows = page.locator("tbody tr", has_text=commits[-1][:10])
    rows.last.get_by_role("radio").first.check()
    rows.first.get_by_role("radio").last.check()
    page.get_by_role("button", name="Compare the two marked").click()
    expect(page.locator("h1")).to_have_text("1 case slower")


def test_a_rate_keeps_its_history_in_a_larger_unit_and_falls_when_it_falls(service, repo, page):
    rows = [f"copy,{80_000 + k},MB/s" for k in range(6)] + [f"copy,40.00{k},GB/s" for k in range(6)]
    for row in rows:
        import_row(service, repo.commit(), row)
    [step] = marks(service, "copy", "step")
    assert step.startswith("A step of \N{MINUS SIGN}50.0%, from 80 GB/s to 40 GB/s")
    for address in ("/history?case=copy", "/cases"):
        page.goto(address)
        assert "Value" in texts(page.locator("th"))
        assert not {"Time", "Call time"} & set(texts(page.locator("th")))
    page.goto("/compare?base=main~8&head=main")
    expect(page.locator("h1")).to_have_text("1 case perhaps slower")
    expect(page.get_by_text("Hunt through them")).to_have_count(0)


def test_one_file_a_side_and_a_count_from_zero(service, repo, page):
    import_row(service, repo.commit(), "copy,10,ms\nspills,0,")
    import_row(service, repo.commit(), "copy,1,ms\nspills,3,")
    page.goto("/compare")
    expect(page.locator("h1")).to_have_text("1 case perhaps slower, 1 case perhaps faster")
    expect(page.locator("tr", has_text="spills")).to_contain_text("∞")
    cases = service.get("/compare", project="mine", base="main~", head="main").json()["cases"]
    assert [case["ratio"] for case in cases] == [None, pytest.approx(0.1)]


def test_a_cases_link_from_a_side_branch_opens_that_branchs_history(world, page):
    world.measure(world.push())
    world.git("switch", "--create", "topic")
    number = world.measure(world.push("On the branch"))
    for address in (f"/runs/{number}", f"/compare?head_run={number}"):
        page.goto(address)
        page.get_by_role("link", name="time/one").click()
        expect(page.locator("tbody")).to_contain_text("On the branch")


@pytest.mark.parametrize(
    ("start", "caption"),
    [(0, "The read runs 4 bytes over the end"), (None, "first bad byte begins right at the end")],
)
def test_where_an_address_sanitizers_read_fell(service, page, start, caption):
    found = replace(finding("a"), detector="asan", size=8, place=Place(4, 4, start))
    page.goto(f"/runs/{service.finish('main', findings=(found,))}/findings/a")
    expect(page.locator("figcaption")).to_contain_text(caption)
    assert "12" not in page.locator("svg .tick").all_text_contents()


def test_the_commit_inside_a_merge_is_named_and_can_be_searched_for(world, page):
    world.measure(world.push())
    _, culprit, _ = branch(world, "wörk", {}, {"fault": "a"}, {})
    merged = merge(world, "wörk")
    world.measure("main")
    page.goto("/")
    assert texts(page.locator("#alerts .blamed")) == [f"{culprit[:10]} wörk 1"]
    [row] = csv_rows(world.service, "/alerts?project=mine")
    assert (row["commits"], row["brought_in_by"]) == (culprit, merged)
    [alert] = world.service.get("/alerts").json()["alerts"]
    digest = {"runs": [], "alerts": [alert | {"new": True}], "finished": True}
    assert next(digest_lines(digest, set())).endswith(f"(from {culprit[:10]})")
    for path in ("/alerts", "/hunts"):
        for words in (culprit[:10], merged[:10], "WÖRK 1", "Merge wörk", "illegal read", "nothing"):
            page.goto(f"{path}?search={words}")
            expect(page.locator("tbody tr")).to_have_count(0 if words == "nothing" else 1)


def test_see_the_finding_opens_its_line_as_it_is_now(world, page):
    world.measure(world.push(), world.push(fault="a"), world.push(fault="z"))
    page.goto("/alerts/1")
    page.get_by_role("link", name="See the finding").click()
    expect(page.locator("h1")).to_contain_text("z.cu:3")
