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
