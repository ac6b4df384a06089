"""Tests of one request, which have a short path of their own once they are sampled."""

import re

import pytest
from harness import ALL_MPIS, OPENMPI, run

TESTS = ["MPI_Test", "MPI_Testall", "MPI_Testany", "MPI_Testsome"]
MESSAGE_BYTES = 12
LONGEST_GAP = 512


def poll(mpi, rounds, polls):
    program = mpi.program("mpi/polls.c")
    job = run([*mpi.launcher(1, yielding=False), program, rounds, polls])
    return job.trace, dict(zip(TESTS, map(int, job.stdout.split()), strict=True))


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_counts_completions_and_errors_are_exact(mpi):
    rounds = 200
    trace, made = poll(mpi, rounds, polls=50)
    calls = trace.operations()
    assert {name: (calls[name]["count"], calls[name]["errors"]) for name in TESTS} == {
        name: (count, 1) for name, count in made.items()
    }
    received = trace.operations("completion")["MPI_Irecv"]
    assert (received["count"], received["bytes"]) == (len(TESTS) * rounds, len(TESTS) * rounds * MESSAGE_BYTES)


def test_the_samples_of_a_long_loop_stand_for_all_its_polls():
    polls = 1_000_000
    trace, _ = poll(OPENMPI, 1, polls)
    rows = re.findall(r"series: .*\bcount = (\d+),.* weight = (\d+),", trace.babeltrace())
    loops = [(int(count), int(weight)) for count, weight in rows if int(count) >= polls]
    assert len(loops) == 2 * len(TESTS)  # Each has a paused loop too.
    assert all(abs(count - weight) <= 2 * LONGEST_GAP for count, weight in loops)
