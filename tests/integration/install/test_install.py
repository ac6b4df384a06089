"""Installed in each documented way, outside the checkout, fabtrace does its main job."""

import json
import os
import shlex
import shutil
import subprocess

import pytest
from harness import OPENMPI, ROOT, SHIM, require, run, scratch

pytestmark = pytest.mark.long
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="installing into /usr needs root")

# Optimising takes most of a build's time, and is not what these tests are about.
QUICK = "--buildtype debug -Dtests=disabled"

# Writes to the system's folders last only as long as the job.
PRIVATE_SYSTEM = """
    for folder in usr etc var; do
        mkdir /run/$folder-upper /run/$folder-work
        mount -t overlay -o lowerdir=/$folder,upperdir=/run/$folder-upper,workdir=/run/$folder-work system /$folder
    done
    mount --bind /run/hosts /etc/hosts
"""


def shell(script, cwd):
    done = subprocess.run(["bash", "-ec", script], cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


@pytest.fixture
def clone():
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is not a git clone")
    folder = scratch()
    shell(f"git clone --quiet {ROOT.as_uri()} fabtrace", folder)
    return folder / "fabtrace"


def assert_main_job_works(setup, preload="LD_PRELOAD=libfabtrace.so"):
    job = shlex.join([*OPENMPI.launcher(2, hosts=2), str(OPENMPI.program("cluster/ring.c"))])
    script = f"{preload} {job} >&2 && fabtrace run -- {job} >&2 && fabtrace list --json >list && fabtrace why --json"
    command = ["bash", "-ec", f'{setup}\nexec hosts 2 bash -c "$0"', script]
    result = run(command, traced=False, env={"FABTRACE_DIR": None})
    why = json.loads(result.stdout)
    assert (why["run"]["ranks_traced"], why["paths"][0]["fabric"]) == (2, "tcp")
    assert (result.folder / "list").read_text().count('"program"') == 2
    assert "cannot be preloaded" not in result.stderr


@needs_root
def test_debian_packages(clone):
    require("dh")
    shell("DEB_BUILD_OPTIONS='noopt noautodbgsym' dpkg-buildpackage -b -us -uc", clone)
    (shim,) = clone.parent.glob("libfabtrace_*.deb")
    assert subprocess.check_output(["dpkg-deb", "--field", shim, "Depends"], text=True).split()[::3] == ["libc6"]
    assert_main_job_works(f"{PRIVATE_SYSTEM}\ndpkg --no-triggers --install {clone.parent}/*.deb >&2")


@needs_root
def test_release_archive(clone):
    folder = scratch()
    shell("meson setup build && meson dist -C build --no-tests", clone)
    shell(f"tar xf {clone}/build/meson-dist/*.tar.xz; meson setup {QUICK} build fabtrace-*; ninja -C build", folder)
    assert_main_job_works(f"{PRIVATE_SYSTEM}\nmeson install -C {folder}/build >&2; ldconfig; rm -r {folder}")


def test_a_moved_tree_from_git_with_its_module_file(clone):
    first, moved = scratch(), scratch() / "moved"
    shell(f"meson setup {QUICK} build --prefix {first} --libdir lib; meson install -C build", clone)
    first.rename(moved)
    shutil.rmtree(clone)
    module = (ROOT / "examples/site/modulefile").read_text()
    (moved / "module").write_text(module.replace("/opt/fabtrace", str(moved)).replace("/scratch", str(moved)))
    load = f'eval "$({require("modulecmd")} bash load {moved}/module)"'
    assert_main_job_works(load, preload="")
    # The empty entry stands for the system's pages.
    assert run(f'{load}; echo "$MANPATH"', traced=False).stdout == f"{moved}/share/man:\n"


def test_the_shim_alone_builds_with_no_other_package(clone):
    left_out = "-Danalyzers=disabled -Dlibfabric=false -Dverbs=false -Ducx=false -Ddapl=false"
    shell(f"PKG_CONFIG_LIBDIR=/none meson setup {QUICK} {left_out} build; ninja -C build", clone)
    assert [path.name for path in (clone / "build").glob("*fabtrace*") if path.is_file()] == [SHIM.name]
    commands = (clone / "build/compile_commands.json").read_text()
    assert "layers/mpi" in commands and "layers/verbs" not in commands

    command = [*OPENMPI.launcher(2), OPENMPI.program("cluster/ring.c")]
    trace = run(command, traced=False, env={"LD_PRELOAD": clone / "build" / SHIM.name}).trace
    layers = trace.why()["run"]["layers"]
    assert (layers["mpi"], layers["verbs"]) == ("traced", "disabled")
