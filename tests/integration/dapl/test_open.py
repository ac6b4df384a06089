"""Why a DAPL provider does not open: the real libdat2 and providers on a host with no device, and the MCM stand-in."""

import re

import pytest
from harness import INTEL_MPI, ROOT, program, run, scratch
from harness.sysfs import sysfs

ENTRIES = """\
# A comment, then a blank line.

mcm u2.0 nonthreadsafe default libdaplomcm.so.2 dapl.2.0 "mlx4_0 1" ""
ofa-v2-mlx4_0-1 u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "mlx4_0 1" ""
\tno-library  u2.0 nonthreadsafe default "libdaplgone.so.2" dapl.2.0 "mlx4_0 1" "" # indented
ofa-v2-ib0 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "ib0 0" ""
threaded u2.0 threadsafe default libdaploscm.so.2 dapl.2.0 "mlx4_0 1" ""
"""
BARE_INTERFACE = "ip link add ib0 type veth peer name other && ip link set ib0 up"


@pytest.fixture(scope="module")
def env(stand_ins):
    registry = scratch() / "dat.conf"
    registry.write_text(ENTRIES)
    return {"DAT_OVERRIDE": registry, "LD_LIBRARY_PATH": stand_ins, "SCIF_NODE": 1, "PROXY": stand_ins / "mpxyd"}


def with_proxy(*adapters):
    return f"read -r < <(SCIF_NODE=0 LD_PRELOAD= $PROXY {' '.join(adapters)}); "


def try_to_open(providers, env, before="", setup=""):
    return run(f"{before}{program('dapl/open.c', '-ldat2')} {providers}", env=env, setup=setup, check=False)


@pytest.mark.parametrize(
    "provider, options, summary, fix",
    [
        pytest.param(
            "mcm", {}, r"mpxyd proxy is not running.*port 68", "start openibd, ofed-mic and mpxyd",
            marks=pytest.mark.provokes("dapl-scif", real=False), id="proxy not running",
        ),
        pytest.param(
            "mcm", {"before": with_proxy()}, r"mpxyd proxy is running, but cannot open the host's adapter mlx4_0",
            "ibv_devinfo", id="proxy has no adapter",
        ),
        pytest.param(
            "ofa-v2-mlx4-0-1", {}, r"dat.conf has no entry of that name", "did you mean ofa-v2-mlx4_0-1?",
            marks=pytest.mark.provokes("dapl-scif"), id="no such provider",
        ),
        pytest.param(
            "no-library", {}, r"libdaplgone.so.2, did not load", "install libdaplgone.so.2", id="library missing"
        ),
        pytest.param("ofa-v2-mlx4_0-1", {}, r"no RDMA device mlx4_0", "active RDMA device", id="device absent"),
        pytest.param("ofa-v2-ib0", {}, r"no interface ib0", "active RDMA device", id="interface absent"),
        pytest.param("ofa-v2-ib0", {"setup": BARE_INTERFACE}, r"ib0, has no IP address", "dev ib0", id="no address"),
        pytest.param("threaded", {}, r"is for `u2.0 threadsafe`", "u2.0 nonthreadsafe", id="wrong variant"),
    ],
)  # fmt: skip
def test_each_failure_has_its_own_explanation(env, provider, options, summary, fix):
    finding = try_to_open(provider, env, **options).trace.why()["findings"][0]
    assert (finding["cause"], finding["severity"], finding["confidence"]) == ("dapl-scif", "error", "confirmed")
    assert re.search(summary, finding["summary"]) and fix in finding["fix"]


def test_a_registry_that_cannot_be_read(env):
    finding = try_to_open("mcm", {**env, "DAT_OVERRIDE": "missing.conf"}).trace.finding("dapl-scif")
    assert "missing.conf cannot be read (ENOENT)" in finding["summary"]


def test_a_fault_of_the_device_does_not_hide_a_misspelt_provider(env):
    port_down = sysfs("mlx5-ib", changes={"class/infiniband/mlx5_0/ports/1/state": "1: DOWN"})
    trace = try_to_open("ofa-v2-mlx4-0-1", env, setup=port_down).trace
    assert "no entry of that name" in trace.finding("dapl-scif")["summary"]
    assert trace.finding("port-driver")["severity"] == "error"


def test_a_card_with_no_host_is_not_a_stopped_proxy(env):
    finding = try_to_open("mcm", {**env, "SCIF_NODES": 0}).trace.finding("dapl-scif")
    assert "scif_connect failed with ENODEV" in finding["summary"] and "mpxyd" not in finding["summary"]


