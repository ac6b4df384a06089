"""Errors that end the job or go to the program's own handler, which may never return."""

import pytest
from harness import ALL_MPIS, MPICH5, MVAPICH, TESTS, run

ROUNDS, LATER_MESSAGES = 3, 10
SOURCE = "mpi/error_handlers.cpp"
LATER_RECEIVE_LINE = (TESTS / "programs" / SOURCE).read_text().split("/* afterwards */")[0].count("\n") + 1


def launch(mpi, way, call, **options):
    return run([*mpi.launcher(2), mpi.program(SOURCE), way, call], check=False, **options)


def mpi_errors(why):
    return [(error["call"], error["name"], error["count"], error["ranks"]) for error in why["errors"] if error["layer"] == "mpi"]


@pytest.mark.parametrize("way", ["fatal", "abort", "exit"])
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_an_error_that_ends_the_job_is_named_with_its_rank(mpi, way):
    why = launch(mpi, way, "MPI_Recv").trace.why()
    assert why["run"]["outcome"] == "failed"
    assert mpi_errors(why)[0] == ("MPI_Recv", "MPI_ERR_TRUNCATE", 1, "1")
    assert [entry["ranks"] for entry in why["unfinished"] if entry["culprit"]] == ["1"]


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_a_fatal_error_of_one_among_many_requests(mpi):
    why = launch(mpi, "fatal", "MPI_Waitall").trace.why()
    first = why["unfinished"][0]
    assert (why["run"]["outcome"], first["ranks"], first["call"], first["culprit"]) == ("failed", "1", "MPI_Waitall", True)
    if mpi in (MPICH5, MVAPICH):  # These exit without a word to the launcher.
        assert "with status 17" in first["summary"]
    else:
        name = "MPI_ERR_TRUNCATE" if mpi.family == "openmpi" else "MPI_ERR_IN_STATUS"
        assert mpi_errors(why)[0] == ("MPI_Waitall", name, 1, "1")


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_a_fatal_error_in_a_call_that_is_not_traced(mpi):
    job = launch(mpi, "fatal", "MPI_Comm_size")
    why = job.trace.why()
    assert mpi_errors(why)[0] == ("MPI_ERRORS_ARE_FATAL", "MPI_ERR_ARG", 1, "1")
    assert (why["run"]["outcome"], why["unfinished"][0]["ranks"]) == ("failed", "1")


@pytest.mark.parametrize("call", ["MPI_Recv", "MPI_Waitany"])
@pytest.mark.parametrize("way", ["return", "wait", "throw", "jump"])
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_tracing_goes_on_after_a_handled_error(mpi, way, call):
    job = launch(mpi, way, call, env={"FABTRACE_MODE": "full"})
    assert (job.status, job.stdout) == (0, f"handled {ROUNDS}\n")
    why = job.trace.why()
    assert (why["run"]["outcome"], mpi_errors(why)) == ("finished", [(call, "MPI_ERR_TRUNCATE", ROUNDS, "1")])
    calls = job.trace.operations()
    assert (calls["MPI_Wait"]["count"], calls["MPI_Barrier"]["count"]) == (LATER_MESSAGES, 2)

    # A request that the failed call left behind would lend its site to a later one with the same handle.
    events = job.trace.text("export", "--format", "csv", "--table", "events", "-o", "-").splitlines()
    later = [event for event in events if "MPI_Irecv,completion" in event and f":{LATER_RECEIVE_LINE})" in event]
    assert len(later) == LATER_MESSAGES
