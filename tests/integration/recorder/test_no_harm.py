"""Whatever happens to the trace, the program's output and exit status are those of an untraced run."""

import os
import random
import shlex
import signal
import struct
import subprocess

import pytest
from harness import MPICH, SHIM, Trace, require, run, scratch, start
from integration.recorder.subjects import FUSE, complaints, counts, profiles, subject

WORK = ("barriers=20000", "many_sites=2", "say=done")

# With a session daemon running, the shim loads liblttng-ust beside its own writer.
LTTNG = "lttng-sessiond --daemonize --no-kernel; lttng -q create; lttng -q enable-event -u 'fabtrace:*'; lttng -q start\n"
MODES = [
    pytest.param(("profile", ""), id="profile"),
    pytest.param(("full", ""), id="full"),
    pytest.param(("full", LTTNG), id="lttng", marks=pytest.mark.long),
]


@pytest.fixture(params=MODES)
def unharmed(request):
    """Runs a command with and without the shim, compares the two, and returns the traced result."""
    mode, daemon = request.param

    def compare(command, setup="", env=None, **options):
        bare = run(command, traced=False, check=False, setup=setup, env=env, **options)
        variables = {"FABTRACE_MODE": mode, **(env or {})}
        traced = run(command, check=False, setup=daemon + setup, env=variables, **options)
        assert (traced.status, traced.stdout) == (bare.status, bare.stdout)
        assert "failed:" not in bare.stdout
        assert [line for line in traced.stderr.splitlines() if line not in complaints(traced)] == bare.stderr.splitlines()
        assert len(complaints(traced)) <= 1
        return traced

    return compare


@pytest.mark.parametrize("steps", [
    ("close_descriptors", *WORK, "exit_at_once=0"),
    ("change_folder=/", *WORK, "finalize"),
    ("fork_and_exit=5", "vfork_and_exit", "shell=true", *WORK, "finalize"),
    (*WORK, "exec=true"),
    (*WORK, "exit_at_once=7"),
    ("interrupt_often=50", *WORK, "interrupt_often=0", "finalize"),
    (*WORK, "finalize", "end_main_thread"),
    (*WORK, "leave_thread_running", "exit_at_once=0"),
], ids=lambda steps: "+".join(step.split("=")[0] for step in steps if step not in WORK))
def test_what_a_program_may_do(unharmed, steps):
    result = unharmed(subject("init", *steps))
    assert not complaints(result)
    assert counts(result.trace)["MPI_Barrier"] == 20000
    assert result.trace.why()["run"]["lost_events"] == 0
    result.trace.babeltrace()


def test_a_relative_folder_stays_where_the_program_started(unharmed):
    result = unharmed(subject("change_folder=/", "init", "finalize"), env={"FABTRACE_DIR": "here"})
    assert len(Trace(result.folder / "here").runs()) == 1


def test_calls_from_atexit_are_recorded(unharmed):
    trace = unharmed(subject("finalize_at_exit", "init")).trace
    assert counts(trace)["MPI_Barrier"] == 5
    assert trace.why()["run"]["outcome"] == "finished"


def test_many_threads_at_once(unharmed):
    trace = unharmed(subject("init", "many_threads=2000", "finalize")).trace
    assert counts(trace)["MPI_Send"] == 64 * 2000


def test_ended_threads_hand_on_their_state(unharmed):
    trace = unharmed(subject("init", "short_threads=3000", "finalize")).trace
    assert counts(trace)["MPI_Send"] == 3000
    assert profiles(trace)[0].stat().st_size < 100_000


@pytest.mark.parametrize("setup, reason", [
    ("mount -t tmpfs -o ro none {}", "Read-only file system"),
    ("mount -t tmpfs -o size=4k none {}; echo >{}/filler", "No space left"),
    ("mount -t tmpfs -o size=40k none {}", "No space left"),
    ("mount -t tmpfs none {}; touch {}/traces", "Not a directory"),
], ids=["read-only", "full", "filling", "a-file"])
def test_a_folder_that_cannot_be_written_is_explained_in_one_line(unharmed, setup, reason):
    mount = scratch()
    job = [*MPICH.launcher(1), *subject("init", *WORK, "finalize")]
    (complaint,) = complaints(unharmed(job, setup=setup.replace("{}", str(mount)), trace_dir=mount / "traces"))
    assert reason in complaint and str(mount) in complaint


def test_only_one_rank_of_a_host_complains():
    result = run([*MPICH.launcher(2), *subject("init", "finalize")], trace_dir="/proc/no/such")
    assert len(complaints(result)) == 1


def test_a_deleted_folder_is_explained(unharmed):
    result = unharmed(subject("init", 'shell=rm -rf "$FABTRACE_DIR"', *WORK, "finalize"))
    assert "No such file" in complaints(result)[0]


@pytest.mark.parametrize("limit", ["limit_file_size=40000", "use_up_descriptors"])
def test_a_limit_reached_mid_run_leaves_a_readable_trace(unharmed, limit):
    result = unharmed(subject("init", "barriers=5", limit, *WORK, "exit_at_once=0"))
    assert complaints(result)
    assert counts(result.trace)["MPI_Barrier"] == 20005
    assert result.trace.why()["run"]["lost_events"] > 0
    result.trace.babeltrace()


