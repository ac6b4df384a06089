"""Whatever happens to the trace, the program's output and exit status are those of an untraced run."""

import os
import random
import shlex
import signal
import struct
import subprocess

import pytest
from harness import MPICH, OPENMPI, SHIM, Trace, library, program, require, run, scratch, start
from harness.libfabric import scenarios, stand_in
from integration.recorder.subjects import FUSE, complaints, counts, profiles, subject

WORK = ("barriers=20000", "many_sites=2", "say=done")
MILLION = 1_000_000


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


def test_everyday_tools_behave_and_leave_no_trace(unharmed):
    script = """
        dash -c 'echo $((6 * 7))' | sort
        python3 -c 'import ctypes, ssl, subprocess; print(subprocess.getoutput("echo child"))'
        echo 'int main(void) { return 3; }' | cc -x c -; ./a.out; echo $?
        ssh -F none -G testhost | grep ^port; ssh -F none testhost true
    """
    result = unharmed(["bash", "-c", script])
    assert result.stdout == "42\nchild\n3\nport 22\n" and "Connection refused" in result.stderr
    assert not result.trace.path.exists() and not complaints(result)


def test_libfabric_offers_the_same_providers_in_the_same_order(unharmed):
    assert "provider: tcp" in unharmed([require("fi_info")]).stdout


def without_figures(*words):
    return ["bash", "-c", 'set -o pipefail; "$@" | sed -E "/^([0-9]+$|grew_kib)/d"', "job", *words]


EXTREMES = {
    "init-in-a-constructor": lambda: ([MPICH.program("mpi/outside_main.c")], {}, "MPI_Barrier", 1),
    "a-million-in-flight": lambda: (
        without_figures(*OPENMPI.launcher(1), OPENMPI.program("mpi/stress.c"), "requests", MILLION),
        {}, "MPI_Irecv", MILLION),
    "unload-and-reload": lambda: (
        [program("libfabric/loader.c"), "libfabric.so.1", "default", "default"], {"FI_PROVIDER": "sockets"}, "fi_fabric", 2),
    "completions-that-never-come": lambda: (
        without_figures(scenarios(), "unanswered", MILLION), {"FI_PROVIDER": "efa", **stand_in("efa", silent=1)},
        "fi_trecv", MILLION + 1),
    "a-million-errors": lambda: ([scenarios(), "truncated", MILLION], {"FI_PROVIDER": "shm"}, "fi_trecv", MILLION),
    "a-newer-library": lambda: ([scenarios(), "newer"], {"FI_PROVIDER": "efa", **stand_in("efa")}, "fi_tsend", 10),
}


@pytest.mark.long
@pytest.mark.parametrize("unharmed", ["lttng"], indirect=True)
@pytest.mark.parametrize("extreme", EXTREMES)
def test_extremes_beside_lttng(unharmed, extreme):
    """The layers' own tests have these without a daemon."""
    command, env, call, count = EXTREMES[extreme]()
    result = unharmed(command, env=env).check()
    assert counts(result.trace)[call] == count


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


def test_a_missing_folder_is_made(unharmed):
    result = unharmed(subject("init", "finalize"), trace_dir=scratch() / "not/there/yet")
    assert (complaints(result), len(result.trace.runs())) == ([], 1)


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


def test_a_closed_standard_error_does_not_kill_the_job(daemon):
    job = shlex.join(map(str, subject("await_file=go", "init", "say=done", "finalize")))
    result = run(f"{job} 2> >(exec <&-; touch go)", trace_dir="/proc/no/such", setup=daemon)
    assert result.stdout == "done\n"


@FUSE
@pytest.mark.long
@pytest.mark.parametrize("stall_first", [True, False], ids=["from-the-start", "mid-run"])
def test_a_file_system_that_stops_answering_does_not_hang_the_job(daemon, stall_first):
    server, mounted = scratch(), scratch()
    stall = "shell=pkill -STOP -x bindfs"
    steps = (stall, "init") if stall_first else ("init", "nap=200", stall)
    job = shlex.join(map(str, subject(*steps, *WORK, "finalize")))
    setup = f"{daemon}bindfs {server} {mounted}"
    with start(job, env={"FABTRACE_MODE": "full"}, trace_dir=mounted, setup=setup) as running:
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


