"""What tracing adds to a UCX message over shared memory."""

from collections.abc import Iterator

from harness import program, run
from harness.benchmark import Row, best_of

SIZES = {"8 B": (8, 2000), "1 MB": (1 << 20, 10)}
ARRANGEMENTS = {"between two cores": 2, "on one core": 1}


def bench_message() -> Iterator[Row]:
    latency = program("ucx/latency.c", "-lucp")
    for arrangement, threads in ARRANGEMENTS.items():
        for size, (count, messages) in SIZES.items():
            command = [latency, threads, count, messages]

            def measure(traced: bool, command: list = command) -> float:
                return float(run(command, traced=traced, env={"UCX_TLS": "sm"}).stdout.split()[-1])

            ns = best_of({"bare": lambda: measure(False), "fabtrace": lambda: measure(True)})
            yield Row(f"UCX shm message, {size}, {arrangement}", "ns", ns["fabtrace"], ns["bare"], "untraced", target=1.25)
