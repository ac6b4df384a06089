"""examples/xeon-phi/replay."""

import re
import subprocess

import pytest
from harness import ROOT, Trace, require, scratch

pytestmark = pytest.mark.unsanitized("the example starts test hosts of its own")

SCREEN_LINES = 24
MESSAGES, SIZE = 400, 64


@pytest.fixture(scope="module")
def replay():
    require("qemu-system-x86_64")
    folder = scratch()
    done = subprocess.run([ROOT / "examples/xeon-phi/replay", folder], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, lambda scene: Trace(folder / "traces" / scene)


def first_screen(trace):
    return " ".join(" ".join(trace.text("why").splitlines()[:SCREEN_LINES]).split())


def test_the_abort_is_explained_on_the_first_screen(replay):
    output, trace = replay
    assert "SCIF init ERR" in output and "Assertion" in output
    why = trace("no-proxy").why()
    assert (why["run"]["outcome"], why["findings"][0]["cause"], why["findings"][0]["ranks"]) == ("failed", "dapl-scif", "0-1")
    screen = first_screen(trace("no-proxy"))
    for words in ("mpxyd proxy is not running", "port 68", "I_MPI_FABRICS=tcp", "I_MPI_DAPL_PROVIDER=ofa-v2-scif0", "OFED"):
        assert words in screen


def test_the_second_failure_is_another(replay):
    screen = first_screen(replay[1]("no-adapter"))
    assert "cannot open the host's adapter mlx4_0 (status 5" in screen and "not running" not in screen


@pytest.mark.parametrize(
    "scene, fabric, setting",
    [
        ("tcp", "tcp", "I_MPI_FABRICS=tcp"),
        ("dapl", "dapl", "I_MPI_DAPL_PROVIDER=ofa-v2-scif0"),
        ("ofa", "verbs", "I_MPI_FABRICS=ofa"),
    ],
)
def test_each_cure_names_its_setting(replay, scene, fabric, setting):
    trace = replay[1](scene)
    (path,) = trace.why()["paths"]
    assert (path["fabric"], path["decided_by"]) == (fabric, "setting") and setting in path["reason"]
    assert path["stack"][0].startswith("Intel MPI") and path["bytes"] >= MESSAGES * SIZE


def test_dapl_is_traced_when_opened_at_run_time(replay):
    completions = replay[1]("dapl").operations("completion")
    for name in ("dat_ep_post_send", "dat_ep_post_recv"):
        assert (completions[name]["count"], completions[name]["bytes"]) == (MESSAGES, MESSAGES * SIZE)


def test_the_fabrics_are_timed_side_by_side(replay):
    assert re.findall(r"^(\w+) +64 bytes: [\d.]+ us one way", replay[0], re.MULTILINE) == ["dapl", "ofa", "tcp"]
    assert "not hardware's times" in replay[0]
