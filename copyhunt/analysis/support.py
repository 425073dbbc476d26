"""An unsupported case is no fault, unless an earlier revision supported it."""

from collections.abc import Collection

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.report import Finding

SUPPORT = "support"  # the detector's name


def lost_support(unsupported: dict[str, str], supported_before: Collection[str]) -> Finding | None:
    lost = [case for case in unsupported if case in supported_before]
    if not lost:
        return None
    others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
    return Finding(
        "error",
        f"no longer supported: {lost[0]}{others} ({unsupported[lost[0]]})",
        fingerprint=fingerprint(SUPPORT, lost[0]),
        detector=SUPPORT,
        case=lost[0],
        cases=tuple(lost),
    )
