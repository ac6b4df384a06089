"""Failures from public bug reports, set up again on test hosts. The expected causes are model-labelled."""

from dataclasses import dataclass, field

import pytest
from harness import INTEL_MPI, MPICH, MPICH5, OPENMPI, Mpi, run_in_guest, start
from harness.diagnosis import first_finding

pytestmark = pytest.mark.long

MIB = 1 << 20
HANG_S = 60
DOCKER_SHM = "mount -t tmpfs -o size=64m shm /dev/shm"


def on_both_hosts(command: str) -> str:
    return f'for k in 1 2; do on-host node$k "{command}"; done'


def second_network(name: str, address: str) -> str:
    return on_both_hosts(
        f"ip link add {name} up type bridge; ip link add port up master {name} type veth peer name other; "
        f"ip link set other up; ip address add {address} dev {name}"
    )


@dataclass(frozen=True)
class Case:
    cause: str
    mpi: Mpi
    launched_by: Mpi | None = None
    ranks: int = 2
    hosts: int = 0
    options: tuple = ()
    step: tuple = ()
    env: dict = field(default_factory=dict)
    setup: str = ""


CASES = {
    "pmodels/mpich/issues/4631": Case("small-shm", MPICH, step=("window", 80 * MIB), setup=DOCKER_SHM),
    "ai2cm/fv3core/pull/583": Case("small-shm", MPICH5, ranks=4, setup=DOCKER_SHM.replace("64m", "2m")),
    "moby/moby/pull/4981": Case("small-shm", INTEL_MPI, setup=DOCKER_SHM.replace("64m", "4m")),
    "rapidsai/ucx-py/issues/329": Case("bad-setting", MPICH, env={"UCX_TLS": "sockcm,cuda_copy,cuda_ipc"}),
    "open-mpi/ompi/issues/1501": Case("bad-setting", OPENMPI, hosts=2, options=("--mca", "btl", "vader,self")),
    "open-mpi/ompi/issues/1435": Case("bad-setting", OPENMPI, hosts=2, options=("--mca", "btl_tcp_if_include", "foo")),
    "Ramble-Project/ramble/pull/322": Case("bad-setting", INTEL_MPI, env={"I_MPI_FABRICS": "shm:tcp"}),
    "pmodels/mpich/issues/6547": Case(
        "bad-setting", MPICH5, env={"MPIR_CVAR_CH4_NETMOD": "ofi", "MPIR_CVAR_OFI_USE_PROVIDER": "sockets"}
    ),
    "pmodels/mpich/issues/6920": Case(
        "exhaustion", MPICH, ranks=4, options=("prlimit", "--nofile=28"), env={"UCX_TLS": "tcp", "MPIR_CVAR_NOLOCAL": 1}
    ),
    "open-mpi/ompi/issues/7130": Case(
        "exhaustion",
        OPENMPI,
        ranks=4,
        hosts=2,
        options=("--mca", "btl_tcp_port_min_v4", 8445, "--mca", "btl_tcp_port_range_v4", 1),
    ),
    "openucx/ucx/issues/4224": Case("cma-blocked", MPICH, options=("unshare", "--user", "--map-current-user")),
    "openucx/ucx/issues/9383": Case("wrong-iface", MPICH, hosts=2, setup=second_network("docker0", "172.17.0.1/16")),
    "bayesiancook/pbmpi/issues/1": Case(
        "wrong-iface", OPENMPI, hosts=2, setup=second_network("docker0", "172.17.0.1/16")
    ),
    "jbornschein/mpi4py-examples/issues/11": Case(
        "wrong-iface", OPENMPI, hosts=2, setup=second_network("wlan0", "169.254.140.1$k/16")
    ),
    "mpi4py/mpi4py/issues/280": Case("singleton", OPENMPI, launched_by=MPICH),
    "jtriley/StarCluster/issues/533": Case("singleton", MPICH, launched_by=OPENMPI, hosts=2),
    "UCL-ARC/pi_examples/issues/21": Case(
        "binding", OPENMPI, ranks=1, options=("taskset", "-c", 0), step=("threads", 2), env={"OMP_NUM_THREADS": 2}
    ),
    "open-mpi/ompi/issues/13009": Case("binding", OPENMPI, ranks=1, options=("taskset", "-c", 0), step=("threads", 4)),
}

UNPRIVILEGED = "setpriv --bounding-set -all --inh-caps -all"

# The cause, and a script for the Soft-RoCE guest.
GUEST_CASES = {
    "NVIDIA/nccl-tests/issues/206": (
        "memlock",
        f"ulimit -l 8192; traced {UNPRIVILEGED} ibv_rc_pingpong -g 1 -s 16000000",
    ),
    "ai4d-iasc/trixie/issues/81": (
        "memlock",
        f"ulimit -l unlimited; ulimit -Sl 64; traced timeout 30 {UNPRIVILEGED} MPICH",
    ),
    "SoftRoCE/rxe-dev/issues/49": (
        "missing-userlib",
        "mount --bind /dev/null $(realpath /usr/lib/*/libibverbs/librxe-rdmav*.so); traced ibv_devices",
    ),
    "SoftRoCE/rxe-dev/issues/65": ("missing-userlib", "hide /etc/libibverbs.d; traced timeout 20 rdma_server"),
    "SymbioticLab/Justitia/issues/3": ("gid", "traced pair ibv_rc_pingpong"),
    "openucx/ucx/pull/6215": ("no-devnode", "hide /dev/infiniband; traced ucx_info -e -u t"),
    "openucx/ucx/issues/9207": (
        "not-built",
        "hide /usr/lib/*/ucx; UCX_TLS=^sm traced pair ucx_perftest -t tag_lat -n 100 -w 10",
    ),
    # Last, since the module stays unloaded.
    "ovis-hpc/ldms/issues/127": ("no-devnode", "rmmod rdma_ucm; traced timeout 20 rping -s"),
}


def reproduce(case: Case):
    launcher = (case.launched_by or case.mpi).launcher(case.ranks, hosts=case.hosts)
    command = [*launcher, *case.options, case.mpi.program("causes/exchange.c"), 4 * MIB, 2, *case.step]
    with start(command, hosts=case.hosts, env=case.env, setup=case.setup) as job:
        try:
            return job.wait(HANG_S)
        except AssertionError:
            return job.kill()  # It hangs, as reported.


@pytest.mark.parametrize("report", CASES)
def test_the_first_finding_is_the_cause(report):
    first_finding(reproduce(CASES[report]).trace, CASES[report].cause)


@pytest.fixture(scope="module")
def guest():
    mpich = " ".join(map(str, [*MPICH.launcher(2), MPICH.program("causes/exchange.c"), 8, 1]))
    return run_in_guest({report: script.replace("MPICH", mpich) for report, (_, script) in GUEST_CASES.items()})


@pytest.mark.parametrize("report", GUEST_CASES)
def test_the_first_finding_is_the_cause_on_soft_roce(guest, report):
    first_finding(guest[report].trace, GUEST_CASES[report][0])
