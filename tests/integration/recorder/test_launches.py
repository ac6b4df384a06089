"""Launches, their folders, and the variables that users set."""

import json
import re
import shlex
import stat

import pytest
from harness import MPICH, OPENMPI, Trace, fabtrace, run, scratch
from integration.recorder.subjects import FUSE, complaints, counts, profiles, subject

JOB = ("init", "barriers=10", "finalize")


def line(*words):
    return shlex.join(map(str, words))


def test_a_launch_has_one_private_folder_named_by_date_program_and_job():
    trace = run([*MPICH.launcher(2), *subject(*JOB)], env={"PBS_JOBID": "4711"}).trace
    (folder,) = trace.runs()
    assert re.fullmatch(r"\d{4}-\d\d-\d\d-subject-4711-[0-9a-f]{10}", folder.name)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [folder, *folder.rglob("*")])
    assert [path.name for path in trace.path.iterdir()] == [folder.name]
    assert sorted(path.suffix for path in (folder / "testhost").iterdir()) == ["", ".profile", ".profile"]
    described = json.loads(fabtrace("why", "--json", "4711", env={"FABTRACE_DIR": trace}).stdout)["run"]
    assert described["started"].startswith(folder.name[:10])
    assert {key: described[key] for key in ("id", "job", "program", "ranks", "ranks_traced", "hosts", "outcome")} == {
        "id": folder.name, "job": "4711", "program": "subject", "ranks": 2, "ranks_traced": 2, "hosts": 1,
        "outcome": "finished"}


def test_launches_that_start_together_stay_apart():
    job = line(*OPENMPI.launcher(2), OPENMPI.program("recorder/subject.c"), *JOB)
    trace = run(f"{job} & {job} & {line(*subject(*JOB))} & {line(*subject(*JOB))} & wait").trace
    assert sorted(Trace(folder).why()["run"]["ranks_traced"] for folder in trace.runs()) == [1, 1, 2, 2]


def test_the_newest_run_is_read_by_default():
    result = run(f"{line(*subject(*JOB))}; {line(*subject('init', 'barriers=3', 'finalize'))}", env={"FABTRACE_DIR": None})
    operations = json.loads(fabtrace("time", "--json", cwd=result.folder).stdout)["operations"]
    assert [entry["count"] for entry in operations if entry["name"] == "MPI_Barrier"] == [3]


def test_fabtrace_run_joins_processes_and_keeps_their_ranks_apart():
    trace = run(f"{line(*subject(*JOB))}; {line(*subject(*JOB))}", env={"FABTRACE_RUN": "together"}).trace
    assert len(trace.runs()) == 1
    assert trace.why()["run"]["ranks"] == 2
    assert counts(trace)["MPI_Barrier"] == 20


def test_user_and_job_are_expanded_in_the_folder():
    base = scratch()
    variables = {"FABTRACE_DIR": base / "%u" / "job-%j", "USER": "someone", "PBS_JOBID": "12"}
    run(subject(*JOB), env=variables)
    assert len(Trace(base / "someone" / "job-12").runs()) == 1
    assert "subject" in fabtrace("why", env=variables).stdout


def test_mode_off_records_nothing():
    assert not run(subject(*JOB), env={"FABTRACE_MODE": "off"}).trace.path.exists()


def test_layers_can_be_left_out():
    trace = run(subject(*JOB), env={"FABTRACE_LAYERS": "MPI"}).trace
    assert trace.why()["run"]["layers"]["ucx"] == "disabled"
    assert {entry["layer"] for entry in trace.time()["operations"]} - {"system"} == {"mpi"}


@pytest.mark.parametrize("name", ["FABTRACE_MODE", "FABTRACE_LAYERS", "FABTRACE_MAX_SIZE"])
def test_a_bad_value_is_reported_once_and_the_job_is_traced(name):
    result = run([*MPICH.launcher(2), *subject(*JOB)], env={name: "nonsense"})
    (complaint,) = complaints(result)
    assert f"{name}=nonsense" in complaint
    assert counts(result.trace)["MPI_Barrier"] == 20


