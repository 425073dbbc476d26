"""What a review reads, what it locks, and what others may do meanwhile."""

import pytest
from sqlalchemy import select

from benchmarks.made_up_reports import as_a_runner_sends
from copyhunt.analysis.alerts import speed_review
from copyhunt.model.report import Check, Report
from copyhunt.service.alerts import notifications, snapshots
from copyhunt.service.alerts.alerts import triage
from copyhunt.service.alerts.reviews import review_faults, review_speed
from copyhunt.service.jobs.uploads import store_upload
from copyhunt.service.projects.projects import add_project
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import open_database
from copyhunt.service.store.models import Alert, Hunt, Probe
from tests.service.jobs.test_queue import timing
from tests.world import CHECKED, H100, finding


class Branch:
    """Stores runs with no service, so that a test can watch their reviews."""

    def __init__(self, repo):
        self.repo, self.database = repo, open_database()
        self.first = repo.commit()
        with self.database.writing() as session:
            add_project(session, "mine", str(repo.path))

    def store(self, faults="", seconds=1, commit=None):
        report = Report(
            commit or self.repo.commit(),
            "quick",
            0,
            H100,
            checks=(Check("values", "clean"), Check("memcheck", "faults" if faults else "clean")),
            findings=tuple(map(finding, faults)),
            cases=CHECKED,
            timings=(timing(seconds),),
        )
        store_upload(self.database, "mine", as_a_runner_sends(report), is_partial=False)

    def review(self, *arguments, **keywords):
        self.store(*arguments, **keywords)
        review_faults(self.database)
        review_speed(self.database)

    def all(self, column):
        with self.database.reading() as session:
            return session.scalars(select(column)).all()


@pytest.fixture
def branch(repo):
    return Branch(repo)


def spy_on(monkeypatch, module, name, before=lambda calls: None):
    calls, original = [], getattr(module, name)

    def spy(*arguments):
        calls.append(arguments)
        before(calls)
        return original(*arguments)

    monkeypatch.setattr(module, name, spy)
    return calls


def test_an_old_fault_is_traced_again_only_when_a_run_may_give_it_a_good_end(branch, monkeypatch):
    for _ in range(10):
        branch.review("a")
    loaded = spy_on(monkeypatch, snapshots, "load_outline")
    branch.review("a")
    assert (len(loaded), branch.all(Alert.hunt_id)) == (4, [None])
    branch.review(commit=branch.first)
    assert branch.all(Alert.hunt_id) == [1]


def test_a_step_that_has_its_hunt_is_not_searched_for_again(branch, monkeypatch):
    searches = spy_on(monkeypatch, speed_review, "change_points")
    for seconds in [1] * 6 + [2] * 4:
        branch.review(seconds=seconds)
    assert (len(searches), branch.all(Hunt.status)) == (0, ["running"])


def test_a_review_leaves_the_lock_free_and_heeds_a_triage(either_database, branch, monkeypatch):
    def triage_once(calls):
        if len(calls) == 1:
            with branch.database.writing() as session:
                triage(session, session.get_one(Alert, 1), "someone", "expected", "")

    branch.review("a")
    branch.store(commit=branch.first)  # which would start the alert's hunt
    spy_on(monkeypatch, snapshots, "load_outline", triage_once)
    review_faults(branch.database)
    assert (branch.all(Alert.state), branch.all(Hunt.id)) == (["expected"], [])


def test_many_alerts_are_raised_hunted_and_fixed_together(either_database, branch):
    branch.review()
    branch.review("abc")
    assert (branch.all(Alert.hunt_id), branch.all(Alert.run_id)) == ([1] * 3, [2] * 3)
    branch.review()
    with branch.database.reading() as session:
        alerts = session.scalars(select(Alert)).all()
        assert [(alert.state, len(alert.notes)) for alert in alerts] == [("fixed", 1)] * 3


def test_a_long_message_is_split_at_the_limit_of_its_service(branch, webhook):
    branch.review([letter * 200 for letter in "abcdefghijklmnopqrstuvwxyz"])
    settings = Settings(notify=f"mmost://127.0.0.1:{webhook.server_port}/token")
    notifications.compose(branch.database, settings)
    assert notifications.send_due(branch.database, settings) == 0
    texts = [message["text"] for message in webhook.messages]
    assert (len(texts), max(map(len, texts)) <= 4000) == (2, True)  # Mattermost's limit
    assert ("26 new alerts" in texts[0], texts[1].endswith("And 6 more.")) == (True, True)


@pytest.mark.parametrize(
    ("rule", "aspect"),
    [("fault_review.review_faults", "faults"), ("speed_review.review_speed", "speed")],
)
def test_a_review_that_fails_is_an_alert_until_one_works(branch, monkeypatch, rule, aspect):
    with monkeypatch.context() as patch:
        patch.setattr(f"copyhunt.analysis.alerts.{rule}", lambda snapshot: 1 / 0)
        branch.review()
    [title] = branch.all(Alert.title)
    assert title.startswith(f"Run 1 could not be reviewed for {aspect}: ZeroDivisionError")
    branch.review()
    assert branch.all(Alert.state) == ["fixed"]


def test_a_hunt_that_cannot_go_on_ends_with_an_alert(branch, monkeypatch):
    monkeypatch.setattr("copyhunt.service.alerts.reviews.next_step", lambda hunt: 1 / 0)
    branch.review()
    branch.review("a")
    assert branch.all(Hunt.status) == ["inconclusive"]
    assert branch.all(Alert.kind) == ["finding", "not_checked"]


def test_a_review_that_is_always_overtaken_gives_the_same_answer(branch, monkeypatch):
    branch.review()
    monkeypatch.setattr("copyhunt.service.alerts.reviews._premises", lambda *_: object())
    branch.review("ab")
    assert (branch.all(Alert.hunt_id), branch.all(Probe.hunt_id)) == ([1, 1], [1])
