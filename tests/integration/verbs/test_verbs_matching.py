"""Completions are matched to the right posts, on the in-memory device."""

import errno

import pytest
from harness import program, run
from harness.facts import facts
from harness.rdma import efa_device, memory_device

PAUSE_NS = 200_000_000
DEPTH = 64


def scenario(name, check=True, **variables):
    scenarios = program("verbs/scenarios.c", "-libverbs", "-lmlx5")
    return run([scenarios, name], check=check, **memory_device(**variables)).trace


def test_unsignalled_requests_and_other_queue_pairs_lend_no_start():
    trace = scenario("unsignalled")
    completions = trace.operations("completion")["ibv_post_send"]
    by_opcode = {channel["name"]: channel for channel in completions["channels"]}
    write, read = by_opcode["RC RDMA_WRITE"], by_opcode["RC RDMA_READ"]
    assert (write["count"], write["bytes"], read["count"], read["bytes"]) == (1, 8, 1, 16)
    assert read["max_ns"] - write["max_ns"] >= PAUSE_NS * 0.9
    assert trace.why()["paths"][0]["bytes"] == 16 + 1024 + 8


def test_the_refused_rest_of_a_chain_is_not_counted():
    trace = scenario("full-queue")
    completions = trace.operations("completion")["ibv_post_send"]
    assert (completions["count"], completions["bytes"]) == (DEPTH + 1, DEPTH * 8 + 1024)
    why = trace.why()
    assert why["paths"][0]["bytes"] == DEPTH * 8 + 1024
    assert why["errors"] == []


def test_one_thread_posts_and_another_polls():
    trace = scenario("threads")
    assert trace.operations()["ibv_post_send"]["count"] == 20_000
    assert trace.operations("completion")["ibv_post_send"]["count"] == 20_000


def test_a_shared_queue_outlives_its_queue_pairs():
    receives = scenario("shared-queue").operations("completion")["ibv_post_srq_recv"]
    assert (receives["count"], receives["bytes"]) == (3, 300)


def test_a_reset_forgets_what_was_posted():
    trace = scenario("reset")
    receives = trace.operations("completion")["ibv_post_recv"]
    assert receives["count"] == 1
    assert receives["max_ns"] < PAUSE_NS


def test_flushes_are_tied_to_the_first_error():
    first, flushes = scenario("writes", check=False, FAIL_STATUS=10, FAIL_ABOVE=8).why()["errors"]
    assert (first["name"], first["count"]) == ("IBV_WC_REM_ACCESS_ERR", 1)
    for detail in ("vendor_error", "129", "qp", "lid 5", "RDMA_WRITE", "65536"):
        assert detail in str(first["arguments"])
    assert (flushes["name"], flushes["count"]) == ("IBV_WC_WR_FLUSH_ERR", 3)
    assert flushes["message"] == "flushed after IBV_WC_REM_ACCESS_ERR on the same queue pair"


def test_flushes_at_shutdown_are_no_error():
    trace = scenario("shut-down")
    assert [error["probing"] for error in trace.why()["errors"]] == [True]
    assert trace.operations("completion")["ibv_post_send"]["errors"] == 0


def test_repeated_registrations_are_counted():
    totals = facts(scenario("registrations"), "registrations")[-1]
    assert (totals["subject"], totals["count"], totals["repeated"]) == ("verbs", "101", "99")


def test_a_reregistration_has_the_regions_size_after_it():
    calls = scenario("reregistrations").operations()["ibv_rereg_mr"]
    assert (calls["count"], calls["bytes"], calls["errors"]) == (2, 2 * 1024, 0)


def test_a_failed_reregistration_is_named_by_errno_not_by_its_result():
    """The real library, over a provider that cannot do it."""
    command = [program("verbs/scenarios.c", "-libverbs", "-lmlx5"), "reregistrations"]
    traced = run(command, **efa_device())
    assert traced.stdout == run(command, traced=False, **efa_device()).stdout == f"-4 {errno.EOPNOTSUPP}\n" * 2
    (error,) = (error for error in traced.trace.why()["errors"] if error["layer"] == "verbs")
    assert (error["call"], error["name"], error["count"]) == ("ibv_rereg_mr", "EOPNOTSUPP", 2)


@pytest.mark.parametrize(("peer", "scope"), [(5, "within-host"), (6, "between-hosts")])
def test_the_peers_lid_decides_the_scope(peer, scope):
    (path,) = scenario("writes", PEER_LID=peer).why()["paths"]
    assert (path["scope"], path["device"], path["link"]) == (scope, "mlx5_0", "infiniband")


def test_a_disabled_layer_changes_nothing():
    assert scenario("threads", FABTRACE_LAYERS="mpi").runs() == []


def test_a_program_that_takes_the_rings_bypasses_the_layer():
    assert scenario("direct").why()["run"]["layers"]["verbs"] == "bypassed"


def test_the_oldest_symbol_versions_keep_their_own_structs():
    result = run([program("verbs/old_abi.c", "-libverbs")], **efa_device())
    assert result.stdout == "rdmap0s6\n"
    calls = result.trace.operations()
    assert calls["ibv_open_device"]["count"] == calls["ibv_alloc_pd"]["count"] == 1
