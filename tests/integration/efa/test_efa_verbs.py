"""SRD directly on verbs: the real libibverbs and libefa, on a stand-in for the kernel driver and the adapter."""

import pytest
from harness import program, run
from harness.rdma import efa_device

MESSAGES = 50
BYTES = 128


def srd(mode, check=True, **variables):
    return run([program("efa/srd.c", "-libverbs", "-lefa"), mode, MESSAGES], check=check, **efa_device(**variables))


@pytest.mark.parametrize(
    ("mode", "post"), [("classic", "ibv_post_send"), ("extended", "ibv_wr_send"), ("bare", "ibv_wr_send")]
)
def test_chosen(mode, post):
    result = srd(mode)
    assert result.stdout == "hello\n"
    why = result.trace.why()
    (path,) = why["paths"]
    assert (path["fabric"], path["device"], path["stack"]) == ("efa", "rdmap0s6", ["verbs SRD"])
    assert path["bytes"] == MESSAGES * BYTES
    completions = result.trace.operations("completion")
    assert completions[post]["count"] == completions["ibv_post_recv"]["count"] == MESSAGES
    assert completions["ibv_post_recv"]["bytes"] == MESSAGES * (2 * BYTES if mode == "bare" else BYTES)
    result.trace.assert_healthy()


def test_present_but_not_chosen():
    why = srd("idle").trace.why()
    assert why["paths"] == []
    (candidate,) = why["candidates"]
    assert candidate["name"] == "rdmap0s6"
    assert "opened, but nothing was sent" in candidate["reason"]


@pytest.mark.provokes("efa-secgroup", real=False)
@pytest.mark.parametrize(("mode", "code"), [("classic", 13), ("extended", 13), ("bare", 15)])
def test_a_peer_that_never_answers(mode, code):
    why = srd(mode, check=False, EFA_STATUS=code).trace.why()
    first = why["findings"][0]
    assert (first["cause"], first["confidence"]) == ("efa-secgroup", "suspected")
    assert f"vendor_error={code}" in first["evidence"][0]


@pytest.mark.near_miss("efa-secgroup")
def test_a_peer_that_stops_answering():
    why = srd("extended", check=False, EFA_STATUS=13, EFA_DELIVERED=5).trace.why()
    assert why["errors"][0]["name"] == "IBV_WC_RESP_TIMEOUT_ERR"
    assert why["findings"] == []
