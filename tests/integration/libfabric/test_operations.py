"""Counts, bytes and completion times of libfabric's data operations."""

import math

import pytest
from harness import program, run
from harness.libfabric import failures, printed, scenario, stand_in

MS = 1_000_000
MILLION = 1_000_000
RXM = "tcp;ofi_rxm"
SENDS = "send sendv sendmsg senddata".split()
INJECTS = "inject injectdata".split()
ONE_SIDED = """write writev writemsg writedata read readv readmsg atomic atomicv atomicmsg fetch_atomic fetch_atomicv
    fetch_atomicmsg compare_atomic compare_atomicv compare_atomicmsg""".split()


def totals(trace, kind):
    """Count and bytes by name, without the calls that move nothing."""
    operations = trace.operations(kind).items()
    return {name: (op["count"], op["bytes"]) for name, op in operations if op["layer"] == "libfabric" and op["bytes"]}


@pytest.mark.parametrize("provider", ["shm", "tcp", "sockets"])
def test_every_form_of_message(provider, release):
    trace = scenario("messages", 5, 64, provider=provider, env=release).trace
    completed, injected = {}, {}
    for prefix in ("fi_", "fi_t"):
        completed |= {prefix + name: (5, 320) for name in [*SENDS, "recvv", "recvmsg"]} | {f"{prefix}recv": (20, 1280)}
        injected |= {prefix + name: (5, 320) for name in INJECTS}
    assert totals(trace, "call") == completed | injected
    assert totals(trace, "completion") == completed
    assert not any(op["estimated"] for op in trace.operations("completion").values())
    assert [path["bytes"] for path in trace.why()["paths"]] == [12 * 320]


@pytest.mark.parametrize("provider", ["shm", RXM])
def test_every_form_of_one_sided_operation(provider, release):
    trace = scenario("one_sided", 3, provider=provider, env=release).trace
    completed = {f"fi_{name}": (3, 24) for name in ONE_SIDED}
    injected = {f"fi_inject_{name}": (3, 24) for name in ("write", "writedata", "atomic")}
    assert totals(trace, "call") == completed | injected | {"fi_mr_reg": (1, 8)}
    assert totals(trace, "completion") == completed


@pytest.mark.parametrize("mode", ["profile", "full"])
def test_percentiles_agree_with_the_programs_own(mode):
    result = scenario("delayed", 200, provider="shm", env={"FABTRACE_MODE": mode})
    times = sorted(int(value) for key, value in printed(result).items() if key.startswith("time"))
    completion = result.trace.operations("completion")["fi_trecv"]
    assert (completion["count"], completion["bytes"], completion["estimated"]) == (200, 200 * 64, False)
    for key, share in (("p50_ns", 0.5), ("p99_ns", 0.99)):
        rank = math.ceil(share * len(times)) - 1
        # The program's clock readings lie outside the shim's, and it may be preempted in between.
        assert 0.95 * times[rank - 1] <= completion[key] <= 1.05 * times[rank + 1]
    assert result.trace.babeltrace()


@pytest.mark.parametrize(
    ("name", "provider", "expected"),
    [
        ("selective", "shm", {"fi_tsendmsg": 10, "fi_trecv": 20}),
        ("selective", RXM, {"fi_tsendmsg": 10, "fi_trecv": 20}),
        ("alias", "sockets", {"fi_tsend": 10, "fi_trecv": 11}),
        ("multi_receive", "shm", {"fi_send": 80, "fi_recvmsg": 80}),
        ("multi_receive", RXM, {"fi_send": 80, "fi_recvmsg": 80}),
        ("cancelled", "shm", {"fi_tsend": 10, "fi_trecv": 10}),
        ("cancelled", RXM, {"fi_tsend": 10, "fi_trecv": 10}),
        ("probes", RXM, {"fi_tsend": 10, "fi_trecv": 10}),
        ("shared_receiver", "sockets", {"fi_tsend": 10, "fi_trecv": 10}),
        ("scalable", "sockets", {"fi_tsend": 10, "fi_trecv": 10}),
        ("plain", "udp", {"fi_tsend": 10, "fi_trecv": 10}),
        ("threads", "shm", {"fi_tsend": 40, "fi_trecv": 40}),
    ],
)
def test_completions_go_to_their_own_posts(name, provider, expected, release):
    trace = scenario(name, 10, 64, provider=provider, env=release).trace
    completions = trace.operations("completion")
    assert {name: (op["count"], op["bytes"]) for name, op in completions.items()} == {
        name: (count, 64 * count) for name, count in expected.items()
    }
    assert not any(op["estimated"] or op["errors"] for op in completions.values())
    assert failures(trace.why()) == []


