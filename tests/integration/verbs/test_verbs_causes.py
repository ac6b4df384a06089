"""Causes that need InfiniBand, several hosts or a GPU: made-up sysfs trees, and the in-memory device."""

import pytest
from harness import OPENMPI, library, program, run
from harness.libfabric import scenario, stand_in
from harness.rdma import memory_device
from harness.sysfs import sysfs

PORT = "class/infiniband/mlx5_0/ports/1"
DOWN = {f"{PORT}/state": "1: DOWN", f"{PORT}/phys_state": "2: Polling"}
RETRY_EXCEEDED, LOCAL_PROTECTION, MTU_4096 = 12, 4, 5
UNPRIVILEGED = ["setpriv", "--bounding-set", "-ipc_lock", "--inh-caps", "-ipc_lock", "--ambient-caps", "-ipc_lock"]


def scenarios():
    return program("verbs/scenarios.c", "-libverbs", "-lmlx5")


def alarms(result):
    return [finding for finding in result.trace.why()["findings"] if finding["severity"] != "note"]


def assert_first(result, cause, confidence, text):
    first = alarms(result)[0]
    assert (first["cause"], first["confidence"]) == (cause, confidence)
    assert text in first["summary"] + first["fix"]


def list_devices(*trees, changes):
    return run(["ibv_devices"], check=False, setup=sysfs(*trees, changes=changes))


@pytest.mark.provokes("port-driver", real=False)
@pytest.mark.parametrize(
    ("changes", "text"),
    [
        (DOWN, "Check the cable"),
        ({f"{PORT}/state": "2: INIT", f"{PORT}/sm_lid": "0x0"}, "opensm"),
        ({"class/infiniband_verbs": None}, "modprobe ib_uverbs"),
        ({"class/infiniband_verbs": None, "class/infiniband": None}, "mlx5_ib"),
    ],
)
def test_port_driver(changes, text):
    assert_first(list_devices("mlx5-ib", changes=changes), "port-driver", "confirmed", text)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param(DOWN, id="spare port", marks=pytest.mark.near_miss("port-driver")),
        pytest.param({"/dev/infiniband/uverbs0": None}, id="one of two", marks=pytest.mark.near_miss("no-devnode")),
    ],
)
def test_one_usable_device_is_enough(changes):
    assert alarms(list_devices("mlx5-ib", "mlx5-ib-second", changes=changes).check()) == []


@pytest.mark.near_miss("memlock")
def test_out_of_memory_well_below_the_limit_is_not_memlock():
    device = memory_device(FAIL_REGISTRATION=12, LD_LIBRARY_PATH=library("verbs/cuda.c", name="libcuda.so.1").parent)
    result = run([*UNPRIVILEGED, "prlimit", "--memlock=65536", scenarios(), "gpu-writes"], check=False, **device)
    assert result.trace.why()["errors"][0]["name"] == "ENOMEM"
    assert "memlock" not in [finding["cause"] for finding in alarms(result)]


def two_hosts(tree, near, far, near_changes=None, far_changes=None):
    """Runs `writes` on both hosts with these variables. The far end runs last, so that it outlives the failure."""

    def writes(variables):
        settings = " ".join(f"{name}={value}" for name, value in variables.items())
        return f"env {settings} {scenarios()} writes"

    preload = memory_device()["env"]
    passed_on = "LD_PRELOAD=$LD_PRELOAD FABTRACE_DIR=$FABTRACE_DIR FABTRACE_RUN=pair"
    return run(
        f"{writes(near)}; on-host node2 env {passed_on} {writes(far)}",
        check=False,
        hosts=2,
        env={**preload, "FABTRACE_RUN": "pair"},
        setup=f"on-host node2 {sysfs(tree, changes=far_changes)}; {sysfs(tree, changes=near_changes)}",
    )


@pytest.mark.provokes("partition-route", real=False)
@pytest.mark.parametrize(
    ("near_key", "far_key", "confidence", "text"),
    [
        ("0x8001", "0x8002", "confirmed", "partition key 0x8001"),
        ("0x7fff", "0x7fff", "confirmed", "limited members"),
        ("0xffff", "0x7fff", "suspected", "not one message got through"),
    ],
)
def test_partitions(near_key, far_key, confidence, text):
    result = two_hosts(
        "mlx5-ib",
        {"PEER_LID": 6, "FAIL_STATUS": RETRY_EXCEEDED},
        {"PEER_LID": 5},
        {f"{PORT}/pkeys/0": near_key},
        {f"{PORT}/pkeys/0": far_key, f"{PORT}/lid": "0x6"},
    )
    assert_first(result, "partition-route", confidence, text)


def roce_gids(host):
    address = f"0000:0000:0000:0000:0000:ffff:c633:64{host:02x}"
    return {f"{PORT}/gids/2": address, f"{PORT}/gids/3": address}


def roce_pair(near, far):
    near = {"PEER_GID": "::ffff:198.51.100.2", "GID_INDEX": 3, "FAIL_STATUS": RETRY_EXCEEDED, **near}
    far = {"PEER_GID": "::ffff:198.51.100.1", "GID_INDEX": 3, **far}
    return two_hosts("mlx5-roce", near, far, roce_gids(1), roce_gids(2))


