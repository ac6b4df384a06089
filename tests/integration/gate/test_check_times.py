"""fabtrace check on times. The slowdowns here are huge, so that no load on the machine can hide them."""

import shlex
import shutil

import pytest
from harness import FABTRACE, OPENMPI, fabtrace, run, scratch
from harness.gate import changes, compare, gathered, runs, steady

SITE = "MPI_Allreduce in reduce_residual total"


@pytest.fixture(scope="module")
def sides():
    """Five launches a side, in turns. The candidate is a rebuild under another name, with its lines moved."""
    rebuilt = shutil.copy(OPENMPI.program("gate/steady.c", "-DMOVED"), scratch() / "steady-new")
    candidate = steady("steps=50", "reduce=100", program=rebuilt)
    words = [FABTRACE, "run", "--repeat", 5, "--against", shlex.join(steady("steps=50")), "--", *candidate]
    result = run(words, traced=False)
    assert "fabtrace check --baseline" in result.stderr
    return result.trace.path / "baseline", result.trace.path / "candidate"


def test_a_slowdown_is_found_across_a_rebuild_with_its_operation_size_and_site(sides):
    result = compare(*sides)
    change = changes(result, "regressed")[SITE]
    assert 1.05 < change["low"] <= change["ratio"] <= change["high"]
    assert (change["operation"], change["size"]) == ("MPI_Allreduce", "5-8 B")
    assert change["site"].startswith("reduce_residual (steady.c:5")
    assert {"binary", "arguments"} <= {other["metric"] for other in result["also_changed"]}
    text = " ".join(fabtrace("check", "--baseline", sides[0], "--candidate", sides[1], status=1).stdout.split())
    assert "Most of it is MPI_Allreduce, size 5-8 B, at reduce_residual" in text


def test_a_speed_up_and_a_slowdown_within_the_tolerance_pass(sides):
    assert SITE in changes(compare(*reversed(sides)), "pass")
    assert compare(*sides, "--tolerance", "10000000%")["verdict"] == "pass"


def test_medians_start_up_and_finalize_are_shown_but_not_gated(sides):
    result = compare(*sides)
    shown = {entry["metric"] for entry in result["ungated"]}
    assert {"init total", "finalize total", "MPI_Allreduce in reduce_residual p50"} <= shown
    assert not [change for change in result["changes"] if change["metric"].endswith(("p50", "p99"))]


def test_launches_of_an_earlier_build_cannot_dilute_the_candidate(sides):
    rebuilt = run(steady("steps=50", program=OPENMPI.program("gate/steady.c", "-DMOVED"))).trace.path
    assert "binary" in changes(compare(sides[0], gathered(runs(sides[0]) + runs(rebuilt))), "inconclusive")
