"""fabtrace doctor, alone and under launchers."""

import json

import pytest
from harness import ALL_MPIS, FABTRACE, OPENMPI, Trace, fabtrace, run_in_guest
from harness.diagnosis import doctor, first_finding, run_doctor
from harness.sysfs import sysfs


def results(document: dict) -> dict[str, str]:
    return {probe["layer"]: probe["result"] for probe in document["probes"]}


def test_a_plain_host_is_healthy_and_nothing_is_left_behind():
    result = run_doctor()
    assert result.stdout.startswith("What a job would get on testhost\n")
    assert "no device" in result.stdout
    assert "tcp;ofi_rxm on eth0" in result.stdout
    assert result.stdout.endswith("No fault found.\n")
    assert (result.stderr, list(result.folder.iterdir()), result.trace.runs()) == ("", [], [])


def test_a_saved_trace_gives_why_the_same_findings():
    result = run_doctor("--json", "-o", "what was [seen]", env={"FI_PROVIDER": "tpc"})
    document = json.loads(result.stdout)
    assert results(document)["libfabric"] == "no provider"
    assert "tcp" in first_finding(document, "bad-setting")["fix"]
    assert Trace(result.folder / "what was [seen]").why()["findings"] == document["findings"]


def test_a_host_without_the_libraries():
    hide = "for name in libibverbs.so.1 libfabric.so.1 libucp.so.0; do mount --bind /dev/null $(realpath /usr/lib/*/$name); done"
    assert set(results(doctor(setup=hide)).values()) == {"not installed"}


@pytest.mark.provokes("small-shm")
def test_a_containers_shm():
    first_finding(doctor(setup="mount -t tmpfs -o size=64m shm /dev/shm"), "small-shm", "warning")


@pytest.mark.long
def test_a_library_that_hangs_is_given_up_on():
    never_answers = "/sys/class/infiniband_verbs/abi_version"
    document = doctor("--timeout", 3, setup=f"{sysfs('mlx5-ib')}\nrm {never_answers}; mkfifo {never_answers}")
    assert "hung or crashed in ibv_get_device_list" in first_finding(document, "port-driver", "error")["summary"]


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_under_a_launcher_one_report_names_the_odd_host(mpi):
    setup = "echo export UCX_TLS=tcp >/run/test-hosts/node2/profile"
    result = run_doctor("--json", launcher=mpi.launcher(3, hosts=3), hosts=3, setup=setup)
    finding = first_finding(json.loads(result.stdout), "ranks-disagree", "warning")
    assert finding["hosts"] == "node2"
    assert finding["summary"] == "Here UCX_TLS is tcp, but on 2 other hosts it is unset."
    assert not list(result.folder.iterdir())


def test_under_srun():
    step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=2"
    launcher = [
        "bash",
        "-c",
        f'for n in 0 1; do on-host node$((n + 1)) {step} SLURM_PROCID=$n "$@" & done; wait',
        "srun",
    ]
    run = doctor(launcher=launcher, hosts=2)["run"]
    assert (run["hosts"], run["job"]) == (2, "7.0")


@pytest.mark.long
def test_hosts_without_a_shared_folder_each_report():
    setup = 'mkdir seen; on-host node2 mount -t tmpfs none "$PWD/seen"'
    result = run_doctor("-o", "seen", "--timeout", 5, launcher=OPENMPI.launcher(2, hosts=2), hosts=2, setup=setup)
    assert result.stdout.count("Only 1 of 2 ranks") == 2


def test_a_finding_shows_how_its_host_differs():
    down = sysfs("mlx5-ib", changes={"class/infiniband/mlx5_0/ports/1/state": "1: DOWN"})
    document = doctor(launcher=OPENMPI.launcher(2, hosts=2), hosts=2, setup=f"{sysfs('mlx5-ib')}\non-host node2 {down}")
    by_cause = {finding["cause"]: finding for finding in document["findings"]}
    assert by_cause["port-driver"]["hosts"] == "node2"
    assert any(
        "active RDMA ports is 0 for rank 1 (node2), and 1 for rank 0" in line
        for line in by_cause["port-driver"]["evidence"]
    )
    assert by_cause["ranks-disagree"]["follows_from"] == "port-driver"


@pytest.mark.parametrize(
    ("options", "message"), [(["--timeout", "0"], "--timeout"), (["-o", "/proc/none"], "cannot write to /proc/none")]
)
def test_a_wrong_call(options, message):
    assert message in fabtrace("doctor", *options, status=2).stderr


@pytest.fixture(scope="module")
def guest():
    command = f"{FABTRACE} doctor --json --timeout 100"
    without_privilege = f"setpriv --bounding-set -all --inh-caps -all {command}"
    return run_in_guest({"healthy": command, "memlock": f"ulimit -l 64; {without_privilege}"})


@pytest.mark.long
def test_real_verbs(guest):
    document = json.loads(guest["healthy"].check().stdout)
    assert results(document)["verbs"] == "rxe0 works"
    assert results(document)["libfabric"] == "verbs;ofi_rxm on rxe0"
    assert not [finding for finding in document["findings"] if finding["severity"] != "note"]


@pytest.mark.provokes("memlock")
@pytest.mark.long
def test_a_low_memlock_limit(guest):
    first_finding(json.loads(guest["memlock"].check().stdout), "memlock")
