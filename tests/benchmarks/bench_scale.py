"""Each command on 1,000 and 10,000 ranks, multiplied from a real hpcc run, with all-to-all peers."""

import functools
import subprocess

from harness import FABTRACE, OPENMPI, require, run, scratch
from harness.applications import hpcc_folder
from harness.benchmark import Row, cost_of
from harness.paths import BUILD

SMALL, LARGE = 1000, 10000
LIMIT_S, LIMIT_MB, LIMIT_GROWTH = 5, 500, 11


@functools.cache
def multiplied(ranks):
    if not ranks:
        return run([*OPENMPI.launcher(4), require("hpcc")], cwd=hpcc_folder(1000, 2, 2), timeout=600).trace.path
    folder = scratch()
    subprocess.run([BUILD / "tests/multiply", multiplied(0), str(ranks), folder], check=True)
    return folder


def least_cost(words, ranks, rounds):
    command = [FABTRACE, *(multiplied(ranks) if word == "TRACE" else word for word in words)]
    return min((cost_of(command) for _ in range(rounds)), key=lambda cost: cost.seconds)


def growth(words, rounds):
    small, large = least_cost(words, SMALL, rounds), least_cost(words, LARGE, rounds)
    name = words[0]
    if name in ("why", "time"):
        yield Row(f"{name}, 10,000 ranks", "s", large.seconds, LIMIT_S, "the limit", target=1)
        yield Row(f"{name}, 10,000 ranks", "MB", large.peak_bytes / 1e6, LIMIT_MB, "the limit", target=1)
    yield Row(f"{name}, ten times the ranks", "s", large.seconds, small.seconds, "1,000", LIMIT_GROWTH)
    yield Row(f"{name}, ten times the ranks", "MB", large.peak_bytes / 1e6, small.peak_bytes / 1e6, "1,000", LIMIT_GROWTH)


def bench_why_and_time():
    for name in ("why", "time"):
        yield from growth([name, "TRACE"], rounds=3)


def bench_other_commands():
    out = scratch() / "out"
    for words in (
        ["list", "TRACE"],
        ["diff", "TRACE", "TRACE"],
        ["check", "--baseline", "TRACE", "--candidate", "TRACE", "--facts-only"],
        ["report", "TRACE", "-o", out],
        ["export", "TRACE", "--format", "csv", "-o", out],
        ["pack", "TRACE", "-o", out],
    ):
        yield from growth(words, rounds=1)


def bench_reader():
    """Why built-in streams are not read through libbabeltrace2. A host's streams: its muxer slows down with more."""
    host = next(multiplied(SMALL).glob("*/node1"))
    ours, theirs = cost_of([FABTRACE, "list", host]), cost_of([require("babeltrace2"), "-o", "dummy", host])
    yield Row("reading 64 ranks", "ms", ours.seconds * 1e3, theirs.seconds * 1e3, "babeltrace2 -o dummy")
