"""Takes the secrets out of a report. All text that a run stores passes through here."""

from copyhunt.home import secret_values
from copyhunt.model.report import Report
from copyhunt.support.masking import masked

# Our own words and numbers, of which a secret could be a part only by chance.
_NOT_USERS_TEXT = frozenset(
    {
        *("revision", "suite", "target", "coverage", "settings", "config_digest", "smallest"),
        *("kind", "status", "outcome", "detector", "fingerprint", "digest", "call", "device"),
        "line_digests",
    }
)


def without_secrets(report: Report, repository: str | None = None) -> Report:
    """A runner and the service each know secrets of their own, so both call this."""
    return masked(report, secret_values(repository), keep=_NOT_USERS_TEXT)
