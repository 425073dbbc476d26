"""Tables: which column is the value, and which rows are one result."""

import json

import pytest

from copyhunt.importers.formats import read_results
from copyhunt.importers.options import ReadOptions
from copyhunt.support.errors import InputError
from tests.paths import DATA


def misread(name):
    return (DATA / "misread" / name).read_text()


def measurements(text, **options):
    return read_results(text, ReadOptions(**options)).measurements


def read(text, **options):
    """Times in milliseconds, other values with their units, and the status of the rest."""
    found = {}
    for m in measurements(text, **options):
        if m.status != "ok":
            found[m.name] = m.status
        elif m.unit == "s":
            found[m.name] = pytest.approx(m.value * 1e3)
        else:
            found[m.name] = (m.value, m.unit)
    return found


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (
            "size-sweep.csv",
            {
                "copy_naive/size=1024": 0.01,
                "copy_naive/size=4096": 1,
                "copy_naive/size=16384": 64,
                "copy_tiled/size=1024": 0.008,
                "copy_tiled/size=4096": 0.5,
                "copy_tiled/size=16384": 20,
            },
        ),
        (
            "nsys-kernels.csv",
            {"copy_dense(const float *, float *, int)": 0.149, "copy_strided": 0.0495},
        ),
        ("empty-cell.csv", {"copy_small": "skipped", "copy_large": 1.25075}),
        (
            "long-table.csv",
            {
                "multi_copy/ours/forward/speed/N=4096/B=4": 0.21,
                "multi_copy/ours/forward/speed/N=8192/B=4": 0.42,
                "multi_copy/torch/forward/speed/N=4096/B=4": 0.55,
                "multi_copy/ours/full/memory/N=4096/B=4": (192, "MB"),
            },
        ),
        ("list-of-results.json", {"copy bandwidth": (2700, "GB/s"), "copy small": 0.0125}),
    ],
)
def test_files_in_the_shapes_of_public_reports(file, expected):
    assert read(misread(file)) == expected


