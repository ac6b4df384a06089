"""Late senders and receivers, message by message, in `full` mode."""

import pytest
from harness import OPENMPI, run
from harness.planted import STEPS, plant, timed


@pytest.mark.parametrize(
    ("scenario", "kind", "call", "late", "messages"),
    [
        ("late_sender", "late-sender", "MPI_Waitall", 0, 2 * STEPS),
        ("late_receiver", "late-receiver", "MPI_Ssend", 1, STEPS),
        ("late_to_swap", "late-sender", "MPI_Sendrecv", 1, 2 * STEPS),
    ],
)
@timed
def test_the_late_side_is_named(scenario, kind, call, late, messages):
    planted = plant(scenario, 2, mode="full")
    found = planted.trace.time()["messages"]
    assert (found["matched"], found["unmatched"], found["complete"]) == (messages, 0, True)
    worst = found["sites"][0]
    assert (worst["kind"], worst["name"], worst["late_rank"], worst["rank"]) == (kind, call, late, 1 - late)
    assert worst["total_ns"] == pytest.approx(planted.ns[late], rel=0.1)


@timed
def test_waiting_in_polls_is_an_estimate():
    planted = plant("late_for_a_poller", 2, mode="full")
    (straggler,) = planted.trace.time()["stragglers"]
    assert (straggler["rank"], straggler["call"], straggler["estimated"]) == (0, "MPI_Test", True)


def test_a_profile_has_no_messages():
    assert plant("balanced", 2).trace.time()["messages"] is None


def test_too_many_unanswered_messages_are_stated():
    command = [*OPENMPI.launcher(2), OPENMPI.program("time/planted.c"), "small_messages", "1200000"]
    trace = run(command, env={"FABTRACE_MODE": "full"}).trace
    assert trace.time()["run"]["notes"] == []
    max(trace.path.rglob("*.operations"), key=lambda stream: stream.stat().st_size).unlink()
    time = trace.time()
    assert not time["messages"]["complete"]
    assert any("Over a million messages" in note for note in time["run"]["notes"])


def test_lost_events_are_stated():
    command = [*OPENMPI.launcher(2), OPENMPI.program("time/planted.c"), "small_messages", "200000"]
    trace = run(command, env={"FABTRACE_MODE": "full", "FABTRACE_MAX_SIZE": "1M"}).trace
    time = trace.time()
    assert not time["messages"]["complete"]
    assert time["attribution"]["estimated"]
    assert trace.operations()["MPI_Send"]["count"] == 200_000
