"""Programs that use MPI from odd places, from many threads, or in great quantity."""

import pytest
from harness import ALL_MPIS, DEBIAN_MPIS, OPENMPI, run

THREADS = 64
MIB = 1 << 20


def stress(mpi, way, amount, **options):
    return run([*mpi.launcher(1), mpi.program("mpi/stress.c"), way, amount], **options)


def assert_all_matched(trace, messages):
    calls, completions = trace.operations(), trace.operations("completion")
    assert [calls[name]["count"] for name in ("MPI_Irecv", "MPI_Send")] == [messages, messages]
    assert (completions["MPI_Irecv"]["count"], completions["MPI_Irecv"]["bytes"]) == (messages, 4 * messages)
    assert trace.why()["run"]["lost_events"] == 0


@pytest.mark.parametrize("mpi", DEBIAN_MPIS)
def test_init_in_a_constructor_and_calls_from_atexit(mpi):
    job = run([*mpi.launcher(2), mpi.program("mpi/outside_main.c")])
    assert job.stdout.count("ranks 2") == 2
    calls = job.trace.operations()
    assert [calls[name]["count"] for name in ("MPI_Init", "MPI_Barrier", "MPI_Allreduce", "MPI_Finalize")] == [2] * 4
    assert job.trace.why()["run"]["outcome"] == "finished"


def test_init_in_a_librarys_constructor():
    """It runs before the shim's own constructors, and its atexit handler after the shim's."""
    library = OPENMPI.program("mpi/outside_main.c", "-shared", "-fPIC", name="libearly.so")
    job = run([*OPENMPI.launcher(2), "sh", "-c", f"LD_PRELOAD=$LD_PRELOAD:{library} exec /bin/true"])
    assert job.stdout.count("ranks 2") == 2
    calls = job.trace.operations()
    assert [calls[name]["count"] for name in ("MPI_Init", "MPI_Barrier", "MPI_Allreduce", "MPI_Finalize")] == [2] * 4
    assert job.trace.why()["run"]["outcome"] == "finished"


@pytest.mark.parametrize("mode", ["profile", "full"])
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_requests_that_end_in_a_callback_complete_once(mpi, mode):
    job = run([*mpi.launcher(1), mpi.program("mpi/callbacks.c")], env={"FABTRACE_MODE": mode})
    sends, receives = map(int, job.stdout.split())
    completions = job.trace.operations("completion")
    assert {name: (entry["count"], entry["bytes"]) for name, entry in completions.items() if entry["layer"] == "mpi"} == {
        "MPI_Issend": (sends, 4 * sends),
        "MPI_Irecv": (receives, 4 * receives),
    }
    if mode == "full":
        messages = job.trace.time()["messages"]
        assert (messages["matched"], messages["unmatched"]) == (sends + receives, 0)


@pytest.mark.parametrize("mode", ["profile", pytest.param("full", marks=pytest.mark.long)])
@pytest.mark.parametrize("mpi", DEBIAN_MPIS)
def test_64_threads(mpi, mode):
    assert_all_matched(stress(mpi, "threads", 200, env={"FABTRACE_MODE": mode}).trace, THREADS * 201)


@pytest.fixture(scope="module", params=[50_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def in_flight(request):
    return request.param, stress(OPENMPI, "requests", request.param)


def test_requests_in_flight_are_all_matched(in_flight):
    amount, traced = in_flight
    assert_all_matched(traced.trace, amount)


@pytest.mark.unsanitized("ASan has a footprint of its own")
def test_requests_in_flight_take_little_memory(in_flight):
    amount, traced = in_flight
    bare = stress(OPENMPI, "requests", amount, traced=False)
    # 64 bytes for each request, and during MPI_Waitall a copy of its handle, a status and a pointer.
    assert int(traced.stdout) - int(bare.stdout) <= 4 * MIB + (64 + 40) * amount


def test_trace_stays_small_however_many_communicators_come_and_go():
    trace = stress(OPENMPI, "communicators", 5000).trace
    assert_all_matched(trace, 5000)
    assert max(profile.stat().st_size for profile in trace.path.glob("*/*/*.profile")) <= 256 << 10