def test_a_counter_alone_times_sends(release):
    completion = scenario("counted", provider="shm", env=release).trace.operations("completion")["fi_tsend"]
    assert (completion["count"], completion["bytes"], completion["estimated"]) == (10, 640, False)
    assert completion["p50_ns"] >= 0.95 * MS


def test_a_queue_without_lengths_claims_no_bytes_received():
    completions = scenario("context_only", provider="shm").trace.operations("completion")
    assert {name: (op["count"], op["bytes"]) for name, op in completions.items()} == {
        "fi_tsend": (10, 640),
        "fi_trecv": (10, 0),
    }


def test_completions_out_of_order():
    completions = scenario("out_of_order", provider="shm").trace.operations("completion")
    assert completions["fi_trecv"]["p50_ns"] < 4 * MS < completions["fi_trecvv"]["p50_ns"]


def test_requests_with_one_context_are_counted_but_not_timed():
    completions = scenario("same_context", provider="shm").trace.operations("completion")
    for name in ("fi_trecv", "fi_trecvv"):
        assert (completions[name]["count"], completions[name]["max_ns"], completions[name]["estimated"]) == (10, 0, True)


def test_refused_posts_are_not_sends():
    result = scenario("back_pressure", 100, provider="shm")
    inject = result.trace.operations()["fi_tinject"]
    assert inject["bytes"] == 64 * int(printed(result)["accepted"])
    assert (inject["refused"], inject["errors"]) == (100, 0)


@pytest.mark.parametrize("count", [1000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_queue_errors_are_counted_in_a_small_trace(count, release):
    result = scenario("truncated", count, provider="shm", env=release)
    assert printed(result)["failed"] == str(count)
    (error,) = failures(result.trace.why())
    assert (error["call"], error["name"], error["count"]) == ("fi_cq_readerr", "FI_ETRUNC", count)
    assert any("poll_side" in frame or "truncated" in frame for frame in error["stack"])
    assert result.trace.operations("completion")["fi_trecv"]["errors"] == count
    assert sum(path.stat().st_size for path in result.trace.path.rglob("*.profile")) < 256 << 10


def test_event_queue_errors(release):
    connect = program("libfabric/connect.c", "-lfabric")
    result = run([connect, "192.0.2.1", 9], env={"FI_PROVIDER": "tcp", **release}, check=False)
    assert result.stdout == "error 111\n"
    errors = {(error["call"], error["name"]) for error in failures(result.trace.why())}
    assert errors == {("fi_eq_readerr", "FI_ECONNREFUSED"), ("connect", "ECONNREFUSED")}


@pytest.fixture(scope="module")
def unanswered():
    return scenario("unanswered", MILLION, provider="efa", env=stand_in("efa", silent=1))


@pytest.mark.unsanitized("ASan has a footprint of its own")
def test_a_million_completions_that_never_come_take_little_memory(unanswered):
    allowance = 4 << 20
    assert int(printed(unanswered)["grew_kib"]) << 10 <= 64 * MILLION + allowance


def test_a_million_completions_that_never_come_are_counted(unanswered):
    assert unanswered.trace.operations()["fi_trecv"]["count"] == MILLION + 1
    completion = unanswered.trace.operations("completion")["fi_trecv"]
    assert (completion["count"], completion["estimated"]) == (1, False)


def test_tables_that_are_larger_than_the_headers_know():
    result = scenario("newer", provider="efa", env=stand_in("efa"))
    assert (printed(result)["tagged_entry"], printed(result)["domain_entry"]) == ("42", "42")
    assert result.trace.operations("completion")["fi_tsend"]["count"] == 10
