"""The causes that libfabric shows, each provoked and each nearly so."""

import pytest
from harness import library, program, run
from harness.libfabric import OVER_OFI, causes, failures, ring, scenario, scenarios, stand_in
from harness.paths import TESTS
from harness.sysfs import sysfs


def worst_finding(result):
    findings = result.trace.why()["findings"]
    assert findings, result.trace.text("why")
    return findings[0]


@pytest.mark.provokes("bad-setting")
@pytest.mark.parametrize(
    ("name", "settings", "words", "fix"),
    [
        ("plain", {"FI_PROVIDER": "tpc"}, 'Did you mean "tcp"', "FI_PROVIDER=tcp"),
        ("plain", {"FI_PROVIDER": "tcp;ofi_rmx"}, 'Did you mean "ofi_rxm"', "FI_PROVIDER='tcp;ofi_rxm'"),
        ("plain", {"FI_PROVIDER": "^vrebs"}, 'Did you mean "verbs"', "FI_PROVIDER='^verbs'"),
        ("plain", {"FI_PROVIDER": "verbs"}, "no RDMA device", "unset FI_PROVIDER"),
        ("plain", {"FI_PROVIDER": "efa"}, "no EFA device", "unset FI_PROVIDER"),
        ("scalable", {"FI_PROVIDER": "shm"}, "FI_NAMED_RX_CTX", "unset FI_PROVIDER"),
        ("plain", {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "eht0"}, "not an interface", "FI_TCP_IFACE=eth0"),
    ],
)
def test_bad_setting(name, settings, words, fix, release):
    result = scenario(name, env={**settings, **release}, check=False)
    finding = worst_finding(result)
    assert (finding["cause"], finding["confidence"]) == ("bad-setting", "confirmed")
    assert finding["severity"] == ("error" if result.status else "warning")
    assert words in finding["summary"] and fix in finding["fix"]


def test_a_misspelt_provider_under_open_mpi():
    why = run(ring(*OVER_OFI), env={"FI_PROVIDER": "tpc"}, check=False).trace.why()
    assert (causes(why)[0], why["findings"][0]["ranks"][0]) == ("bad-setting", "0")
    assert 'Did you mean "tcp"' in why["findings"][0]["summary"]
    assert ("fi_getinfo", "FI_ENODATA", -61) in [(error["call"], error["name"], error["code"]) for error in failures(why)]


@pytest.mark.near_miss("bad-setting")
@pytest.mark.near_miss("not-built")
@pytest.mark.parametrize("value", ["TCP", "verbs,tcp", "^psm3,sockets", "ofi_rxm,tcp"])
def test_good_settings(value):
    scenario("plain", provider=value, env={"FI_TCP_IFACE": "eth0"}).trace.assert_healthy()


@pytest.mark.provokes("not-built")
def test_a_provider_that_this_build_lacks():
    finding = worst_finding(scenario("plain", provider="psm3", check=False))
    assert finding["cause"] == "not-built" and "without the psm3 provider" in finding["summary"]


@pytest.fixture(scope="module")
def without_verbs():
    exports = f"-Wl,--version-script={TESTS}/stand-ins/libfabric/without_verbs.map"
    return library("libfabric/without_verbs.c", exports, name="libfabric.so.1")


@pytest.mark.provokes("not-built", real=False)
@pytest.mark.near_miss("wrong-lib")
def test_the_only_libfabric_lacks_verbs(without_verbs):
    setup = f"mount --bind {without_verbs} $(realpath $(cc -print-file-name=libfabric.so.1))\n{sysfs('mlx5-ib')}"
    why = scenario("plain", setup=setup, check=False).trace.why()
    assert causes(why)[0] == "not-built" and "wrong-lib" not in causes(why)
    assert "mlx5_0 is up" in why["findings"][0]["summary"]


@pytest.mark.provokes("wrong-lib", real=False)
def test_a_stale_library_path_picks_a_copy_without_verbs(without_verbs):
    result = scenario("plain", env={"LD_LIBRARY_PATH": without_verbs.parent}, setup=sysfs("mlx5-ib"), check=False)
    why = result.trace.why()
    assert causes(why)[:2] == ["wrong-lib", "not-built"]
    finding = why["findings"][0]
    assert str(without_verbs) in finding["summary"] and "/usr/lib/" in finding["summary"]
    assert f"take {without_verbs.parent} out of LD_LIBRARY_PATH" in finding["fix"]


