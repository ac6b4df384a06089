"""What an LTTng session adds to an operation in `full` mode, beside bare tracepoints in the same kind of session."""

from collections.abc import Callable, Iterator

from harness import OPENMPI, ROOT, TESTS, run
from harness.benchmark import Row, best_of
from harness.speed import snapshot_session

LIBRARIES = ["-llttng-ust", "-llttng-ust-common", "-lm"]


def bench_operation() -> Iterator[Row]:
    loop = OPENMPI.program("cluster/timed_loop.c", f"-I{TESTS}/programs", f"-I{ROOT}/include", *LIBRARIES)

    def timing(what: str, setup: str) -> Callable[[], float]:
        command = [*OPENMPI.launcher(1), loop, what]
        return lambda: float(run(command, setup=setup, traced=what == "call", env={"FABTRACE_MODE": "full"}).stdout)

    ns = best_of(
        {
            "built-in": timing("call", ""),
            "both": timing("call", snapshot_session()),
            "operation": timing("operation", snapshot_session()),
            "number": timing("number", snapshot_session()),
        },
        rounds=5,
    )
    added = ns["both"] - ns["built-in"]
    yield Row("Through LTTng, full: added", "ns", added, ns["operation"], "bare tracepoint, same fields", target=1.3)
    yield Row("Through LTTng, full: added", "ns", added, ns["number"], "bare tracepoint, one field")
