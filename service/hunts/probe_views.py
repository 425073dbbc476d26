"""A hunt's probes, each with the range that was left when it was asked and what it showed."""

from dataclasses import dataclass, replace

from copyhunt.analysis.hunts import Answer, Question, progress_of
from copyhunt.service.hunts.hunts import answers_of
from copyhunt.service.store.models import Hunt, Run


@dataclass(frozen=True)
class ProbeView:
    run: Run
    question: Question
    window: tuple[int, int]  # the good and the bad commit, numbered from the hunt's good end
    readings: Answer

    @property
    def is_bad(self) -> bool | None:
        shown = {reading.shown for reading in self.readings.values()}
        known = shown - {None}
        return any(known) if known else None


def probe_views(hunt: Hunt) -> list[ProbeView]:
    last = len(hunt.line) - 1
    windows = progress_of(last, hunt.symptoms, answers_of(hunt)).windows
    views = []
    for probe in hunt.probes:
        question, readings = probe.question, probe.answer or {}
        if split := question.split:
            readings = {key: replace(r, shown=r.is_above(split)) for key, r in readings.items()}
        views.append(ProbeView(probe.run, question, windows.get(question, (0, last)), readings))
    return views