@pytest.mark.parametrize("file", ["long-table.csv", "triton-perf-report.csv"])
def test_in_a_known_format_a_name_does_not_depend_on_the_other_rows(file):
    header, *rows = misread(file).splitlines()
    one_by_one = {}
    for row in rows:
        one_by_one |= read(f"{header}\n{row}\n", unit="ms")
    assert list(one_by_one) == list(read(misread(file), unit="ms"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kernel,M,dtype,time_ms,tflops\na,8,f16,1,3.5\nb,8,f16,2,1", {"a": 1, "b": 2}),
        (
            "kernel,M,dtype,time_ms\na,8,f16,1\na,8,f32,2",
            {"a/M=8/dtype=f16": 1, "a/M=8/dtype=f32": 2},
        ),
        ("kernel,time_ms,size\na,1,8\na,2,16", {"a/size=8": 1, "a/size=16": 2}),
        ("kernel,flavour,time_ms\na,x,1\na,y,2", {"a/flavour=x": 1, "a/flavour=y": 2}),
        ("name,run,time_ms,timestamp\na,1,1,10:00\na,2,3,10:01\na,mean,9,", {"a": 2}),
        ("name,value,unit,commit,checksum,colour\na,1,ms,3fa,77,red", {"a": 1}),
        ("name,min_ms,avg_ms,max_ms,std_ms\na,1,2,3,0.1", {"a": 2}),
        ("name,fwd_ms,bwd_ms,gflops\na,1,2,9", {"a/fwd_ms": 1, "a/bwd_ms": 2}),
        ("name,Time (%),Time (ms)\na,75,2", {"a": 2}),
        ("name,size,time\n-,-,us\na,8,2000", {"a": 2}),
        ("name;size;time_ms\na;1.024,00;0,5\na;2;1", {"a/size=1024": 0.5, "a/size=2": 1}),
        ("name,ns_per_op\na,2000", {"a": 0.002}),
        ("name,bandwidth_gb_s\na,9", {"a": (9, "gb/s")}),
        ("name,threads,time_ms\na,8,1\na,max,2", {"a/threads=8": 1, "a/threads=max": 2}),
        ("size,time_ms\n8,1", {"time_ms/size=8": 1}),
        (
            "kernel,metric,value,unit\na,latency,1,ms\na,traffic,2,MB",
            {"a/latency": 1, "a/traffic": (2, "MB")},
        ),
        (
            "M,N,cuBLAS (TFLOPS),Triton (TFLOPS)\n8.0,4.0,1.5,",
            {"cuBLAS/M=8/N=4": (1.5, "TFLOPS"), "Triton/M=8/N=4": "skipped"},
        ),
        ("name,time_ms,correct\na,1,0\nb,1,1", {"a": "failed", "b": 1}),
        ("name,avg_ms,result\na,1,FAIL\nb,1,PASS", {"a": "failed", "b": 1}),
        (
            "name,time_ms,skipped\na,0,yes\nb,OOM,no\nc,n/a,",
            {"a": "skipped", "b": "failed", "c": "skipped"},
        ),
        ("name,size,time_ms\na,8,1\nTotal,,1\nmean,,1", {"a": 1}),
        ("name,time_ms\na,1\nb,3\nMean,2\nMax,3", {"a": 1, "b": 3}),
        ("name,time_ms\na,1\nb,3\nmean,7", {"a": 1, "b": 3, "mean": 7}),
        ("name,time_ms\na,1\na_mean,1\na_stddev,0.1\nrow_mean,2", {"a": 1, "row_mean": 2}),
    ],
)
def test_plain_tables(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "question", "answer", "expected"),
    [
        (
            misread("triton-perf-report.csv"),
            "'Ours' has no unit.*--unit .`unit`",
            {"unit": "ms"},
            {"Ours/N=1024": 0.015, "Torch/N=1024": 0.08, "Ours/N=2048": 0.02, "Torch/N=2048": 0.14},
        ),
        (
            "name,time_ms,flavour\na,1,x\na,3,y",
            "'flavour'.*--name-column .`name_columns`",
            {"name_columns": ("name", "flavour")},
            {"a/flavour=x": 1, "a/flavour=y": 3},
        ),
        (
            "name,sigma,time_ms\na,0.5,1\na,0.7,3",
            "'sigma' a parameter or a measured value",
            {"name_columns": ("name",)},
            {"a": 2},
        ),
        (
            "name,Time (%)\na,75",
            "'Time .%.' holds the values.*--value-column .`value_columns`",
            {"value_columns": ("time (%)",), "lower_is_better": ("*",)},
            {"a": (75, "%")},
        ),
        (
            '[{"name": "a", "value": 1, "unit": "ms", "extra": "small"},'
            ' {"name": "a", "value": 3, "unit": "ms", "extra": "large"}]',
            "entry 1 and entry 2 .* 'extra'",
            {"name_columns": ("name", "extra")},
            {"a/extra=small": 1, "a/extra=large": 3},
        ),
    ],
)
def test_what_is_ambiguous_is_asked_for_by_name(text, question, answer, expected):
    with pytest.raises(InputError, match=question):
        read(text)
    assert read(text, **answer) == expected


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("name,value\na,1", {"value_columns": ("tiem",)}, "'tiem', but the columns are 'name'"),
        ("name,value\na,1", {"format": "nvbench"}, "not a file of nvbench"),
        ("name,size,value\na,8,1\nb,8", {}, "line 3: it ends before the column 'value'"),
        ("name,value,correct\na,1,maybe", {}, "line 2: correct must be true or false"),
        ('{"a": {"latency": {"value": 1}}}', {"name_columns": ("a",)}, "has no columns"),
        (" \n\n", {"format": "csv"}, "the file is empty"),
    ],
)
def test_bad_tables_and_options_are_refused(text, options, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **options)


def test_nvbench_keeps_its_gpus_apart():
    found = measurements(misread("nvbench.csv"), format="nvbench")
    assert [(m.name, m.gpu, m.value, m.call_seconds) for m in found] == [
        ("multi_copy/T=U8", "Tesla V100", 0.0025, 0.00251),
        ("multi_copy/T=F32", "Tesla V100", 0.001, 0.00101),
        ("multi_copy/T=U8", "NVIDIA H100", 0.0007, 0.00071),
        ("multi_copy/T=F32", "NVIDIA H100", 0.0002, 0.00021),
    ]


def test_nvbench_axes_and_skipped_rows():
    text = """\
Benchmark,Device,Device Name,T,N (pow2),N,Skipped,Items,Samples,GPU Time (sec),BWUtil (%),Mode
copy,0,H100,U8,2^4,16,No,16,9,0.001,0.5,
copy,0,H100,U8,2^5,32,Yes,,,,,
copy,1,H100,U8,2^4,16,No,16,9,0.002,0.5,
fill,0,H100,,,,No,,9,0.003,0.5,fast
"""
    assert read(text) == {
        "copy/T=U8 N=2^4": 1,
        "copy/T=U8 N=2^5": "skipped",
        "copy/Device=1 T=U8 N=2^4": 2,
        "fill/Mode=fast": 3,
    }


