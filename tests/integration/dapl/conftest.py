import subprocess

import pytest
from harness import ROOT, scratch


@pytest.fixture(scope="session")
def stand_ins():
    """The folder with the stand-ins for libscif, the MCM provider, mpxyd and Intel MPI 5, and a program for that."""
    folder = scratch()
    subprocess.run([ROOT / "examples/xeon-phi/build", folder], check=True)
    return folder
