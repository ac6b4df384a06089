"""Testing a build made with ASan and UBSan: every process writes its reports to one folder, read after each test.

The run-time library is loaded after the shim and before the C library. So the shim sees its true callers, and ASan
still has the heap.
"""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from .compiler import library
from .paths import SHIM, TESTS, TOOLS, scratch

SANITIZED = SHIM.exists() and b"__asan_init" in SHIM.read_bytes()
REFUSED_ALLOCATION = re.compile(r"==\d+==WARNING: AddressSanitizer failed to allocate .*\n")  # malloc returned NULL


@functools.cache
def reports_folder() -> Path:
    folder = scratch()
    folder.chmod(0o1777)  # Some jobs run as another user.
    return folder


@functools.cache
def _options(detect_leaks: bool = False) -> dict[str, str]:
    """Shells, launchers and MPIs leak on purpose, and some jobs are meant to run out of memory or of /dev/shm."""
    readable = scratch()
    asan, ubsan = (shutil.copy(TESTS / f"stand-ins/harness/{name}.supp", readable) for name in ("asan", "ubsan"))
    return {
        "ASAN_OPTIONS": f"log_path={reports_folder()}/report suppressions={asan} print_suppressions=0 "
        f"detect_leaks={detect_leaks:d} allocator_may_return_null=1 handle_sigbus=0 use_sigaltstack=0 "
        "verify_asan_link_order=0",
        "UBSAN_OPTIONS": f"suppressions={ubsan} print_stacktrace=1",
    }


def _runtime() -> str:
    loaded = subprocess.run(["ldd", SHIM], capture_output=True, text=True, check=True).stdout
    (runtime,) = re.findall(r"=> (/\S*asan\S*)", loaded)
    return runtime


@functools.cache
def _host_tree() -> Path:
    """For `mount-tree`. The loader takes /etc/ld.so.preload after LD_PRELOAD, whatever became of the environment."""
    tree = scratch()
    defaults = library("harness/sanitizer_defaults.c", "-Wl,-z,initfirst")
    files = {f"etc/{name}": value for name, value in _options().items()}
    files["etc/ld.so.preload"] = f"/etc/{defaults.name} {_runtime()}"
    # hwloc's libpciaccess reads this with a realloc for each line, which under ASan costs every rank a second.
    files["usr/share/misc/pci.ids"] = ""
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    shutil.copy(defaults, tree / "etc")
    return tree


def host_prefix() -> list[str | Path]:
    """The words that run a command on a test host with the sanitizers in each of its processes."""
    return ["bash", "-c", '"$0" "$1" && exec "${@:2}"', TOOLS / "mount-tree", _host_tree()] if SANITIZED else []


def guest_prefix() -> list[str]:
    """The same in the guest, where ASan takes a second to start, and so only for what is traced."""
    if not SANITIZED:
        return []
    variables = {**_options(), "AFTER_SHIM": _runtime(), "HWLOC_COMPONENTS": "-pci"}
    return ["env", *(f"{name}={value}" for name, value in variables.items())]


def watch_commands() -> None:
    """The same for a `fabtrace` that runs outside a job, whose leaks count too."""
    os.environ.update(_options(detect_leaks=True), G_SLICE="always-malloc")


def take_reports() -> list[str]:
    """What was reported since the last call."""
    reports = []
    for path in sorted(reports_folder().iterdir()):
        reports.append(REFUSED_ALLOCATION.sub("", path.read_text(errors="replace")))
        path.unlink()
    return [report for report in reports if report]
