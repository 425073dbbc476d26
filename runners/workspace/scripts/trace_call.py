"""Makes one example call in a project's own Python, and records what a declaration needs to know.

Arguments: the file for the answer, the call, a reference or "", and then the import paths.
"""

import ast
import builtins
import importlib
import importlib.util
import inspect
import json
import math
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

ALIASES = {"np": "numpy", "cp": "cupy"}
TORCH_OPS = "torch.ops."

_LIBRARIES = {"numpy": "ndarray", "cupy": "ndarray", "torch": "Tensor"}
_USUAL_PADDINGS = {-1, -100}
_UNLIKELY_VALUE = 0.375

Function = Callable[..., Any]


@dataclass
class SeenArray:
    shape: tuple[int, ...]
    dtype: str
    integers: tuple[int, ...] = ()  # the lowest and the highest
    is_unique: bool = False
    padding: int | None = None  # its only negative value, which `integers` leaves out
    is_rising: bool = False  # from 0, along its only axis


@dataclass
class SeenArgument:
    source: str
    imports: tuple[str, ...]  # the statements that its source needs
    name: str | None = None  # its parameter's, if the function has a signature
    is_keyword: bool = False  # it cannot be passed by position
    is_in_signature: bool = False
    arrays: tuple[SeenArray, ...] = ()
    is_list: bool = False
    constant: bool | int | float | str | None = None
    dtype: str | None = None  # if it is one
    numbers: tuple[int | float, ...] = ()  # if it is a list or tuple of those
    role: Literal["in", "out", "inout"] = "in"
    has_gradient: bool = False


@dataclass
class TracedCall:
    entry: str
    imports: tuple[str, ...]  # the statements that the function's name needs
    library: Literal["numpy", "cupy", "torch"]
    on_gpu: bool
    arguments: tuple[SeenArgument, ...]


class ExampleError(Exception):
    pass


def dotted_names(node: ast.AST) -> list[str]:
    """Such as `torch.randn`, but none that starts with a built-in or the expression's variable."""
    nodes, taken = list(ast.walk(node)), set(vars(builtins))
    taken |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    taken |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    names = (ast.unparse(n).split(".") for n in nodes if isinstance(n, ast.Name | ast.Attribute))
    return [
        ".".join(parts)
        for parts in names
        if all(map(str.isidentifier, parts)) and parts[0] not in taken
    ]


class _Example:
    def __init__(self, call: ast.Call) -> None:
        self._namespace: dict[str, Any] = {}
        name = ast.unparse(call.func)
        self.imports = []
        # A library registers its operators with PyTorch when it is imported.
        if name.startswith(TORCH_OPS) and importlib.util.find_spec(name.split(".")[2]):
            self.imports.append(self._import(name.split(".")[2])[1])
        self.entry, statement = self._import(name)
        self.imports.append(statement)
        self.function = eval(name, self._namespace)
        if not callable(self.function):
            raise ExampleError(f"{name} is not a function")
        self._take_arguments(call)

    def _import(self, name: str) -> tuple[str, str]:
        """The name as module:function, and the statement that makes it known."""
        first, *rest = name.split(".")
        module = path = ALIASES.get(first, first)
        self._namespace[first] = found = importlib.import_module(module)
        for part in rest:
            path = f"{path}.{part}"
            if not hasattr(found, part) and hasattr(found, "__path__"):
                importlib.import_module(path)
            found = getattr(found, part)
            if sys.modules.get(path) is found and not name.startswith(TORCH_OPS):
                module = path
        statement = (
            f"import {ALIASES[first]} as {first}" if first in ALIASES else f"import {module}"
        )
        return f"{module}:{path[len(module) + 1 :]}", statement

    def _take_arguments(self, call: ast.Call) -> None:
        """In the order of the signature, and by position wherever that is possible."""
        by_position, by_keyword = call.args, {str(k.arg): k.value for k in call.keywords}
        names: dict[ast.expr, str] = {node: name for name, node in by_keyword.items()}
        signature = _signature_of(self.function)
        if signature:
            try:
                bound = signature.bind(*by_position, **by_keyword)
            except TypeError as error:
                raise ExampleError(f"it does not fit the parameters {signature}: {error}") from None
            by_position, by_keyword = list(bound.args), bound.kwargs
            names |= {n: name for name, n in bound.arguments.items() if isinstance(n, ast.expr)}
        self.arguments, self.values = [], []
        for node in (*by_position, *by_keyword.values()):
            imports = tuple(self._import(name)[1] for name in dotted_names(node))
            seen = SeenArgument(
                ast.unparse(node), imports, names.get(node), node not in by_position
            )
            seen.is_in_signature = bool(signature and seen.name in signature.parameters)
            self.values.append(eval(seen.source, self._namespace))
            self.arguments.append(_described(seen, self.values[-1]))

    def fresh_values(self) -> list[Any]:
        values = []
        for seen, value in zip(self.arguments, self.values, strict=True):
            if seen.is_list:
                values.append(list(map(_copy_of, value)))
            else:
                values.append(_copy_of(value) if seen.arrays else value)
        return values

    def call(self, function: Function, values: list[Any]) -> list[Any]:
        given = list(zip(self.arguments, values, strict=True))
        by_keyword = {str(seen.name): value for seen, value in given if seen.is_keyword}
        return _leaves(function(*(v for seen, v in given if not seen.is_keyword), **by_keyword))


