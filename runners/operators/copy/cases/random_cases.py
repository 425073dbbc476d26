"""Seeded random lists, for the combinations that nobody thought to write down."""

from collections.abc import Iterator
from random import Random

from copyhunt.model.case import Array, CopyCase, Pair
from copyhunt.model.copy_cases import Shape
from copyhunt.runners.operators.copy.cases.dense_cases import ALL_CASTS, COMMON_CASTS


def random_cases(seed: int, count: int) -> Iterator[CopyCase]:
    for number in range(count):
        random = Random(f"{seed}/{number}")
        # Half of the lists are uniform and dense, or a subject's fast path would seldom be tried.
        is_uniform = random.random() < 0.5
        casts = random.sample(random.choice((ALL_CASTS, COMMON_CASTS)), 1 if is_uniform else 3)
        pairs = tuple(
            _pair(random, random.choice(casts), is_dense=is_uniform)
            for _ in range(random.choice((1, 2, 3, 8, 20)))
        )
        yield CopyCase(f"random/{seed}/{number}", pairs, seed)


def _pair(random: Random, cast: str, *, is_dense: bool) -> Pair:
    src, dst = cast.split(">")
    rank = random.choice((0, 1, 1, 1, 2, 2, 3, 4))
    shape = tuple(_size(random, 16 // rank) for _ in range(rank))
    src_shape = shape
    if not is_dense and random.random() < 0.2:
        kept = shape[random.randint(0, rank) :]
        src_shape = tuple(random.choice((1, size)) for size in kept)
    return Pair(_array(random, dst, shape, is_dense), _array(random, src, src_shape, is_dense))


def _size(random: Random, max_bits: int) -> int:
    power = 1 << random.randint(0, max_bits)
    return random.choice((power - 1, power, power + 1, random.randint(1, power)))


def _array(random: Random, dtype: str, shape: Shape, is_dense: bool) -> Array:
    offset = random.choice((0, 0, random.randint(1, 17)))
    if is_dense or not shape or random.random() < 0.3:
        return Array(dtype, shape, offset=offset)
    strides, step = [0] * len(shape), 1
    for axis in random.sample(range(len(shape)), len(shape)):
        step *= random.choice((1, 1, 1, 2))
        strides[axis] = -step if random.random() < 0.05 else step
        step *= max(shape[axis], 1) + random.choice((0, 0, 0, 3))
    return Array(dtype, shape, tuple(strides), offset)
