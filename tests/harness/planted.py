"""Runs of programs/time/planted.c, shared by the tests of time, report and export. Each is made once."""

import contextlib
import functools
import re
import shutil
import subprocess
from dataclasses import dataclass

from . import FABTRACE, OPENMPI, Trace, run, scratch
from .libfabric import OVER_OFI, OVER_RXM

STEPS = 20
ATTEMPTS = 3

HOSTILE_HOST = "=A1<b>\"'\x1b[2J"
HOSTILE_PROGRAM = "=cmd|<i>\"'"
HOSTILE_FUNCTION = "=1+1<img src=x onerror=alert(1)>"


@dataclass(frozen=True)
class Planted:
    trace: Trace
    ns: dict[int, int]  # what each rank measured of the cause


def read_planted(done) -> Planted:
    lines = re.findall(r"rank (\d+) planted (\d+)", done.stdout)
    return Planted(done.trace, {int(rank): int(ns) for rank, ns in lines})


@functools.cache
def _plant(scenario: str, ranks: int, number: int, mode: str, options: tuple, hosts: int, setup: str) -> Planted:
    program = OPENMPI.program("time/planted.c")
    command = [*OPENMPI.launcher(ranks, hosts=hosts), *options, program, scenario, str(number)]
    return read_planted(run(command, env={"FABTRACE_MODE": mode}, hosts=hosts, setup=setup))


def plant(scenario: str, ranks: int, number: int = 0, *, mode="profile", options=(), hosts=0, setup="") -> Planted:
    return _plant(scenario, ranks, number, mode, options, hosts, setup)


def timed(test):
    """For a test whose planted times other work on the machine can distort: it gets fresh launches to try again with."""

    @functools.wraps(test)
    def attempts(*arguments, **options):
        for _ in range(ATTEMPTS - 1):
            with contextlib.suppress(AssertionError, ValueError):
                return test(*arguments, **options)
            _plant.cache_clear()
        return test(*arguments, **options)

    return attempts


@functools.cache
def multiplied(trace: Trace, ranks: int, runs: int = 1) -> Trace:
    folder = scratch()
    subprocess.run([FABTRACE.parent / "tests/multiply", trace, str(ranks), folder, f"--runs={runs}"], check=True)
    return Trace(folder)


def over_libfabric() -> Trace:
    """A `full` trace of two ranks, with every layer from MPI to sockets."""
    return plant("large_messages", 2, mode="full", options=tuple(OVER_RXM)).trace


@functools.cache
def failed_run() -> Trace:
    """Open MPI is told to use libfabric, and libfabric to use a device that is not there."""
    command = [*OPENMPI.launcher(2), *OVER_OFI, OPENMPI.program("time/planted.c"), "balanced"]
    return run(command, env={"FI_PROVIDER": "verbs"}, check=False).trace


@functools.cache
def hostile_run(name: str = HOSTILE_PROGRAM, *, lines: bool = False) -> Trace:
    """With `lines`, sites have the hostile source file; without, the hostile symbol."""
    program = scratch() / name
    shutil.copy(OPENMPI.program("time/hostile.c", "-g" if lines else "-g0"), program)
    rename = f"import socket; socket.sethostname(bytes.fromhex('{HOSTILE_HOST.encode().hex()}'))"
    # Only the ranks get the name: the launcher would refuse it.
    script = f'LD_PRELOAD= python3 -c "{rename}" && exec "$0"'
    return run([*OPENMPI.launcher(1), "unshare", "--uts", "sh", "-c", script, program], env={"FABTRACE_MODE": "full"}).trace
