"""Chooses the calls of a function that are kept: the smallest, a realistic one, and varied ones."""

from collections.abc import Iterator, Sequence

from copyhunt.cli.recording.notes import Note
from copyhunt.config.recorded_calls import RecordedCall

_MOST_CALLS = 6
_REALISTIC_BYTES = 32 << 20
_FEW = 3  # such integers are mostly axes or modes


def choose(notes: Sequence[Note], earlier: Sequence[RecordedCall]) -> list[RecordedCall]:
    """A call of an `earlier` recording stays as it is, so that its cases keep their histories."""
    degenerate = {note.call for note in notes if note.is_degenerate}
    kept = {_outline(call): call for call in earlier}
    seen = sorted({note.call for note in notes if note.call}, key=lambda call: call.key)
    calls = list(dict.fromkeys([*earlier, *(kept.get(_outline(call), call) for call in seen)]))
    filled = [call for call in calls if any(each.array.elements for each in call.arrays)] or calls

    def weakness(call: RecordedCall) -> tuple[bool, bool]:
        return call in degenerate, all(each.role == "in" for each in call.arguments)

    filled.sort(key=lambda call: (weakness(call), call.size, call not in earlier, call.key))
    realistic = [call for call in filled if call.size <= _REALISTIC_BYTES] or filled[:1]
    chosen = list(
        dict.fromkeys(
            [filled[0], max(realistic, key=lambda call: (call not in degenerate, call.size))]
        )
    )
    while len(chosen) < _MOST_CALLS:
        covered = {trait for call in chosen for trait in _traits(call)}
        best = max(
            realistic,
            key=lambda call: (
                bool(news := set(_traits(call)) - covered),
                not any(weakness(call)),
                len(news),
            ),
        )
        if covered.issuperset(_traits(best)):
            break
        chosen.append(best)
    return sorted(chosen, key=lambda call: (call.size, call.key))


def _outline(call: RecordedCall) -> object:
    """Without its values, and without what trying it again finds out."""
    return tuple(
        (each.name, each.constant, each.same_as, *(array.array for array in each.arrays))
        for each in call.arguments
    )


def _traits(call: RecordedCall) -> Iterator[tuple[object, ...]]:
    for argument in call.arguments:
        name, constant = argument.name, argument.constant
        if argument.arrays:
            first = argument.arrays[0]
            yield from (
                (name, first.dtype),
                (name, len(first.shape)),
                (name, "strided", bool(first.strides)),
            )
            yield name, "gradient", argument.has_gradient
        else:
            is_a_measure = type(constant) is float or (
                type(constant) is int and abs(constant) > _FEW
            )
            yield name, "is", bool(constant) if is_a_measure else constant, argument.same_as
