"""Networks that keep TCP from getting through, between real test hosts."""

import os
import signal

import pytest
from harness import fabtrace, program, run, start, wait_until
from harness.libfabric import OVER_RXM, OVER_TCP, causes, ring

PORTS = ["--mca", "btl_tcp_port_min_v4", "5000", "--mca", "btl_tcp_port_range_v4", "100"]


def bridges(*addresses):
    """A container bridge on each host."""
    return "\n".join(
        f"""on-host node{number} 'ip link add docker0 up type bridge; ip address add {address}/16 dev docker0
            ip link add port0 up master docker0 type veth peer name port1; ip link set port1 up'"""
        for number, address in enumerate(addresses, 1)
    )


def diagnosis(command, cause, **options):
    """What `why` says of a job that fails or hangs, once it names the cause."""
    with start(command, hosts=2, **options) as job:
        wait_until(lambda: cause in fabtrace("why", "--json", job.trace, status=None).stdout, cause, timeout=60)
    return job.trace.why()


@pytest.mark.provokes("wrong-iface")
@pytest.mark.parametrize(
    "addresses", [("172.17.0.1", "172.17.0.1"), pytest.param(("172.17.0.1", "172.17.0.2"), marks=pytest.mark.long)]
)
def test_libfabric_on_a_container_bridge(addresses):
    command = ring(*OVER_RXM, "-x", "FI_TCP_IFACE=docker0", hosts=2)
    why = diagnosis(command, "wrong-iface", setup=bridges(*addresses))
    assert causes(why)[0] == "wrong-iface" and "firewall-dns" not in causes(why)
    assert "docker0" in why["findings"][0]["summary"] and why["findings"][0]["fix"] == "export FI_TCP_IFACE=eth0"


@pytest.mark.provokes("wrong-iface")
def test_open_mpi_on_a_container_bridge():
    command = ring(*OVER_TCP, "--mca", "btl_tcp_if_include", "docker0", hosts=2)
    finding = diagnosis(command, "wrong-iface", setup=bridges("172.17.0.1", "172.17.0.1"))["findings"][0]
    assert (finding["cause"], finding["confidence"]) == ("wrong-iface", "confirmed")
    assert finding["fix"] == "mpirun --mca btl_tcp_if_include eth0"


@pytest.mark.near_miss("wrong-iface")
@pytest.mark.near_miss("firewall-dns")
def test_a_rank_dies_beside_an_unused_bridge():
    command = ring(*OVER_TCP, "--mca", "btl_tcp_if_include", "eth0", ranks=4, hosts=2, count=10**9)
    with start(command, hosts=2, setup=bridges("172.17.0.1", "172.17.0.1")) as job:
        wait_until(lambda: "between-hosts" in fabtrace("why", "--json", job.trace, status=None).stdout)
        os.kill(job.pids("ring")[-1], signal.SIGKILL)
        job.wait()
    assert not {"wrong-iface", "firewall-dns"} & set(causes(job.trace.why()))


@pytest.mark.provokes("firewall-dns")
@pytest.mark.parametrize(
    ("rule", "evidence"), [("sport 5000-5099 blackhole", "never answered"), ("dport 5000-5099 prohibit", "EACCES")]
)
def test_filtered_ports(rule, evidence):
    setup = "\n".join(f"on-host {host} ip rule add ipproto tcp {rule}" for host in ("node1", "node2"))
    finding = diagnosis(ring(*OVER_TCP, *PORTS, hosts=2), "firewall-dns", setup=setup)["findings"][0]
    assert (finding["cause"], finding["confidence"]) == ("firewall-dns", "suspected")
    assert evidence in finding["evidence"][0] and "btl_tcp_port_min_v4" in finding["fix"]


def connect_to(name, **options):
    return run([program("libfabric/connect.c", "-lfabric"), name, 5000], env={"FI_PROVIDER": "tcp"}, check=False, **options)


FILES_ONLY = "echo 'hosts: files' >/run/nsswitch.conf; mount --bind /run/nsswitch.conf /etc/nsswitch.conf"


@pytest.mark.provokes("firewall-dns")
def test_a_name_that_does_not_resolve():
    finding = connect_to("node9", setup=FILES_ONLY).trace.why()["findings"][0]
    assert (finding["cause"], finding["confidence"]) == ("firewall-dns", "confirmed")
    assert "node9 does not resolve" in finding["summary"]


def test_a_name_that_resolves_to_loopback():
    finding = connect_to("node9", setup=f"{FILES_ONLY}; echo '127.0.1.1 node9' >>/run/hosts").trace.why()["findings"][0]
    assert finding["cause"] == "firewall-dns" and "127.0.1.1" in finding["fix"]


@pytest.mark.near_miss("firewall-dns")
def test_a_port_that_nobody_listens_on():
    assert causes(connect_to("node2", hosts=2).trace.why()) == []
