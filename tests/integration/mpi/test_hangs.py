"""Hung and dying jobs: `why` names the rank to blame first."""

import pytest
from harness import CONDA_MPIS, MPICH, OPEN_MPIS, OPENMPI, library, run, start, wait_until

CULPRIT = "5"
SECOND_NS = 10**9
FEW = 8
SIZES = [FEW, pytest.param(32, marks=pytest.mark.long)]
# These get two ranks, since most of them spin. The culprit is then rank 1.
OTHER_MPIS = [pytest.param(MPICH, id="mpich"), *CONDA_MPIS]


def command(way, ranks, mpi=OPENMPI):
    return [*mpi.launcher(ranks), mpi.program("mpi/hang.c"), way]


def hang(way, ranks=FEW, mpi=OPENMPI):
    """What `why` says of the job while it hangs, and again once it has been killed."""
    with start(command(way, ranks, mpi)) as job:
        job.wait_for_output("ready", ranks)
        seen = []

        def has_settled():
            seen[:] = job.trace.why()["unfinished"]
            return seen and all(entry["waiting_ns"] > 2 * SECOND_NS for entry in seen)

        wait_until(has_settled, "every rank to be stuck", timeout=60)
        killed = job.kill().trace.why()
    assert killed["run"]["outcome"] == "cut-short"
    assert [error for error in killed["errors"] if not error["probing"]] == [], "no call is to blame"
    assert places(killed["unfinished"]) == places(seen)
    return seen


def places(unfinished):
    return [(entry["ranks"], entry["call"], entry["waits_for"]) for entry in unfinished]


def culprits(unfinished):
    return [entry["ranks"] for entry in unfinished if entry["culprit"]]


@pytest.mark.parametrize("ranks", SIZES)
def test_skipped_collective(ranks):
    skipper, rest = hang("skip", ranks)
    assert (skipper["ranks"], skipper["call"], skipper["culprit"]) == (CULPRIT, "MPI_Finalize", True)
    assert places([rest]) == [(f"0-4,6-{ranks - 1}", "MPI_Allreduce", CULPRIT)]
    assert "hang.c" in str(rest["site"]) and not rest["culprit"]


@pytest.mark.parametrize("ranks", SIZES)
def test_receive_cycle(ranks):
    unfinished = hang("cycle", ranks)
    assert places(unfinished)[0] == ("2,4,7", "MPI_Recv", "2,4,7")
    assert culprits(unfinished) == ["2,4,7"]
    assert "2 > 4 > 7 > 2" in unfinished[0]["summary"]


@pytest.mark.parametrize("ranks", SIZES)
def test_stopped_rank(ranks):
    unfinished = hang("stop", ranks)
    assert culprits(unfinished) == [unfinished[0]["ranks"]] == [CULPRIT]
    assert "stopped or dead" in unfinished[0]["summary"]
    assert ("4,6", "MPI_Waitall", CULPRIT) in places(unfinished), "the other neighbours' messages have arrived"


@pytest.mark.long
def test_last_of_many_requests():
    assert ("0", "MPI_Waitall", CULPRIT) in places(hang("many-requests"))


@pytest.mark.long
def test_polling_loop_is_waiting():
    unfinished = hang("poll")
    assert places(unfinished)[0][:2] == (CULPRIT, None)
    assert culprits(unfinished) == [CULPRIT]
    assert ("4,6", "MPI_Testall", CULPRIT) in places(unfinished)


@pytest.mark.long
@pytest.mark.parametrize(
    ("way", "call", "words"),
    [
        ("busy", None, "outside MPI"),
        ("skip-then-receive", "MPI_Recv", "not in the MPI_Allreduce"),
        ("extra", "MPI_Allreduce", "passed by"),
        ("mismatch", "MPI_Wait", "another collective"),
        ("wrong-tag", "MPI_Recv", "1 message that rank 5 has not received"),
    ],
)
def test_other_hangs(way, call, words):
    unfinished = hang(way)
    assert culprits(unfinished) == [unfinished[0]["ranks"]] == [CULPRIT]
    assert unfinished[0]["call"] == call and words in unfinished[0]["summary"]


@pytest.mark.parametrize(("way", "call"), [("abort", "MPI_Abort"), ("killed", None)])
def test_rank_that_died_first(way, call):
    why = run(command(way, FEW), check=False).trace.why()
    assert why["run"]["outcome"] == ("failed" if way == "abort" else "cut-short")
    assert places(why["unfinished"])[0][:2] == (CULPRIT, call)


@pytest.mark.unsanitized("ASan takes the signal for itself")
@pytest.mark.parametrize("mpi", [*OPEN_MPIS, pytest.param(MPICH, id="mpich")])
def test_a_crash_is_seen_through_the_librarys_handler(mpi):
    why = run(command("fault", 2, mpi), check=False).trace.why()
    assert (why["run"]["outcome"], culprits(why["unfinished"])) == ("failed", ["1"])
    assert "crashed first, with signal 11 (Segmentation fault); outside MPI" in why["unfinished"][0]["summary"]


@pytest.mark.long
@pytest.mark.parametrize("mpi", OTHER_MPIS)
@pytest.mark.parametrize(
    ("way", "expected", "words"),
    [
        ("skip", [("1", "MPI_Finalize", ""), ("0", "MPI_Allreduce", "1")], "not in the MPI_Allreduce"),
        ("cycle", [("0-1", "MPI_Recv", "0-1")], "0 > 1 > 0"),
        ("stop", [("1", None, ""), ("0", "MPI_Waitall", "1")], "stopped or dead"),
        ("poll", [("1", None, ""), ("0", "MPI_Testall", "1")], "waited for"),
    ],
    ids=["skip", "cycle", "stop", "poll"],
)
def test_hangs_of_other_mpis(mpi, way, expected, words):
    unfinished = hang(way, 2, mpi)
    assert places(unfinished) == expected
    assert culprits(unfinished) == [expected[0][0]] and words in unfinished[0]["summary"]


@pytest.mark.parametrize("mpi", OTHER_MPIS)
def test_abort_in_other_mpis(mpi):
    why = run(command("abort", 2, mpi), check=False).trace.why()
    assert why["run"]["outcome"] == "failed"
    assert places(why["unfinished"])[0][:2] == ("1", "MPI_Abort") and culprits(why["unfinished"]) == ["1"]


def test_rank_that_runs_on_after_its_abort():
    returning = library("causes/returning_abort.c", *MPICH.flags())
    why = run(command("abort", 2, MPICH), env={"LD_PRELOAD": returning}).trace.why()
    assert why["run"]["outcome"] == "failed"
    assert places(why["unfinished"]) == [("1", "MPI_Abort", "")] and culprits(why["unfinished"]) == ["1"]