@pytest.mark.provokes("wrong-lib", real=False)
def test_a_stale_prefix_picks_a_copy_without_verbs(without_verbs):
    """Open MPI's components find the libfabric of their own installation through their run path."""
    pinned = program("libfabric/scenarios.c", "-lfabric", f"-Wl,-rpath,{without_verbs.parent}")
    result = run([pinned, "plain"], env={"OPAL_PREFIX": without_verbs.parent.parent}, setup=sysfs("mlx5-ib"), check=False)
    finding = worst_finding(result)
    assert finding["cause"] == "wrong-lib" and "unset OPAL_PREFIX" in finding["fix"]


@pytest.mark.near_miss("wrong-lib")
@pytest.mark.near_miss("not-built")
def test_a_copy_without_verbs_on_a_host_without_a_device(without_verbs):
    why = run([scenarios(), "plain"], env={"LD_LIBRARY_PATH": without_verbs.parent}, check=False).trace.why()
    assert not {"wrong-lib", "not-built"} & set(causes(why))


@pytest.mark.provokes("wrong-lib", real=False)
def test_a_copy_too_old_for_open_mpi():
    exports = f"-Wl,--version-script={TESTS}/stand-ins/libfabric/too_old.map"
    old = library("libfabric/without_verbs.c", exports, name="libfabric.so.1")
    finding = worst_finding(run(ring(*OVER_OFI), env={"LD_LIBRARY_PATH": old.parent}, check=False))
    assert (finding["cause"], finding["confidence"]) == ("wrong-lib", "confirmed")
    assert "lacks FABRIC_1." in finding["summary"] and str(old.parent) in finding["fix"]


@pytest.mark.provokes("slow-provider")
def test_the_sockets_provider():
    finding = worst_finding(scenario("plain", provider="sockets"))
    assert (finding["cause"], finding["fix"]) == ("slow-provider", "export FI_PROVIDER=tcp")


def test_efa_on_offer_but_not_taken():
    finding = worst_finding(scenario("plain", env={**stand_in("efa"), "PAIR_TAKE": "tcp;ofi_rxm"}, setup=sysfs("efa")))
    assert (finding["cause"], finding["fix"]) == ("slow-provider", "export FI_PROVIDER=efa")


@pytest.mark.provokes("cxi-vni", real=False)
def test_no_vni():
    finding = worst_finding(scenario("plain", provider="cxi", env=stand_in("cxi", domain_error=38), check=False))
    assert finding["cause"] == "cxi-vni" and "single_node_vni" in finding["fix"]


@pytest.mark.near_miss("cxi-vni")
@pytest.mark.parametrize(("error", "vnis"), [(38, "1024"), (12, None)])
def test_other_failures_of_cxi(error, vnis):
    environment = {**stand_in("cxi", domain_error=error), "SLINGSHOT_VNIS": vnis}
    assert "cxi-vni" not in causes(scenario("plain", provider="cxi", env=environment, check=False).trace.why())


def bad_address_beside_ucx(**settings):
    environment = {**stand_in("cxi", send_error="14,7"), "LD_PRELOAD": "libucs.so.0", **settings}
    return scenario("unreachable", provider="cxi", env=environment, check=False)


@pytest.mark.provokes("mr-cache", real=False)
def test_two_memory_hooks_and_a_stale_region():
    finding = worst_finding(bad_address_beside_ucx(FI_MR_CACHE_MONITOR="memhooks"))
    assert (finding["cause"], finding["confidence"]) == ("mr-cache", "suspected")
    assert "libucm" in finding["summary"] and "FI_MR_CACHE_MAX_COUNT=0" in finding["fix"]


@pytest.mark.near_miss("mr-cache")
def test_the_same_without_a_cache():
    assert "mr-cache" not in causes(bad_address_beside_ucx(FI_MR_CACHE_MAX_COUNT=0).trace.why())
