"""The families of a declared operator's cases. Each yields variants and their labels."""

import random
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, cycle, islice, product
from math import prod
from typing import NamedTuple, TypeVar

from copyhunt.config.declaration import ArraySpec, Declaration, Offsets, ordinary_sizes
from copyhunt.model.dtypes import is_integer
from copyhunt.runners.operators.declared.fitting import fitted, largest_argument
from copyhunt.runners.operators.declared.huge import huge_variants
from copyhunt.runners.operators.declared.sizes import edge_sizes, list_shapes
from copyhunt.runners.operators.declared.variant import ARRANGEMENTS, Variant, arrangements_for
from copyhunt.runners.operators.judging.arrangements import ORDINARY_SHAPES, timed_shapes
from copyhunt.runners.operators.judging.inputs import patterns_for

_T = TypeVar("_T")
_Named = Iterator[tuple[str, Variant]]


class Effort(NamedTuple):
    one_in: int  # a smoke test takes a sample
    most_elements: int  # in one argument, unless the case is timed, listed or huge
    mixed: int
    is_thorough: bool = False


EFFORTS = {
    "smoke": Effort(5, 1 << 18, 10),
    "quick": Effort(1, 5 << 19, 40),
    "nightly": Effort(1, 1 << 24, 150, is_thorough=True),
}
_MOST_COMBINATIONS = 32
_LONG_AXIS = 256  # beside a longer one, the row is kept short
_SHORT_ROW, _WHOLE_VECTORS, _A_FEW_TILES, _SEVERAL_TILES = 9, 64, 300, 1500
_PAST_GRID_LIMIT = (1 << 16) + 1
_TILE_CORNERS = (1, 2, 16, 17, 32, 33, 64, 65, 128, 129)
_WHOLE_TILES, _UNEVEN_TILES = 256, ((257, 130), (130, 257))
_FEWER_TILES = (128, 64, 32, 16, 8)  # for a pair whose other axes cannot be short
_QUICK_ELEMENTS = 1 << 18  # to which the other axes are cut, beside the ones that a case is about
_UNAVOIDABLE_FACTOR = 4  # times a suite's limit, for a case whose other axes cannot be cut
_LARGEST_MIXED_SIZE, _MOST_MIXED_ELEMENTS = 600, 1 << 17
_SHARED_PATTERNS = ("large", "constant", "zeros", "masked", "infinite", "ends")
_MOST_SHARING_PAIRS, _FEW_CHOICES = 6, 4


def ordinary_variant(declaration: Declaration) -> Variant:
    return Variant(
        ordinary_sizes(declaration),
        {name: dtypes[0] for name, dtypes in declaration.dtype_choices.items()},
        {name: choices[0] for name, choices in declaration.choices.items()},
        ORDINARY_SHAPES if declaration.has_lists else (),
    )


