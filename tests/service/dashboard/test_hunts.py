"""A hunt's page, in a real browser."""

from tests.service.dashboard.looking import texts


def test_a_hunt_with_no_runner_says_why_it_waits(page, world):
    good, bad = world.push(), world.push(fault="a")
    world.measure(good)
    request = {"project": "mine", "good": good, "bad": bad, "target": "V100"}
    assert world.service.post("/hunts", request, "submit").status_code == 202
    reason = "waits because no runner can take it: the nearest lacks the target V100."
    page.goto("/hunts/1")
    assert texts(page.locator(".notice")) == [f"Its next probe {reason}"]
    page.goto("/hunts")
    assert texts(page.locator("tbody .byline")) == [f"It {reason}"]
