import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def triple_kernel(out, x, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < count)
    tl.store(out + offsets, values * 3, mask=offsets < count)


@triton.jit
def shift_kernel(out, x, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    tl.store(out + offsets, tl.load(x + offsets, mask=mask) + 1, mask=mask)


def launch(kernel, out, x):
    kernel[(triton.cdiv(x.numel(), BLOCK),)](out, x, x.numel(), BLOCK=BLOCK)


def triple(out, x):
    launch(triple_kernel, out, x)


def shift(out, x):
    launch(shift_kernel, out, x)


def shift_twice(out, x):
    launch(shift_kernel, out, x)
    launch(shift_kernel, out, out)


def absolute(out, x):
    torch.abs(x, out=out)


@triton.jit
def mix_kernel(out, x, SIDE: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIDE, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(x + rows * SIDE + inner[None, :]).to(tl.float32)
        right = tl.load(x + inner[:, None] * SIDE + columns).to(tl.float32)
        total = tl.dot(left, right, total, input_precision="tf32")
    tl.store(out + rows * SIDE + columns, total)


def mix(out, x):
    mix_kernel[(32, 32)](out, x, 2048, 64)
