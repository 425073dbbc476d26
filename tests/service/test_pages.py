import shutil
from dataclasses import replace

import pytest

from copyhunt.report import Check, Excerpt
from tests.service.test_queue import FINDING, timing

MARKUP = "<img src=x onerror=alert(1)></script><b>bold</b>"


@pytest.fixture
def page(service):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    problems = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(base_url=service.url)
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", problems.append)
        page.on(
            "request", lambda r: r.url.startswith((service.url, "data:")) or problems.append(r.url)
        )
        yield page
    assert problems == []


def test_from_the_revisions_to_the_faulty_line_in_two_clicks(service, repo, page):
    source = Excerpt(40, ("before", f"  faulty {MARKUP}", "after"))
    finding = replace(FINDING, message=MARKUP, file="copy.cu", line=41, source=source, log=MARKUP)
    service.finish("main", timings=(replace(timing(1), case=MARKUP),))
    service.finish(
        repo.commit(MARKUP), findings=(finding,), timings=(replace(timing(3), case=MARKUP),)
    )

    page.goto("/")
    assert MARKUP in page.locator("table:not(#alerts) tbody tr").first.inner_text()
    page.get_by_text("1 new").click()
    assert page.locator("td.slower").inner_text() == "slower"
    page.locator("figure .boxlayer .box").first.wait_for(state="attached")
    assert page.locator("figure .ytick text").all_text_contents() == [MARKUP] * 2
    page.get_by_text("Illegal read of 2 bytes").click()
    assert page.locator("mark").get_attribute("data-line") == "41"
    assert page.locator("mark").inner_text() == f"  faulty {MARKUP}"
    assert page.locator("main img").count() == 0


def test_an_unchecked_run_says_so_on_every_page(service, repo):
    service.finish("main")
    checks = (Check("values", "clean"), Check("asan", "not_checked", "no sanitizer here"))
    number = service.finish(repo.commit(), checks=checks)
    assert "? not checked" in service.http.get("/").text
    for path in (f"/runs/{number}", "/compare?project=mine&base=main~&head=main"):
        assert "no sanitizer here" in service.http.get(path).text


def test_mistakes_get_pages_that_name_them(service):
    assert "No revisions here" in service.http.get("/").text
    for path, status, words in [
        ("/runs/7", 404, "there is no run 7"),
        ("/runs/x", 422, "run_id"),
        ("/?project=mien", 422, "did you mean"),
        ("/compare?project=mine&base=a&head=b", 404, "base: "),
    ]:
        response = service.http.get(path)
        assert (response.status_code, response.headers["content-type"][:9]) == (status, "text/html")
        assert words in response.text


def test_an_alert_shows_its_culprit_and_leads_to_the_finding(world, page):
    world.measure(world.push())
    world.push(MARKUP, fault="a")
    world.measure(world.push())
    page.goto("/")
    assert MARKUP in page.locator("#alerts tbody tr").inner_text()
    page.get_by_text("Illegal read of 4 bytes, a.cu:3").click()
    assert page.locator("h1").inner_text() == "Illegal read of 4 bytes at a.cu:3"
