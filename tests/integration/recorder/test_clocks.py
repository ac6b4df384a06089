"""Clocks that step or change their rate leave counts exact and times true."""

import platform
import signal
import time

import pytest
from harness import library, run
from integration.recorder.subjects import counts, subject

NAP_MS = 150
BARRIERS = 3000
TRILLION = 10**12  # Some minutes' worth of ticks.
FAULTS = {
    "wall-clock-steps-back": {"WALL_STEP_S": -86400},
    "counter-steps-back": {"COUNTER_STEP_TICKS": -TRILLION},
    "counter-restarts": {"COUNTER_STEP_TICKS": -(TRILLION**2)},
    "counter-steps-on": {"COUNTER_STEP_TICKS": TRILLION},
    "counter-slows": {"COUNTER_RATE": 0.1},
    "counter-races": {"COUNTER_RATE": 50},
}
QUICK = ["counter-steps-back", "counter-races"]


def test_without_a_steady_cpu_counter_the_system_clock_is_used():
    sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource"
    trace = run(subject("init", "nap=300", "finalize"), setup=f"echo hpet >/run/x; mount --bind /run/x {sources}").trace
    assert "clock_scale = 0;" in next(trace.path.rglob("metadata")).read_text()
    assert trace.time()["phases"]["compute_ns"] >= 300e6


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 can trap reads of its counter")
@pytest.mark.parametrize("fault", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.long) for name in FAULTS])
def test_a_clock_that_goes_wrong_mid_run(unharmed, fault):
    faulty = {"LD_PRELOAD": library("recorder/faulty_clocks.c"), "UCX_HANDLE_ERRORS": "none", **FAULTS[fault]}
    among_barriers = (f"signal_later={signal.SIGUSR1:d}:500", f"barriers={BARRIERS}")
    steps = ("init", f"nap={NAP_MS}", *among_barriers, f"nap={2 * NAP_MS}", "barriers=1", "finalize", "say=done")
    began_ns = time.monotonic_ns()
    result = unharmed(subject(*steps), env=faulty)
    took_ns = time.monotonic_ns() - began_ns

    assert result.stdout == "done\n"
    assert counts(result.trace)["MPI_Barrier"] == BARRIERS + 1
    times = result.trace.time()
    assert 0.9 * 3 * NAP_MS * 1e6 < times["phases"]["compute_ns"] < times["phases"]["wall_ns"] < took_ns
    assert sum(operation["total_ns"] for operation in times["operations"] if operation["layer"] == "mpi") < took_ns
    assert (times["run"]["outcome"], times["run"]["lost_events"]) == ("finished", 0)
    result.trace.babeltrace()
