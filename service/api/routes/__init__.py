"""The REST API."""

from copyhunt.service.api.routes import (
    alerts,
    fleet,
    hunts,
    leases,
    projects,
    results,
    runs,
    status,
    uploads,
    waivers,
)

ROUTERS = [
    m.router
    for m in (projects, runs, waivers, results, alerts, hunts, uploads, fleet, leases, status)
]
