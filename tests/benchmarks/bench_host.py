"""What host facts add to MPI_Init, and what the system layer costs a process that uses no fabric."""

from harness import OPENMPI, program, run
from harness.benchmark import Row, best_of
from harness.sysfs import sysfs

BUDGET_MS = 5


def bench_facts():
    """The recorder's whole start in a host's first rank, so an upper bound. Real adapters answer slower than a tree."""
    loaded = OPENMPI.program("causes/costs.c", "-Wl,--no-as-needed", "-lfabric", "-lucp")
    hosts = {"no RDMA": "", "2 adapters and GPUs, as a sysfs tree": sysfs("mlx5-ib", "mlx5-ib-second", "nvidia")}
    ns = best_of(
        {name: lambda setup=setup: float(run([loaded, "facts"], setup=setup).stdout) for name, setup in hosts.items()}
    )
    for name in hosts:
        yield Row(f"Host facts, {name}", "ms", ns[name] / 1e6, BUDGET_MS, "the budget", target=1)


def bench_open():
    command = [program("causes/costs.c"), "open"]
    ns = best_of(
        {"bare": lambda: float(run(command, traced=False).stdout), "fabtrace": lambda: float(run(command).stdout)}
    )
    yield Row("open() and close(), no fabric", "ns", ns["fabtrace"], ns["bare"], "untraced")
