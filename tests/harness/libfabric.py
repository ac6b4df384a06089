"""Jobs on libfabric, and its stand-in providers."""

from collections.abc import Mapping

from .compiler import library, program
from .jobs import Result, run
from .mpis import OPENMPI, Mpi

OVER_OFI = ["--mca", "pml", "cm", "--mca", "mtl", "ofi"]
OVER_RXM = [*OVER_OFI, "--mca", "mtl_ofi_provider_include", "tcp"]
OVER_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]


def scenarios() -> str:
    return str(program("libfabric/scenarios.c", "-lfabric"))


def scenario(name: str, *numbers: int, provider: str | None = None, env: Mapping | None = None, **options) -> Result:
    """Run a scenario of tests/programs/libfabric/scenarios.c, with FI_PROVIDER set to `provider`."""
    return run([scenarios(), name, *numbers], env={"FI_PROVIDER": provider, **(env or {})}, **options)


def printed(result: Result) -> dict[str, str]:
    """A program's `key value` lines."""
    return dict(line.split(" ", 1) for line in result.stdout.splitlines() if " " in line)


def stand_in(provider: str, **script: object) -> dict[str, object]:
    """The variables that give the real libfabric a stand-in for a provider; `script` sets STAND_IN_NAME."""
    plugin = library("libfabric/provider.c", f'-DPROVIDER="{provider}"', "-lfabric", name=f"lib{provider}-fi.so")
    return {"FI_PROVIDER_PATH": plugin.parent, **{f"STAND_IN_{name.upper()}": value for name, value in script.items()}}


def ring(*options: str, mpi: Mpi = OPENMPI, ranks: int = 2, hosts: int = 0, count: int = 20, size: int = 4096) -> list:
    """The command by which each rank sends `count` messages to the next."""
    return [*mpi.launcher(ranks, hosts=hosts), *options, mpi.program("libfabric/ring.c"), count, size]


def candidates(why: dict) -> dict[str, dict]:
    return {entry["name"]: entry for entry in why["candidates"] if entry["layer"] == "libfabric"}


def failures(why: dict) -> list[dict]:
    """The errors of libfabric and of sockets that are not mere probing."""
    return [error for error in why["errors"] if error["layer"] in ("libfabric", "sockets") and not error["probing"]]


def causes(why: dict) -> list[str]:
    return [finding["cause"] for finding in why["findings"]]
