"""The forms, used in ways that a new user tries."""

import pytest

from copyhunt.git import git
from copyhunt.model.report import HOST
from tests.world import H100

expect = pytest.importorskip("playwright.sync_api").expect


def queued(service, key):
    return [run[key] for run in service.get("/runs").json()["runs"][::-1]]


def test_going_back_and_submitting_again_takes_the_new_commit(service, repo, signed_in):
    def submit(number):
        signed_in.locator("#run").get_by_label("Revision").fill("main")
        signed_in.get_by_role("button", name="Queue the run").click()
        signed_in.wait_for_url(f"**/runs/{number}")
        signed_in.go_back()

    old = repo.commit()
    signed_in.goto("/submit")
    submit(1)
    submit(1)  # it still waits
    new = repo.commit()
    submit(2)
    service.post("/runs/2/cancel", None, "submit")
    submit(3)
    assert queued(service, "revision") == [old, new, new]


@pytest.mark.usefixtures("_public_reads")
@pytest.mark.parametrize("control", ["Sign in to start the hunt", "Sign in"])
def test_signing_in_keeps_what_was_typed(service, page, control):
    typed = {"Good revision": "v1 & é", "Cases": "cast/*\ntime/*", "Most probes": "7"}
    page.context.clear_cookies()
    page.goto("/submit")
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    page.get_by_text(control, exact=True).click()
    page.get_by_label("Token").fill(service.tokens["submit"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Start the hunt", exact=True)).to_be_visible()
    assert {label: page.get_by_label(label).input_value() for label in typed} == typed


def test_a_list_of_targets_is_a_run_for_each_and_no_hunt(browser, service, repo):
    repo.commit()
    with browser.new_context(base_url=service.url) as context:  # `page` would fail on the 422
        page = context.new_page()
        page.goto(f"/sign-in?token={service.tokens['submit']}")
        page.goto("/submit?revision=main&target=host, V100")
        page.get_by_role("button", name="Queue the run").click()
        page.wait_for_url("**/?project=mine")
        assert queued(service, "requested_target") == ["host", "V100"]
        page.goto("/submit?good=main~&bad=main&target=host, V100")
        page.get_by_role("button", name="Start the hunt").click()
        expect(page.get_by_role("alert")).to_contain_text("names more than one target")
    assert service.get("/hunts").json()["hunts"] == []


def test_the_words_any_and_all_mean_what_they_say(world, signed_in):
    world.push()
    world.service.claim(HOST), world.service.claim(H100)
    signed_in.goto("/submit?good=main~&bad=main&target=Any&cases=all")
    offered = signed_in.locator("#targets option").evaluate_all("all => all.map(o => o.value)")
    assert set(offered) == {HOST.label, H100.label}
    signed_in.get_by_role("button", name="Start the hunt").click()
    signed_in.wait_for_url("**/hunts/1")
    assert world.service.claim(HOST)["job"]["options"]["cases"] == []


def test_a_hunt_takes_a_new_test_from_a_branch(service, repo, signed_in):
    repo.commit()
    git("switch", "--create", "topic", cwd=repo.path)
    topic = repo.commit(files={"tests/test_new.py": "", "my bench.py": ""})
    git("switch", "main", cwd=repo.path)
    signed_in.goto("/submit?good=main~&bad=main&target=host")
    signed_in.get_by_label("Overlay").fill("tests/\nmy bench.py\n")
    signed_in.get_by_label("Taken from").fill("topic")
    signed_in.get_by_role("button", name="Start the hunt").click()
    signed_in.wait_for_url("**/hunts/1")
    overlay = service.claim()["job"]["options"]["overlay"]
    assert overlay == {"revision": topic, "paths": ["my bench.py", "tests"]}
