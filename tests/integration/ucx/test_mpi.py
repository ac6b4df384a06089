"""MPI over UCX on hosts with no RDMA device: which transport carried the bytes, and the settings that choose it."""

import pytest
from harness import INTEL_MPI, MPICH, MPICH5, MVAPICH, OPENMPI, OPENMPI5, ROOT, program, run
from harness.sysfs import sysfs

PINGPONG = ROOT / "examples/xeon-phi/pingpong.c"
ROUNDS, SIZE = 4, 1 << 20
PAYLOAD = 2 * ROUNDS * SIZE

OVER_UCX = {
    "MPIR_CVAR_NOLOCAL": 1,
    "MPIR_CVAR_CH4_NETMOD": "ucx",
    "OMPI_MCA_pml": "ucx",
    "OMPI_MCA_pml_ucx_tls": "any",
    "OMPI_MCA_pml_ucx_devices": "any",
}


def job(mpi=MPICH, hosts=0, check=True, setup="", **env):
    """The ping-pong, followed by the kernel's own count of the IP bytes that this host sent."""
    command = [*mpi.launcher(2, hosts=hosts), mpi.program(PINGPONG), ROUNDS, SIZE]
    script = '"$@"; status=$?; nstat -asz IpExtOutOctets | awk "/Octets/ { print \\$2 }"; exit $status'
    return run(
        ["bash", "-c", script, "bash", *command], env={**OVER_UCX, **env}, hosts=hosts, check=check, setup=setup
    )


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.near_miss("bad-setting")
@pytest.mark.parametrize(
    "mpi, transports, label",
    [
        (MPICH, None, "UCX sysv+cma"),
        (MPICH, "tcp,self", "UCX tcp"),
        (MPICH, "^sm", "UCX tcp"),
        (MPICH, "posix,self", "UCX posix"),
        (MPICH, "tcp,cma,self", "UCX cma"),
        (MPICH, "rc,sm,self", "UCX sysv+cma"),
        (OPENMPI, "tcp,self", "UCX tcp"),
        long(MPICH, "sysv,tcp,self", "UCX tcp"),
        long(MPICH, "^tcp", "UCX sysv+cma"),
        long(OPENMPI, None, "UCX sysv+cma"),
        long(MPICH5, None, "UCX sysv+cma"),
        long(MPICH5, "tcp,self", "UCX tcp"),
        long(MPICH5, "tcp,cma,self", "UCX cma"),
        long(MPICH5, "sysv,tcp,self", "UCX sysv"),
        long(MVAPICH, "sm,self", "UCX sysv+cma"),
        long(OPENMPI5, "tcp,self", "UCX tcp"),
    ],
    ids=str,
)
def test_the_path_is_the_transport_that_carried_the_bytes(mpi, transports, label):
    result = job(mpi, **({"UCX_TLS": transports} if transports else {}))
    went_over_ip = int(result.stdout.split()[-1]) >= PAYLOAD
    path = result.trace.why()["paths"][0]
    assert path["fabric"] == ("tcp" if went_over_ip else "shm")
    assert (path["scope"], path["stack"][1], path["inferred"]) == ("within-host", label, False)
    assert PAYLOAD <= path["bytes"] < PAYLOAD + 4096
    if transports:
        assert path["decided_by"] == "setting" and f"UCX_TLS={transports}" in path["reason"]
    result.trace.assert_healthy()


@pytest.mark.long
def test_intel_mpi_reaches_ucx_through_libfabric():
    """Its mlx provider wants to see an adapter in sysfs, and then runs over UCX's shared memory."""
    trace = job(INTEL_MPI, setup=sysfs("mlx5-ib"), I_MPI_FABRICS="ofi", FI_PROVIDER="mlx", UCX_TLS="sm,self").trace
    path = trace.why()["paths"][0]
    assert (path["fabric"], path["stack"][1:]) == ("shm", ["libfabric mlx", "UCX sysv+cma"])


def test_every_transport_has_a_verdict():
    candidates = job(UCX_TLS="^posix").trace.why()["candidates"]
    verdicts = {candidate["name"]: candidate["verdict"] for candidate in candidates if candidate["layer"] == "ucx"}
    assert verdicts == {
        "self/memory0": "outranked",
        "tcp/lo": "outranked",
        "tcp/eth0": "outranked",
        "sysv/memory": "chosen",
        "cma/memory": "chosen",
        "posix/memory": "excluded",
        "ib": "absent",
    }


@pytest.mark.parametrize("mpi", [MPICH, long(MPICH5)], ids=str)
def test_tcp_to_another_host_is_between_hosts(mpi):
    trace = job(mpi, hosts=2, UCX_TLS="tcp,self", UCX_NET_DEVICES="eth0").trace
    (path,) = trace.why()["paths"]
    assert (path["fabric"], path["scope"], path["device"]) == ("tcp", "between-hosts", "eth0")
    trace.assert_healthy()


@pytest.mark.provokes("bad-setting")
@pytest.mark.parametrize(
    "env, severity, fix",
    [
        ({"UCX_TLS": "tpc,self"}, "error", "UCX_TLS=tcp,self?"),
        ({"UCX_TLS": "SM,tcp,self"}, "warning", "UCX_TLS=sm,tcp,self?"),
        ({"UCX_TLS": "rc"}, "error", "UCX_TLS=rc,tcp"),
        ({"UCX_TLS": "self"}, "error", "UCX_TLS=self,tcp"),
        ({"UCX_NET_DEVICES": "eht0"}, "warning", "UCX_NET_DEVICES=eth0?"),
        ({"UCX_NET_DEVICES": "mlx5_0:1", "UCX_TLS": "^sm"}, "error", "eth0"),
        ({"UCX_RNDV_SCHEME": "get_zcpy"}, "error", "UCX_RNDV_SCHEME=get_zcopy?"),
    ],
    ids=str,
)
def test_a_bad_value_is_named_with_the_nearest_good_one(env, severity, fix):
    finding = job(check=severity != "error", **env).trace.why()["findings"][0]
    name, value = next(iter(env.items()))
    assert (finding["cause"], finding["severity"], finding["confidence"]) == ("bad-setting", severity, "confirmed")
    assert f"{name}={value}" in finding["summary"] and fix in finding["fix"]


def test_a_value_from_ucx_conf_counts_too():
    script = f"echo UCX_TLS=tpc >ucx.conf; {program('ucx/operations.c', '-lucp')} tags"
    finding = run(script, check=False).trace.finding("bad-setting")
    assert "ucx.conf" in finding["summary"] and "UCX_TLS=tcp?" in finding["fix"]
