"""fabtrace pack: it reads the same anywhere, and with --anonymise gives no name away."""

import json
import re
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import FABTRACE, OPENMPI, Trace, fabtrace, run, scratch, start, wait_until
from harness.facts import facts
from harness.planted import multiplied, plant
from harness.sysfs import sysfs

HOST = "zanzibar7.moonbase.org"
PLANTED = [
    *("zanzibar", "moonbase", "gatekeeper"),  # hosts
    "ottoline",  # the user
    *("7654321", "skunkworks"),  # the job
    *("Area 51", "blueprints", "centrifuge", "confidential", "hidden_libs"),  # paths
    "unobtainium",  # a symbol
    *("192.0.2.1", "203.0.113.9", "b859:9f03"),  # addresses
]
SET_UP = f"""
hostname {HOST}
echo 'ottoline:x:0:0::/home/ottoline:/bin/sh' >passwd
mount --bind passwd /etc/passwd
echo '127.0.0.1 localhost\n192.0.2.1 {HOST} zanzibar7' >hosts
mount --bind hosts /etc/hosts
mkdir .openmpi
echo 'btl_base_verbose = 30' >.openmpi/mca-params.conf
{sysfs("mlx5-ib", changes={"class/infiniband/mlx5_0/ports/1/gids/0": "fe80:0000:0000:0000:b859:9f03:00d4:13a6"})}
"""
SETTINGS = {
    "USER": "ottoline",
    "SLURM_JOB_ID": "7654321",
    "FABTRACE_MODE": "full",
    "OMPI_MCA_btl": "self,tcp",
    "FI_PROVIDER_PATH": "/srv/Area 51/hidden_libs:/home/ottoline/lib",
    "UCX_LOG_FILE": "skunkworks.log",
    "UCX_RENDEZVOUS_HOST": "gatekeeper:1234",
    "FI_NOTE": "ottoline runs enrich_unobtainium in job 7654321 on ZANZIBAR7 (203.0.113.9)",
}


def contents(pack: Path) -> dict[str, bytes]:
    with tarfile.open(pack) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def packed(trace, *options) -> Trace:
    file = scratch() / "runs.tar.gz"
    assert fabtrace("pack", trace, "-o", file, *options).stderr == ""
    return Trace(file)


