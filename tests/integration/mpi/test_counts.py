"""Counts, bytes, peers and times of programs whose calls are known."""

import math

import pytest
from harness import ALL_MPIS, OPENMPI, run

INT = 4
MODES = ["profile", "full"]

# From programs/mpi/counts.c: name -> (count, integers), over both ranks.
CALLS = {
    "MPI_Init": (2, 0),
    "MPI_Send": (30, 10 * (3 + 11)),
    "MPI_Ssend": (10, 50),
    "MPI_Isend": (10, 70),
    "MPI_Issend": (10, 90),
    "MPI_Recv": (20, 10 * (3 + 5)),
    "MPI_Irecv": (20, 2000),
    "MPI_Mprobe": (10, 0),
    "MPI_Mrecv": (10, 110),
    "MPI_Waitall": (10, 0),
    "MPI_Waitany": (10, 0),
    "MPI_Waitsome": (10, 0),
    "MPI_Wait": (20 + 2 + 2 + 1, 0),
    "MPI_Send_init": (1, 0),
    "MPI_Recv_init": (3, 0),
    "MPI_Start": (20, 130),
    "MPI_Startall": (2, 0),
    "MPI_Cancel": (2, 0),
    "MPI_Request_free": (4, 0),
    "MPI_Sendrecv": (20, 2 * 55),
    "MPI_Test": (10000, 0),
    "MPI_Iprobe": (10000, 0),
    "MPI_Bcast": (2, 4),
    "MPI_Allreduce": (2, 6),
    "MPI_Gatherv": (2, 5),
    "MPI_Scatter": (2, 8),
    "MPI_Alltoall": (2, 20),
    "MPI_Alltoallv": (2, 6),
    "MPI_Neighbor_alltoall": (2, 24),
    "MPI_Iallgather": (2, 14),
    "MPI_Comm_split": (2, 0),
    "MPI_Cart_create": (2, 0),
    "MPI_Comm_free": (4, 0),
    "MPI_Win_allocate": (2, 0),
    "MPI_Win_lock": (1, 0),
    "MPI_Put": (1, 17),
    "MPI_Fetch_and_op": (1, 1),
    "MPI_Rget": (1, 19),
    "MPI_Win_unlock": (1, 0),
    "MPI_Win_free": (2, 0),
    "MPI_File_open": (2, 0),
    "MPI_File_write_at_all": (2, 0),
    "MPI_File_write_at_all_begin": (2, 0),
    "MPI_File_write_at_all_end": (2, 0),
    "MPI_File_close": (2, 0),
    "MPI_Rsend": (2, 0),
    "MPI_Finalize": (2, 0),
}
COMPLETIONS = {
    "MPI_Isend": (10, 70),
    "MPI_Issend": (10, 90),
    "MPI_Irecv": (20, 10 * (7 + 9)),
    "MPI_Send_init": (10, 130),
    "MPI_Recv_init": (12, 130),
    "MPI_Sendrecv": (20, 2 * 55),
    "MPI_Iallgather": (2, 14),
    "MPI_Rget": (1, 19),
}
PEERS = {(0, 1): (50 + 10 + 10, 10 * (3 + 5 + 7 + 9 + 11) + 130 + 55), (1, 0): (10 + 3, 55 + 17 + 1 + 19)}


def in_bytes(expected):
    return {key: (count, integers * INT) for key, (count, integers) in expected.items()}


def totals(report, kind):
    entries = [entry for entry in report["operations"] if entry["layer"] == "mpi" and entry["kind"] == kind]
    return {entry["name"]: (entry["count"], entry["bytes"]) for entry in entries}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_counts_bytes_and_peers_are_exact(mpi, mode):
    program = mpi.program("mpi/counts.c")
    trace = run([*mpi.launcher(2), program], env={"FABTRACE_MODE": mode}).trace
    report = trace.time()
    assert totals(report, "call") == in_bytes(CALLS)
    assert totals(report, "completion") == in_bytes(COMPLETIONS)
    assert {(peer["from"], peer["to"]): (peer["count"], peer["bytes"]) for peer in report["peers"]} == in_bytes(PEERS)
    assert trace.operations()["MPI_Test"]["estimated"]

    why = trace.why()
    assert why["run"]["outcome"] == "finished" and why["run"]["lost_events"] == 0 and not why["unfinished"]
    errors = [(error["call"], error["name"], error["count"]) for error in why["errors"] if error["layer"] == "mpi"]
    assert errors == [("MPI_Rsend", "MPI_ERR_RANK", 2)]
    trace.babeltrace()


@pytest.mark.parametrize("mode", MODES)
def test_percentiles_agree_with_the_programs_own_clock(mode):
    job = run([*OPENMPI.launcher(2), OPENMPI.program("mpi/delays.c")], env={"FABTRACE_MODE": mode})
    took = sorted(int(line) for line in job.stdout.split())
    reduction = job.trace.operations()["MPI_Allreduce"]
    for key, fraction in (("p50_ns", 0.5), ("p99_ns", 0.99), ("max_ns", 1)):
        # The program's clock reads lie outside ours, so being preempted between them can cost a call its place.
        place = math.ceil(fraction * len(took)) - 1
        assert 0.95 * took[place - 1] <= reduction[key] <= 1.05 * took[min(place + 1, len(took) - 1)], key
    assert reduction["total_ns"] == pytest.approx(sum(took), rel=0.05), "the paused warm-up must be left out"
