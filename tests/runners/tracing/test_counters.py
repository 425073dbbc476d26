import pytest

from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracing.counters import CountedLaunch, read_counters

LOG = """\
==PROF== Connected to process 41 (/usr/bin/python3)
"ID","Kernel Name","Block Size","Grid Size","dram__bytes.sum","sm__cycles_elapsed.max",\
"lts__t_sectors_op_atom.sum","lts__t_sectors_op_red.sum"
"","","","","byte","cycle","sector","sector"
"0","_Z5scalePf","(256, 1, 1)","(64, 2, 1)","17,171,200","n/a","1","2"
"""


def test_a_launch_has_the_counters_that_its_gpu_could_count():
    counters = {"dram_bytes": 17_171_200, "atomic_sectors": 3}
    assert read_counters(LOG) == [CountedLaunch("_Z5scalePf", (64, 2, 1), (256, 1, 1), counters)]


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", "this host denies them"),
        ("==ERROR== Failed to initialize the profiler.", "ncu said: Failed to initialize"),
        ("==WARNING== No kernels were profiled.", "ncu saw no kernel"),
    ],
)
def test_a_log_with_no_launch_says_why(log, reason):
    with pytest.raises(UnavailableError, match=reason):
        read_counters(log)
