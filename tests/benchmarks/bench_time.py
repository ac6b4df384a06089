"""Matching every message of a `full` trace, beside babeltrace2 merely reading it."""

import shutil
from collections.abc import Iterator

from harness import FABTRACE, OPENMPI, run
from harness.benchmark import Row, best_of, cost_of

EVENTS = 50_000_000
MEGABYTE = 1e6


def bench_late_senders() -> Iterator[Row]:
    messages = EVENTS // 2
    command = [*OPENMPI.launcher(2), OPENMPI.program("time/planted.c"), "small_messages", str(messages)]
    trace = run(command, env={"FABTRACE_MODE": "full", "FABTRACE_MAX_SIZE": "4G"}, timeout=900).trace
    assert trace.time()["messages"]["matched"] == messages

    commands = {"fabtrace": [FABTRACE, "time", trace], "babeltrace2": ["babeltrace2", "-o", "dummy", trace]}
    costs = {name: [] for name in commands}

    def seconds_of(name: str) -> float:
        costs[name].append(cost_of(commands[name]))
        return costs[name][-1].seconds

    seconds = best_of({name: lambda name=name: seconds_of(name) for name in commands}, rounds=2)
    peak = {name: max(cost.peak_bytes for cost in costs[name]) / MEGABYTE for name in commands}
    shutil.rmtree(trace.path)
    title = "late senders, 50 million events"
    yield Row(title, "s", seconds["fabtrace"], seconds["babeltrace2"], "babeltrace2 -o dummy", target=1.5)
    yield Row(f"{title}, memory", "MB", peak["fabtrace"], peak["babeltrace2"], "babeltrace2 -o dummy")
