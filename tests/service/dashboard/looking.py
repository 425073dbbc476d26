"""What the dashboard's tests look at a page with."""

import csv
import io
import json
import re

import pytest

MARKUP = "<img src=x onerror=alert(1)></script><b>%{x}</b>"


def check_accessibility(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright")
    violations = axe.Axe().run(page).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert not serious, [(page.url, v["id"], v["nodes"][0]["html"]) for v in serious]


def texts(locator):
    return [" ".join(text.split()) for text in locator.all_inner_texts()]


def csv_rows(service, address):
    content = service.http.get(f"{address}&format=csv").raise_for_status().content
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def figures_in(service, address):
    html = service.http.get(address).raise_for_status().text
    return list(map(json.loads, re.findall('<script type="application/json">(.*?)</script>', html)))


_CONTROLS = "main :is(a[href], button, summary, select, textarea, [tabindex='0'])"
_UNREACHED = f"""() => [...document.querySelectorAll("{_CONTROLS}")]
    .filter(each => each.checkVisibility() && !each.dataset.seen)
    .map(each => each.outerHTML.slice(0, 200))"""
# A control counts as reached if its focus ring is drawn, and some of it is on the screen.
_NOTE_THE_FOCUS = """() => document.addEventListener("keyup", ({ target }) => {
    const box = target.getBoundingClientRect(), { outlineStyle } = getComputedStyle(target);
    const spots = [...target.getClientRects(), box].flatMap(each => [2, each.width / 2].map(
        x => [each.left + x, (Math.max(each.top, 0) + Math.min(each.bottom, innerHeight)) / 2]));
    const isShown = spots.some(spot => target.contains(document.elementFromPoint(...spot)));
    if (isShown && outlineStyle !== "none") target.dataset.seen = "yes";
})"""


def check_on_a_phone_by_keyboard(page):
    """With every section unfolded."""
    page.set_viewport_size({"width": 360, "height": 740})
    page.locator("main details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url
    check_accessibility(page)
    page.evaluate(_NOTE_THE_FOCUS)
    page.locator(".skip").press("Enter")
    for _ in range(page.locator(f"{_CONTROLS}, main input").count()):
        page.keyboard.press("Tab")
    assert page.evaluate(_UNREACHED) == [], page.url
