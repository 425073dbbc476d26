"""How planning grows with the length of the list, and what a new dtype pair costs to compile."""

import argparse
import importlib
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

from copyhunt.kernels import Plan, plan
from copyhunt.model.dtypes import numpy_dtype
from copyhunt.runners.machine.devices import choose_device

# A hot cast, a rare one, and the two with the most code.
_CASTS = ("float32>bfloat16", "int64>float16", "float8_e5m2>float8_e4m3fn", "uint8>float8_e4m3fnuz")


def timed(make: Callable[..., Plan], *arguments: Any) -> tuple[float, Plan]:
    start = time.perf_counter()
    result = make(*arguments)
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    device = choose_device(parser.parse_args().device)
    xp = importlib.import_module("cupy" if device.is_gpu else "numpy")
    print(device.target.label)

    def array(shape: tuple[int, ...], name: str) -> Any:
        dtype = numpy_dtype(name)
        return xp.empty(shape, f"u{dtype.itemsize}").view(dtype)

    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["COPYHUNT_KERNEL_CACHE"] = empty_cache
        plan([array((1,), "uint8")], [array((1,), "uint8")])  # loads the compiler
        seconds, _ = timed(plan, [array((1,), "int8")], [array((1,), "float64")])
        print(f"compiling the run-time switch, which serves every pair: {seconds:.2f} s")
        for cast in _CASTS:
            src, dst = (array((1 << 20,), name) for name in cast.split(">"))
            print(f"compiling {cast}: {timed(plan, [dst], [src])[0]:.2f} s")

        for count in (10_000, 100_000):
            for layout, turn in (("rows", lambda a: a), ("columns of one matrix", lambda a: a.T)):
                shape = (count, 8) if layout == "rows" else (8, count)
                dsts, srcs = (list(turn(array(shape, "uint8"))) for _ in range(2))
                seconds, planned = min(
                    (timed(plan, dsts, srcs) for _ in range(2)), key=lambda r: r[0]
                )
                print(
                    f"{count} {layout}: {seconds:.2f} s, {1e6 * seconds / count:.0f} us and "
                    f"{planned.table_bytes / count:.0f} bytes a pair, {planned.launches} launch"
                )


if __name__ == "__main__":
    main()
