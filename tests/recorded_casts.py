"""PyTorch's own results, as recorded in data/casts.json."""

import json

import numpy as np

from copyhunt.model.dtypes import is_integer, part_count, part_dtype
from tests.paths import DATA

_TABLE = json.loads((DATA / "casts.json").read_text())
RECORDED = [tuple(name.split(">")) for name in _TABLE["expected"]]


def parts(elements, dtype):
    data = bytes.fromhex("".join(elements))
    return np.frombuffer(data, part_dtype(dtype)).reshape(-1, part_count(dtype))


def recorded_sources(src):
    return parts(_TABLE["sources"][src], src)


def undefined(src, dst):
    return np.array([result is None for result in _TABLE["expected"][f"{src}>{dst}"]])


def disagreements(src, dst, results):
    wrong = []
    for source, wanted, got in zip(
        _TABLE["sources"][src], _TABLE["expected"][f"{src}>{dst}"], results, strict=True
    ):
        for a, b in zip(parts([wanted], dst)[0], got, strict=True) if wanted else ():
            both_nan = src != dst and not is_integer(dst) and np.isnan(a) and np.isnan(b)
            if a.tobytes() != b.tobytes() and not both_nan:
                wrong.append(f"{src}>{dst}: {source} gave {got.tobytes().hex()}, not {wanted}")
    return wrong
