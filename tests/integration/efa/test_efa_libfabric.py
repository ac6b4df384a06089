"""The real libfabric efa provider, libibverbs and libefa, on a stand-in for the kernel driver and the adapter."""

import pytest
from harness import OPENMPI, run
from harness.libfabric import OVER_OFI
from harness.rdma import efa_device


def hello(provider, check=True, **variables):
    over_libfabric = [*OVER_OFI, "--mca", "mtl_ofi_provider_include", provider]
    command = [*OPENMPI.launcher(2), *over_libfabric, OPENMPI.program("harness/hello.c")]
    return run(command, check=check, **efa_device(FI_EFA_ENABLE_SHM_TRANSFER=0, **variables)).trace


@pytest.mark.near_miss("bad-autoselect")
def test_chosen():
    trace = hello("efa")
    why = trace.why()
    path = why["paths"][0]
    assert (path["fabric"], path["device"], path["stack"][1:]) == ("efa", "rdmap0s6", ["libfabric efa", "verbs SRD"])
    assert [error for error in why["errors"] if not error["probing"]] == []
    trace.assert_healthy()


def test_present_but_not_chosen():
    why = hello("tcp").why()
    assert (why["paths"][0]["fabric"], why["paths"][0]["decided_by"]) == ("tcp", "setting")
    (reason,) = [entry["reason"] for entry in why["why_not"] if entry["fabric"] == "efa"]
    assert "mtl_ofi_provider_include" in reason


@pytest.mark.unsanitized("Open MPI 4 crashes on the failed completion, traced or not")
@pytest.mark.provokes("efa-secgroup", real=False)
def test_a_peer_that_never_answers():
    first = hello("efa", check=False, EFA_STATUS=13).why()["findings"][0]
    assert (first["cause"], first["confidence"]) == ("efa-secgroup", "suspected")
