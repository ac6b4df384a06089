"""Fixtures for jobs on the real libfabric: Debian's, and conda-forge's with --long."""

import pytest
from harness import OPENMPI5


@pytest.fixture(scope="module", params=["1.17", pytest.param("2.x", marks=pytest.mark.long)])
def release(request):
    """The variables that make a program load one release of libfabric. It is compiled with Debian's headers."""
    return {"LD_LIBRARY_PATH": OPENMPI5.prefix / "lib"} if request.param == "2.x" else {}
