"""The cases of a declared operator in each suite.

A case's name says all that it is made of, and what is left to chance follows from a hash of that
name. So a case stays as it is when the declaration gains an axis limit or another operator.
"""

import random
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple, TypeVar

from copyhunt.config.declaration import Declaration, Indices, Scalar, ordinary_sizes
from copyhunt.model.case import MAX_NAME_LENGTH, OperatorCase
from copyhunt.runners.operators.declared.huge import huge_variants
from copyhunt.runners.operators.declared.sizes import edge_sizes, list_shapes
from copyhunt.runners.operators.declared.variant import (
    ARRANGEMENTS,
    Variant,
    arrangements_for,
    build,
    is_valid,
)
from copyhunt.runners.operators.judging.arrangements import ORDINARY_SHAPES, timed_shapes
from copyhunt.runners.operators.judging.inputs import patterns_for

_T = TypeVar("_T")
_Named = Iterator[tuple[str, Variant]]


class _Effort(NamedTuple):
    one_in: int  # a smoke test takes a sample
    most_elements: int  # in one argument, unless the case is timed or huge
    mixed: int
    is_thorough: bool = False


_EFFORTS = {
    "smoke": _Effort(5, 1 << 18, 10),
    "quick": _Effort(1, 5 << 19, 40),
    "nightly": _Effort(1, 1 << 24, 150, is_thorough=True),
}
_MOST_COMBINATIONS = 32
_LONG_AXIS = 256  # beside a longer one, the row is kept short
_SHORT_ROW, _WHOLE_VECTORS, _SEVERAL_TILES = 9, 64, 1500
_TILE_CORNERS = (1, 2, 16, 17, 32, 33, 64, 65, 128, 129)
_LARGEST_MIXED_SIZE, _MOST_MIXED_ELEMENTS = 600, 1 << 17
_TIMED_ELEMENTS = {True: 1 << 22, False: 1 << 16}  # on a GPU and on the host, if none is declared


def generate_cases(
    declaration: Declaration, suite: str, seed: int, *, on_gpu: bool
) -> list[OperatorCase]:
    effort = _EFFORTS[suite]
    make = _Generator(declaration, effort)
    families = {
        "size": make.by_size(),
        "list": make.by_list(),
        "options": make.by_options(),
        "layout": make.by_layout(),
        "values": make.by_values(),
        "mixed": make.mixed(0),
        "random": make.mixed(seed + 1) if effort.is_thorough else (),
        "time": make.timed(_TIMED_ELEMENTS[on_gpu]),
        "huge": make.huge() if effort.is_thorough else (),
    }
    cases: dict[str, OperatorCase] = {}
    for family, variants in families.items():
        is_meant_large = family in ("time", "huge")
        for label, variant in variants:
            variant = _with_room_for_indices(declaration, variant)
            name = _name(declaration, family, label, variant)
            is_sampled = _hash(name) % effort.one_in == 0 or family in ("time", "options")
            is_small = _largest(declaration, variant) <= effort.most_elements
            if is_sampled and (is_small or is_meant_large) and is_valid(declaration, variant):
                case = build(declaration, variant, name)
                cases[name] = replace(case, group=family, timed=family == "time")
    first_timed = next((case for case in cases.values() if case.timed), None)
    if first_timed and suite != "smoke":
        name = f"{declaration.name}/time/new"
        cases[name] = replace(first_timed, name=name, call="new")
    return list(cases.values())


def ordinary_variant(declaration: Declaration) -> Variant:
    return Variant(
        ordinary_sizes(declaration),
        {name: dtypes[0] for name, dtypes in declaration.dtype_choices.items()},
        {spec.name: spec.choices[0] for spec in declaration.constants},
        ORDINARY_SHAPES if declaration.has_lists else (),
    )


