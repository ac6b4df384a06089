"""Matching every message of a `full` trace, beside babeltrace2 merely reading it; and a large run's report."""

import shutil
from collections.abc import Iterator

from harness import FABTRACE, OPENMPI, fabtrace, run, scratch
from harness.benchmark import Row, best_of, cost_of
from harness.browser import chromium
from harness.planted import multiplied, plant

EVENTS = 50_000_000
RANKS = 10_000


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


def bench_report() -> Iterator[Row]:
    trace = multiplied(plant("chain", 4).trace, RANKS)
    page = scratch() / "report.html"
    fabtrace("report", trace, "-o", page)
    shutil.rmtree(trace.path)
    with chromium() as browser:

        def seconds_to_open() -> float:
            browser.get("about:blank")
            browser.get(page.as_uri())
            return browser.execute_script("return performance.getEntriesByType('navigation')[0].loadEventEnd") / 1000

        seconds = best_of({"page": seconds_to_open}, rounds=3)["page"]
    yield Row(f"report of {RANKS:,} ranks, size", "MB", page.stat().st_size / 1e6, 5, "the limit", target=1)
    yield Row(f"report of {RANKS:,} ranks, opening", "s", seconds, 2, "the limit", target=1)
