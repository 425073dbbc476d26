"""The copy behind the Operator protocol."""

from collections.abc import Iterable, Iterator

from copyhunt.model.case import COPY_NAME, Array, CopyCase
from copyhunt.model.copy_cases import why_not_periodic
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.base import Operator, Trial
from copyhunt.runners.operators.canaries import PERIOD, canaries
from copyhunt.runners.operators.copy.cases.by_suite import cases_of
from copyhunt.runners.operators.copy.reference.compare import find_faults
from copyhunt.runners.operators.copy.reference.images import expectation, initial_image, overlap
from copyhunt.runners.operators.copy.reference.periodic import periods
from copyhunt.runners.operators.copy.reference.values import ordinary_values
from copyhunt.runners.operators.copy.repro_script import repro_script
from copyhunt.runners.operators.copy.simpler_cases import bare_cast, simpler_cases, single_values
from copyhunt.runners.operators.parts import (
    HugeTrial,
    WithHugeCases,
    WithRefusals,
    WithReplay,
    WithScripts,
    WithValueShrinking,
)


class Copy(
    Operator[CopyCase],
    WithHugeCases[CopyCase],
    WithRefusals[CopyCase],
    WithReplay,
    WithScripts[CopyCase],
    WithValueShrinking[CopyCase],
):
    name = COPY_NAME
    initial_image = staticmethod(initial_image)
    simpler_cases = staticmethod(simpler_cases)
    values_alone = staticmethod(bare_cast)
    single_values = staticmethod(single_values)
    why_not_periodic = staticmethod(why_not_periodic)
    repro_script = staticmethod(repro_script)

    def __init__(self, entry: str, prepare: str | None = None) -> None:
        self.entry, self.prepare = entry, prepare

    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> Iterable[CopyCase]:
        return cases_of(suite, seed, on_gpu)

    def trial(self, case: CopyCase, layout: Layout) -> Trial:
        expected = expectation(case, layout)
        return Trial(expected.before, lambda image, _: find_faults(layout, expected, image))

    def decoy_image(self, case: CopyCase, layout: Layout) -> Bytes:
        return canaries(layout.total)

    def may_refuse(self, case: CopyCase) -> bool:
        return overlap(Layout(case)) is not None

    def timing_inputs(self, case: CopyCase, layout: Layout) -> Iterator[tuple[int, Bytes]]:
        """Realistic values, made quickly. Zeros can run faster than real data."""
        for index in layout.with_role("in"):
            pair, size = case.pairs[index // 2], layout.sizes[layout.buffer_of[index]]
            elements = min(PERIOD, size // pair.src.itemsize)
            values = ordinary_values(pair.src.dtype, pair.dst.dtype, case.seed, elements)
            yield index, values.ravel().view("u1")

    def huge_trial(self, case: CopyCase) -> HugeTrial:
        repeated = [period for pair in case.pairs for period in periods(pair, case.seed)]
        return HugeTrial(repeated, self._wrong_element, lambda *_: [])

    def _wrong_element(self, index: int, at: tuple[int, ...], wanted: str, got: str) -> Fault:
        pair, is_source = divmod(index, 2)
        side = "source" if is_source else "destination"
        message = f"element {list(at)} of {side} {pair} is {got}; it should be {wanted}"
        element = WrongElement(pair, at, wanted, got)
        return Fault("source_changed" if is_source else "wrong_value", message, element=element)

    def identity(self, smallest: CopyCase) -> tuple[object, ...]:
        if how := overlap(Layout(smallest)):
            return (how,)
        pairs = {
            (p.src.dtype, p.dst.dtype, _layout(p.dst) | _layout(p.src), p.src.shape != p.dst.shape)
            for p in smallest.pairs
        }
        traits = sorted(
            (src, dst, sorted(layout), broadcast) for src, dst, layout, broadcast in pairs
        )
        call = "again" if smallest.earlier_calls else smallest.checked_call
        return call, len(smallest.pairs) > 1, traits


def _layout(array: Array) -> frozenset[str]:
    traits = {
        "empty": array.elements == 0,
        "0-d": not array.shape,
        "offset": array.offset > 0,
        "shared": array.buffer is not None,
        "lazy": array.conjugate or array.negative,
        "permuted": array.strides is not None and array.is_dense,
        "strided": not array.is_dense,
    }
    return frozenset(name for name, holds in traits.items() if holds)
