"""What `fabtrace time` prints: sums, tables, filters and the terminal."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import OPENMPI, fabtrace, require, run, scratch, start
from harness.planted import HOSTILE_FUNCTION, STEPS, hostile_run, multiplied, over_libfabric, plant, timed

PARTS = ["startup", "compute", "waiting", "transfer", "back_pressure", "registration", "finalize"]
LARGE_BYTES = 256 << 10
LARGE_MESSAGES = 12 * STEPS
SCREEN_LINES = 50


def assert_adds_up(time):
    attribution = time["attribution"]
    assert attribution["wall_ns"] == sum(attribution[f"{part}_ns"] for part in PARTS) > 0
    if time["phases"]:
        phases = dict(time["phases"])
        assert phases.pop("wall_ns") == sum(phases.values()) == attribution["wall_ns"]


def test_parts_and_layers_add_up():
    time = over_libfabric().time()
    assert_adds_up(time)
    own = {entry["layer"]: entry["own_ns"] for entry in time["attribution"]["layers"]}
    assert own["libfabric"] > 0
    assert sum(own.values()) == pytest.approx(time["phases"]["communication_ns"], abs=100)
    assert 0 < time["attribution"]["startup"]["discovery_ns"] < time["phases"]["init_ns"]
    assert "libfabric" in [entry["layer"] for entry in over_libfabric().operations()["MPI_Recv"]["below"]]


def test_operations_sites_and_peers():
    trace = over_libfabric()
    time = trace.time()
    send = trace.operations()["MPI_Send"]
    assert (send["count"], send["bytes"], send["estimated"]) == (LARGE_MESSAGES, LARGE_MESSAGES * LARGE_BYTES, False)
    assert 0 < send["p50_ns"] <= send["p99_ns"] <= send["p999_ns"] <= send["max_ns"]
    assert [(size["max_bytes"], size["count"]) for size in send["sizes"]] == [(LARGE_BYTES, LARGE_MESSAGES)]
    assert trace.operations("completion")["fi_trecv"]["channels"][0]["name"] == "tcp;ofi_rxm"

    site = next(site for site in time["sites"] if site["name"] == "MPI_Send")
    assert site["file"].endswith("planted.c") and site["function"] == "bounce"
    totals = [site["total_ns"] for site in time["sites"]]
    assert totals == sorted(totals, reverse=True)

    peers = {(peer["from"], peer["to"]): (peer["fabric"], peer["count"]) for peer in time["peers"]}
    assert peers == dict.fromkeys([(0, 1), (1, 0)], ("tcp", LARGE_MESSAGES // 2))
    assert [(fabric["fabric"], fabric["bytes"]) for fabric in time["fabrics"]] == [("tcp", send["bytes"])]


def test_empty_polls_count_as_calls_and_are_estimates():
    test = plant("late_for_a_poller", 2, mode="full").trace.operations()["MPI_Test"]
    assert test["count"] - test["empty"] == STEPS
    assert test["empty"] > 0 and test["estimated"]


@timed
def test_the_slowest_operations():
    slowest = plant("chain", 4).trace.time()["slowest"][0]
    assert (slowest["name"], slowest["peer"], slowest["function"]) == ("MPI_Recv", str(slowest["rank"] - 1), "chain")
    assert slowest["duration_ns"] > 25e6


@timed
def test_change_over_the_run():
    course = plant("late_from_halfway", 2, 1).trace.time("--rank", "0")["course"]

    def in_calls(intervals):
        return sum(each["communication_ns"] for each in intervals) / sum(each["wall_ns"] for each in intervals)

    assert in_calls(course[2:10]) < 0.5 < in_calls(course[-10:-2])


@timed
def test_a_paused_warm_up_is_left_out():
    planted = plant("warm_up", 2, mode="full")
    time = planted.trace.time()
    assert_adds_up(time)
    assert planted.trace.operations()["MPI_Allreduce"]["count"] == STEPS
    assert time["stragglers"] == []
    assert time["attribution"]["paused_ns"] > 0.8 * planted.ns[0]
    assert time["attribution"]["compute_ns"] == pytest.approx(2 * planted.ns[1], rel=0.2)
    assert time["messages"]["late_to_collective_ns"] < planted.ns[0] / 4


def test_threads_are_not_counted_twice():
    time = run([*OPENMPI.launcher(2), OPENMPI.program("time/threads.c", "-pthread")]).trace.time()
    assert_adds_up(time)
    receive = next(entry for entry in time["operations"] if entry["name"] == "MPI_Recv")
    assert receive["count"] == 4
    assert receive["total_ns"] > 3 * time["phases"]["communication_ns"]


def test_a_program_without_mpi():
    pingpong = f"{require('fi_pingpong')} -p tcp -e msg -I 50 -S 64"
    script = f"{pingpong} & until ss -Hltn | grep -q 47592; do sleep 0.05; done; {pingpong} 127.0.0.1; wait"
    trace = run(script, env={"FABTRACE_RUN": "pair"}).trace
    time = trace.time()
    assert time["phases"] is None
    assert_adds_up(time)
    assert {peer["fabric"] for peer in time["peers"]} == {"tcp"}
    assert "fi_send" in trace.text("time", "--all")


def test_a_killed_job():
    with start([*OPENMPI.launcher(2), OPENMPI.program("time/threads.c", "-pthread"), "hang"]) as job:
        job.wait_for_output("hanging")
        for pid in job.pids("threads"):
            os.kill(pid, signal.SIGKILL)
        job.kill()
    time = job.trace.time()
    assert_adds_up(time)
    assert time["phases"]["finalize_ns"] == 0 < time["phases"]["init_ns"]


def test_filters():
    trace = plant("late_half", 4, hosts=2).trace

    def counts(*options):
        return {entry["name"]: entry["count"] for entry in trace.time(*options)["operations"]}

    assert counts("--rank", "0,2-3")["MPI_Allreduce"] == 3 * STEPS
    assert counts("--host", "NODE2")["MPI_Allreduce"] == 2 * STEPS
    assert counts("--host", "node*", "--rank", "1", "--operation", "mpi_all*") == {"MPI_Allreduce": STEPS}
    assert {entry["layer"] for entry in trace.time("--layer", "sockets")["operations"]} == {"sockets"}
    assert [straggler["rank"] for straggler in trace.time("--rank", "3")["stragglers"]] == [3]
    assert trace.time("--rank", "0")["attribution"]["waiting_ns"] > 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--rank=9", "no traced rank"),
        ("--rank=x", "x"),
        ("--host=elsewhere", "testhost"),
        ("--layer=mip", "the layers are mpi,"),
        ("--operation=MPI_Nothing", "matches --operation;"),
    ],
)
def test_a_filter_that_matches_nothing_is_refused(option, message):
    assert message in fabtrace("time", option, plant("balanced", 2).trace, status=2).stderr


@pytest.mark.parametrize("width", [60, 80, 120])
def test_text_fits_the_terminal(width):
    text = fabtrace("time", over_libfabric(), env={"COLUMNS": width}).stdout
    assert max(map(len, text.splitlines())) <= width
    assert "█" in text and "\x1b" not in text


@pytest.mark.parametrize("ranks", [64, pytest.param(10_000, marks=pytest.mark.long)])
def test_many_ranks_fit_one_screen(ranks):
    trace = multiplied(plant("chain", 4).trace, ranks)
    assert len(trace.text("time").splitlines()) <= SCREEN_LINES
    time = trace.time()
    assert_adds_up(time)
    assert len(time["peers"]) <= 100
    assert len(trace.time("--all")["ranks"]) == ranks


def test_hostile_names_stay_text():
    text = fabtrace("time", "--all", hostile_run(), env={"COLUMNS": 200}).stdout
    assert HOSTILE_FUNCTION in text and "=A1<b>\"'" in text and "=cmd|<i>" in text
    assert all(character == "\n" or character.isprintable() for character in text)
    assert HOSTILE_FUNCTION in [site["function"] for site in hostile_run().time()["sites"]]


def test_an_escape_code_in_the_programs_name_stays_text():
    text = hostile_run("title\x1b]0;x\x07").text("time")
    assert text.startswith("title")
    assert all(character == "\n" or character.isprintable() for character in text)


def test_a_program_that_has_moved_is_looked_for_in_the_working_folder():
    binary = Path(shutil.copy(OPENMPI.program("time/planted.c"), scratch()))
    trace = run([*OPENMPI.launcher(1), binary, "small_messages"]).trace
    folder = scratch()
    binary.rename(folder / binary.name)
    assert "planted.c:" not in fabtrace("time", "--all", trace).stdout
    assert "main (planted.c:" in fabtrace("time", "--all", trace, cwd=folder).stdout
