"""Settings, from the environment and from parameter files."""

import pytest
from harness import ALL_MPIS, MPICH, OPEN_MPIS, OPENMPI, library, run, scratch
from harness.diagnosis import first_finding
from harness.facts import facts

HELLO = "harness/hello.c"


def settings(trace) -> dict[str, dict]:
    """The last recorded fact of each variable."""
    return {fact["subject"]: fact for fact in facts(trace, "setting")}


def hello(mpi=OPENMPI, *options, files=None, **job_options):
    home = scratch()
    for name, content in (files or {}).items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_bytes(content)
    return run([*mpi.launcher(1), *options, mpi.program(HELLO)], cwd=home, **job_options)


def with_fault(fault: str) -> dict:
    return {"LD_PRELOAD": library("causes/faulty_init.c"), "FAULT": fault}


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_only_fabric_settings_are_recorded_and_secrets_are_not(mpi):
    env = {"FI_UNIVERSE_SIZE": 64, "NCCL_AUTH_TOKEN": "hunter2-one", "UNRELATED": "hunter2-two"}
    trace = run([*mpi.launcher(1), mpi.program(HELLO), "hunter2-three"], env=env).trace
    found = settings(trace)
    assert found["FI_UNIVERSE_SIZE"] == {"subject": "FI_UNIVERSE_SIZE", "origin": "environment", "value": "64"}
    assert found["NCCL_AUTH_TOKEN"]["value"] == "<redacted>"
    assert found["OMPI_COMM_WORLD_RANK" if mpi.family == "openmpi" else "PMI_RANK"]["by_launcher"] == "1"
    assert "hunter2" not in trace.babeltrace()


def test_what_a_library_sets_is_told_from_what_the_user_set():
    trace = hello(env={**with_fault("set"), "FI_PROVIDER": "tcp"}).trace
    found = [(fact["origin"], fact["value"]) for fact in facts(trace, "setting") if fact["subject"] == "FI_PROVIDER"]
    assert found == [("environment", "tcp"), ("runtime", "shm")]


def test_facts_survive_a_death_inside_mpi_init():
    trace = hello(env={**with_fault("die"), "UCX_TLS": "sm"}, check=False).trace
    found = settings(trace)
    assert found["UCX_TLS"]["value"] == "sm"
    pml = found["OMPI_MCA_pml"]
    with open(pml["origin"]) as file:
        assert file.readlines()[int(pml["line"]) - 1].strip() == f"pml = {pml['value']}"
    assert "libmpi" in [fact["subject"] for fact in facts(trace, "library")]
    assert facts(trace, "interface")


@pytest.mark.parametrize("mpi", OPEN_MPIS)
def test_the_users_open_mpi_file_has_its_comments_and_blanks(mpi):
    text = b"# btl = no\n\n// btl = no\n/* btl = no\n btl = no */\n\t btl\t=  self,tcp  \nmpi_show_handle_leaks=0"
    result = hello(mpi, files={".openmpi/mca-params.conf": text})
    path = str(result.folder / ".openmpi/mca-params.conf")
    found = {
        (fact["subject"], fact["value"], fact["line"])
        for fact in facts(result.trace, "setting")
        if fact["origin"] == path
    }
    assert found == {("OMPI_MCA_btl", "self,tcp", "6"), ("OMPI_MCA_mpi_show_handle_leaks", "0", "7")}


def test_a_tune_file_is_read():
    trace = hello(OPENMPI, "--tune", "./tune", files={"tune": b"--mca btl self,tcp\n"}).trace
    assert any(fact["origin"].endswith("/tune") and fact["value"] == "self,tcp" for fact in facts(trace, "setting"))


def test_a_ucx_file_from_windows_reads_like_a_clean_one():
    text = b"\xef\xbb\xbfUCX_TLS = sm,self ; why\r\n\r\n[Other]\r\nCPU model=None\r\nUCX_BCOPY_BW=1MBs\r\n"
    trace = hello(MPICH, files={"ucx.conf": text}).trace
    found = settings(trace)
    assert (found["UCX_TLS"]["value"], found["UCX_TLS"]["line"]) == ("sm,self", "1")
    assert "UCX_BCOPY_BW" not in found
    trace.assert_healthy()


@pytest.mark.provokes("bad-setting")
def test_open_mpi_trips_over_a_file_from_windows():
    result = hello(files={".openmpi/mca-params.conf": b"pml = ob1\r\n"}, check=False)
    assert result.status != 0
    finding = first_finding(result.trace, "bad-setting", "error")
    assert "Windows line ends" in finding["summary"]
    assert f"dos2unix {result.folder}/.openmpi/mca-params.conf" in finding["fix"]


@pytest.mark.parametrize(
    ("mpi", "file", "line", "stray"),
    [
        (OPENMPI, ".openmpi/mca-params.conf", 'pml = "ob1"', "quotes"),
        (OPENMPI, ".openmpi/mca-params.conf", "pml = ob1 # checked", "comment"),
        (MPICH, "ucx.conf", 'UCX_TLS="tcp"', "quotes"),
    ],
    ids=["quotes", "comment", "quotes for UCX"],
)
@pytest.mark.long
def test_a_file_written_like_a_shell_script(mpi, file, line, stray):
    result = hello(mpi, files={file: f"{line}\n".encode()}, check=False)
    assert result.status != 0
    fixes = [finding["fix"] for finding in result.trace.why()["findings"]]
    assert f"Remove the {stray} from line 1 of {result.folder / file}." in fixes


@pytest.mark.provokes("bad-setting")
def test_misspelt_names_get_a_suggestion():
    slips = {
        "FI_PROVDER": "FI_PROVIDER",
        "ucx_tls": "UCX_TLS",
        "OMPI_MCA_blt": "OMPI_MCA_btl",
        "UCX_NET_DEVICE": "UCX_NET_DEVICES",
    }
    findings = hello(env=dict.fromkeys(slips, "x")).trace.why()["findings"]
    assert {finding["summary"] for finding in findings if finding["cause"] == "bad-setting"} == {
        f"{slip} is not a known variable, so it has no effect. Did you mean {name}?" for slip, name in slips.items()
    }


@pytest.mark.long
@pytest.mark.near_miss("bad-setting")
def test_no_real_variable_is_taken_for_a_slip():
    listing = """ucx_info -f | grep -o '^UCX_[A-Z0-9_]*'; fi_info -e | grep -ao '^# FI_[A-Z0-9_]*' | cut -c3-
        ompi_info --all --parsable | awk -F: '$4 == "param" { print "OMPI_MCA_" $5 }'"""
    names = sorted(set(run(listing, traced=False).stdout.split()))
    assert len(names) > 1000
    batch = 400  # as many as a trace has room for
    for start in range(0, len(names), batch):
        # The process dies before any library reads them.
        env = {**with_fault("die"), **dict.fromkeys(names[start : start + batch], "")}
        trace = run([OPENMPI.program(HELLO)], env=env, check=False).trace
        assert not [finding["summary"] for finding in trace.why()["findings"] if "not a known" in finding["summary"]]
