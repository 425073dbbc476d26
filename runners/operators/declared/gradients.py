"""Takes a PyTorch function through its backward pass, the subject and the reference alike."""

import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from copyhunt.config.declaration import ArraySpec, Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.base import Staged
from copyhunt.runners.operators.conversion import is_tensor, leaves, to_torch
from copyhunt.runners.operators.judging.inputs import Values, normal_values
from copyhunt.runners.operators.judging.results import GRADIENT_OF, RESULT

# The gradient that flows into a result, from that result's position and the result itself.
Upstream = Callable[[int, Any], Any]


_UPSTREAM_STREAM = 1 << 16  # no argument has this position, so their seeds differ


def upstream_values(
    seed: int, position: int, shape: tuple[int, ...], tensor_dtype: object
) -> Values:
    random = np.random.default_rng([seed, _UPSTREAM_STREAM, position])
    return normal_values(random, shape, str(tensor_dtype).removeprefix("torch."))


def seeded_upstream(seed: int) -> Upstream:
    def upstream(position: int, result: Any) -> Any:
        values = upstream_values(seed, position, tuple(result.shape), result.dtype)
        return to_torch(values, result.device)

    return upstream


def import_for_backward() -> None:
    """PyTorch would import SymPy in the first backward pass of each fork."""
    with suppress(ImportError):
        importlib.import_module("torch.fx.experimental.symbolic_shapes")


def differentiated_names(declaration: Declaration, case: OperatorCase) -> dict[str, int]:
    """The arguments that have a gradient, with their positions."""
    return {
        spec.name: position
        for position, spec in enumerate(declaration.args)
        if isinstance(spec, ArraySpec)
        and case.arguments[position].arrays
        and spec.has_gradient(case.arguments[position].arrays[0].dtype)
    }


class BothPasses(Staged):
    def __init__(
        self,
        function: Callable[..., Any],
        arguments: list[Any],
        differentiated: dict[str, int],
        upstream: Upstream,
        order: tuple[str, ...] = (),  # of the fields of what it returns
    ) -> None:
        self._function, self._arguments, self._order = function, arguments, order
        self._inputs = {name: leaves(arguments[at]) for name, at in differentiated.items()}
        self._make_upstream = upstream
        self._upstream: dict[int, Any] = {}
        self._results: list[Any] = []
        self._flowing: list[tuple[Any, Any]] = []
        for tensor in leaves(list(self._inputs.values())):
            tensor.requires_grad_()

    def __call__(self) -> dict[str, Any]:
        self.set_up()
        # A backward pass may reuse the memory of a result that it has saved.
        results = [each.detach().clone() if is_tensor(each) else each for each in self._results]
        return {RESULT: results, **self.finish()}

    def set_up(self) -> None:
        self._results = leaves(self._function(*self._arguments), self._order)
        self._flowing = []
        for position, result in enumerate(self._results):
            if is_tensor(result) and result.requires_grad:
                if position not in self._upstream:
                    self._upstream[position] = self._make_upstream(position, result)
                # A clone, since many kernels write their gradient over this one.
                self._flowing.append((result, self._upstream[position].clone()))

    def finish(self) -> dict[str, Any]:
        inputs = [tensor for tensors in self._inputs.values() for tensor in tensors]
        flowing, self._flowing, self._results = self._flowing, [], []
        gradients = iter([None] * len(inputs))
        if flowing:
            results, upstream = zip(*flowing, strict=True)
            autograd = sys.modules["torch"].autograd
            gradients = iter(autograd.grad(results, inputs, upstream, allow_unused=True))
        return {
            GRADIENT_OF + name: [next(gradients) for _ in tensors]
            for name, tensors in self._inputs.items()
        }
