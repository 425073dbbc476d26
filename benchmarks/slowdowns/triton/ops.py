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
