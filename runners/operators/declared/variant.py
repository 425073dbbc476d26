"""A case in the declaration's own terms: a size for each axis, a dtype for each leader, and so on.

Cases are generated and shrunk as variants, and then built.
"""

from dataclasses import dataclass, field, replace
from math import prod

from copyhunt.config.declaration import (
    GIVEN,
    ArgumentSpec,
    ArraySpec,
    ConstantSpec,
    Declaration,
    Offsets,
    SizeSpec,
    range_of,
)
from copyhunt.config.size_expressions import size_at
from copyhunt.model.case import ORDINARY, Argument, Array, AxisSize, Constant, OperatorCase
from copyhunt.runners.operators.judging.arrangements import Shape, arranged, column_major
from copyhunt.runners.operators.judging.inputs import patterns_for

ARRANGEMENTS = (
    "unaligned",
    "sliced",
    "stepped",
    "transposed",
    "broadcast",
    "fused",
)  # mildest first


@dataclass(frozen=True)
class Variant:
    sizes: dict[str, int]  # by axis
    dtypes: dict[str, str]  # by the argument that leads
    choices: dict[str, Constant]  # by argument, from among `Declaration.choices`
    shapes: tuple[Shape, ...] = ()  # of the arrays in every list
    arrangements: dict[str, str] = field(default_factory=dict)  # by argument, if not contiguous
    patterns: dict[str, str] = field(default_factory=dict)  # by argument, if not ordinary
    backward: bool = False
    earlier_calls: int = 0

    def with_sizes(self, sizes: dict[str, int]) -> "Variant":
        return replace(self, sizes=self.sizes | sizes)

    def gives(self, spec: ArraySpec | SizeSpec) -> bool:
        """Whether the argument is neither None nor another's array."""
        return self.choices.get(spec.name, GIVEN) == GIVEN

    def shapes_of(self, spec: ArraySpec) -> tuple[Shape, ...]:
        if not self.gives(spec):
            return ()
        return self.shapes if spec.is_list else (spec.shape_at(self.sizes),)

    def elements_of(self, spec: ArraySpec) -> int:
        return sum(map(prod, self.shapes_of(spec)))


def build(declaration: Declaration, variant: Variant, name: str = "case") -> OperatorCase:
    shown = {
        size for spec in declaration.arrays if variant.gives(spec) for size in spec.shape or ()
    }
    return OperatorCase(
        name,
        declaration.name,
        tuple(_argument(declaration, spec, variant) for spec in declaration.args),
        backward=variant.backward,
        earlier_calls=variant.earlier_calls,
        hidden_sizes=tuple(
            AxisSize(*each) for each in variant.sizes.items() if each[0] not in shown
        ),
    )


def variant_of(declaration: Declaration, case: OperatorCase) -> Variant:
    """What is missing from the case is missing from the variant, which is then not valid."""
    sizes = {each.axis: each.size for each in case.hidden_sizes}
    dtypes = {name: choices[0] for name, choices in declaration.dtype_choices.items()}
    variant = Variant(sizes, dtypes, {}, backward=case.backward, earlier_calls=case.earlier_calls)
    for spec, argument in zip(declaration.args, case.arguments, strict=False):
        if spec.name in declaration.choices:
            variant.choices[spec.name] = _choice_of(spec, argument)
        if not (isinstance(spec, ArraySpec) and argument.arrays):
            continue
        if spec.is_list:
            variant = replace(variant, shapes=tuple(array.shape for array in argument.arrays))
        if argument.values != ORDINARY:
            variant.patterns[spec.name] = argument.values
        dtypes[spec.dtype_leader] = argument.arrays[0].dtype
        named = zip(spec.shape or (), argument.arrays[0].shape, strict=False)
        sizes.update({str(axis): size for axis, size in named if axis in declaration.axes})
        if arrangement := _arrangement_of(declaration, spec, argument):
            variant.arrangements[spec.name] = arrangement
    return replace(variant, sizes={name: sizes[name] for name in declaration.axes if name in sizes})


def is_valid(declaration: Declaration, variant: Variant) -> bool:
    """Whether the declaration promises a result for it."""
    sizes, dtypes, choices = variant.sizes, variant.dtypes, variant.choices
    return (
        all(axis.allows(sizes.get(name, -1)) for name, axis in declaration.axes.items())
        and all(size_at(size, sizes) >= 0 for size in declaration.computed_sizes)
        and all(dtypes.get(name) in each for name, each in declaration.dtype_choices.items())
        and all(
            name in choices and choices[name] in each for name, each in declaration.choices.items()
        )
        and bool(variant.shapes) == declaration.has_lists
        and all(_can_be_made(declaration, spec, variant) for spec in declaration.arrays)
        and (not variant.backward or _has_gradients(declaration, variant))
    )


