"""Files in the shapes of public reports, each of which is easily misread."""

import pytest

from copyhunt.importers.junit import read_junit
from copyhunt.importers.sanitizer_log import read_sanitizer_log
from copyhunt.support.errors import InputError
from tests.importers.test_importer_tables import measurements, misread, read


def with_status(file, status):
    return {test.name for test in read_junit([misread(file)]) if test.status == status}


def test_a_row_that_cutlass_calls_incorrect_has_failed():
    found = measurements(misread("cutlass-profiler.csv"), unit="ms")
    assert [each.status for each in found] == ["ok", "failed", "ok"]


def test_a_commit_and_a_date_are_no_part_of_a_name():
    base, head = (
        {each.name: each.value for each in measurements(misread(file))}
        for file in ("llama-bench.csv", "llama-bench-next-commit.csv")
    )
    assert [head[name] / base[name] for name in base] == pytest.approx([1, 10])


def test_a_spread_is_no_part_of_a_unit():
    assert read(misread("plus-minus.csv")) == {"copy": 1.25}
    assert read(misread("llama-bench.md")) == {"pp512": (10240, "t/s"), "tg128": (200, "t/s")}


def test_minima_and_maxima_are_no_results():
    units = [each.unit for each in measurements(misread("triton-min-max.csv"))]
    assert sorted(units) == ["GB/s"] * 4 + ["TFlops"] * 4


def test_the_order_of_columns_changes_no_name():
    first, second = (measurements(misread(f)) for f in ("sweep.csv", "sweep-column-order.csv"))
    assert (len(first), first) == (4, second)


def test_a_null_time_is_refused_by_name():
    with pytest.raises(InputError, match="real_time of BM_copy/1024"):
        read(misread("gbench-null.json"))


@pytest.mark.parametrize(
    ("file", "place"),
    [
        ("memcheck-api-error.txt", ("sketch_ref.cuh", 212)),
        ("frame-without-offset.txt", ("bulk_load.h", 236)),
    ],
)
def test_a_log_has_one_fault_at_its_line(file, place):
    [fault] = read_sanitizer_log(misread(file)).faults
    frame = next(each for each in fault.stack if each.file)
    assert (frame.file.rpartition("/")[2], frame.line) == place


def test_each_suites_teardown_is_a_case_of_its_own():
    base, head = (with_status(f"gtest-teardown-{side}.xml", "failed") for side in ("base", "head"))
    assert head - base == {"Sort::(set-up or teardown)"}


def test_a_test_that_may_fail_has_not_failed():
    assert with_status("catch2-mayfail.xml", "failed") == set()
    assert with_status("catch2-mayfail.xml", "skipped") == {"kernels.global::half precision sum"}
