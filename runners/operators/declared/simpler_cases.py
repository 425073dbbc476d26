"""Simpler versions of a declared operator's case, the boldest first."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from math import prod

from copyhunt.config.declaration import Axis, Declaration
from copyhunt.runners.operators.declared.huge import period_of
from copyhunt.runners.operators.declared.sizes import edge_sizes
from copyhunt.runners.operators.declared.variant import ARRANGEMENTS, Variant
from copyhunt.runners.operators.judging.arrangements import Shape
from copyhunt.runners.operators.judging.inputs import patterns_for

_FEW_ARRAYS = 8
_HUGE_SIZE = 1 << 18  # past this an axis keeps to whole periods, which a huge case needs


def simpler_variants(
    declaration: Declaration, variant: Variant, *, vary_dtypes: bool
) -> Iterator[Variant]:
    """Some may not be valid."""
    if variant.backward:
        yield replace(variant, backward=False)
    if variant.arrangements or variant.patterns:
        yield replace(variant, arrangements={}, patterns={})
    for spec in declaration.arrays:
        for arrangements in _milder(variant.arrangements, spec.name, list(ARRANGEMENTS)):
            yield replace(variant, arrangements=arrangements)
        order = patterns_for(spec, variant.dtypes[spec.dtype_leader], variant.backward)
        for patterns in _milder(variant.patterns, spec.name, order):
            yield replace(variant, patterns=patterns)
    for name, choices in declaration.dtype_choices.items() if vary_dtypes else ():
        for dtype in choices[: choices.index(variant.dtypes[name])]:
            yield replace(variant, dtypes=variant.dtypes | {name: dtype})
    for constant in declaration.constants:
        if variant.constants[constant.name] != constant.choices[0]:
            yield replace(
                variant, constants=variant.constants | {constant.name: constant.choices[0]}
            )
    for shapes in _smaller_lists(variant.shapes):
        yield replace(variant, shapes=shapes)
    for name in sorted(variant.sizes, key=variant.sizes.__getitem__, reverse=True):
        for size in _smaller_sizes(variant.sizes[name], declaration.axes[name]):
            yield variant.with_sizes({name: size})


def _milder(chosen: dict[str, str], name: str, order: list[str]) -> Iterator[dict[str, str]]:
    if name in chosen:
        yield {key: value for key, value in chosen.items() if key != name}
        for milder in takewhile(chosen[name].__ne__, order):
            yield chosen | {name: milder}


def _smaller_sizes(size: int, axis: Axis) -> list[int]:
    """The edges first, whose kernels are compiled. Never 0, where other faults lie in wait."""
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
