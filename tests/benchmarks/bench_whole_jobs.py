"""What the preload costs a whole process or job."""

import math
import os
import statistics
import sys

from harness import MPICH, OPENMPI, SHIM, TESTS, program, require, run, scratch, start
from harness.applications import hpcc_folder
from harness.benchmark import Row, seconds_in_turns

PAIRS = int(os.environ.get("FABTRACE_BENCHMARK_PAIRS", "5"))
STUDENT_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 8: 2.36, 10: 2.26, 20: 2.09}


def bench_start_up():
    bare, traced = map(int, run([program("recorder/start_up.c"), SHIM], traced=False).stdout.split())
    yield Row("a process that uses no fabric, added", "us", (traced - bare) / 1e3, 300, "the limit", target=1)


def bench_footprint():
    steps = ["init", "many_sites=2000", "sends=20000000", "finalize", "print_memory"]
    command = [MPICH.program("recorder/subject.c"), *steps]
    traced, bare = run(command), run(command, traced=False)
    (profile,) = traced.trace.path.rglob("*.profile")
    added = (int(traced.stdout) - int(bare.stdout)) / 1024
    yield Row("memory, with every budget spent", "KB", added, 4096, "the limit", target=1)
    yield Row("trace, with every budget spent", "KB", profile.stat().st_size / 1024, 256, "the limit", target=1)


def wall_time(name, command, new_folder):
    def starter(traced):
        return lambda: start([*OPENMPI.launcher(2), *command], cwd=new_folder(), traced=traced)

    pairs = []
    for pair in range(PAIRS):
        order = [True, False] if pair % 2 else [False, True]
        pairs.append(dict(zip(order, seconds_in_turns([starter(traced) for traced in order]))))
        print(f"  traced {pairs[-1][True]:.2f} s, untraced {pairs[-1][False]:.2f} s", file=sys.stderr)
    added = [100 * (seconds[True] / seconds[False] - 1) for seconds in pairs]
    student = STUDENT_95[max(count for count in STUDENT_95 if count <= PAIRS)]
    interval = f"{statistics.mean(added):+.1f}% ± {student * statistics.stdev(added) / math.sqrt(PAIRS):.1f}"
    traced, bare = (statistics.mean(seconds[traced] for seconds in pairs) for traced in (True, False))
    return Row(f"{name}, {PAIRS} pairs: {interval}", "s", traced, bare, "untraced", target=1.01)


def bench_hpcc():
    yield wall_time("hpcc", [require("hpcc")], lambda: hpcc_folder(5200, 1, 2))


def bench_lammps():
    script = scratch() / "input"
    script.write_text((TESTS / "programs/time/melt.lammps").read_text().replace("run 600", "run 45000"))
    yield wall_time("LAMMPS", [require("lmp"), "-in", script, "-log", "none"], scratch)
