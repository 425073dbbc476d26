"""The cases of a recorded operator: each call as it was, again, and in other layouts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from copyhunt.config.declaration import ArgumentSpec, ArraySpec, ConstantSpec, Declaration
from copyhunt.config.recorded_calls import CallsFile, RecordedArgument, RecordedCall
from copyhunt.model.case import Argument, Array, OperatorCase
from copyhunt.runners.operators.judging.arrangements import arranged

ARRANGEMENTS = ("contiguous", "unaligned", "sliced", "stepped", "transposed")  # mildest first

_MOST_BYTES_FOR_EACH_ARGUMENT, _MOST_BYTES_FOR_LAYOUTS = 1 << 20, 8 << 20
_FEW_VALUES, _LONG_STEP = 128, 17
_STRIDE = re.compile(r".*(stride|pitch).*|ld[a-z]?|inc[xy]")


def declaration_of(recorded: Declaration, call: RecordedCall) -> Declaration:
    """One with no axes and no choices, whose only case is this call."""
    # What a function does to an input with a gradient serves its backward pass, and is no result.
    changed = [each.name for each in call.arguments if each.has_gradient and each.role != "in"]
    overwrites = (*changed, *recorded.overwrites)
    assert recorded.recording is not None
    return replace(
        recorded,
        args=tuple(_spec(each, is_input=each.name in overwrites) for each in call.arguments),
        gradients=call.has_gradients,
        overwrites=overwrites,
        recording=CallsFile((call,), recorded.recording.imports),
    )


def generate_cases(recorded: Declaration, suite: str) -> Iterator[OperatorCase]:
    assert recorded.recording is not None
    calls = sorted(recorded.recording.calls, key=lambda call: call.size)
    for call in calls[:1] + calls[1:][-1:] if suite == "smoke" else calls:
        for backward in (False, True) if call.has_gradients else (False,):
            plain = build(recorded, call, backward=backward)
            yield _named(plain, call, "call")
            is_small = call is calls[0] or call.size <= _MOST_BYTES_FOR_LAYOUTS
            if is_small:
                yield _named(replace(plain, earlier_calls=1), call, "again")
            if call is calls[-1]:
                yield _named(replace(plain, timed=True), call, "time")
            singly = call is calls[0] or call.size <= _MOST_BYTES_FOR_EACH_ARGUMENT
            for label, layouts in _layouts(recorded, call, singly=singly) if is_small else ():
                case = build(recorded, call, layouts, backward=backward)
                yield _named(case, call, "layout", label)


def build(
    recorded: Declaration, call: RecordedCall, layouts: Mapping[str, str] = {}, *, backward: bool
) -> OperatorCase:
    """`layouts` has the arrangement of each argument that does not lie as it was recorded."""
    arguments = []
    for each in call.arguments:
        # The recording saw no backward pass, and many of those reuse their inputs' memory.
        may_change = each.name in recorded.overwrites or (backward and each.has_gradient)
        arguments.append(
            Argument(
                each.name,
                "inout" if may_change and each.arrays else each.role,
                _arrays(each, layouts.get(each.name)),
                each.is_list,
                each.constant,
                same_as=each.same_as,
                type=each.type,
            )
        )
    return OperatorCase(
        "case", recorded.name, tuple(arguments), backward=backward, recorded=call.key
    )


def layouts_in(case: OperatorCase, call: RecordedCall) -> dict[str, str]:
    layouts = {}
    for argument, each in zip(case.arguments, call.arguments, strict=False):
        if argument.arrays != _arrays(each, None):
            fitting = (how for how in ARRANGEMENTS if argument.arrays == _arrays(each, how))
            layouts[each.name] = next(fitting, "contiguous")
    return layouts


def _spec(argument: RecordedArgument, *, is_input: bool) -> ArgumentSpec:
    if not argument.arrays:
        return ConstantSpec(argument.name, (argument.constant,), is_keyword=argument.is_keyword)
    first = argument.arrays[0]
    return ArraySpec(
        argument.name,
        None if argument.is_list else first.shape,
        (first.dtype,),
        argument.name,
        "in" if is_input else argument.role,
        gradient=argument.has_gradient,
        is_keyword=argument.is_keyword,
    )


def _arrays(argument: RecordedArgument, how: str | None) -> tuple[Array, ...]:
    arrays = [each.array for each in argument.arrays]
    if how is None:
        return tuple(arrays)
    if how == "unaligned":
        return tuple(replace(each, offset=1) if each.elements else each for each in arrays)
    return tuple(_arranged(each, how) for each in arrays)


def _arranged(array: Array, how: str) -> Array:
    """In a few values only one may matter, and a wrong step of 2 would still reach half of them."""
    if how == "stepped" and 0 < array.elements <= _FEW_VALUES and array.shape:
        dense = arranged(array.dtype, array.shape, None)
        return replace(dense, strides=tuple(_LONG_STEP * step for step in dense.steps))
    return arranged(array.dtype, array.shape, how)


def _layouts(
    recorded: Declaration, call: RecordedCall, *, singly: bool
) -> Iterator[tuple[str, dict[str, str]]]:
    """One argument at a time too, since a check of another's layout would refuse them all."""
    # A stride that is passed as a number would no longer be true.
    has_strides = any(_STRIDE.fullmatch(each.name) and each.constant for each in call.arguments)
    tried = {each.name: {_arrays(each, None)} for each in call.arguments}
    for how in ("unaligned",) if has_strides else ARRANGEMENTS:
        if how not in (*recorded.layouts, "contiguous"):
            continue
        names = [each.name for each in call.arguments if _arrays(each, how) not in tried[each.name]]
        for each in call.arguments:
            tried[each.name].add(_arrays(each, how))
        if singly or len(names) == 1:
            yield from ((f"{name}-{how}", {name: how}) for name in names)
        if len(names) > 1:
            yield f"all-{how}", dict.fromkeys(names, how)


def _named(case: OperatorCase, call: RecordedCall, family: str, label: str = "") -> OperatorCase:
    main = max(call.arrays, key=lambda each: each.array.elements)
    what = f"{main.dtype}-{'x'.join(map(str, main.shape[:6])) or 'scalar'}-{call.key}"
    parts = (case.operator, family, label[:60], what, "backward" if case.backward else "")
    return replace(case, name="/".join(filter(None, parts)), group=family)
