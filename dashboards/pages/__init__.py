"""One module for each kind of page."""

from copyhunt.dashboards.pages import (
    alerts,
    cases,
    compare,
    findings,
    fleet,
    hunts,
    overview,
    runs,
    sign_in,
    submit,
)

ROUTERS = [
    module.router
    for module in (overview, compare, cases, runs, findings, hunts, alerts, fleet, submit, sign_in)
]
