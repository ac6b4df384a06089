"""Builds and settings with which a job loses its fabric, or does not start, without any call failing for it."""

import pytest
from harness import INTEL_MPI, MPICH, OPENMPI, OPENMPI5, run
from harness.diagnosis import assert_no_finding, first_finding
from harness.libfabric import OVER_RXM
from harness.sysfs import sysfs


def trace_of(mpi, *options, hosts=0, **job_options):
    command = [*mpi.launcher(2, hosts=hosts), *options, mpi.program("causes/exchange.c"), 1 << 20, 2]
    return run(command, hosts=hosts, check=False, **job_options).trace


def infiniband() -> str:
    return f"{sysfs('mlx5-ib')}\non-host node2 {sysfs('mlx5-ib')}\n"


def open_mpi_without_fabrics(setup: str):
    components = "mkdir mca; cp -s /usr/lib/*/openmpi/lib/openmpi3/*.so mca; rm -f mca/*{ucx,uct,ofi,openib,psm}*"
    options = ["--mca", "mca_base_component_path", "mca", "--mca", "mca_base_param_files", "/dev/null"]
    return trace_of(OPENMPI, *options, hosts=2, setup=setup + components)


def ucx_without_modules(setup: str):
    return trace_of(
        MPICH, hosts=2, setup=setup + "for k in 1 2; do on-host node$k 'mount -t tmpfs none /usr/lib/*/ucx'; done"
    )


@pytest.mark.provokes("not-built", real=False)
@pytest.mark.parametrize(
    ("job", "words"), [(open_mpi_without_fabrics, "no transport for it"), (ucx_without_modules, "no verbs module")]
)
def test_a_build_without_verbs(job, words):
    assert words in first_finding(job(infiniband()), "not-built", "warning")["summary"]


@pytest.mark.long
@pytest.mark.near_miss("not-built")
@pytest.mark.parametrize("job", [open_mpi_without_fabrics, ucx_without_modules])
def test_the_same_build_where_there_is_no_device(job):
    job("").assert_healthy()


@pytest.mark.provokes("wrong-lib")
@pytest.mark.parametrize("other", ["/opt/other", "/usr/li"], ids=["elsewhere", "the start of the right name"])
def test_the_prefix_of_another_open_mpi(other):
    trace = trace_of(OPENMPI, "env", f"OPAL_PREFIX={other}", f"OPAL_LIBDIR={other}/lib", f"OPAL_PKGLIBDIR={other}/lib")
    assert f"OPAL_PREFIX={other} points to another" in first_finding(trace, "wrong-lib", "error")["summary"]


@pytest.mark.long
@pytest.mark.provokes("bad-setting")
@pytest.mark.parametrize(
    ("mpi", "options", "words"),
    [
        (INTEL_MPI, ["env", "I_MPI_FABRICS=shm"], "does not reach other hosts"),
        (INTEL_MPI, ["env", "FI_PROVIDER_PATH=/opt/none"], "none in FI_PROVIDER_PATH=/opt/none"),
        (OPENMPI, ["--mca", "btl_tcp_if_include", "eth0", "--mca", "btl_tcp_if_exclude", "lo"], "cannot both be set"),
    ],
    ids=["only shared memory", "no providers", "include and exclude"],
)
def test_valid_settings_that_leave_no_way(mpi, options, words):
    assert words in first_finding(trace_of(mpi, *options, hosts=2), "bad-setting", "error")["summary"]


@pytest.mark.long
@pytest.mark.near_miss("bad-setting")
def test_shared_memory_is_enough_on_one_host():
    assert_no_finding(trace_of(INTEL_MPI, env={"I_MPI_FABRICS": "shm"}), "bad-setting")


@pytest.mark.long
@pytest.mark.provokes("wrong-iface")
def test_a_host_with_only_loopback():
    why = trace_of(OPENMPI5, *OVER_RXM, setup="ip link delete eth0").why()
    assert "no network but lo" in first_finding(why, "wrong-iface")["summary"]
    assert all(finding["follows_from"] for finding in why["findings"] if finding["cause"] == "bad-setting")


@pytest.mark.long
@pytest.mark.provokes("cma-blocked")
def test_open_mpi_with_a_process_namespace_for_each_rank():
    assert (
        "process namespace" in first_finding(trace_of(OPENMPI, "unshare", "--pid", "--fork"), "cma-blocked")["summary"]
    )
