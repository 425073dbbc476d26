"""Reads text files as editors and shells save them."""

import json
import logging
from pathlib import Path

from copyhunt.support.errors import InputError
from copyhunt.support.untrusted_folders import open_within

COLOUR_CODE = r"\x1b\[[0-9;]*[A-Za-z]"  # a pattern

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it takes an empty file for a damaged one


def read_text(path: Path, max_bytes: int, *, within: Path | None = None) -> str:
    """`within` is for a folder that others' code has written, whose links must not lead out."""
    try:
        with open_within(within, path) if within else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{path.name} is larger than the limit of {max_bytes >> 20} MiB")
    return decode(data)


def decode(data: bytes) -> str:
    """Text with plain line ends and no byte order mark."""
    from bs4 import UnicodeDammit  # takes 0.1 s, which a command that reads no text can save

    # Latin-1 has the five bytes that cp1252 lacks.
    read = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"])
    return (read.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")
