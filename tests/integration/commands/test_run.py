"""fabtrace run: it is the command, plus a verdict."""

import json
import os
import pty
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import FABTRACE, OPENMPI, SHIM, Trace, fabtrace, run, scratch, start, wait_until


def hello() -> list:
    return [*OPENMPI.launcher(2), OPENMPI.program("harness/hello.c")]


def fabtrace_run(*words, **options):
    return run([FABTRACE, "run", *words], traced=False, **options)


def test_the_verdict_goes_to_stderr_and_the_output_is_the_commands():
    result = fabtrace_run("--", *hello())
    assert sorted(result.stdout.splitlines()) == sorted(run(hello(), traced=False).stdout.splitlines())
    assert "hello: 2 ranks" in result.stderr and "shared memory" in result.stderr
    assert len(result.stderr.splitlines()) < 12
    assert len(result.trace.runs()) == 1


def test_a_relative_folder_holds_where_the_command_goes_and_full_records_operations():
    result = fabtrace_run("-o", "my traces", "--full", "--json", "--", "env", "-C", "/", *hello())
    (folder,) = Trace(result.folder / "my traces").runs()
    assert list(folder.glob("*/*.operations"))
    assert json.loads(result.stderr)["run"]["id"] == folder.name


def test_the_verdict_is_of_its_own_launch_though_a_newer_one_shares_the_folder():
    other = shlex.join(map(str, [*OPENMPI.launcher(3), OPENMPI.program("harness/hello.c")]))
    result = fabtrace_run("--", "bash", "-c", f"{shlex.join(map(str, hello()))}; FABTRACE_RUN=other {other}")
    assert len(result.trace.runs()) == 2
    assert "2 ranks" in result.stderr and "3 ranks" not in result.stderr


@pytest.mark.parametrize(
    "words, status",
    [
        (["sh", "-c", "exit 42"], 42),
        pytest.param(["sh", "-c", "kill -SEGV $$"], -signal.SIGSEGV, marks=pytest.mark.unsanitized("ASan takes the signal for a crash")),
        (["no-such"], 127),
        (["/etc"], 126),
    ],
)
def test_it_exits_as_the_command_did(words, status):
    fabtrace("run", "--", *words, status=status, cwd=scratch())


def test_standard_input_and_other_descriptors_reach_the_command():
    assert run(f"echo in | {FABTRACE} run -- bash -c 'cat >&5' 5>&1", traced=False).stdout == "in\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_is_passed_on(number):
    script = f"""
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{number:d}])
print("ready", flush=True)
signal.sigwait([{number:d}])
sys.exit(7)
"""
    words = ["env", "--default-signal", FABTRACE, "run", "--", "python3", "-c", script]
    with start(words, traced=False) as job:
        job.wait_for_output("ready")
        os.kill(job.pids("fabtrace")[0], number)
        assert job.wait().status == 7


def test_ctrl_c_reaches_the_command_once_and_ends_the_repeats():
    folder = scratch()
    script = """
import signal, pathlib
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
pathlib.Path("ready").touch()
signal.sigwait([signal.SIGINT])
print("again" if signal.sigtimedwait([signal.SIGINT], 0.3) else "once")
"""
    keyboard, terminal = pty.openpty()
    in_foreground = ["setsid", "--ctty", "env", "--default-signal"]
    words = [*in_foreground, FABTRACE, "run", "--repeat", "3", "--", "python3", "-c", script]
    with subprocess.Popen(words, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=folder) as job:
        wait_until((folder / "ready").exists)
        os.write(keyboard, b"\x03")
        stdout, stderr = job.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert stdout == b"once\n" and b"stopped after launch 1 of 3" in stderr
    assert job.returncode == -signal.SIGINT, "an unfinished series must not look like a finished one"


@pytest.mark.parametrize("own, expected", [("libm.so.6", f"{SHIM}:libm.so.6"), (f"libm.so.6 {SHIM}",) * 2])
@pytest.mark.unsanitized("outside a test host, ASan's library comes too late")
def test_the_users_own_preloads_stay(own, expected):
    assert fabtrace("run", "--", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": own}).stdout == expected + "\n"


def test_it_works_from_a_folder_with_a_space():
    moved = scratch() / "my tools"
    moved.mkdir()
    for file in (FABTRACE, SHIM):
        shutil.copy(file, moved)
    assert "2 ranks" in run([moved / "fabtrace", "run", "--", *hello()], traced=False).stderr


@pytest.mark.parametrize(
    "words, env, reason",
    [
        (["true"], {}, "no process called MPI"),
        (["true"], {"FABTRACE_MODE": "off"}, "FABTRACE_MODE is off"),
        (["true"], {"FABTRACE_LAYERS": "dapl"}, "FABTRACE_LAYERS=dapl"),
        (["true"], {"FABTRACE_DIR": "/etc/passwd/traces"}, "/etc/passwd is not a folder"),
        (["/sbin/ldconfig", "--version"], {}, "statically linked, so nothing can be preloaded"),
    ],
)
def test_it_says_why_nothing_was_recorded(words, env, reason):
    complaint = fabtrace("run", "--", *words, env=env, cwd=scratch()).stderr
    assert "nothing was recorded" in complaint and reason in complaint


def test_against_takes_turns_and_alternates_who_goes_first():
    say = 'echo {} "${{FABTRACE_DIR##*/}}" "$FABTRACE_RUN"'
    done = fabtrace("run", "--repeat", 3, "--against", say.format("A"), "--", "sh", "-c", say.format("B"))
    sides, folders, names = zip(*(line.split() for line in done.stdout.splitlines()), strict=True)
    assert "".join(sides) == "ABBAAB"
    assert dict(zip(sides, folders, strict=True)) == {"A": "baseline", "B": "candidate"}
    assert len(set(names)) == 6


def test_repeats_stop_at_a_failure():
    works_once = "echo x; test ! -e once && touch once"
    done = fabtrace("run", "--repeat", 5, "--", "sh", "-c", works_once, status=1, cwd=scratch())
    assert done.stdout == "x\nx\n" and "stopped after launch 2 of 5" in done.stderr


@pytest.mark.parametrize("words", [[], ["--repeat", "0", "true"], ["--against", " ", "true"], ["--nope", "true"]])
def test_a_wrong_call_exits_2(words):
    assert fabtrace("run", *words, status=2).stderr.startswith("fabtrace")
