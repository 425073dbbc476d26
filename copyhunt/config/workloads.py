"""The cases that are timed: the parameters of real models, and lists that break fast paths."""

from collections.abc import Callable, Iterable, Iterator
from random import Random

from copyhunt.model.case import CopyCase, Pair
from copyhunt.model.copy_cases import (
    Shape,
    channels_last,
    column_major,
    into_one_buffer,
    pair,
    strided,
)

_TO_BF16 = "float32>bfloat16"


def resnet50() -> Iterator[Shape]:
    def convolution(outputs: int, inputs: int, side: int) -> list[Shape]:
        return [(outputs, inputs, side, side), (outputs,), (outputs,)]  # and its batch norm

    yield from convolution(64, 3, 7)
    inputs = 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            yield from convolution(width, inputs, 1)
            yield from convolution(width, width, 3)
            yield from convolution(4 * width, width, 1)
            if block == 0:
                yield from convolution(4 * width, inputs, 1)
            inputs = 4 * width
    yield from [(1000, 2048), (1000,)]


def gpt2() -> list[Shape]:
    norm: list[Shape] = [(768,), (768,)]
    attention: list[Shape] = [(768, 2304), (2304,), (768, 768), (768,)]
    mlp: list[Shape] = [(768, 3072), (3072,), (3072, 768), (768,)]
    return [(50257, 768), (1024, 768), *(norm + attention + norm + mlp) * 12, *norm]


def llama8b_4_layers() -> list[Shape]:
    attention: list[Shape] = [(4096, 4096), (1024, 4096), (1024, 4096), (4096, 4096)]
    mlp: list[Shape] = [(14336, 4096), (14336, 4096), (4096, 14336)]
    return [*attention, *mlp, (4096,), (4096,)] * 4


def _dense(cast: str, shapes: Iterable[int | Shape]) -> list[Pair]:
    return [pair(cast, shape) for shape in shapes]


def _tiny() -> list[Pair]:
    random = Random(0)
    return _dense("float32>float32", (random.randint(1, 1024) for _ in range(10_000)))


def _mixed(shapes: Iterable[int | Shape]) -> list[Pair]:
    return [pair(_TO_BF16 if k % 3 else "float16>bfloat16", s) for k, s in enumerate(shapes)]


def _one_strided(shapes: Iterable[Shape]) -> list[Pair]:
    pairs = _dense(_TO_BF16, shapes)
    last = max(k for k, each in enumerate(pairs) if len(each.dst.shape) == 2)
    shape = pairs[last].dst.shape
    pairs[last] = strided(_TO_BF16, shape, src=column_major(shape))
    return pairs


def _channels_last() -> list[Pair]:
    cast = "float32>float16"
    return [strided(cast, s, channels_last(s) if len(s) == 4 else None) for s in resnet50()]


MODELS: dict[str, Callable[[], list[Pair]]] = {
    "llama8b-4-layers/float32>bfloat16": lambda: _dense(_TO_BF16, llama8b_4_layers()),
    "gpt2/float32>float32": lambda: _dense("float32>float32", gpt2()),
    "gpt2/float32>bfloat16": lambda: _dense(_TO_BF16, gpt2()),
    "gpt2/bfloat16>bfloat16": lambda: _dense("bfloat16>bfloat16", gpt2()),
    "resnet50/float32>float16": lambda: _dense("float32>float16", resnet50()),
    "resnet50/bfloat16>float32": lambda: _dense("bfloat16>float32", resnet50()),
    "lora": lambda: _dense(_TO_BF16, [(16, 4096), (4096, 16)] * 224),
    "tiny": _tiny,
    "few": lambda: _dense("float32>float32", [4096] * 8),
    "odd-bucket": lambda: into_one_buffer(_dense(_TO_BF16, [(3,), *gpt2()])),
    "mixed": lambda: _mixed(resnet50()),
    "one-strided": lambda: _one_strided(resnet50()),
    "transposed": lambda: [strided(_TO_BF16, (4096, 4096), src=(1, 4096))] * 16,
    "channels-last": _channels_last,
}

# Small enough for the host, and long enough that a loop of launches stands out on a GPU.
SMALL: dict[str, Callable[[], list[Pair]]] = {
    "small/float32>float32": lambda: _dense("float32>float32", [(128, 128)] * 64),
    "small/float32>bfloat16": lambda: _dense(_TO_BF16, [(128, 128)] * 64),
    "small/float16>float32": lambda: _dense("float16>float32", [(128, 128)] * 64),
    "small/mixed": lambda: _mixed([(128, 128)] * 64),
    "small/one-strided": lambda: _one_strided([(128, 128)] * 64),
    "small/size-1-stride": lambda: (
        [strided(_TO_BF16, (128, 1, 128), (128, 128, 1), (128, 1, 1))] * 64
    ),
}


FOR_QUICK = ("few", "resnet50/float32>float16")
# The others are too large to check in a suite, or repeat one of these.
FOR_NIGHTLY = (
    *FOR_QUICK,
    *("gpt2/float32>bfloat16", "resnet50/bfloat16>float32", "lora", "tiny"),
    *("mixed", "one-strided", "channels-last", "resnet50-bucket", "one-transposed"),
)
_SHORTER: dict[str, Callable[[], list[Pair]]] = {
    "resnet50-bucket": lambda: into_one_buffer(_dense(_TO_BF16, [(3,), *resnet50()])),
    "one-transposed": lambda: MODELS["transposed"]()[:1],
}
BUILDERS = MODELS | _SHORTER | SMALL


def timed_cases(names: Iterable[str]) -> Iterator[CopyCase]:
    for name in names:
        yield CopyCase(f"time/{name}", tuple(BUILDERS[name]()), timed=True)


def timed_on_new_arrays(names: Iterable[str]) -> Iterator[CopyCase]:
    """These show what a subject spends on a list that it cannot have remembered."""
    for name in names:
        yield CopyCase(f"time/new/{name}", tuple(BUILDERS[name]()), call="new", timed=True)
