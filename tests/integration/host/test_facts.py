"""Facts about libraries, the process and the host."""

import os
import re
import shutil
import subprocess

import pytest
from harness import MPICH, OPENMPI, Trace, library, require, run, scratch
from harness.diagnosis import run_doctor
from harness.facts import facts
from harness.sysfs import sysfs


def by_subject(trace, topic) -> dict[str, dict]:
    return {fact["subject"]: fact for fact in facts(trace, topic)}


def probed(**options) -> Trace:
    return Trace(run_doctor("-o", "seen", **options).folder / "seen")


def output(*command) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def faulty(fault: str, setup: str = ""):
    env = {"LD_PRELOAD": library("causes/faulty_init.c"), "FAULT": fault}
    no_dns = "echo 'hosts: files' >/run/nsswitch.conf; mount --bind /run/nsswitch.conf /etc/nsswitch.conf"
    return run([MPICH.program("harness/hello.c")], env=env, setup=f"{no_dns}\n{setup}")


@pytest.fixture(scope="module")
def equipped() -> Trace:
    changes = {
        "/usr/bin/ofed_info": '#!/bin/bash\nif [ "$1" = -s ]; then echo MLNX_OFED_LINUX-5.4-3.0.3.0:; exit; fi',
        "/usr/src/ofa_kernel/5.4.0-1-generic/configure": "",
        "module/xpmem/version": "2.6.5",
        "/dev/xpmem": "",
        "/proc/driver/nvidia/capabilities/gpu0/mig/gi1/access": "",
        "devices/virtual/dmi/id/product_name": "p4d.24xlarge",
        "devices/virtual/dmi/id/board_asset_tag": "i-0123456789abcdef0",
    }
    return probed(setup=sysfs("mlx5-roce", "nvidia", changes=changes) + "\nulimit -l 4096\nip link set eth0 mtu 9000")


def test_rdma_devices(equipped):
    device = by_subject(equipped, "rdma-device")["mlx5_0"]
    expected = {
        "driver": "mlx5_core",
        "uverbs": "uverbs0",
        "firmware": "22.31.1014",
        "pcie_speed": "16000",
        "pcie_width": "16",
    }
    assert expected.items() <= device.items()
    port = by_subject(equipped, "rdma-port")["mlx5_0:1"]
    assert {"state": "ACTIVE", "link_layer": "Ethernet", "netdev": "eth0", "pkeys": "0=0xffff"}.items() <= port.items()
    assert [(gid["index"], gid["type"]) for gid in facts(equipped, "rdma-gid")][2:] == [
        ("2", "IB/RoCE v1"),
        ("3", "RoCE v2"),
    ]
    assert [counters["when"] for counters in facts(equipped, "port-counters")] == ["start", "end"]
    assert by_subject(equipped, "device-node")["/dev/infiniband/uverbs0"]["mode"] == "0666"


def test_the_machine(equipped):
    eth0 = by_subject(equipped, "interface")["eth0"]
    assert (eth0["addresses"], eth0["mtu"], eth0["up"]) == ("192.0.2.1/24", "9000", "1")
    assert facts(equipped, "kernel")[0]["release"] == os.uname().release
    assert {"version": "MLNX_OFED_LINUX-5.4-3.0.3.0", "built_for": "5.4.0-1-generic"}.items() <= facts(
        equipped, "ofed"
    )[0].items()
    modules = by_subject(equipped, "module")
    assert (modules["nvidia_peermem"]["out_of_tree"], modules["ib_core"]["out_of_tree"]) == ("1", "0")
    assert modules["xpmem"]["version"] == "2.6.5"
    assert facts(equipped, "gpu") == [{"subject": "nvidia", "driver": "535.104.05", "count": "2", "mig_instances": "1"}]
    assert {"product": "p4d.24xlarge", "ec2": "1"}.items() <= facts(equipped, "machine")[0].items()
    assert "i-0123" not in equipped.babeltrace()


def test_the_process(equipped):
    assert by_subject(equipped, "limit")["memlock"]["soft"] == str(4096 * 1024)
    assert by_subject(equipped, "cpu")["affinity"]["count"] == str(len(os.sched_getaffinity(0)))
    assert set(by_subject(equipped, "process")["namespaces"]) == {"subject", "pid", "user", "ipc", "mnt", "net"}
    assert int(facts(equipped, "shm")[0]["size"]) > 0


