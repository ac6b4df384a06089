"""Matching every message of a `full` trace, beside babeltrace2 merely reading it."""

import shutil
from collections.abc import Iterator

from harness import FABTRACE, OPENMPI, run
from harness.benchmark import Row, best_of, cost_of

EVENTS = 50_000_000


def bench_late_senders() -> Iterator[Row]:
    messages = EVENTS // 2
    command = [*OPENMPI.launcher(2), OPENMPI.program("time/planted.c"), "small_messages", str(messages)]
    trace = run(command, env={"FABTRACE_MODE": "full", "FABTRACE_MAX_SIZE": "4G"}, timeout=900).trace
    assert trace.time()["messages"]["matched"] == messages

    seconds = best_of(
        {
            "fabtrace": lambda: cost_of([FABTRACE, "time", trace]).seconds,
            "babeltrace2": lambda: cost_of(["babeltrace2", "-o", "dummy", trace]).seconds,
        },
        rounds=2,
    )
    shutil.rmtree(trace.path)
    title = "late senders, 50 million events"
    yield Row(title, "s", seconds["fabtrace"], seconds["babeltrace2"], "babeltrace2 -o dummy", target=1.5)
