"""Describes the arguments of a call, in the form that config/recorded_calls.py reads."""

import re
import sys
from enum import Enum
from math import isfinite, prod
from typing import Any, cast

from .values import described_values

NO_PRODUCT = re.compile(  # modules that are no part of what a project ships
    r"(^|\.)(tests?|testing|test_\w+|\w+_test|conftest|benchmarks?|_?vendor(ed)?)(\.|$)"
)
_ARRAY_TYPES = {"numpy": "ndarray", "cupy": "ndarray", "torch": "Tensor"}
_DTYPES = re.compile(
    r"bool|u?int(8|16|32|64)|b?float16|float(32|64)|complex(64|128)|float8_e(4m3fn|5m2|4m3fnuz|5m2fnuz)"
)
_MOST_ARRAYS, _MOST_ITEMS, _LONGEST_TEXT = 256, 64, 200
_MOST_SPREAD = 4  # times its elements: the memory that a strided array may span
_FEW = 3  # such integers are mostly axes or modes


class UnrecordableError(Exception):
    pass


def library_of(value: object) -> str | None:
    for library, kind in _ARRAY_TYPES.items():
        if isinstance(value, getattr(sys.modules.get(library), kind, ())):
            return library
    return None


def leaves(value: Any) -> list[Any]:
    if isinstance(value, dict) or hasattr(type(value), "__dataclass_fields__"):
        value = list((value if isinstance(value, dict) else vars(value)).values())
    if isinstance(value, list | tuple):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def arrays_in(values: list[Any]) -> list[Any]:
    """Among the values, and in those that are lists of arrays or dictionaries."""
    arrays = []
    for value in values:
        if library_of(value):
            arrays.append(value)
        elif isinstance(value, list | tuple | dict) and value:
            items = list(value.values()) if isinstance(value, dict) else value
            arrays += filter(library_of, items) if library_of(items[0]) else ()
    return arrays


def size_of(array: Any) -> int:
    return int(
        prod(array.shape)
        * (array.element_size() if library_of(array) == "torch" else array.itemsize)
    )


def form_of(value: Any) -> object:
    """What calls of one kind share. Raises UnrecordableError if it cannot be made again."""
    if library_of(value):
        return _array_form(value)
    if isinstance(value, list | tuple) and value and all(map(library_of, value)):
        if len(value) > _MOST_ARRAYS:
            raise UnrecordableError(f"it takes a list of over {_MOST_ARRAYS} arrays")
        return len(value) > 1, frozenset(map(_array_form, value))
    constant = _constant(value)
    number = constant.get("constant")
    is_a_measure = type(number) is float or (type(number) is int and abs(number) > _FEW)
    return type(number) if is_a_measure else repr(constant)


def describe(value: Any, copies: dict[int, Any]) -> dict[str, Any]:
    """`copies` has each array as it was before the call, by its id."""
    if not (arrays := arrays_in([value])):
        return _constant(value)
    described = [
        _form_in_memory(each) | described_values(_on_host(copies[id(each)])) for each in arrays
    ]
    return {"arrays": described} | ({} if library_of(value) else {"is_list": True})


def copy_of(array: Any) -> Any:
    return array.detach().clone() if library_of(array) == "torch" else array.copy()


def has_changed(array: Any, before: Any) -> bool:
    if array.shape != before.shape:
        return True
    if library_of(array) == "torch" and array.element_size() == 1:  # float8 has no comparison
        array, before = (each.detach().view(sys.modules["torch"].uint8) for each in (array, before))
    return bool(((array != before) & ((array == array) | (before == before))).any())


