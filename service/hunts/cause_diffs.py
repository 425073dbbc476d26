"""The changes that a hunt has blamed, as its page shows them."""

from contextlib import suppress
from dataclasses import dataclass

from copyhunt.git import Repository
from copyhunt.git.changes import log_between
from copyhunt.git.diffs import FileDiff, diff_between, diff_of
from copyhunt.model.merged_ranges import Bump, Change
from copyhunt.service.hunts.positions import point_at
from copyhunt.service.store.models import Hunt
from copyhunt.support.errors import InputError

LOG_LENGTH = 50
_DIFFS_SHOWN = 3


@dataclass(frozen=True)
class SubmoduleChanges:
    bump: Bump
    log: list[tuple[str, ...]]  # as `log_between` gives it, with one more if it is cut
    files: list[FileDiff] | None


def culprit_diffs(hunt: Hunt, culprits: list[Change]) -> dict[Change, list[FileDiff] | None]:
    """None where git no longer has the commit."""
    addresses = {
        bump.path: bump.address for each in hunt.merged_ranges.contents for bump in each.bumps
    }
    addresses[""] = hunt.bad.project.repository or ""
    diffs: dict[Change, list[FileDiff] | None] = dict.fromkeys(culprits[:_DIFFS_SHOWN])
    for change in diffs:
        with suppress(InputError):
            diffs[change] = diff_of(Repository(addresses[change.submodule]), change.commit)
    return diffs


def submodule_changes(hunt: Hunt) -> list[SubmoduleChanges]:
    """Of the submodules that were moved by a culprit, or by a commit that brought one in."""
    blamed = {change for cause in hunt.causes for change in (*cause.culprits, *cause.through)}
    bumps = [
        bump
        for commit in hunt.merged_ranges.contents
        for bump in commit.bumps
        if point_at(hunt, commit.position).change in blamed
    ]
    return [_read(bump) for bump in bumps[:_DIFFS_SHOWN]]


def _read(bump: Bump) -> SubmoduleChanges:
    with suppress(InputError):
        repository = Repository(bump.address)
        log = log_between(repository, bump.old, bump.new, LOG_LENGTH + 1)
        return SubmoduleChanges(bump, log, diff_between(repository, bump.old, bump.new))
    return SubmoduleChanges(bump, [], None)
