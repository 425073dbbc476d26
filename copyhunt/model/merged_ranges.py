"""What lies inside the commits that a hunt has blamed: merged branches and submodules' commits.

A hunt's own line takes the first positions. The points in here are numbered on from there.
"""

from dataclasses import dataclass

from copyhunt.model.job import Pin


@dataclass(frozen=True)
class Change:
    """A commit of the project, or of the submodule at that path."""

    commit: str
    title: str
    author: str
    submodule: str = ""

    @property
    def short_name(self) -> str:
        return f"{self.submodule}@{self.commit[:10]}" if self.submodule else self.commit[:10]


@dataclass(frozen=True)
class Point:
    """To test a change, a probe runs this revision of the project with these pins."""

    change: Change
    revision: str
    pins: tuple[Pin, ...] = ()


@dataclass(frozen=True)
class InnerLine:
    """The commits that a merge or a bump brought in, after the one that they started from."""

    first: int
    last: int
    is_merged: bool  # else they are a submodule's
    address: str | None = None  # of their repository, if that is a submodule's

    @property
    def positions(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(frozen=True)
class Bump:
    """A commit has moved a submodule from `old` to `new`."""

    path: str
    address: str
    old: str
    new: str


@dataclass(frozen=True)
class CommitContents:
    """What git says of one blamed commit."""

    position: int
    files: tuple[str, ...] = ()
    lines: tuple[InnerLine, ...] = ()
    bumps: tuple[Bump, ...] = ()
    problem: str | None = None  # why some of its inside cannot be searched


@dataclass(frozen=True)
class MergedRanges:
    first: int = 0  # the position of the first point
    points: tuple[Point, ...] = ()
    contents: tuple[CommitContents, ...] = ()
    # Git is yet to be asked about these positions. Each has that of its parent before it.
    unread: tuple[tuple[int, ...], ...] = ()

    def has(self, position: int) -> bool:
        return 0 <= position - self.first < len(self.points)

    def point(self, position: int) -> Point:
        return self.points[position - self.first]

    def line_at(self, position: int) -> InnerLine | None:
        lines = (line for commit in self.contents for line in commit.lines)
        return next((line for line in lines if position in line.positions), None)
