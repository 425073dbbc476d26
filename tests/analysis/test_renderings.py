"""One comparison in each of its forms. `pytest --snapshot-update` accepts a change of wording."""

from dataclasses import replace
from xml.dom.minidom import parseString

import pytest
from bs4 import BeautifulSoup

from copyhunt import wording
from copyhunt.cli import show
from copyhunt.model.report import Baseline, Timing
from copyhunt.model.units import conversion_factor
from copyhunt.output.gate_files import junit, markdown
from copyhunt.service.results.comparisons import compare_runs
from copyhunt.service.store.models import Run
from tests.serving import serving
from tests.world import CHECKED, H100, finding


def timings(**factors):
    def rounds(seconds):
        return tuple((seconds * jitter,) for jitter in (0.999, 1, 1.001, 1))

    return tuple(
        Timing(f"time/{name}", "d", 1 << 20, rounds(1e-3), rounds(1e-4 * factor))
        for name, factor in factors.items()
    )


@pytest.fixture
def gate(repo):
    """A service whose first run is a gate's head, with news of nearly every kind."""
    base = repo.commit("Base")
    repo.commit("Head")
    with serving() as service:
        service.add_project(repo)
        terms = {"compare": True, "accept": ["old/one"], "waive": ["time/two"]}
        service.submit(targets=[H100.label], **terms)
        head = {
            "findings": (finding("kept"), replace(finding("new", CHECKED[1:]), kind="race")),
            "cases": (*CHECKED, "added/one"),
            "timings": timings(one=1.2, two=1.1, three=1),
            "baseline": Baseline(base, timings(one=1, two=1, three=1)),
            "disturbances": ("another process was on the GPU",),
        }
        service.report(service.claim(H100), H100, **head, packages={"gears": "1.1"})
        before = {
            "findings": (finding("kept"),),
            "cases": (*CHECKED, "old/one", "old/two"),
            "timings": timings(one=1, two=1, three=1),
        }
        service.report(service.claim(H100), H100, **before, packages={"gears": "1.0"})
        yield service


def test_every_form_tells_the_same_news(gate, snapshot):
    document = gate.get("/runs/1/verdict").json()
    with gate.database.reading() as session, show.out.capture() as terminal:
        result = compare_runs(session.get(Run, 2), session.get(Run, 1)).result
        show.show_comparison(result, "Base", "Head")
    page = BeautifulSoup(gate.http.get("/compare?head_run=1").text, "html.parser")
    news = page.select("main > h1, .heading h1, main > .notice, main > section:has(.findings)")
    forms = {
        "terminal": "\n".join(line.rstrip() for line in terminal.get().splitlines()),
        "comment": markdown([document], "https://copyhunt.example"),
        "junit": parseString(junit([document])).toprettyxml(indent=" "),
        "page": "\n".join(" ".join(each.get_text(" ").split()) for each in news),
    }
    for name, text in forms.items():
        assert text == snapshot(name=name)
        for item in document["news"]:
            assert item["label"] in text, name
            assert item["finding"] or item["text"] in text, name


def test_a_comment_stays_within_githubs_limit(gate):
    document = gate.get("/runs/1/verdict").json()
    long = {"case": "x" * 1000, "unit": "y" * 1000}
    document["cases"] = [document["cases"][0] | long] * 500
    document["news"] = [item | {"text": "z" * 1000} for item in document["news"]] * 100
    for targets in (1, 8, 64):
        assert len(markdown([document] * targets, "https://copyhunt.example")) < 65_536


def test_a_change_from_zero_has_no_ratio_and_a_useless_interval_no_digits():
    ratio = 3 / 1e-12
    assert wording.finite_ratio(ratio) is None
    assert (wording.ratio_text(ratio), wording.change(1 / ratio)) == ("∞", "÷∞")
    assert wording.interval((1e-30, 1e42)) == "too few rounds"


@pytest.mark.parametrize(
    ("unit", "wanted", "factor"),
    [
        ("MB/s", "GB/s", 1e-3),
        ("GiB", "MiB", 1024),
        ("ops/ms", "ops/s", 1e3),
        ("TFLOPS", "GFLOPS", 1e3),
        ("ms/token", "us/token", 1e3),
        ("Gb/s", "GB/s", None),
        ("MB/s", "MB", None),
        ("misses", "isses", None),
    ],
)
def test_units_that_differ_only_in_scale(unit, wanted, factor):
    assert conversion_factor(unit, wanted) == (factor and pytest.approx(factor))
