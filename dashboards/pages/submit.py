"""The forms that queue a run and start a hunt."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request, Response
from pydantic import ValidationError

from copyhunt.analysis.hunts import DEFAULT_BUDGET, MAX_BUDGET
from copyhunt.config.suites import DEFAULT_SUITE, SUITES
from copyhunt.dashboards.links import link
from copyhunt.dashboards.routing import go_to, page_router
from copyhunt.dashboards.visit import Visit, Writer
from copyhunt.service.api.access import Store
from copyhunt.service.errors import status_of
from copyhunt.service.hunts.hunt_requests import HuntRequest, request_hunt
from copyhunt.service.jobs.fleet import known_targets
from copyhunt.service.jobs.submitting import RunRequest, submit
from copyhunt.support.errors import InputError

router = page_router()

_BLANK = dict.fromkeys(("project", "revision", "base", "good", "bad", "target", "cases"), "")
_BLANK |= {"overlay": "", "overlay_from": ""}
_BLANK |= {"suite": DEFAULT_SUITE, "budget": str(DEFAULT_BUDGET), "seek": "the culprit"}
_NO_CHOICE = ("", "any", "all")


async def _typed(request: Request) -> dict[str, str]:
    """As text, so that a form with a mistake comes back as it was filled in."""
    given = await request.form() if request.method == "POST" else request.query_params
    return {name: str(given.get(name, blank)).strip() for name, blank in _BLANK.items()}


_Typed = Annotated[dict[str, str], Depends(_typed)]


@router.get("/submit")
def submit_page(visit: Visit, typed: _Typed) -> Response:
    return _forms(visit, typed)


@router.post("/sign-in/from-submit")
def sign_in_and_come_back(typed: _Typed) -> Response:
    """Needs no token: it only carries what was typed through the sign-in page."""
    return go_to(link("/sign-in", back=link("/submit", **typed), scope="submit"))


@router.post("/runs")
def submit_run(token: Writer, visit: Visit, store: Store, typed: _Typed) -> Response:
    def queue() -> str:
        request = RunRequest(
            project=typed["project"],
            revision=typed["revision"],
            suite=typed["suite"],
            targets=_choices(typed["target"].split(",")),
            base=typed["base"] or None,
        )
        numbers = submit(
            store, request, token.name, join_waiting=True
        )  # so a double click queues once
        return f"/runs/{numbers[0]}" if len(numbers) == 1 else link("/", project=request.project)

    return _attempt(visit, typed, queue)


@router.post("/hunts")
def start_hunt(token: Writer, visit: Visit, store: Store, typed: _Typed) -> Response:
    def start() -> str:
        fields = {name: typed[name] for name in ("project", "good", "bad", "suite", "budget")}
        target = None if typed["target"].lower() in _NO_CHOICE else typed["target"]
        cases = _choices(typed["cases"].splitlines())
        asked: dict[str, object] = {**fields, "target": target, "cases": cases}
        asked["overlay"] = [
            path for line in typed["overlay"].splitlines() if (path := line.strip())
        ]
        asked["overlay_from"] = typed["overlay_from"] or None
        asked["fixed"] = typed["seek"] == "the fix"
        number = request_hunt(store, HuntRequest.model_validate(asked), join_running=True)
        return f"/hunts/{number}"

    return _attempt(visit, typed, start)


def _choices(parts: list[str]) -> list[str]:
    """Empty if they leave nothing out."""
    named = [part.strip() for part in parts if part.strip()]
    return [] if any(name.lower() in _NO_CHOICE for name in named) else named


def _attempt(visit: Visit, typed: dict[str, str], action: Callable[[], str]) -> Response:
    try:
        return go_to(action())
    except InputError as error:
        return _forms(visit, typed, error)
    except ValidationError as error:
        problem = error.errors()[0]
        return _forms(visit, typed, InputError(problem["msg"], str(problem["loc"][0])))


def _forms(visit: Visit, typed: dict[str, str], problem: InputError | None = None) -> Response:
    if not (project := visit.project(typed["project"])):
        return visit.show("empty.html", None)
    return visit.show(
        "submit.html",
        project,
        status_of(problem) if problem else 200,
        typed=typed,
        problem=problem,
        suites=list(SUITES),
        targets=[target.label for target in known_targets(visit.session)],
        max_budget=MAX_BUDGET,
    )
