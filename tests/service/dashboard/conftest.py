import shutil

import pytest

from copyhunt.service.api.access import COOKIE


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, service):
    """Fails its test on a console error, a dialog or a request to another host."""
    problems = []
    with browser.new_context(
        base_url=service.url, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        cookie = {"name": COOKIE, "value": service.tokens["read"], "url": service.url}
        context.add_cookies([cookie])
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("request", lambda r: r.url.startswith(f"{service.url}/") or problems.append(r.url))
        yield page
    assert problems == []


@pytest.fixture
def _public_reads(monkeypatch):
    monkeypatch.setenv("COPYHUNT_PUBLIC_READS", "1")


@pytest.fixture
def signed_in(page, service):
    page.goto(f"/sign-in?token={service.tokens['submit']}")
    return page
