"""examples/ring.c on test hosts whose links are slowed or cut."""

import pytest
from harness import OPENMPI, ROOT, require, run


def ring(hosts: int, setup: str = "", seconds: int = 30):
    command = [*OPENMPI.launcher(hosts, hosts=hosts), OPENMPI.program(ROOT / "examples/ring.c"), seconds]
    result = run(command, hosts=hosts, setup=setup, check=False)
    return result.status, {
        line.split()[0]: line.split("MB/s  ")[1] for line in result.stdout.splitlines() if " -> " in line
    }


def test_every_link_of_an_odd_ring_answers():
    _, links = ring(3)
    assert set(links) == {"node1", "node2", "node3"}
    assert set(links.values()) <= {"ok", "SLOW"}  # a loaded test machine can be slow


@pytest.mark.long
def test_the_links_of_a_slow_host_are_marked():
    status, links = ring(
        4, f"on-host node3 {require('tc')} qdisc add dev eth0 root tbf rate 20mbit burst 64k latency 1s"
    )
    assert (status, links["node2"], links["node3"]) == (1, "SLOW", "SLOW")


@pytest.mark.long
def test_a_pair_that_cannot_talk_is_marked():
    setup = """on-host node3 ip neighbour add 198.51.100.4 lladdr 02:00:00:00:00:01 dev eth0
        on-host node4 ip neighbour add 198.51.100.3 lladdr 02:00:00:00:00:02 dev eth0"""
    status, links = ring(4, setup, seconds=3)
    assert status != 0
    assert [host for host, verdict in links.items() if verdict not in ("ok", "SLOW")] == ["node3"]
