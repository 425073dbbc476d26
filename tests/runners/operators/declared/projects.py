"""A project whose one operator doubles a matrix."""

from contextlib import suppress
from textwrap import dedent

import numpy as np

from copyhunt.config.file import parse_config
from copyhunt.model.layout import Layout
from copyhunt.runners.checking.selection import suite_cases
from copyhunt.runners.child.arrays import arrays_for
from copyhunt.runners.child.checks.values import ValueCheck
from copyhunt.runners.child.memory.host import HostMemory
from copyhunt.runners.child.protocol import Setup
from copyhunt.runners.child.subject import Subject
from copyhunt.runners.operators.errors import UndefinedCaseError
from copyhunt.runners.workspace.operators import declared_operators

REFERENCE = "def double(x):\n    return x + x\n"
RIGHT = "def double(x):\n    return 2 * x\n"
FEW = ("double/size/rows=5,cols=[1-9]/*", "double/options/*")
_CHEAP_FIRST = [
    "options",
    "again",
    "listed",
    "values",
    "layout",
    "mixed",
    "pair",
    "list",
    "size",
    "time",
]


def declaration(extra="", arrays="numpy", name="double"):
    return dedent(f"""
        [subject]
        arrays = "{arrays}"

        [[operators]]
        name = "{name}"
        entry = "kernel:double"
        reference = "checks:double"
        args.x = {{ shape = ["rows", "cols"], dtype = ["float32"] }}
        """) + dedent(extra)


def commit_operator(repo, kernel=RIGHT, extra="", *, reference=REFERENCE, arrays="numpy"):
    files = {"kernel.py": kernel, "checks.py": reference}
    return repo.commit(config=declaration(extra, arrays), files=files)


def statuses(report):
    return {check.name: check.status for check in report.checks}


def shape_of(finding):
    return finding.smallest.arrays[0].shape


def operator_of(config):
    [operator] = declared_operators(parse_config(config), on_gpu=False)
    return operator


def cases_of(config, suite="quick", seed=0):
    return suite_cases(operator_of(config), suite, seed, on_gpu=False)


def first_fault(config, function, suite="quick"):
    """Makes the values check's calls in this process, the cheap families first."""
    operator, judged = operator_of(config), 0
    library = parse_config(config).library(on_gpu=False)
    operator.load = lambda _, load=operator.load: load(lambda _: function)
    subject = Subject(Setup(operator, library, None, False, None, 1 << 33), lambda: None)
    check = ValueCheck(subject, HostMemory(None), arrays_for(library, on_gpu=False))
    for case in sorted(cases_of(config, suite), key=lambda case: _CHEAP_FIRST.index(case.family)):
        with suppress(UndefinedCaseError), np.errstate(all="ignore"):
            layout = Layout(case)
            if faults := check.check(case, layout, operator.trial(case, layout)):
                return faults[0]
            judged += 1
    assert judged
    return None
