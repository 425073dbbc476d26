"""Tells results that are random from those that differ only in the order of their sums."""

import pickle
import random
import sys
from typing import Any

import numpy as np

from copyhunt.runners.operators.judging.bounds import is_float, magnitude, widened
from copyhunt.runners.operators.judging.results import Results

ADVICE = "check it with a `judge`, and leave `reference` out"

_MOST_NOISE = 0.05  # of an element's magnitude


def differ_widely(first: Results, second: Results) -> bool:
    return first.keys() != second.keys() or any(_differ(first[k], second[k]) for k in first)


def generator_states() -> list[bytes]:
    """Of the process's global generators. A call that changes one has drawn random numbers."""
    states = [repr(random.getstate()).encode(), pickle.dumps(np.random.get_state())]
    if torch := sys.modules.get("torch"):
        on_gpu = [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
        states += [each.numpy().tobytes() for each in (torch.get_rng_state(), *on_gpu)]
    return states


def _differ(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is not second
    a, b = widened(np.asarray(first)), widened(np.asarray(second))
    if a.shape != b.shape or not (is_float(a) and is_float(b)):
        return not np.array_equal(a, b)
    with np.errstate(all="ignore"):
        return bool((np.abs(a - b) > _MOST_NOISE * magnitude(a)).any())
