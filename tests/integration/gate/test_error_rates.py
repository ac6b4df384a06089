"""The gate's error rates on real launches, beside those of a plain threshold on the mean.

Each round launches four variants of the steady program, in a random order. A comparison draws 10 of the rounds, so
comparisons share launches; no launch is ever on both sides.
"""

import functools
import os
import random
import shlex
import shutil
import statistics
from collections import Counter
from pathlib import Path

import pytest
from harness import Trace, run, scratch
from harness.gate import changes, compare, gathered, runs, steady

ROUNDS = int(os.environ.get("FABTRACE_STUDY_ROUNDS", "60"))
SIDE = 10
COMPARISONS = 100
TOLERANCE = 1.05
PLANTED_SITE = "MPI_Recv in exchange_halo"
VARIANTS = {"baseline": [], "equal": [], "slower": ["halo=1.2"], "tail": ["tail=1.2"]}


def record(order: random.Random) -> dict[str, list[Path]]:
    script = [
        f"FABTRACE_DIR={name}/{number:05} {shlex.join(steady('spin=1', *VARIANTS[name]))}"
        for number in range(ROUNDS)
        for name in order.sample(list(VARIANTS), len(VARIANTS))
    ]
    folder = scratch()
    (folder / "rounds").write_text("\n".join(script))
    run(["bash", "-e", "rounds"], cwd=folder, timeout=10 * len(script))
    return {name: [runs(path)[0] for path in sorted((folder / name).iterdir())] for name in VARIANTS}


@functools.cache
def mean_times(launch: Path) -> dict[str, float]:
    operations = Trace(launch).operations()
    return {name: operations[name]["total_ns"] / operations[name]["count"] for name in ("MPI_Recv", "MPI_Allreduce")}


def over_threshold(baseline: list[Path], candidate: list[Path]) -> bool:
    def mean(launches: list[Path], name: str) -> float:
        return statistics.mean(mean_times(launch)[name] for launch in launches)

    return any(mean(candidate, name) > TOLERANCE * mean(baseline, name) for name in mean_times(baseline[0]))


def study(pool: dict[str, list[Path]], variant: str, draw: random.Random) -> Counter:
    tally = Counter()
    for _ in range(COMPARISONS):
        rounds = draw.sample(range(ROUNDS), SIDE)
        baseline, candidate = ([pool[name][number] for number in rounds] for name in ("baseline", variant))
        folders = gathered(baseline), gathered(candidate)
        result = compare(*folders)
        regressed = changes(result, "regressed")
        tally[result["verdict"]] += 1
        tally["right site only"] += bool(regressed) and all(metric.startswith(PLANTED_SITE) for metric in regressed)
        tally["threshold"] += over_threshold(baseline, candidate)
        tally["threshold, 1 launch"] += over_threshold(baseline[:1], candidate[:1])
        for folder in folders:
            shutil.rmtree(folder)
    return tally


@pytest.mark.long
def test_error_rates_on_real_launches(capsys):
    seeded = random.Random(8)
    pool = record(seeded)
    rates = {variant: study(pool, variant, seeded) for variant in ("equal", "slower", "tail")}

    columns = ["pass", "inconclusive", "regressed", "right site only", "threshold", "threshold, 1 launch"]
    means = [mean_times(launch)["MPI_Recv"] for launch in pool["baseline"]]
    with capsys.disabled():
        print(f"\n{COMPARISONS} comparisons a row, {SIDE} launches a side, drawn from {ROUNDS} rounds")
        print(f"launch-to-launch deviation: {statistics.stdev(means) / statistics.mean(means):.1%}")
        print(f"{'':8}", *columns, sep="  ")
        for variant, tally in rates.items():
            print(f"{variant:8}", *(f"{tally[column]:{len(column)}}" for column in columns), sep="  ")

    assert rates["equal"]["regressed"] <= 1
    assert rates["equal"]["pass"] >= 90, "the machine is too busy for a 5% tolerance"
    assert rates["slower"]["right site only"] >= 95
    assert rates["tail"]["right site only"] >= 95
