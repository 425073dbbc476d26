"""A project whose one operator doubles a matrix."""

from textwrap import dedent

from copyhunt.config.file import parse_config
from copyhunt.runners.checking.selection import suite_cases
from copyhunt.runners.workspace.operators import declared_operators

REFERENCE = "def double(x):\n    return x + x\n"
RIGHT = "def double(x):\n    return 2 * x\n"
FEW = ("double/size/rows=5,cols=[1-9]/*", "double/options/*")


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
