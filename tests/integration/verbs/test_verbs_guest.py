"""Real programs on a real kernel device, Soft-RoCE: their results, their paths and their counts."""

import re

import pytest
from harness import run_in_guest

ITERATIONS = 20
READS = 500

QUICK = {
    "classic": f"traced pair ibv_rc_pingpong -g 1 -c -n {ITERATIONS}",
    "builders": f"traced pair ibv_rc_pingpong -g 1 -c -N -n {ITERATIONS}",
    "read": f"ib_read_lat -F -n {READS} & up; traced ib_read_lat -F -n {READS} 192.0.2.1 && wait $!",
    "rping": f"traced rping -s -C {ITERATIONS} & up; traced rping -c -V -C {ITERATIONS} -a 192.0.2.1 && wait $!",
}
LONG = {
    "events": f"traced pair ibv_rc_pingpong -g 1 -c -e -n {ITERATIONS}",
    "datagrams": f"traced pair ibv_ud_pingpong -g 1 -c -s 512 -n {ITERATIONS}",
    "shared queue": f"traced pair ibv_srq_pingpong -g 1 -q 4 -n {ITERATIONS}",
    "send": f"traced pair ib_send_lat -F -n {ITERATIONS}",
    "write": "traced pair ib_write_bw -F -s 1024 -n 200 --post_list 4 --cq-mod 4",
}


@pytest.fixture(scope="module")
def guest(request):
    return run_in_guest(QUICK | (LONG if request.config.getoption("--long") else {}))


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.near_miss("gid")
@pytest.mark.near_miss("memlock")
@pytest.mark.near_miss("mtu")
@pytest.mark.near_miss("no-ipoib")
@pytest.mark.parametrize("case", [*QUICK, *map(long, LONG)])
def test_traffic_is_seen_on_rxe0(guest, case):
    trace = guest[case].check().trace
    why = trace.why()
    (path,) = why["paths"]
    assert (path["fabric"], path["device"], path["link"], path["stack"]) == ("verbs", "rxe0", "roce", ["verbs"])
    assert path["scope"] == "within-host"
    assert why["run"]["layers"]["verbs"] == "traced"
    assert [(entry["name"], entry["verdict"]) for entry in why["candidates"]] == [("rxe0", "chosen")]
    assert [error for error in why["errors"] if not error["probing"]] == []
    trace.assert_healthy()


@pytest.mark.parametrize(
    ("case", "post", "size"),
    [
        ("classic", "ibv_post_send", 4096),
        ("builders", "ibv_wr_send", 4096),
        long("events", "ibv_post_send", 4096),
        long("datagrams", "ibv_post_send", 512),
        long("send", "ibv_post_send", 2),
    ],
)
def test_counts_equal_the_iterations(guest, case, post, size):
    trace = guest[case].trace
    assert "invalid data" not in guest[case].stdout
    calls, completions = trace.operations(), trace.operations("completion")
    assert (calls[post]["count"], calls[post]["bytes"]) == (2 * ITERATIONS, 2 * ITERATIONS * size)
    assert completions["ibv_post_recv"]["count"] == 2 * ITERATIONS
    if case != "send":  # ib_send_lat signals only some of its sends.
        assert completions[post]["count"] == 2 * ITERATIONS


@pytest.mark.long
def test_waits_on_a_completion_channel_are_timed(guest):
    assert guest["events"].trace.operations()["ibv_get_cq_event"]["total_ns"] > 0


@pytest.mark.long
def test_receives_from_a_shared_queue_complete(guest):
    assert guest["shared queue"].trace.operations("completion")["ibv_post_srq_recv"]["count"] >= 2 * ITERATIONS


@pytest.mark.long
def test_chains_with_one_signalled_write(guest):
    trace = guest["write"].trace
    assert trace.operations()["ibv_post_send"]["count"] == 200 / 4
    assert trace.operations("completion")["ibv_post_send"]["count"] == 200 / 4
    assert trace.why()["paths"][0]["bytes"] == 200 * 1024


def test_median_read_latency_agrees_with_the_programs_own(guest):
    typical_us = float(re.search(rf"^\s*2\s+{READS}\s+\S+\s+\S+\s+(\S+)", guest["read"].stdout, re.MULTILINE)[1])
    reads = guest["read"].trace.operations("completion")["ibv_post_send"]
    assert reads["count"] == READS
    assert reads["p50_ns"] / 1000 == pytest.approx(typical_us, rel=0.1)


def test_connection_manager_calls_and_events(guest):
    calls = guest["rping"].trace.operations()
    for name in ("rdma_resolve_addr", "rdma_resolve_route", "rdma_listen", "rdma_connect", "rdma_accept"):
        assert calls[name]["count"] == 1
    assert calls["RDMA_CM_EVENT_ESTABLISHED"]["count"] == 2


def test_state_changes_are_kept_with_their_attributes(guest):
    events = guest["classic"].trace.babeltrace()
    assert re.search(r"ibv_modify_qp.*state=RTR.*gid_index=1.*RoCE v2.*peer=192.0.2.1.*path_mtu=1024", events)
    assert re.search(r"state=ACTIVE.*link_layer=Ethernet.*active_mtu=1024", events)
