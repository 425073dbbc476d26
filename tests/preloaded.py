"""What the fork server imports once, for all the commands that the tests run."""

import gc
import os
from importlib import import_module

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # threads do not survive a fork
for name in (
    *("copyhunt.cli", "copyhunt.cli.local.hunts", "copyhunt.dashboards"),
    *("copyhunt.service.api.app", "copyhunt.service.api.server", "tests.forked"),
    *("alembic.command", "httpx", "httpcore", "ruptures", "scipy.stats"),
):
    import_module(name)
import_module("sqlalchemy.orm").configure_mappers()
gc.freeze()  # or each fork's collector would touch, and so copy, every page
