"""What a person does on the dashboard, in Chromium."""

import re
import subprocess
from dataclasses import replace

import pytest

from copyhunt.model.report import Check, Excerpt, Place, Target
from tests.paths import ROOT
from tests.service.dashboard.looking import MARKUP, check_accessibility, texts
from tests.service.jobs.test_queue import FINDING, timing
from tests.subjects import FEW_CASES, NATIVE_CONFIG, OVER_READING, command
from tests.world import H100

expect = pytest.importorskip("playwright.sync_api").expect


def test_from_the_overview_to_the_faulty_line(service, repo, page):
    source = Excerpt(40, ("before", f"  faulty {MARKUP}", "after"))
    finding = replace(FINDING, message=MARKUP, file="copy.cu", line=41, source=source, log=MARKUP)
    finding = replace(finding, place=Place(10, 8), repro=f"copyhunt repro '{MARKUP}'")
    service.finish("main", timings=(replace(timing(1), case=MARKUP),))
    slower = (replace(timing(3), case=MARKUP),)
    service.finish(repo.commit(MARKUP), findings=(finding,), timings=slower, log=MARKUP)

    page.goto("/")
    check_accessibility(page)
    assert MARKUP in page.locator("#revisions tbody tr").first.inner_text()
    page.get_by_label("Memory: 1 fault").click()
    assert page.locator("mark").get_attribute("data-line") == "41"
    assert page.locator("mark").inner_text() == f"  faulty {MARKUP}"
    expect(
        page.get_by_role("img", name="first bad byte begins 2 bytes past the end of a buffer of 8")
    ).to_be_visible()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == finding.repro
    check_accessibility(page)

    for address in ("/runs/2", "/compare", "/cases"):
        page.goto(address)
        assert MARKUP in page.locator("td.case").inner_text()
        assert page.locator("main img").count() == 0
    page.locator("td.case a").click()
    point_at(page, 1)
    assert MARKUP in page.locator(".hovertext").text_content()


def test_an_alert_names_its_culprit_whose_hunt_shows_the_probes_and_the_diff(world, page):
    world.measure(world.push())
    world.pushes(2)
    world.push(MARKUP, fault="a")
    world.measure(world.push())
    page.goto("/")
    assert page.locator("h1").inner_text() == "1 open alert"
    page.locator("#alerts").get_by_text(MARKUP).click()
    assert MARKUP in page.locator(".guilty").inner_text()
    assert texts(page.locator(".diff ins")) == ['+{"fault": "a"}']
    assert texts(page.locator(".reading .badge")) == [*("✓ absent", "✗ present") * 3]
    ranges = [svg.get_attribute("aria-label") for svg in page.locator("svg.range").all()]
    assert [re.findall(r"\d+", label) for label in ranges] == [
        *(["0", "1", "4"], ["4", "1", "4"], ["2", "1", "4"]),
        *(["3", "3", "4"], ["2", "3", "3"], ["3", "3", "3"]),
    ]
    check_accessibility(page)
    page.locator(".cause").get_by_text("Illegal read of 4 bytes, a.cu:3").click()
    assert page.locator("h1").inner_text() == "Illegal read of 4 bytes at a.cu:3"


def test_comparing_two_revisions(world, page):
    world.measure(world.push(fault="a"))
    world.git("tag", "v1")
    world.push("In between")
    world.measure(world.push("Slower", fault="b", failing=[1], two=1.5))
    page.goto("/")
    page.get_by_role("link", name="Compare").click()
    page.get_by_role("textbox", name="Base").fill("v1")
    page.get_by_role("textbox", name="Head").fill("main")
    page.keyboard.press("Enter")
    page.wait_for_url("**/compare?*base=v1*")
    assert page.locator("h1").inner_text() == "1 new finding, 1 finding fixed, 1 case slower"
    assert texts(page.locator("td.case, td.verdict")) == [
        "time/two",
        "▲ slower",
        "time/one",
        "= same",
    ]
    assert [text.split()[1] for text in texts(page.locator(".commits li"))] == ["Slower", "In"]
    expect(page.locator(".multiples .boxlayer path.box")).to_have_count(4)
    check_accessibility(page)
    page.get_by_label("Verdict").select_option("same")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("td.case")).to_have_text(["time/one"])
    assert "base=v1" in page.url