@pytest.mark.near_miss("dapl-scif")
def test_entries_tried_before_a_good_one_are_no_fault(env):
    result = try_to_open("ofa-v2-mlx4_0-1 no-library mcm", env, before=with_proxy("mlx4_0")).check()
    result.trace.assert_healthy()
    assert result.trace.operations()["scif_register"]["count"] == 1


def test_each_entry_of_the_stock_registry_gets_its_own_reason():
    result = try_to_open("", {})
    with open("/etc/dat.conf") as registry:
        entries = re.findall(r'^(ofa\S+) \S+ \S+ \S+ (\S+) \S+ "(\S+)', registry.read(), re.MULTILINE)
    assert re.findall(r"^tried (\S+):", result.stdout, re.MULTILINE) == [name for name, _, _ in entries]
    assert re.findall(r'"dat_ia_openv", details = "provider=([\w-]+)', result.trace.babeltrace()) == [name for name, _, _ in entries]

    def reason(library, device):
        if library == "libdaplomcm.so.2":
            return f"its library, {library}, did not load: {library}: cannot open shared object file"
        return f"this host has no {'interface' if library == 'libdaplofa.so.2' else 'RDMA device'} {device}"

    why = result.trace.why()
    reasons = {candidate["name"]: candidate["reason"] for candidate in why["candidates"] if candidate["layer"] == "dapl"}
    assert len(reasons) == len(entries) > 50
    for name, library, device in entries:
        assert reasons[name].startswith(reason(library, device))
    assert f"None of the {len(entries)} DAPL providers" in why["findings"][0]["summary"]


def intel_job(stand_ins, env, **settings):
    script = f"PMI_RANK=1 {stand_ins}/pingpong 2 & PMI_RANK=0 {stand_ins}/pingpong 2 && wait $!"
    return run(f"{script}; wait", env={**env, "PMI_SIZE": 2, "FABTRACE_RUN": "job", **settings}).trace


def test_the_chain_names_each_setting(stand_ins, env):
    trace = intel_job(stand_ins, env, I_MPI_FABRICS="shm:dapl", I_MPI_DAPL_PROVIDER_LIST="no-library,mcm")
    evidence = "\n".join(trace.finding("dapl-scif")["evidence"])
    for link in ("I_MPI_FABRICS=shm:dapl asks", "I_MPI_DAPL_PROVIDER_LIST=no-library,mcm", "dat.conf:3", "I_MPI_FALLBACK"):
        assert link in evidence


def test_a_fall_back_to_tcp_is_a_warning(stand_ins, env):
    why = intel_job(stand_ins, env, I_MPI_FABRICS="dapl", I_MPI_FALLBACK="enable").why()
    assert (why["paths"][0]["fabric"], why["paths"][0]["decided_by"]) == ("tcp", "fallback")
    assert (why["findings"][0]["cause"], why["findings"][0]["severity"]) == ("dapl-scif", "warning")


@pytest.mark.near_miss("dapl-scif")
def test_tcp_on_a_host_with_nothing_to_open_is_healthy(stand_ins):
    intel_job(stand_ins, {"DAT_OVERRIDE": "/dev/null"}, I_MPI_FALLBACK="enable").assert_healthy()


def test_a_misspelt_fabric(stand_ins, env):
    finding = intel_job(stand_ins, env, I_MPI_FABRICS="shm:dpal").why()["findings"][0]
    assert (finding["cause"], finding["fix"]) == ("bad-setting", "Did you mean `dapl`?")


@pytest.mark.long
@pytest.mark.parametrize(
    "setting, fix",
    [
        ("I_MPI_FABRICS=shm:tcp", "FI_PROVIDER=tcp"),
        ("I_MPI_FABRICS=dapl", "FI_PROVIDER=verbs"),
        ("I_MPI_DAPL_PROVIDER=ofa-v2-scif0", "Unset I_MPI_DAPL_PROVIDER"),
        ("I_MPI_FABRICS=shm:ofi", None),
    ],
)
def test_a_current_intel_mpi_ignores_the_old_settings(setting, fix):
    pingpong = INTEL_MPI.program(ROOT / "examples/xeon-phi/pingpong.c")
    trace = run([*INTEL_MPI.launcher(2), pingpong, 2], env=dict([setting.split("=")])).trace
    if fix:
        finding = trace.why()["findings"][0]
        assert finding["cause"] == "bad-setting" and f"{setting} is ignored" in finding["summary"] and fix in finding["fix"]
    else:
        trace.assert_healthy()
