"""Real programs: our counts against EZTrace's, and our times against LAMMPS's own."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import OPENMPI, require, run, scratch
from harness.applications import hpcc_folder
from harness.planted import timed

MELT = Path(__file__).parents[2] / "programs/time/melt.lammps"
MESSAGE_CALLS = {"MPI_Send", "MPI_Irecv", "MPI_Wait", "MPI_Sendrecv", "MPI_Allreduce", "MPI_Bcast", "MPI_Barrier"}


def lammps() -> list:
    return [require("lmp"), "-in", MELT, "-log", "none"]


def eztrace_counts(folder: Path) -> Counter:
    (archive,) = folder.glob("*_trace/*.otf2")
    command = [require("otf2-print"), archive]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as printer:
        names = (line.split('"')[1] for line in printer.stdout if line.startswith("ENTER"))
        return Counter(name for name in names if name.startswith("MPI_"))


def under_both_tracers(command: list, folder: Path) -> tuple[Counter, Counter]:
    """EZTrace's counts, and ours of the calls that came through its wrappers."""
    done = run([*OPENMPI.launcher(2), require("eztrace"), "-t", "openmpi", *command], cwd=folder, timeout=300)
    ours = Counter()
    for site in done.trace.time()["sites"]:
        if site["function"] == site["name"]:
            ours[site["name"]] += site["count"]
    return eztrace_counts(folder), ours


def test_lammps_counts_equal_eztraces():
    folder = scratch()
    run([*OPENMPI.launcher(2), require("eztrace"), "-t", "openmpi", *lammps()], cwd=folder, traced=False)
    theirs = eztrace_counts(folder)
    operations = run([*OPENMPI.launcher(2), *lammps()]).trace.operations()
    ours = {name: entry["count"] for name, entry in operations.items() if entry["layer"] == "mpi"}
    assert MESSAGE_CALLS <= set(theirs)
    assert ours == {**theirs, "MPI_Init": 2, "MPI_Finalize": 2}


@pytest.mark.long
def test_hpcc_counts_equal_eztraces():
    # Its counts depend on timing, so both tracers watch one launch. EZTrace makes a few calls that it does not count.
    theirs, ours = under_both_tracers([require("hpcc")], hpcc_folder(200, 1, 2))
    small_theirs, small_ours = under_both_tracers([OPENMPI.program("harness/hello.c")], scratch())
    assert MESSAGE_CALLS | {"MPI_Testany"} <= set(theirs)
    assert ours - (small_ours - small_theirs) == theirs


@timed
def test_lammps_agrees_on_the_time():
    done = run([*OPENMPI.launcher(2), *lammps()])
    rows = re.findall(r"(?m)^(Pair|Neigh|Comm|Output|Modify)\s*\|\s*(\S+)\s*\|\s*(\S+)\s*\|\s*(\S+)", done.stdout)
    mean = {name: 1e9 * float(average) for name, _, average, _ in rows}
    spread = {name: 1e9 * (float(most) - float(least)) for name, least, _, most in rows}
    loop = 1e9 * float(re.search(r"Loop time of (\S+)", done.stdout)[1])
    time = done.trace.time()

    # Its Comm is these calls and the packing around them.
    exchanges = ("MPI_Send", "MPI_Irecv", "MPI_Wait", "MPI_Sendrecv")
    ours = sum(done.trace.operations()[name]["total_ns"] for name in exchanges) / 2
    assert ours == pytest.approx(mean["Comm"], abs=0.1 * loop)
    computation = mean["Pair"] + mean["Neigh"] + mean["Modify"]
    outside_the_loop = (time["phases"]["compute_ns"] + time["phases"]["communication_ns"]) / 2 - loop
    assert computation <= time["phases"]["compute_ns"] / 2 <= computation + outside_the_loop + 0.1 * loop
    late = sum(straggler["cost_ns"] for straggler in time["stragglers"])
    assert late == pytest.approx(spread["Comm"], abs=0.1 * loop + outside_the_loop)
