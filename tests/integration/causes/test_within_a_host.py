"""Causes that need nothing but one host's namespaces and limits."""

import os

import pytest
from harness import MPICH, OPENMPI, library, program, run
from harness.diagnosis import assert_no_finding, doctor, first_finding
from harness.libfabric import OVER_RXM
from harness.sysfs import sysfs

MIB = 1 << 20
CPUS = sorted(os.sched_getaffinity(0))
TCP = ["--mca", "btl", "self,tcp"]


def exchange(mpi=OPENMPI, ranks=2, size=8, rounds=1, *, options=(), wrapper=(), step=(), **job_options):
    command = [*mpi.launcher(ranks), *options, *wrapper, mpi.program("causes/exchange.c"), size, rounds, *step]
    return run(command, check=False, **job_options)


def shm_of(size: str) -> str:
    return f"mount -t tmpfs -o size={size} shm /dev/shm"


def in_shell(command: str) -> list[str]:
    """A wrapper that runs a shell command in each rank first."""
    return ["bash", "-c", f'{command}; exec "$@"', "wrapper"]


@pytest.mark.provokes("small-shm")
@pytest.mark.parametrize("mpi", [OPENMPI, MPICH], ids=str)
def test_shm_too_small_to_start(mpi):
    finding = first_finding(exchange(mpi, setup=shm_of("1m")).trace, "small-shm")
    assert finding["confidence"] == "confirmed"
    assert "--shm-size=" in finding["fix"]


@pytest.mark.provokes("small-shm")
@pytest.mark.long
def test_shm_that_fills_up_later_gives_a_bus_error():
    fill = ["run", "cat /dev/zero >>/dev/shm/filler 2>/dev/null; sleep 1.5"]
    options = ["--mca", "btl_vader_single_copy_mechanism", "none"]
    result = exchange(size=4 * MIB, rounds=4, options=options, step=fill, setup=shm_of("12m"))
    assert "Bus error" in result.stderr
    first_finding(result.trace, "small-shm", "error")


@pytest.mark.provokes("small-shm")
def test_a_shared_window_larger_than_shm():
    first_finding(exchange(MPICH, step=["window", 80 * MIB], setup=shm_of("64m")).trace, "small-shm", "error")


@pytest.mark.provokes("small-shm")
def test_a_read_only_shm():
    assert "cannot be written" in first_finding(exchange(MPICH, setup=shm_of("64m,ro")).trace, "small-shm")["summary"]


@pytest.mark.near_miss("small-shm")
def test_a_containers_shm_is_enough_for_two_ranks():
    exchange(size=MIB, setup=shm_of("64m")).check().trace.assert_healthy()


@pytest.mark.near_miss("small-shm")
@pytest.mark.long
def test_a_killed_rank_is_not_blamed_on_a_shm_with_room():
    assert_no_finding(exchange(step=["run", "kill -9 $PPID"], setup=shm_of("64m")).trace, "small-shm")


@pytest.mark.provokes("cma-blocked")
@pytest.mark.parametrize("mpi", [OPENMPI, MPICH], ids=str)
def test_seccomp_blocks_cma(mpi):
    trace = exchange(mpi, size=MIB, wrapper=[program("causes/deny.c"), "cma"]).trace
    finding = first_finding(trace, "cma-blocked")
    assert "seccomp" in finding["summary"]
    assert "EPERM" in finding["evidence"][0]


@pytest.mark.provokes("cma-blocked")
@pytest.mark.parametrize("transports", ["sysv,cma,self", "posix,self"])
def test_a_user_namespace_for_each_rank_blocks_cma(transports):
    trace = exchange(
        MPICH, size=MIB, wrapper=["unshare", "--user", "--map-current-user"], env={"UCX_TLS": transports}
    ).trace
    assert "user namespace" in first_finding(trace, "cma-blocked")["summary"]


