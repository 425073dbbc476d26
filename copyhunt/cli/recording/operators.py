"""Turns the notes of a command into recorded operators."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from copyhunt.cli.recording.choosing import choose
from copyhunt.cli.recording.notes import Note, Place
from copyhunt.cli.recording.trying import try_calls
from copyhunt.config.declaration import Declaration
from copyhunt.config.file import MAX_BYTES, Config
from copyhunt.config.operator_tables import MAX_OPERATORS, why_not_a_name
from copyhunt.config.recorded_calls import FOLDER, CallsFile, RecordedCall, parse_calls
from copyhunt.config.subject import CALLABLE
from copyhunt.support.text_files import read_text


@dataclass
class Recorded:
    place: Place | None = None
    operators: list[Declaration] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # why, by entry


def recorded_operators(notes: list[Note], config: Config, root: Path) -> Recorded:
    recorded = Recorded(_usual_place(notes, config))
    by_entry: dict[str, list[Note]] = defaultdict(list)
    for note in sorted(
        notes, key=lambda note: (note.entry.count("."), note.entry, note.problem or "")
    ):
        if problem := note.problem or _why_unfit(note, recorded.place):
            recorded.left_out.setdefault(note.entry, problem)
        else:
            by_entry[note.entry].append(note)
    if recorded.place is None or not by_entry:
        return recorded

    known = {each.entry: each for each in config.operators if each.calls}
    candidates = [
        Declaration(own[0].name, entry, None, (), {}, recording=CallsFile((call,), own[0].imports))
        for entry, own in by_entry.items()
        for call in choose(own, _earlier_calls(known.get(entry), root))
    ]
    calls: dict[str, list[RecordedCall]] = defaultdict(list)
    random = set()
    for candidate, tried in zip(candidates, try_calls(candidates, recorded.place), strict=True):
        if tried.call is None:
            recorded.left_out[candidate.entry] = tried.problem or ""
        else:
            calls[candidate.entry].append(tried.call)
            random |= {candidate.entry} if tried.is_random else set()

    taken = [each.name for each in config.operators]
    for entry, own in calls.items():
        if entry not in known and len(taken) >= MAX_OPERATORS:
            recorded.left_out[entry] = f"a project has at most {MAX_OPERATORS} operators"
            continue
        if entry not in known:
            taken.append(name := _free_name(by_entry[entry][0], taken))
            known[entry] = Declaration(
                name, entry, None, (), {}, calls=f"{FOLDER}/{name}.json", is_random=entry in random
            )
        recording = CallsFile(tuple(dict.fromkeys(own)), by_entry[entry][0].imports)
        recorded.operators.append(replace(known[entry], recording=recording))
        recorded.left_out.pop(entry, None)
    return recorded


def _usual_place(notes: list[Note], config: Config) -> Place | None:
    """All of a project's functions get arrays of one library, on one device."""
    places = {(note.entry, note.place) for note in notes if note.place}
    if config.has_functions:
        libraries = {config.library(on_gpu=on_gpu) for on_gpu in (False, True)}
        devices = {"any": (False, True), "host": (False,), "gpu": (True,)}[config.device]
        places = {
            each for each in places if each[1].library in libraries and each[1].on_gpu in devices
        }
    counts = Counter((place.on_gpu, place.library) for _, place in places)
    # A kernel library's helpers may outnumber its kernels, so the GPU goes first.
    usual = max(counts, key=lambda kind: (kind[0], counts[kind], kind), default=None)
    fitting = sorted(
        (place for _, place in places if (place.on_gpu, place.library) == usual), key=repr
    )
    if not fitting:
        return None
    return replace(
        fitting[0], path=tuple(dict.fromkeys(each for place in fitting for each in place.path))
    )


def _why_unfit(note: Note, place: Place | None) -> str | None:
    assert note.place is not None
    if not CALLABLE.fullmatch(note.entry):
        return "it is defined within a function, so it cannot be imported"
    if place is None or (note.place.library, note.place.on_gpu) != (place.library, place.on_gpu):
        where = "a GPU" if note.place.on_gpu else "the host"
        return f"it takes {note.place.library} arrays on {where}, unlike the other operators"
    return None


def _earlier_calls(declaration: Declaration | None, root: Path) -> tuple[RecordedCall, ...]:
    if not (declaration and declaration.calls and (root / declaration.calls).is_file()):
        return ()
    return parse_calls(read_text(root / declaration.calls, 16 * MAX_BYTES), declaration.calls).calls


def _free_name(note: Note, taken: list[str]) -> str:
    """The function's own, with as much of its module's in front as it needs."""
    own = re.sub(r"\W", "_", note.name, flags=re.ASCII)[-56:]
    modules = note.entry.partition(":")[0].split(".")
    names = [own, *(".".join([*modules[-count:], own]) for count in range(1, len(modules) + 1))]
    names += [f"op{number}.{own}" for number in range(2, MAX_OPERATORS + 3)]
    lowered = {name.lower() for name in taken}  # two files may not differ by case alone
    return next(name for name in names if name.lower() not in lowered and not why_not_a_name(name))