def _signature_of(function: Function) -> inspect.Signature | None:
    owner = getattr(function, "__self__", None)
    is_autograd = getattr(function, "__name__", "") == "apply" and hasattr(owner, "forward")
    try:
        signature = inspect.signature(owner.forward if owner and is_autograd else function)
    except (TypeError, ValueError):  # a compiled function may have none
        return None
    parameters = list(signature.parameters.values())
    if is_autograd and parameters and parameters[0].name in ("ctx", "context"):
        return signature.replace(parameters=parameters[1:])
    return signature


def _described(seen: SeenArgument, value: Any) -> SeenArgument:
    items = tuple(value) if isinstance(value, list | tuple) else ()
    if _library_of(value):
        seen.arrays = (_seen_array(value),)
    elif items and all(map(_library_of, items)):
        seen.arrays, seen.is_list = tuple(map(_seen_array, items)), True
    elif any(map(_library_of, _leaves(value))):
        raise ExampleError(f"{seen.source} has arrays, but is not one array or a flat list of them")
    elif type(value) in (bool, str) or _is_number(value):
        seen.constant = value
    elif items and all(map(_is_number, items)):
        seen.numbers = items
    elif type(value).__name__ == "dtype" or type(value).__module__ == "numpy.dtypes":
        seen.dtype = str(value).removeprefix("torch.")
    return seen


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _seen_array(array: Any) -> SeenArray:
    seen = SeenArray(tuple(array.shape), str(array.dtype).removeprefix("torch."))
    if "int" in seen.dtype and (values := array.flatten().tolist()):
        seen.is_rising = len(seen.shape) == 1 and values[0] == 0 and values == sorted(values)
        negative = {value for value in values if value < 0}
        if len(negative) == 1 and negative <= _USUAL_PADDINGS and max(values) >= 0:
            seen.padding, values = negative.pop(), [value for value in values if value >= 0]
        seen.integers, seen.is_unique = (min(values), max(values)), len(set(values)) == len(values)
    return seen


def _library_of(value: object) -> str | None:
    for library, kind in _LIBRARIES.items():
        if library in sys.modules and isinstance(value, getattr(sys.modules[library], kind)):
            return library
    return None


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    elif is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, each.name) for each in fields(value)]
    if isinstance(value, list | tuple):
        return [leaf for each in value for leaf in _leaves(each)]
    return [value]


