"""The real dtest over DAPL's real providers, in the Soft-RoCE guest."""

import re

import pytest
from harness import program, run_in_guest

# What each of dtest's two processes does, given its options and the constants in its source.
PROCESSES, SIZE, WRITES, READS, BURST, HANDSHAKES = 2, 4096, 10, 4, 100, 3
DTEST = f"dtest -t -b {SIZE} -B {WRITES}"


@pytest.fixture(scope="module")
def guest():
    try_to_open = program("dapl/open.c", "-ldat2")
    return run_in_guest(
        {
            "cma": f"traced {DTEST} -P cma -s & up; traced {DTEST} -P cma -h 192.0.2.1 && wait $!",
            "scm": f"traced {DTEST} -P scm -s & up; traced {DTEST} -P scm -h 192.0.2.1 && wait $!",
            "extensions": "traced dtestx -P cma -s & up; traced dtestx -P cma -h 192.0.2.1 && wait $!",
            "no listener": f"traced {program('dapl/refused.c', '-ldat2')} scm",
            "no address": f"ip address flush dev eth0; traced {try_to_open} cma",
            "no driver": f"hide /etc/libibverbs.d; traced {try_to_open} scm",
            "renamed": f"""
                rdma dev set rxe0 name rocep0s3
                trap 'rdma dev set rocep0s3 name rxe0' EXIT
                traced {try_to_open} scm""",
        }
    )


@pytest.mark.near_miss("dapl-scif")
@pytest.mark.parametrize("provider", ["cma", "scm"])
def test_dapl_stands_above_verbs(guest, provider):
    result = guest[provider].check()
    assert len(re.findall("DAPL Test Complete. PASSED", result.stdout)) == PROCESSES
    (path,) = result.trace.why()["paths"]
    assert (path["fabric"], path["device"], path["link"], path["scope"]) == ("dapl", "rxe0", "roce", "within-host")
    assert path["stack"][0] == f"DAPL {provider}" and path["stack"][1].startswith("verbs")
    result.trace.assert_healthy()


@pytest.mark.parametrize("provider", ["cma", "scm"])
def test_counts_are_exact_and_agree_with_verbs(guest, provider):
    trace = guest[provider].check().trace
    calls, completions = trace.operations("call"), trace.operations("completion")
    expected = {"send": HANDSHAKES + BURST, "recv": HANDSHAKES + BURST, "rdma_write": WRITES, "rdma_read": READS}
    assert {name: calls[f"dat_ep_post_{name}"]["count"] / PROCESSES for name in expected} == expected
    assert calls["dat_ep_post_rdma_write"]["bytes"] == PROCESSES * WRITES * SIZE
    for name in ("recv", "rdma_read"):
        assert completions[f"dat_ep_post_{name}"]["count"] == PROCESSES * expected[name]
    assert calls["ibv_post_recv"]["count"] == calls["dat_ep_post_recv"]["count"]


@pytest.mark.parametrize("provider", ["cma", "scm"])
def test_read_latency_lies_within_what_dtest_measured_around_it(guest, provider):
    result = guest[provider].check()
    own_ns = 1000 * sum(map(float, re.findall(r"RDMA read: .* itime= *([\d.]+) usec", result.stdout)))
    assert 0.3 * own_ns < result.trace.operations("completion")["dat_ep_post_rdma_read"]["total_ns"] < 1.05 * own_ns


def test_the_infiniband_extensions_complete(guest):
    completions = guest["extensions"].check().trace.operations("completion")
    assert {"dat_ib_post_rdma_write_immed", "dat_ib_post_cmp_and_swap", "dat_ib_post_fetch_and_add"} <= set(completions)


def test_a_refused_connection_is_an_error(guest):
    errors = guest["no listener"].trace.why()["errors"]
    assert ("dat_event", "DAT_CONNECTION_EVENT_NON_PEER_REJECTED") in [(error["call"], error["name"]) for error in errors]


@pytest.mark.provokes("dapl-scif")
def test_an_interface_with_no_address(guest):
    finding = guest["no address"].trace.why()["findings"][0]
    assert finding["cause"] == "dapl-scif" and "eth0, has no IP address" in finding["summary"]


@pytest.mark.parametrize("case, cause", [("no driver", "missing-userlib"), ("renamed", "renamed-device")])
def test_a_fault_of_the_device_comes_first(guest, case, cause):
    assert guest[case].trace.why()["findings"][0]["cause"] == cause
