"""The LTTng-UST sink, with real daemons."""

import os
import shlex
import shutil
import signal

import pytest
from harness import FABTRACE, OPENMPI, SHIM, Trace, fabtrace, program, run, scratch, start
from harness.libfabric import OVER_RXM
from harness.lttng import ENABLE_ALL, assert_same_run, lttng_daemon, lttng_session
from integration.recorder.subjects import subject

OWN_CHANNELS = """
    lttng -q enable-channel -u profile
    lttng -q enable-event -u -c profile 'fabtrace:*' -x fabtrace:operation
    lttng -q enable-channel -u {} operations
    lttng -q enable-event -u -c operations fabtrace:operation
"""
DESTROY = "lttng -q destroy test"


def ring(arguments="", options=""):
    launcher = shlex.join(OPENMPI.launcher(2))
    return f"LD_PRELOAD={SHIM} {launcher} {options} {OPENMPI.program('cluster/ring.c')} {arguments}"


def record(script, setup=None, **options):
    """The result of a script that ends its session, and the trace that LTTng wrote."""
    result = run(f"set -e\n{script}", setup=setup or lttng_session(), traced=False, **options)
    return result, Trace(result.folder / "lttng")


def operations_in(built_in):
    events = built_in.babeltrace()
    return events.count("fabtrace:operation:") + events.count("fabtrace:repeat:")


@pytest.fixture(scope="module")
def both_sinks():
    return record(f"{ring(100, shlex.join(OVER_RXM))}\n{DESTROY}", env={"FABTRACE_MODE": "full"})


def test_both_sinks_tell_the_same(both_sinks):
    result, through_lttng = both_sinks
    assert_same_run(result.trace, through_lttng)
    assert through_lttng.operations()["MPI_Send"]["count"] == 200
    assert through_lttng.why()["paths"][0]["fabric"] == "tcp"


def test_a_heartbeat_during_exit_does_not_part_the_sinks():
    result, through_lttng = record(f"LD_PRELOAD={SHIM} {program('cluster/slow_exit.c', '-lfabric')}\n{DESTROY}")
    assert through_lttng.why()["run"] == result.trace.why()["run"]


def test_full_mode_has_one_tracepoint_per_operation(both_sinks):
    assert both_sinks[1].babeltrace().count("fabtrace:operation:") == operations_in(both_sinks[0].trace) > 600


def test_exports_of_both_sinks_are_equal(both_sinks):
    files = [scratch() / "operations.csv" for _ in range(2)]
    for trace, file in zip((both_sinks[0].trace, both_sinks[1]), files):
        fabtrace("export", trace, "--format", "csv", "-o", file)
    assert files[0].read_text() == files[1].read_text()


@pytest.mark.parametrize("victim", ["metadata", "channel0_*"])
def test_a_damaged_trace_is_refused_by_name(both_sinks, victim):
    copy = shutil.copytree(both_sinks[1].path, scratch() / "lttng")
    for path in copy.rglob(victim):
        content = path.read_bytes()
        path.write_bytes(content[:200] + b"\xff" * (len(content) - 200) if victim == "metadata" else content[::-1])
    assert str(copy) in fabtrace("why", copy, status=2).stderr


def test_a_snapshot_shows_a_running_job_after_its_start_was_overwritten():
    small_ring = f"lttng -q enable-channel -u --overwrite --subbuf-size 64k --num-subbuf 8 ring; {ENABLE_ALL} -c ring"
    script = f"""
        {ring("20000 600000")} >output &
        until [[ $(grep -c paused output) == 2 ]]; do sleep 0.1; done
        # Each heartbeat sends what has changed.
        until lttng -q snapshot record && {FABTRACE} time --json lttng | grep -q '"count": *40000'; do sleep 0.3; done
    """
    _, snapshots = record(script, lttng_session("--snapshot --output $PWD/lttng", small_ring))
    assert snapshots.operations()["MPI_Send"]["count"] == 40000
    assert snapshots.why()["run"]["ranks_traced"] == 2


def test_a_session_started_late_gets_the_whole_profile():
    script = f"""
        {ring("10 600000")} >output &
        until [[ $(grep -c paused output) == 2 ]]; do sleep 0.1; done
        lttng -q create test --output $PWD/lttng; {ENABLE_ALL}
        until lttng -q start; sleep 0.7; lttng -q stop; {FABTRACE} time --json lttng | grep -q '"count": *20,'; do :; done
        {DESTROY}
    """
    _, trace = record(script, lttng_daemon(), env={"LTTNG_UST_REGISTER_TIMEOUT": 10000})
    assert trace.operations()["MPI_Init"]["count"] == 2


def test_discarded_events_are_counted_and_the_profile_stays_whole():
    setup = lttng_session(enable=OWN_CHANNELS.format("--subbuf-size 4k --num-subbuf 2 --read-timer 1000000"))
    result, trace = record(f"{ring(5000)}\n{DESTROY} 2>/dev/null", setup, env={"FABTRACE_MODE": "full"})
    kept = run(["babeltrace2", trace], traced=False).stdout.count("fabtrace:operation:")
    lost = trace.why()["run"]["lost_events"]
    assert lost > kept and kept + lost == operations_in(result.trace)
    assert trace.operations()["MPI_Send"]["count"] == 10000
    assert f"{lost} events were lost" in trace.text("why").replace(",", "")


