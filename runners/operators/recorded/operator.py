"""A recorded operator behind the Operator protocol. Each of its calls is a small declared one."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from copyhunt.config.recorded_calls import RecordedCall
from copyhunt.model.case import Case, OperatorCase
from copyhunt.model.layout import Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.operators.base import Function, Trial, fewer_earlier_calls
from copyhunt.runners.operators.declared.calling import Callee
from copyhunt.runners.operators.declared.operator import DeclaredOperator
from copyhunt.runners.operators.declared.repro_script import script_data
from copyhunt.runners.operators.declared.trial import Verdict
from copyhunt.runners.operators.errors import DeclarationError, is_machine_failure
from copyhunt.runners.operators.parts import WithPlainCalls
from copyhunt.runners.operators.recorded.cases import (
    build,
    declaration_of,
    generate_cases,
    layouts_in,
)
from copyhunt.runners.operators.recorded.verdict import PlainVerdict
from copyhunt.runners.operators.repro_script import ScriptSubject

_MOST_BYTES_SUMMARIZED = 4 << 20
_VECTOR_BYTES = 16


class RecordedOperator(DeclaredOperator, WithPlainCalls):
    alignment = _VECTOR_BYTES  # as its recorded arrays had

    def cases(self, suite: str, seed: int, *, on_gpu: bool) -> list[OperatorCase]:
        return list(generate_cases(self.declaration, suite))

    def too_large(self, suite: str, seed: int, *, on_gpu: bool) -> list[OperatorCase]:
        return []

    def accepts(self, case: Case) -> bool:
        if not isinstance(case, OperatorCase) or case.operator != self.name:
            return False
        call, earlier = self.calls.get(case.recorded), case.earlier_case
        if call is None or (earlier and not self.accepts(earlier)):
            return False
        built = build(self.declaration, call, layouts_in(case, call), backward=case.backward)
        return built.arguments == case.arguments

    def load(self, resolve: Callable[[str], Function]) -> Callee:
        assert self.declaration.recording is not None
        for module in self.declaration.recording.imports:
            importlib.import_module(module)
        function = resolve(self.entry)
        self._entries = {key: each.load(lambda _: function) for key, each in self._by_call.items()}
        return next(iter(self._entries.values()))

    def work(
        self, case: OperatorCase, function: Function, arguments: list[Any]
    ) -> Callable[[], Any]:
        work = self._by_call[case.recorded].work(case, self._entries[case.recorded], arguments)

        def call_or_refuse() -> Any:
            try:
                return work()
            except Exception as error:
                if is_machine_failure(error) or isinstance(error, DeclarationError):
                    raise
                raise NotImplementedError(f"{type(error).__name__}: {error}".strip(": ")) from error

        return call_or_refuse if layouts_in(case, self.calls[case.recorded]) else work

    def initial_image(self, case: OperatorCase, layout: Layout) -> Bytes:
        return self._by_call[case.recorded].initial_image(case, layout)

    def trial(self, case: OperatorCase, layout: Layout) -> Trial:
        return self._verdict(case, layout).trial

    def why_not_periodic(self, case: OperatorCase) -> str:
        return f"which is the limit for {self.name}"

    def simpler_cases(
        self, case: OperatorCase, fault: Fault, *, vary_dtypes: bool
    ) -> Iterator[OperatorCase]:
        call = self.calls[case.recorded]
        layouts = layouts_in(case, call)

        def changed(
            call: RecordedCall = call,
            layouts: dict[str, str] = layouts,
            backward: bool = case.backward,
        ) -> OperatorCase:
            built = build(self.declaration, call, layouts, backward=backward and call.has_gradients)
            return replace(
                case, arguments=built.arguments, backward=built.backward, recorded=call.key
            )

        yield from (replace(case, earlier_calls=n) for n in fewer_earlier_calls(case.earlier_calls))
        yield changed(backward=False)
        for name, how in layouts.items():
            yield changed(layouts={name: how})
            yield changed(layouts={other: layouts[other] for other in layouts if other != name})
        for other in sorted(self.calls.values(), key=lambda each: each.size):
            if other.size < call.size:
                yield changed(other)

    def identity(self, smallest: OperatorCase) -> tuple[object, ...]:
        """A function that ignores strides mostly does so in several arguments and both passes."""
        layouts = layouts_in(smallest, self.calls[smallest.recorded]).values()
        return (
            self.name,
            sorted({how == "unaligned" for how in layouts})[:1],
            bool(smallest.earlier_calls),
        )

    def script_data(self, case: OperatorCase, layout: Layout) -> dict[str, str]:
        return script_data(self, self._verdict(case, layout), self._entries[case.recorded], case)

    def repro_script(self, case: OperatorCase, subject: ScriptSubject) -> str:
        return self._by_call[case.recorded].repro_script(case, subject)

    @cached_property
    def calls(self) -> dict[str, RecordedCall]:
        assert self.declaration.recording is not None
        return {call.key: call for call in self.declaration.recording.calls}

    @cached_property
    def _by_call(self) -> dict[str, DeclaredOperator]:
        operators = {}
        for key, call in self.calls.items():
            declaration = declaration_of(self.declaration, call)
            files = self.files._replace(adapters=None)
            operators[key] = DeclaredOperator(
                declaration, self._library, on_gpu=self._on_gpu, files=files
            )
            operators[key].base = self.base
        return operators

    def _verdict(self, case: OperatorCase, layout: Layout) -> Verdict:
        reference, call = self._by_call[case.recorded].reference, self.calls[case.recorded]
        if self.declaration.reference:
            return Verdict(reference, case, layout)
        plain = replace(build(self.declaration, call, backward=case.backward), seed=case.seed)
        smallest = min(each.size for each in self.calls.values())
        is_summarized = case.family == "call" and call.size <= max(smallest, _MOST_BYTES_SUMMARIZED)
        has_tf32 = self._on_gpu and self._library == "torch"  # which turns it on for cuDNN
        return PlainVerdict(
            reference, case, plain, self.plain_call, is_summarized=is_summarized, has_tf32=has_tf32
        )
