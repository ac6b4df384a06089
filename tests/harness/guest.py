"""Shell cases in the Soft-RoCE guest, many to a boot."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from . import sanitizers
from .compiler import library
from .jobs import Result
from .paths import SHIM, TESTS, TOOLS, scratch
from .tools import require
from .traces import Trace

BOOT_ALLOWANCE_S = 120


def _result(folder: Path) -> Result:
    stdout, stderr = ((folder / name).read_text(errors="replace") for name in ("stdout", "stderr"))
    return Result(int((folder / "status").read_text()), stdout, stderr, folder, Trace(folder / "traces"))


def run_in_guest(cases: Mapping[str, str], *, timeout: int = 120) -> dict[str, Result]:
    """Run named bash scripts in one boot, each after tests/guest/prelude.sh, with faults undone in between.

    Each has its own working folder, which comes back as Result.folder, and FABTRACE_DIR. One that takes longer than
    `timeout` seconds is killed, and has status 137.
    """
    require("qemu-system-x86_64")
    shared = scratch()
    folders = {name: shared / str(number) for number, name in enumerate(cases)}
    for name, folder in folders.items():
        folder.mkdir()
        (folder / "case.sh").write_text(cases[name] + "\n")

    run_cases = [*sanitizers.guest_prefix(), TESTS / "guest/run-cases", SHIM, library(TESTS / "guest/spoil.c")]
    run_cases += [str(timeout), *folders.values()]
    done = subprocess.run(
        [TOOLS / "rdma-guest", "--rw", shared, "--rw", sanitizers.reports_folder(), "--", *run_cases],
        env={**os.environ, "RDMA_GUEST_TIMEOUT": str(BOOT_ALLOWANCE_S + timeout * len(cases))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"the guest failed with status {done.returncode}:\n{done.stdout}{done.stderr}"
    return {name: _result(folder) for name, folder in folders.items()}