@pytest.mark.provokes("gid", real=False)
@pytest.mark.parametrize(("index", "text"), [(2, "but the peer uses RoCE v2"), (1, "is IPv6")])
def test_gids_that_do_not_match(index, text):
    result = roce_pair({"GID_INDEX": index}, {})
    assert_first(result, "gid", "confirmed", text)
    assert [finding["cause"] for finding in alarms(result)] == ["gid"]
    assert "UCX_IB_GID_INDEX=3" in alarms(result)[0]["fix"]


@pytest.mark.provokes("partition-route", real=False)
def test_a_peer_on_another_subnet():
    assert_first(roce_pair({"PEER_GID": "::ffff:203.0.113.2"}, {}), "partition-route", "suspected", "another subnet")


@pytest.mark.provokes("mtu", real=False)
def test_a_switch_that_drops_jumbo_frames():
    result = roce_pair({"PATH_MTU": MTU_4096, "FAIL_ABOVE": 1024}, {"PATH_MTU": MTU_4096})
    assert_first(result, "mtu", "suspected", "ping -M do -s 4096")


@pytest.mark.near_miss("mtu")
@pytest.mark.near_miss("partition-route")
@pytest.mark.near_miss("gid")
def test_a_peer_that_stops_answering_has_no_such_cause():
    assert alarms(roce_pair({"FAIL_ABOVE": 1024}, {})) == []


def test_interfaces_that_differ_in_mtu_are_noted():
    result = run(
        [*OPENMPI.launcher(2, hosts=2), "--mca", "btl", "self,tcp", OPENMPI.program("harness/hello.c")],
        hosts=2,
        setup="on-host node2 ip link set eth0 mtu 9000",
    )
    finding = result.trace.finding("mtu")
    assert (finding["severity"], finding["ranks"]) == ("note", "1")


def gpu_writes(changes=None, **variables):
    cuda = library("verbs/cuda.c", name="libcuda.so.1")
    device = memory_device("mlx5-ib", "nvidia", changes=changes, LD_LIBRARY_PATH=cuda.parent, **variables)
    return run([scenarios(), "gpu-writes"], check=False, **device)


NO_PEER_MEMORY = {"module/nvidia_peermem": None}


@pytest.mark.provokes("peermem", real=False)
@pytest.mark.parametrize(
    ("changes", "confidence", "text"),
    [(NO_PEER_MEMORY, "confirmed", "modprobe nvidia-peermem"), ({}, "suspected", "BAR1")],
)
def test_gpu_memory_is_refused(changes, confidence, text):
    assert_first(gpu_writes(changes, FAIL_GPU_MEMORY=1), "peermem", confidence, text)


@pytest.mark.near_miss("peermem")
def test_a_bad_host_address_is_not_peer_memory():
    assert "peermem" not in [finding["cause"] for finding in alarms(gpu_writes(NO_PEER_MEMORY, FAIL_REGISTRATION=14))]


@pytest.mark.near_miss("peermem")
def test_a_healthy_gpu_run():
    assert alarms(gpu_writes().check()) == []


@pytest.mark.provokes("acs", real=False)
def test_a_protection_error_with_gpu_memory():
    assert_first(gpu_writes(FAIL_STATUS=LOCAL_PROTECTION), "acs", "suspected", "ACSCtl")


@pytest.mark.near_miss("acs")
def test_a_protection_error_without_gpu_memory():
    assert alarms(run([scenarios(), "writes"], check=False, **memory_device(FAIL_STATUS=LOCAL_PROTECTION))) == []


@pytest.mark.provokes("peermem", real=False)
def test_peer_memory_is_gone_after_an_ofed_upgrade():
    upgraded = {**NO_PEER_MEMORY, "/usr/bin/ofed_info": "echo MLNX_OFED_LINUX-23.10-1.1.9.0:"}
    assert_first(gpu_writes(upgraded, FAIL_GPU_MEMORY=1), "peermem", "confirmed", "upgrade to MLNX_OFED_LINUX-23.10")
    before_any_job = list_devices("mlx5-ib", "nvidia", changes=upgraded)
    assert_first(before_any_job, "peermem", "confirmed", "reinstalled")


NO_NIC = 19


@pytest.mark.provokes("bad-autoselect", real=False)
def test_a_provider_that_is_ranked_first_and_cannot_open():
    no_other = {**stand_in("psm3", domain_error=NO_NIC), "FI_PROVIDER": "^tcp,net,shm,sockets,udp"}
    assert_first(scenario("plain", env=no_other, check=False), "bad-autoselect", "confirmed", "FI_PROVIDER=^psm3")


@pytest.mark.near_miss("bad-autoselect")
@pytest.mark.parametrize("provider", ["psm3", None], ids=["asked for", "survived"])
def test_a_provider_that_cannot_open_is_not_always_a_bad_pick(provider):
    result = scenario("plain", provider=provider, env=stand_in("psm3", domain_error=NO_NIC), check=False)
    assert "bad-autoselect" not in [finding["cause"] for finding in alarms(result)]
