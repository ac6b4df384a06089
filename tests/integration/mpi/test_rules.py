"""The causes that lie in an MPI's own settings and choices, each provoked for real, and their near misses."""

import pytest
from harness import MPICH, MPICH5, OPEN_MPIS, OPENMPI, OPENMPI5, run, scratch
from harness.sysfs import sysfs

LONG = pytest.mark.long


def mca(**settings):
    return [word for name, value in settings.items() for word in ("--mca", name, value)]


def pingpong(mpi, *options, ranks=2, hosts=0, **more):
    command = [*mpi.launcher(ranks, hosts=hosts), *options, mpi.program("mpi/pingpong.c")]
    return run(command, hosts=hosts, check=False, **more)


def worst_finding(job):
    findings = job.trace.why()["findings"]
    assert findings, job.stderr
    return findings[0]


@pytest.mark.provokes("bad-setting")
@pytest.mark.parametrize("mpi", OPEN_MPIS)
@pytest.mark.parametrize(
    ("settings", "summary", "fix"),
    [
        ({"btl": "self,tpc"}, 'Did you mean "tcp"?', "OMPI_MCA_btl=self,tcp"),
        ({"pml": "ucx"}, "pml_ucx_tls", "--mca pml_ucx_tls any"),
        pytest.param({"pml": "yalla"}, "has or can load", "Leave OMPI_MCA_pml unset", marks=LONG),
        pytest.param({"btl": "^opnib,ofi"}, 'Did you mean "openib"?', "^openib,ofi", marks=LONG),
        pytest.param({"btl": "^uct,^ofi"}, "a ^ after its start", "one ^", marks=LONG),
        pytest.param({"pml": "cm", "mtl": "ofi", "mtl_ofi_provider_include": "tpc"}, '"tcp"?', "include=tcp", marks=LONG),
        pytest.param({"pml": "cm", "mtl": "^ofi"}, "needs an mtl", "--mca mtl ofi", marks=LONG),
        pytest.param({"pml": "ob1", "btl": "self"}, "leaves out tcp", "--mca btl self,tcp", marks=LONG),
        pytest.param({"pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": "eht0"}, '"eth0"?', "include=eth0", marks=LONG),
    ],
    ids=lambda value: ",".join(map("=".join, value.items())) if isinstance(value, dict) else "",
)
def test_bad_open_mpi_setting(mpi, settings, summary, fix):
    # Open MPI 5's launcher can hang when one rank fails in MPI_Init while another is starting.
    ranks = 2 if settings.get("pml") == "ob1" else 1
    finding = worst_finding(pingpong(mpi, *mca(**settings), ranks=ranks))
    assert (finding["cause"], finding["confidence"]) == ("bad-setting", "confirmed")
    assert summary in finding["summary"] and fix in finding["fix"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"env": {"FI_PROVIDER": "tpc"}}, "bad-setting"),
        ({"env": {"FI_PROVIDER": "verbs"}, "setup": sysfs("mlx5-ib", changes={"/dev/infiniband": None})}, "no-devnode"),
    ],
    ids=["another setting", "broken hardware"],
)
def test_any_fault_explains_a_forced_pml_that_fails(options, cause):
    findings = pingpong(OPENMPI, *mca(pml="cm", mtl="ofi"), ranks=1, **options).trace.why()["findings"]
    (pml,) = [finding for finding in findings if "leaves no pml that works" in finding["summary"]]
    assert findings[0] is not pml and findings[0]["cause"] == pml["follows_from"] == cause


def test_a_value_in_a_fix_is_one_word_for_the_shell():
    finding = worst_finding(pingpong(OPENMPI, ranks=1, env={"FI_PROVIDR": "tcp;ofi_rxm"}))
    assert finding["fix"] == "Set FI_PROVIDER='tcp;ofi_rxm' instead."


@pytest.mark.provokes("bad-setting")
def test_bad_line_of_a_parameter_file_is_named():
    home = scratch()
    (home / ".openmpi").mkdir()
    (home / ".openmpi/mca-params.conf").write_text("# mine\nbtl = self,vadr\n")
    finding = worst_finding(pingpong(OPENMPI, cwd=home))
    assert finding["cause"] == "bad-setting" and "mca-params.conf:2" in finding["summary"]
    assert "line 2" in finding["fix"] and "self,vader" in finding["fix"]


