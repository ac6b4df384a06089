"""The table in docs/support.md. Each cell checks `why` against the runtime's own log or the kernel's byte counts."""

import re
from pathlib import Path

import pytest
from harness import INTEL_MPI, MPICH, MPICH5, MVAPICH, OPEN_MPIS, OPENMPI, OPENMPI5, require, run
from harness.applications import hpcc_folder

PINGPONG_BYTES = 2 * 20 * 65536
SITE_FILE = Path("/etc/openmpi/openmpi-mca-params.conf")

VERBOSE = {
    "OMPI_MCA_pml_base_verbose": 10,
    "OMPI_MCA_btl_base_verbose": 20,
    "OMPI_MCA_mtl_base_verbose": 10,
    "MPIR_CVAR_DEBUG_SUMMARY": 1,
    "I_MPI_DEBUG": 2,
    "UCX_LOG_LEVEL": "info",
}
OB1_TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}
CM_OFI = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "tcp"}
PML_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
NO_LOCAL = {"MPIR_CVAR_NOLOCAL": 1}
CH4_OFI = {**NO_LOCAL, "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}
INTEL_OFI = {"I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp"}
UCX_TCP = {"UCX_TLS": "tcp,self"}
UCX_SHM_LOG = r"tag\((sysv|posix)/memory"


def cell(mpi, name, settings, fabric, stack, log):
    marks = [pytest.mark.long] if mpi.package else []
    return pytest.param(mpi, settings, fabric, stack, log, id=f"{mpi}-{name}", marks=marks)


CELLS = [
    cell(OPENMPI, "shm", {}, "shm", "Open MPI ob1/vader", "Using vader btl for send"),
    cell(OPENMPI, "tcp", OB1_TCP, "tcp", "Open MPI ob1/tcp > sockets", "Using tcp btl for send"),
    cell(OPENMPI, "ofi", CM_OFI, "tcp", "Open MPI cm/ofi > libfabric tcp;ofi_rxm", "component cm selected"),
    cell(OPENMPI, "ucx-shm", PML_UCX, "shm", "Open MPI ucx > UCX", UCX_SHM_LOG),
    cell(OPENMPI, "ucx-tcp", PML_UCX | UCX_TCP, "tcp", "Open MPI ucx > UCX tcp", r"tag\(tcp/"),
    cell(OPENMPI5, "shm", {}, "shm", "Open MPI ob1/sm", "Using sm btl for send"),
    cell(OPENMPI5, "tcp", OB1_TCP, "tcp", "Open MPI ob1/tcp > sockets", "Using tcp btl for send"),
    cell(OPENMPI5, "ofi", CM_OFI, "tcp", "Open MPI cm/ofi > libfabric tcp", "component cm selected"),
    cell(OPENMPI5, "ucx-shm", PML_UCX, "shm", "Open MPI ucx > UCX", UCX_SHM_LOG),
    cell(OPENMPI5, "ucx-tcp", PML_UCX | UCX_TCP, "tcp", "Open MPI ucx > UCX tcp", r"tag\(tcp/"),
    cell(MPICH, "ucx-shm", {}, "shm", "MPICH ucx > UCX", UCX_SHM_LOG),
    cell(MPICH, "ucx-tcp", NO_LOCAL | UCX_TCP, "tcp", "MPICH ucx > UCX tcp", r"tag\(tcp/"),
    cell(MPICH5, "shm", {}, "shm", "MPICH", "UCX"),
    cell(MPICH5, "ofi", CH4_OFI, "tcp", "MPICH ofi > libfabric tcp", "provider: tcp"),
    cell(MPICH5, "ucx-shm", NO_LOCAL, "shm", "MPICH ucx > UCX", UCX_SHM_LOG),
    cell(MPICH5, "ucx-tcp", NO_LOCAL | UCX_TCP, "tcp", "MPICH ucx > UCX tcp", r"tag\(tcp/"),
    cell(MVAPICH, "shm", {}, "shm", "MVAPICH", "UCX"),
    cell(MVAPICH, "ofi", CH4_OFI, "tcp", "MVAPICH ofi > libfabric tcp", "provider: tcp"),
    cell(MVAPICH, "ucx-shm", NO_LOCAL | {"UCX_TLS": "sm,self"}, "shm", "MVAPICH ucx > UCX", UCX_SHM_LOG),
    cell(INTEL_MPI, "shm", {"I_MPI_FABRICS": "shm"}, "shm", "Intel MPI", "MPI startup"),
    cell(INTEL_MPI, "ofi", INTEL_OFI, "tcp", "Intel MPI > libfabric tcp", "libfabric provider: tcp"),
]


def counting_bytes(command):
    """The command, followed by the number of bytes that the host's interfaces have sent."""
    total = "awk '{ sum += $1 } END { print \"\\nwire\", sum }' /sys/class/net/*/statistics/tx_bytes"
    return ["bash", "-c", f'"$@" && {total}', "job", *command]


def wire_bytes(job):
    return int(re.search(r"^wire (\d+)", job.stdout, re.MULTILINE)[1])


def assert_path(job, fabric, stack):
    why = job.trace.why()
    path = why["paths"][0]
    assert (path["fabric"], path["scope"]) == (fabric, "within-host")
    assert " > ".join(path["stack"]).startswith(stack)
    assert {other["fabric"] for other in why["paths"]} <= {fabric, "self"}
    assert (wire_bytes(job) >= path["bytes"]) == (fabric == "tcp")
    # The two cores of a small machine are not the MPI's doing.
    assert {finding["cause"] for finding in why["findings"] if finding["severity"] != "note"} <= {"binding"}
    return path


@pytest.mark.parametrize(("mpi", "settings", "fabric", "stack", "log"), CELLS)
def test_path(mpi, settings, fabric, stack, log):
    job = run(counting_bytes([*mpi.launcher(2), mpi.program("mpi/pingpong.c")]), env=settings | VERBOSE)
    assert re.search(log, job.stdout + job.stderr)
    assert assert_path(job, fabric, stack)["bytes"] == pytest.approx(PINGPONG_BYTES, rel=0.02)


@pytest.mark.parametrize("mpi", OPEN_MPIS)
@pytest.mark.parametrize(
    "verbosity", [{}, {"OMPI_MCA_pml_base_verbose": 10, "OMPI_MCA_pml_ucx_verbose": 1}], ids=["quiet", "verbose"]
)
def test_open_mpis_reasons_are_captured_silently(mpi, verbosity):
    command = [*mpi.launcher(1), "--mca", "pml", "^v", "--mca", "mtl", "^ofi", mpi.program("mpi/pingpong.c")]
    traced, bare = run(command, env=verbosity), run(command, env=verbosity, traced=False)
    assert traced.stdout == bare.stdout
    assert re.sub(r":\d+]", "", traced.stderr) == re.sub(r":\d+]", "", bare.stderr)
    candidates = {entry["name"]: entry for entry in traced.trace.why()["candidates"] if entry["layer"] == "mpi"}
    assert candidates["pml/ob1"]["verdict"] == "chosen"
    assert candidates["pml/cm"]["verdict"] == "rejected"
    assert candidates["pml/ucx"]["verdict"] == "rejected"
    assert verbosity or "support level is none" in candidates["pml/ucx"]["reason"]


def test_exclusion_in_the_sites_file_is_given_with_its_line():
    why = run([*OPENMPI.launcher(2), OPENMPI.program("mpi/pingpong.c")]).trace.why()
    lines = SITE_FILE.read_text().splitlines()
    candidates = {entry["name"]: entry for entry in why["candidates"]}
    for name in ("pml/ucx", "mtl/ofi", "btl/openib"):
        number = next(number for number, line in enumerate(lines, 1) if line.startswith(f"{name[:3]} = ^"))
        assert candidates[name]["verdict"] == "excluded"
        assert f"{SITE_FILE}:{number}" in candidates[name]["reason"]
    assert (why["paths"][0]["decided_by"], why["paths"][0]["inferred"]) == ("priority", True)


def test_setting_that_decided_is_named():
    path = run([*OPENMPI.launcher(2), OPENMPI.program("mpi/pingpong.c")], env=OB1_TCP).trace.why()["paths"][0]
    assert (path["decided_by"], path["reason"]) == ("setting", "OMPI_MCA_btl=self,tcp")


OPEN_MPI_PATHS = [
    pytest.param({}, "shm", "Open MPI ob1/vader", id="shm"),
    pytest.param(OB1_TCP, "tcp", "Open MPI ob1/tcp", id="tcp", marks=pytest.mark.long),
    pytest.param(CM_OFI, "tcp", "Open MPI cm/ofi > libfabric tcp;ofi_rxm", id="ofi", marks=pytest.mark.long),
]


def netpipe(mpi, program, settings, fabric, stack):
    command = counting_bytes([*mpi.launcher(2), require(program), "-i", "-n", 3, "-u", 1 << 18])
    traced, bare = run(command, env=settings), run(command, env=settings, traced=False)
    assert "Integrity check passed" in traced.stderr
    assert (traced.folder / "np.out").read_text() == (bare.folder / "np.out").read_text()
    assert_path(traced, fabric, stack)


@pytest.mark.parametrize(("settings", "fabric", "stack"), OPEN_MPI_PATHS)
def test_netpipe_on_open_mpi(settings, fabric, stack):
    netpipe(OPENMPI, "NPopenmpi", settings, fabric, stack)


def test_netpipe_on_mpich():
    netpipe(MPICH, "NPmpich2", {}, "shm", "MPICH ucx > UCX")


def hpcc_results(job):
    lines = (job.folder / "hpccoutf.txt").read_text().splitlines()
    checks = r"Success=|HPL_(Rnorm|Anorm|Xnorm)|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess\w*_Errors="
    return [line for line in lines if re.match(checks, line)]


@pytest.mark.long
@pytest.mark.parametrize(("settings", "fabric", "stack"), OPEN_MPI_PATHS)
def test_hpcc(settings, fabric, stack):
    command = counting_bytes([*OPENMPI.launcher(2), require("hpcc")])
    traced = run(command, env=settings, cwd=hpcc_folder(200, 1, 2))
    bare = run(command, env=settings, cwd=hpcc_folder(200, 1, 2), traced=False)
    assert "Success=1" in hpcc_results(traced) and hpcc_results(traced) == hpcc_results(bare)
    assert_path(traced, fabric, stack)
    assert all(profile.stat().st_size <= 256 << 10 for profile in traced.trace.path.glob("*/*/*.profile"))
