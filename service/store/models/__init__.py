"""The tables. A change here needs a migration."""

from copyhunt.model.alerts import AlertKind, AlertState
from copyhunt.service.store.models.alerts import (
    Alert,
    Blame,
    Hunt,
    HuntStatus,
    Message,
    Note,
    Probe,
)
from copyhunt.service.store.models.base import Base, now, numbered
from copyhunt.service.store.models.fleet import Night, PastLease, Runner, Scope, Submission, Token
from copyhunt.service.store.models.projects import (
    Branch,
    FoundCase,
    Project,
    Revision,
    RevisionKind,
)
from copyhunt.service.store.models.runs import (
    OF_ITS_REVISION,
    LevelSet,
    Origin,
    PackageSet,
    QueueEntry,
    Result,
    Run,
    RunStatus,
    StoredFinding,
)
from copyhunt.service.store.models.waivers import StoredWaiver
