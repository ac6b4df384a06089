"""What tracing adds to an operation of each layer below MPI, with every completion timed."""

import pytest
from harness import TESTS, library, program, run, scratch
from harness.benchmark import Row, median_of
from harness.libfabric import printed, scenario, stand_in
from harness.rdma import memory_device
from harness.speed import CASES, MEGABYTE, PROFILE, UNTRACED, Case, Subject, added_rows

SHARED_MEMORY_TARGET = 0.25
HOOK = {"FI_HOOK": "perf"}


def rows(name, subject, cases=CASES, target=None):
    for case in cases:
        yield from added_rows(name, case, subject.times(case), target)


def libfabric(provider, **variables):
    return Subject([program("speed/libfabric.c", "-lfabric")], {"FI_PROVIDER": provider, **variables})


def bench_libfabric():
    yield from rows("libfabric shm message", libfabric("shm"), [*CASES, Case(way="safe")], SHARED_MEMORY_TARGET)


def bench_libfabric_hook():
    if "PERF:" not in scenario("plain", provider="shm", env={**HOOK, "FI_LOG_LEVEL": "trace"}, traced=False).stderr:
        pytest.skip("FI_HOOK=perf does not load: it needs the CPU's performance counters")
    ns = libfabric("shm").times(Case(), hook=libfabric("shm", **HOOK))
    ours, theirs = ns[PROFILE] - ns[UNTRACED], ns["hook"] - ns[UNTRACED]
    yield Row("libfabric shm message, 8 B, profile: added", "ns", ours, theirs, "FI_HOOK=perf", target=1 / 2)


def bench_libfabric_request_memory():
    def grown(count):
        result = scenario("unanswered", count, provider="efa", env=stand_in("efa", silent=1))
        return int(printed(result)["grew_kib"]) << 10

    few, many = 100_000, 1_100_000
    yield Row("libfabric request in flight", "B", (grown(many) - grown(few)) / (many - few), 64, "the budget", target=1)


def bench_ucx():
    subject = Subject([program("speed/ucx.c", "-lucp")], {"UCX_TLS": "sm"})
    between_cores = [Case(way="across"), Case(MEGABYTE, way="across")]
    yield from rows("UCX shm message", subject, [*between_cores, *CASES], SHARED_MEMORY_TARGET)


def bench_verbs():
    subject = Subject([program("speed/verbs.c", "-libverbs")], **memory_device())
    yield from rows("verbs write, in-memory device", subject)

    clock = Subject([program("speed/clock.c")])
    clocks = {"clock_gettime": clock.timer(Case()), "the CPU's counter": clock.timer(Case(way="counter"))}
    for name, case, target in (("post and completion", Case(), 3), ("empty poll", Case(way="empty"), 1 / 2)):
        ns = median_of({UNTRACED: subject.timer(case), PROFILE: subject.timer(case, PROFILE), **clocks})
        for peer in clocks:
            yield Row(f"verbs {name}, profile: added", "ns", ns[PROFILE] - ns[UNTRACED], ns[peer], peer, target)


def bench_dapl():
    registry = scratch() / "dat.conf"
    registry.write_text(f'memory u2.0 nonthreadsafe default {library("dapl/memory.c", "-ldat2")} dapl.2.0 "memory 1" ""\n')
    subject = Subject([program("speed/dapl.c", "-ldat2")], {"DAT_OVERRIDE": registry})
    yield from rows("DAPL send, in-memory provider", subject)


def bench_scif():
    scif = library("scif/scif.c", f"-Wl,--version-script={TESTS}/stand-ins/scif/versions.map", name="libscif.so.0")
    yield from rows("SCIF write, stand-in", Subject([program("speed/scif.c", scif, f"-Wl,-rpath,{scif.parent}")]))


def bench_sockets():
    yield from rows("libfabric message over TCP sockets", libfabric("tcp;ofi_rxm"))

    def write_ns(traced):
        return float(run([program("sockets/speed.c")], traced=traced).stdout)

    ns = median_of({UNTRACED: lambda: write_ns(False), PROFILE: lambda: write_ns(True)})
    yield Row("write() to a file: added", "ns", ns[PROFILE] - ns[UNTRACED], ns[UNTRACED], UNTRACED)
