"""A hunt's page, in a real browser."""

from tests.histories import SUBMODULE
from tests.service.dashboard.looking import check_accessibility, texts
from tests.service.hunts.test_inside import HistoryWorld


def test_a_hunt_with_no_runner_says_why_it_waits(page, world):
    good, bad = world.push(), world.push(fault="a")
    world.measure(good)
    request = {"project": "mine", "good": good, "bad": bad, "target": "V100"}
    assert world.service.post("/hunts", request, "submit").status_code == 202
    reason = "waits because no runner can take it: the nearest lacks the target V100."
    page.goto("/hunts/1")
    assert texts(page.locator(".notice:visible")) == [f"Its next probe {reason}"]
    page.goto("/hunts")
    assert texts(page.locator("tbody .byline")) == [f"It {reason}"]


def test_a_culprit_inside_a_submodule(page, service, repo):
    world = HistoryWorld(service, repo, 4, {"one": 3})
    guilty = world.blame_a_submodules_commit()
    [cause] = world.hunt()["causes"]
    page.goto("/hunts?project=random")
    assert texts(page.locator("tbody .byline code")) == [f"{SUBMODULE}@{guilty.sha[:10]}"]
    page.goto("/hunts/1")
    assert texts(page.locator(".guilty")) == [
        f"{SUBMODULE}@{guilty.sha[:10]} {guilty.name} Ada · diff"
    ]
    assert len(texts(page.locator(".through"))) == len(cause["through"])
    assert texts(page.locator(".cause li"))[0].endswith("µs, 3.0 times slower")
    assert texts(page.locator(".cause .command pre")) == [cause["command"]]
    assert texts(page.locator(f"#diff-{guilty.sha[:10]} summary code")) == [guilty.name]
    assert guilty.sha[:10] in texts(page.locator(".submodule .commits code"))
    assert guilty.name in texts(page.locator(".submodule summary code"))
    check_accessibility(page)
    page.locator(".probes a[href^='/runs/']").last.click()
    assert texts(page.locator(".heading .tag"))[-1].startswith(f"{SUBMODULE}@")
