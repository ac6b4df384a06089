"""Where the product, the tests and their temporary files are."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
TOOLS = TESTS / "tools"
BUILD = Path(os.environ.get("FABTRACE_TEST_BUILD", ROOT / "build")).resolve()
SHIM = BUILD / "libfabtrace.so"
FABTRACE = BUILD / "fabtrace"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fabtrace-tests"


@functools.cache
def _scratch_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix="fabtrace-test-"))
    root.chmod(0o755)  # Some jobs run as another user.
    if not os.environ.get("FABTRACE_TEST_KEEP"):
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def scratch() -> Path:
    """A new empty folder, removed when the tests end unless FABTRACE_TEST_KEEP is set."""
    folder = Path(tempfile.mkdtemp(prefix="", dir=_scratch_root()))
    folder.chmod(0o755)
    return folder
