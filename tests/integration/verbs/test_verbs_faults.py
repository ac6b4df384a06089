"""Real faults on Soft-RoCE: each shows the call that failed first, its error and its stack, and gets its cause."""

import pytest
from harness import MPICH, OPENMPI, library, run_in_guest

PINGPONG = "ibv_rc_pingpong -n 5"
WRITE = "ib_write_bw -F -n 50"
ENDLESS = "ib_write_bw -F -s 64 -n 999999"
PACKETS = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"
PROVIDER = "$(realpath /usr/lib/*/libibverbs/librxe-rdmav*.so)"

QUICK = {
    "memlock": f"ulimit -l 64; traced nobody {PINGPONG} -g 1 -s 1000000",
    "no device files": "hide /dev/infiniband; traced ibv_devinfo",
    "no driver file": "hide /etc/libibverbs.d; traced ibv_devinfo",
    "port down": "ip link set eth0 down; traced ib_send_lat",
    "empty gid": f"traced pair {PINGPONG} -g 5",
    "no address": "ip address flush dev eth0; traced rping -s -a 192.0.2.1",
    "mtu": f"traced {WRITE} -s 4096 & up; traced spoiled MTU {WRITE} -s 4096 192.0.2.1; wait",
}
LONG = {
    "no permission": "chmod 600 /dev/infiniband/*; traced nobody ibv_devinfo",
    "no rdma_cm permission": "chmod 600 /dev/infiniband/rdma_cm; traced nobody rping -s",
    "no provider": f"mount --bind /dev/null {PROVIDER}; traced ibv_devinfo",
    "no gid": f"traced pair {PINGPONG}",
    "no route": "ip address flush dev eth0; traced rping -c -a 192.0.2.1",
    "no listener": "traced rping -c -a 192.0.2.1",
    "port event": "traced stdbuf -oL ibv_asyncwatch >events & until grep -q FD events; do sleep 0.1; done;"
    "ip link set eth0 down; until grep -q PORT_ERR events; do sleep 0.1; done",
    "peer dies": f"{ENDLESS} & server=$!; up; start=$(<{PACKETS}); traced spoiled RETRY {ENDLESS} 192.0.2.1 &"
    f"until (($(<{PACKETS}) > start + 1000)); do sleep 0.1; done; kill -9 $server; wait $!",
    "receiver not ready": f"{WRITE} -s 64 & up; traced spoiled RETRY ib_send_bw -F -n 50 -s 64 192.0.2.1",
    "bad key": f"traced spoiled RKEY pair {WRITE} -s 64",
    "past the region": f"{WRITE} -s 64 & up; traced {WRITE} -s 65536 192.0.2.1",
    "short receive": f"traced {PINGPONG} -g 1 -s 64 & up; traced {PINGPONG} -g 1 192.0.2.1; wait",
}


@pytest.fixture(scope="module")
def guest(request):
    return run_in_guest(QUICK | (LONG if request.config.getoption("--long") else {}), timeout=60)


def case(name, *values, marks=()):
    return pytest.param(name, *values, id=name, marks=[*marks, *([pytest.mark.long] if name in LONG else [])])


def provoking(name, cause, text):
    return case(name, cause, text, marks=[pytest.mark.provokes(cause)])


@pytest.mark.parametrize(
    ("name", "cause", "text"),
    [
        provoking("memlock", "memlock", "64 KiB"),
        provoking("no device files", "no-devnode", "/dev/infiniband/uverbs0 is missing"),
        provoking("no permission", "no-devnode", "/dev/infiniband/uverbs0 is forbidden"),
        provoking("no rdma_cm permission", "no-devnode", "connection manager"),
        provoking("no driver file", "missing-userlib", "provider for rxe0"),
        provoking("no provider", "missing-userlib", "provider for rxe0"),
        provoking("port down", "port-driver", "ip link set eth0 up"),
        provoking("empty gid", "gid", "GID index 5 of rxe0:1 is empty. Use GID index 1"),
        provoking("no gid", "gid", "needs a GID"),
        provoking("no address", "no-ipoib", "dev eth0"),
        provoking("no route", "no-ipoib", "dev eth0"),
        provoking("mtu", "mtu", "512 and 1024"),
    ],
)
def test_the_cause_comes_first(guest, name, cause, text):
    findings = [finding for finding in guest[name].trace.why()["findings"] if finding["severity"] != "note"]
    assert {finding["cause"] for finding in findings} == {cause}
    first = findings[0]
    assert (first["severity"], first["confidence"]) == ("error", "confirmed")
    assert text in f"{first['summary']} {first['fix']}"
    assert first["evidence"]


