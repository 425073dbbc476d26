"""Names a fault in a way that stays the same from one revision to the next."""

import hashlib


def fingerprint(*traits: object) -> str:
    return hashlib.sha256("\0".join(map(str, traits)).encode()).hexdigest()[:12]
