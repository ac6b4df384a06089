"""Programs with a planted cause get that cause first, and its time within 10%."""

import re

import pytest
from harness import OPENMPI, program, run, run_in_guest
from harness.planted import plant, read_planted, timed

WITHIN = 0.1
OVER_TCP = ("--mca", "btl", "self,tcp")
SLOW_NODE3 = """
    shape='root tbf rate 32mbit burst 4kb latency 2s'
    on-host node3 tc qdisc add dev eth0 $shape
    nsenter --net=/proc/1/ns/net tc qdisc add dev to-node3 $shape
"""


def causes(trace, severities=("error", "warning")) -> list[str]:
    return [finding["cause"] for finding in trace.time()["findings"] if finding["severity"] in severities]


@pytest.mark.provokes("straggler")
@pytest.mark.parametrize("mode", ["profile", "full"])
@timed
def test_late_rank(mode):
    planted = plant("late_rank", 4, 2, mode=mode)
    first = planted.trace.why()["findings"][0]
    assert (first["cause"], first["severity"], first["ranks"]) == ("straggler", "warning", "2")
    time = planted.trace.time()
    assert time["headline"].startswith("It is a slow rank.")
    (straggler,) = time["stragglers"]
    assert (straggler["rank"], straggler["host"], straggler["call"]) == (2, "testhost", "MPI_Allreduce")
    assert "planted.c" in straggler["site"]
    assert straggler["estimated"] == (mode == "profile")
    assert straggler["cost_ns"] == pytest.approx(3 * planted.ns[2], rel=WITHIN)


@timed
def test_waiting_down_a_chain_is_charged_to_its_start():
    planted = plant("chain", 4)
    (straggler,) = planted.trace.time()["stragglers"]
    assert (straggler["rank"], straggler["call"]) == (0, "MPI_Recv")
    assert straggler["cost_ns"] == pytest.approx(3 * planted.ns[0], rel=WITHIN)


@timed
def test_a_rank_is_compared_only_with_those_it_works_with():
    planted = plant("two_teams", 4)
    (straggler,) = planted.trace.time()["stragglers"]
    assert straggler["rank"] == 0
    assert straggler["cost_ns"] == pytest.approx(planted.ns[0], rel=WITHIN)


@timed
def test_slow_host():
    planted = plant("late_half", 4, hosts=2)
    finding = planted.trace.finding("straggler")
    assert (finding["ranks"], finding["hosts"]) == ("2-3", "node2")
    assert "node2" in finding["summary"]
    cost = sum(straggler["cost_ns"] for straggler in planted.trace.time()["stragglers"])
    assert cost == pytest.approx(planted.ns[2] + planted.ns[3], rel=WITHIN)


@timed
def test_a_different_late_rank_each_step_is_imbalance():
    planted = plant("late_in_turn", 4)
    time = planted.trace.time()
    assert time["stragglers"] == []
    assert planted.trace.finding("straggler")["ranks"] == ""
    assert time["attribution"]["waiting_ns"] > 3 * sum(planted.ns.values()) * (1 - WITHIN)


@pytest.mark.near_miss("straggler")
@timed
def test_balanced_and_healthy():
    planted = plant("balanced", 2)
    planted.trace.assert_healthy()
    time = planted.trace.time()
    assert time["headline"].startswith("It is your code")
    assert time["stragglers"] == []
    assert time["attribution"]["compute_ns"] == pytest.approx(sum(planted.ns.values()), rel=WITHIN)


@pytest.mark.near_miss("straggler")
@timed
def test_work_that_nobody_waits_for_makes_no_straggler():
    assert plant("work_after_the_last_call", 2).trace.time()["stragglers"] == []


@pytest.mark.long
@pytest.mark.near_miss("straggler")
def test_preempted_polls_make_no_straggler():
    """A timed poll that loses the CPU is scaled up with the sample. That is chance, so one launch in four may show it."""
    command = ["taskset", "-c", "0", *OPENMPI.launcher(2, yielding=False), OPENMPI.program("time/planted.c"), "idle_polls"]
    assert sum(bool(run(command).trace.time()["stragglers"]) for _ in range(4)) <= 1


