"""Adjusts a generated variant's other choices to the one that it is meant to try."""

from collections.abc import Collection
from dataclasses import replace

from copyhunt.config.declaration import Declaration
from copyhunt.runners.operators.declared.variant import Variant


def largest_argument(declaration: Declaration, variant: Variant) -> int:
    """In elements."""
    return max(map(variant.elements_of, declaration.arrays))


def fitted(
    declaration: Declaration, variant: Variant, elements: int, kept: Collection[str] = ()
) -> Variant:
    """Halves the longest axis but the `kept` ones until no argument is larger, if that can be."""
    while largest_argument(declaration, variant) > elements:
        too_large = (spec for spec in declaration.arrays if variant.elements_of(spec) > elements)
        names = dict.fromkeys(name for spec in too_large for name in spec.axes if name not in kept)
        halved = {name: _halved(declaration, name, variant.sizes[name]) for name in names}
        shorter = [name for name in names if halved[name] < variant.sizes[name]]
        if not shorter:
            break
        name = max(shorter, key=variant.sizes.__getitem__)
        variant = variant.with_sizes({name: halved[name]})
    return variant


def settled(declaration: Declaration, variant: Variant) -> Variant:
    """With room for unique indices, a shared array's shape, and no layout for a missing one."""
    by_name = {spec.name: spec for spec in declaration.arrays}
    for spec in declaration.arrays:
        if spec.is_unique and isinstance(name := spec.limit, str) and name in declaration.axes:
            size = max(variant.sizes[name], variant.elements_of(spec))
            variant = variant.with_sizes({name: declaration.axes[name].nearest(size)})
        if spec.may_be and variant.choices[spec.name] == spec.may_be:
            other = by_name[spec.may_be]
            pairs = zip(spec.shape or (), other.shape_at(variant.sizes), strict=True)
            variant = variant.with_sizes(
                {str(n): size for n, size in pairs if n in declaration.axes}
            )
    given = {spec.name for spec in declaration.arrays if variant.gives(spec)}
    return replace(
        variant,
        arrangements={name: how for name, how in variant.arrangements.items() if name in given},
        patterns={name: how for name, how in variant.patterns.items() if name in given},
    )


def _halved(declaration: Declaration, name: str, size: int) -> int:
    axis = declaration.axes[name]
    if axis.one_of:
        return max((each for each in axis.one_of if 0 < each < size), default=size)
    return axis.nearest(max(1, size // 2))
