"""What a release stored opens, whole, in every later one. tests/corpus has a folder for each format version."""

import json

import pytest
from harness import TESTS, Trace, fabtrace, scratch

FORMATS = pytest.mark.parametrize("stored", sorted((TESTS / "corpus").iterdir()), ids=lambda path: path.name)


def recorded(trace):
    """What the trace holds, as opposed to what is concluded from it, which may improve."""
    why = trace.why()
    timeline = scratch() / "timeline.json"
    fabtrace("export", trace, "--format", "perfetto", "-o", timeline)
    return {
        "run": {key: why["run"][key] for key in ("program", "mpi", "ranks_traced", "outcome", "lost_events", "notes")},
        "paths": [[path["fabric"], path["bytes"]] for path in why["paths"]],
        "errors": sorted([error["call"], error["name"], error["count"]] for error in why["errors"]),
        "operations": sorted(
            f"{entry['name']} {entry['kind']}: {entry['count']} with {entry['bytes']} B, at most {entry['max_ns']} ns"
            for entry in trace.time()["operations"]
        ),
        "exchanges on the timeline": sum(
            event.get("name") == "MPI_Sendrecv" and event.get("ph") == "X"
            for event in json.loads(timeline.read_text())["traceEvents"]
        ),
    }


@FORMATS
@pytest.mark.parametrize("name", ["trace", "pack.tar.gz"])
def test_a_stored_run_reads_as_it_did(stored, name):
    assert recorded(Trace(stored / name)) == json.loads((stored / "expected.json").read_text())


@FORMATS
def test_a_stored_pack_keeps_its_call_sites(stored):
    assert {41, 54} <= {site["line"] for site in Trace(stored / "pack.tar.gz").time()["sites"]}


@FORMATS
def test_a_stored_baseline_still_gates(stored):
    baseline = stored / "baseline.tar.gz"
    fabtrace("check", "--baseline", baseline, "--candidate", baseline, "--facts-only")
    assert "tcp" in fabtrace("check", "--baseline", baseline, "--candidate", stored / "pack.tar.gz", status=1).stdout