@pytest.mark.provokes("bad-setting", real=False)
def test_default_exclusions_leave_an_active_port_unused():
    setup = "\n".join(f"on-host node{number} {sysfs('mlx5-ib')}" for number in (1, 2))
    why = pingpong(OPENMPI, hosts=2, setup=setup).check().trace.why()
    finding = why["findings"][0]
    assert (finding["cause"], finding["severity"]) == ("bad-setting", "warning")
    assert any("openmpi-mca-params.conf:" in line for line in finding["evidence"])
    assert (why["paths"][0]["fabric"], why["paths"][0]["decided_by"]) == ("tcp", "setting")


@pytest.mark.provokes("bad-setting")
@pytest.mark.parametrize(
    ("mpi", "value", "words"), [(MPICH, "ofi", "ch4:ucx"), pytest.param(MPICH5, "uxc", '"ucx"?', marks=LONG)], ids=str
)
def test_bad_netmod(mpi, value, words):
    finding = worst_finding(pingpong(mpi, env={"MPIR_CVAR_CH4_NETMOD": value}))
    assert finding["cause"] == "bad-setting" and words in finding["summary"] + finding["evidence"][0]


@pytest.mark.provokes("bad-setting")
@pytest.mark.long
@pytest.mark.parametrize(
    ("mpi", "name", "fix"),
    [
        (MPICH5, "MPIR_CVAR_OFI_USE_PROVIDER", "FI_PROVIDER"),
        (OPENMPI5, "OMPI_MCA_btl_openib_if_include", "UCX_NET_DEVICES"),
    ],
    ids=str,
)
def test_retired_setting(mpi, name, fix):
    finding = worst_finding(pingpong(mpi, env={name: "sockets"}))
    assert finding["cause"] == "bad-setting" and f"ignores {name}" in finding["summary"] and fix in finding["fix"]


@pytest.mark.near_miss("bad-setting")
@pytest.mark.near_miss("ranks-disagree")
def test_exclusions_and_tcp_are_healthy_without_rdma():
    options = mca(btl="^openib,ofi,uct,ugni", btl_tcp_if_include="eth0")
    pingpong(OPENMPI, *options, hosts=2).check().trace.assert_healthy()


@pytest.mark.provokes("singleton")
def test_mpich_program_under_open_mpis_launcher():
    job = run([*OPENMPI.launcher(2), MPICH.program("mpi/pingpong.c")])
    assert job.stdout.count("0 of 1") == 2
    finding = worst_finding(job)
    assert (finding["cause"], finding["confidence"], finding["ranks"]) == ("singleton", "confirmed", "0-1")
    assert "MPICH" in finding["fix"]


@pytest.mark.provokes("singleton")
@pytest.mark.long
def test_open_mpi_program_under_hydra():
    job = run([*MPICH.launcher(2), OPENMPI.program("mpi/pingpong.c")])
    assert job.stdout.count("0 of 1") == 2
    assert worst_finding(job)["cause"] == "singleton"


@pytest.mark.near_miss("singleton")
def test_one_rank_launched_inside_a_larger_step():
    pingpong(MPICH, ranks=1, env={"SLURM_STEP_NUM_TASKS": 4}).check().trace.assert_healthy()


@pytest.mark.provokes("ranks-disagree")
def test_one_rank_has_another_pml():
    program = OPENMPI.program("mpi/pingpong.c")
    odd = ["env", "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", program]
    finding = worst_finding(run([*OPENMPI.launcher(2), program, ":", "-n", 1, *odd], check=False))
    assert (finding["cause"], finding["severity"], finding["ranks"]) == ("ranks-disagree", "error", "2")
    assert any("OMPI_MCA_pml=ucx" in line for line in finding["evidence"])


@pytest.mark.provokes("ranks-disagree")
@pytest.mark.long
def test_one_rank_has_another_provider():
    program = OPENMPI.program("mpi/pingpong.c")
    command = [*OPENMPI.launcher(2), *mca(pml="cm", mtl="ofi", mtl_ofi_provider_include="tcp"), program]
    odd = ["env", "OMPI_MCA_mtl_ofi_provider_include=sockets", program]
    finding = worst_finding(run(["timeout", 10, *command, ":", "-n", 1, *odd], check=False))
    assert (finding["cause"], finding["ranks"]) == ("ranks-disagree", "2")
    assert "provider is sockets" in finding["summary"]