class _Generator:
    def __init__(self, declaration: Declaration, effort: _Effort) -> None:
        self._declaration, self._effort = declaration, effort
        self._ordinary = ordinary_variant(declaration)
        self._dtypes = _combinations(declaration.dtype_choices)
        self._constants = _combinations({c.name: c.choices for c in declaration.constants})

    def by_size(self) -> _Named:
        axes = self._declaration.axes
        for name, axis in axes.items():
            for size in edge_sizes(axis):
                beside = self._with_row(_SHORT_ROW) if size > _LONG_AXIS else self._ordinary
                yield from self._in_some_dtypes("", beside.with_sizes({name: size}))
        for size in _TILE_CORNERS:
            corner = {name: axis.nearest(size) for name, axis in axes.items()}
            yield from self._in_some_dtypes("", self._ordinary.with_sizes(corner))

    def by_list(self) -> _Named:
        if self._declaration.has_lists:
            for label, shapes in list_shapes(is_thorough=self._effort.is_thorough):
                yield from self._in_some_dtypes(label, replace(self._ordinary, shapes=shapes))

    def by_options(self) -> _Named:
        for dtypes, constants in islice(
            product(self._dtypes, self._constants), 4 * _MOST_COMBINATIONS
        ):
            yield from _both_ways("", replace(self._ordinary, dtypes=dtypes, constants=constants))

    def by_layout(self) -> _Named:
        """At a width of whole vectors too, where a kernel takes its fast path."""
        arrays = self._declaration.arrays
        for arrangement in ARRANGEMENTS:
            able = [a.name for a in arrays if arrangement in arrangements_for(self._declaration, a)]
            groups = {name: [name] for name in able} | ({"all": able} if len(able) > 1 else {})
            for label, names in groups.items():
                for base in (self._ordinary, self._with_row(_WHOLE_VECTORS)):
                    variant = replace(base, arrangements=dict.fromkeys(names, arrangement))
                    yield from self._in_some_dtypes(f"{label}-{arrangement}", variant)

    def by_values(self) -> _Named:
        bases = [
            *(replace(self._ordinary, dtypes=dtypes) for dtypes in self._dtypes),
            *(replace(self._ordinary, constants=each) for each in self._constants[1:][-3:]),
            self._with_row(_SEVERAL_TILES),
        ]
        for base in bases:
            with_offset = {}
            for spec in self._declaration.arrays:
                for pattern in patterns_for(spec, base.dtypes[spec.dtype_leader], backward=False):
                    variant = replace(base, patterns={spec.name: pattern})
                    yield from _both_ways(f"{spec.name}-{pattern}", variant)
                    if pattern == "offset":
                        with_offset[spec.name] = pattern
            if len(with_offset) > 1:  # arguments that lie close together cancel each other
                yield from _both_ways("all-offset", replace(base, patterns=with_offset))

    def mixed(self, seed: int) -> _Named:
        """Several things at once, which the other families vary one at a time."""
        for number in range(self._effort.mixed):
            label = f"{seed}-{number}"
            variant = self._drawn(random.Random(label))
            if _largest(self._declaration, variant) <= _MOST_MIXED_ELEMENTS:
                yield label, variant

    def timed(self, elements: int) -> _Named:
        declaration = self._declaration
        main_axes = declaration.main_array.axes
        side = 1 << (elements.bit_length() - 1) // max(1, len(main_axes))
        if not main_axes:
            side = 1
        even = {name: axis.nearest(side) for name, axis in declaration.axes.items()}
        shapes = timed_shapes(elements) if declaration.has_lists else ()
        for sizes, dtypes in product(declaration.timed or (even,), self._dtypes):
            variant = replace(self._ordinary.with_sizes(sizes), dtypes=dtypes, shapes=shapes)
            yield from _both_ways("", variant)

    def huge(self) -> _Named:
        for variant in huge_variants(self._declaration, self._ordinary):
            yield from _both_ways("", variant)

    def _in_some_dtypes(self, label: str, variant: Variant) -> _Named:
        """In the first dtypes and in one other choice, since each may cost a compilation."""
        yield from _both_ways(label, variant)
        others, turn = self._dtypes[1:] or self._dtypes, _hash(f"{label}{variant.sizes}")
        if not self._effort.is_thorough:
            others = [others[turn % len(others)]]
        constants = self._constants[(turn >> 8) % len(self._constants)]
        for dtypes in others:
            other = replace(variant, dtypes=dtypes, constants=constants)
            yield label, other
            if self._effort.is_thorough or (turn >> 16) % 2:
                yield label, replace(other, backward=True)

    def _with_row(self, row: int) -> Variant:
        shapes = tuple((*shape[:-1], row) for shape in self._ordinary.shapes)
        sizes = ordinary_sizes(self._declaration, row)
        return replace(self._ordinary, sizes=sizes, shapes=shapes)

    def _drawn(self, chance: random.Random) -> Variant:
        declaration = self._declaration

        def size() -> int:
            return int(_LARGEST_MIXED_SIZE ** chance.random())

        variant = Variant(
            {name: axis.nearest(size()) for name, axis in declaration.axes.items()},
            chance.choice(self._dtypes),
            chance.choice(self._constants),
            backward=chance.random() < 0.5 and declaration.gradients,
        )
        for spec in declaration.arrays:
            arrangements = arrangements_for(declaration, spec)
            if chance.random() < 0.3 and arrangements:
                variant.arrangements[spec.name] = chance.choice(arrangements)
        spec = chance.choice(declaration.arrays)
        patterns = patterns_for(spec, variant.dtypes[spec.dtype_leader], variant.backward)
        if chance.random() < 0.5 and patterns:
            variant.patterns[spec.name] = chance.choice(patterns)
        if declaration.has_lists:
            shapes = tuple((size() - 1,) for _ in range(chance.randint(1, 150)))
            return replace(variant, shapes=shapes)
        return variant


