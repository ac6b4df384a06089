"""The shim's memory does not grow with the number of objects and requests that have come and gone."""

import pytest
from harness import ALL_MPIS, program, run
from harness.rdma import memory_device

pytestmark = pytest.mark.unsanitized("ASan has a heap of its own")

# Libraries leak too, and not to the byte alike.
SLACK = 16 << 10


def assert_no_growth(command, **options):
    def growth(traced):
        lines = run(command, traced=traced, **options).stdout.splitlines()
        return {step: int(size) for step, size in map(str.split, lines)}

    traced, untraced = growth(True), growth(False)
    assert traced and traced.keys() == untraced.keys()
    assert {step: size for step, size in traced.items() if size - max(untraced[step], 0) > SLACK} == {}


@pytest.mark.parametrize("mpi", ALL_MPIS)
def test_mpi(mpi):
    assert_no_growth([*mpi.launcher(1), mpi.program("churn/mpi.c")])


@pytest.mark.parametrize("provider", ["shm", pytest.param("tcp;ofi_rxm", marks=pytest.mark.long)])
def test_libfabric(provider):
    assert_no_growth([program("churn/libfabric.c", "-lfabric")], env={"FI_PROVIDER": provider})


def test_ucx():
    assert_no_growth([program("churn/ucx.c", "-lucp")], env={"UCX_TLS": "sm"})


def test_verbs():
    assert_no_growth([program("churn/verbs.c", "-libverbs")], **memory_device())
