"""A hunt's probes, each with the range that was left when it was asked and what it showed."""

from dataclasses import dataclass, replace

from copyhunt.analysis.hunts import Answer, Question
from copyhunt.analysis.inner_hunts import InnerHunt, LineSearches, Window
from copyhunt.model.merged_ranges import Change
from copyhunt.service.hunts.positions import point_at
from copyhunt.service.hunts.steps import answers_of, search_own_line
from copyhunt.service.store.models import Hunt, Run


@dataclass(frozen=True)
class ProbeView:
    """Its numbers are places along the line that was being searched, from that line's good end."""

    run: Run
    question: Question
    readings: Answer
    change: Change
    against: Change | None
    holder: Change | None  # the merge or bump that it looked inside
    place: int
    window: tuple[int, int]  # the good and the bad commit
    last: int

    @property
    def is_bad(self) -> bool | None:
        shown = {reading.shown for reading in self.readings.values()}
        known = shown - {None}
        return any(known) if known else None


def probe_views(hunt: Hunt) -> list[ProbeView]:
    searches = LineSearches(hunt.symptoms, answers_of(hunt))
    causes = search_own_line(hunt, searches).causes
    InnerHunt(causes, hunt.merged_ranges, searches, seeks_fix=hunt.seeks_fix)  # for its windows
    whole = Window(range(len(hunt.line)), 0, len(hunt.line) - 1)
    views = []
    for probe in hunt.probes:
        question, readings = probe.question, probe.answer or {}
        if split := question.split:
            readings = {key: replace(r, shown=r.is_above(split)) for key, r in readings.items()}
        window = searches.windows.get(question, whole)
        line = window.line
        view = ProbeView(
            probe.run,
            question,
            readings,
            change=point_at(hunt, question.head).change,
            against=None if question.base is None else point_at(hunt, question.base).change,
            holder=_holder(hunt, max(line)),
            place=line.index(question.head) if question.head in line else 0,
            window=(line.index(window.good), line.index(window.bad)),
            last=len(line) - 1,
        )
        views.append(view)
    return views


def _holder(hunt: Hunt, position: int) -> Change | None:
    for commit in hunt.merged_ranges.contents:
        if any(position in line.positions for line in commit.lines):
            return point_at(hunt, commit.position).change
    return None
