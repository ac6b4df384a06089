"""fabtrace check: what one launch can fail, and what never passes."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from harness import OPENMPI, fabtrace, run, run_in_guest, scratch
from harness.gate import changes, check, compare, gathered, launch, runs, steady


def test_shared_memory_to_tcp_fails_with_one_launch_a_side_and_names_the_cause(shm, tcp):
    change = changes(compare(runs(shm)[0], tcp), "regressed")["fabric within a host"]
    assert (change["baseline"], change["candidate"]) == ("shm", "tcp")
    assert re.search(r"Cause: setting OMPI_MCA_btl: \S+ -> self,tcp", change["detail"])


@pytest.mark.long
def test_verbs_to_tcp_in_the_guest_fails_with_one_launch_a_side_and_names_the_cause():
    job = " ".join(steady("steps=50"))
    providers = "OMPI_MCA_mtl_ofi_provider_include='verbs;ofi_rxm,tcp;ofi_rxm'"
    over_ofi = f"OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi {providers} traced {job}"
    guest = run_in_guest({"verbs": over_ofi, "tcp": f"hide /etc/libibverbs.d; {over_ofi}"})
    verbs, tcp = (guest[name].check().trace for name in ("verbs", "tcp"))
    change = changes(compare(verbs, tcp), "regressed")["fabric within a host"]
    assert (change["baseline"], change["candidate"]) == ("verbs", "tcp")
    assert "missing-userlib" in change["detail"]
    assert check("--expect-fabric", "verbs", verbs)["verdict"] == "pass"
    (unexpected,) = changes(check("--expect-fabric", "verbs,efa", tcp), "regressed").values()
    assert "missing-userlib" in unexpected["detail"]


def test_equal_facts_pass_but_times_need_more_launches(shm):
    assert compare(shm, runs(shm)[0], "--facts-only")["verdict"] == "pass"
    result = compare(shm, runs(shm)[0])
    assert result["verdict"] == "inconclusive"
    assert all(change["launches_needed"] >= 4 for change in changes(result, "inconclusive").values())


def test_one_bad_launch_among_good_ones_fails(shm, tcp):
    mixed = gathered(runs(shm) + runs(tcp))
    assert "In 1 of 4 launches" in changes(compare(shm, mixed), "regressed")["fabric within a host"]["detail"]
    assert check("--expect-fabric", "shm", mixed)["verdict"] == "regressed"
    assert check("--expect-fabric", "TCP, shm", mixed)["verdict"] == "pass"


def test_growth_in_constant_counts_fails_given_three_baseline_launches(shm):
    more = launch("steps=101", "words=2")
    grown = changes(compare(shm, more, "--facts-only"), "regressed")
    assert {metric: change["candidate"] - change["baseline"] for metric, change in grown.items()} == {
        "mpi messages count": 1,
        "mpi messages bytes": 101 * 16 - 100 * 8,
    }
    blamed = grown["mpi messages bytes"]
    assert (blamed["operation"], blamed["size"]) == ("MPI_Send", "9-16 B") and "exchange_halo" in blamed["site"]
    assert compare(gathered(runs(shm)[:2]), more, "--facts-only")["verdict"] == "pass"
    assert compare(gathered(runs(shm) + runs(more)), more, "--facts-only")["verdict"] == "pass"


def test_a_job_that_fails_fails_the_gate_and_is_no_baseline(shm):
    broken = launch("steps=100", env={"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "FI_PROVIDER": "tpc"}, check=False)
    regressed = changes(compare(shm, broken), "regressed")
    assert {"outcome", "finding bad-setting"} <= set(regressed)
    assert "tpc" in regressed["finding bad-setting"]["detail"]
    assert check("--expect-fabric", "shm", broken)["verdict"] == "regressed"
    assert compare(broken, shm, "--facts-only")["verdict"] == "inconclusive"


def test_missing_ranks_never_pass(shm):
    partial = gathered(runs(shm)[:1])
    next(partial.glob("*/*/*.profile")).unlink()
    assert compare(shm, partial, "--facts-only")["verdict"] != "pass"
    assert "ranks traced" in changes(check("--expect-fabric", "shm", partial), "inconclusive")


def test_different_programs_or_rank_counts_are_never_pooled(shm):
    hello = run([*OPENMPI.launcher(2), OPENMPI.program("harness/hello.c")]).trace.path
    for other in (hello, launch("steps=100", ranks=3)):
        both = gathered(runs(shm) + runs(other))
        for baseline, candidate in ((shm, other), (shm, both), (both, shm)):
            assert list(changes(compare(baseline, candidate, "--facts-only"), "inconclusive")) == ["job"]
        assert changes(compare(both, both, "--facts-only"), "pass")["steady on 2 ranks: mpi messages count"]


def test_the_fabric_between_hosts_is_the_one_expected_and_another_layout_has_no_times(shm):
    spread = run([*OPENMPI.launcher(2, hosts=2), OPENMPI.program("gate/steady.c"), "steps=100"], hosts=2).trace
    assert check("--expect-fabric", "tcp", spread)["verdict"] == "pass"
    assert check("--expect-fabric", "verbs", spread)["verdict"] == "regressed"
    layout = changes(compare(shm, spread), "inconclusive")["rank layout"]
    assert (layout["baseline"], layout["candidate"]) == ("0-1", "0 | 1")


def test_another_cpu_model_has_no_times(shm):
    other = shutil.copytree(runs(shm)[0], scratch() / "run")
    for profile in other.glob("*/*.profile"):
        profile.write_bytes(re.sub(b"(?<=cpu\0model\0value=)...", b"Zyx", profile.read_bytes()))
    assert changes(compare(shm, other), "inconclusive")["CPU model"]["candidate"].startswith("Zyx")
    assert compare(shm, other, "--facts-only")["verdict"] == "pass"


def test_an_unknown_path_is_inconclusive():
    assert check("--expect-fabric", "shm", launch("steps=0", ranks=1))["verdict"] == "inconclusive"


def test_text_from_a_trace_stays_text_in_every_output(shm):
    odd = launch("steps=100", env={"OMPI_MCA_btl": "self,tcp", "FI_NOTE": "<b>a|b</b> & [x](y) @all \x1b[31m"})
    report = scratch() / "report.xml"
    words = ["check", "--baseline", shm, "--candidate", odd]
    text = fabtrace(*words, "--junit", report, status=1).stdout
    assert text.startswith("regressed") and "\x1b" not in text and "What else changed" in text
    suite = ElementTree.parse(report).find("testsuite")
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure")) >= 1
    assert "<b>a|b</b> &" in suite.find("testcase[@name='fabric within a host']/failure").text
    markdown = fabtrace(*words, "--markdown", status=1).stdout
    assert "| fabric within a host | shm | tcp |" in markdown
    assert r"\<b>a\|b\</b> \& \[x\](y)" in markdown and "@all" not in markdown


def test_a_baseline_pack_is_small_and_serves_as_well(shm, tcp):
    copy = shutil.copytree(shm, scratch() / "runs")
    pack = copy.parent / "baseline.tar.gz"
    fabtrace("pack", copy, "-o", pack)
    assert pack.stat().st_size < 3 * 30_000
    assert compare(pack, tcp) == compare(shm, tcp)


@pytest.mark.parametrize(
    "words, complaint",
    [
        ([], "needs --baseline"),
        (["--expect-fabric", "infiniband"], "no fabric 'infiniband'"),
        (["--expect-fabric", ""], "no fabric is named"),
        (["--baseline", "a", "--tolerance", "0.05"], "write 5% or 0.05%"),
        (["--baseline", "a", "--tolerance", "-1"], "takes a percentage"),
        (["--baseline", "a", "--candidate", "b", "c"], "once"),
        (["--expect-fabric", "tcp", "."], "fabtrace"),
    ],
)
def test_a_wrong_call_or_an_empty_candidate_exits_2(words, complaint):
    assert complaint in fabtrace("check", *words, status=2, cwd=scratch()).stderr
