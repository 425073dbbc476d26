"""The dtypes that the kernel knows, in the order of csrc/dtypes.cuh."""

import warnings
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class DType:
    name: str
    code: int
    size: int
    is_complex: bool


_SIZES = {
    "bool": 1,
    "uint8": 1,
    "uint16": 2,
    "uint32": 4,
    "uint64": 8,
    "int8": 1,
    "int16": 2,
    "int32": 4,
    "int64": 8,
    "float8_e4m3fn": 1,
    "float8_e5m2": 1,
    "float8_e4m3fnuz": 1,
    "float8_e5m2fnuz": 1,
    "bfloat16": 2,
    "float16": 2,
    "float32": 4,
    "float64": 8,
    "complex32": 4,
    "complex64": 8,
    "complex128": 16,
}

DTYPES = {
    name: DType(name, code, size, name.startswith("complex"))
    for code, (name, size) in enumerate(_SIZES.items())
}

# A same-dtype copy only moves bits, so one kernel body serves every dtype of a size.
RAW_BY_SIZE = {
    DTYPES[name].size: DTYPES[name]
    for name in ("uint8", "uint16", "uint32", "uint64", "complex128")
}


def drops_imaginary_part(src: DType, dst: DType) -> bool:
    return src.is_complex and not dst.is_complex and dst.name != "bool"


def warn_of_lost_imaginary_parts() -> None:
    # Attributed to this line, so that Python's default filter shows it once in a process.
    message = "foreach_copy: casting complex values to real discards the imaginary part"
    warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=1)
