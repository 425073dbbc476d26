"""The edits that make each project beside this file slower, and what should be said of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plant:
    name: str
    project: str
    subject: str  # an operator, or a step of the nvcc program
    reason: str
    edits: tuple[tuple[str, str, str], ...]  # the file, the old text and the new

    @property
    def is_harmless(self) -> bool:
        return self.reason == "none"


_VECTORS = """\
  const float4 v = ((const float4*)x)[i];
  ((float4*)out)[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
"""
# The compiler no longer knows that the addresses are aligned.
_BYTES = """\
  float4 v;
  memcpy(&v, (const char*)x + 16 * i, sizeof v);
  v = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  memcpy((char*)out + 16 * i, &v, sizeof v);
"""
_SHIFT = "def shift(out, x):\n"
_VALIDATION = """\
    for _ in range(500):
        assert x.is_contiguous() and out.shape == x.shape
"""
_SECOND_SHIFT = "    launch(shift_kernel, out, out)\n"
_HALVE = 'if (step == "halve") halve<<<COUNT / THREADS, THREADS>>>(values);'
_HALVE_IN_PARTS = """\
if (step == "halve")
    for (int k = 0; k < 32; ++k) halve<<<COUNT / THREADS / 32, THREADS>>>(values + COUNT / 32 * k);\
"""
_LINK = "      halve<<<1024, THREADS>>>(values);\n"

PLANTS = [
    Plant(
        "register spills",
        "nvrtc",
        "center",
        "spills",
        (("kernels.cu", "__launch_bounds__(256, 1)", "__launch_bounds__(256, 8)"),),
    ),
    Plant(
        "vector loads lost",
        "nvrtc",
        "scale",
        "access_width",
        (("kernels.cu", _VECTORS, _BYTES),),
    ),
    Plant(
        "occupancy lost to shared memory",
        "nvrtc",
        "reverse",
        "occupancy",
        (("kernels.cu", "tile[128]", "tile[12000]"),),
    ),
    Plant(
        "a stray double",
        "nvrtc",
        "damp",
        "double_precision",
        (("kernels.cu", "0.9f + 0.1f", "0.9 + 0.1"),),
    ),
    Plant(
        "a tile's padding lost",
        "nvrtc",
        "transpose",
        "bank_conflicts",
        (("kernels.cu", "square[32][33]", "square[32][32]"),),
    ),
    Plant(
        "a warp walks a column",
        "nvrtc",
        "increment",
        "uncoalesced",
        (
            (
                "kernels.cu",
                "row = thread_index() / 2048, column",
                "column = thread_index() / 2048, row",
            ),
        ),
    ),
    Plant(
        "a longer loop",
        "nvrtc",
        "settle",
        "instructions",
        (("kernels.cu", "step < 24", "step < 96"),),
    ),
    Plant(
        "a warp's threads part ways",
        "nvrtc",
        "approach",
        "divergence",
        (("kernels.cu", "/ 32 % 32 == 0", "% 32 == 0"),),
    ),
    Plant(
        "moved lines",
        "nvrtc",
        "negate",
        "none",
        (("kernels.cu", "KERNEL negate", "// Turns each sign over.\n\n\nKERNEL negate"),),
    ),
    Plant(
        "a renamed kernel",
        "nvrtc",
        "square",
        "none",
        (
            ("kernels.cu", "KERNEL square", "KERNEL second_power"),
            ("ops.py", '"square"', '"second_power"'),
        ),
    ),
    Plant(
        "vector loads lost",
        "triton",
        "triple",
        "access_width",
        (("ops.py", "jit\ndef triple", 'jit(do_not_specialize=["count"])\ndef triple'),),
    ),
    Plant(
        "tensor cores lost",
        "triton",
        "mix",
        "tensor_cores",
        (("ops.py", '"tf32"', '"ieee"'),),
    ),
    Plant(
        "more Python before the launch",
        "triton",
        "shift",
        "host",
        (("ops.py", _SHIFT, _SHIFT + _VALIDATION),),
    ),
    Plant(
        "a new wait for the GPU",
        "triton",
        "shift_twice",
        "waits",
        (("ops.py", _SECOND_SHIFT, f"    out[0].item()\n{_SECOND_SHIFT}"),),
    ),
    Plant(
        "a further PyTorch kernel",
        "triton",
        "absolute",
        "kernel",
        (("ops.py", "torch.abs(x, ", "torch.abs(-x, "),),
    ),
    Plant(
        "one launch split into many",
        "nvcc",
        "halve",
        "launches",
        (("bench.cu", _HALVE, _HALVE_IN_PARTS),),
    ),
    Plant(
        "a stray double",
        "nvcc",
        "decay",
        "double_precision",
        (("bench.cu", "0.9f + 0.3f", "0.9 + 0.3"),),
    ),
    Plant(
        "a new wait for the GPU",
        "nvcc",
        "chain",
        "waits",
        (("bench.cu", _LINK, f"{_LINK}      cudaDeviceSynchronize();\n"),),
    ),
]
