"""What a benchmark is written with. tests/benchmarks/run is the driver."""

import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .compiler import Word
from .jobs import Job

TURN_S = 0.1
JOB_PROCESSES = slice(3, None)  # The first three only make the test host.


@dataclass(frozen=True)
class Row:
    """One line of the table. `target` is the highest ratio of `fabtrace` to `peer` that meets the goal."""

    name: str
    unit: str
    fabtrace: float
    peer: float
    peer_name: str
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.fabtrace / self.peer if self.peer > 0 else float("nan")

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.ratio <= self.target


def interleaved(variants: Mapping[str, Callable[[], float]], rounds: int = 7) -> dict[str, list[float]]:
    """Every figure of each variant. They take turns, in rotating order, so that a slow spell hits all alike."""
    names = list(variants)
    figures: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            figures[name].append(variants[name]())
    return figures


def best_of(variants: Mapping[str, Callable[[], float]], rounds: int = 7) -> dict[str, float]:
    """The lowest figure of each variant over interleaved rounds: noise only ever adds time."""
    return {name: min(figures) for name, figures in interleaved(variants, rounds).items()}


def median_of(variants: Mapping[str, Callable[[], float]], rounds: int = 7) -> dict[str, float]:
    """For nanoseconds: where a process's stack and tables happen to lie can make it faster than usual, as well as slower."""
    return {name: statistics.median(figures) for name, figures in interleaved(variants, rounds).items()}


def _signal(pids: Sequence[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def seconds_in_turns(starters: Sequence[Callable[[], Job]]) -> list[float]:
    """The wall time of each job, when they take short turns at having the whole machine while the others are stopped.

    A machine's speed wanders by several percent over seconds. Jobs that run one after the other cannot show less.
    """
    seconds = [0.0] * len(starters)
    with contextlib.ExitStack() as stack:
        jobs: dict[int, Job] = {}
        stopped: dict[int, list[int]] = {index: [] for index in range(len(starters))}
        while stopped:
            for index in list(stopped):
                began = time.perf_counter()
                if index not in jobs:
                    jobs[index] = stack.enter_context(starters[index]())
                _signal(stopped[index], signal.SIGCONT)
                if jobs[index].ends_within(TURN_S):
                    jobs[index].wait().check()
                    del stopped[index]
                else:
                    stopped[index] = jobs[index].pids()[JOB_PROCESSES]
                    _signal(stopped[index], signal.SIGSTOP)
                seconds[index] += time.perf_counter() - began
    return seconds


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def cost_of(command: Sequence[Word]) -> Cost:
    """The wall time of an analyzer command, and the peak memory of its largest process. Jobs belong in run()."""
    with tempfile.NamedTemporaryFile("r") as peak_kib:  # Our own child would inherit our peak.
        began = time.perf_counter()
        subprocess.run(["time", "-f", "%M", "-o", peak_kib.name, *command], stdout=subprocess.DEVNULL, check=True)
        return Cost(time.perf_counter() - began, int(peak_kib.read()) * 1024)
