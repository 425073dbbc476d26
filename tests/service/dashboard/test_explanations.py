"""A recorded explanation on its way from a runner to the pages, the message and the comment."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from copyhunt.analysis.explaining.explanations import explain
from copyhunt.output.gate_files import markdown
from copyhunt.service.alerts.notifications import compose
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import open_database
from copyhunt.service.store.models import Message
from tests.recordings import recorded
from tests.service.dashboard.looking import MARKUP, check_on_a_phone_by_keyboard, texts
from tests.world import World

SUMMARY = (
    "`triple_kernel` takes 2.8 times as long, 22.2 µs against 8.06 µs. "
    "Its loads went from 16 bytes to 2 (ops.py:11)."
)


class TracingWorld(World):
    """Each explanation names the two commits that were traced for it."""

    def _report(self, job):
        report, against = super()._report(job), job["against"]
        if against and against["explains"]:
            details = (against["revision"], job["revision"], MARKUP)
            explanation = explain(recorded("triton-triple"))
            report["explanations"] = (replace(explanation, cases=("time/one",), details=details),)
        return report


@pytest.fixture
def world(service, repo):
    return TracingWorld(service, repo)


def test_a_hunt_keeps_the_explanation_of_its_culprits_own_step(page, world):
    world.measure("main")
    parent, culprit = world.pushes(3)[-1], world.push(one=2.5)
    world.measure(world.pushes(3)[-1])
    [cause] = world.service.get("/hunts/1").json()["causes"]
    [explanation] = cause["explanations"]
    assert (explanation["summary"], explanation["details"][:2]) == (SUMMARY, [parent, culprit])
    assert world.alerts("explanations") == [([explanation],)]
    assert sum(job["against"]["explains"] for job in world.jobs if job["against"]) == 2

    for address in ("/alerts/1", "/hunts/1"):
        page.goto(address)
        assert texts(page.locator(".explanation p")) == [
            SUMMARY.replace("`", ""),
            parent,
            culprit,
            MARKUP,
        ]
    assert texts(page.get_by_label("Kernels").locator("tbody tr")) == [
        "triple_kernel before 1 8.06 µs 4,096 128 16 0 0 100%",
        "triple_kernel after 1 22.2 µs 4,096 128 18 0 0 100% 95%",
    ]
    page.get_by_text("Machine code of").click()
    for tag, load in (("del", "LDG.E.128"), ("ins", "LDG.E.U16")):
        assert any(load in line for line in texts(page.locator(f".explanation {tag}")))
    check_on_a_phone_by_keyboard(page)

    compose(database := open_database(), Settings(notify="json://127.0.0.1:9"))
    with database.reading() as session:
        assert (
            f"Why time/one got slower:\n  {SUMMARY}" in session.scalars(select(Message.body)).one()
        )


def test_a_gate_explains_only_what_is_slower(world):
    world.git("switch", "--create", "topic")
    for factor, count in ((1, 0), (2.5, 1)):
        world.push(one=factor)
        verdict = world.service.get(f"/runs/{world.measure('topic')}/verdict").json()
        assert len(verdict["explanations"]) == count
    assert "**Why** `time/one` **got slower:** `'triple_kernel' takes" in markdown([verdict], "")
    address = f"/compare?base_run={verdict['base']['id']}&head_run={verdict['head']['id']}"
    assert "Why time/one got slower" in world.service.http.get(address).text
