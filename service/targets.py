"""What a submitted target means, and which runners it selects."""

import re
from collections.abc import Iterable

from copyhunt.model.report import Target
from copyhunt.support.errors import InputError

_ARCHITECTURE = re.compile(r"(sm|compute)_(7[025]|8[06-9]|90|10[013]|110|12[01])")
# A target need not have been seen yet, so the names of models are known beforehand.
_MODEL = re.compile(
    r"g?v100s?|t4g?|a(2|10g?|16|30x?|40|100x?|800)|l(2|4|20|40s?)|h(20|100|200|800)|gh200"
    r"|g?b(10|100|200|300)|rtx[a-z]*\d*|titan|1660|1650"
)
ARCHITECTURES = {
    "sm_70": "g?v100s?",
    "sm_75": "t4g?",
    "sm_80": "a(30|100|800)x?",
    "sm_86": "a(2|10g?|16|40)",
    "sm_89": "l(2|4|20|40s?)",
    "sm_90": "h(20|100|200|800)|gh200",
    "sm_100": "g?b[12]00",
}
_BRAND_SPELLINGS = {name.lower(): name for name in ("NVIDIA", "Tesla", "GeForce", "Quadro")}
_BRANDS = set(_BRAND_SPELLINGS)


def check_target(requested: str, seen: Iterable[Target]) -> str:
    """Returns the name in the form that is stored."""
    name = requested.strip()
    if name.lower() == "host" or _ARCHITECTURE.fullmatch(name.lower()):
        return name.lower()
    seen = list(seen)
    if label := next((each.label for each in seen if each.label.lower() == name.lower()), None):
        return label
    if name.isprintable() and any(selects(name, target) for target in seen):
        return _spelled(name)
    if _is_a_list(name):
        raise InputError(f"{requested[:80]!r} names more than one target", "targets")
    if name.isprintable() and any(_MODEL.fullmatch(word) for word in _words(name)):
        return _spelled(name)
    raise InputError(
        f"{requested[:80]!r} is not host, a GPU model like V100 or an architecture like sm_70",
        "targets",
    )


def selects(requested: str | None, target: Target) -> bool:
    """A GPU that runs an older one's code is neither: only compute_NN or its label selects it."""
    if requested is None or requested == target.label:
        return True
    if not target.is_native:
        return requested.replace("compute_", "sm_") == target.compiled_for != requested
    words = _words(requested)
    return requested == target.arch or (bool(words) and words <= _words(target.name))


def architecture_of(requested: str, seen: Iterable[Target]) -> str:
    """Of the GPU that a job waits for; or host, any or unknown."""
    if requested in ("host", "any") or _ARCHITECTURE.fullmatch(requested):
        return requested
    if target := next((target for target in seen if selects(requested, target)), None):
        return target.arch or target.name
    words = _words(requested)
    known = (
        a for a, models in ARCHITECTURES.items() if any(re.fullmatch(models, w) for w in words)
    )
    return next(known, "unknown")


def _spelled(name: str) -> str:
    """One spelling for all that differ only in case. A GPU's whole label stays as it is."""
    if "(" in name:
        return name
    return " ".join(_BRAND_SPELLINGS.get(word.lower(), word.upper()) for word in name.split())


def _is_a_list(name: str) -> bool:
    """No runner would ever match it. A label has its architecture in brackets."""
    words = _words(name.partition("(")[0])
    single = "|".join(("host", _ARCHITECTURE.pattern, *ARCHITECTURES.values()))
    return "," in name or sum(bool(re.fullmatch(single, word)) for word in words) > 1


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9_]+", name.lower())) - _BRANDS
