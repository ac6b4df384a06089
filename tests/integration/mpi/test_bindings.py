"""One binary for every MPI and language, beside other PMPI tools, with each call counted once."""

import re

import pytest
from harness import ALL_MPIS, INTEL_MPI, MPICH, MPICH5, OPENMPI, OPENMPI5, conda_environment, program, run
from harness.paths import SHIM, TESTS

PROGRAMS = TESTS / "programs/mpi"
EXPECTED = {
    "MPI_Irecv": (6, 96),
    "MPI_Send": (6, 96),
    "MPI_Wait": (6, 0),
    "MPI_Allreduce": (2, 32),
    "MPI_Barrier": (2, 0),
    "MPI_Finalize": (2, 0),
}


def check(job, init="MPI_Init", source=None):
    assert job.stdout.count("sum 3") == 2
    report = job.trace.time()
    calls = [entry for entry in report["operations"] if entry["layer"] == "mpi" and entry["kind"] == "call"]
    assert {entry["name"]: (entry["count"], entry["bytes"]) for entry in calls} == {init: (2, 0), **EXPECTED}
    if source:
        lines = (PROGRAMS / source).read_text().splitlines()
        site = next(site for site in report["sites"] if site["name"] == "MPI_Send")
        assert site["file"].endswith(source) and "MPI_Send" in lines[site["line"] - 1]
    return report


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_cxx(mpi):
    report = check(run([*mpi.launcher(2), mpi.program("mpi/bindings.cpp")]), source="bindings.cpp")
    products = {"openmpi": "Open MPI 4.", "ompi5": "Open MPI 5.", "mpich": "MPICH 4.", "mpich5": "MPICH 5."}
    products |= {"mvapich": "MVAPICH 4.", "impi": "Intel MPI 20"}
    assert report["run"]["mpi"].startswith(products[mpi.name])


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_F08"])
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_fortran(mpi, binding):
    if mpi == INTEL_MPI and binding != "MPIF_H":
        pytest.skip("conda-forge's Intel MPI has no Fortran modules")
    # MPICH 5's modules need a newer gfortran than Debian's. MPICH 4's have the same ABI.
    modules = [flag for flag in MPICH.flags(".F90") if flag.startswith("-I") and mpi == MPICH5]
    check(run([*mpi.launcher(2), mpi.program("mpi/bindings.F90", f"-D{binding}", *modules)]), source="bindings.F90")


def test_mpi4py_on_open_mpi():
    check(run([*OPENMPI.launcher(2), "/usr/bin/python3", PROGRAMS / "bindings.py"]), "MPI_Init_thread")


@pytest.mark.long
def test_mpi4py_with_large_counts_on_mpich():
    prefix = conda_environment("mpi4py", "mpich=5", "mpi4py=4")
    check(run([prefix / "bin/mpiexec", "-n", 2, prefix / "bin/python", PROGRAMS / "bindings.py"]), "MPI_Init_thread")


@pytest.mark.long
def test_standard_abi():
    prefix = MPICH5.prefix
    flags = ["-DMPI_ABI", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi_abi"]
    check(run([*MPICH5.launcher(2), program("mpi/bindings.cpp", *flags, "-Wl,--allow-shlib-undefined")]))


@pytest.mark.parametrize("place", ["after", "before", "linked"])
def test_another_pmpi_tool(place):
    tool = OPENMPI.program("mpi/tool.c", "-shared", "-fPIC", name="libtool.so")
    preload = {"after": f"{SHIM}:{tool}", "before": f"{tool}:{SHIM}", "linked": SHIM}[place]
    app = OPENMPI.program("mpi/bindings.cpp", *(["-xc", PROGRAMS / "tool.c"] if place == "linked" else []))
    job = run([*OPENMPI.launcher(2), "env", f"LD_PRELOAD={preload}", app])
    assert job.stdout.count("tool saw 3 sends") == 2
    check(job)


def test_a_wait_that_another_tool_passes_on_is_blamed_on_its_peer():
    tool = OPENMPI.program("mpi/tool.c", "-shared", "-fPIC", name="libtool.so")
    command = [*OPENMPI.launcher(2), "env", f"LD_PRELOAD={SHIM}:{tool}", OPENMPI.program("time/planted.c"), "late_sender"]
    trace = run(command).trace
    blocked_ns = sum(map(int, re.findall(r"traffic: .*\breceive_ns = (\d+)", trace.babeltrace())))
    assert blocked_ns >= 0.9 * trace.operations()["MPI_Waitall"]["total_ns"]


@pytest.mark.parametrize(
    "mpi", [MPICH, *(pytest.param(mpi, marks=pytest.mark.long) for mpi in (MPICH5, OPENMPI5))], ids=str
)
def test_session(mpi):
    report = run([*mpi.launcher(2), mpi.program("mpi/session.c")]).trace.time()
    assert (report["run"]["outcome"], report["run"]["ranks_traced"]) == ("finished", 2)
    assert [(peer["from"], peer["to"], peer["bytes"]) for peer in report["peers"]] == [(0, 1, 20)]


@pytest.mark.parametrize(
    ("mpi", "mode", "output"),
    [(OPENMPI, "profile", "small"), (OPENMPI, "off", "small"), (MPICH, "profile", "large")],
    ids=str,
)
def test_weak_reference_finds_only_what_the_library_has(mpi, mode, output):
    job = run([*mpi.launcher(1), mpi.program("mpi/weak.c", "-Wl,-z,relro,-z,now")], env={"FABTRACE_MODE": mode})
    assert job.stdout == f"{output} 0\n"
    assert mode == "off" or job.trace.operations()["MPI_Bcast"]["bytes"] == 4
