"""Recordings from a GPU, as they are and with one thing changed."""

import json
from dataclasses import replace

import pytest

from copyhunt.analysis.explaining.explanations import codes_to_read, explain
from copyhunt.model.trace import Activity, Instruction
from copyhunt.support.plain import to_plain
from tests.recordings import recorded

NOTHING = (
    "Nothing in the traces differs enough to account for it. The kernels take as long as before."
)


def with_after(recording, **changes):
    return replace(recording, after=replace(recording.after, **changes))


def with_slowdown(recording, **changes):
    return replace(recording, slowdown=replace(recording.slowdown, **changes))


@pytest.mark.parametrize(
    ("name", "reason", "words"),
    [
        ("nvrtc-center", "spills", "spills 624 bytes a thread to local memory, in 374 loads and"),
        ("nvrtc-scale", "access_width", "Its loads went from 16 bytes to 1 (kernels.cu:9)."),
        ("nvrtc-reverse", "occupancy", "from 100% to 25%: it has 48,000 bytes of shared memory"),
        ("nvrtc-damp", "double_precision", "instructions where it had none (kernels.cu:30)"),
        ("nvrtc-negate", "none", NOTHING),
        ("nvrtc-square", "none", NOTHING),
        ("triton-triple", "access_width", "Its loads went from 16 bytes to 2 (ops.py:11)."),
        ("triton-shift", "host", "on the host. Each call spends 209 µs before its first launch"),
        ("triton-shift_twice", "waits", "waits for the GPU (cudaStreamSynchronize) once"),
        ("triton-absolute", "kernel", "`vectorized_elementwise_kernel<8, neg_kernel_cuda>` is new"),
        ("nvrtc-transpose", "bank_conflicts", "in shared memory went from 11,769 to 4.1 million"),
        ("nvrtc-increment", "uncoalesced", "a warp's load touches 32 sectors where it touched 4"),
        ("nvrtc-approach", "divergence", "3.2 threads run each instruction where 32.0 did"),
        ("nvrtc-settle", "instructions", "executes went from 18.0 million to 65.1 million"),
        ("nvrtc-damp-counted", "double_precision", "where it had none (kernels.cu:30)"),
        ("nvrtc-center-counted", "spills", "spills 624 bytes a thread to local memory"),
        ("triton-mix", "tensor_cores", "no tensor-core instructions where it had 4 (ops.py:52)"),
        ("nvcc-halve", "launches", "about 33 times as often, with 1,024 blocks in place of 32,768"),
        ("nvcc-decay", "double_precision", "`decay<16>` takes 3.0 times as long, 70.0 µs a launch"),
        ("nvcc-chain", "waits", "waits for the GPU (cudaDeviceSynchronize) about 9 times as often"),
    ],
)
def test_each_plant_gets_its_explanation_first(name, reason, words):
    recording = recorded(name)
    explanation = explain(recording)
    assert explanation.reason == reason and words in explanation.summary
    assert set(codes_to_read(recording)) == set(recording.listings)
    assert len(json.dumps(to_plain(explanation))) < 5000


def test_a_renamed_kernel_is_one_row_and_is_named_if_it_is_slower():
    [row] = explain(recorded("nvrtc-square")).kernels
    assert (row.before.name, row.after.name, row.diff) == ("square", "second_power", ())
    recording = recorded("nvrtc-damp")
    renamed = replace(recording.after.launches[0], name="relax")
    explanation = explain(with_after(recording, launches=(renamed,)))
    assert explanation.summary.startswith("`relax` (in place of `damp`) takes 2.1 times as long")
    assert explanation.reason == "double_precision"


def test_two_slower_kernels_share_the_slowdown():
    first, second = recorded("nvrtc-center"), recorded("triton-triple")
    both = replace(
        with_slowdown(first, added_seconds=36e-6),
        before=replace(first.before, launches=second.before.launches + first.before.launches),
        after=replace(first.after, launches=second.after.launches + first.after.launches),
        listings=first.listings | second.listings,
    )
    explanation = explain(both)
    assert (explanation.reason, "58% of the slowdown" in explanation.summary) == ("spills", True)
    assert [(row.after.name, row.share) for row in explanation.kernels] == [
        ("center", 0.584),
        ("triple_kernel", 0.392),
    ]


def test_a_split_call_counts_its_launches():
    recording = recorded("nvrtc-negate")
    parts = replace(recording.after.launches[0], count=64, seconds=90e-6, grid=(256, 1, 1))
    split = with_slowdown(with_after(recording, launches=(parts,)), added_seconds=600e-6)
    assert explain(split).summary == (
        "Each call launches `negate` 64 times, up from once, with 256 blocks in place of 16,384. "
        "Together the launches take 5.3 times as long."
    )


def test_a_kernel_that_is_slower_for_no_reason_that_shows_gets_no_guess():
    recording = recorded("nvrtc-negate")
    slower = replace(recording.after.launches[0], seconds=18.6e-6)
    explanation = explain(with_after(recording, launches=(slower,)))
    assert "not found, and its machine code and its launch are as before." in explanation.summary


