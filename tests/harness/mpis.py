"""The MPIs under test: how to compile for each, and how to launch with it."""

import functools
import math
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from . import compiler
from .compiler import Word
from .jobs import ON_HOST
from .tools import conda_environment, require

WRAPPERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpifort", ".F90": "mpifort"}


@functools.cache
def _wrapper_flags(wrapper: Path) -> list[str]:
    """What a compiler wrapper adds. The system's compiler then does the work: conda-forge's is not installed."""
    shown = subprocess.run([wrapper, "-show"], capture_output=True, text=True, check=True).stdout
    flags = [word for word in shlex.split(shown)[1:] if word.startswith(("-I", "-L", "-l", "-Wl,", "-fallow"))]
    return [*flags, "-Wl,--allow-shlib-undefined"]


@dataclass(frozen=True)
class Mpi:
    """`family` is openmpi or mpich (launched by Hydra). Without a conda-forge `package`, it is Debian's."""

    name: str
    family: str
    package: str | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def prefix(self) -> Path:
        return conda_environment(self.name, self.package) if self.package else Path("/usr")

    def tool(self, name: str) -> Path:
        """One of this MPI's programs, such as mpiexec."""
        return self.prefix / "bin" / name if self.package else require(f"{name}.{self.family}")

    def flags(self, suffix: str = ".c") -> list[str]:
        """The compiler and linker flags for a source file with this suffix."""
        run_path = [f"-Wl,-rpath,{self.prefix}/lib"] if self.package else []
        return [*_wrapper_flags(self.tool(WRAPPERS[suffix])), *run_path]

    def program(self, source: Word, *flags: Word, name: str | None = None) -> Path:
        """Compile tests/programs/SOURCE against this MPI."""
        # GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no elements.
        return compiler.program(source, *flags, "-Wno-stringop-overflow", *self.flags(Path(source).suffix), name=name)

    def launcher(self, ranks: int = 2, *, hosts: int = 0, yielding: bool = True) -> list[str]:
        """The command line up to the program; more options can follow. `hosts` spreads the ranks in blocks."""
        per_host = math.ceil(ranks / max(hosts, 1))
        slots = ",".join(f"node{number}:{per_host}" for number in range(1, hosts + 1))
        words = [self.tool("mpiexec")]
        if self.family == "openmpi":
            words += ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
            words += ["--mca", "mpi_yield_when_idle", int(yielding)]
            if hosts:
                agent = "--prtemca plm_ssh_agent" if self.package else "--mca plm_rsh_agent"
                words += [*agent.split(), ON_HOST, "--host", slots]
        elif hosts:
            words += ["-launcher", "ssh", "-launcher-exec", ON_HOST, "-hosts", slots, "-ppn", per_host]
        return [str(word) for word in (*words, "-n", ranks)]


class IntelMpi(Mpi):
    """Its package has only the run-time: programs are compiled with MPICH's header, whose ABI it shares."""

    def flags(self, suffix: str = ".c") -> list[str]:
        headers = [flag for flag in MPICH.flags(suffix) if flag.startswith(("-I", "-fallow"))]
        libraries = ["-l:libmpi.so.12"] if suffix in (".c", ".cpp") else ["-l:libmpifort.so.12", "-l:libmpi.so.12"]
        return [*headers, f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib", *libraries]

    def launcher(self, ranks: int = 2, *, hosts: int = 0, yielding: bool = True) -> list[str]:
        settings = [f"I_MPI_ROOT={self.prefix}", f"FI_PROVIDER_PATH={self.prefix}/lib", "I_MPI_PIN=off"]
        if yielding:
            settings += ["I_MPI_THREAD_YIELD=2", "I_MPI_SPIN_COUNT=1"]
        return ["env", *settings, *super().launcher(ranks, hosts=hosts)]


OPENMPI = Mpi("openmpi", "openmpi")
MPICH = Mpi("mpich", "mpich")
OPENMPI5 = Mpi("ompi5", "openmpi", "openmpi=5")
MPICH5 = Mpi("mpich5", "mpich", "mpich=5")
MVAPICH = Mpi("mvapich", "mpich", "mvapich=4")
INTEL_MPI = IntelMpi("impi", "mpich", "impi_rt")

# For @pytest.mark.parametrize("mpi", ...).
DEBIAN_MPIS = [pytest.param(mpi, id=mpi.name) for mpi in (OPENMPI, MPICH)]
CONDA_MPIS = [
    pytest.param(mpi, id=mpi.name, marks=pytest.mark.long) for mpi in (OPENMPI5, MPICH5, MVAPICH, INTEL_MPI)
]
ALL_MPIS = DEBIAN_MPIS + CONDA_MPIS
OPEN_MPIS = [parameter for parameter in ALL_MPIS if parameter.values[0].family == "openmpi"]
