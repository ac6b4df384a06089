"""Causes that need real verbs."""

import pytest
from harness import library, program, run_in_guest
from harness.diagnosis import assert_no_finding, first_finding

SECOND_RAIL = """
    ip link add eth1 type dummy; ip address add 198.51.100.1/24 dev eth1; ip link set eth1 up
    rdma link add rxe1 type rxe netdev eth1
    trap 'rdma link delete rxe1; ip link delete eth1' EXIT
"""
TRAFFIC = "traced pair ibv_rc_pingpong -d {} -g 1 -s 65536 -n 20"


def with_modules(*names: str) -> str:
    return f"hide /sys/module; mkdir {' '.join(f'/sys/module/{name}' for name in names)}; "


@pytest.fixture(scope="module")
def guest():
    user = program("causes/verbs_user.c", "-libverbs")
    old_adapter = f"LD_PRELOAD={library('causes/small_adapter.c')} traced {user}"
    gpu_program = f"LD_PRELOAD={library('causes/empty.c', name='libcudart.so.12')} {TRAFFIC.format('rxe0')}"
    return run_in_guest(
        {
            "fork, old kernel": f"{old_adapter} fork",
            "fork": f"traced {user} fork",
            "too many pairs": f"{old_adapter} pairs 40",
            "one rail": SECOND_RAIL + TRAFFIC.format("rxe0"),
            "second rail down": SECOND_RAIL + "ip link set eth1 down; " + TRAFFIC.format("rxe0"),
            "no peer memory": with_modules("nvidia") + gpu_program,
            "peer memory": with_modules("nvidia", "nvidia_peermem") + gpu_program,
        }
    )


@pytest.mark.provokes("fork", real=False)
def test_a_fork_with_memory_registered_on_an_old_kernel(guest):
    assert first_finding(guest["fork, old kernel"].check().trace, "fork", "warning")["confidence"] == "suspected"


@pytest.mark.near_miss("fork")
def test_a_kernel_that_copies_pinned_pages_needs_no_protection(guest):
    assert_no_finding(guest["fork"].check().trace, "fork")


@pytest.mark.provokes("exhaustion", real=False)
def test_queue_pairs_run_out(guest):
    finding = first_finding(guest["too many pairs"].trace, "exhaustion")
    assert (finding["summary"], finding["confidence"]) == (
        "The adapter ran out of queue pairs: it has 32.",
        "confirmed",
    )


@pytest.mark.provokes("idle-rails")
def test_a_second_rail_that_carries_nothing(guest):
    assert first_finding(guest["one rail"].check().trace, "idle-rails")["summary"].startswith("rxe1 carried nothing")


@pytest.mark.near_miss("idle-rails")
def test_a_rail_that_is_down_is_not_idle(guest):
    assert_no_finding(guest["second rail down"].check().trace, "idle-rails")


@pytest.mark.provokes("host-staging", real=False)
def test_a_gpu_program_without_peer_memory(guest):
    assert "nvidia-peermem" in first_finding(guest["no peer memory"].check().trace, "host-staging")["fix"]


@pytest.mark.near_miss("host-staging")
def test_a_gpu_program_with_peer_memory(guest):
    assert_no_finding(guest["peer memory"].check().trace, "host-staging")
