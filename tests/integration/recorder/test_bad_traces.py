"""What the commands say of a trace that is missing, foreign or damaged."""

import random
import shutil

import pytest
from harness import OPENMPI, Trace, fabtrace, run, scratch
from integration.recorder.subjects import counts, profiles, refusal

COMMANDS = ["why", "time", "list"]
FORMAT_OFFSET = 6


@pytest.fixture(scope="module")
def original():
    return run([*OPENMPI.launcher(3), OPENMPI.program("recorder/subject.c"), "init", "barriers=10", "finalize"]).trace


@pytest.fixture
def trace(original):
    return Trace(shutil.copytree(original.path, scratch() / "copy"))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_empty_or_foreign_folder_is_named(command):
    folder = scratch()
    assert f"{folder}/gone does not exist" in refusal(command, folder / "gone")
    assert "fabtrace-traces does not exist" in refusal(command, cwd=folder)
    assert "job id" in refusal(command, "4711", cwd=folder)
    assert "is empty" in refusal(command, folder)
    (folder / "notes.txt").write_text("not a trace")
    assert "not a fabtrace trace" in refusal(command, folder)
    assert "notes.txt" in refusal(command, folder / "notes.txt")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("content, cause", [(b"", "is empty"), (b"x" * 5000, "is damaged"), (b"\xc1", "is damaged")])
def test_a_wholly_damaged_run_is_refused(trace, command, content, cause):
    for path in profiles(trace):
        path.write_bytes(content)
    assert cause in refusal(command, trace)


def test_a_run_without_streams_is_damaged(trace):
    for path in profiles(trace):
        path.unlink()
    assert "is damaged" in refusal("why", trace)


def test_a_newer_format_asks_for_a_newer_fabtrace(trace):
    for path in profiles(trace):
        with open(path, "r+b") as stream:
            stream.seek(FORMAT_OFFSET)
            stream.write(b"\x63\x00")
    assert "format 99" in refusal("why", trace)


def test_the_other_ranks_are_analysed_and_the_gap_is_stated(trace):
    victim = profiles(trace)[1]
    victim.write_bytes(b"junk" * 100)
    described = trace.why()["run"]
    assert (described["ranks"], described["ranks_traced"]) == (3, 2)
    assert counts(trace)["MPI_Barrier"] == 20
    for command in ("why", "time"):
        text = " ".join(trace.text(command).split())
        assert "Missing from the trace: rank" in text and victim.name in text


def test_a_stream_cut_short_counts_up_to_the_cut(trace):
    victim = profiles(trace)[0]
    victim.write_bytes(victim.read_bytes()[:3000])
    assert trace.why()["run"]["ranks_traced"] == 3
    assert "is damaged" in trace.text("why")


def test_damaged_metadata_is_stated(trace):
    (metadata,) = trace.path.rglob("metadata")
    metadata.write_text("junk")
    assert "metadata" in trace.text("why")
    assert counts(trace)["MPI_Barrier"] == 30


def test_a_copy_of_a_run_beside_it_is_not_counted_twice(trace):
    shutil.copytree(trace.runs()[0], trace.path / "copy")
    assert counts(trace)["MPI_Barrier"] == 30


def test_flipped_bytes_never_crash_a_command(trace):
    generator = random.Random(1)
    victim = profiles(trace)[0]
    whole = victim.read_bytes()
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(8):
            damaged[generator.randrange(len(damaged))] = generator.choice([0, 0xFF, generator.randrange(256)])
        victim.write_bytes(damaged)
        for command in ("why", "time"):
            assert fabtrace(command, "--json", trace).stderr == ""


def test_wrong_calls_are_refused():
    assert "no command" in refusal("wyh")
    assert "--bogus" in refusal("why", "--bogus")
    assert "unexpected argument" in refusal("why", "a", "b")