def test_the_host_is_not_blamed_for_device_time_nor_a_slower_kernel_called_unchanged():
    assert explain(with_slowdown(recorded("triton-shift"), metric="device")).reason == "none"
    recording = recorded("triton-shift")
    slower = replace(recording.after.launches[0], seconds=16e-6)
    summary = explain(with_after(recording, launches=(slower,))).summary
    assert summary.startswith("The kernels take 2.0 times as long, but most of the time went on")


@pytest.mark.parametrize(
    ("activity", "reason"),
    [
        (Activity("transfer", "copies to the GPU", 1, 2e-6, 4096), "transfers"),
        (Activity("allocation", "cudaMalloc", 1, 1e-4), "allocations"),
        (Activity("module_load", "cuModuleLoadData", 1, 1e-4), "module_loads"),
    ],
)
def test_other_new_work_is_named(activity, reason):
    explanation = explain(with_after(recorded("nvrtc-negate"), activities=(activity,)))
    assert (explanation.reason, explanation.activities[0].name) == (reason, activity.name)


def test_fewer_repeats_do_not_turn_a_commands_setup_into_new_work():
    recording = recorded("nvcc-decay")

    def with_setup(trace):
        fill, decay = trace.launches
        setup = (
            Activity("wait", "cudaMemcpy", 100, 0.1),
            Activity("allocation", "cudaFree", 100, 1),
        )
        fills = replace(fill, count=100, seconds=100 * fill.seconds)
        return replace(trace, launches=(fills, decay), activities=trace.activities + setup)

    busy = replace(
        recording, before=with_setup(recording.before), after=with_setup(recording.after)
    )
    found, plain = explain(busy), explain(recording)
    assert (found.summary, found.details) == (plain.summary, plain.details)


def test_a_command_that_repeats_less_often_can_still_be_slower_on_the_host():
    recording = recorded("nvcc-decay")
    fill, decay = recording.before.launches
    fewer = replace(decay, count=125, seconds=decay.seconds * 125 / decay.count)
    explanation = explain(with_after(recording, launches=(fill, fewer), host_seconds=0.007))
    assert explanation.summary.startswith("The kernels take as long as before, so the time went on")


def test_without_a_disassembler_the_rest_stands_and_it_says_how_to_get_one():
    recording = replace(recorded("nvrtc-center"), listings={}, why_no_listings="pip install it")
    explanation = explain(recording)
    assert (explanation.reason, explanation.kernels[0].diff) == ("spills", ())
    assert explanation.details[-1] == "The machine code was not compared: pip install it."


def without_counters(recording):
    return replace(recording, counters_before={}, counters_after={}, why_no_counters="it is denied")


@pytest.mark.parametrize("name", ["transpose", "increment", "approach", "settle"])
def test_without_counters_a_cause_that_the_code_hides_is_not_guessed(name):
    explanation = explain(without_counters(recorded(f"nvrtc-{name}")))
    assert explanation.reason == "kernel"
    assert explanation.summary.endswith(
        "The cause was not found. The hardware's counters would show more, but it is denied."
    )
    assert explanation.details[0].startswith("These changes were not shown to matter: Its machine")


@pytest.mark.parametrize("name", ["nvrtc-scale", "nvrtc-damp-counted", "nvrtc-center-counted"])
def test_a_cause_that_the_code_shows_needs_no_counters(name):
    assert explain(without_counters(recorded(name))).reason == explain(recorded(name)).reason


def test_lost_tensor_cores_show_in_the_code_alone_and_in_the_counters_alone():
    recording = recorded("triton-mix")
    assert explain(without_counters(recording)).reason == "tensor_cores"
    assert explain(replace(recording, listings={})).reason == "tensor_cores"


def with_instructions_added(recording, *texts):
    code = recording.after.launches[0].code
    listing = (*recording.listings[code], *map(Instruction, texts))
    return replace(recording, listings=recording.listings | {code: listing})


def test_a_change_in_the_code_that_costs_nothing_does_not_lead():
    recording = recorded("nvrtc-transpose")
    barriers = with_instructions_added(recording, *["BAR.SYNC 0x0"] * 4)
    assert explain(without_counters(barriers)).reason == "kernel"
    unused_doubles = with_instructions_added(recording, *["DADD R, R, R"] * 4)
    explanation = explain(unused_doubles)
    assert explanation.reason == "bank_conflicts"
    assert "not shown to matter: It has 4 double-precision" in explanation.details[0]


def test_lost_asynchronous_copies_are_named():
    recording = without_counters(recorded("triton-mix"))
    old, new = (side.launches[0].code for side in (recording.before, recording.after))
    plain = tuple(
        replace(each, text=each.text.replace("LDGSTS", "LDG")) for each in recording.listings[old]
    )
    assert explain(
        replace(recording, listings={old: recording.listings[old], new: plain})
    ).reason == ("async_copies")


def test_counters_of_a_run_that_was_not_slower_explain_nothing():
    recording = recorded("nvrtc-transpose")
    [(name, before)] = recording.counters_before.items()
    after = recording.counters_after[name] | {"cycles": before["cycles"] + 1}
    assert explain(replace(recording, counters_after={name: after})).reason == "kernel"
