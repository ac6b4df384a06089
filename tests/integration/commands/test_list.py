"""fabtrace list: a line per run."""

import json
import shutil

import pytest
from harness import MPICH, OPENMPI, Trace, fabtrace, run, scratch


@pytest.fixture(scope="module")
def trace() -> Trace:
    folder = scratch()
    hello = [*OPENMPI.launcher(2), OPENMPI.program("harness/hello.c")]
    run(hello, trace_dir=folder, env={"SLURM_JOB_ID": "101"})
    run(hello, trace_dir=folder, env={"SLURM_JOB_ID": "102", "OMPI_MCA_btl": "self,tcp"})
    misspelt = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "FI_PROVIDER": "tpc"}
    run(hello, trace_dir=folder, env={"SLURM_JOB_ID": "103", **misspelt}, check=False)
    return Trace(folder)


def test_json_has_each_run_oldest_first(trace):
    runs = trace.json("list")["runs"]
    assert [(entry["job"], entry["fabric"]) for entry in runs] == [("101", "shm"), ("102", "tcp"), ("103", None)]
    assert [entry["outcome"] == "finished" for entry in runs] == [True, True, False]
    assert runs[2]["finding"]["cause"] == "bad-setting"


def test_text_has_a_line_per_run(trace):
    heading, *lines = trace.text("list").splitlines()
    assert heading.split()[:6] == ["Job", "Started", "Program", "Ranks", "Fabric", "Outcome"]
    job, _, *rest = lines[0].split()
    assert (job, rest[:4]) == ("101", ["hello", "2", "shm", "finished"])
    assert len(lines) == 3 and "bad-setting (error)" in lines[2]


def test_noise_that_the_user_never_saw_is_no_finding_in_the_text():
    healthy = run([*MPICH.launcher(2), MPICH.program("harness/hello.c")]).trace
    assert healthy.finding("noise")["fix"] == "None is needed."
    assert "noise" not in healthy.text("list")


def test_an_unreadable_run_is_named_and_the_rest_are_listed(trace):
    copy = Trace(shutil.copytree(trace, scratch() / "copy"))
    broken = copy.runs()[0]
    for profile in broken.glob("*/*.profile"):
        profile.write_bytes(b"not a trace" * 10)
    done = fabtrace("list", "--json", copy)
    assert len(json.loads(done.stdout)["runs"]) == 2 and broken.name in done.stderr


def test_a_run_that_lacks_ranks_shows_how_many_it_has(trace):
    copy = Trace(shutil.copytree(trace, scratch() / "copy"))
    next(copy.runs()[0].glob("*/*.profile")).unlink()
    _, partial, whole, _ = copy.text("list").splitlines()
    assert (partial.split()[3], whole.split()[3]) == ("1/2", "2")


def test_an_empty_folder_exits_2():
    assert fabtrace("list", scratch(), status=2).stdout == ""
