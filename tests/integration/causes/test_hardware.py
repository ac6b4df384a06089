"""Causes that show in sysfs, on the trees of tests/stand-ins/sysfs."""

import os

import pytest
from harness import OPENMPI, run
from harness.diagnosis import assert_no_finding, doctor, first_finding
from harness.sysfs import build_tree, mount_tree, sysfs

RELEASE = os.uname().release
OLD_RELEASE = "5.14.0-284.el9.x86_64"
PORT = "class/infiniband/mlx5_0/ports/1"
PCI = "class/infiniband/mlx5_0/device"


def traced(setup: str, *step: str, hosts: int = 0):
    program = OPENMPI.program("causes/exchange.c")
    return run([*OPENMPI.launcher(max(hosts, 1), hosts=hosts), program, 8, 1, *step], setup=setup, hosts=hosts).trace


def ofed(built_for: str) -> dict:
    return {
        "/usr/bin/ofed_info": "echo MLNX_OFED_LINUX-23.10-1.1.9.0:",
        f"/usr/src/ofa_kernel/{os.uname().machine}/{built_for}/configure": "",
        f"/usr/lib/modules/{built_for}/extra/mlnx-ofa_kernel/ib_core.ko": "",
        f"/usr/lib/modules/{RELEASE}/modules.dep": "",
    }


@pytest.mark.provokes("ofed-kernel-mismatch", real=False)
def test_ofed_for_another_kernel_is_the_root_of_a_missing_driver():
    gone = dict.fromkeys([f"{PCI}/driver", "class/infiniband", "class/infiniband_verbs", "/dev/infiniband", "module"])
    findings = doctor(setup=sysfs("mlx5-ib", changes={**ofed(OLD_RELEASE), **gone}))
    summary = first_finding(findings, "ofed-kernel-mismatch")["summary"]
    assert summary == f"MLNX_OFED_LINUX-23.10-1.1.9.0 was built for kernel {OLD_RELEASE}, but {RELEASE} is running."
    assert (findings["findings"][1]["cause"], findings["findings"][1]["follows_from"]) == (
        "port-driver",
        "ofed-kernel-mismatch",
    )


@pytest.mark.provokes("ofed-kernel-mismatch", real=False)
def test_in_box_drivers_under_ofed():
    finding = first_finding(traced(sysfs("mlx5-ib", changes=ofed(RELEASE))), "ofed-kernel-mismatch", "warning")
    assert "kernel's own" in finding["summary"]


@pytest.mark.near_miss("ofed-kernel-mismatch")
@pytest.mark.parametrize(
    "changes",
    [{**ofed(OLD_RELEASE), "module/ib_core/taint": "OE"}, {"/usr/bin/ofed_info": "echo MLNX_OFED_LINUX-23.10:"}],
    ids=["its modules load anyway", "only its libraries, in a container"],
)
def test_ofed_that_works(changes):
    assert_no_finding(traced(sysfs("mlx5-ib", changes=changes)), "ofed-kernel-mismatch")


@pytest.mark.provokes("degraded-link", real=False)
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({f"{PCI}/current_link_width": 4}, "x4 at 16 GT/s"),
        ({f"{PCI}/current_link_speed": "2.5 GT/s PCIe"}, "x16 at 2.5 GT/s"),
        ({f"{PORT}/rate": "50 Gb/sec (1X HDR)"}, "one lane"),
    ],
)
def test_a_link_below_its_maximum(changes, words):
    assert words in first_finding(traced(sysfs("mlx5-ib", changes=changes)), "degraded-link", "warning")["summary"]


@pytest.mark.provokes("degraded-link", real=False)
def test_the_one_slow_host_is_named():
    slow = sysfs("mlx5-ib", changes={f"{PORT}/rate": "10 Gb/sec (4X SDR)"})
    setup = f"{sysfs('mlx5-ib')}\non-host node2 {slow}\non-host node3 {sysfs('mlx5-ib')}"
    assert traced(setup, hosts=3).finding("degraded-link")["hosts"] == "node2"


def counting(at_start: dict, at_end: dict):
    """A run during which the port's counters change."""
    tree = build_tree("mlx5-ib", changes={f"{PORT}/counters/{name}": value for name, value in at_start.items()})
    change = "; ".join(f"echo {value} >/sys/{PORT}/counters/{name}" for name, value in at_end.items())
    return traced(mount_tree(tree), "run", change)


@pytest.mark.provokes("degraded-link", real=False)
def test_errors_that_rise_during_the_run():
    finding = first_finding(counting({"symbol_error": 100}, {"symbol_error": 600}), "degraded-link", "warning")
    assert "symbol_error rose by 500" in finding["evidence"][0]


@pytest.mark.near_miss("degraded-link")
@pytest.mark.near_miss("congestion")
def test_old_errors_and_the_waits_of_a_busy_link():
    trace = counting(
        {"symbol_error": 65535, "port_xmit_wait": 10**12},
        {"port_xmit_wait": 10**12 + 10**7, "port_xmit_data": 10**10},
    )
    assert_no_finding(trace, "degraded-link")
    assert_no_finding(trace, "congestion")


@pytest.mark.provokes("congestion", real=False)
def test_a_port_that_mostly_waits():
    finding = first_finding(
        counting({}, {"port_xmit_wait": 10**9, "port_xmit_data": 10**9}), "congestion", "warning"
    )
    assert finding["confidence"] == "suspected"