@pytest.mark.near_miss("cma-blocked")
def test_a_filter_that_allows_cma():
    assert_no_finding(exchange(size=MIB, wrapper=[program("causes/deny.c"), "reboot"]).check().trace, "cma-blocked")


def forking(**env):
    guard = library("causes/fork_guard.c")
    return run([MPICH.program("causes/exchange.c"), 8, 1, "fork"], env={"LD_PRELOAD": guard, **env}, check=False)


@pytest.mark.provokes("fork", real=False)
def test_a_fork_that_a_provider_aborts():
    assert "RDMAV_FORK_SAFE=1" in first_finding(forking().trace, "fork", "error")["fix"]


@pytest.mark.near_miss("fork")
def test_a_fork_with_protection():
    assert_no_finding(forking(RDMAV_FORK_SAFE=1).check().trace, "fork")


@pytest.mark.provokes("binding")
@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_ranks_bound_to_one_cpu():
    finding = first_finding(exchange(wrapper=["taskset", "-c", CPUS[0]]).check().trace, "binding", "warning")
    assert (finding["ranks"], finding["confidence"]) == ("0-1", "confirmed")


@pytest.mark.near_miss("binding")
@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_a_cpu_for_each_rank():
    pin = in_shell(f"cpus=({CPUS[0]} {CPUS[1]}); taskset -pc ${{cpus[OMPI_COMM_WORLD_RANK]}} $$")
    assert_no_finding(exchange(wrapper=pin).check().trace, "binding")


@pytest.mark.provokes("binding")
@pytest.mark.skipif(os.cpu_count() > 16, reason="would start too many ranks")
def test_more_ranks_than_cpus_is_a_note_while_they_yield():
    trace = exchange(ranks=os.cpu_count() + 1).check().trace
    first_finding(trace, "binding", "note")
    trace.assert_healthy()


@pytest.mark.long
@pytest.mark.provokes("binding")
@pytest.mark.skipif(os.cpu_count() > 4, reason="would start too many ranks")
def test_more_spinning_ranks_than_cpus_is_a_warning():
    first_finding(exchange(MPICH, ranks=4 * os.cpu_count(), rounds=100).check().trace, "binding", "warning")


@pytest.mark.provokes("binding")
@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_threads_bound_to_one_cpu():
    trace = exchange(ranks=1, wrapper=["taskset", "-c", CPUS[0]], env={"OMP_NUM_THREADS": 2}).check().trace
    assert "slot:PE=2" in first_finding(trace, "binding")["fix"]


