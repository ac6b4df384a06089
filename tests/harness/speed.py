"""Timing the programs of programs/speed/: untraced, in each mode, and with each sink."""

import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .benchmark import Row, median_of
from .compiler import Word
from .jobs import run
from .lttng import lttng_session

MEGABYTE = 1 << 20
UNTRACED, PROFILE, FULL, THROUGH_LTTNG = "untraced", "profile", "full", "full and LTTng"


def snapshot_session() -> str:
    """It overwrites its buffers: no event is discarded, and no consumer competes for a core."""
    return lttng_session("--snapshot --no-output", "lttng -q enable-event -u 'fabtrace:*,bare:*'")


@dataclass(frozen=True)
class Case:
    size: int = 8
    threads: int = 1
    way: str = ""

    def __str__(self) -> str:
        size = "1 MB" if self.size == MEGABYTE else f"{self.size} B"
        return ", ".join(filter(None, [self.way, size, f"{self.threads} threads" * (self.threads > 1)]))

    @property
    def variants(self) -> list[str]:
        """The second sink adds the same to an operation of any size or way."""
        return [PROFILE, FULL, *[THROUGH_LTTNG] * (self.size < MEGABYTE and self.way in ("", "nonblocking"))]


CASES = [Case(), Case(threads=8), Case(MEGABYTE)]


@dataclass(frozen=True)
class Figures:
    """For one operation."""

    ns: float
    trace_bytes: float


@dataclass(frozen=True)
class Subject:
    """A speed program, with the launcher, variables and set-up that it needs."""

    command: Sequence[Word]
    env: Mapping[str, object] = field(default_factory=dict)
    setup: str = ""

    def measure(self, case: Case, variant: str = UNTRACED) -> Figures:
        job = run(
            [*self.command, case.size, case.threads, case.way],
            traced=variant != UNTRACED,
            env={**self.env, "FABTRACE_MODE": PROFILE if variant == PROFILE else FULL},
            setup=f"{self.setup}\n{snapshot_session() if variant == THROUGH_LTTNG else ''}",
        )
        ns, operations = re.search(r"ns (\S+) operations (\d+)", job.stdout).groups()
        size = 0
        for folder in (job.folder, job.trace.path):
            size += sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            shutil.rmtree(folder, ignore_errors=True)
        return Figures(float(ns), size / int(operations))

    def timer(self, case: Case, variant: str = UNTRACED) -> Callable[[], float]:
        return lambda: self.measure(case, variant).ns

    def times(self, case: Case, **peers: "Subject") -> dict[str, float]:
        """Nanoseconds in each variant, and under each peer."""
        timers = {variant: self.timer(case, variant) for variant in (UNTRACED, *case.variants)}
        return median_of({**timers, **{name: peer.timer(case) for name, peer in peers.items()}})


def added_rows(name: str, case: Case, ns: Mapping[str, float], target: float | None = None) -> Iterator[Row]:
    """What each variant adds, beside the untraced time. `target` is for `profile` mode."""
    for variant in case.variants:
        limit = target if variant == PROFILE else None
        yield Row(f"{name}, {case}, {variant}: added", "ns", ns[variant] - ns[UNTRACED], ns[UNTRACED], UNTRACED, limit)
