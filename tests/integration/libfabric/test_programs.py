"""Real programs over libfabric, with the interfaces' own byte counters as the independent truth."""

import shlex

import pytest
from harness import INTEL_MPI, MPICH5, MVAPICH, OPEN_MPIS, run
from harness.libfabric import OVER_OFI, OVER_RXM, OVER_TCP, candidates, failures, printed, ring
from harness.rdma import efa_device

COUNT, SIZE = 40, 100_000
PAYLOAD = 2 * COUNT * SIZE


def with_counters(command, **options):
    """Run a command, and print how many bytes node1's interfaces sent meanwhile."""
    script = f"""{shlex.join(map(str, command))} || exit
        for name in lo eth0; do echo "$name $(</sys/class/net/$name/statistics/tx_bytes)"; done"""
    return run(script, **options)


@pytest.mark.parametrize(("provider", "endpoint"), [("tcp", "msg"), ("tcp;ofi_rxm", "rdm"), ("shm", "rdm")])
def test_fi_pingpong(provider, endpoint):
    command = f"fi_pingpong -p '{provider}' -e {endpoint} -S 1024 -I 50 -c"
    script = f"""{command} &
        until ss -Hltn | grep -q 47592; do sleep 0.05; done
        {command} 192.0.2.1 && wait $!"""
    result = run(script, env={"FABTRACE_RUN": "pingpong"})
    assert [line.split()[:3] for line in result.stdout.splitlines() if line.startswith("1k")] == [["1k", "50", "=50"]] * 2
    why = result.trace.why()
    (path,) = why["paths"]  # and so not the programs' own connection
    assert path["fabric"] == ("shm" if provider == "shm" else "tcp")
    assert path["stack"][0] == f"libfabric {provider}"
    assert 100 * 1024 <= path["bytes"] <= 100 * 1024 + 64  # and a word of farewell
    assert failures(why) == []
    result.trace.assert_healthy()


@pytest.mark.parametrize("mpi", OPEN_MPIS)
@pytest.mark.parametrize("hosts", [0, 2])
@pytest.mark.parametrize("options", [OVER_TCP, OVER_RXM], ids=["btl", "rxm"])
def test_open_mpi_over_tcp(mpi, hosts, options):
    result = with_counters(ring(*options, mpi=mpi, hosts=hosts, count=COUNT, size=SIZE), hosts=hosts)
    why = result.trace.why()
    (path,) = why["paths"]
    device, scope = ("eth0", "between-hosts") if hosts else ("lo", "within-host")
    assert (path["fabric"], path["scope"], path["device"], path["inferred"]) == ("tcp", scope, device, False)
    assert path["stack"][0].startswith("Open MPI") and path["stack"][-1] == "sockets"
    assert any(label.startswith("libfabric tcp") for label in path["stack"]) == (options is OVER_RXM)
    assert PAYLOAD <= path["bytes"] <= 1.01 * PAYLOAD

    counted = int(printed(result)[device]) * (2 if hosts else 1)  # node1 sent half
    assert path["bytes"] <= counted <= 1.1 * path["bytes"]
    assert failures(why) == []
    result.trace.assert_healthy()


def test_fi_provider_decides_for_open_mpi():
    options = [*OVER_OFI, "--mca", "mtl_ofi_provider_exclude", "shm"]
    (path,) = run(ring(*options), env={"FI_PROVIDER": "tcp"}).trace.why()["paths"]
    assert path["decided_by"] == "setting" and "FI_PROVIDER=tcp" in path["reason"]


OFI_NETMOD = {"MPIR_CVAR_CH4_NETMOD": "ofi", "MPIR_CVAR_NOLOCAL": 1}


@pytest.mark.long
@pytest.mark.parametrize(
    ("mpi", "settings", "provider"),
    [
        (MPICH5, OFI_NETMOD, "tcp"),
        (MPICH5, OFI_NETMOD, "sockets"),  # with scalable endpoints and a progress thread
        (MVAPICH, OFI_NETMOD, "tcp"),
        (INTEL_MPI, {"I_MPI_FABRICS": "ofi"}, "tcp"),  # through dlvsym
    ],
    ids=str,
)
def test_the_mpich_family(mpi, settings, provider):
    trace = run(ring(mpi=mpi, count=COUNT, size=SIZE), env={**settings, "FI_PROVIDER": provider}).trace
    why = trace.why()
    (path,) = why["paths"]
    assert (path["fabric"], path["decided_by"]) == ("tcp", "setting")
    assert PAYLOAD <= path["bytes"] <= 1.01 * PAYLOAD
    assert [name for name, entry in candidates(why).items() if entry["verdict"] == "chosen"][0].startswith(provider)
    completions = trace.operations("completion").values()
    assert sum(op["bytes"] for op in completions if op["layer"] == "libfabric") >= 2 * PAYLOAD


def test_efa_hands_peers_on_its_host_to_shared_memory():
    over_efa = [*OVER_OFI, "--mca", "mtl_ofi_provider_include", "efa"]
    (path,) = run(ring(*over_efa), **efa_device()).trace.why()["paths"]
    assert (path["fabric"], path["scope"]) == ("shm", "within-host")
    assert path["stack"][1:] == ["libfabric efa", "libfabric shm"]
