"""Outside programs that a test may need."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from .paths import CACHE


def require(name: str) -> Path:
    """The path of a program; without it, the test is skipped by name."""
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return Path(found)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other test processes away while `path` is made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def conda_environment(name: str, *packages: str) -> Path:
    """The prefix of a conda-forge environment, made on first use and kept in the user's cache folder."""
    prefix = CACHE / "conda" / name
    complete = prefix / ".complete"
    with locked(prefix):
        if not complete.exists():
            create = [require("micromamba"), "create", "--quiet", "--yes", "--prefix", prefix]
            subprocess.run([*create, "--override-channels", "--channel", "conda-forge", *packages], check=True)
            complete.touch()
    return prefix
