"""libfabric over real verbs, on Soft-RoCE."""

import shlex

import pytest
from harness import INTEL_MPI, run_in_guest
from harness.libfabric import OVER_OFI, candidates, causes, printed, ring, scenarios

PACKETS = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"


def counting_packets(command):
    return f"before=$(<{PACKETS}); {command} && echo packets $(($(<{PACKETS}) - before))"


def exchange(settings=""):
    return counting_packets(f"{settings} traced {scenarios()} plain 20")


@pytest.fixture(scope="module")
def guest():
    return run_in_guest({
        "pingpong": counting_packets("traced pair fi_pingpong -p verbs -e msg -S 1024 -I 20"),
        "hidden driver": "hide /etc/libibverbs.d; " + exchange(),
        "excluded": exchange("FI_PROVIDER=tcp"),
    })  # fmt: skip


@pytest.fixture(scope="module")
def more_guest():
    # Intel's libfabric has no provider built in, so it can be given tcp alone.
    library = INTEL_MPI.prefix / "lib"
    tcp_only = f"mkdir old; ln -s {library}/lib{{fabric.so.1,tcp-fi.so,rxm-fi.so}} old; "
    open_mpi = ring(*OVER_OFI, "--mca", "mtl_ofi_provider_include", "verbs;ofi_rxm,tcp;ofi_rxm", count=10)
    open_mpi = counting_packets("traced " + shlex.join(map(str, open_mpi)))
    return run_in_guest({
        "rxm": exchange(),
        "open mpi": open_mpi,
        "open mpi, hidden driver": "hide /etc/libibverbs.d; " + open_mpi,
        "stale path": tcp_only + exchange("LD_LIBRARY_PATH=$PWD/old FI_PROVIDER_PATH=$PWD/old"),
    })  # fmt: skip


def only_path(result):
    (path,) = result.check().trace.why()["paths"]
    assert (int(printed(result)["packets"]) > 0) == (path["fabric"] == "verbs")
    return path


def test_fi_pingpong(guest):
    path = only_path(guest["pingpong"])
    assert (path["fabric"], path["device"], path["link"]) == ("verbs", "rxe0", "roce")
    assert path["stack"][0] == "libfabric verbs" and path["stack"][1].startswith("verbs")
    sends = guest["pingpong"].trace.operations()["fi_send"]
    assert sends["count"] == 2 * 20
    guest["pingpong"].trace.assert_healthy()


def test_fallback_to_tcp(guest):
    path = only_path(guest["hidden driver"])
    assert (path["fabric"], path["decided_by"]) == ("tcp", "fallback")
    assert "verbs provider dropped out" in path["reason"]
    why = guest["hidden driver"].trace.why()
    assert candidates(why)["verbs"]["verdict"] == "rejected"
    assert causes(why)[0] == "missing-userlib"


def test_a_setting_that_leaves_verbs_out(guest):
    assert only_path(guest["excluded"])["decided_by"] == "setting"
    finding = guest["excluded"].trace.why()["findings"][0]
    assert finding["cause"] == "bad-setting" and "rxe0 is up" in finding["summary"]


@pytest.mark.long
def test_verbs_is_ranked_first(more_guest):
    path = only_path(more_guest["rxm"])
    assert (path["stack"][0], path["decided_by"], path["bytes"]) == ("libfabric verbs;ofi_rxm", "priority", 20 * 64)


@pytest.mark.long
def test_open_mpi(more_guest):
    path = only_path(more_guest["open mpi"])
    assert (path["fabric"], path["device"]) == ("verbs", "rxe0")
    assert "cm/ofi" in path["stack"][0] and path["stack"][1] == "libfabric verbs;ofi_rxm" and len(path["stack"]) == 3
    more_guest["open mpi"].trace.assert_healthy()


@pytest.mark.long
def test_open_mpi_falls_back(more_guest):
    result = more_guest["open mpi, hidden driver"]
    assert only_path(result)["decided_by"] == "fallback"
    assert causes(result.trace.why())[0] == "missing-userlib"


@pytest.mark.long
@pytest.mark.provokes("wrong-lib")
def test_a_real_libfabric_without_verbs(more_guest):
    path = only_path(more_guest["stale path"])
    assert path["decided_by"] == "fallback" and "built without" in path["reason"]
    assert causes(more_guest["stale path"].trace.why())[:2] == ["wrong-lib", "not-built"]
