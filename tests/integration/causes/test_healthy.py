"""A healthy run gets no warning, whatever the MPI. TCP on hosts that have nothing better is healthy."""

import pytest
from harness import ALL_MPIS, run


@pytest.mark.parametrize("hosts", [0, 2], ids=["one host", "two hosts"])
@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_no_warning_and_an_answer_for_each_fabric(mpi, hosts):
    trace = run([*mpi.launcher(2, hosts=hosts), mpi.program("causes/exchange.c"), 1 << 20, 4], hosts=hosts).trace
    trace.assert_healthy()
    assert [answer["fabric"] for answer in trace.why()["why_not"]] == ["verbs", "efa", "dapl"]
