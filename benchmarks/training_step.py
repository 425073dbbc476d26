"""Times a step of mixed-precision training on a GPU, with our copy and with PyTorch's.

The model is a transformer in bfloat16. Each step copies its new gradients to float32, updates the
float32 masters, and copies those back. Both copies must leave the same bits.
"""

import argparse
import sys
import time
from collections.abc import Callable
from statistics import median

import torch
import torch.nn.attention

from copyhunt.kernels import foreach_copy

Tensors = list[torch.Tensor]
Copy = Callable[[Tensors, Tensors], object]

_LEARNING_RATE, _BATCH, _TOKENS = 0.1, 8, 128
_WARM_UP_STEPS = 3


class Trainer:
    def __init__(self, copy: Copy, device: str, layers: int, width: int) -> None:
        torch.manual_seed(0)
        blocks = (
            torch.nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0, batch_first=True)
            for _ in range(layers)
        )
        self._model = torch.nn.Sequential(*blocks).to(device, torch.bfloat16)
        self._inputs, self._targets = torch.randn(2, _BATCH, _TOKENS, width).to(device).bfloat16()
        self._copy = copy
        self.parameters = list(self._model.parameters())
        self.masters = [each.detach().float() for each in self.parameters]
        self._wide_gradients = [torch.empty_like(each) for each in self.masters]

    def gradients(self) -> Tensors:
        # The fused attention kernels add in no fixed order, so two runs of theirs can differ.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            loss = (self._model(self._inputs) - self._targets).float().square().mean()
        return list(torch.autograd.grad(loss, self.parameters))

    def update(self, gradients: Tensors) -> None:
        with torch.no_grad():
            self._copy(self._wide_gradients, gradients)
            torch._foreach_add_(self.masters, self._wide_gradients, alpha=-_LEARNING_RATE)
            self._copy(self.parameters, self.masters)

    def step(self) -> None:
        self.update(self.gradients())


def timed_step(trainer: Trainer) -> tuple[float, float]:
    """Seconds for the whole step and for its update, each until the GPU is idle."""
    start = time.perf_counter()
    gradients = trainer.gradients()
    torch.cuda.synchronize()
    middle = time.perf_counter()
    trainer.update(gradients)
    torch.cuda.synchronize()
    end = time.perf_counter()
    return end - start, end - middle


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--steps", type=int, default=50)
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; microseconds, medians")
    print("| Update | Step, ours | Step, PyTorch | Update, ours | Update, PyTorch | Same bits |")
    has_differed = False
    for mode in ("eager", "compiled"):
        ours, theirs = trainers = [
            Trainer(copy, "cuda", arguments.layers, arguments.width)
            for copy in (foreach_copy, torch._foreach_copy_)
        ]
        if mode == "compiled":
            for trainer in trainers:
                trainer.update = torch.compile(trainer.update, fullgraph=True)
        # They take turns, so that drift touches both alike.
        turns = [list(map(timed_step, trainers)) for _ in range(_WARM_UP_STEPS + arguments.steps)]
        times = [
            f"{1e6 * median(turn[side][part] for turn in turns[_WARM_UP_STEPS:]):.0f}"
            for part in (0, 1)
            for side in (0, 1)
        ]
        weights = ([*each.masters, *each.parameters] for each in (ours, theirs))
        is_same = all(map(torch.equal, *weights))
        has_differed |= not is_same
        print("|", " | ".join([mode, *times, "yes" if is_same else "NO"]), "|", flush=True)
    return int(has_differed)


if __name__ == "__main__":
    sys.exit(main())