def test_a_closed_standard_error_does_not_kill_the_job():
    job = shlex.join(map(str, subject("await_file=go", "init", "say=done", "finalize")))
    result = run(f"{job} 2> >(exec <&-; touch go)", trace_dir="/proc/no/such")
    assert result.stdout == "done\n"


@FUSE
@pytest.mark.long
@pytest.mark.parametrize("stall_first", [True, False], ids=["from-the-start", "mid-run"])
def test_a_file_system_that_stops_answering_does_not_hang_the_job(stall_first):
    server, mounted = scratch(), scratch()
    stall = "shell=pkill -STOP -x bindfs"
    steps = (stall, "init") if stall_first else ("init", "nap=200", stall)
    job = shlex.join(map(str, subject(*steps, *WORK, "finalize")))
    with start(job, env={"FABTRACE_MODE": "full"}, trace_dir=mounted, setup=f"bindfs {server} {mounted}") as running:
        result = running.wait(timeout=30).check()
    assert result.stdout == "done\n"
    assert "does not answer" in complaints(result)[0]


def test_a_link_planted_in_a_shared_folder_is_not_followed():
    shared, target = scratch(), scratch()
    first = run(subject("init", "finalize"), env={"FABTRACE_RUN": "known"}, trace_dir=shared).trace.runs()[0]
    for planted in (first / "testhost", first):
        subprocess.run(["rm", "-r", planted], check=True)
        planted.symlink_to(target)
        assert complaints(run(subject("init", "finalize"), env={"FABTRACE_RUN": "known"}, trace_dir=shared))
    assert not list(target.iterdir())


def test_without_a_steady_cpu_counter_the_system_clock_is_used():
    sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource"
    trace = run(subject("init", "nap=300", "finalize"), setup=f"echo hpet >/run/x; mount --bind /run/x {sources}").trace
    assert "clock_scale = 0;" in next(trace.path.rglob("metadata")).read_text()
    assert trace.time()["phases"]["compute_ns"] >= 300e6


@pytest.mark.parametrize("before", [True, False], ids=["before", "after"])
def test_beside_jemalloc(before):
    preloads = ["libjemalloc.so.2", str(SHIM)]
    result = run(subject("init", *WORK, "finalize"), traced=False,
                 env={"LD_PRELOAD": ":".join(preloads if before else preloads[::-1])})
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert counts(result.trace)["MPI_Barrier"] == 20000


def test_beside_address_sanitizer():
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    program = MPICH.program("recorder/subject.c", "-fsanitize=address")
    variables = {"LD_PRELOAD": f"{runtime}:{SHIM}", "ASAN_OPTIONS": "detect_leaks=0", "UCX_MEM_EVENTS": "n"}
    result = run([program, "init", *WORK, "finalize"], traced=False, env=variables)
    assert result.stdout == "done\n"
    assert counts(result.trace)["MPI_Barrier"] == 20000


@pytest.mark.long
@pytest.mark.parametrize("tool", [["valgrind", "-q"], ["gdb", "-q", "-batch", "-ex", "run", "--args"]], ids=lambda t: t[0])
def test_under_a_debugger(tool):
    result = run([require(tool[0]), *tool[1:], *subject("init", "barriers=100", "say=done", "finalize")])
    assert "done\n" in result.stdout and "libfabtrace" not in result.stderr
    assert counts(result.trace)["MPI_Barrier"] == 100


@pytest.mark.parametrize("tries", [12, pytest.param(500, marks=pytest.mark.long)])
def test_death_at_a_random_moment_loses_at_most_one_operation(tries):
    generator, folder = random.Random(2), scratch()
    script = []
    for number in range(tries):
        death = f"die_later={generator.choice([signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT]):d}"
        steps = (f"open_tally={number}.tally", "init", f"{death}:{generator.randint(1, 3000)}", "barriers=300",
                 "many_sites=1", "barriers=1000000000")
        mode = generator.choice(["profile", "full"])
        script.append(f"FABTRACE_DIR={number} FABTRACE_MODE={mode} {shlex.join(map(str, subject(*steps)))}")
    (folder / "script").write_text("\n".join(["ulimit -c 0", *script, "sleep 1.5"]))
    run(["bash", "script"], cwd=folder, timeout=600)
    for number in range(tries):
        trace = Trace(folder / str(number))
        (made,) = struct.unpack("q", (folder / f"{number}.tally").read_bytes())
        assert 0 <= counts(trace).get("MPI_Barrier", 0) - made <= 1
        assert trace.why()["run"]["outcome"] in ("cut-short", "failed")
        events = trace.babeltrace()
        assert events.count("fabtrace:enter:") == events.count("fabtrace:leave:") > 0


def test_a_running_job_is_told_from_one_just_killed():
    with start(subject("init", "say=ready", "nap=100000")) as job:
        job.wait_for_output("ready")
        assert job.trace.why()["run"]["outcome"] == "running"
        job.trace.babeltrace()
        os.kill(job.pids("subject")[0], signal.SIGKILL)
        assert job.trace.why()["run"]["outcome"] == "cut-short"
