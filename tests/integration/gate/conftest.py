"""Launches of the steady program, shared by the tests of diff and check."""

from pathlib import Path

import pytest
from harness.gate import launch

TCP = {"OMPI_MCA_btl": "self,tcp"}


@pytest.fixture(scope="session")
def shm() -> Path:
    """Three short launches over shared memory."""
    return launch("steps=100", repeat=3)


@pytest.fixture(scope="session")
def tcp() -> Path:
    """One over TCP."""
    return launch("steps=100", env=TCP)
