"""What fabtrace adds to an MPI call, beside what EZTrace adds."""

import re
import shutil

from harness import OPENMPI, require, run
from harness.benchmark import Row, best_of

# (pattern, bytes, threads) for programs/mpi/speed.c.
CASES = [
    ("blocking", 8, 1),
    ("nonblocking", 8, 1),
    ("collective", 8, 1),
    ("nonblocking", 1 << 20, 1),
    ("nonblocking", 8, 8),
]
ROUNDS = 5
TARGETS = {"profile": 1 / 5, "full": 1 / 3}


def measure(tool, case):
    """Nanoseconds and bytes of trace for one call."""
    wrapper = [require("eztrace"), "-t", "openmpi"] if tool == "eztrace" else []
    command = [*OPENMPI.launcher(1, yielding=False), *wrapper, OPENMPI.program("mpi/speed.c"), *case]
    job = run(command, traced=tool in TARGETS, env={"FABTRACE_MODE": tool if tool in TARGETS else None})
    ns, calls = re.search(r"ns (\S+) calls (\d+)", job.stdout).groups()
    size = 0
    for folder in (job.folder, job.trace.path):
        size += sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        shutil.rmtree(folder, ignore_errors=True)
    return float(ns), size / int(calls)


def bench_calls():
    for case in CASES:
        pattern, size, threads = case
        ns = best_of({tool: lambda tool=tool: measure(tool, case)[0] for tool in ("bare", *TARGETS, "eztrace")}, ROUNDS)
        name = f"MPI call, {pattern}, {'8 B' if size == 8 else '1 MB'}, {threads} thread{'s' * (threads > 1)}"
        for mode, target in TARGETS.items():
            added = ns[mode] - ns["bare"]
            if size == 8:
                yield Row(f"{name}, {mode}: added", "ns", added, ns["eztrace"] - ns["bare"], "EZTrace", target)
            else:
                # The copy's own variation is more than either tool adds.
                yield Row(f"{name}, {mode}: whole call", "ns", ns[mode], ns["eztrace"], "under EZTrace")


def bench_bytes():
    for case in CASES[:2]:
        ours, theirs = measure("full", case)[1], measure("eztrace", case)[1]
        yield Row(f"MPI call, {case[0]}, full: trace", "B", ours, theirs, "EZTrace", 1 / 2)
