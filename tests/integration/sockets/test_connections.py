"""Whose a connection is, what went through it, and that following it harms nothing."""

import re

import pytest
from harness import OPENMPI, library, program, run
from harness.libfabric import OVER_RXM, OVER_TCP, ring, scenario


def connections(*arguments, **options):
    transport = library("sockets/transport.c", name="mca_btl_tcp.so")
    built = program("sockets/connections.c", "-lfabric", transport, f"-Wl,-rpath,{transport.parent}")
    return run([built, *arguments], env={"FI_PROVIDER": "shm"}, **options)


def owners(trace):
    return set(re.findall(r'name = "tcp", device = "\w*", details = "owner=([\w-]+)', trace.babeltrace()))


def bytes_sent(trace):
    return sum(map(int, re.findall(r"traffic: .*sent_bytes = (\d+)", trace.babeltrace())))


def test_a_process_that_uses_no_fabric_records_nothing():
    assert connections().trace.runs() == []


@pytest.mark.parametrize(("case", "sent"), [("signals", 300), ("children", 8), ("reused", 8)])
def test_the_programs_own_connections(case, sent):
    trace = connections(case).trace
    assert (owners(trace), bytes_sent(trace)) == ({"program"}, sent)
    assert trace.why()["paths"] == []


def test_thousands_of_peers_fit_in_a_small_trace():
    trace = connections("peers").trace
    assert [(path["fabric"], path["scope"], path["bytes"]) for path in trace.why()["paths"]] == [
        ("tcp", "within-host", 3000 * 8)
    ]
    assert trace.operations()["connect"]["count"] == 3001
    assert sum(path.stat().st_size for path in trace.path.rglob("*.profile")) < 128 << 10


@pytest.mark.parametrize(("options", "owner"), [(OVER_TCP, "open-mpi"), (OVER_RXM, "libfabric")])
def test_the_transport_is_told_from_the_launcher(options, owner):
    assert owners(run(ring(*options)).trace) == {owner, "launcher"}


def test_a_progress_threads_traffic_is_counted_once():
    trace = scenario("plain", 10, 1000, provider="sockets").trace
    assert "libfabric" in owners(trace)
    assert [(path["stack"][0], path["bytes"]) for path in trace.why()["paths"]] == [("libfabric sockets", 10_000)]


def test_sockets_stand_in_for_a_layer_that_is_switched_off():
    (path,) = run(ring(*OVER_RXM), env={"FABTRACE_LAYERS": "mpi,sockets"}).trace.why()["paths"]
    assert (path["fabric"], path["inferred"]) == ("tcp", False)


def test_the_layer_can_be_switched_off():
    assert owners(scenario("plain", provider="tcp", env={"FABTRACE_LAYERS": "libfabric"}).trace) == set()


def test_a_jump_out_of_connect_leaves_later_calls_the_programs_own():
    job = run([*OPENMPI.launcher(1), OPENMPI.program("sockets/gives_up.c")])
    assert job.stdout == "gave up\n"
    assert ("MPI_Barrier", "main") in [(site["name"], site["function"]) for site in job.trace.time()["sites"]]
    job.trace.assert_healthy()