@pytest.mark.provokes("binding", real=False)
@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_a_cgroup_with_less_time_than_ranks():
    quota = {"cpu.max": "50000 100000", "cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000}
    trace = exchange(setup=sysfs(changes={f"fs/cgroup/{name}": text for name, text in quota.items()})).check().trace
    assert "the time of 0.5 CPUs" in first_finding(trace, "binding")["summary"]


@pytest.mark.provokes("exhaustion")
def test_descriptors_run_out():
    result = exchange(MPICH, wrapper=in_shell("ulimit -Sn 16"), env={"UCX_TLS": "tcp,self", "MPIR_CVAR_NOLOCAL": 1})
    finding = first_finding(result.trace, "exhaustion", "error")
    assert "the limit is 16" in finding["summary"]


def with_ports(count: int):
    options = [*TCP, "--mca", "btl_tcp_port_min_v4", 20000, "--mca", "btl_tcp_port_range_v4", count]
    return exchange(options=options, timeout=60)


@pytest.mark.provokes("exhaustion")
def test_ports_run_out():
    assert "btl_tcp_port_range_v4" in first_finding(with_ports(1).trace, "exhaustion")["summary"]


@pytest.mark.provokes("exhaustion")
def test_system_v_segments_run_out():
    result = exchange(MPICH, setup="echo 1 >/proc/sys/kernel/shmmni", env={"UCX_TLS": "sysv,self"})
    assert "System V" in first_finding(result.trace, "exhaustion")["summary"]


@pytest.mark.long
@pytest.mark.provokes("exhaustion")
def test_address_space_runs_out():
    result = exchange(MPICH, wrapper=in_shell("ulimit -v 1000000"), env={"UCX_MM_FIFO_SIZE": 1 << 24})
    assert "address space" in first_finding(result.trace, "exhaustion", "error")["summary"]


@pytest.mark.near_miss("exhaustion")
def test_a_port_in_use_is_passed_over():
    with_ports(2).check().trace.assert_healthy()


def with_xpmem(changes: dict):
    return exchange(
        ranks=1, env={"LD_PRELOAD": library("causes/empty.c", name="libxpmem.so.0")}, setup=sysfs(changes=changes)
    )


XPMEM_FILE = f"/usr/lib/modules/{os.uname().release}/extra/xpmem.ko"


@pytest.mark.provokes("xpmem", real=False)
def test_xpmem_unloaded_after_a_reboot():
    finding = first_finding(with_xpmem({XPMEM_FILE: ""}).trace, "xpmem", "warning")
    assert f"insmod {XPMEM_FILE.removeprefix('/usr')}" in finding["fix"]


@pytest.mark.provokes("xpmem", real=False)
def test_xpmem_closed_to_the_user():
    setup = sysfs(changes={"module/xpmem/version": "2.6.5", "/dev/xpmem": ""}) + "\nchmod 0 /dev/xpmem"
    without_privilege = ["setpriv", "--bounding-set", "-all", "--inh-caps", "-all", "--ambient-caps", "-all"]
    finding = first_finding(doctor(launcher=without_privilege, setup=setup), "xpmem", "warning")
    assert "mode 0000" in finding["summary"]


@pytest.mark.near_miss("xpmem")
def test_xpmem_in_order_or_never_installed():
    assert_no_finding(with_xpmem({"module/xpmem/version": "2.6.5", "/dev/xpmem": ""}).trace, "xpmem")
    with_xpmem({}).trace.assert_healthy()


@pytest.mark.provokes("gpu-visibility", real=False)
def test_several_mig_instances():
    trace = exchange(ranks=1, env={"CUDA_VISIBLE_DEVICES": "MIG-aa,MIG-bb,MIG-cc"}, setup=sysfs("nvidia")).trace
    assert "3 MIG instances" in first_finding(trace, "gpu-visibility", "warning")["summary"]


@pytest.mark.provokes("gpu-visibility", real=False)
def test_a_transfer_fails_between_ranks_that_each_have_only_their_own_gpu():
    first, second = (sysfs("nvidia", changes={f"/dev/nvidia{hidden}": None}) for hidden in (1, 0))
    wrapper = ["unshare", "--mount", *in_shell(f"if ((OMPI_COMM_WORLD_RANK)); then {second}; else {first}; fi")]
    invalid_size = -1
    result = exchange(
        size=invalid_size, wrapper=wrapper, env={"LD_PRELOAD": library("causes/empty.c", name="libcuda.so.1")}
    )
    assert "cannot see each other's GPUs" in first_finding(result.trace, "gpu-visibility", "warning")["summary"]


@pytest.mark.near_miss("gpu-visibility")
def test_one_mig_instance_for_each_rank():
    env = {"LD_PRELOAD": library("causes/empty.c", name="libcuda.so.1")}
    wrapper = in_shell("export CUDA_VISIBLE_DEVICES=MIG-$OMPI_COMM_WORLD_RANK")
    assert_no_finding(exchange(wrapper=wrapper, env=env, setup=sysfs("nvidia")).check().trace, "gpu-visibility")


@pytest.mark.provokes("noise")
def test_probing_in_a_healthy_run_is_noise():
    first_finding(exchange(MPICH).check().trace, "noise", "note")


@pytest.mark.near_miss("noise")
def test_the_same_errors_in_a_failed_run_are_not():
    result = exchange(options=OVER_RXM, env={"FI_PROVIDER": "verbs"})
    assert result.status != 0
    assert_no_finding(result.trace, "noise")
