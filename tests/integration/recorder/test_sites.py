"""Call sites are named when the binary can vouch for them, and never guessed."""

import os
import pty
import re
import shutil
import subprocess

import pytest
from harness import FABTRACE, MPICH, TESTS, run, scratch


def barrier_site(trace):
    (site,) = (site for site in trace.time()["sites"] if site["name"] == "MPI_Barrier")
    return site["function"], site["file"], site["line"]


@pytest.mark.parametrize("source, function", [("names.cpp", "solver::Grid<3>::exchange"), ("names.f90", "solver::exchange")])
def test_names_are_demangled(source, function):
    path = TESTS / "programs/recorder" / source
    line = next(number for number, text in enumerate(path.read_text().splitlines(), 1) if "the call site" in text)
    assert barrier_site(run([MPICH.program(f"recorder/{source}")]).trace) == (function, str(path), line)


@pytest.mark.parametrize("change", ["stripped", "moved", "rebuilt"])
def test_a_changed_binary_gives_module_and_offset(change):
    binary = shutil.copy(MPICH.program("recorder/names.cpp"), scratch())
    trace = run([binary]).trace
    if change == "stripped":
        subprocess.run(["strip", binary], check=True)
    elif change == "moved":
        os.unlink(binary)
    else:
        shutil.copy(MPICH.program("recorder/names.cpp", "-O0"), binary)
    assert barrier_site(trace)[1:] == (None, None)
    text = trace.text("time", "--all")
    assert re.search(r"names\+0x[0-9a-f]+ +MPI_Barrier", text) and "solver" not in text


@pytest.mark.parametrize("command", ["why", "time"])
def test_a_terminal_gets_colour_unless_no_color_is_set(command):
    trace = run([MPICH.program("recorder/names.cpp")]).trace

    def on_terminal(**variables):
        screen, terminal = pty.openpty()
        subprocess.run([FABTRACE, command, trace], stdout=terminal, env={"TERM": "xterm", **variables}, check=True)
        os.close(terminal)
        with open(screen, "rb", buffering=0) as output:
            return output.read(4096)

    assert b"\x1b[" in on_terminal()
    assert b"\x1b" not in on_terminal(NO_COLOR="1")