class Families:
    def __init__(self, declaration: Declaration, effort: Effort) -> None:
        self._declaration, self._effort = declaration, effort
        self._ordinary = ordinary_variant(declaration)
        self._dtypes = _combinations(declaration.dtype_choices)
        self._choices = _combinations(declaration.choices)
        # Beside long axes. A reference may need far more memory than its arguments, as attention's.
        short = dict(zip(declaration.axes, cycle((3, 2)), strict=False))
        short |= dict.fromkeys(declaration.main_array.axes[-1:], _SHORT_ROW)
        self._short = self._ordinary.with_sizes(
            {n: declaration.axes[n].nearest(short[n]) for n in short}
        )
        self._least_limit = 2 * self._largest(self._ordinary)  # which any limit gives way to
        self._limit = max(effort.most_elements, self._least_limit)

    def is_within_limit(self, variant: Variant) -> bool:
        """A case that reaches a grid's limit may be larger, if its other axes cannot be cut."""
        elements = self._largest(variant)
        if elements <= self._limit:
            return True
        longest = sorted(variant.sizes, key=variant.sizes.__getitem__, reverse=True)
        free = [name for name in longest if variant.sizes[name] > self._ordinary.sizes[name]][:2]
        return (
            elements <= _UNAVOIDABLE_FACTOR * self._effort.most_elements
            and prod(variant.sizes[name] for name in free) < 2 * _PAST_GRID_LIMIT
            and self._fitted(variant, *free) == variant
        )

    def by_size(self) -> _Named:
        axes = self._declaration.axes
        for name, axis in axes.items():
            for size in edge_sizes(axis):
                beside = self._with_row(_SHORT_ROW) if size > _LONG_AXIS else self._ordinary
                variant = beside.with_sizes({name: size})
                # Only a declared maximum is worth more than the grid's limit at any price.
                is_wanted = size <= axis.nearest(_PAST_GRID_LIMIT) or axis.max is not None
                if self._largest(variant) > self._limit and is_wanted:
                    variant = self._fitted(variant, name)
                yield from self._in_some_dtypes("", variant)
        for size in _TILE_CORNERS:
            corner = {name: axis.nearest(size) for name, axis in axes.items()}
            yield from self._in_some_dtypes("", self._ordinary.with_sizes(corner))

    def by_pair(self) -> _Named:
        """Two axes are long at once: several tiles each way, and more blocks than a grid has."""
        axes = self._declaration.axes
        for pair in combinations([name for name in axes if not axes[name].one_of], 2):
            squares = [self._with_pair(pair, size, size) for size in (_WHOLE_TILES, *_FEWER_TILES)]
            yield "", squares[0]  # which is counted as left out, if it is too large
            whole = next(filter(self.is_within_limit, squares), squares[0])
            count = max(len(self._dtypes), len(self._choices))
            turns = zip(cycle(self._dtypes), cycle(self._choices[::-1]))
            yield "", whole
            for dtypes, choices in islice(turns, min(count, _FEW_CHOICES)):
                yield from _both_ways("", replace(whole, dtypes=dtypes, choices=choices))
            for sizes in _UNEVEN_TILES:
                yield from self._in_some_dtypes("", self._with_pair(pair, *sizes))
            shorter = min(pair, key=squares[0].sizes.__getitem__)
            if 1 < (most := squares[0].sizes[shorter]) < _WHOLE_TILES:  # its maximum is in the way
                rest = -(-_PAST_GRID_LIMIT // most)
                yield (
                    "",
                    self._with_pair(pair, *(most if name == shorter else rest for name in pair)),
                )

    def listed(self) -> _Named:
        for sizes, dtypes, choices in product(self._declaration.cases, self._dtypes, self._choices):
            if dtypes == self._dtypes[0] or choices == self._choices[0]:
                variant = replace(self._ordinary.with_sizes(sizes), dtypes=dtypes, choices=choices)
                yield from _both_ways("", variant)

    def by_list(self) -> _Named:
        if self._declaration.has_lists:
            for label, shapes in list_shapes(is_thorough=self._effort.is_thorough):
                yield from self._in_some_dtypes(label, replace(self._ordinary, shapes=shapes))

    def by_options(self) -> _Named:
        for dtypes, choices in islice(product(self._dtypes, self._choices), 4 * _MOST_COMBINATIONS):
            yield from _both_ways("", replace(self._ordinary, dtypes=dtypes, choices=choices))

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
        long_row = self._with_row(_SEVERAL_TILES)
        if self._largest(long_row) > self._limit:
            long_row = self._fitted(long_row, *self._declaration.main_array.axes[-1:])
        bases = [
            *(replace(self._ordinary, dtypes=dtypes) for dtypes in self._dtypes),
            *(replace(self._ordinary, choices=each) for each in self._choices[1:][-3:]),
            long_row,
        ]
        for base in bases:
            with_offset = {}
            for spec in filter(base.gives, self._declaration.arrays):
                for pattern in _patterns_in(base, spec):
                    variant = replace(base, patterns={spec.name: pattern})
                    yield from _both_ways(f"{spec.name}-{pattern}", variant)
                    if pattern == "offset":
                        with_offset[spec.name] = pattern
            if len(with_offset) > 1:  # arguments that lie close together cancel each other
                yield from _both_ways("all-offset", replace(base, patterns=with_offset))
        yield from self._values_at_one_place()
        for spec in self._declaration.arrays:
            yield from self._values_along_long_axes(spec)
            yield from self._batches_of_single_tokens(spec)

    def again(self) -> _Named:
        """A second call on the same arrays. What it finds in a workspace may depend on any size."""
        row = self._declaration.main_array.axes[-1:]
        variants = [
            *islice(self.by_options(), 2 * _FEW_CHOICES),
            *(("", self._with_long_axis(name, _PAST_GRID_LIMIT)) for name in row),
            ("", self._fitted(self._with_row(_SEVERAL_TILES), *row)),
        ]
        if any(spec.role == "workspace" for spec in self._declaration.arrays):
            variants += [*self.by_size(), *self.by_pair(), *self.listed()]
        for label, variant in variants:
            yield label, replace(variant, earlier_calls=1)

    def mixed(self, seed: int) -> _Named:
        """Several things at once, which the other families vary one at a time."""
        most = max(_MOST_MIXED_ELEMENTS, self._least_limit)
        for number in range(self._effort.mixed):
            label = f"{seed}-{number}"
            yield label, fitted(self._declaration, self._drawn(random.Random(label)), most)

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

    def _values_at_one_place(self) -> _Named:
        """As when two partial results are both empty, or a gate and its value both overflow."""
        base = self._ordinary
        floats = [
            s for s in self._declaration.arrays if not is_integer(base.dtypes[s.dtype_leader])
        ]
        pairs = [(a, b) for a, b in combinations(floats, 2) if a.shape == b.shape]
        for group in dict.fromkeys((*pairs[:_MOST_SHARING_PAIRS], tuple(floats))):
            for pattern in _SHARED_PATTERNS:
                names = [spec.name for spec in group if pattern in _patterns_in(base, spec)]
                if len(names) > 1:
                    variant = replace(base, patterns=dict.fromkeys(names, pattern))
                    yield f"{'+'.join(names)}-{pattern}", variant

    def _values_along_long_axes(self, spec: ArraySpec) -> _Named:
        """A running maximum goes wrong only if special values fill a whole tile."""
        for name in dict.fromkeys(spec.axes):
            size = _PAST_GRID_LIMIT if name == spec.axes[-1] else _A_FEW_TILES
            base = self._with_long_axis(name, size)
            for pattern in _patterns_in(base, spec) if base.sizes[name] > _WHOLE_VECTORS else ():
                yield f"{spec.name}-{pattern}", replace(base, patterns={spec.name: pattern})

    def _batches_of_single_tokens(self, spec: ArraySpec) -> _Named:
        """With and without an empty sequence, since decoding often has a path of its own."""
        if not (isinstance(spec.values, Offsets) and spec.limit in self._declaration.axes):
            return
        name, base = str(spec.limit), replace(self._ordinary, patterns={spec.name: "single-tokens"})
        for batch in (_SHORT_ROW, _WHOLE_VECTORS):
            sized = base.with_sizes(
                {n: self._declaration.axes[n].nearest(batch) for n in spec.axes[-1:]}
            )
            sequences = spec.shape_at(sized.sizes)[-1] - 1
            for tokens in (sequences, sequences - 1):
                yield from self._in_some_dtypes(
                    f"{spec.name}-single-tokens", sized.with_sizes({name: tokens})
                )

    def _in_some_dtypes(self, label: str, variant: Variant) -> _Named:
        """In the first dtypes and in one other choice, since each may cost a compilation."""
        yield from _both_ways(label, variant)
        others, turn = self._dtypes[1:] or self._dtypes, stable_hash(f"{label}{variant.sizes}")
        if not self._effort.is_thorough:
            others = [others[turn % len(others)]]
        choices = self._choices[(turn >> 8) % len(self._choices)]
        for dtypes in others:
            other = replace(variant, dtypes=dtypes, choices=choices)
            yield label, other
            if self._effort.is_thorough or (turn >> 16) % 2:
                yield label, replace(other, backward=True)

    def _with_row(self, row: int) -> Variant:
        shapes = tuple((*shape[:-1], row) for shape in self._ordinary.shapes)
        sizes = ordinary_sizes(self._declaration, row)
        return replace(self._ordinary, sizes=sizes, shapes=shapes)

    def _with_pair(self, pair: tuple[str, ...], *sizes: int) -> Variant:
        axes, turn = self._declaration.axes, stable_hash(f"{pair}{sizes}")
        listed = {n: a.one_of[turn % len(a.one_of)] for n, a in axes.items() if a.one_of}
        long = {name: axes[name].nearest(size) for name, size in zip(pair, sizes, strict=True)}
        variant = self._short.with_sizes(listed | long)
        variant = self._fitted(variant, *pair, *listed)
        return variant if self._largest(variant) <= self._limit else self._fitted(variant, *pair)

    def _with_long_axis(self, name: str, size: int) -> Variant:
        """As long as the suite's limit allows."""
        variant = self._short.with_sizes({name: self._declaration.axes[name].nearest(size)})
        return fitted(self._declaration, self._fitted(variant, name), self._limit)

    def _fitted(self, variant: Variant, *kept: str) -> Variant:
        return fitted(self._declaration, variant, _QUICK_ELEMENTS, kept)

    def _largest(self, variant: Variant) -> int:
        return largest_argument(self._declaration, variant)

    def _drawn(self, chance: random.Random) -> Variant:
        declaration = self._declaration

        def size() -> int:
            return int(_LARGEST_MIXED_SIZE ** chance.random())

        variant = Variant(
            {name: axis.nearest(size()) for name, axis in declaration.axes.items()},
            chance.choice(self._dtypes),
            chance.choice(self._choices),
            backward=chance.random() < 0.5 and declaration.gradients,
        )
        for spec in declaration.arrays:
            arrangements = arrangements_for(declaration, spec)
            if "sliced" in arrangements:  # which tries the same and more
                arrangements = [name for name in arrangements if name != "fused"]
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


def stable_hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _patterns_in(variant: Variant, spec: ArraySpec) -> list[str]:
    return patterns_for(spec, variant.dtypes[spec.dtype_leader], backward=False)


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