def arrangements_for(declaration: Declaration, spec: ArraySpec) -> list[str]:
    impossible, rank = set(), None if spec.shape is None else len(spec.shape)
    is_offsets = isinstance(spec.values, Offsets)
    if spec.role != "in" or spec.name in declaration.overwrites or spec.is_unique or is_offsets:
        impossible |= {"broadcast"}
    if rank in (0, 1):
        impossible |= {"sliced", "transposed", "fused"}
        if isinstance(spec.values, str):  # one value repeated would not sum to 1
            impossible |= {"broadcast"}
    if rank == 0:
        impossible |= {"stepped", "broadcast"}
    if rank in (None, 2) and "sliced" in spec.layouts:  # which tries the same and more
        impossible |= {"fused"}
    if spec.column_major:
        impossible |= {"transposed", "broadcast"}
    return [name for name in ARRANGEMENTS if name in spec.layouts and name not in impossible]


def _argument(declaration: Declaration, spec: ArgumentSpec, variant: Variant) -> Argument:
    choice = variant.choices.get(spec.name, GIVEN)
    if isinstance(spec, ConstantSpec):
        is_dtype = spec.is_dtype and choice is not None
        return Argument(spec.name, constant=choice, type="dtype" if is_dtype else None)
    if choice is None:
        return Argument(spec.name)
    if isinstance(spec, SizeSpec):
        return Argument(spec.name, constant=spec.value_at(variant.sizes))
    if choice != GIVEN:
        return Argument(spec.name, spec.role, same_as=spec.may_be)
    dtype, arrangement = variant.dtypes[spec.dtype_leader], variant.arrangements.get(spec.name)
    return Argument(
        spec.name,
        "inout" if spec.role == "in" and _may_change(declaration, spec, variant) else spec.role,
        tuple(_array(spec, dtype, shape, arrangement) for shape in variant.shapes_of(spec)),
        spec.is_list,
        values=variant.patterns.get(spec.name, ORDINARY),
    )


def _array(spec: ArraySpec, dtype: str, shape: Shape, arrangement: str | None) -> Array:
    is_column_major = spec.column_major and len(shape) > 1
    return (column_major if is_column_major else arranged)(dtype, shape, arrangement)


def _may_change(declaration: Declaration, spec: ArraySpec, variant: Variant) -> bool:
    sharing = [each for each in declaration.arrays if variant.choices.get(each.name) == spec.name]
    return any(
        each.role != "in" or each.name in declaration.overwrites for each in (spec, *sharing)
    )


def _choice_of(spec: ArgumentSpec, argument: Argument) -> Constant:
    if isinstance(spec, ConstantSpec):
        return argument.constant
    is_given = argument.arrays or argument.constant is not None
    return GIVEN if is_given else argument.same_as


def _arrangement_of(declaration: Declaration, spec: ArraySpec, argument: Argument) -> str | None:
    for arrangement in (None, *arrangements_for(declaration, spec)):
        if all(_array(spec, a.dtype, a.shape, arrangement) == a for a in argument.arrays):
            return arrangement
    return "unknown"


def _can_be_made(declaration: Declaration, spec: ArraySpec, variant: Variant) -> bool:
    dtype, elements = variant.dtypes[spec.dtype_leader], variant.elements_of(spec)
    arrangement, pattern = variant.arrangements.get(spec.name), variant.patterns.get(spec.name)
    if not variant.gives(spec):
        is_none = variant.choices[spec.name] is None
        return not (arrangement or pattern) and (is_none or _can_share(declaration, spec, variant))
    if arrangement not in (None, *arrangements_for(declaration, spec)):
        return False
    if arrangement == "broadcast" and _may_change(declaration, spec, variant):
        return False
    if pattern not in (None, *patterns_for(spec, dtype, variant.backward)):
        return False
    if spec.limit is None:
        return True
    limit, highest = size_at(spec.limit, variant.sizes), range_of(dtype)[1]
    if isinstance(spec.values, Offsets):
        return spec.shape_at(variant.sizes)[-1] > (limit > 0) and limit <= highest
    return not elements or (elements if spec.is_unique else 1) <= limit <= highest + 1


def _can_share(declaration: Declaration, spec: ArraySpec, variant: Variant) -> bool:
    other = next(each for each in declaration.arrays if each.name == spec.may_be)
    return (
        variant.gives(other)
        and not variant.backward
        and spec.shape_at(variant.sizes) == other.shape_at(variant.sizes)
        and variant.dtypes[spec.dtype_leader] == variant.dtypes[other.dtype_leader]
        and variant.arrangements.get(other.name) in (None, *spec.layouts)
    )


def _has_gradients(declaration: Declaration, variant: Variant) -> bool:
    given = filter(variant.gives, declaration.arrays)
    inputs = (spec.has_gradient(variant.dtypes[spec.dtype_leader]) for spec in given)
    return declaration.gradients and any(inputs)
