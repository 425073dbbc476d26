"""Finds the definitions behind a run's timed cases, of which the store holds only the names."""

from contextlib import suppress
from functools import lru_cache

from copyhunt.analysis.traits import Traits, traits_in_name, traits_of
from copyhunt.config.file import FILE_NAME, parse_config
from copyhunt.config.workloads import BUILDERS, timed_cases
from copyhunt.git import Repository
from copyhunt.service.store.models import Revision
from copyhunt.support.errors import InputError


def case_traits(revision: Revision, names: list[str]) -> dict[str, Traits]:
    project, defined = revision.project, {}
    if project.repository and any(name.startswith("project/") for name in names):
        with suppress(InputError):
            text = Repository(project.repository).read(revision.name, FILE_NAME) or project.config
            defined = {
                case.name: traits_of(case) for case in parse_config(text or "").project_cases
            }
    return {name: defined.get(name) or _without_config(name) for name in names}


@lru_cache(maxsize=10_000)
def _without_config(name: str) -> Traits:
    workload = name.removeprefix("time/")
    if workload != name and workload in BUILDERS:
        return traits_of(next(timed_cases([workload])))
    return traits_in_name(name)
