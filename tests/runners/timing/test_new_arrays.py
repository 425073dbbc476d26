import pytest

from tests.subjects import CONFIG

pytestmark = pytest.mark.needs("git")

# It says where each call's first source lies, and whether that call came through `prepare`.
TELLING = """
import numpy as np

def foreach_copy(dsts, srcs, how="direct"):
    with open({log!r}, "a") as log:
        print(how, srcs[0].ctypes.data, np.isfinite(srcs[0]).all() and srcs[0].any(), file=log)
    for dst, src in zip(dsts, srcs):
        dst[...] = src

def prepare(dsts, srcs):
    return lambda: foreach_copy(dsts, srcs, "prepared")
"""


@pytest.mark.parametrize(
    ("case", "how", "is_each_new"),
    [("time/new/small/*", "direct", True), ("time/small/float32>bfloat16", "prepared", False)],
)
def test_a_case_is_timed_on_new_arrays_or_as_a_replay(repo, tmp_path, case, how, is_each_new):
    log = tmp_path / "calls"
    repo.commit(python=TELLING.format(log=str(log)), config=CONFIG + 'prepare = "mycopy:prepare"')
    [timing] = repo.run((case,), suite="quick", checks=("values",), rounds=1).timings
    [samples] = timing.call
    calls = [line.split() for line in log.read_text().splitlines()[-len(samples) :]]
    ways, addresses, were_filled = map(set, zip(*calls, strict=True))
    assert (ways, were_filled) == ({how}, {"True"})
    assert len(addresses) == (len(samples) if is_each_new else 1)


def test_a_finding_in_such_a_case_can_be_sent_to_any_runner(repo):
    repo.commit(python="def foreach_copy(dsts, srcs): pass", config=CONFIG)
    [finding] = repo.run(("time/new/*",), suite="quick", checks=("values",)).findings
    assert (finding.smallest.call, finding.smallest.timed) == ("once", False)