def events(trace):
    return len(re.findall(r"fabtrace:(?:operation|repeat):", trace.babeltrace()))


def recorded_operations(trace):
    return sum(entry["count"] for entry in trace.time()["operations"])


def test_full_mode_has_an_event_for_each_operation():
    trace = run(subject("init", "sends=40000", "finalize"), env={"FABTRACE_MODE": "full", "FABTRACE_LAYERS": "mpi"}).trace
    assert events(trace) == recorded_operations(trace) >= 40002


def test_past_the_size_limit_events_are_lost_and_the_profile_stays_whole():
    variables = {"FABTRACE_MODE": "full", "FABTRACE_MAX_SIZE": "300K", "FABTRACE_LAYERS": "mpi"}
    result = run(subject("init", "barriers=100000", "finalize"), env=variables)
    trace = result.trace
    assert counts(trace)["MPI_Barrier"] == 100000
    assert events(trace) + trace.why()["run"]["lost_events"] == recorded_operations(trace)
    assert 200_000 < sum(path.stat().st_size for path in trace.path.rglob("*-*.*")) <= 300 * 1024
    assert "FABTRACE_MAX_SIZE" in trace.text("time")
    assert not complaints(result)


MANY_KEYS = ("init", "many_sites=64", "sends=300000", "finalize", "print_memory")


@pytest.mark.unsanitized("ASan has a footprint of its own")
def test_a_profile_takes_little_memory():
    traced, bare = run(subject(*MANY_KEYS)), run(subject(*MANY_KEYS), traced=False)
    assert int(traced.stdout) - int(bare.stdout) <= 4 << 20


def test_a_profile_is_bounded_and_its_totals_stay_exact():
    traced = run(subject(*MANY_KEYS))
    assert profiles(traced.trace)[0].stat().st_size <= 256 * 1024
    allreduce = traced.trace.operations()["MPI_Allreduce"]
    assert (allreduce["count"], allreduce["bytes"]) == (64 * 1024, 4 * 1024 * (2**16 - 1))
    assert traced.trace.why()["run"]["lost_events"] == 0
    traced.trace.babeltrace()


@FUSE
@pytest.mark.parametrize("mode", ["profile", "full"])
def test_a_network_file_system_gets_the_same_trace(mode):
    server, mounted = scratch(), scratch()
    variables = {"FABTRACE_MODE": mode, "FABTRACE_LAYERS": "mpi"}
    run(subject("init", "sends=50000", "finalize"), env=variables, trace_dir=mounted, setup=f"bindfs {server} {mounted}")
    trace = Trace(server)
    assert "buffered = 1" in trace.babeltrace()
    assert counts(trace)["MPI_Send"] == 50000
    assert events(trace) == (recorded_operations(trace) if mode == "full" else 0)
    assert trace.why()["run"]["outcome"] == "finished"
    assert not list(server.rglob(".*"))


@FUSE
def test_a_job_killed_on_a_network_file_system_has_its_last_save_and_says_so():
    server, mounted = scratch(), scratch()
    steps = ("init", "barriers=7", "nap=3600", "die_later=9:1", "nap=1000")
    run(subject(*steps), trace_dir=mounted, setup=f"bindfs {server} {mounted}", check=False)
    assert counts(Trace(server))["MPI_Barrier"] == 7
    assert "saved every 3 s" in Trace(server).text("why")


def test_no_secret_reaches_the_trace():
    variables = {"FI_AUTH_KEY": "SECRET-IN-A-SETTING", "UCX_TOKEN": "SECRET-IN-ANOTHER", "OTHER": "SECRET-ELSEWHERE"}
    program = OPENMPI.program("recorder/subject.c")
    steps = ("init", "sends=50", "say=SECRET-IN-AN-ARGUMENT", "finalize")
    trace = run([*OPENMPI.launcher(2), program, *steps], env={**variables, "FABTRACE_MODE": "full"}).trace
    assert "FI_AUTH_KEY" in trace.babeltrace()
    assert not [path for path in trace.path.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
