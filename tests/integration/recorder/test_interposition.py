"""The shim as a library: its exports, run-time look-ups, and other architectures and C libraries."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import SHIM, TESTS, conda_environment, library, program, require, run, scratch
from integration.recorder.subjects import counts

ROOT = TESTS.parent
SCIF = TESTS / "stand-ins/scif"
SCIF_VERSIONS = f"-Wl,--version-script={SCIF}/versions.map"


def tool(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_only_other_libraries_functions_are_exported():
    libc = tool("cc", "-print-file-name=libc.so.6").strip()

    def defined(path):
        symbols = (line.split() for line in tool("nm", "--dynamic", "--defined-only", path).splitlines())
        return {name.split("@")[0] for _, kind, name in symbols if kind != "A"}

    traced = r"P?MPI_|p?mpi_|fi_|_?ibv_|efadv_|mlx[45]dv_|mca_base_|rdma_|uc[pts]_|dat_|scif_|opal_|xpmem_|fabtrace_doctor_note$"
    traced += "|__asan_default_options$"
    assert not {name for name in defined(SHIM) - defined(libc) if not re.match(traced, name)}


@pytest.mark.unsanitized("the shim then needs their library")
def test_only_glibc_2_17_is_needed():
    needed = re.findall(r"NEEDED.*\[(.*)\]", tool("readelf", "--dynamic", SHIM))
    assert all(re.match(r"libc\.so|ld-linux", name) for name in needed)
    versions = re.findall(r"UND.*GLIBC_2\.(\d+)", tool("objdump", "--dynamic-syms", SHIM))
    assert max(map(int, versions)) <= 17


def assert_lookups_are_unchanged(traced, bare):
    assert (traced.stdout, traced.stderr) == (bare.stdout, "")
    assert "nodes: -1" not in bare.stdout
    assert counts(traced.trace)["scif_get_nodeIDs"] == 5
    traced.trace.babeltrace()


@pytest.mark.parametrize("name", ["libscif.so.0", "libscif-1a2b3c.so.0"], ids=["plain", "renamed-in-a-wheel"])
def test_run_time_lookups_are_traced_and_unchanged(name):
    command = [program("recorder/lookups.c"), library("scif/scif.c", SCIF_VERSIONS, name=name)]
    traced = run(command)
    assert_lookups_are_unchanged(traced, run(command, traced=False))
    assert (len(traced.trace.runs()), traced.trace.why()["run"]["ranks"]) == (1, 2)


def test_a_later_preload_is_chained_to_and_not_handed_itself():
    command = [program("recorder/lookups.c"), library("scif/scif.c", SCIF_VERSIONS, name="libscif.so.0")]
    later = {"LD_PRELOAD": library("recorder/later_tool.c")}
    traced = run(command, env=later)
    assert traced.stdout == run(command, env=later, traced=False).stdout
    assert traced.stdout.count("the later tool ran") == counts(traced.trace)["scif_get_nodeIDs"] == 1


def build(*options):
    folder = scratch()
    tool("meson", "setup", folder, ROOT, "-Dwerror=true", "-Dlttng=disabled", *options)
    return folder


@dataclass(frozen=True)
class Platform:
    """Another system for the shim to run on: how to compile for it and how to start a program there."""

    compiler: list
    runner: list
    shim: Path
    preload_option: bool

    def compile(self, output, *words):
        tool(*self.compiler, "-g", "-O2", "-fPIC", "-D_GNU_SOURCE", "-pthread", f"-I{SCIF}", "-o", output, *words)
        return output

    def command(self, *words, traced=True):
        preload = [f"LD_PRELOAD={self.shim}"] * traced
        if self.preload_option:
            return [*self.runner, *(word for value in preload for word in ("-E", value)), *words]
        return ["env", *preload, *self.runner, *words]


def aarch64():
    compiler = require("aarch64-linux-gnu-gcc")
    cross = scratch() / "cross.ini"
    cross.write_text(f"""
[binaries]
c = '{compiler}'
[built-in options]
c_args = ['-idirafter', '/usr/include']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
""")
    folder = build("--cross-file", cross, "-Danalyzers=disabled")
    tool("meson", "compile", "-C", folder)
    return Platform([compiler, "-DEMULATED"], [require("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"], folder / SHIM.name, True)


def glibc_2_17():
    """The very file that is built here, alone in a folder, with nothing but the old C library to be found."""
    (root,) = conda_environment("glibc-2.17", "sysroot_linux-64=2.17").glob("*/sysroot")
    loader = [root / "lib64/ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", root / "lib64"]
    compiler = ["cc", f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/lib64", f"-L{root}/usr/lib64"]
    compiler.append("-Dmemfd_create(name, flags)=syscall(319, name, 1)")  # The stand-in's one newer function.
    return Platform(compiler, loader, Path(shutil.copy(SHIM, scratch())), False)


@pytest.fixture(scope="module", params=[aarch64, glibc_2_17])
def platform(request):
    return request.param()


@pytest.fixture(scope="module")
def scif(platform):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libscif.so.0", SCIF_VERSIONS]
    return platform.compile(scratch() / "libscif.so.0", SCIF / "scif.c", *flags)


@pytest.mark.long
@pytest.mark.unsanitized("the other platform lacks their library")
def test_lookups_on_another_platform(platform, scif):
    lookups = platform.compile(scratch() / "lookups", TESTS / "programs/recorder/lookups.c", "-ldl")
    traced, bare = (run(platform.command(lookups, scif, traced=on), traced=False) for on in (True, False))
    assert_lookups_are_unchanged(traced, bare)


@pytest.mark.long
@pytest.mark.unsanitized("the other platform lacks their library")
def test_recording_on_another_platform(platform, scif):
    source = TESTS / "programs/scif/exchange.c"
    exchange = platform.compile(scratch() / "exchange", source, scif, f"-Wl,-rpath,{scif.parent}")
    start = " ".join(map(str, platform.command(exchange)))
    script = f"set -o pipefail; {start} host | (read -r && SCIF_NODE=1 {start} card)"
    trace = run(script, traced=False, env={"FABTRACE_RUN": "pair", "FABTRACE_MODE": "full"}).trace
    assert [path["fabric"] for path in trace.why()["paths"]] == ["scif"]
    assert counts(trace)["scif_send"] == 20
    assert trace.operations()["scif_recv"]["total_ns"] >= 100e6
    assert any("exchange.c" in frame for error in trace.why()["errors"] for frame in error["stack"])
    assert "fabtrace:operation" in trace.babeltrace()


@pytest.mark.long
@pytest.mark.parametrize("mode", ["profile", "full"])
@pytest.mark.unsanitized("TSan cannot share a process with ASan")
def test_the_recorder_has_no_data_race(thread_sanitized, mode):
    result = run(["setarch", "-R", thread_sanitized], traced=False, env={"FABTRACE_MODE": mode})
    assert "ThreadSanitizer" not in result.stderr
    assert counts(result.trace)["post"] == result.trace.operations("completion")["post"]["count"] == 96000
    assert [error["count"] for error in result.trace.why()["errors"] if error["call"] == "open"] == [96000]


@pytest.fixture(scope="module")
def thread_sanitized():
    folder = build("-Db_sanitize=thread", "-Db_lundef=false", "-Dwerror=false")
    tool("ninja", "-C", folder, "tests/unit/recorder_threads")
    return folder / "tests/unit/recorder_threads"
