"""The order of the parameters in a benchmark's result, as in `copy/size=1024/dtype=float32`."""

import re

_USUAL_ORDER = ("batch", "batch_size", "b", "m", "n", "k", "rows", "cols")
_NO_SIZES = re.compile(
    r".*(type|precision|layout|mode|variant|impl\w*|algo\w*|method|backend|provider)"
)


def parameter_rank(title: str) -> tuple[bool, int, str]:
    """Sizes come first, as people usually write them."""
    word = title.lower()
    place = _USUAL_ORDER.index(word) if word in _USUAL_ORDER else len(_USUAL_ORDER)
    return bool(_NO_SIZES.fullmatch(word)), place, word


def in_any_order(name: str) -> str:
    """The same for two names that differ only in the order of their parameters."""
    if name.count("=") < 2:
        return name
    parts = name.split("/")
    ordered = iter(sorted(part for part in parts if "=" in part))
    return "/".join(next(ordered) if "=" in part else part for part in parts)
