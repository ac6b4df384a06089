"""What fabtrace adds to an MPI call, beside what EZTrace adds."""

from harness import OPENMPI, require
from harness.benchmark import Row
from harness.speed import FULL, MEGABYTE, PROFILE, UNTRACED, Case, Subject, added_rows

SMALL = [Case(way="blocking"), Case(way="nonblocking"), Case(way="collective"), Case(threads=8, way="nonblocking")]
TARGETS = {PROFILE: 1 / 5, FULL: 1 / 3}


def mpi(*wrapper):
    return Subject([*OPENMPI.launcher(1, yielding=False), *wrapper, OPENMPI.program("speed/mpi.c")])


def under_eztrace():
    return mpi(require("eztrace"), "-t", "openmpi")


def bench_calls():
    for case in SMALL:
        ns = mpi().times(case, eztrace=under_eztrace())
        theirs = ns["eztrace"] - ns[UNTRACED]
        for variant in case.variants:
            ours = ns[variant] - ns[UNTRACED]
            yield Row(f"MPI call, {case}, {variant}: added", "ns", ours, theirs, "EZTrace", TARGETS.get(variant))


def bench_large_calls():
    """The copy's own variation is more than either tool adds."""
    case = Case(MEGABYTE, way="nonblocking")
    ns = mpi().times(case, eztrace=under_eztrace())
    for variant in case.variants:
        yield Row(f"MPI call, {case}, {variant}: whole call", "ns", ns[variant], ns["eztrace"], "under EZTrace")


def bench_polls():
    case = Case(way="polling")
    yield from added_rows("MPI_Testany", case, mpi().times(case))


def bench_bytes():
    for case in SMALL[:2]:
        ours, theirs = mpi().measure(case, FULL).trace_bytes, under_eztrace().measure(case).trace_bytes
        yield Row(f"MPI call, {case}, full: trace", "B", ours, theirs, "EZTrace", 1 / 2)
