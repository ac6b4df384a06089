"""The libFuzzer targets of tests/fuzz, under ASan and UBSan, for a fixed number of runs from real traces.

FABTRACE_FUZZ_SCALE multiplies the runs. An input that fails is kept in the fuzzing build's folder.
"""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import MPICH, OPENMPI, Trace, fabtrace, require, run, run_in_guest, scratch
from harness.packets import PACKET_HEADER, content_size
from harness.paths import BUILD, ROOT
from harness.sysfs import sysfs

pytestmark = pytest.mark.long

FUZZ_BUILD = BUILD / "fuzz"
SCALE = float(os.environ.get("FABTRACE_FUZZ_SCALE", "1"))
RUNS = {"budget": 50_000, "pack": 5_000, "facts": 500, "model": 500}
GUEST_CASES = {
    "verbs": "traced spoiled RETRY pair timeout 5 ibv_rc_pingpong -g 1 -n 100",
    "dapl": "traced dapl cma",
}


@pytest.fixture(scope="module")
def targets() -> Path:
    options = ["-Db_sanitize=address,undefined", "-Db_lundef=false", "-Doptimization=1"]
    options.append("-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all")
    if (FUZZ_BUILD / "build.ninja").exists():
        options = ["--reconfigure"]  # Source files may have come or gone.
    environment = {**os.environ, "CC": str(require("clang"))}
    subprocess.run(["meson", "setup", FUZZ_BUILD, ROOT, *options], env=environment, check=True)
    subprocess.run(["ninja", "-C", FUZZ_BUILD, *(f"tests/fuzz/fuzz_{name}" for name in RUNS)], check=True)
    return FUZZ_BUILD / "tests/fuzz"


@pytest.fixture(scope="module")
def traces() -> list[Trace]:
    """Healthy and failed jobs over each stack."""

    def record(mpi, env: dict, hosts: int = 0, setup: str = "") -> Trace:
        words = [*mpi.launcher(2, hosts=hosts), mpi.program("gate/confidential.c")]
        return run(words, env=env, hosts=hosts, setup=setup, check=False).trace

    ofi = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "tcp;ofi_rxm"}
    return [
        record(OPENMPI, {}, hosts=2),
        record(OPENMPI, {"FABTRACE_MODE": "full"}),
        record(OPENMPI, {"GIVE_UP": 1}, setup=sysfs("mlx5-roce")),
        record(OPENMPI, ofi, setup=sysfs("efa")),
        record(OPENMPI, ofi | {"FI_PROVIDER": "verbs"}, setup=sysfs("mlx5-ib")),
        record(MPICH, {"UCX_TLS": "rc,sm,self"}, setup=sysfs("mlx5-ib")),
        *(result.trace for result in run_in_guest(GUEST_CASES).values()),
    ]


def events_of(trace: Trace) -> bytes:
    events = b""
    for profile in sorted(trace.path.rglob("*.profile")):
        stream = profile.read_bytes()
        events += bytes(-len(events) % 8) + stream[PACKET_HEADER.size : content_size(stream)]
    operations = sorted(trace.path.rglob("*.operations"))
    return events + (operations[0].read_bytes() if operations else b"")


def small_packs(trace: Trace) -> list[bytes]:
    """A real pack, and the start of its tar file, where the headers and sites are."""
    pack = scratch() / "pack.tar.gz"
    fabtrace("pack", trace, "-o", pack)
    return [pack.read_bytes(), gzip.decompress(pack.read_bytes())[:8192]]


@pytest.mark.parametrize("name", RUNS)
def test_no_input_crashes_hangs_or_writes_outside(name, targets, traces):
    corpus = scratch()
    if name == "budget":
        shutil.copy(ROOT / "examples/ci/budget.ini", corpus)
    else:
        for number, seed in enumerate(small_packs(traces[0]) if name == "pack" else map(events_of, traces)):
            (corpus / str(number)).write_bytes(seed)

    runs = int(RUNS[name] * SCALE)
    limits = [f"-runs={runs}", "-seed=1", "-timeout=25", "-malloc_limit_mb=512", "-rss_limit_mb=3072"]
    done = subprocess.run(
        [targets / f"fuzz_{name}", *limits, f"-artifact_prefix={FUZZ_BUILD}/{name}-", corpus],
        # Interned text lives as long as the program.
        env={**os.environ, "TMPDIR": str(scratch()), "ASAN_OPTIONS": "detect_leaks=0", "G_DEBUG": "fatal-warnings"},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == 0 and f"Done {runs} runs" in done.stderr, done.stderr[-6000:]
