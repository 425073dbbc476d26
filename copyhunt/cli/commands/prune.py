"""`prune`: makes the store smaller."""

from datetime import timedelta
from typing import Annotated

import typer

from copyhunt.cli.output import AsJson, answer
from copyhunt.wording import counted


def prune(
    older_than: Annotated[
        int, typer.Option(metavar="DAYS", min=0, max=100_000, help="Leave newer runs as they are.")
    ],
    as_json: AsJson = False,
) -> None:
    """Drop old logs, raw samples and the runs of closed branches. Histories and alerts stay."""
    from copyhunt.service.housekeeping import pruning
    from copyhunt.service.store.database import open_database
    from copyhunt.service.store.models import now

    pruned = pruning.prune(open_database(), now() - timedelta(days=older_than))
    removed, thinned = counted(pruned.removed_runs, "run"), counted(pruned.thinned_runs, "run")
    text = f"Removed {removed} of closed branches, and the logs and raw samples of {thinned}."
    answer(vars(pruned), text, as_json=as_json)
