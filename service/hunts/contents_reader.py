"""Reads from git what is inside a blamed commit, and lays it out as lines to search."""

from dataclasses import dataclass, field, replace
from posixpath import join

from copyhunt.git import Commit, Repository
from copyhunt.git.changes import ChangedPath, changed_paths, line_from_fork, parents_of
from copyhunt.git.submodules import submodule_at
from copyhunt.model.job import Pin
from copyhunt.model.merged_ranges import Bump, Change, InnerLine, Interior, Opening, Point
from copyhunt.support.errors import InputError

_MAX_FILES, _MAX_BUMPS = 200, 10  # of one commit


@dataclass
class Opener:
    project_address: str
    interior: Interior
    branches: list[list[Commit]] = field(default_factory=list)  # the project's, newest first

    def open(self, parent: Point, point: Point, position: int) -> None:
        holder = self.interior.line_at(position)
        opening, address = Opening(position), holder.address if holder else None
        try:
            opening = self._read(opening, parent.change.commit, point, address)
        except (InputError, OSError) as error:
            opening = replace(opening, problem=_problem("git cannot look inside it", error))
        openings = (*self.interior.openings, opening)
        self.interior = replace(self.interior, openings=openings, unopened=())

    def _read(self, opening: Opening, old: str, point: Point, address: str | None) -> Opening:
        repository, new = Repository(address or self.project_address), point.change.commit
        changes, folder = changed_paths(repository, old, new), point.change.submodule
        files = tuple(join(folder, change.path) for change in changes[:_MAX_FILES])
        opening = replace(opening, files=files)
        others = [parent for parent in parents_of(repository, new) if parent != old]
        for other in others:
            try:
                commits = line_from_fork(repository, old, other)
            except InputError as error:
                opening = replace(opening, problem=_problem("the merge cannot be searched", error))
            else:
                opening = self._with_line(opening, point, folder, commits, address, is_merged=True)
        bumps = [change for change in changes if change.is_bump]
        for other in others if bumps else ():  # a bump that a branch made is found in that branch
            differing = {change.path for change in changed_paths(repository, other, new)}
            bumps = [bump for bump in bumps if bump.path in differing]
        for bump in bumps[:_MAX_BUMPS]:
            opening = self._with_bump(opening, repository, point, bump)
        if len(bumps) > _MAX_BUMPS:
            problem = f"only the first {_MAX_BUMPS} of its submodules were searched"
            opening = replace(opening, problem=problem)
        return opening

    def _with_bump(
        self, opening: Opening, repository: Repository, point: Point, bump: ChangedPath
    ) -> Opening:
        path = join(point.change.submodule, bump.path)
        try:
            submodule = submodule_at(repository, point.change.commit, bump.path, bump.new)
            if submodule is None:  # no checkout has it
                return opening
            bumps = (*opening.bumps, Bump(path, submodule.address, bump.old, bump.new))
            opening = replace(opening, bumps=bumps)
            commits = line_from_fork(submodule, submodule.resolve(bump.old), bump.new)
        except InputError as error:
            return replace(opening, problem=_problem(f"{path} cannot be searched", error))
        if len(commits) == 1:
            return replace(opening, problem=f"it moves {path} back to an older commit")
        return self._with_line(opening, point, path, commits, submodule.address, is_merged=False)

    def _with_line(
        self,
        opening: Opening,
        holder: Point,
        submodule: str,
        commits: list[Commit],
        address: str | None,
        *,
        is_merged: bool,
    ) -> Opening:
        points = [_point(holder, Change(c.sha, c.title, c.author, submodule)) for c in commits]
        if not is_merged:  # the holder has this commit already, so its build serves
            points[-1] = replace(holder, change=points[-1].change)
        if not submodule:
            self.branches.append(commits[::-1])
        first = self.interior.first + len(self.interior.points)
        self.interior = replace(self.interior, points=(*self.interior.points, *points))
        line = InnerLine(first, first + len(points) - 1, is_merged, address)
        return replace(opening, lines=(*opening.lines, line))


def _point(holder: Point, change: Change) -> Point:
    if not change.submodule:
        return Point(change, change.commit)
    others = (pin for pin in holder.pins if pin.path != change.submodule)
    return Point(change, holder.revision, (*others, Pin(change.submodule, change.commit)))


def _problem(what: str, error: Exception) -> str:
    return f"{what}: {' '.join(str(error).split())[:500]}"
