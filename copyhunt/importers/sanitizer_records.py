"""What a sanitizer's headline means. The text and XML logs word their headlines alike."""

import re

from copyhunt.report import Access, Fault, Frame, Kind, Place

_PATTERNS: dict[Kind, str] = {
    "error": r"program hit ",
    "race": r"(error: )?(race |potential \w+ hazard)",
    "uninitialized": r"uninitialized |host api (uninitialized )?memory access error",
    "barrier": r"barrier error",
    "misaligned": r"misaligned ",
    "illegal_access": r"invalid __\w+__ |out-of-range |invalid address space",
    "crash": r"illegal instruction|invalid pc|stack overflow|trace/breakpoint trap"
    r"|(hardware|warp) .*(exception|error|overflow)|malloc/free error",
}
_HEADLINE = re.compile("|".join(f"(?P<{k}>{p})" for k, p in _PATTERNS.items()), re.IGNORECASE)
_ACCESS = re.compile(r"(read|write|atomic)\w* of size ([\d,]+)", re.IGNORECASE)


def kind_of(headline: str) -> Kind | None:
    match = _HEADLINE.match(headline)
    return next(kind for kind in _PATTERNS if match[kind]) if match else None


def make_fault(
    kind: Kind, headline: str, detail: str, stack: list[Frame], log: str, place: Place | None = None
) -> Fault:
    if kind == "illegal_access" and "is misaligned" in f"{headline} {detail}".lower():
        kind = "misaligned"
    if kind == "race":
        # One race is reported from both of its ends. A fixed order makes them one fault.
        stack = sorted(stack[:2], key=lambda frame: (frame.file or "", frame.line or 0))
        return Fault(
            kind, "Race between two accesses to shared memory", stack=tuple(stack), log=log
        )
    access: Access | None = None
    size = None
    if match := _ACCESS.search(headline):
        access = "read" if match[1].lower() == "read" else "write"
        size = int(match[2].replace(",", ""))
    return Fault(kind, headline[:500], access, size, tuple(stack), place=place, log=log)
