"""What the tests of diff and check share."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from .jobs import run
from .mpis import OPENMPI
from .paths import FABTRACE, scratch
from .traces import Trace, fabtrace

STATUSES = {"pass": 0, "regressed": 1, "inconclusive": 3}


def steady(*arguments: str, ranks: int = 2, program: Path | None = None) -> list[str]:
    return [*OPENMPI.launcher(ranks), str(program or OPENMPI.program("gate/steady.c")), *arguments]


def launch(*arguments: str, repeat: int = 1, ranks: int = 2, program: Path | None = None, **options) -> Path:
    """A folder with launches of the steady program."""
    words = [FABTRACE, "run", "--repeat", repeat, "--", *steady(*arguments, ranks=ranks, program=program)]
    return run(words, traced=False, **options).trace.path


def runs(folder: Path) -> list[Path]:
    return Trace(folder).runs()


def gathered(run_folders: Iterable[Path]) -> Path:
    """A new folder with these runs, as hard links."""
    folder = scratch()
    for source in run_folders:
        shutil.copytree(source, folder / source.name, copy_function=os.link)
    return folder


def check(*arguments) -> dict:
    """The JSON of `fabtrace check`, whose exit status must agree with its verdict."""
    done = fabtrace("check", "--json", *arguments, status=None)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == STATUSES[result["verdict"]]
    return result


def compare(baseline, candidate, *options) -> dict:
    return check("--baseline", baseline, "--candidate", candidate, *options)


def changes(result: dict, verdict: str) -> dict[str, dict]:
    return {change["metric"]: change for change in result["changes"] if change["verdict"] == verdict}
