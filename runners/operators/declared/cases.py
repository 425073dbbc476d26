"""The cases of a declared operator in each suite.

A case's name says all that it is made of, and what is left to chance follows from a hash of that
name. So a case stays as it is when the declaration gains an axis limit or another operator.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from copyhunt.config.declaration import GIVEN, ConstantSpec, Declaration
from copyhunt.model.case import MAX_NAME_LENGTH, Constant, OperatorCase
from copyhunt.runners.operators.declared.families import EFFORTS, Families, stable_hash
from copyhunt.runners.operators.declared.fitting import settled
from copyhunt.runners.operators.declared.variant import Variant, build, is_valid

_TIMED_ELEMENTS = {True: 1 << 22, False: 1 << 16}  # on a GPU and on the host, if none is declared
_ASKED_FOR = ("time", "huge", "listed")  # at any size
_IN_EVERY_SUITE = ("time", "options", "listed")


class SuiteCases(NamedTuple):
    cases: list[OperatorCase]
    too_large: list[OperatorCase]  # for this suite


def generate_cases(declaration: Declaration, suite: str, seed: int, *, on_gpu: bool) -> SuiteCases:
    effort = EFFORTS[suite]
    make = Families(declaration, effort)
    families = {
        "size": make.by_size(),
        "pair": make.by_pair(),
        "listed": make.listed(),
        "list": make.by_list(),
        "options": make.by_options(),
        "layout": make.by_layout(),
        "values": make.by_values(),
        "again": make.again(),
        "mixed": make.mixed(0),
        "random": make.mixed(seed + 1) if effort.is_thorough else (),
        "time": make.timed(_TIMED_ELEMENTS[on_gpu]),
        "huge": make.huge() if effort.is_thorough else (),
    }
    cases: dict[str, OperatorCase] = {}
    too_large: dict[str, OperatorCase] = {}
    for family, variants in families.items():
        every = ((label, settled(declaration, variant)) for label, variant in variants)
        named = {_name(declaration, family, label, variant): variant for label, variant in every}
        one_in = 1 if family in _IN_EVERY_SUITE else effort.one_in
        fits = _fits_anyway if family in _ASKED_FOR else make.is_within_limit
        for name, variant in _sample(declaration, named, one_in, fits).items():
            case = replace(build(declaration, variant, name), group=family, timed=family == "time")
            (cases if fits(variant) else too_large)[name] = case
    first_timed = next((case for case in cases.values() if case.timed), None)
    if first_timed and suite != "smoke":
        name = f"{declaration.name}/time/new"
        cases[name] = replace(first_timed, name=name, call="new")
    return SuiteCases(list(cases.values()), list(too_large.values()))


def _fits_anyway(variant: Variant) -> bool:
    return True


def _sample(
    declaration: Declaration,
    named: dict[str, Variant],
    one_in: int,
    fits: Callable[[Variant], bool],
) -> dict[str, Variant]:
    """Valid ones. It must not leave a family with only cases that are too large, if others fit."""
    drawn = ((name, each) for name, each in named.items() if stable_hash(name) % one_in == 0)
    chosen = {name: each for name, each in drawn if is_valid(declaration, each)}
    if chosen and not any(map(fits, chosen.values())):
        fitting = (
            (n, each) for n, each in named.items() if is_valid(declaration, each) and fits(each)
        )
        chosen.update(islice(fitting, 1))
    return chosen


def _name(declaration: Declaration, family: str, label: str, variant: Variant) -> str:
    chosen = {
        spec.name: variant.choices[spec.name]
        for spec in declaration.args
        if spec.choices[1:]
        and (isinstance(spec, ConstantSpec) or variant.choices[spec.name] != GIVEN)
    }
    assignments = (
        f"{name}={_word(value)}" for name, value in (*variant.sizes.items(), *chosen.items())
    )
    parts = (
        declaration.name,
        family,
        label,
        ",".join(assignments),
        ",".join(variant.dtypes.values()),
        "backward" if variant.backward else "",
    )
    name = "/".join(filter(None, parts))
    if len(name) <= MAX_NAME_LENGTH:
        return name
    return f"{name[: MAX_NAME_LENGTH - 9]}~{stable_hash(name):08x}"


def _word(value: Constant) -> str:
    if isinstance(value, tuple):
        return f"({','.join(map(_word, value))})"
    return ascii(value).strip("'")
