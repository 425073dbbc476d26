"""What a sanitizer's headline means. The text and XML logs word their headlines alike."""

import re
from dataclasses import dataclass

from copyhunt.model.report import Access, Fault, Frame, Kind, Place

# racecheck only warns of a race within one warp, but from Volta on such a race is real.
_SEVERITY = r"(?:(?:error|warn(?:ing)?): ?)?(?:\([^)]*\) )?"
_PATTERNS: dict[Kind, str] = {
    "error": r"program hit ",
    "race": r"race |potential \w+ hazard",
    "uninitialized": r"uninitialized |host api (uninitialized )?memory access",
    "barrier": r"barrier error",
    "misaligned": r"misaligned ",
    "illegal_access": r"invalid __\w+__ |out-of-range |invalid address space",
    "leak": r"leaked [\d,]+ bytes",
    "crash": r"illegal instruction|invalid pc|stack overflow|trace/breakpoint trap"
    r"|(hardware|warp) .*(exception|error|overflow)|malloc/free error",
}
_KINDS = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items())
_HEADLINE = re.compile(f"{_SEVERITY}(?:{_KINDS})", re.IGNORECASE)
_ACCESS = re.compile(r"(read|write|atomic)\w* of size ([\d,]+)", re.IGNORECASE)
_LEAKED = re.compile(r"leaked ([\d,]+) bytes", re.IGNORECASE)
_CUDA_OWN = re.compile(r"(cudaError\w* )?cu(da)?[A-Z]|libcudart|__cudart")
VENDOR_KERNEL = re.compile(r"nvjet_|_xmma_|cudnn_generated")  # in cuBLAS and cuDNN


@dataclass(frozen=True)
class Record:
    """One record of a log, taken apart."""

    headline: str
    detail: str
    device_stack: list[Frame]
    host_stack: list[Frame]
    text: str
    place: Place | None = None


def kind_of(headline: str) -> Kind | None:
    match = _HEADLINE.match(headline)
    return next(kind for kind in _PATTERNS if match[kind]) if match else None


def is_vendors_race(record: Fault) -> bool:
    """racecheck reports races in cuBLAS's and cuDNN's own kernels that no caller can cause.

    Its option to exclude kernels would be simpler, but makes it fail on those very ones.
    """
    names = (frame.function or "" for frame in record.stack)
    return record.kind == "race" and any(map(VENDOR_KERNEL.search, names))


def not_understood(headline: str) -> str:
    return f"the log has a record that is not understood: {headline[:200]}"


def fault_in(record: Record, kind: Kind) -> Fault:
    headline, stack, log = record.headline, tuple(record.device_stack), record.text
    if kind == "race":
        # One race is reported from both of its ends. A fixed order makes them one fault.
        ends = sorted(stack[:2], key=lambda frame: (frame.file or "", frame.line or 0))
        return Fault(kind, "Race between two accesses to shared memory", stack=tuple(ends), log=log)
    if leaked := _LEAKED.search(headline):
        return Fault(kind, leaked[0], size=_number(leaked[1]), stack=_callers(record), log=log)
    if headline.lower().startswith("host api"):  # its own wording has an address, which varies
        message = "A call of the CUDA API read uninitialized device memory"
        return Fault(kind, message, "read", stack=_callers(record), log=log)
    if kind == "error":
        return Fault(kind, headline[:500], stack=_callers(record), log=log)
    if kind == "illegal_access" and "is misaligned" in f"{headline} {record.detail}".lower():
        kind = "misaligned"
    access: Access | None = None
    size = None
    if match := _ACCESS.search(headline):
        access, size = "read" if match[1].lower() == "read" else "write", _number(match[2])
    return Fault(kind, headline[:500], access, size, stack, place=record.place, log=log)


def _callers(record: Record) -> tuple[Frame, ...]:
    """The program's own functions that led to a call of CUDA."""
    named = (frame for frame in record.host_stack if frame.function)
    return tuple(frame for frame in named if not _CUDA_OWN.match(frame.function or ""))


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))