@pytest.mark.needs("g++")
@pytest.mark.usefixtures("_public_reads")
def test_submitting_a_run_and_watching_a_real_runner_finish_it(service, repo, page, monkeypatch):
    repo.commit_native(OVER_READING)
    repo.commit(config=NATIVE_CONFIG + FEW_CASES.splitlines()[-1])
    page.context.clear_cookies()
    page.goto("/submit")
    page.get_by_text("Sign in to queue the run").click()
    check_accessibility(page)
    page.get_by_label("Token").fill(service.tokens["submit"])
    page.keyboard.press("Enter")
    form = page.locator("#run")
    form.get_by_label("Revision").fill("main")
    form.get_by_label("Suite").select_option("smoke")
    check_accessibility(page)
    form.get_by_role("button", name="Queue the run").click()
    expect(page.locator("h1")).to_have_text("Run 1 ○ queued")
    check_accessibility(page)

    monkeypatch.setenv("COPYHUNT_TOKEN", service.tokens["runner"])
    runner = command("runner", "--server", service.url, "--once", "--device", "host")
    with subprocess.Popen(runner, cwd=ROOT):
        expect(page.locator("h1")).to_have_text("Run 1 ✗ faults", timeout=300_000)
    check_accessibility(page)
    page.get_by_text("Illegal read of 4 bytes").first.click()
    assert "const float value = src[i];" in page.locator("mark").inner_text()


def test_a_run_shows_its_progress_and_can_be_cancelled_and_retried(service, signed_in):
    page = signed_in
    service.submit()
    page.goto("/runs/1")
    stage = {"name": "guard_pages", "done": 3, "total": 9}
    service.post(f"/leases/{service.claim()['key']}/heartbeat", stage, "runner")
    expect(page.locator(".progress")).to_contain_text("Guard pages 3 of 9", timeout=30_000)
    check_accessibility(page)
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("#runners")).to_contain_text("run 1")
    check_accessibility(page)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    assert service.get("/runs/1").json()["status"] == "cancelled"
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    assert service.get("/runs/1").json()["status"] == "queued"


def test_starting_and_cancelling_a_hunt(world, signed_in):
    page = signed_in
    world.pushes(3)
    page.goto("/submit?good=main~3&bad=main&target=H100")
    page.get_by_label("Cases").fill("cast/*\ntime/one")
    page.get_by_role("button", name="Start the hunt").dblclick()
    expect(page.locator("h1")).to_have_text("Hunt 1 ◔ running")
    world.work(1)
    assert world.jobs[0]["options"]["cases"] == ["cast/*", "time/one"]
    expect(page.locator(".probes tbody tr")).to_have_count(2, timeout=30_000)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("cancelled")
    assert world.hunts() == [("cancelled", [])]


def test_triaging_an_alert_and_suppressing_its_finding(world, signed_in):
    page = signed_in
    world.measure(world.push(), world.push(fault="a"))
    page.goto("/")
    page.get_by_role("link", name="Triage").click()
    page.get_by_label("Acknowledged").check()
    page.get_by_label("Note").fill(f"Mine.\n{MARKUP}")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#state")).to_contain_text("acknowledged")
    assert page.locator(".notes .typed").inner_text() == f"Mine.\n{MARKUP}"
    check_accessibility(page)

    page.get_by_label("Expected: suppress it").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("it raises no alert and fails no gate, on any")).to_be_visible()
    world.measure(world.push())
    page.goto("/")
    assert page.locator("h1").inner_text() == "No open alerts, but the newest revision has faults"
    [(state, notes)] = world.alerts("state", "notes")
    assert (state, notes[0]["author"], notes[0]["text"]) == (
        "expected",
        "submit",
        f"Mine.\n{MARKUP}",
    )