def _copy_of(array: Any) -> Any:
    return array.detach().clone() if _library_of(array) == "torch" else array.copy()


def _contents(value: Any) -> str:
    """As text, in which one NaN equals another."""
    return repr([array.tolist() for array in _leaves(value)])


def _find_roles(example: _Example) -> None:
    """An argument that ends the same whatever it held is an output, and is not read."""
    after = example.fresh_values()
    returned = example.call(example.function, after)
    for position, seen in enumerate(example.arguments):
        if not seen.arrays:
            continue
        is_written = _contents(after[position]) != _contents(example.values[position])
        is_float = "float" in seen.arrays[0].dtype
        if not (is_written or is_float):  # other integers could be out of range as indices
            continue
        again = example.fresh_values()
        for array in _leaves(again[position]):
            array[...] = _UNLIKELY_VALUE if is_float else array == 0
        filled = _contents(again[position])
        try:
            example.call(example.function, again)
        except Exception:  # it reads the argument, and refuses those values
            seen.role = "inout" if is_written else "in"
            continue
        if is_written or _contents(again[position]) != filled:
            is_read = _contents(again[position]) != _contents(after[position])
            seen.role = "inout" if is_read else "out"
    if all(each is None for each in returned) and all(a.role == "in" for a in example.arguments):
        raise ExampleError("it returns nothing and changes no argument, so nothing can be checked")


def _differentiable(example: _Example, function: Function) -> set[int]:
    """The positions of the arguments that a backward pass reaches."""
    values, inputs = example.fresh_values(), {}
    for position, seen in enumerate(example.arguments):
        if seen.arrays and seen.role == "in" and "float" in seen.arrays[0].dtype:
            inputs[position] = [tensor.requires_grad_() for tensor in _leaves(values[position])]
    try:
        results = [r for r in example.call(function, values) if getattr(r, "requires_grad", False)]
        sys.modules["torch"].autograd.backward(results, [r.detach().clone() for r in results])
    except Exception:  # it has no backward pass
        return set()
    return {position for position, tensors in inputs.items() if tensors[0].grad is not None}


def trace(call: ast.Call, reference_name: str) -> TracedCall:
    example = _Example(call)
    arrays = [leaf for leaf in _leaves(example.values) if _library_of(leaf)]
    libraries: set[Any] = set(map(_library_of, arrays))
    if len(libraries) != 1:
        raise ExampleError("it needs arrays, all of one library: NumPy, CuPy or PyTorch")
    [library] = libraries
    try:
        reference = pkgutil.resolve_name(reference_name) if reference_name else None
    except (ImportError, AttributeError) as error:
        raise ExampleError(f"the reference {reference_name} cannot be imported: {error}") from None
    _find_roles(example)
    if library == "torch":
        reached = _differentiable(example, example.function)
        if reached and (reference is None or _differentiable(example, reference)):
            for position in reached:
                example.arguments[position].has_gradient = True
    on_gpu = library == "cupy" or any(getattr(array, "is_cuda", False) for array in arrays)
    return TracedCall(
        example.entry, tuple(example.imports), library, on_gpu, tuple(example.arguments)
    )


def _problem_of(error: BaseException) -> str:
    if isinstance(error, ExampleError):
        return str(error)
    summary = next(iter(str(error).strip().splitlines()), "")
    problem = f"it raised {type(error).__name__}: {summary}"
    if isinstance(error, ModuleNotFoundError):
        return f"{problem}; it ran in {sys.executable}, in a checkout with no ignored files"
    return problem


if __name__ == "__main__":
    answer_file, text, reference_name, *import_paths = sys.argv[1:]
    sys.path[:1], sys.argv[1:] = import_paths, []
    parsed: Any = ast.parse(text, mode="eval").body
    try:
        answer = asdict(trace(parsed, reference_name))
    except (Exception, SystemExit) as error:
        answer = {"problem": _problem_of(error)}
    Path(answer_file).write_text(json.dumps(answer))
