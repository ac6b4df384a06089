"""What the integration tests and the benchmarks share. docs/testing.md describes it."""

from .compiler import library, program
from .guest import run_in_guest
from .jobs import ON_HOST, Job, Result, run, start, wait_until
from .mpis import ALL_MPIS, CONDA_MPIS, DEBIAN_MPIS, INTEL_MPI, MPICH, MPICH5, MVAPICH, OPEN_MPIS, OPENMPI, OPENMPI5, Mpi
from .paths import BUILD, FABTRACE, ROOT, SHIM, TESTS, scratch
from .tools import conda_environment, require
from .traces import Trace, fabtrace

__all__ = [
    "ALL_MPIS",
    "BUILD",
    "CONDA_MPIS",
    "DEBIAN_MPIS",
    "FABTRACE",
    "INTEL_MPI",
    "MPICH",
    "MPICH5",
    "MVAPICH",
    "ON_HOST",
    "OPENMPI",
    "OPENMPI5",
    "OPEN_MPIS",
    "ROOT",
    "SHIM",
    "TESTS",
    "Job",
    "Mpi",
    "Result",
    "Trace",
    "conda_environment",
    "fabtrace",
    "library",
    "program",
    "require",
    "run",
    "run_in_guest",
    "scratch",
    "start",
    "wait_until",
]
