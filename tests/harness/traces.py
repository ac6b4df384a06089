"""The fabtrace command, and a trace as it and babeltrace2 see it."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .compiler import Word
from .paths import FABTRACE

TIMEOUT_S = 120


def fabtrace(
    *arguments: Word | int, status: int | None = 0, env: Mapping[str, object] | None = None, cwd: Path | None = None
) -> subprocess.CompletedProcess:
    """Run an analyzer command and assert its exit status, unless that is None. Jobs belong in run()."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FABTRACE_")}
    environment.update({name: str(value) for name, value in (env or {}).items()})
    done = subprocess.run(
        [FABTRACE, *map(str, arguments)],
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
        check=False,
    )
    assert status in (None, done.returncode), f"fabtrace exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


@dataclass(frozen=True)
class Trace:
    """Whatever a command takes as TRACE; usually a job's FABTRACE_DIR. It can stand where a path is expected."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def runs(self) -> list[Path]:
        """The launches' folders; none if nothing was recorded."""
        return sorted(path for path in self.path.glob("[!.]*") if path.is_dir())

    def text(self, command: str, *options: Word) -> str:
        return fabtrace(command, *options, self.path).stdout

    def json(self, command: str, *options: Word) -> dict:
        return json.loads(self.text(command, "--json", *options))

    def why(self) -> dict:
        return self.json("why")

    def time(self, *options: Word) -> dict:
        return self.json("time", *options)

    def operations(self, kind: str = "call") -> dict[str, dict]:
        """The entries of `time`'s operations that are of one kind (call or completion), by name."""
        return {entry["name"]: entry for entry in self.time()["operations"] if entry["kind"] == kind}

    def finding(self, cause: str) -> dict:
        """The worst finding with this cause; there must be one."""
        findings = self.why()["findings"]
        matching = [finding for finding in findings if finding["cause"] == cause]
        assert matching, f"no {cause} among the findings:\n{json.dumps(findings, indent=2)}"
        return matching[0]

    def assert_healthy(self) -> None:
        alarms = [finding for finding in self.why()["findings"] if finding["severity"] != "note"]
        assert not alarms, f"a healthy run has findings:\n{json.dumps(alarms, indent=2)}"

    def babeltrace(self) -> str:
        """The events as babeltrace2 prints them. Asserts that there are some, and that it has no warning."""
        done = subprocess.run(
            ["babeltrace2", self.path], capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S, check=False
        )
        assert done.returncode == 0 and not done.stderr, f"babeltrace2 objects:\n{done.stderr}"
        assert done.stdout, "babeltrace2 found no event"
        return done.stdout
