"""What an LTTng session adds to an operation in `full` mode, beside bare tracepoints in the same kind of session."""

from collections.abc import Callable, Iterator

from harness import OPENMPI, ROOT, TESTS, run
from harness.benchmark import Row, best_of
from harness.lttng import lttng_session

LIBRARIES = ["-llttng-ust", "-llttng-ust-common", "-lm"]


def session() -> str:
    """A snapshot session overwrites its buffers: no event is discarded, and no consumer competes for a core."""
    return lttng_session("--snapshot --no-output", "lttng -q enable-event -u 'fabtrace:*,bare:*'")


def bench_operation() -> Iterator[Row]:
    loop = OPENMPI.program("cluster/timed_loop.c", f"-I{TESTS}/programs", f"-I{ROOT}/include", *LIBRARIES)

    def timing(what: str, setup: str) -> Callable[[], float]:
        command = [*OPENMPI.launcher(1), loop, what]
        return lambda: float(run(command, setup=setup, traced=what == "call", env={"FABTRACE_MODE": "full"}).stdout)

    ns = best_of(
        {
            "built-in": timing("call", ""),
            "both": timing("call", session()),
            "operation": timing("operation", session()),
            "number": timing("number", session()),
        },
        rounds=5,
    )
    added = ns["both"] - ns["built-in"]
    yield Row("Through LTTng, full: added", "ns", added, ns["operation"], "bare tracepoint, same fields", target=1.3)
    yield Row("Through LTTng, full: added", "ns", added, ns["number"], "bare tracepoint, one field")
