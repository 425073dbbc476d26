"""A case in the declaration's own terms: a size for each axis, a dtype for each leader, and so on.

Cases are generated and shrunk as variants, and then built.
"""

from dataclasses import dataclass, field, replace
from math import prod

from copyhunt.config.declaration import (
    ArraySpec,
    ConstantSpec,
    Declaration,
    Indices,
    Scalar,
    range_of,
)
from copyhunt.model.case import ORDINARY, Argument, OperatorCase
from copyhunt.runners.operators.judging.arrangements import Shape, arranged
from copyhunt.runners.operators.judging.inputs import patterns_for

# Each way of lying in memory, the mildest first, with the declared layout that allows it.
ARRANGEMENTS = {
    "unaligned": "unaligned",
    "sliced": "sliced",  # rows cut from wider ones
    "stepped": "sliced",  # every other element
    "transposed": "transposed",
    "broadcast": "broadcast",
}


@dataclass(frozen=True)
class Variant:
    sizes: dict[str, int]  # by axis
    dtypes: dict[str, str]  # by the argument that leads
    constants: dict[str, Scalar]
    shapes: tuple[Shape, ...] = ()  # of the arrays in every list
    arrangements: dict[str, str] = field(default_factory=dict)  # by argument, if not contiguous
    patterns: dict[str, str] = field(default_factory=dict)  # by argument, if not ordinary
    backward: bool = False

    def with_sizes(self, sizes: dict[str, int]) -> "Variant":
        return replace(self, sizes=self.sizes | sizes)

    def shapes_of(self, spec: ArraySpec) -> tuple[Shape, ...]:
        return self.shapes if spec.is_list else (spec.shape_at(self.sizes),)

    def elements_of(self, spec: ArraySpec) -> int:
        return sum(map(prod, self.shapes_of(spec)))


def build(declaration: Declaration, variant: Variant, name: str = "case") -> OperatorCase:
    arguments = tuple(_argument(declaration, spec, variant) for spec in declaration.args)
    return OperatorCase(name, declaration.name, arguments, backward=variant.backward)


def variant_of(declaration: Declaration, case: OperatorCase) -> Variant:
    """What is missing from the case is missing from the variant, which is then not valid."""
    variant = Variant({}, {}, {}, backward=case.backward)
    for spec, argument in zip(declaration.args, case.arguments, strict=False):
        if isinstance(spec, ConstantSpec):
            if argument.constant is not None:
                variant.constants[spec.name] = argument.constant
            continue
        if spec.is_list:
            variant = replace(variant, shapes=tuple(array.shape for array in argument.arrays))
        if argument.values != ORDINARY:
            variant.patterns[spec.name] = argument.values
        for array in argument.arrays[:1]:
            variant.dtypes[spec.dtype_leader] = array.dtype
            named = zip(spec.shape or (), array.shape, strict=False)
            variant.sizes.update({axis: size for axis, size in named if isinstance(axis, str)})
        if arrangement := _arrangement_of(argument):
            variant.arrangements[spec.name] = arrangement
    return variant


def is_valid(declaration: Declaration, variant: Variant) -> bool:
    """Whether the declaration promises a result for it."""
    sizes, dtypes = variant.sizes, variant.dtypes
    return (
        all(axis.allows(sizes.get(name, -1)) for name, axis in declaration.axes.items())
        and all(dtypes.get(name) in each for name, each in declaration.dtype_choices.items())
        and all(variant.constants.get(c.name) in c.choices for c in declaration.constants)
        and bool(variant.shapes) == declaration.has_lists
        and all(_can_be_filled(declaration, spec, variant) for spec in declaration.arrays)
        and (not variant.backward or _has_gradients(declaration, variant))
    )


def arrangements_for(declaration: Declaration, spec: ArraySpec) -> list[str]:
    allowed = [name for name, layout in ARRANGEMENTS.items() if layout in spec.layouts]
    impossible = set()
    if spec.role != "in" or spec.name in declaration.overwrites or spec.is_unique:
        impossible |= {"broadcast"}
    if spec.shape is not None and len(spec.shape) < 2:
        impossible |= {"sliced", "transposed"}
        if isinstance(spec.values, str):  # one value repeated would not sum to 1
            impossible |= {"broadcast"}
    if spec.shape == ():
        impossible |= {"stepped", "broadcast"}
    return [name for name in allowed if name not in impossible]


def _argument(
    declaration: Declaration, spec: ArraySpec | ConstantSpec, variant: Variant
) -> Argument:
    if isinstance(spec, ConstantSpec):
        return Argument(spec.name, constant=variant.constants[spec.name])
    dtype, arrangement = variant.dtypes[spec.dtype_leader], variant.arrangements.get(spec.name)
    return Argument(
        spec.name,
        "inout" if spec.name in declaration.overwrites else spec.role,
        tuple(arranged(dtype, shape, arrangement) for shape in variant.shapes_of(spec)),
        spec.is_list,
        values=variant.patterns.get(spec.name, ORDINARY),
    )


def _arrangement_of(argument: Argument) -> str | None:
    for arrangement in (None, *ARRANGEMENTS):
        if all(arranged(a.dtype, a.shape, arrangement) == a for a in argument.arrays):
            return arrangement
    return "unknown"


def _can_be_filled(declaration: Declaration, spec: ArraySpec, variant: Variant) -> bool:
    dtype, elements = variant.dtypes[spec.dtype_leader], variant.elements_of(spec)
    if variant.arrangements.get(spec.name) not in (None, *arrangements_for(declaration, spec)):
        return False
    if variant.patterns.get(spec.name) not in (None, *patterns_for(spec, dtype, variant.backward)):
        return False
    if isinstance(spec.values, Indices) and elements:
        count = variant.sizes[spec.values.below]
        return (elements if spec.is_unique else 1) <= count <= range_of(dtype)[1] + 1
    return True


def _has_gradients(declaration: Declaration, variant: Variant) -> bool:
    inputs = (spec.has_gradient(variant.dtypes[spec.dtype_leader]) for spec in declaration.arrays)
    return declaration.gradients and any(inputs)
