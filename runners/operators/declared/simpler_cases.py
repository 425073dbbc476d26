"""Simpler versions of a declared operator's case, the boldest first."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import prod
from typing import Any

from copyhunt.config.declaration import Axis, Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.base import fewer_earlier_calls
from copyhunt.runners.operators.declared.fitting import settled
from copyhunt.runners.operators.declared.huge import period_of
from copyhunt.runners.operators.declared.sizes import edge_sizes
from copyhunt.runners.operators.declared.variant import (
    Variant,
    arrangements_for,
    build,
    is_valid,
    variant_of,
)
from copyhunt.runners.operators.judging.arrangements import Shape
from copyhunt.runners.operators.judging.inputs import patterns_for

_FEW_ARRAYS = 8
_MOST_BYTES_TO_RESEED, _OTHER_SEEDS = 4096, range(12)
_HUGE_SIZE = 1 << 18  # past this an axis keeps to whole periods, which a huge case needs


def simpler_cases(
    declaration: Declaration, case: OperatorCase, *, vary_dtypes: bool
) -> Iterator[OperatorCase]:
    variant = variant_of(declaration, case)
    is_allowed = partial(is_valid, declaration)

    def built(simpler: Variant, seed: int = case.seed) -> OperatorCase:
        return replace(build(declaration, simpler), seed=seed)

    earlier = variant_of(declaration, case.earlier_case) if case.earlier_case else None
    for simpler in filter(
        is_allowed, _simpler_variants(declaration, variant, vary_dtypes=vary_dtypes)
    ):
        if earlier is None:
            yield built(simpler)
        elif is_allowed(alike := _changed_alike(earlier, variant, simpler)):
            yield built(simpler).following(built(alike))
    if earlier:
        for simpler in filter(
            is_allowed, _simpler_variants(declaration, earlier, vary_dtypes=vary_dtypes)
        ):
            yield case.following(built(simpler))
    elif vary_dtypes and case.bytes_moved <= _MOST_BYTES_TO_RESEED:
        # In a few values, a plainer case can pass by luck. Its trait would then name a new fault.
        plainer = filter(is_allowed, _plainer_variants(declaration, variant, vary_dtypes=True))
        yield from (built(simpler, seed) for simpler in plainer for seed in _OTHER_SEEDS)


def _changed_alike(earlier: Variant, was: Variant, now: Variant) -> Variant:
    """What two calls share is often the key of a cache, so it changes in both."""

    def followed(own: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
        return {name: new[name] if value == old[name] else value for name, value in own.items()}

    return replace(
        earlier,
        sizes=followed(earlier.sizes, was.sizes, now.sizes),
        dtypes=followed(earlier.dtypes, was.dtypes, now.dtypes),
        choices=followed(earlier.choices, was.choices, now.choices),
        shapes=now.shapes if earlier.shapes == was.shapes else earlier.shapes,
    )


def _simpler_variants(
    declaration: Declaration, variant: Variant, *, vary_dtypes: bool
) -> Iterator[Variant]:
    """Some may not be valid."""
    for count in fewer_earlier_calls(variant.earlier_calls):
        yield replace(variant, earlier_calls=count)
    yield from _plainer_variants(declaration, variant, vary_dtypes=vary_dtypes)
    for shapes in _smaller_lists(variant.shapes):
        yield replace(variant, shapes=shapes)
    for name in sorted(variant.sizes, key=variant.sizes.__getitem__, reverse=True):
        for size in _smaller_sizes(variant.sizes[name], declaration.axes[name]):
            yield settled(declaration, variant.with_sizes({name: size}))


def _plainer_variants(
    declaration: Declaration, variant: Variant, *, vary_dtypes: bool
) -> Iterator[Variant]:
    """Of the same sizes."""
    if variant.backward:
        yield replace(variant, backward=False)
    if variant.arrangements or variant.patterns:
        yield replace(variant, arrangements={}, patterns={})
    for spec in declaration.arrays:
        for arrangements in _milder(
            variant.arrangements, spec.name, arrangements_for(declaration, spec)
        ):
            yield replace(variant, arrangements=arrangements)
        order = patterns_for(spec, variant.dtypes[spec.dtype_leader], variant.backward)
        for patterns in _milder(variant.patterns, spec.name, order):
            yield replace(variant, patterns=patterns)
    for name, choices in declaration.dtype_choices.items() if vary_dtypes else ():
        for dtype in choices[: choices.index(variant.dtypes[name])]:
            yield replace(variant, dtypes=variant.dtypes | {name: dtype})
    for name, options in declaration.choices.items():
        if variant.choices[name] != options[0]:
            yield replace(variant, choices=variant.choices | {name: options[0]})


def _milder(chosen: dict[str, str], name: str, order: list[str]) -> Iterator[dict[str, str]]:
    if name in chosen:
        yield {key: value for key, value in chosen.items() if key != name}
        for milder in takewhile(chosen[name].__ne__, order):
            yield chosen | {name: milder}


def _smaller_sizes(size: int, axis: Axis) -> list[int]:
    """The edges first, whose kernels are compiled. Never 0, where other faults lie in wait."""
    if axis.one_of:
        return [each for each in edge_sizes(axis) if 0 < each < size]
    step = period_of(axis) if size > _HUGE_SIZE else axis.multiple_of
    steps = size // step
    closer = [(steps - (steps >> halvings)) * step for halvings in range(1, steps.bit_length())]
    return [each for each in dict.fromkeys([*edge_sizes(axis), *closer]) if 0 < each < size]


def _smaller_lists(shapes: tuple[Shape, ...]) -> Iterator[tuple[Shape, ...]]:
    count = len(shapes)
    if count > 1:
        yield from (
            (shape,) for shape in sorted(set(shapes), key=prod)[:_FEW_ARRAYS] if prod(shape)
        )
        yield tuple((min(1, prod(shape)),) for shape in shapes)
        yield ((1,),) * count
    for halvings in range(1, count.bit_length()):
        yield shapes[: -(count >> halvings)]
        yield shapes[count >> halvings :]
    if count <= _FEW_ARRAYS:
        for position, shape in enumerate(shapes):
            before, after = shapes[:position], shapes[position + 1 :]
            yield (*before, *after)
            for size in (*_smaller_sizes(prod(shape), Axis()), prod(shape)):
                yield (*before, (size,), *after)