def test_a_library_has_its_real_path_version_and_build_id(equipped):
    libraries = by_subject(equipped, "library")
    libfabric = libraries["libfabric"]
    assert libfabric["path"] == os.path.realpath(libfabric["loaded_as"]) != libfabric["loaded_as"]
    assert f"libfabric api: {libfabric['version']}" in output(require("fi_info"), "--version")
    assert libfabric["build_id"] == re.search(r"Build ID: (\w+)", output("readelf", "-n", libfabric["path"]))[1]
    assert "libibverbs" in libfabric["needs"].split(",")
    assert "debug" not in libfabric
    assert libraries["libuct"]["plugins"].split(",").count("libuct_ib") == 1


def test_the_copy_that_lost_the_search_is_named(equipped):
    system = by_subject(equipped, "library")["libfabric"]["path"]
    folder = scratch()
    shutil.copy(system, folder / "libfabric.so.1")
    trace = probed(env={"LD_LIBRARY_PATH": folder})
    assert by_subject(trace, "library")["libfabric"]["path"] == str(folder / "libfabric.so.1")
    assert [(copy["path"], copy["found_by"]) for copy in facts(trace, "library-copy")] == [(system, "system")]


def test_an_adapter_without_a_driver_is_found():
    bare = {"class/infiniband": None, "class/infiniband_verbs": None, "class/infiniband/mlx5_0/device/driver": None}
    trace = probed(setup=sysfs("mlx5-ib", changes=dict(reversed(bare.items()))))
    assert [(adapter["kind"], adapter["driver"]) for adapter in facts(trace, "adapter")] == [("Mellanox", "")]


def test_host_facts_are_recorded_once_a_host():
    trace = run([*OPENMPI.launcher(4, hosts=2), OPENMPI.program("harness/hello.c")], hosts=2).trace
    assert len(facts(trace, "kernel")) == 2
    assert len([fact for fact in facts(trace, "limit") if fact["subject"] == "memlock"]) == 4


def test_a_failed_load_is_recorded_and_still_reported_to_the_program():
    result = faulty("load")
    failure = by_subject(result.trace, "load-failure")["libpsm2.so.99"]
    assert failure["error"] == result.stdout.splitlines()[0]


def test_a_missing_symbol_is_no_failed_load():
    result = faulty("look up")
    assert "undefined symbol: nothing" in result.stdout
    assert not [fact for fact in facts(result.trace, "load-failure") if "nothing" in fact["error"]]


@pytest.mark.parametrize(
    ("fault", "call", "argument"),
    [("/dev/xpmem", "open", "path=/dev/xpmem"), ("resolve", "getaddrinfo", "name=nowhere.invalid")],
)
def test_a_failed_system_call_is_tied_to_the_call_it_happened_in(fault, call, argument):
    (error,) = [error for error in faulty(fault).trace.why()["errors"] if error["call"] == call]
    assert (error["layer"], error["inside"]) == ("system", "MPI_Init")
    assert argument in error["arguments"]


def test_every_address_of_a_name_is_recorded_once():
    """The second is the start of the first."""
    setup = "printf '%s twins\\n' 192.0.2.21 192.0.2.2 >>/run/hosts; export RESOLV_MULTI=on"
    events = faulty("resolve twins", setup).trace.babeltrace()
    (listed,) = re.findall(r'topic = "resolve", subject = "twins", details = "(.*?)"', events)
    assert sorted(listed.split("\\n")) == ["address=192.0.2.2", "address=192.0.2.21"]


def test_ordinary_files_are_none_of_its_business():
    result = faulty("/no/such/file")
    assert "No such file or directory" in result.stdout
    assert "/no/such/file" not in result.trace.babeltrace()


@pytest.mark.unsanitized("it brings an allocator of its own")
@pytest.mark.parametrize("neighbour", ["libjemalloc.so.2", "libasan.so"])
def test_the_system_layer_is_safe_beside_an_allocator_and_ucx_hooks(neighbour):
    path = output("cc", f"-print-file-name={neighbour}").strip()
    if not os.path.exists(path):
        pytest.skip(f"{neighbour} is not installed")
    env = {"LD_PRELOAD": path, "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0", "UCX_MEM_EVENTS": "y"}
    trace = run([*MPICH.launcher(2), MPICH.program("causes/exchange.c"), 1 << 20, 4, "fork"], env=env).trace
    assert trace.operations()["MPI_Sendrecv"]["count"] == 8
    trace.assert_healthy()
