"""A minimal operator: scale(x, factor) multiplies x in place and returns -x."""

import numpy as np

from copyhunt.model.case import Argument, Array, OperatorCase
from copyhunt.model.report import Fault, WrongElement
from copyhunt.runners.operators.base import Trial
from copyhunt.runners.operators.canaries import canaries, stray_write
from copyhunt.runners.operators.parts import WithReference


def scale_case(name, length, **options):
    x = Argument("x", "inout", (Array("float32", (length,)),))
    return OperatorCase(name, "scale", (x, Argument("factor", constant=2.5)), **options)


class Scale(WithReference):
    name = "scale"
    entry = "mycopy:scale"

    def cases(self, suite, seed, *, on_gpu):
        yield from (scale_case(f"scale/{length}", length) for length in (4, 100, 1001))
        yield scale_case("scale/repeated", 64, call="repeat")
        yield scale_case("scale/timed", 10**6, timed=True)

    def initial_image(self, case, layout):
        image = canaries(layout.total)
        x = layout.parts(image, 0)
        x[:, 0] = 1 + np.arange(len(x))
        return image

    def trial(self, case, layout):
        before = self.initial_image(case, layout)
        after = before.copy()
        wanted = layout.parts(after, 0)[:, 0]
        wanted *= case.arguments[1].constant

        def judge(image, result):
            faults = _compare("x", wanted, layout.parts(image, 0)[:, 0])
            if not faults and (image != after).any():
                return [stray_write(layout, int((image != after).argmax()))]
            return faults or _compare("result", -wanted, result)

        return Trial(before, judge)

    def simpler_cases(self, case, fault, *, vary_dtypes):
        length = case.arrays[0].elements
        return [scale_case(case.name, n) for n in (1, length // 2, length - 1) if n > 0]

    def identity(self, smallest):
        return (self.name,)


def _compare(argument, wanted, got):
    for at in np.flatnonzero(wanted != got)[:1].tolist():
        element = WrongElement(0, (at,), str(wanted[at]), str(got[at]), argument=argument)
        return [Fault("wrong_value", f"{argument}[{at}] is {got[at]}", element=element)]
    return []
