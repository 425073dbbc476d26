"""The copy behind the Operator protocol."""

from collections.abc import Iterable, Iterator

from copyhunt.model.case import COPY_NAME, CopyCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.base import HugeTrial, Operator, ScriptSubject, Trial
from copyhunt.runners.operators.canaries import PERIOD
from copyhunt.runners.operators.copy.cases.by_suite import cases_of
from copyhunt.runners.operators.copy.fault_identity import identity
from copyhunt.runners.operators.copy.reference.compare import find_faults
from copyhunt.runners.operators.copy.reference.images import expectation, initial_image, overlap
from copyhunt.runners.operators.copy.reference.periodic import is_periodic, periods
from copyhunt.runners.operators.copy.reference.values import ordinary_values
from copyhunt.runners.operators.copy.simpler_cases import bare_cast, simpler_cases, single_values


class Copy(Operator[CopyCase]):
    name = COPY_NAME
    initial_image = staticmethod(initial_image)
    simpler_cases = staticmethod(simpler_cases)
    values_alone = staticmethod(bare_cast)
    single_values = staticmethod(single_values)
    identity = staticmethod(identity)

    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> Iterable[CopyCase]:
        return cases_of(suite, seed, on_gpu)

    def trial(self, case: CopyCase, layout: Layout) -> Trial:
        expected = expectation(case, layout)
        return Trial(expected.before, lambda image, _: find_faults(layout, expected, image))

    def may_refuse(self, case: CopyCase) -> bool:
        return overlap(Layout(case)) is not None

    def timing_inputs(self, case: CopyCase, layout: Layout) -> Iterator[tuple[int, Bytes]]:
        """Realistic values, made quickly. Zeros can run faster than real data."""
        for index in layout.with_role("in"):
            pair, size = case.pairs[index // 2], layout.sizes[layout.buffer_of[index]]
            elements = min(PERIOD, size // pair.src.itemsize)
            values = ordinary_values(pair.src.dtype, pair.dst.dtype, case.seed, elements)
            yield index, values.ravel().view("u1")

    def why_not_periodic(self, case: CopyCase) -> str | None:
        if is_periodic(case):
            return None
        return (
            "so each array must have a buffer of its own and rows of at most 16 KiB along its "
            "first axis"
        )

    def huge_trial(self, case: CopyCase) -> HugeTrial:
        repeated = [period for pair in case.pairs for period in periods(pair, case.seed)]
        return HugeTrial(repeated, self._wrong_element, lambda *_: [])

    def _wrong_element(self, index: int, at: tuple[int, ...], wanted: str, got: str) -> Fault:
        pair, is_source = divmod(index, 2)
        side = "source" if is_source else "destination"
        message = f"element {list(at)} of {side} {pair} is {got}; it should be {wanted}"
        element = WrongElement(pair, at, wanted, got)
        return Fault("source_changed" if is_source else "wrong_value", message, element=element)

    def repro_script(self, case: CopyCase, subject: ScriptSubject) -> str:
        # Imported here because it needs Jinja, which the subject's process may lack.
        from copyhunt.runners.operators.copy.repro_script import repro_script

        return repro_script(case, subject)


COPY = Copy()
