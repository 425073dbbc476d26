"""Infers a declaration's arguments from those of one call."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

from copyhunt.config.argument_tables import DTYPES
from copyhunt.runners.workspace.scripts.trace_call import SeenArgument, SeenArray, TracedCall
from copyhunt.support.errors import InputError

_AXIS_NAMES = ("batch", "depth", "rows", "cols")
_NAMES_OF_AN_AXIS_NUMBER = ("axes", "axis", "dim", "dims")
_INDEX_DTYPES = ("int32", "int64", "uint32", "uint64")
_DEFAULT_NAMES = ("x", "y", "z")


@dataclass(frozen=True)
class Arguments:
    declared: dict[str, Any]  # the table `args`
    passed: list[str]  # the function's own arguments, as Python in terms of the declared ones
    imports: list[str]  # which that Python needs
    notes: list[str]  # guesses that the user should look at
    needs_adapter: bool = False


def infer_arguments(trace: TracedCall, reserved: frozenset[str]) -> Arguments:
    """No argument takes a name that is `reserved`."""
    named = _named(trace.arguments, reserved | {"result"})
    arrays = {name: seen for name, seen in named.items() if seen.arrays}
    found, needs_adapter = Arguments({}, [], [], []), False
    axes = _axes(arrays, found.notes)
    has_gradients = any(seen.has_gradient for seen in trace.arguments)
    for name, seen in named.items():
        passed = name
        if seen.arrays:
            table = _form(name, arrays, axes) | _use(name, arrays, axes, found.notes)
            is_input = seen.role == "in" and "float" in seen.arrays[0].dtype
            if has_gradients and is_input and not seen.has_gradient:
                table["gradient"] = False
            found.declared[name] = table
        elif each_array := _one_for_each_array(seen, arrays):
            passed = each_array
            found.notes.append(f"{name} = {seen.source} was taken to mean {passed}.")
        elif size := _following_the_axes(name, seen, arrays, axes):
            found.declared[name] = {"size": size}
            found.notes.append(f"{name} = {seen.source} was taken to mean {size}.")
        elif (constant := _constant(seen)) is not None:
            found.declared[name] = constant
        else:
            passed = seen.source
            found.imports.extend(seen.imports)
        found.passed.append(f"{seen.name}={passed}" if seen.is_keyword else passed)
        needs_adapter |= name not in found.declared or (seen.is_keyword and name != seen.name)
    for name, seen in named.items():
        if seen.is_keyword and not (seen.is_in_signature or needs_adapter):
            value = found.declared[name]
            table = value if isinstance(value, dict) else {"one_of": [value]}
            found.declared[name] = table | {"keyword": True}
    return replace(found, needs_adapter=needs_adapter)


def _constant(seen: SeenArgument) -> Any:
    """As a declaration has it. None if it cannot."""
    if seen.dtype in DTYPES:
        return {"one_of": [seen.dtype], "type": "dtype"}
    if seen.source == "None":
        return {"optional": True}
    return list(seen.numbers) if seen.numbers else seen.constant


def _named(
    arguments: tuple[SeenArgument, ...], reserved: frozenset[str]
) -> dict[str, SeenArgument]:
    named: dict[str, SeenArgument] = {}
    for position, seen in enumerate(arguments):
        name = seen.name
        if not (name and name.isidentifier() and name.isascii()):
            is_early = bool(seen.arrays) and position < len(_DEFAULT_NAMES)
            name = _DEFAULT_NAMES[position] if is_early else f"arg{position + 1}"
        while name in named or name in reserved:
            name += "_"
        named[name] = seen
    return named


def _single_arrays(arrays: dict[str, SeenArgument]) -> dict[str, SeenArray]:
    return {name: seen.arrays[0] for name, seen in arrays.items() if not seen.is_list}


def _axes(arrays: dict[str, SeenArgument], notes: list[str]) -> dict[int, str]:
    """Equal sizes are one axis. A size of 1 is none, since it is there to be broadcast."""
    axes: dict[int, str] = {}
    by_rank = sorted(_single_arrays(arrays).items(), key=lambda item: -len(item[1].shape))
    for name, array in by_rank:
        rank = len(array.shape)
        words = [f"axis{number}" for number in range(rank)]
        if rank <= len(_AXIS_NAMES):
            words = list(_AXIS_NAMES[-rank:]) if rank > 1 else ["n"]
        for size, word in zip(array.shape, words, strict=False):
            if size != 1 and size not in axes:
                axes[size] = f"{name[:20]}_{word}" if word in axes.values() else word
    for _, array in by_rank:
        if _is_offsets(array, axes) and (size := array.shape[0]) != array.integers[1]:
            if size - 1 not in axes:
                axes[size - 1] = "sequences"
            axes[size] = f"{axes[size - 1]} + 1"
    rows = [array.shape[-1] for _, array in by_rank if array.shape and "float" in array.dtype]
    for size in dict.fromkeys(rows):
        if size in axes and 2 * size in rows:
            axes[2 * size] = f"2 * {_bracketed(axes[size])}"
            notes.append(f"The size {2 * size} was taken to mean {axes[2 * size]}.")
    return axes


def _is_offsets(array: SeenArray, axes: dict[int, str]) -> bool:
    """Indices never reach the size of their axis, and offsets end at it."""
    return array.is_rising and array.dtype in _INDEX_DTYPES and array.integers[1] in axes


def _bracketed(size: str) -> str:
    return size if size.isidentifier() else f"({size})"


def _form(name: str, arrays: dict[str, SeenArgument], axes: dict[int, str]) -> dict[str, Any]:
    """Its shape and dtype, in terms of an earlier argument where one has the same."""
    seen, dtype = arrays[name], arrays[name].arrays[0].dtype
    if any(array.dtype != dtype for array in seen.arrays):
        raise InputError(f"the arrays of the list {name} must have one dtype", "call")
    first_list = next((other for other in arrays.values() if other.is_list), seen)
    if seen.is_list and _shapes(seen) != _shapes(first_list):
        raise InputError("all of its lists must hold arrays of the same shapes", "call")
    earlier = list(arrays)[: list(arrays).index(name)]
    of_dtype = [other for other in earlier if arrays[other].arrays[0].dtype == dtype]
    for other in of_dtype:
        if arrays[other].is_list == seen.is_list and _shapes(arrays[other]) == _shapes(seen):
            return {"like": other}
    dtypes = of_dtype[0] if of_dtype else [dtype]
    if seen.is_list:
        return {"list": True, "dtype": dtypes}
    return {"shape": [axes.get(size, size) for size in seen.arrays[0].shape], "dtype": dtypes}


def _shapes(seen: SeenArgument) -> list[tuple[int, ...]]:
    return [array.shape for array in seen.arrays]


def _use(
    name: str, arrays: dict[str, SeenArgument], axes: dict[int, str], notes: list[str]
) -> dict[str, Any]:
    """Its role, and the values of its integers."""
    seen = arrays[name]
    table: dict[str, Any] = {} if seen.role == "in" else {"role": seen.role}
    shape = seen.arrays[0].shape
    if not seen.is_list and any(shape.count(size) > 1 for size in shape if size in axes):
        notes.append(f"{name} has two equal sizes, which were taken for one axis.")
    integers = [end for array in seen.arrays for end in array.integers]
    if seen.role == "out" or not integers:
        return table
    padding = seen.arrays[0].padding
    if not seen.is_list and seen.role == "in" and _is_offsets(seen.arrays[0], axes):
        table["values"] = {"offsets": axes[max(integers)]}
        notes.append(f"{name} was taken for offsets that rise to {axes[max(integers)]}.")
    elif size := _indexed_size(name, arrays, axes):
        table["values"] = {"below": axes[size]} | ({} if padding is None else {"padding": padding})
        # Two writes to one element have no one right result.
        written = (each for each in arrays.values() if each.role != "in")
        if seen.arrays[0].is_unique and any(size in each.arrays[0].shape for each in written):
            table["values"]["unique"] = True
        notes.append(f"{name} was taken for indices below {axes[size]}.")
    else:
        table["values"] = [padding or min(integers), max(integers)]
        notes.append(f"{name} keeps to the range of the example's values.")
    return table


def _indexed_size(name: str, arrays: dict[str, SeenArgument], axes: dict[int, str]) -> int | None:
    """The shortest axis that its integers could index, and by preference not one of its own."""
    seen, array = arrays[name], arrays[name].arrays[0]
    if seen.is_list or seen.role != "in" or array.dtype not in _INDEX_DTYPES:
        return None
    lowest, highest = array.integers
    others = [each.arrays[0] for each in arrays.values()]
    is_arithmetic = all((each.dtype, each.shape) == (array.dtype, array.shape) for each in others)
    if lowest < 0 or is_arithmetic:
        return None
    fitting = [size for size in axes if size > highest]
    return min(fitting, key=lambda size: (size in array.shape, size), default=None)


def _one_for_each_array(seen: SeenArgument, arrays: dict[str, SeenArgument]) -> str | None:
    """Python for a list of numbers that is as long as a list of arrays."""
    for other, each in arrays.items():
        if each.is_list and len(each.arrays) == len(seen.numbers):
            return f"({list(seen.numbers)} * len({other}))[: len({other})]"
    return None


def _following_the_axes(
    name: str, seen: SeenArgument, arrays: dict[str, SeenArgument], axes: dict[int, str]
) -> str | list[str] | None:
    """A size that stayed fixed while the arrays vary would send a kernel out of its bounds."""
    if name in _NAMES_OF_AN_AXIS_NUMBER:
        return None
    sizes = {
        prod(array.shape): " * ".join(_bracketed(axes[n]) for n in array.shape if n in axes)
        for array in _single_arrays(arrays).values()
    }
    sizes = {size: text for size, text in (sizes | axes).items() if size > 1}
    if type(seen.constant) is int:
        return sizes.get(seen.constant)
    known = [sizes[number] for number in seen.numbers if type(number) is int and number in sizes]
    return known if known and len(known) == len(seen.numbers) else None