def _both_ways(label: str, variant: Variant) -> _Named:
    """The second is not valid without `gradients`, and is then dropped."""
    yield label, variant
    yield label, replace(variant, backward=True)


def _combinations(choices: dict[str, tuple[_T, ...]]) -> list[dict[str, _T]]:
    """All of them if they are few. Otherwise each choice appears, beside the others' first."""
    every = list(islice(product(*choices.values()), _MOST_COMBINATIONS + 1))
    if len(every) <= _MOST_COMBINATIONS:
        return [dict(zip(choices, values, strict=True)) for values in every]
    first = {name: values[0] for name, values in choices.items()}
    return [first, *(first | {name: value} for name in choices for value in choices[name][1:])]


def _with_room_for_indices(declaration: Declaration, variant: Variant) -> Variant:
    for spec in declaration.arrays:
        if isinstance(spec.values, Indices) and spec.is_unique:
            name = spec.values.below
            size = max(variant.sizes[name], variant.elements_of(spec))
            variant = variant.with_sizes({name: declaration.axes[name].nearest(size)})
    return variant


def _largest(declaration: Declaration, variant: Variant) -> int:
    return max(map(variant.elements_of, declaration.arrays))


def _name(declaration: Declaration, family: str, label: str, variant: Variant) -> str:
    chosen = {c.name: variant.constants[c.name] for c in declaration.constants if c.choices[1:]}
    parts = (
        declaration.name,
        family,
        label,
        _assignments([*variant.sizes.items(), *chosen.items()]),
        ",".join(variant.dtypes.values()),
        "backward" if variant.backward else "",
    )
    name = "/".join(filter(None, parts))
    return (
        name if len(name) <= MAX_NAME_LENGTH else f"{name[: MAX_NAME_LENGTH - 9]}~{_hash(name):08x}"
    )


def _assignments(items: Iterable[tuple[str, Scalar]]) -> str:
    return ",".join(f"{name}={ascii(value).strip(chr(39))}" for name, value in items)


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())
