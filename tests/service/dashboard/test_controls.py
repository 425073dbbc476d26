"""Buttons do what they say, also when the page or the sign-in has changed under them."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from copyhunt.model.job import PROTOCOL
from copyhunt.service.api.tokens import find_token
from copyhunt.service.store.models import Revision, now
from tests.service.dashboard.looking import check_accessibility, texts
from tests.subjects import copyhunt
from tests.world import H100

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def tolerant(browser, service):
    """A signed-in page on which a refusal or a failed request is no error."""
    with browser.new_context(base_url=service.url) as context:
        page = context.new_page()
        page.goto(f"/sign-in?token={service.tokens['submit']}")
        yield page


def statuses(service):
    return [run["status"] for run in service.get("/runs").json()["runs"][::-1]]


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_the_focus_stays_on_the_same_runs_button_when_the_queue_moves(service, repo, signed_in):
    service.submit(repo.commit())
    signed_in.goto("/fleet")
    signed_in.get_by_role("button", name="Cancel").focus()
    service.submit(repo.commit())
    expect(signed_in.get_by_role("button", name="Cancel")).to_have_count(2)
    with signed_in.expect_navigation():
        signed_in.keyboard.press("Enter")
    assert statuses(service) == ["cancelled", "queued"]


def test_back_and_start_is_the_same_hunt_and_ending_it_from_a_probe_takes_a_warning(
    world, signed_in
):
    world.pushes(2)
    signed_in.goto("/submit?good=main~2&bad=main&target=H100")
    for _ in range(2):
        signed_in.get_by_role("button", name="Start the hunt").click()
        signed_in.wait_for_url("**/hunts/1")
        signed_in.go_back()
    signed_in.goto("/fleet")
    signed_in.get_by_text("Cancel…").click()
    expect(signed_in.get_by_text("ends its whole hunt")).to_be_visible()
    assert world.hunts() == [("running", [])]
    with signed_in.expect_navigation():
        signed_in.get_by_role("button", name="End the hunt").click()
    assert world.hunts() == [("cancelled", [])]


def test_retry_opens_the_same_run_if_that_has_been_submitted_since(service, signed_in):
    service.submit()
    service.post("/runs/1/cancel", None, "submit")
    service.submit()
    signed_in.goto("/runs/1")
    signed_in.get_by_role("button", name="Retry").click()
    signed_in.wait_for_url("**/runs/2")
    assert statuses(service) == ["cancelled", "queued"]


@pytest.mark.parametrize(
    ("address", "label", "button"),
    [("/alerts/1", "Note", "Save"), ("/submit", "Revision", "Queue the run")],
)
def test_a_form_keeps_what_was_typed_when_its_sign_in_has_ended(
    world, tolerant, address, label, button
):
    world.measure(world.push(fault="a"))
    tolerant.goto(address)
    tolerant.get_by_label(label, exact=True).fill("a & é")
    with world.service.database.writing() as session:
        find_token(session, world.service.tokens["submit"]).expires_at = now()
    tolerant.get_by_role("button", name=button).click()
    sign_in(tolerant, world.service.tokens["read"])
    expect(tolerant.get_by_role("alert")).to_contain_text("needs the submit scope")
    sign_in(tolerant, world.service.tokens["admin"])
    expect(tolerant.get_by_role("textbox", name=label, exact=True)).to_have_value("a & é")


def test_a_read_token_is_told_why_it_cannot_cancel(service, tolerant):
    service.submit()
    tolerant.goto(f"/sign-in?token={service.tokens['read']}&back=/runs/1")
    tolerant.get_by_role("link", name="Use a submit token to cancel").click()
    sign_in(tolerant, service.tokens["read"])
    expect(tolerant.get_by_role("alert")).to_contain_text("the token has read")


def test_after_signing_out_back_shows_nothing_private(service, tolerant):
    service.finish("main")
    tolerant.goto("/runs/1")
    tolerant.goto("/runs")
    tolerant.get_by_role("button", name="Sign out").click()
    tolerant.wait_for_url("**/sign-in")
    for _ in range(2):
        tolerant.go_back()
        expect(tolerant.locator("h1")).to_have_text("Sign in")


def test_a_live_page_says_when_the_service_is_down(service, tolerant):
    service.submit()
    tolerant.goto("/runs/1")
    tolerant.route("**/runs/1", lambda route: route.abort())
    expect(tolerant.get_by_text("The service does not answer")).to_be_visible()
    tolerant.unroute("**/runs/1")
    expect(tolerant.get_by_text("The service does not answer")).to_be_hidden()


def test_an_idle_fleet_shows_a_new_runner_and_a_run_says_whom_that_serves(service, repo, page):
    service.add_project(repo, "other")
    page.goto("/fleet")
    claim = {"runner": "newcomer", "target": {"name": "host"}, "project": "other"}
    service.post("/leases", claim | {"protocol": PROTOCOL}, "runner")
    expect(page.locator("#runners")).to_contain_text("newcomer")
    page.goto(f"/runs/{service.submit()[0]}")
    expect(page.get_by_text("serves only other projects")).to_be_visible()


def test_a_target_in_two_spellings_is_one_run_and_one_column(service, signed_in):
    for targets in ("v100, V100", "v100"):
        signed_in.goto(f"/submit?revision=main&target={targets}")
        signed_in.get_by_role("button", name="Queue the run").click()
        signed_in.wait_for_url("**/runs/1")
    signed_in.goto("/")
    assert texts(signed_in.locator("th[scope=colgroup]")) == ["V100"]


def test_uncommitted_work_has_the_date_of_its_run(service, repo, page):
    (repo.path / "copyhunt.toml").write_text(
        '[[tests]]\nname = "t"\ncommand = "true"\nsanitize = false\n'
    )
    copyhunt("run", "--repo", repo.path, "--device", "host")
    with service.database.reading() as session:
        dated = session.scalar(select(Revision.committed_at).filter_by(kind="uncommitted"))
    assert now() - dated < timedelta(hours=1)
    page.goto("/")
    expect(page.locator("tbody th").first).to_contain_text("just now")


def test_a_reviewer_waives_a_slowdown_and_no_more(world, signed_in):
    def gate(**change):
        signed_in.goto(f"/compare?head_run={world.measure(world.push(**change))}")
        return texts(signed_in.locator("#verdict"))[0]

    world.measure(world.push())
    world.git("switch", "--create", "topic")
    assert gate(one=1.05) == "✗ Worse"
    check_accessibility(signed_in)
    signed_in.get_by_label("Why").fill("It fixes <b>a race</b>")
    signed_in.get_by_role("button", name="Waive").click()
    expect(signed_in.locator("#verdict")).to_contain_text("Nothing got worse")
    expect(signed_in.locator("#waive")).to_contain_text("submit waived")
    expect(signed_in.locator("#waive")).to_contain_text("It fixes <b>a race</b>")
    assert [gate(one=1.1), gate(one=1.05, fault="a"), gate(fault="")] == [
        "✗ Worse",
        "✗ Worse",
        "✓ Nothing got worse",
    ]
    world.git("switch", "main")
    world.git("merge", "--no-ff", "--no-gpg-sign", "--message=Merge", "topic")
    world.service.submit("main", targets=[H100.label])
    world.work()
    signed_in.goto("/")
    expect(signed_in.locator("h1")).to_have_text("No open alerts")
    assert world.alerts() == []
