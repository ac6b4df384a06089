"""UCX over real verbs, in the Soft-RoCE guest."""

import pytest
from harness import MPICH, OPENMPI, ROOT, run_in_guest

PINGPONG = ROOT / "examples/xeon-phi/pingpong.c"
ITERATIONS, WARM_UP, ROUNDS, SIZE = 100, 1, 20, 64
PERFTEST = f"traced pair ucx_perftest -t tag_lat -n {ITERATIONS} -w {WARM_UP}"
PACKETS = "cat /sys/class/infiniband/*/ports/1/hw_counters/sent_pkts"
NO_DRIVER = "hide /etc/libibverbs.d"


def counting_packets(script):
    return f"{PACKETS} >before; {script}; status=$?; {PACKETS} >after; exit $status"


def packets_sent(result):
    return int((result.folder / "after").read_text()) - int((result.folder / "before").read_text())


@pytest.fixture(scope="module")
def guest():
    pingpong = OPENMPI.program(PINGPONG)
    openmpi = f"traced mpirun.openmpi -n 2 --bind-to none --oversubscribe --mca pml_ucx_devices any {{}} {pingpong}"
    cases = {
        "perftest": f"UCX_TLS=^sm {PERFTEST}",
        "uct": f"traced pair ucx_perftest -d rxe0:1 -x rc_verbs -t am_lat -n {ITERATIONS} -w {WARM_UP}",
        "mpich": f"UCX_TLS=rc_verbs,ud_verbs traced mpirun.mpich -n 2 {MPICH.program(PINGPONG)} {ROUNDS} {SIZE}",
        "openmpi": f"UCX_TLS=rc_verbs,ud_verbs {openmpi.format('--mca pml ucx')} {ROUNDS} {SIZE}",
        "ucx falls back": f"{NO_DRIVER}; unset UCX_UD_VERBS_ETH_DGID_CHECK; UCX_TLS=^sm {PERFTEST}",
        "openmpi falls back": f"{NO_DRIVER}; UCX_TLS=^sm {openmpi.format('--mca pml ^cm --mca btl self,tcp')} {ROUNDS}",
        "verbs left out": f"UCX_TLS=tcp {PERFTEST}",
        "other device": f"UCX_TLS=^sm UCX_NET_DEVICES=rxe1:1,eth0 {PERFTEST}",
        "renamed": f"""
            rdma dev set rxe0 name rocep0s3
            trap 'rdma dev set rocep0s3 name rxe0' EXIT
            UCX_TLS=^sm UCX_NET_DEVICES=rxe0:1,eth0 {PERFTEST}""",
    }
    return run_in_guest({name: counting_packets(script) for name, script in cases.items()})


@pytest.mark.parametrize("case, top", [("perftest", "UCX"), ("uct", "UCX"), ("mpich", "MPICH"), ("openmpi", "Open MPI")])
def test_the_whole_stack_is_named(guest, case, top):
    result = guest[case].check()
    assert packets_sent(result) >= 2 * ROUNDS
    (path,) = result.trace.why()["paths"]
    assert (path["fabric"], path["device"], path["link"], path["scope"]) == ("verbs", "rxe0", "roce", "within-host")
    assert path["stack"][0].startswith(top) and "UCX rc_verbs" in path["stack"] and path["stack"][-1].startswith("verbs")
    result.trace.assert_healthy()


def test_counts_are_the_programs_iterations(guest):
    trace = guest["perftest"].check().trace
    for kind in ("call", "completion"):
        operations = trace.operations(kind)
        assert operations["ucp_tag_send_nbx"]["count"] == 2 * (ITERATIONS + WARM_UP)
        assert operations["ucp_tag_recv_nbx"]["count"] == 2 * (ITERATIONS + WARM_UP)
    assert guest["uct"].check().trace.operations()["uct_ep_am_short"]["count"] == 2 * (ITERATIONS + WARM_UP)


@pytest.mark.parametrize("case", ["ucx falls back", "openmpi falls back"])
def test_a_silent_fall_back_shows_its_cause(guest, case):
    result = guest[case].check()
    assert packets_sent(result) == 0
    why = result.trace.why()
    assert (why["paths"][0]["fabric"], why["paths"][0]["decided_by"]) == ("tcp", "fallback")
    assert "ibv_get_device_list" in why["paths"][0]["reason"]
    assert why["findings"][0]["cause"] == "missing-userlib"


@pytest.mark.provokes("bad-setting")
def test_a_setting_that_leaves_out_verbs_is_named(guest):
    why = guest["verbs left out"].check().trace.why()
    assert (why["paths"][0]["fabric"], why["paths"][0]["decided_by"]) == ("tcp", "setting")
    assert why["findings"][0]["cause"] == "bad-setting" and "UCX_TLS=tcp,ib" in why["findings"][0]["fix"]


@pytest.mark.provokes("renamed-device")
def test_a_renamed_device_is_given_its_new_name(guest):
    finding = guest["renamed"].check().trace.why()["findings"][0]
    assert finding["cause"] == "renamed-device" and "rocep0s3:1" in finding["fix"]


@pytest.mark.near_miss("renamed-device")
def test_another_number_is_a_slip_not_a_rename(guest):
    findings = guest["other device"].check().trace.why()["findings"]
    assert findings[0]["cause"] == "bad-setting" and "UCX_NET_DEVICES=rxe0:1,eth0?" in findings[0]["fix"]
    assert "renamed-device" not in [finding["cause"] for finding in findings]
