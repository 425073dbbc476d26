"""Names a fault in a way that stays the same from one revision to the next."""

import hashlib
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from copyhunt.model.case import ITEMSIZES
from copyhunt.model.report import Fault

_LINE_LENGTH = 100  # an excerpt cuts long lines
_VARYING_WORDS = re.compile("|".join([*sorted(ITEMSIZES, reverse=True), r"0x\w+", r"\d+"]))


def fingerprint(*traits: object) -> str:
    return hashlib.sha256("\0".join(map(str, traits)).encode()).hexdigest()[:12]


def fingerprint_of(fault: Fault, own_line: tuple[object, ...] | None = None) -> str:
    """`own_line` names its innermost line in the project's source, if it has one."""
    if own_line:
        return fingerprint(fault.kind, fault.access, *own_line)
    if fault.kind in ("error", "crash"):
        # An exception's message may end in anything. An API error's ends in the call's name.
        message = _VARYING_WORDS.sub("", fault.message)
        return fingerprint(fault.kind, message[:60] if fault.stack else message)
    native = [frame for frame in fault.stack if not (frame.file or "").endswith(".py")]
    if native and native[0].file:
        name = re.split(r"[/\\]", native[0].file)[-1]
        return fingerprint(fault.kind, fault.access, name, native[0].line)
    return fingerprint(
        fault.kind, fault.access, bare_function(native[0].function if native else "")
    )


def digest_of_lines(lines: Iterable[str]) -> str:
    """Four characters for each line that is not blank, from which `count_line` counts."""
    texts = filter(None, ("".join(line.split())[:_LINE_LENGTH] for line in lines))
    digests = (hashlib.sha256(text.encode(errors="replace")).digest()[:3] for text in texts)
    return b64encode(b"".join(digests)).decode()


def count_line(digest: str, line: str) -> int:
    """How often a file has that line, whatever its spaces."""
    return _line_counts(digest)[digest_of_lines([line])]


@lru_cache(maxsize=64)
def _line_counts(digest: str) -> Counter[str]:
    return Counter(digest[start : start + 4] for start in range(0, len(digest), 4))


def bare_function(name: str | None) -> str:
    """One kernel template has many instances, so its arguments are left out."""
    return re.split("[<(]", name or "")[0]
