import json
import re

import pytest

from copyhunt.importers.formats import read_results
from copyhunt.support.errors import InputError
from copyhunt.support.text_files import decode
from tests.paths import DATA, NO_SHARED_FILES, SHARED
from tests.subjects import copyhunt_json

NVBENCH = (DATA / "nvbench-h100.json").read_text()


def read(text):
    found = read_results(text if isinstance(text, str) else json.dumps(text)).measurements
    return {
        m.name: (pytest.approx(m.value), m.unit) if m.status == "ok" else m.status for m in found
    }


@pytest.mark.parametrize(
    ("file", "count", "name", "value", "unit"),
    [
        ("nvbench/h200_first", 3, "foreach_copy/Workload=large", 0.0002450733405740047, "s"),
        ("nvbench/test_ref.trimmed", 38, "simple", 0.0010034715849794225, "s"),
        ("nvbench/legacy_throughput", 2, "throughput_bench", 0.00026478739019249176, "s"),
        (
            "google_benchmark/gbench_1.9.5_local",
            2,
            "copy/4096/iterations:50/manual_time",
            4.525e-7,
            "s",
        ),
        ("google_benchmark/googlecpp_output", 2, "fib_20", 2.74556004e-5, "s"),
        ("google_benchmark/test1_run1", 14, "BM_NotBadTimeUnit", 0.4, "s"),
        ("pytest_benchmark/pytest_output", 2, "bench.py::test_fib_10", 2.23e-5, "s"),
        (
            "pytest_benchmark/0001_saved_2015",
            1,
            "tests/test_normal.py::test_xfast_parametrized[0]",
            2.2016644e-7,
            "s",
        ),
        (
            "asv_v2/d6b286b8-virtualenv-py3.12-numpy",
            16,
            "benchmarks.time_ranges_multi(100, 'range')",
            5.3221957e-7,
            "s",
        ),
        ("bencher_bmf/report_latency", 3, "tests::benchmark_b", 3.443e-6, "s"),
        ("bencher_bmf/report_dhat", 6, "bench_play_game/Total Bytes", 662, "bytes"),
        (
            "pytorch_v3/json-each-row",
            3,
            "pr_time_benchmarks/add_loop_eager/eager/compile_time_instruction_count",
            3086359081,
            "",
        ),
        (
            "pytorch_v3/do_not_overwrite_runners_info",
            1,
            "ExecuTorch/inference/edsr/xnnpack_q8/peak_inference_mem_usage(mb)",
            333.20148,
            "mb",
        ),
    ],
)
def test_real_files(file, count, name, value, unit):
    path = SHARED / "formats" / f"{file}.json"
    if not path.exists():
        pytest.skip(NO_SHARED_FILES)
    found = read_results(path.read_text()).measurements
    first = next(m for m in found if m.name == name)
    assert (len(found), first.value, first.unit) == (count, pytest.approx(value, rel=1e-6), unit)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: re.sub("(?m)^", "2026-01-05T02:00:01.5Z \x1b[0m", text).encode(),
        lambda text: f"Running the benchmarks\n{text}".encode(),
    ],
)
def test_json_as_people_save_it(save):
    assert read_results(decode(save(NVBENCH))) == read_results(NVBENCH)
    [small, _] = read_results(NVBENCH).measurements
    assert (round(small.value * 1e6, 2), small.gpu, small.arch) == (
        7.13,
        "NVIDIA H100 80GB HBM3",
        "sm_90",
    )


def test_a_crash_is_a_failure_and_not_a_skip():
    data = json.loads(NVBENCH)
    reasons = ("Unexpected error: an illegal memory access", "Too large")
    for state, reason in zip(data["benchmarks"][0]["states"], reasons, strict=True):
        state.update(is_skipped=True, skip_reason=reason, summaries=None)
    assert list(read(data).values()) == ["failed", "skipped"]
    results = {
        "time_a": [[None, float("nan"), 2], [["1", "2", "3"]]],
        "peakmem_b": [[9]],
        "time_c": [None],
    }
    assert read({"result_columns": ["result", "params"], "results": results}) == {
        "time_a(1)": "failed",
        "time_a(2)": "skipped",
        "time_a(3)": (2, "s"),
        "peakmem_b": (9, "bytes"),
        "time_c": "failed",
    }


def test_google_benchmark_with_aggregates_alone():
    row = {"run_name": "a", "run_type": "aggregate", "time_unit": "ms"}
    rows = [
        row | {"name": f"a_{k}", "aggregate_name": k, "real_time": t}
        for k, t in (("mean", 3), ("median", 2))
    ]
    rows.append({"name": "b", "real_time": float("nan")})
    assert read({"context": {}, "benchmarks": rows}) == {"a": (2e-3, "s"), "b": "failed"}


def test_rates_are_better_when_higher():
    measures = {
        name: {"value": 5} for name in ("latency", "throughput", "Speed (GB/s)", "stops", "ns/op")
    }
    found = read_results(json.dumps({"a": measures})).measurements
    assert [m.higher_is_better for m in found] == [False, True, True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        "name,value,unit\ncopy,1234.5,us\n",
        "Nightly results\n\nNAME;Value;Unit\n\ncopy;1.234,5;µs\n;;\n",
        "sep=;\nBenchmark;Time (ms)\ncopy;1,2345\n",
        'case,time_us,status\ncopy,"1,234.5",OK\n',
        "name\tvalue\ncopy\t1 ms\ncopy\t1.2345 ms\ncopy\t2 ms\n",
        "```csv\nname,value,unit\ncopy,\uff11\uff0e2345,ms.\nTotal,1.2345,\n```\n",
        "name,seconds\ncopy,1.2345E-03\n",
    ],
)
def test_csv_as_people_save_it(text):
    assert read(text) == {"copy": (1.2345e-3, "s")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("no results today", "none of the known formats"),
        (NVBENCH[:900], "cut off or damaged at line"),
        ("[" * 100_000 + "{", "nested|known formats"),
        ('{"context": {}, "benchmarks": [{"name": "a"}]}', "lacks the key 'real_time'"),
        ("name,value\na,1\nb,fast\n", "line 3: 'fast' is not a number"),
        ('name,value\na,"1,234"\n', "line 2: the comma in 1,234"),
        ("name,value\na,1,5\n", "line 2 has too many cells"),
        ("name;value\na;1,5\nb;2.5\n", "line 3: '2.5' does not fit"),
        ("name,value\n", "holds no results"),
        ("name,time\na,1\n", "has no unit"),
        ("name,value,unit\na,1,s\na,1,GB/s\n", "more than one unit"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_results(text)


def test_asv_takes_its_units_from_the_file_above(tmp_path):
    (tmp_path / "machine").mkdir()
    (tmp_path / "benchmarks.json").write_text(
        '{"track_a": {"param_names": [], "unit": "ms"}, "version": 2}'
    )
    (file := tmp_path / "machine/1.json").write_text(
        '{"result_columns": ["result"], "results": {"track_a": [[2]]}}'
    )
    [result] = copyhunt_json("import", file, "--dry-run")["results"]
    assert (result["value"], result["unit"]) == (0.002, "s")
