"""A plain SCIF program, on the stand-in libscif."""

import pytest
from harness import TESTS, library, program, run

ROUNDS, MESSAGE, PAYLOAD, DELAY_NS = 10, 100, 4096, 20_000_000


@pytest.fixture(scope="module")
def trace():
    versions = f"-Wl,--version-script={TESTS}/stand-ins/scif/versions.map"
    scif = library("scif/scif.c", versions, name="libscif.so.0")
    exchange = program("scif/exchange.c", scif, f"-Wl,-rpath,{scif.parent}")
    script = f"set -o pipefail; {exchange} host | (read -r && SCIF_NODE=1 {exchange} card)"
    return run(script, env={"FABTRACE_RUN": "scif"}).trace


def test_the_fabric_is_scif(trace):
    (path,) = trace.why()["paths"]
    assert (path["fabric"], path["scope"], path["stack"]) == ("scif", "between-hosts", ["SCIF"])
    assert path["bytes"] == 2 * ROUNDS * MESSAGE + 2 * (MESSAGE + PAYLOAD)
    trace.assert_healthy()


def test_every_call_is_counted_and_timed(trace):
    operations = trace.operations()
    once = "bind listen unregister mmap munmap readfrom writeto vwriteto fence_mark fence_wait fence_signal poll"
    expected = {
        **dict.fromkeys([*once.split(), "get_nodeIDs"], 1),
        **dict.fromkeys(["open", "accept", "connect", "register", "vreadfrom"], 2),
        "close": 3,
        "send": 2 * ROUNDS,
        "recv": 2 * ROUNDS + 1,
    }
    scif = {name.removeprefix("scif_"): entry for name, entry in operations.items() if entry["layer"] == "scif"}
    assert {name: entry["count"] for name, entry in scif.items()} == expected
    assert all(entry["max_ns"] > 0 for entry in scif.values())
    assert (scif["send"]["bytes"], scif["writeto"]["bytes"]) == (2 * ROUNDS * MESSAGE, PAYLOAD)
    assert scif["recv"]["total_ns"] >= ROUNDS * DELAY_NS / 2


def test_failures_have_errno_node_and_port(trace):
    errors = {(error["call"], error["name"]) for error in trace.why()["errors"]}
    assert {("scif_connect", "ECONNREFUSED"), ("scif_vreadfrom", "ENXIO")} <= errors
    assert r"node=0\nport=2051" in trace.babeltrace()


def test_no_payload_is_recorded(trace):
    assert not any(b"a payload" in file.read_bytes() for file in trace.path.rglob("*") if file.is_file())