@pytest.mark.long
@timed
def test_a_rank_that_shares_its_cpu_is_not_told_to_do_less():
    burn = [OPENMPI.program("time/planted.c"), "burn"]
    crowded = ["taskset", "-c", "0", "bash", "-c", 'for _ in 1 2 3; do timeout 20 yes &>/dev/null & done; exec "$@"', "-"]
    command = [*OPENMPI.launcher(1), *crowded, *burn, ":", "-n", 1, "taskset", "-c", "1", *burn]
    finding = run(command).trace.finding("straggler")
    assert finding["ranks"] == "0" and finding["fix"].startswith("Give the late ranks CPUs of their own")
    assert any("waiting for a CPU" in line for line in finding["evidence"])


@pytest.mark.provokes("degraded-link")
@timed
def test_slow_link():
    planted = plant("every_pair", 4, 2, options=OVER_TCP, hosts=4, setup=SLOW_NODE3)
    first = planted.trace.why()["findings"][0]
    assert (first["cause"], first["hosts"]) == ("degraded-link", "node3")
    assert any(line.startswith("cost:") for line in first["evidence"])
    time = planted.trace.time()
    assert time["headline"].startswith("It is the network.")
    (link,) = time["slow_links"]
    assert (link["host"], link["other_host"], link["fabric"]) == ("node3", None, "tcp")
    assert link["cost_ns"] == pytest.approx(planted.ns[2] - link["count"] * link["usual_ns"], rel=WITHIN)
    assert link["message_ns"] == pytest.approx(planted.ns[2] / link["count"], rel=WITHIN)


@pytest.mark.near_miss("degraded-link")
@timed
def test_equal_links():
    assert plant("every_pair", 4, 2, options=OVER_TCP, hosts=4).trace.time()["slow_links"] == []


@timed
def test_oversubscription():
    launcher = OPENMPI.launcher(3, yielding=False)
    planted = read_planted(run(["taskset", "-c", "0", *launcher, OPENMPI.program("time/planted.c"), "burn"]))
    first = planted.trace.why()["findings"][0]
    assert first["cause"] == "binding"
    assert any(re.match(r"cost: these ranks waited for a CPU", line) for line in first["evidence"])
    time = planted.trace.time()
    assert time["headline"].startswith(("Ranks compete for CPUs.", "The CPUs are crowded"))  # a warning, or a note
    # The program measures only between MPI_Init and MPI_Finalize.
    planted_ns = sum(planted.ns.values())
    unmeasured_ns = time["phases"]["init_ns"] + time["phases"]["finalize_ns"]
    assert planted_ns * (1 - WITHIN) < time["attribution"]["descheduled_ns"] < planted_ns + unmeasured_ns


@pytest.mark.provokes("small-messages")
@timed
def test_small_messages():
    finding = plant("small_messages", 2, 200_000).trace.finding("small-messages")
    assert (finding["severity"], finding["ranks"]) == ("note", "0-1")
    assert "200,000 messages of 8 B" in finding["evidence"][0]


@pytest.mark.near_miss("small-messages")
def test_large_messages():
    assert "small-messages" not in causes(plant("large_messages", 2).trace, ["note", "warning"])


@pytest.fixture(scope="module")
def registrations():
    register = program("time/register.c", "-libverbs")
    results = run_in_guest({buffers: f"traced {register} {buffers}" for buffers in ("same", "fresh")})
    return {buffers: read_planted(result.check()) for buffers, result in results.items()}


@pytest.mark.provokes("registration-churn")
def test_registration_in_a_loop(registrations):
    planted = registrations["same"]
    first = planted.trace.why()["findings"][0]
    assert (first["cause"], first["severity"]) == ("registration-churn", "warning")
    time = planted.trace.time()
    assert time["headline"].startswith("It is memory registration.")
    assert time["attribution"]["registration_ns"] == pytest.approx(planted.ns[0], rel=WITHIN)


@pytest.mark.near_miss("registration-churn")
def test_registering_each_buffer_once(registrations):
    assert causes(registrations["fresh"].trace) == []