def point_at(page, index):
    box = page.locator("#history .xy .scatterlayer .point").nth(index).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.wait_for_function(
        "i => document.getElementById('history')._hoverdata?.[0].pointNumber === i", arg=index
    )


def test_a_point_of_a_history_opens_its_run_and_two_are_compared(world, page):
    commits = world.pushes(3)
    world.measure(*commits)

    def click(index):
        point_at(page, index)
        page.mouse.down()
        page.mouse.up()

    page.goto("/history?case=time/one")
    check_accessibility(page)
    click(1)
    page.wait_for_url("**/runs/2")
    page.goto("/history?case=time/one")
    page.get_by_role("button", name="Choose two to compare").click()
    click(2)
    expect(page.get_by_role("status")).to_contain_text("Run 3 is chosen")
    click(0)
    page.wait_for_url("**/compare?base_run=1&head_run=3")
    expect(page.locator(".side code")).to_have_text([commits[0][:10], commits[2][:10]])

    page.goto("/history?case=time/one")
    page.get_by_label("Run 2 as the base").press("Space")
    page.get_by_label("Run 3 as the head").press("Space")
    page.get_by_role("button", name="Compare the two marked").press("Enter")
    expect(page.locator(".side code")).to_have_text([commits[1][:10], commits[2][:10]])


def test_the_overview_tells_the_states_apart_in_words(world, service, page):
    world.measure(world.push())
    world.measure(world.push(unsupported=True, one=2))
    world.measure(world.push(unsupported=False, unchecked=True, one=1))
    world.measure(world.push(broken=True))
    as_v100 = Target(H100.name, "sm_90", "sm_70")
    service.submit(targets=["compute_70"])
    checks = (Check("values", "clean"), Check("memcheck", "clean"))
    service.report(service.claim(as_v100), as_v100, checks=checks)
    page.goto("/")
    assert texts(page.locator("[scope=colgroup]")) == [
        "H100 80GB HBM3",
        "H100 80GB HBM3 V100's code path",
    ]
    rows = [texts(row.locator(".badge")) for row in page.locator("#revisions tbody tr").all()]
    assert [[text[2:] for text in row if "er" not in text[-2:]] for row in rows] == [
        ["build failed", "clean", "clean", "not timed"],
        ["clean", "not checked", "not run"],
        ["1 fault", "clean", "not run"],
        ["clean", "clean", "first timing", "not run"],
    ]
    assert [re.sub(r"\d.* ", "", row[2]) for row in rows[1:3]] == ["▼ faster", "▲ slower"]


def test_every_page_suits_a_phone_and_the_dark_theme(world, signed_in):
    page = signed_in
    world.measure(world.push(), world.push(fault="a", one=1.2), world.push(unchecked=True))
    page.goto("/history?case=time/one")
    tick = page.locator("#history .xtick text").first
    colour = tick.evaluate("text => text.style.fill")
    page.get_by_label("Switch between light and dark").click()
    expect(tick).not_to_have_css("fill", colour)
    page.set_viewport_size({"width": 360, "height": 740})
    for address in (
        *("/", "/compare?head=main~", "/cases", "/history?case=time/one", "/runs", "/runs/2"),
        *("/runs/2/findings/a", "/hunts", "/hunts/2", "/alerts", "/alerts/2", "/fleet", "/submit"),
    ):
        assert page.goto(address).ok
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
        check_accessibility(page)


def test_the_keyboard_skips_the_header_and_finds_the_filter(world, page):
    world.measure(world.push("One"), world.push("Two"))
    page.goto("/")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
    page.keyboard.type("/two\n")
    expect(page.locator("#revisions tbody .commit")).to_have_text([re.compile("Two$")])


def test_the_accessibility_check_sees_a_planted_fault(page):
    page.goto("/")
    page.locator("h1").evaluate("heading => heading.style.color = '#ddd'")
    with pytest.raises(AssertionError, match="color-contrast"):
        check_accessibility(page)