@pytest.mark.parametrize(
    ("name", "call", "error"),
    [
        case("memlock", "ibv_reg_mr", "ENOMEM"),
        case("no permission", "ibv_open_device", "ENOENT"),  # After EACCES, libibverbs tries /dev/char.
        case("no rdma_cm permission", "rdma_create_event_channel", "ENOENT"),
        case("empty gid", "ibv_modify_qp", "EINVAL"),
        case("no gid", "ibv_modify_qp", "EINVAL"),
        case("no address", "rdma_bind_addr", "EADDRNOTAVAIL"),
        case("no route", "rdma_resolve_addr", "ENETUNREACH"),
        case("no listener", "rdma_get_cm_event", "RDMA_CM_EVENT_REJECTED"),
        case("port event", "ibv_get_async_event", "IBV_EVENT_PORT_ERR"),
        case("peer dies", "ibv_poll_cq", "IBV_WC_RETRY_EXC_ERR"),
        case("receiver not ready", "ibv_poll_cq", "IBV_WC_RNR_RETRY_EXC_ERR"),
        case("bad key", "ibv_poll_cq", "IBV_WC_REM_ACCESS_ERR"),
        case("past the region", "ibv_poll_cq", "IBV_WC_REM_ACCESS_ERR"),
        case("mtu", "ibv_poll_cq", "IBV_WC_REM_INV_REQ_ERR"),
        case("short receive", "ibv_poll_cq", "IBV_WC_LOC_QP_OP_ERR|IBV_WC_REM_OP_ERR"),
    ],
)
def test_the_first_failure_has_its_stack(guest, name, call, error):
    first = next(entry for entry in guest[name].trace.why()["errors"] if entry["layer"] != "system")
    assert first["call"] == call
    assert first["name"] in error.split("|")
    assert not first["probing"]
    assert len(first["stack"]) >= 2


@pytest.mark.near_miss("partition-route")
@pytest.mark.parametrize("name", [case(name) for name in ("peer dies", "bad key", "short receive", "no listener")])
def test_a_programs_own_fault_is_not_blamed_on_the_fabric(guest, name):
    guest[name].trace.assert_healthy()


@pytest.fixture(scope="module")
def under_mpi():
    no_datagrams = library("verbs/no_datagrams.c", "-Wl,--no-as-needed", "-libverbs")
    mpich = f"timeout 60 mpirun.mpich -n 2 {MPICH.program('harness/hello.c')}"
    openmpi = f"mpirun.openmpi -n 2 --oversubscribe --mca pml cm --mca mtl ofi {OPENMPI.program('harness/hello.c')}"
    any_provider = "OMPI_MCA_mtl_ofi_provider_exclude=shm,sockets,udp,ofi_rxd,net"
    return run_in_guest(
        {
            "no datagrams": f"LD_PRELOAD={no_datagrams} traced {mpich}",
            "memlock": "ulimit -l 64; traced nobody ucx_info -e -u t >log & until grep -q mpool log; do sleep 0.1; done",
            "no address": f"ip address flush dev eth0; ip link set lo up; {any_provider} traced {openmpi}",
        }
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        pytest.param("no datagrams", "bad-autoselect", marks=pytest.mark.provokes("bad-autoselect", real=False)),
        ("memlock", "memlock"),
        ("no address", "no-ipoib"),
    ],
)
def test_faults_under_another_layer(under_mpi, name, cause):
    assert under_mpi[name].trace.why()["findings"][0]["cause"] == cause, under_mpi[name].trace.text("why")