def test_google_benchmark_gives_the_message_of_a_failure():
    found = measurements(misread("gbench-error-row.csv"))
    assert [(m.value, m.reason) for m in found] == [
        (pytest.approx(1.25e-3), None),
        (pytest.approx(1.65e-3), None),
        (None, "launch failed"),
    ]


def test_google_benchmark_aggregates_are_not_results():
    text = """\
Run on (8 X 3000 MHz CPU s)
Load Average: 0.52, 0.58, 0.59
name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message
"a/8",100,1,1,ms,,,
"a/8",110,3,3,ms,,,
"a/8_mean",2,2,2,ms,,,
"a/8_median",2,2,2,ms,,,
"a/8_stddev",2,1.4,1.4,ms,,,
"a/8_cv",2,0.7,0.7,,,,
"a/8_max",2,3,3,ms,,,
"a_BigO",,0.25,0.25,N,,,
"a_RMS",,0.1,0.1,,,,
"b_mean",3,5,5,ms,,,
"b_median",3,4,4,ms,,,
"b_stddev",3,1,1,ms,,,
"row_mean",70,6,6,ms,,,
"c",,,,,,false,"needs a GPU"
"""
    assert read(text) == {"a/8": 2, "b": 4, "row_mean": 6, "c": "skipped"}
    assert measurements(text)[-1].reason == "needs a GPU"


def test_several_nsys_reports_with_their_preambles():
    text = """\
Generating SQLite file run.sqlite from run.nsys-rep
Processing [run.sqlite] with [reports/nvtx_sum.py]...
Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Style,Range
100.0,9000000,1,9000000.0,9000000.0,PushPop,:step

Processing [run.sqlite] with [reports/osrt_sum.py]...
SKIPPED: run.sqlite does not contain OS Runtime trace data.
Time (%),Total Time (ns),Count,Avg (ns),Med (ns),Operation
100.0,"600,000",2,"300,000","250,000",[CUDA memset]

Total (MB),Count,Avg (MB),Med (MB),Operation
8.389,2,4.194,4.194,[CUDA memset]

PID,TID,DevId,Count,QCount,TAvg (ns),TMed (ns),KAvg (ns),KMed (ns),API Name,Kernel Name
7,7,0,4,4,9000.0,9000.0,2100.0,2000.0,cudaLaunchKernel,fill

Start (ns),Duration (ns),CorrId,GrdX,BlkX,Ctx,Strm,Name
10,1000,1,8,256,1,7,copy
20,3000,2,8,256,1,7,copy
30,8000,3,64,256,1,7,copy
"""
    assert read(text) == {
        ":step": 9,
        "[CUDA memset]": 0.25,
        "[CUDA memset]/size": (4.194, "MB"),
        "fill": 0.002,
        "copy/GrdX=8/BlkX=256": 0.002,
        "copy/GrdX=64/BlkX=256": 0.008,
    }


def test_old_profilers_give_the_average():
    nsys = "Time(%),Total Time (ns),Instances,Average,Minimum,Name\n75.0,3000,2,1500,9,a"
    nvprof = "Type,Time(%),Time,Calls,Avg,Name\n,%,ms,,us,\nGPU activities,75.0,0.003,2,1.5,a"
    assert read(nsys) == read(nvprof) == {"a": 0.0015}


def test_nsight_compute_pools_the_launches_of_a_kernel():
    details = """\
==PROF== Connected to process 42
"ID","Process ID","Kernel Name","Grid Size","Metric Name","Metric Unit","Metric Value"
"0","42","a","(8, 1, 1)","Duration","usecond","1,000"
"0","42","a","(8, 1, 1)","Memory Throughput","%","73"
"0","42","a","(8, 1, 1)","Function Cache Configuration","","CachePreferNone"
"1","42","a","(8, 1, 1)","Duration","msecond","3"
==PROF== Disconnected from process 42
"""
    assert read(details) == {
        "a/Duration/Grid Size=(8, 1, 1)": 2,
        "a/Memory Throughput/Grid Size=(8, 1, 1)": (73, "%"),
    }
    raw = "ID,Kernel Name,dram__bytes.sum,gpu__time_duration.sum\n,,Mbyte,usecond\n0,a,4,2000"
    assert read(raw) == {"a": 2}


def test_long_template_names_are_shortened_and_stay_apart():
    rows = [{"name": "kernel<" * 100 + end, "value": 1, "unit": "ms"} for end in "ab"]
    assert [len(name) for name in read(json.dumps(rows))] == [500, 500]