def _array_form(array: Any) -> object:
    library, dtype = library_of(array), _dtype_name(array.dtype)
    if type(array).__name__ not in (_ARRAY_TYPES[str(library)], "Parameter"):
        raise UnrecordableError(f"it takes a {type(array).__name__}")
    if not _DTYPES.fullmatch(dtype):
        raise UnrecordableError(f"it takes an array of {dtype}")
    if library != "torch":
        return dtype, array.ndim, array.flags.c_contiguous
    if array.is_meta or array.is_nested or str(array.layout) != "torch.strided":
        raise UnrecordableError("it takes a tensor that is meta, nested or sparse")
    return dtype, array.ndim, array.is_contiguous(), array.requires_grad


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _constant(value: Any) -> dict[str, Any]:
    if name := _name_as_enum(value):
        return {"constant": name, "type": "enum"}
    if isinstance(value, Enum) and isinstance(value, int | str):
        value = value.value
    elif isinstance(value, getattr(sys.modules.get("numpy"), "generic", ())):
        value = cast(Any, value).item()
    elif type(value).__name__ == "device" and type(value).__module__ == "torch":
        value = value.type
    if value is None:
        return {}
    if type(value) is float and not isfinite(value):
        return {"constant": str(value), "type": "float"}
    if _is_scalar(value):
        return {"constant": value}
    if isinstance(value, list | tuple | dict):
        items = leaves(value)
        if any(map(library_of, items)):
            raise UnrecordableError(
                "it takes arrays in a dictionary, in nested lists or among other values"
            )
        if len(items) > _MOST_ITEMS:
            raise UnrecordableError(f"it takes a list or dictionary of over {_MOST_ITEMS} values")
        literal = _literal(value)
        if isinstance(literal, tuple) and all(map(_is_scalar, literal)):
            return {"constant": list(literal)}
        return {"constant": repr(literal), "type": "literal"}
    if name := _name_as_dtype(value):
        return {"constant": name, "type": "dtype"}
    raise UnrecordableError(f"it takes a {type(value).__name__}")


def _literal(value: Any) -> Any:
    """The same value in built-in types alone, so that `ast.literal_eval` reads its repr."""
    if isinstance(value, getattr(sys.modules.get("numpy"), "generic", ())):
        value = cast(Any, value).item()
    if type(value) is dict:
        return {_literal(key): _literal(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_literal, value))
    if value is None or _is_scalar(value):
        return value
    raise UnrecordableError(f"it takes a list or dictionary that holds a {type(value).__name__}")


def _is_scalar(value: Any) -> bool:
    if type(value) is str:
        return len(value) <= _LONGEST_TEXT
    return type(value) in (bool, int) or (type(value) is float and isfinite(value))


def _name_as_enum(value: Any) -> str | None:
    """For a member of Python's or pybind11's enums that another process can import."""
    kind = type(value)
    if not hasattr(kind, "__members__") or getattr(value, "name", None) not in kind.__members__:
        return None
    is_shipped = kind.__module__ != "__main__" and not NO_PRODUCT.search(kind.__module__)
    is_importable = is_shipped and "<locals>" not in kind.__qualname__
    return f"{kind.__module__}:{kind.__qualname__}.{value.name}" if is_importable else None


def _name_as_dtype(value: Any) -> str | None:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, type) and issubclass(value, numpy.generic):
        value = numpy.dtype(value)
    is_dtype = any(kind.__name__ == "dtype" for kind in type(value).__mro__)
    return _dtype_name(value) if is_dtype and _DTYPES.fullmatch(_dtype_name(value)) else None


def _form_in_memory(array: Any) -> dict[str, Any]:
    """Strides are kept unless they are dense, repeat an element, run backwards or span much."""
    shape = list(array.shape)
    is_tensor = library_of(array) == "torch"
    strides = (
        list(array.stride()) if is_tensor else [step // array.itemsize for step in array.strides]
    )
    is_dense = array.is_contiguous() if is_tensor else array.flags.c_contiguous
    covered, is_plain = 1, all(step >= 0 for step in strides)
    for step, size in sorted(zip(strides, shape, strict=True)):
        is_plain &= size == 1 or step >= covered
        covered += step * (size - 1)
    is_kept = is_plain and not is_dense and covered <= _MOST_SPREAD * prod(shape)
    return {"dtype": _dtype_name(array.dtype), "shape": shape} | (
        {"strides": strides} if is_kept else {}
    )


def _on_host(array: Any) -> Any:
    """As a NumPy array, in a dtype that NumPy has."""
    if library_of(array) == "torch":
        is_narrow = array.is_floating_point() and array.element_size() < 4
        return (array.float() if is_narrow else array).resolve_conj().resolve_neg().cpu().numpy()
    array = array.get() if library_of(array) == "cupy" else array
    return array.astype("float32") if array.dtype.kind == "V" or array.dtype == "float16" else array
