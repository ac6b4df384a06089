"""The one-line usage reaches ranks on other hosts, beside whatever the user forwards."""

import shutil

import pytest
from harness import ALL_MPIS, INTEL_MPI, MPICH, MPICH5, OPEN_MPIS, OPENMPI, OPENMPI5, SHIM, Trace, library, run, scratch

long = pytest.mark.long
HYDRAS = [pytest.param(MPICH, id="mpich"), *(pytest.param(mpi, id=mpi.name, marks=long) for mpi in (MPICH5, INTEL_MPI))]


def launch(mpi, *options, **settings):
    return run([*mpi.launcher(2, hosts=2), *options, mpi.program("cluster/where.c")], hosts=2, **settings)


def assert_whole(trace, ranks=2, hosts=2):
    assert len(trace.runs()) == 1
    summary = trace.why()["run"]
    assert (summary["ranks"], summary["ranks_traced"], summary["hosts"]) == (ranks, ranks, hosts)


def assert_forwarded(result, value):
    assert sorted(result.stdout.splitlines()) == [f"0 node1 {value}", f"1 node2 {value}"]
    assert_whole(result.trace)


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_one_line_reaches_every_host(mpi):
    result = launch(mpi, env={"FABTRACE_LAYERS": "mpi"})
    assert_forwarded(result, "-")
    assert result.trace.why()["run"]["layers"]["dapl"] == "disabled"
    assert result.trace.babeltrace().count("disabled_layers = 254,") == 2


@pytest.mark.parametrize("mpi", OPEN_MPIS)
@pytest.mark.parametrize(
    "options, env",
    [
        (["-x", "USERS_OWN"], {}),
        (["--mca", "mca_base_env_list", "USERS_OWN"], {}),
        ([], {"OMPI_MCA_mca_base_env_list": "USERS_OWN"}),
        (["--tune", "tuning"], {}),
    ],
    ids=["-x", "list-option", "list-variable", "tuning-file"],
)
def test_open_mpi_keeps_the_users_own_forwarding(mpi, options, env):
    result = launch(mpi, *options, env={"USERS_OWN": "kept", **env}, setup="echo '-x USERS_OWN' >tuning")
    assert_forwarded(result, "kept")


def test_open_mpi_keeps_a_list_from_a_parameter_file():
    setup = "mkdir .openmpi; echo 'mca_base_env_list = USERS_OWN=kept' >.openmpi/mca-params.conf"
    assert_forwarded(launch(OPENMPI, setup=setup), "kept")


@pytest.mark.parametrize("mpi", HYDRAS)
@pytest.mark.parametrize("options, value", [(["-genvlist", "USERS_OWN"], "kept"), (["-genvnone"], "-")])
def test_hydra_with_few_variables(mpi, options, value):
    result = launch(mpi, *options, env={"USERS_OWN": "kept"})
    assert f"1 node2 {value}" in result.stdout  # The first host's ranks inherit mpiexec's environment anyway.
    assert_whole(result.trace)


@pytest.mark.parametrize(
    "mpi, option",
    [
        (OPENMPI, "-x LD_PRELOAD={}"),
        (MPICH, "-genv LD_PRELOAD {}"),
        (MPICH, "-env LD_PRELOAD={}"),
        pytest.param(OPENMPI5, "-x LD_PRELOAD={}", marks=long),
    ],
    ids=str,
)
def test_the_users_own_preload_joins_the_shim(mpi, option):
    assert_forwarded(launch(mpi, *option.format(library("cluster/marker.c")).split()), "preloaded")


@pytest.mark.parametrize("mpi", [OPENMPI, MPICH], ids=str)
def test_the_programs_own_arguments_are_left_alone(mpi):
    arguments = ["-x", "LD_PRELOAD=other.so", "-genvnone"]
    assert run([*mpi.launcher(1), "echo", *arguments]).stdout.split() == arguments


def test_a_bare_name_and_the_default_folder_work_from_elsewhere():
    env = {"LD_PRELOAD": SHIM.name, "LD_LIBRARY_PATH": SHIM.parent, "FABTRACE_DIR": None}
    result = launch(OPENMPI, "--wdir", scratch(), env=env, traced=False)
    assert_whole(Trace(result.folder / "fabtrace-traces"))


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_launches_stay_apart_when_only_the_ranks_have_the_shim(mpi):
    command = " ".join([*mpi.launcher(2, hosts=2), "env", f"LD_PRELOAD={SHIM}", "FABTRACE_DIR=$FABTRACE_DIR"])
    app = mpi.program("cluster/where.c")
    trace = run(f"{command} {app} && {command} {app}", hosts=2, traced=False).trace
    assert [Trace(folder).why()["run"]["ranks_traced"] for folder in trace.runs()] == [2, 2]


def test_a_host_without_the_shim_is_named_as_missing():
    private = scratch()
    shutil.copy(SHIM, private)
    setup = f"on-host node2 mount -t tmpfs none {private}"
    trace = launch(OPENMPI, env={"LD_PRELOAD": private / SHIM.name}, traced=False, setup=setup).trace
    summary = trace.why()["run"]
    assert (summary["ranks"], summary["ranks_traced"]) == (2, 1)
    assert "rank 1" in trace.text("why").lower()


@pytest.mark.parametrize("mpi", [OPENMPI, MPICH], ids=str)
def test_programs_of_one_launch_keep_their_ranks(mpi):
    first, second = (mpi.program("cluster/ring.c", name=name) for name in ("ocean", "air"))
    trace = run([*mpi.launcher(1), first, ":", "-n", 1, second]).trace
    assert_whole(trace, hosts=1)
    assert {(peer["from"], peer["to"]) for peer in trace.time()["peers"]} == {(0, 1), (1, 0)}


@pytest.mark.parametrize(
    "mpi", [*OPEN_MPIS, *(pytest.param(mpi, id=mpi.name, marks=long) for mpi in (MPICH5, INTEL_MPI))]
)
def test_spawned_jobs_keep_their_ranks_apart(mpi):
    trace = run([*mpi.launcher(1), mpi.program("cluster/spawner.c")]).trace
    assert_whole(trace, ranks=3, hosts=1)
    assert trace.operations()["MPI_Barrier"]["count"] == 3
