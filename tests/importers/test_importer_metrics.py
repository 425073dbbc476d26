"""Which way is better, and metrics whose values are not numbers."""

import json

import pytest

from copyhunt.importers.formats import read_results
from copyhunt.importers.measurements import is_rate
from copyhunt.importers.options import ReadOptions
from copyhunt.support.errors import InputError
from tests.paths import DATA


def directions(text, **options):
    found = read_results(text, ReadOptions(**options)).measurements
    return ["higher" if m.higher_is_better else "lower" for m in found]


def pytorch_record(metric, **extra_info):
    return {"benchmark": {"name": "suite", "extra_info": extra_info}, "metric": metric}


@pytest.mark.parametrize(
    "unit",
    ["tokens/min", "ops/ms", "B/cycle", "req per hour", "1/s", "s^-1", "GFLOPS", "tok/s/gpu"],
)
def test_anything_per_time_or_cycle_is_a_rate(unit):
    assert is_rate(unit)


@pytest.mark.parametrize(
    "unit", ["", "s", "ms/op", "ns/ops", "s/it", "ms/token", "cycles/byte", "B/op", "MB", "%"]
)
def test_other_units_are_not_rates(unit):
    assert not is_rate(unit)


def test_rates_in_a_table():
    assert directions((DATA / "misread/rates.csv").read_text()) == ["higher"] * 4 + ["lower"]


@pytest.mark.parametrize(
    ("metric", "direction", "unit"),
    [
        ("compression_ratio", "higher", ""),
        ("passrate", "higher", ""),
        ("cache_hit_rate", "higher", ""),
        ("latency_speedup", "higher", ""),
        ("tokens_per_ms", "higher", ""),
        ("throughput_at_p99_latency", "higher", ""),
        ("gemm_ops_latency", "lower", ""),
        ("gemm_ops_latency_ms", "lower", "s"),
        ("time_to_accuracy", "lower", ""),
        ("error_rate", "lower", ""),
        ("graph_breaks", "lower", ""),
    ],
)
def test_the_name_of_a_metric_gives_its_direction(metric, direction, unit):
    text = json.dumps(pytorch_record({"name": metric, "benchmark_values": [2]}))
    assert (directions(text), read_results(text).measurements[0].unit) == ([direction], unit)
    assert directions(f"name,value\n{metric},2") == [direction]


def test_a_name_that_only_says_what_ran_stays_lower():
    assert directions("name,value\ncopy,1\nfused_ops,1\nbandwidth_test,1") == ["lower"] * 3
    assert directions("name,value,unit\ncopy bandwidth,1,ms\nf1_score,1,MB") == ["lower"] * 2


def test_an_unclear_direction_is_asked_for():
    text = "name,value,unit\nscore,1,\nbusy[0],5,%\ncopy,1,GB/s"
    with pytest.raises(InputError, match=r"'score', 'busy\[0\]'.*--higher-is-better.*toml"):
        directions(text)
    answered = directions(text, higher_is_better=("sc*",), lower_is_better=("busy[0]", "copy"))
    assert answered == ["higher", "lower", "lower"]
    assert directions("name,value,higher_is_better\nscore,1,yes") == ["higher"]
    with pytest.raises(InputError, match="'score' is given both directions"):
        directions(text, higher_is_better=("*",), lower_is_better=("score",))


def test_pytorch_words_are_not_timed_and_do_not_spoil_the_file():
    metrics = [
        {"name": "accuracy", "extra_info": {"benchmark_values": ["pass"]}},
        {"name": "check", "extra_info": {"benchmark_values": ["fail_accuracy"]}},
        {"name": "mode", "benchmark_values": ["eager"]},
        {"name": "speedup", "extra_info": {"benchmark_values": ["1.5"]}},
        {"name": "latency(ms)", "benchmark_values": [2]},
    ]
    found = read_results(json.dumps(list(map(pytorch_record, metrics)))).measurements
    assert [(m.status, m.value) for m in found] == [
        ("skipped", None),
        ("failed", None),
        ("skipped", None),
        ("ok", 1.5),
        ("ok", 0.002),
    ]


def test_pytorch_records_that_differ_in_a_parameter_are_not_pooled():
    metric = {"name": "latency(s)", "benchmark_values": [2]}
    repeats = json.dumps([pytorch_record(metric, run=run) for run in (1, 2)])
    assert [m.samples for m in read_results(repeats).measurements] == [(2, 2)]
    sweep = json.dumps([pytorch_record(metric, batch=size) for size in (1, 8)])
    with pytest.raises(InputError, match=r"differ in 'batch'.*--name-column"):
        read_results(sweep)
    found = read_results(sweep, ReadOptions(name_columns=("batch",))).measurements
    assert [m.name for m in found] == ["suite/batch=1/latency(s)", "suite/batch=8/latency(s)"]
