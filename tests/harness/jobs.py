"""Jobs: commands that run on a private test host, or on several, with or without the shim."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import sanitizers
from .compiler import Word
from .paths import SHIM, TOOLS, scratch
from .traces import Trace

ON_HOST = TOOLS / "on-host"
TIMEOUT_S = 120
POLL_INTERVAL_S = 0.02
UNSHARE_ON_SIGKILL = "unshare: sigprocmask unblock failed: Invalid argument\n"  # util-linux 2.38

Command = str | Sequence[Word | int]


def wait_until(condition: Callable[[], object], what: str = "the condition", timeout: float = TIMEOUT_S) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what} after {timeout} s"
        time.sleep(POLL_INTERVAL_S)


@dataclass(frozen=True)
class Result:
    """A job that has ended. `status` is 128 + N after signal N; `folder` was its working folder."""

    status: int
    stdout: str
    stderr: str
    folder: Path
    trace: Trace

    def check(self) -> "Result":
        """Assert that the job succeeded."""
        assert self.status == 0, f"the job ended with status {self.status}:\n{self.stdout}\n{self.stderr}"
        return self


class Job:
    """A running job. Use it in a `with` block, which kills whatever is left of it."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: Path, trace: Trace):
        self.folder = folder
        self.trace = trace
        self._output = scratch()
        with open(self._output / "stdout", "w") as stdout, open(self._output / "stderr", "w") as stderr:
            self._process = subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.kill()

    @property
    def stdout(self) -> str:
        return (self._output / "stdout").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return (self._output / "stderr").read_text(errors="replace").replace(UNSHARE_ON_SIGKILL, "")

    def wait_for_output(self, text: str, count: int = 1, timeout: float = TIMEOUT_S) -> None:
        """Wait until the job has printed `text`, `count` times, on stdout or stderr."""

        def has_printed() -> bool:
            has_ended = self._process.poll() is not None
            output = self.stdout + self.stderr
            assert not has_ended or output.count(text) >= count, f"the job ended without {text!r}:\n{output}"
            return output.count(text) >= count

        wait_until(has_printed, repr(text), timeout)

    def pids(self, name: str | None = None) -> list[int]:
        """The job's processes, or those of one program, as os.kill() knows them, parents first."""
        found = []
        queue = [self._process.pid]
        for pid in queue:
            try:
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    queue.extend(int(child) for child in children.read_text().split())
                if name is None or Path(os.readlink(f"/proc/{pid}/exe")).name == name:
                    found.append(pid)
            except OSError:
                continue  # It ended meanwhile.
        return found

    def ends_within(self, seconds: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def wait(self, timeout: float = TIMEOUT_S) -> Result:
        if not self.ends_within(timeout):
            self.kill()
            raise AssertionError(f"the job still ran after {timeout} s:\n{self.stdout}\n{self.stderr}")
        status = self._process.returncode
        return Result(status if status >= 0 else 128 - status, self.stdout, self.stderr, self.folder, self.trace)

    def kill(self) -> Result:
        """SIGKILL every process of the job at once, and return when all are gone."""
        if self._process.poll() is None:
            # `isolated` runs unshare, which runs process 1 of the namespace; the kernel ends the rest with that.
            first_process = self.pids()[2:3]
            try:
                os.kill(first_process[0] if first_process else self._process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass  # It ended meanwhile.
            self._process.wait()
            return Result(128 + signal.SIGKILL, self.stdout, self.stderr, self.folder, self.trace)
        return self.wait()


def start(
    command: Command,
    *,
    env: Mapping[str, object] | None = None,
    traced: bool = True,
    trace_dir: Path | None = None,
    cwd: Path | None = None,
    hosts: int = 0,
    setup: str = "",
) -> Job:
    """Start a command (a list of words, or a bash script) in the background, on a private test host.

    Only PATH, HOME and `env` reach it; a value of None in `env` leaves that variable unset. `traced` puts the shim
    first in LD_PRELOAD. With `hosts`, it runs on node1 of that many. `setup` is a bash script that runs first, untraced,
    in the shell that then becomes the command: the place for mounts, limits and daemons.
    """
    folder = cwd or scratch()
    trace = Trace(trace_dir or scratch() / "traces")
    variables = {"FABTRACE_DIR": trace.path, **(env or {})}
    if traced:
        variables["LD_PRELOAD"] = ":".join(str(path) for path in (SHIM, variables.get("LD_PRELOAD")) if path)

    words = ["bash", "-c", command] if isinstance(command, str) else command
    words = ["env", *(f"{name}={value}" for name, value in variables.items() if value is not None), *words]
    if setup:
        words = ["bash", "-c", f'set -e\n{setup}\nexec "$@"', "setup", *words]
    if hosts:
        words = [TOOLS / "hosts", hosts, *words]
    environment = {"PATH": f"{TOOLS}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(folder)}
    # Even if the tests are killed, the job does not outlive them.
    words = ["setpriv", "--pdeathsig", "KILL", TOOLS / "isolated", *sanitizers.host_prefix(), *words]
    return Job([str(word) for word in words], environment, folder, trace)


def run(command: Command, *, check: bool = True, timeout: float = TIMEOUT_S, **options) -> Result:
    """Like start(), but wait for the end and, with `check`, assert success."""
    with start(command, **options) as job:
        result = job.wait(timeout)
    return result.check() if check else result
