"""The test hosts and the guest keep the promises that other tests rely on."""

from pathlib import Path

import pytest
from harness import ALL_MPIS, run, run_in_guest, start


def test_a_job_has_no_route_out():
    assert run(["ip", "route"], traced=False).stdout.split()[::9] == ["192.0.2.0/24"]


def test_killing_a_job_ends_all_it_started():
    with start("setsid sleep 100 & echo ready; wait", traced=False) as job:
        job.wait_for_output("ready")
        pids = job.pids()
    assert not [pid for pid in pids if Path(f"/proc/{pid}").exists()]


def test_the_launch_agent_clears_the_environment():
    result = run("on-host node2 'echo $HOSTNAME ${PLANTED-cleared}'", env={"PLANTED": 1}, hosts=2, traced=False)
    assert result.stdout == "node2 cleared\n"


@pytest.mark.long
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_ranks_spread_over_hosts(mpi):
    command = [*mpi.launcher(2, hosts=2), mpi.program("cluster/where.c")]
    result = run(command, hosts=2, traced=False, timeout=40)
    assert sorted(result.stdout.splitlines()) == ["0 node1 -", "1 node2 -"]


@pytest.mark.long
def test_guest_faults_are_undone_between_cases():
    results = run_in_guest(
        {
            "broken": "hide /etc/libibverbs.d; ip address flush dev eth0; ip link set eth0 down; ibv_devinfo",
            "spoiled": "spoiled RKEY pair ib_write_bw -F",
            "whole": "pair ibv_rc_pingpong -g 1 -n 10",
        }
    )
    assert "No IB devices found" in results["broken"].stderr
    assert "Failed status 10" in results["spoiled"].stderr
    results["whole"].check()