class Recorded:
    """A finished, an aborted and a misconfigured launch; what they read like; and their packs. The binary is gone."""

    def __init__(self):
        home = scratch() / "Area 51" / "blueprints"
        home.mkdir(parents=True)
        program = shutil.copy(OPENMPI.program("gate/confidential.c"), home / "centrifuge")
        self.trace = Trace(scratch())
        faults = [{"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "FI_PROVIDER": "tpc"}, {"GIVE_UP": 1}, {}]
        for fault in faults:
            words = [*OPENMPI.launcher(2), program]
            run(words, env=SETTINGS | fault, setup=SET_UP, trace_dir=self.trace.path, check=not fault)
        self.reports = {command: self.trace.json(command) for command in ("list", "why", "time")}
        self.whys = [Trace(folder).why() for folder in self.trace.runs()]
        self.plain = packed(self.trace)
        self.anonymous = packed(self.trace, "--anonymise")
        shutil.rmtree(home)


@pytest.fixture(scope="module")
def recorded() -> Recorded:
    return Recorded()


def unpacked(pack: Trace) -> Trace:
    folder = scratch()
    with tarfile.open(pack) as archive:
        archive.extractall(folder)
    return Trace(folder / "fabtrace-pack")


@pytest.mark.parametrize("command", ["list", "why", "time"])
def test_a_pack_reads_the_same_where_the_binaries_are_gone(recorded, command):
    assert recorded.plain.json(command) == recorded.reports[command]
    assert "enrich_unobtainium" in json.dumps(recorded.reports["time"])
    assert "enrich_unobtainium" not in recorded.trace.text("time")


@pytest.mark.parametrize("kind", ["plain", "anonymous"])
def test_every_command_reads_a_pack(recorded, kind):
    pack, out = getattr(recorded, kind), scratch()
    fabtrace("report", pack, "-o", out / "page.html")
    fabtrace("export", pack, "--format", "csv", "-o", out / "table.csv")
    assert "MPI_Allreduce" in (out / "page.html").read_text() and "MPI_Allreduce" in (out / "table.csv").read_text()
    assert json.loads(fabtrace("diff", "--json", pack, pack).stdout)["changes"] == []
    assert "2 of 3 launches" in fabtrace("check", "--json", "--expect-fabric", "tcp", pack, status=1).stdout
    assert packed(pack).time() == pack.time()


@pytest.mark.parametrize("kind", ["plain", "anonymous"])
def test_a_pack_holds_the_text_of_why_and_traces_that_babeltrace_reads(recorded, kind):
    pack = getattr(recorded, kind)
    files = contents(pack.path)
    assert sum(b"2 ranks" in text for name, text in files.items() if name.endswith("/why.txt")) == 3
    assert "fabtrace:operation" in unpacked(pack).babeltrace()


def test_planted_names_appear_nowhere_in_an_anonymised_pack(recorded):
    def planted_in(pack: Trace) -> dict[str, bytes]:
        everything = b"\n".join(name.encode() + b"\n" + data for name, data in contents(pack.path).items())
        places = {name: everything.lower().find(name.lower().encode()) for name in PLANTED}
        return {name: everything[max(at - 60, 0) : at + 60] for name, at in places.items() if at >= 0}

    assert list(planted_in(recorded.plain)) == PLANTED
    assert planted_in(recorded.anonymous) == {}


@pytest.mark.parametrize("field", ["arguments_hash", "world"])
def test_no_hash_survives_from_which_a_name_could_be_guessed(recorded, field):
    before, after = (set(re.findall(rf"\b{field} = (\w+)", unpacked(pack).babeltrace())) for pack in (recorded.plain, recorded.anonymous))
    assert len(before) == len(after) > 0 and not before & after


def test_anonymising_changes_no_finding_path_or_time(recorded):
    def essence(why: dict) -> list:
        keys = {
            "findings": ("cause", "severity", "confidence", "ranks"),
            "paths": ("fabric", "scope", "stack", "device", "bytes", "decided_by", "ranks"),
            "candidates": ("layer", "name", "verdict", "ranks"),
            "errors": ("call", "name", "count", "ranks"),
        }
        return [[entry[key] for key in keys[part]] for part in keys for entry in why[part]] + [why["run"]["outcome"]]

    after = [Trace(folder).why() for folder in unpacked(recorded.anonymous).runs()]
    assert sorted(map(repr, map(essence, after))) == sorted(map(repr, map(essence, recorded.whys)))
    assert "bad-setting" in [finding["cause"] for why in after for finding in why["findings"]]
    time = recorded.anonymous.time()
    assert time["operations"] == recorded.reports["time"]["operations"]
    assert (time["run"]["program"], time["run"]["user"], time["run"]["job"]) == ("program1", "user1", "job1")


def test_names_are_replaced_consistently(recorded):
    (note,) = {fact["value"] for fact in facts(unpacked(recorded.anonymous), "setting") if fact["subject"] == "FI_NOTE"}
    (site,) = (site for site in recorded.anonymous.time()["sites"] if site["name"] == "MPI_Allreduce")
    assert note.startswith(f"user1 runs {site['function']} in job job1 on host1 (")


def test_a_damaged_rank_stays_a_stated_gap(recorded):
    copy = Trace(shutil.copytree(recorded.trace.runs()[-1], scratch() / "run"))
    profile = next(copy.path.glob("*/*.profile"))
    for size in (profile.stat().st_size // 2, 5):
        profile.write_bytes(profile.read_bytes()[:size])
        before, after = (re.sub(r"/\S+/", "", json.dumps(trace.why()["run"])) for trace in (copy, packed(copy)))
        assert after == before and "damaged" in after


def test_the_same_runs_give_the_same_pack(recorded):
    assert packed(recorded.plain).path.read_bytes() == packed(recorded.plain).path.read_bytes()


def test_a_failure_leaves_the_old_file_and_nothing_else(recorded):
    copy = shutil.copytree(recorded.trace.runs()[-1], scratch() / "run")
    private = scratch() / "private"
    private.write_text("not for the ticket")
    stream = next(copy.glob("*/*.operations"))
    stream.unlink()
    stream.symlink_to(private)
    old = scratch() / "old.tar.gz"
    old.write_text("old")
    assert "it is a link" in fabtrace("pack", copy, "-o", old, status=2).stderr
    assert list(old.parent.iterdir()) == [old] and old.read_text() == "old"
    assert "No such file" in fabtrace("pack", copy, "-o", old.parent / "no/pack.tar.gz", status=2).stderr
    assert "-o FILE" in fabtrace("pack", copy, status=2).stderr


def test_runs_that_were_given_one_name_stay_apart(recorded):
    folder = scratch()
    for number, original in enumerate(recorded.trace.runs()):
        shutil.copytree(original, folder / str(number) / "run")
    outcomes = [entry["outcome"] for entry in packed(folder).json("list")["runs"]]
    assert outcomes == [entry["outcome"] for entry in recorded.reports["list"]["runs"]]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_leaves_no_temporary_file(ending):
    folder = scratch()
    command = [FABTRACE, "pack", multiplied(plant("chain", 4).trace, 1000), "--anonymise", "-o", folder / "pack.tar.gz"]
    with subprocess.Popen(command, env={"TMPDIR": folder}, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as packing:
        wait_until(lambda: any(folder.glob("fabtrace-*/*")))
        packing.send_signal(ending)
    assert packing.returncode == -ending
    wait_until(lambda: not any(folder.iterdir()))


def test_a_pack_of_several_gzip_members_reads_whole_here_and_in_tar():
    trace = multiplied(plant("chain", 4).trace, 256)
    pack, folder = packed(trace), scratch()
    assert sum(map(len, contents(pack.path).values())) > 2 << 20
    subprocess.run(["tar", "-xzf", pack.path, "-C", folder], check=True)
    assert pack.time() == Trace(folder).time() == trace.time()


def test_a_tar_file_of_runs_made_by_hand_reads_too(recorded):
    file = scratch() / "mine.tgz"
    with tarfile.open(file, "w:gz") as archive:
        archive.add(recorded.trace.path, "./deep/down/traces")
    assert len(Trace(file).json("list")["runs"]) == 3


def test_a_finding_that_rests_on_the_addresses_of_two_hosts_survives():
    bridge = """ip link add br7 up type bridge; ip address add 10.77.0.1/16 dev br7
        ip link add port0 up master br7 type veth peer name port1; ip link set port1 up"""
    words = [*OPENMPI.launcher(2, hosts=2), "--mca", "btl_tcp_if_include", "10.77.0.0/16"]
    setup = "\n".join(f"on-host {host} '{bridge}'" for host in ("node1", "node2"))
    with start([*words, OPENMPI.program("gate/confidential.c")], hosts=2, setup=setup) as job:
        wait_until(lambda: "wrong-iface" in fabtrace("why", "--json", job.trace, status=None).stdout, timeout=60)
    pack = packed(job.trace, "--anonymise")
    before, after = (trace.finding("wrong-iface") for trace in (job.trace, pack))
    assert (after["confidence"], after["ranks"]) == (before["confidence"], before["ranks"])
    assert after["hosts"] == before["hosts"].replace("node", "host")
    assert not re.search(rb"10\.77\.0\.|198\.51\.100\.|node[12]", b"".join(contents(pack.path).values()))
