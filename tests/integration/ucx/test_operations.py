"""UCP's operations on each release: exact counts and bytes, completion times, failures, and unchanged results."""

import pytest
from harness import MPICH5, MVAPICH, program, run

ROUNDS, SMALL, LARGE, THREADS, DELAY_NS = 20, 64, 1 << 20, 4, 30_000_000

RELEASES = [
    pytest.param(None, id="1.13"),
    pytest.param(MVAPICH, id="1.20", marks=pytest.mark.long),
    pytest.param(MPICH5, id="1.22", marks=pytest.mark.long),
]


@pytest.fixture(params=RELEASES)
def play(request):
    """Runs a scenario of operations.c on one release of UCX."""

    def play(scenario, traced=True, **env):
        if request.param:
            env["LD_LIBRARY_PATH"] = request.param.prefix / "lib"
        return run([program("ucx/operations.c", "-lucp"), scenario], env={"UCX_TLS": "sm", **env}, traced=traced, timeout=40)

    return play


def totals(trace, kind):
    return {name: (entry["count"], entry["bytes"]) for name, entry in trace.operations(kind).items()}


SMALLS = (ROUNDS, ROUNDS * SMALL)
TWICE = (2 * ROUNDS, 2 * ROUNDS * SMALL)
BOTH_SIZES = (2 * ROUNDS, ROUNDS * (SMALL + LARGE))
THREADED = (THREADS * ROUNDS**3, THREADS * ROUNDS**3 * SMALL)
COMPLETIONS = {
    "tags": {"ucp_tag_send_nbx": BOTH_SIZES, "ucp_tag_recv_nbx": BOTH_SIZES},
    "unexpected": {"ucp_tag_send_nbx": SMALLS, "ucp_tag_recv_nbx": SMALLS},
    "older_calls": {"ucp_tag_send_sync_nb": SMALLS, "ucp_tag_recv_nb": SMALLS},
    "datatypes": {"ucp_tag_send_nbx": TWICE, "ucp_tag_recv_nbx": TWICE},
    "active_messages": {"ucp_am_send_nbx": SMALLS},
    "streams": {"ucp_stream_send_nbx": SMALLS, "ucp_stream_recv_nbx": SMALLS},
    "remote_memory": {
        "ucp_put_nbx": SMALLS,
        "ucp_get_nbx": SMALLS,
        "ucp_atomic_op_nbx": (ROUNDS, ROUNDS * 8),
        "ucp_ep_flush_nbx": (ROUNDS, 0),
    },
    "abandoned": {"ucp_tag_send_sync_nbx": SMALLS, "ucp_tag_send_nbx": SMALLS, "ucp_tag_recv_nbx": SMALLS},
    "threads": {"ucp_tag_send_nbx": THREADED, "ucp_tag_recv_nbx": THREADED},
}


@pytest.mark.parametrize("scenario", COMPLETIONS)
def test_each_operation_completes_once_with_its_bytes(play, scenario):
    trace = play(scenario).trace
    assert totals(trace, "completion") == COMPLETIONS[scenario]
    (path,) = trace.why()["paths"]
    assert (path["fabric"], path["scope"], path["stack"]) == ("shm", "within-host", ["UCX sysv+cma"])
    trace.assert_healthy()


def test_latency_runs_from_post_to_completion(play):
    trace = play("late").trace
    assert trace.operations("completion")["ucp_tag_recv_nbx"]["p50_ns"] >= 0.97 * DELAY_NS
    assert trace.operations("call")["ucp_tag_recv_nbx"]["p50_ns"] < DELAY_NS / 10


def test_a_failed_request_is_an_error_with_its_name(play):
    (error,) = (error for error in play("truncated").trace.why()["errors"] if error["layer"] == "ucx")
    assert (error["call"], error["name"], error["count"]) == ("ucp_tag_recv_nbx", "UCS_ERR_MESSAGE_TRUNCATED", ROUNDS)
    assert error["stack"]


def test_a_lost_peer_reaches_both_the_trace_and_the_programs_handler(play):
    result = play("lost_peer", UCX_TLS="tcp", UCX_NET_DEVICES="eth0")
    assert f"{ROUNDS} callbacks" in result.stdout
    assert sum(error["count"] for error in result.trace.why()["errors"] if error["call"] == "ucp_err_handler") == ROUNDS


def test_a_client_is_counted_on_the_lanes_that_it_ends_up_with(play):
    (path,) = play("client", UCX_TLS="tcp").trace.why()["paths"]
    assert (path["fabric"], path["bytes"]) == ("tcp", ROUNDS**2 * SMALL)


def test_a_refused_client_has_errors_and_no_path(play, request):
    if request.node.callspec.id != "1.13":
        pytest.skip("untraced too, UCX 1.20 and 1.22 can hang instead of reporting the refusal")
    why = play("refused", UCX_TLS="tcp").trace.why()
    assert {"ucp_err_handler", "ucp_tag_send_nbx"} <= {error["call"] for error in why["errors"]}
    assert not why["paths"]


def test_large_messages_are_counted_on_the_lane_that_takes_them(play):
    paths = play("tags", UCX_TLS="tcp,cma").trace.why()["paths"]
    assert [(path["stack"], path["bytes"]) for path in paths] == [
        (["UCX cma"], ROUNDS * LARGE),
        (["UCX tcp", "sockets"], ROUNDS * SMALL),
    ]


@pytest.mark.parametrize("level", ["error", "warn", "diag", "info"])
def test_the_log_is_kept_and_prints_what_it_would_have(play, level):
    def messages(result):
        return [line.partition(" UCX ")[2].split()[:3] for line in result.stdout.splitlines() if "vfs" not in line]

    traced, bare = (play("unexpected", traced, UCX_TLS="sm,dc", UCX_LOG_LEVEL=level) for traced in (True, False))
    assert messages(traced) == messages(bare)
    events = traced.trace.babeltrace()
    assert "rdma_create_event_channel failed" in events and "is not available" in events


def test_a_disabled_layer_leaves_ucx_alone(play):
    result = play("tags", FABTRACE_LAYERS="mpi")
    assert f"{2 * ROUNDS} callbacks" in result.stdout
    assert not result.trace.runs()
