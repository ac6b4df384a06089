"""srun, with a real slurmctld and a slurmd on each of four hosts."""

import pytest
from harness import MPICH, OPENMPI, ROOT, SHIM, Trace, fabtrace, run
from harness.slurm import slurm_setup

PROLOG = ROOT / "examples/site/task-prolog"


@pytest.fixture(scope="module")
def folder():
    """Each case leaves its traces in a folder, and its output in a file, of its name."""
    openmpi = f"--mpi=pmix {OPENMPI.program('cluster/where.c')}"
    mpich = f"--mpi=pmi2 {MPICH.program('cluster/where.c')}"
    mpirun = f"{OPENMPI.tool('mpiexec')} --allow-run-as-root --bind-to none --map-by node -n 2"
    fatal = f"--mpi=pmi2 {MPICH.program('mpi/error_handlers.cpp')} fatal MPI_Recv"
    first_two = "-N2 --nodelist=node1,node2"  # else Slurm takes others while the last job is leaving these
    cases = {
        "four-hosts": f"OMPI_MCA_mpi_yield_when_idle=1 srun -N4 {openmpi}",
        "steps": f"salloc -N2 bash -c 'srun {mpich} && srun {mpich}'",
        "export-none": f"srun {first_two} --export=NONE {mpich}",
        "export-list": f"srun {first_two} --export USERS_OWN {mpich}",
        "batch-export-none": f"SLURM_EXPORT_ENV=NONE srun {first_two} {mpich}",
        "mpirun": f"salloc {first_two} {mpirun} {OPENMPI.program('cluster/where.c')}",
        "prolog": f"env -u LD_PRELOAD FABTRACE_SHIM={SHIM} srun -N2 --task-prolog={PROLOG} {mpich}",
        "opted-out": f"env -u LD_PRELOAD FABTRACE_SHIM={SHIM} FABTRACE_MODE=off srun -N2 --task-prolog={PROLOG} {mpich}",
        "fatal": f"bash -c '! srun -N2 {fatal}'",
    }
    script = "\n".join(
        f"FABTRACE_DIR={name} LD_PRELOAD={SHIM} USERS_OWN=kept {command} >{name}.out || exit"
        for name, command in cases.items()
    )
    return run(script, hosts=4, setup=slurm_setup(4), traced=False).folder


def shape(trace):
    summary = trace.why()["run"]
    return summary["ranks"], summary["ranks_traced"], summary["hosts"]


def test_a_step_is_one_launch_found_by_its_job_id(folder):
    trace = Trace(folder / "four-hosts")
    assert shape(trace) == (4, 4, 4)
    assert trace.why()["run"]["job"] == "1.0"
    assert fabtrace("why", "1", env={"FABTRACE_DIR": trace}).stdout == trace.text("why")


def test_two_steps_are_two_launches(folder):
    steps = [Trace(path) for path in Trace(folder / "steps").runs()]
    assert sorted(step.why()["run"]["job"] for step in steps) == ["2.0", "2.1"]
    assert [shape(step) for step in steps] == [(2, 2, 2)] * 2


@pytest.mark.parametrize(
    "case, value", [("export-none", "-"), ("export-list", "kept"), ("batch-export-none", "-"), ("mpirun", "kept")]
)
def test_the_shim_gets_through_and_nothing_else_does(folder, case, value):
    assert sorted((folder / f"{case}.out").read_text().splitlines()) == [f"0 node1 {value}", f"1 node2 {value}"]
    assert shape(Trace(folder / case)) == (2, 2, 2)


def test_a_sites_task_prolog_records_jobs_unless_they_opt_out(folder):
    assert shape(Trace(folder / "prolog")) == (2, 2, 2)
    assert not (folder / "opted-out").exists()


def test_a_fatal_error_is_seen_before_slurm_kills_the_step(folder):
    why = Trace(folder / "fatal").why()
    assert (why["run"]["outcome"], why["unfinished"][0]["ranks"]) == ("failed", "1")
    assert ("MPI_Recv", "MPI_ERR_TRUNCATE") in [(error["call"], error["name"]) for error in why["errors"]]
