"""Units of time, and units that differ only in scale."""

import re
from functools import lru_cache

SECONDS = {
    "s|secs?|seconds?": 1.0,
    "ms|msec(ond)?s?|milli(second)?s?": 1e-3,
    "[uµμ]s|[uµμ]sec(ond)?s?|micro(second)?s?": 1e-6,
    "ns|nsec(ond)?s?|nano(second)?s?": 1e-9,
    "ps|picoseconds?": 1e-12,
    "min|minutes?": 60.0,
}
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}
_PREFIXES |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
# Nothing is counted in thousandths of these, so a small m is mega too.
_COUNTED = re.compile(
    r"([kmgt]i|[kmgtp]|) ?(b|bytes?|bits?|bps|(?:fl|i)?ops?|hz|elem(?:ent)?s?|items?|tok(?:en)?s?"
    r"|samples?|pixels?)",
    re.IGNORECASE,
)


@lru_cache(maxsize=256)
def seconds_in(unit: str) -> float | None:
    """The length of a unit of time, or None for any other unit."""
    word = re.sub(r"/ ?(op|iter(ation)?|call)$", "", unit.strip(" .").lower())
    return next((scale for names, scale in SECONDS.items() if re.fullmatch(names, word)), None)


@lru_cache(maxsize=256)
def conversion_factor(unit: str, wanted: str) -> float | None:
    """What turns a value in `unit` into one in `wanted`. None unless they differ only in scale."""
    (scale, base), (wanted_scale, wanted_base) = _scale_and_base(unit), _scale_and_base(wanted)
    return scale / wanted_scale if base == wanted_base else None


def _scale_and_base(unit: str) -> tuple[float, list[str]]:
    scale, bases = 1.0, []
    for position, term in enumerate(unit.split("/")):
        size, base = _read_term(term.strip())
        scale *= 1 / size if position else size
        bases.append(base)
    return scale, bases


def _read_term(term: str) -> tuple[float, str]:
    if seconds := seconds_in(term):
        return seconds, "s"
    if counted := _COUNTED.fullmatch(term):
        prefix, noun = counted.groups()
        is_case_significant = noun.lower() in ("b", "bps")  # bits or bytes
        return _PREFIXES[prefix.lower()], noun if is_case_significant else noun.lower()
    return 1, term
