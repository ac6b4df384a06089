"""Which provider was taken, why the others were not, and that listening changes nothing."""

import re

import pytest
from harness import OPENMPI5, program, run
from harness.libfabric import candidates, failures, printed, scenario, stand_in
from harness.sysfs import sysfs


def test_a_setting_decides(release):
    why = scenario("plain", provider="tcp;ofi_rxm", env=release).trace.why()
    (path,) = why["paths"]
    assert (path["fabric"], path["scope"], path["bytes"]) == ("tcp", "within-host", 640)
    assert path["stack"] == ["libfabric tcp;ofi_rxm", "sockets"]
    assert (path["decided_by"], path["reason"]) == ("setting", "FI_PROVIDER=tcp;ofi_rxm")
    found = candidates(why)
    assert found["tcp;ofi_rxm"]["verdict"] == "chosen"
    assert found["shm"]["verdict"] == "excluded" and "FI_PROVIDER" in found["shm"]["reason"]
    assert found["verbs"]["verdict"] == "absent" and "no RDMA device" in found["verbs"]["reason"]


@pytest.mark.near_miss("slow-provider")
def test_priority_decides_when_nothing_is_set(release):
    result = scenario("plain", env=release)
    why = result.trace.why()
    assert why["paths"][0]["decided_by"] == "priority"
    found = candidates(why)
    assert found[printed(result)["provider"]]["verdict"] == "chosen"
    assert found["sockets"]["verdict"] == "outranked"
    result.trace.assert_healthy()


def test_each_provider_gives_its_own_reason(release):
    found = candidates(scenario("scalable", env=release).trace.why())
    assert found["shm"]["verdict"] == found["tcp"]["verdict"] == "rejected"
    assert "FI_NAMED_RX_CTX" in found["shm"]["reason"]


@pytest.mark.parametrize("level", [None, "warn", "info", "debug"])
def test_the_users_log_is_unchanged(level, release):
    def log(traced):
        result = run(["fi_info", "-p", "udp;ofi_rxm"], env={"FI_LOG_LEVEL": level, **release}, traced=traced, check=False)
        return result.status, result.stdout, re.sub(r"libfabric:\d+:\d+|0x\w+", "", result.stderr)

    assert log(True) == log(False)


def test_every_symbol_version_through_unloading_and_reloading(release):
    versions = ["default", "FABRIC_1.0", "FABRIC_1.1", "FABRIC_1.2", "FABRIC_1.3"]
    versions += ["FABRIC_1.7", "FABRIC_1.8", "FABRIC_1.9"] if release else []
    command = [program("libfabric/loader.c"), "libfabric.so.1", *versions]
    options = {"env": {"FI_PROVIDER": "sockets", **release}}
    result = run(command, **options)
    assert result.stdout == run(command, traced=False, **options).stdout
    assert "unloaded 1" in result.stdout
    operations = result.trace.operations()
    for name in ("fi_getinfo", "fi_fabric", "fi_domain", "fi_cq_open"):
        assert operations[name]["count"] == len(versions), name


@pytest.mark.long
def test_tcp_with_a_domain_for_each_thread():
    """libfabric 2's tcp provider knows this kind of domain by the address of its table."""
    environment = {"LD_LIBRARY_PATH": OPENMPI5.prefix / "lib", "PAIR_TAKE": "tcp"}
    trace = scenario("per_thread", provider="tcp", env=environment).trace
    assert trace.operations("completion")["fi_tsend"]["count"] == 10


def test_the_layer_can_be_switched_off():
    result = scenario("plain", provider="shm", env={"FABTRACE_LAYERS": "mpi"})
    assert result.trace.runs() == []


@pytest.mark.parametrize("fabric", ["efa", "efa-direct"])
def test_efa_chosen(fabric):
    trace = scenario("plain", env={**stand_in("efa"), "PAIR_TAKE": fabric}, setup=sysfs("efa")).trace
    why = trace.why()
    (path,) = why["paths"]
    assert (path["fabric"], path["device"], path["scope"]) == ("efa", "rdmap0s6", "between-hosts")
    assert path["stack"] == [f"libfabric {fabric}"]
    verdicts = {name: entry["verdict"] for name, entry in candidates(why).items() if name.startswith("efa")}
    assert verdicts == {"efa": "outranked", "efa-direct": "outranked"} | {fabric: "chosen"}
    trace.assert_healthy()


def test_efa_present_but_excluded():
    why = scenario("plain", provider="tcp", env=stand_in("efa"), setup=sysfs("efa")).trace.why()
    assert (why["paths"][0]["fabric"], why["paths"][0]["decided_by"]) == ("tcp", "setting")
    assert candidates(why)["efa"]["verdict"] == "excluded"
    assert why["findings"][0]["cause"] == "bad-setting" and "rdmap0s6" in why["findings"][0]["summary"]


def test_efa_present_but_unable():
    why = scenario("messages", 1, env=stand_in("efa"), setup=sysfs("efa")).trace.why()
    assert why["paths"][0]["decided_by"] == "fallback"
    assert "only tagged messages" in why["paths"][0]["reason"]


def test_efa_that_fails_to_open():
    why = scenario("plain", env=stand_in("efa", domain_error=12), setup=sysfs("efa")).trace.why()
    assert why["paths"][0]["decided_by"] == "fallback"
    assert "fi_domain failed with FI_ENOMEM" in why["paths"][0]["reason"]
    assert candidates(why)["efa"]["verdict"] == "rejected"


def test_efa_peer_that_never_answers():
    environment = stand_in("efa", send_error="113,4126")
    why = scenario("unreachable", env=environment, setup=sysfs("efa"), check=False).trace.why()
    (error,) = failures(why)
    assert (error["call"], error["name"], error["message"]) == ("fi_cq_readerr", "FI_EHOSTUNREACH", "stand-in status 4126")
    assert why["findings"][0]["cause"] == "efa-secgroup"
