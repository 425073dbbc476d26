"""Reads from git what is inside a blamed commit, and lays it out as lines to search."""

from dataclasses import dataclass, field, replace
from posixpath import join

from copyhunt.git import Commit, Repository
from copyhunt.git.changes import ChangedPath, changed_paths, line_from_fork, parents_of
from copyhunt.git.submodules import submodule_at
from copyhunt.model.job import Pin
from copyhunt.model.merged_ranges import (
    Bump,
    Change,
    CommitContents,
    InnerLine,
    MergedRanges,
    Point,
)
from copyhunt.support.errors import InputError

_MAX_FILES, _MAX_BUMPS = 200, 10  # of one commit


@dataclass
class ContentsReader:
    project_address: str
    merged_ranges: MergedRanges
    branches: list[list[Commit]] = field(default_factory=list)  # the project's, newest first

    def read(self, parent: Point, point: Point, position: int) -> None:
        holder = self.merged_ranges.line_at(position)
        found, address = CommitContents(position), holder.address if holder else None
        try:
            found = self._look_inside(found, parent.change.commit, point, address)
        except (InputError, OSError) as error:
            found = replace(found, problem=_problem("git cannot look inside it", error))
        contents = (*self.merged_ranges.contents, found)
        self.merged_ranges = replace(self.merged_ranges, contents=contents, unread=())

    def _look_inside(
        self, found: CommitContents, old: str, point: Point, address: str | None
    ) -> CommitContents:
        repository, new = Repository(address or self.project_address), point.change.commit
        changes, folder = changed_paths(repository, old, new), point.change.submodule
        files = tuple(join(folder, change.path) for change in changes[:_MAX_FILES])
        found = replace(found, files=files)
        others = [parent for parent in parents_of(repository, new) if parent != old]
        for other in others:
            try:
                commits = line_from_fork(repository, old, other)
            except InputError as error:
                found = replace(found, problem=_problem("the merge cannot be searched", error))
            else:
                found = self._with_line(found, point, folder, commits, address, is_merged=True)
        bumps = [change for change in changes if change.is_bump]
        for other in others if bumps else ():  # a bump that a branch made is found in that branch
            differing = {change.path for change in changed_paths(repository, other, new)}
            bumps = [bump for bump in bumps if bump.path in differing]
        for bump in bumps[:_MAX_BUMPS]:
            found = self._with_bump(found, repository, point, bump)
        if len(bumps) > _MAX_BUMPS:
            problem = f"only the first {_MAX_BUMPS} of its submodules were searched"
            found = replace(found, problem=problem)
        return found

    def _with_bump(
        self, found: CommitContents, repository: Repository, point: Point, bump: ChangedPath
    ) -> CommitContents:
        path = join(point.change.submodule, bump.path)
        try:
            submodule = submodule_at(repository, point.change.commit, bump.path, bump.new)
            if submodule is None:  # no checkout has it
                return found
            bumps = (*found.bumps, Bump(path, submodule.address, bump.old, bump.new))
            found = replace(found, bumps=bumps)
            commits = line_from_fork(submodule, submodule.resolve(bump.old), bump.new)
        except InputError as error:
            return replace(found, problem=_problem(f"{path} cannot be searched", error))
        if len(commits) == 1:
            return replace(found, problem=f"it moves {path} back to an older commit")
        return self._with_line(found, point, path, commits, submodule.address, is_merged=False)

    def _with_line(
        self,
        found: CommitContents,
        holder: Point,
        submodule: str,
        commits: list[Commit],
        address: str | None,
        *,
        is_merged: bool,
    ) -> CommitContents:
        points = [_point(holder, Change(c.sha, c.title, c.author, submodule)) for c in commits]
        if not is_merged:  # the holder has this commit already, so its build serves
            points[-1] = replace(holder, change=points[-1].change)
        if not submodule:
            self.branches.append(commits[::-1])
        first = self.merged_ranges.first + len(self.merged_ranges.points)
        self.merged_ranges = replace(
            self.merged_ranges, points=(*self.merged_ranges.points, *points)
        )
        line = InnerLine(first, first + len(points) - 1, is_merged, address)
        return replace(found, lines=(*found.lines, line))


def _point(holder: Point, change: Change) -> Point:
    if not change.submodule:
        return Point(change, change.commit)
    others = (pin for pin in holder.pins if pin.path != change.submodule)
    return Point(change, holder.revision, (*others, Pin(change.submodule, change.commit)))


def _problem(what: str, error: Exception) -> str:
    return f"{what}: {' '.join(str(error).split())[:500]}"
