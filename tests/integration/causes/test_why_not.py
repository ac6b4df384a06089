"""Why not verbs, EFA, DAPL? The answer is the first missing link."""

import pytest
from harness import OPENMPI, run
from harness.sysfs import sysfs

PORT = "class/infiniband/mlx5_0/ports/1"


def answers(setup: str = "") -> dict[str, str]:
    trace = run([*OPENMPI.launcher(2), OPENMPI.program("causes/exchange.c"), 8, 1], setup=setup).trace
    return {entry["fabric"]: entry["reason"] for entry in trace.why()["why_not"]}


def test_on_a_plain_host():
    assert answers() == {
        "verbs": "No RDMA device on the host.",
        "efa": "No EFA device on the host.",
        "dapl": "This MPI does not use it.",
    }


# Each case also has all the faults of those after it.
CHAIN = [
    ({"class/infiniband": None}, "driver"),
    ({"class/infiniband_verbs": None}, "ib_uverbs"),
    ({f"{PORT}/state": "1: DOWN"}, "mlx5_0"),
    ({"/dev/infiniband/uverbs0": None}, "/dev/infiniband/uverbs0"),
    ({}, "openmpi-mca-params.conf"),
]


@pytest.mark.parametrize("link", range(len(CHAIN)), ids=[words for _, words in CHAIN])
def test_the_first_missing_link_is_named(link):
    changes = {path: text for faults, _ in reversed(CHAIN[link:]) for path, text in faults.items()}
    answer = answers(sysfs("mlx5-ib", changes=changes))["verbs"]
    assert CHAIN[link][1] in answer
    assert not [words for _, words in CHAIN[max(link + 1, 3) :] if words in answer]


def test_an_ec2_instance_without_efa():
    changes = dict.fromkeys(["class/infiniband", "class/infiniband_verbs", "bus", "/dev/infiniband"])
    assert answers(sysfs("efa", changes=changes))["efa"] == "No EFA device is attached to this hpc6a.48xlarge instance."
