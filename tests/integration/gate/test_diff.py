"""fabtrace diff."""

import json

from harness import FABTRACE, OPENMPI, fabtrace, run
from harness.gate import launch, runs
from harness.sysfs import sysfs

TIME_KINDS = {"phase", "operation", "size", "site"}


def diff(a, b) -> dict[str, dict]:
    return {change["metric"]: change for change in json.loads(fabtrace("diff", "--json", a, b).stdout)["changes"]}


def test_values_that_differ_on_every_launch_are_left_out(shm, tcp):
    for a, b in (runs(shm)[:2], (tcp, launch("steps=100", env={"OMPI_MCA_btl": "self,tcp"}))):
        steady = [change for change in diff(a, b).values() if change["kind"] not in TIME_KINDS | {"finding"}]
        assert steady == []
    assert diff(tcp, tcp) == {}
    assert "Same fabric, libraries, settings" in fabtrace("diff", tcp, tcp).stdout


def test_the_setting_that_changed_the_fabric_comes_first(shm):
    tcp = launch("steps=100", env={"OMPI_MCA_btl": "self,tcp", "FI_MR_CACHE_MAX_COUNT": "7"})
    found = diff(shm, tcp)
    first = next(iter(found.values()))
    assert (first["metric"], first["b"], first["explains"]) == ("setting OMPI_MCA_btl", "self,tcp", True)
    assert (found["fabric within a host"]["a"], found["fabric within a host"]["b"]) == ("shm", "tcp")
    assert not found["setting FI_MR_CACHE_MAX_COUNT"]["explains"]
    text = fabtrace("diff", shm, tcp).stdout
    assert text.index("OMPI_MCA_btl") < text.index("shm -> tcp") < text.index("FI_MR_CACHE_MAX_COUNT")


def test_another_job_is_said_at_the_top_and_time_is_told_by_operation_size_and_site(shm):
    rebuilt = OPENMPI.program("gate/steady.c", "-DMOVED")
    found = diff(shm, launch("steps=200", "reduce=50", ranks=3, program=rebuilt))
    assert list(found)[:4] == ["arguments", "binary", "rank layout", "ranks"]
    assert (found["MPI_Send count"]["a"], found["MPI_Send count"]["b"]) == (100, 200)
    for metric in ("MPI_Allreduce total", "MPI_Allreduce 5-8 B total", "MPI_Allreduce in reduce_residual total"):
        assert found[metric]["b"] > found[metric]["a"] + 300_000_000


def test_two_doctor_traces_differ_in_their_host_facts():
    down = {"class/infiniband/mlx5_0/ports/1/state": "1: DOWN"}
    before, after = (
        run([FABTRACE, "doctor", "-o", "doctor"], traced=False, setup=setup).folder / "doctor"
        for setup in (sysfs("mlx5-ib"), sysfs("mlx5-ib", changes=down) + "\nulimit -n 999")
    )
    found = diff(before, after)
    assert (found["rdma-port mlx5_0:1 state"]["a"], found["rdma-port mlx5_0:1 state"]["b"]) == ("ACTIVE", "DOWN")
    assert found["limit nofile soft"]["b"] == "999"


def test_an_unreadable_side_exits_2(shm):
    assert "missing" in fabtrace("diff", shm, "missing", status=2).stderr