@pytest.mark.parametrize("way", ["fork", "close", "close_range", "closefrom", "pthread_exit"])
def test_unruly_programs_survive(way):
    processes = 3 if way == "fork" else 1
    _, trace = record(f"LD_PRELOAD={SHIM} {program('cluster/unruly.c', '-lfabric')} {way}\n{DESTROY}")
    assert trace.why()["run"]["ranks_traced"] == processes
    assert trace.operations()["fi_getinfo"]["count"] == processes + 1


def test_lttngs_own_helpers_can_be_preloaded_too():
    preloads = f"{SHIM}:liblttng-ust-fork.so.1:liblttng-ust-fd.so.1"
    _, trace = record(f"LD_PRELOAD={preloads} {program('cluster/unruly.c', '-lfabric')} fork\n{DESTROY}")
    assert trace.why()["run"]["ranks_traced"] == 3


def test_without_a_daemon_lttng_is_not_loaded():
    result = run([program("cluster/unruly.c", "-lfabric")], env={"LD_DEBUG": "files"})
    assert "libfabric" in result.stderr and "lttng" not in result.stderr


def test_a_stuck_daemon_does_not_hold_up_the_job():
    setup = f"{lttng_daemon()}; kill -STOP $(</run/tmp/sessiond.pid)"
    result = run([program("cluster/unruly.c", "-lfabric"), "fork"], setup=setup, env={"LTTNG_UST_DEBUG": 1})
    assert "Timed out waiting for lttng-sessiond" in result.stderr
    assert result.stdout == "unharmed, timeout unset\n"
    assert result.trace.why()["run"]["ranks_traced"] == 3


def test_the_job_is_recorded_with_no_folder_to_write_to():
    _, trace = record(f"{ring(100)}\n{DESTROY}", env={"FABTRACE_DIR": "/proc/none", "FABTRACE_MODE": "full"})
    assert trace.operations()["MPI_Send"]["count"] == 200
    assert trace.babeltrace().count("fabtrace:operation:") > 600
    assert trace.why()["run"]["lost_events"] == 0


def managed(*arguments):
    return [FABTRACE, "run", "--lttng", "--", *OPENMPI.launcher(2), OPENMPI.program("cluster/ring.c"), *arguments]


def lttng_folder(result):
    (folder,) = result.trace.path.glob("lttng-*")
    return Trace(folder)


def test_run_manages_a_daemon_and_a_session():
    result = run(f"{shlex.join(map(str, managed()))} && ! lttng --no-sessiond list", traced=False)
    assert lttng_folder(result).operations()["MPI_Send"]["count"] == 20
    assert len(fabtrace("list", "--json", result.trace).stdout.split('"program"')) == 2, "one run, listed once"


FLOOD = ("init", "leave_thread_running")


@pytest.mark.long
def test_a_sudden_exit_leaves_no_event_half_written():
    script = f"for _ in $(seq 30); do {shlex.join(map(str, subject(*FLOOD, 'exit_at_once=0')))}; done; timeout 20 lttng destroy"
    run(script, env={"FABTRACE_MODE": "full"}, setup=lttng_session())


@pytest.mark.long
def test_run_does_not_wait_for_the_events_of_killed_processes():
    flood = shlex.join(map(str, subject(*FLOOD, "say=ready", "barriers=1000000000")))
    script = f"for _ in $(seq 30); do {flood} >said & until [ -s said ]; do sleep 0.01; done; kill -9 $!; wait; rm said; done"
    managed_run = shlex.join([str(FABTRACE), "run", "--lttng", "--full", "--", "bash", "-c", script])
    result = run(f"{managed_run} && sleep 1 && ! pgrep lttng", traced=False, timeout=90)
    assert "lacks its last events" in result.stderr
    assert lttng_folder(result).why()["run"]["ranks_traced"] >= 1


def test_run_leaves_the_users_session_alone():
    result, _ = record(f"{shlex.join(map(str, managed()))} >&2\nlttng list; lttng stop")
    assert "lttng-2" not in result.stdout and "Tracing stopped for session test" in result.stdout


def test_run_cleans_up_after_ctrl_c():
    script = f"trap : INT; {shlex.join(map(str, managed(10, 600000)))}; ! lttng --no-sessiond list"
    with start(["setsid", "--wait", "bash", "-c", script], traced=False) as job:
        job.wait_for_output("paused", count=2)
        os.killpg(os.getpgid(job.pids(FABTRACE.name)[0]), signal.SIGINT)
        result = job.wait().check()
    assert lttng_folder(result).why()["run"]["ranks_traced"] == 2


def test_run_says_why_the_session_stayed_empty():
    folder = scratch()
    for file in (FABTRACE, SHIM):
        shutil.copy(file, folder)
    result = run([folder / FABTRACE.name, *managed()[1:]], traced=False)
    assert "LTTng got no events from rank 0" in result.stderr and "libfabtrace-lttng.so" in result.stderr


def test_run_passes_on_why_its_session_could_not_be_ended():
    result = run([FABTRACE, "run", "--lttng", "--", "lttng", "-q", "destroy", "--all"], traced=False)
    assert "destroy lttng-" in result.stderr and "not found" in result.stderr


def test_run_goes_on_without_lttng():
    result = run([FABTRACE, "run", "--lttng", "--", "/bin/echo", "ran"], env={"PATH": "/nowhere"}, traced=False)
    assert result.stdout == "ran\n" and "lttng-tools" in result.stderr
