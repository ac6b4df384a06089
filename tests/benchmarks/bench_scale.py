"""Every command that reads a trace, on an input and on ten times as much: ranks, events, and runs in a folder."""

import functools
import os
import shutil
from collections.abc import Iterator

from harness import FABTRACE, OPENMPI, Trace, require, run, scratch
from harness.applications import hpcc_folder
from harness.benchmark import Cost, Row, cost_of
from harness.planted import multiplied, plant

RANKS, EVENTS, RUNS = 1000, 500_000, 30
LIMIT_S, LIMIT_MB, LIMIT_GROWTH = 5, 500, 11
ROUNDS = 5
BUDGET = "wall = 1h\n[MPI_Send]\np99 = 1h\n"

# {trace} is the input; the other names are files beside it. Reading a pack comes after writing it.
COMMANDS = {
    "list": "list {trace}",
    "why": "why {trace}",
    "time": "time {trace}",
    "time --rank": "time --rank 0-99 {trace}",
    "time --all": "time --all {trace}",
    "time --all --json": "time --all --json {trace}",
    "diff": "diff {trace} {trace}",
    "check --baseline": "check --baseline {trace} --candidate {trace}",
    "check --facts-only": "check --baseline {trace} --candidate {trace} --facts-only",
    "check --expect-fabric": "check --expect-fabric tcp,shm {trace}",
    "check --budget": "check --budget {budget} {trace}",
    "report": "report {trace} -o /dev/null",
    "export csv": "export {trace} --format csv -o /dev/null",
    "export csv peers": "export {trace} --format csv --table peers -o /dev/null",
    "export csv events": "export {trace} --format csv --table events -o /dev/null",
    "export perfetto": "export {trace} --format perfetto -o /dev/null",
    "pack --anonymise": "pack {trace} --anonymise -o {pack}",
    "pack": "pack {trace} -o {pack}",
    "why of a pack": "why {pack}",
}


@functools.cache
def hpcc() -> Trace:
    return run([*OPENMPI.launcher(4), require("hpcc")], cwd=hpcc_folder(1000, 2, 2), timeout=600).trace


def with_files(trace: Trace) -> dict:
    folder = scratch()
    (folder / "budget.ini").write_text(BUDGET)
    return {"trace": trace, "budget": folder / "budget.ini", "pack": folder / "pack.tar.gz"}


def warm(trace: Trace) -> None:
    """A trace that was left alone for a while may have left the page cache, and would then measure the disk."""
    for path in trace.path.rglob("*"):
        if path.is_file():
            path.read_bytes()


def least_costs(command: str, inputs: list[dict]) -> list[Cost]:
    for files in inputs:
        warm(files["trace"])
    commands = [[FABTRACE, *(word.format(**files) for word in command.split())] for files in inputs]
    rounds = [list(map(cost_of, commands)) for _ in range(ROUNDS)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds)]


def growth(names: list[str], count: int, noun: str, make) -> Iterator[Row]:
    inputs = [with_files(make(size)) for size in (count, 10 * count)]
    os.sync()
    for name in names:
        small, large = least_costs(COMMANDS[name], inputs)
        title = f"{name}, {10 * count:,} {noun}"
        yield Row(title, "s", large.seconds, small.seconds, f"{count:,}", LIMIT_GROWTH)
        yield Row(title, "MB", large.peak_bytes / 1e6, small.peak_bytes / 1e6, f"{count:,}", LIMIT_GROWTH)
        if noun == "ranks" and name in ("why", "time"):
            yield Row(title, "s", large.seconds, LIMIT_S, "the limit", target=1)
            yield Row(title, "MB", large.peak_bytes / 1e6, LIMIT_MB, "the limit", target=1)
    shutil.rmtree(inputs[1]["trace"])
    shutil.rmtree(inputs[1]["pack"].parent)


def bench_ranks():
    """Multiplied from a real hpcc run, with all-to-all peers. One launch a side is too few to compare times."""
    names = [name for name in COMMANDS if name != "check --baseline"]
    yield from growth(names, RANKS, "ranks", lambda ranks: multiplied(hpcc(), ranks))


def bench_events():
    """The commands that read a `full` trace's operations, and `why`, which must not."""
    names = ["why", "time", "report", "export csv", "export csv events", "export perfetto"]
    names += ["pack --anonymise", "pack", "why of a pack"]
    yield from growth(names, EVENTS, "events", lambda events: plant("small_messages", 2, events // 2, mode="full").trace)


def bench_runs():
    """The commands that take all the runs of a folder, and `why`, which must find the newest."""
    names = ["why", "list", *(name for name in COMMANDS if name.startswith("check") or "pack" in name)]
    yield from growth(names, RUNS, "runs", lambda runs: multiplied(hpcc(), 4, runs))


def bench_reader():
    """Why built-in streams are not read through libbabeltrace2. A host's streams: its muxer slows down with more."""
    host = next(multiplied(hpcc(), 64).path.glob("*/node1"))
    ours, theirs = cost_of([FABTRACE, "list", host]), cost_of([require("babeltrace2"), "-o", "dummy", host])
    yield Row("reading 64 ranks", "ms", ours.seconds * 1e3, theirs.seconds * 1e3, "babeltrace2 -o dummy")
