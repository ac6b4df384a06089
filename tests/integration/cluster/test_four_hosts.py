"""Eight ranks on four hosts, traced with the one-line usage."""

import csv
import re
import shlex
import shutil

import pytest
from harness import BUILD, OPENMPI, ROOT, SHIM, Trace, library, require, run, scratch
from harness.lttng import assert_same_run, lttng_session
from harness.sysfs import sysfs

HOSTS = ["node1", "node2", "node3", "node4"]
ROUND_BYTES = 1000
ROUNDS = 50


def ring(*options):
    return [*OPENMPI.launcher(8, hosts=4), *options, str(OPENMPI.program("cluster/ring.c")), str(ROUNDS)]


def calls(events, rank, name):
    return [event for event in events if (event["rank"], event["name"]) == (str(rank), name)]


@pytest.fixture(scope="module")
def traces():
    """One job, recorded to a shared folder and streamed to a relay on node1."""
    session = shlex.quote("set -e\n" + lttng_session("--set-url net://node1"))
    script = f"""
        set -e
        lttng-relayd --daemonize --output $PWD/relayed
        for host in {" ".join(HOSTS)}; do
            on-host $host {session} &
            echo 'export LTTNG_HOME=/run/tmp LTTNG_UST_REGISTER_TIMEOUT=10000' >/run/test-hosts/$host/profile
        done
        wait
        . /run/test-hosts/node1/profile
        LD_PRELOAD={SHIM} {shlex.join(ring())}
        for host in {" ".join(HOSTS)}; do on-host $host lttng -q destroy test & done
        wait
    """
    result = run(script, hosts=4, traced=False)
    return {"shared": result.trace, "relayed": Trace(result.folder / "relayed")}


@pytest.mark.parametrize("sink", ["shared", "relayed"])
def test_every_rank_is_traced(traces, sink):
    summary = traces[sink].why()["run"]
    assert (summary["ranks"], summary["ranks_traced"], summary["hosts"]) == (8, 8, 4)
    assert (summary["outcome"], summary["lost_events"]) == ("finished", 0)
    traces[sink].assert_healthy()
    traces[sink].babeltrace()


def test_the_relay_has_what_the_folder_has(traces):
    assert_same_run(traces["shared"], traces["relayed"])


def test_traffic_within_and_between_hosts_is_told_apart(traces):
    paths = {path["scope"]: path for path in traces["shared"].why()["paths"]}
    assert {scope: path["fabric"] for scope, path in paths.items()} == {"within-host": "shm", "between-hosts": "tcp"}
    assert paths["between-hosts"]["device"] == "eth0"
    half = 4 * ROUNDS * ROUND_BYTES
    assert [path["bytes"] for path in paths.values()] == [pytest.approx(half, rel=0.15)] * 2


def test_folders_copied_together_from_local_disks_are_one_run():
    gathered = scratch()
    copy = f"for host in {' '.join(HOSTS)}; do on-host $host cp -r /run/traces {gathered}/$host; done"
    run(f"LD_PRELOAD={SHIM} {shlex.join(ring())} && {copy}", hosts=4, traced=False, env={"FABTRACE_DIR": "/run/traces"})
    assert Trace(gathered).why()["run"]["ranks_traced"] == 8

    merged = scratch()
    for host in HOSTS[:3]:
        shutil.copytree(gathered / host, merged, dirs_exist_ok=True)
    summary = Trace(merged).why()["run"]
    assert (summary["ranks"], summary["ranks_traced"], summary["hosts"]) == (8, 6, 3)
    assert "6-7" in Trace(merged).text("why")


def test_one_host_set_up_differently_is_singled_out():
    port_down = {"class/infiniband/mlx5_0/ports/1/state": "1: DOWN"}
    setup = "\n".join(f"on-host {host} {sysfs('mlx5-ib', changes=port_down if host == 'node3' else {})}" for host in HOSTS)
    finding = run(ring(), hosts=4, setup=setup).trace.finding("port-driver")
    assert (finding["hosts"], finding["ranks"]) == ("node3", "4-5")


def test_hosts_with_wrong_clocks_are_aligned_on_the_programs_barriers():
    wrong_clock = ["-x", f"LD_PRELOAD={library('cluster/wrong_clock.c')}"]
    trace = run(ring(*wrong_clock), hosts=4, env={"FABTRACE_MODE": "full"}).trace
    clocks = trace.time()["clocks"]
    assert clocks["aligned_by"] == "barrier" and "aligned to within" in trace.text("time")

    wall_clocks = [int(seconds) for seconds in re.findall(r"alive_epoch_ns = (\d+)\d{9},", trace.babeltrace())]
    assert max(wall_clocks) - min(wall_clocks) > 250

    # No message may arrive before it was sent, by more than the stated uncertainty of its two hosts.
    events = list(csv.DictReader(trace.text("export", "--format", "csv", "--table", "events", "-o", "-").splitlines()))
    for rank in range(8):
        sent = [int(event["at_ns"]) for event in calls(events, rank, "MPI_Send")]
        arrived = [int(event["at_ns"]) + int(event["duration_ns"]) for event in calls(events, (rank + 1) % 8, "MPI_Wait")]
        assert len(sent) == len(arrived) == ROUNDS
        delays = [end - start for start, end in zip(sent, arrived)]
        assert -2 * clocks["uncertainty_ns"] <= min(delays) and max(delays) < 50e9


def test_the_site_guides_search_finds_a_job_on_tcp(traces):
    require("jq")
    site = scratch()
    shutil.copytree(traces["shared"], site / "someone")
    (recipe,) = re.findall(r"```\n(find [^`]*jq [^`]*)```", (ROOT / "docs/site.md").read_text())
    found = run(f"PATH={BUILD}:$PATH\n" + recipe.replace("/scratch/fabtrace", str(site)), traced=False).stdout
    assert [line.split("\t")[2] for line in found.splitlines()] == ["ring"]
