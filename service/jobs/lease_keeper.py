"""Takes jobs back from silent runners, but never for a silence that was the service's own."""

import time
from math import inf

from copyhunt.service.jobs import leases
from copyhunt.service.store.database import Database

_LONGEST_SWEEP_SECONDS = 5


class LeaseKeeper:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._swept_at = -inf
        self.sweep_seconds = min(_LONGEST_SWEEP_SECONDS, lease_seconds / 6)

    def sweep(self) -> None:
        """Call it every `sweep_seconds`.

        If a sweep was missed or the store has failed, heartbeats and reports may have been too,
        so every lease starts afresh.
        """
        with self._database.writing() as session:
            began_at = time.monotonic()
            is_late = began_at - self._swept_at > 3 * self.sweep_seconds
            if is_late or self._database.health.failed_at > self._swept_at:
                leases.extend_leases(session, self._lease_seconds)
            else:
                leases.expire_leases(session)
        self._swept_at = began_at
