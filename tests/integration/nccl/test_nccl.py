"""A stand-in that finds its network as NCCL does, over the real libibverbs."""

import pytest
from harness import OPENMPI, library, program, run, run_in_guest
from harness.facts import facts
from harness.sysfs import sysfs

SENT = 10 * 1024
NO_PROVIDERS = "mount -t tmpfs none /etc/libibverbs.d"
NO_LIBIBVERBS = "mount --bind /dev/null $(realpath /usr/lib/*/libibverbs.so.1)"


def command(name="libnccl.so.2"):
    return [program("nccl/train.c"), library("nccl/nccl.c", name=name)]


def on_sockets(name="libnccl.so.2", **options):
    result = run(command(name), **options)
    assert result.stdout == "Socket\n"
    why = result.trace.why()
    (path,) = why["paths"]
    assert path["fabric"] == "tcp"
    assert path["bytes"] >= SENT
    return result.trace, path, [finding for finding in why["findings"] if finding["severity"] != "note"]


@pytest.mark.near_miss("missing-userlib")
@pytest.mark.parametrize(("file", "name"), [("libnccl.so.2", "NCCL"), ("librccl.so.1", "RCCL"), ("libhccl.so", "HCCL")])
def test_sockets_are_healthy_where_there_is_nothing_better(file, name):
    _, path, alarms = on_sockets(file)
    assert (path["stack"][0], path["decided_by"], alarms) == (name, "only-option", [])


@pytest.mark.parametrize(
    ("setup", "cause", "reason"),
    [
        (lambda: f"{sysfs('mlx5-ib')}; {NO_PROVIDERS}", "missing-userlib", "no user-space provider for mlx5_0"),
        (lambda: f"{sysfs('mlx5-ib')}; {NO_LIBIBVERBS}", "missing-userlib", "did not load libibverbs"),
        (lambda: sysfs("mlx5-ib", changes={"/dev/infiniband/uverbs0": None}), "no-devnode", "uverbs0 is missing"),
        (lambda: sysfs("efa"), "missing-userlib", "plug-in"),
    ],
    ids=["no provider", "no libibverbs", "no device node", "efa without a plug-in"],
)
def test_a_silent_fallback_has_its_cause(setup, cause, reason):
    _, path, alarms = on_sockets(setup=setup())
    assert path["decided_by"] == "fallback"
    assert reason in path["reason"]
    assert (alarms[0]["cause"], alarms[0]["severity"]) == (cause, "warning")


def test_a_plug_in_that_loads_is_recorded():
    plug_in = library("nccl/plug_in.c", name="libnccl-net.so")
    trace, path, _ = on_sockets(setup=sysfs("efa"), env={"LD_LIBRARY_PATH": plug_in.parent})
    assert facts(trace, "collectives")[-1]["plug_in"] == str(plug_in)
    assert "offered no device" in path["reason"]


def test_a_setting_that_asks_for_sockets_is_named():
    _, path, _ = on_sockets(setup=sysfs("mlx5-ib"), env={"NCCL_IB_DISABLE": 1})
    assert (path["decided_by"], path["reason"]) == ("setting", "NCCL_IB_DISABLE=1")


@pytest.mark.near_miss("no-devnode")
def test_gpus_of_one_host_need_no_network():
    with_gpus = {"LD_PRELOAD": library("verbs/cuda.c", name="libcuda.so.1")}
    trace = run(command(), env=with_gpus, setup=sysfs("mlx5-ib", changes={"/dev/infiniband/uverbs0": None})).trace
    assert trace.why()["paths"] == []
    trace.assert_healthy()


def test_ranks_come_from_the_launchers_variables():
    train = " ".join(map(str, command()))
    trace = run(f"RANK=0 {train} && RANK=2 {train}", env={"WORLD_SIZE": 3, "FABTRACE_RUN": "train"}).trace
    why = trace.why()
    assert (why["run"]["ranks"], why["paths"][0]["ranks"]) == (3, "0,2")


def test_its_paths_are_apart_from_mpis():
    both = OPENMPI.program("nccl/with_mpi.c")
    paths = run([*OPENMPI.launcher(2), "--mca", "btl", "self,tcp", both, command()[1]]).trace.why()["paths"]
    owners = [path["stack"][0] for path in paths if path["fabric"] == "tcp"]
    assert sorted("MPI" if "MPI" in owner else owner for owner in owners) == ["MPI", "NCCL"]


@pytest.mark.long
def test_verbs_reached_through_dlvsym_is_traced():
    result = run_in_guest({"train": "traced " + " ".join(map(str, command()))})["train"].check()
    assert result.stdout == "IB\n"
    (path,) = result.trace.why()["paths"]
    assert (path["fabric"], path["stack"], path["bytes"]) == ("verbs", ["NCCL", "verbs"], SENT)
    assert result.trace.operations("completion")["ibv_post_send"]["count"] == 10
    result.trace.assert_healthy()