@pytest.mark.unsanitized("it brings an allocator of its own")
@pytest.mark.parametrize("before", [True, False], ids=["before", "after"])
def test_beside_jemalloc(daemon, before):
    preloads = ["libjemalloc.so.2", str(SHIM)]
    result = run(subject("init", *WORK, "finalize"), traced=False, setup=daemon,
                 env={"LD_PRELOAD": ":".join(preloads if before else preloads[::-1])})
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert counts(result.trace)["MPI_Barrier"] == 20000


@pytest.mark.unsanitized("it brings an allocator of its own")
def test_beside_address_sanitizer(unharmed):
    sanitized = MPICH.program("recorder/subject.c", "-fsanitize=address")
    variables = {"ASAN_OPTIONS": "detect_leaks=0", "UCX_MEM_EVENTS": "n", "HWLOC_COMPONENTS": "-pci"}
    result = unharmed([sanitized, "init", *WORK, "finalize"], env=variables).check()
    assert counts(result.trace)["MPI_Barrier"] == 20000


@pytest.mark.unsanitized("it brings an allocator of its own")
def test_address_sanitizer_still_finds_a_programs_bug_with_a_librarys_defaults():
    defaults = library("recorder/asan_defaults.c")
    result = run([program("recorder/overflow.c", "-fsanitize=address")], env={"LD_PRELOAD": defaults}, check=False)
    assert result.status == 77 and "heap-buffer-overflow" in result.stderr


@pytest.mark.long
@pytest.mark.unsanitized("valgrind and ASan both take over the heap")
@pytest.mark.parametrize("tool", [["valgrind", "-q"], ["gdb", "-q", "-batch", "-ex", "run", "--args"]], ids=lambda t: t[0])
def test_under_a_debugger(daemon, tool):
    command = [require(tool[0]), *tool[1:], *subject("init", "barriers=100", "say=done", "finalize")]
    # gdb's own status is left out: it sometimes trips over threads that end as the process does.
    result = run(command, setup=daemon, check=tool[0] != "gdb", timeout=300)
    assert "done\n" in result.stdout and "libfabtrace" not in result.stderr
    assert result.trace.why()["run"]["outcome"] == "finished"
    assert counts(result.trace)["MPI_Barrier"] == 100


@pytest.mark.parametrize(
    ("daemon", "tries"),
    [("alone", 12), pytest.param("alone", 500, marks=pytest.mark.long), pytest.param("lttng", 24, marks=pytest.mark.long)],
    indirect=["daemon"],
)
def test_death_at_a_random_moment_loses_at_most_one_operation(daemon, tries):
    generator, folder = random.Random(2), scratch()
    script = []
    for number in range(tries):
        death = f"die_later={generator.choice([signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT]):d}"
        steps = (f"open_tally={number}.tally", "init", f"{death}:{generator.randint(1, 3000)}", "barriers=300",
                 "many_sites=1", "barriers=1000000000")
        mode = generator.choice(["profile", "full"])
        script.append(f"FABTRACE_DIR={number} FABTRACE_MODE={mode} {shlex.join(map(str, subject(*steps)))}")
    (folder / "script").write_text("\n".join(["ulimit -c 0", *script, "sleep 1.5"]))
    run(["bash", "script"], cwd=folder, setup=daemon, timeout=600)
    for number in range(tries):
        trace = Trace(folder / str(number))
        (made,) = struct.unpack("q", (folder / f"{number}.tally").read_bytes())
        assert 0 <= counts(trace).get("MPI_Barrier", 0) - made <= 1
        assert trace.why()["run"]["outcome"] in ("cut-short", "failed")
        events = trace.babeltrace()
        assert events.count("fabtrace:enter:") == events.count("fabtrace:leave:") > 0


@pytest.mark.unsanitized("ASan takes the signal for itself")
def test_a_fault_that_the_program_raises_and_survives_is_no_crash():
    script = """
import ctypes, signal
ctypes.CDLL("libibverbs.so.1").ibv_get_device_list(None)
for action in (signal.SIG_IGN, lambda *_: None):
    signal.signal(signal.SIGFPE, action)
    signal.raise_signal(signal.SIGFPE)
"""
    assert run(["python3", "-c", script]).trace.why()["run"]["outcome"] == "finished"


def test_a_running_job_is_told_from_one_just_killed():
    with start(subject("init", "say=ready", "nap=100000")) as job:
        job.wait_for_output("ready")
        assert job.trace.why()["run"]["outcome"] == "running"
        job.trace.babeltrace()
        os.kill(job.pids("subject")[0], signal.SIGKILL)
        assert job.trace.why()["run"]["outcome"] == "cut-short"
