"""What a review has decided."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from copyhunt.analysis.alerts.snapshot import AlertFacts, NewHunt
from copyhunt.model.alerts import AlertState

_STORED = ("key", "title", "state", "symptoms", "footprint", "outside", "run_id", "hunt")


class NewNote(NamedTuple):
    alert_id: int
    state: AlertState | None
    text: str


@dataclass
class Changes:
    raised: list[AlertFacts] = field(default_factory=list)
    updated: dict[int, dict[str, object]] = field(default_factory=dict)  # each alert's new values
    notes: list[NewNote] = field(default_factory=list)
    hunts: list[NewHunt] = field(default_factory=list)
    spent_waivers: dict[int, int] = field(default_factory=dict)  # the hunt that used each
    told_hunts: list[int] = field(default_factory=list)  # whose news an earlier alert has given

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __add__(self, other: "Changes") -> "Changes":
        """The two must concern different alerts."""
        return Changes(
            self.raised + other.raised,
            self.updated | other.updated,
            self.notes + other.notes,
            self.hunts + other.hunts,
            self.spent_waivers | other.spent_waivers,
            self.told_hunts + other.told_hunts,
        )

    def update(self, before: AlertFacts, after: AlertFacts) -> None:
        assert before.id is not None
        values = {name: getattr(after, name) for name in _STORED}
        if changed := {name: new for name, new in values.items() if new != getattr(before, name)}:
            self.updated[before.id] = self.updated.get(before.id, {}) | changed

    def note(self, alert: AlertFacts, text: str, state: AlertState | None = None) -> None:
        assert alert.id is not None
        self.notes.append(NewNote(alert.id, state, text))

    def close(self, alert: AlertFacts, why: str) -> None:
        self.update(alert, replace(alert, state="fixed"))
        self.note(alert, why, "fixed")
