"""The README and docs/, and a shell in which their command lines run as they are written."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from .jobs import ON_HOST, Result, run
from .mpis import OPENMPI
from .paths import BUILD, ROOT, TOOLS, scratch
from .traces import fabtrace

PAGE_PATTERNS = ("README.md", "docs/**/*.md", "examples/**/*.md")
PAGES = sorted(str(path.relative_to(ROOT)) for pattern in PAGE_PATTERNS for path in ROOT.glob(pattern))
FENCED = re.compile(r"^ *```\w*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def text(page: str) -> str:
    return (ROOT / page).read_text()


def blocks(page: str) -> list[str]:
    return FENCED.findall(text(page))


def block(page: str, containing: str) -> str:
    """The page's only code block with this text in it."""
    (found,) = [code for code in blocks(page) if containing in code]
    return found


def long_options(words: str) -> set[str]:
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", words))


def options_by_command() -> dict[str, set[str]]:
    """What --help lists."""
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", fabtrace("--help").stdout, re.MULTILINE)
    helps = {command: fabtrace(command, "--help").stdout for command in commands}
    return {command: long_options(re.search(r"Options:(.*?)\n\n", said, re.DOTALL)[1]) for command, said in helps.items()}


def users_folder() -> Path:
    """A working folder that has the pages' `./app`, and `examples/`."""
    folder = scratch()
    shutil.copy(OPENMPI.program(ROOT / "examples/heat.c"), folder / "app")
    (folder / "examples").symlink_to(ROOT / "examples")
    return folder


def as_user(script: str, *, cwd: Path | None = None, env: Mapping[str, object] | None = None, **options) -> Result:
    """Run a script, up to its first failure, where fabtrace is installed and `mpirun` is Open MPI's."""
    programs = scratch()
    for name in ("mpirun", "mpicc"):
        (programs / name).symlink_to(OPENMPI.tool(name))
    variables = {
        "PATH": f"{BUILD}:{programs}:{TOOLS}:/usr/bin:/bin:/usr/sbin:/sbin",
        "LD_LIBRARY_PATH": BUILD,
        "FABTRACE_DIR": None,
        "OMPI_ALLOW_RUN_AS_ROOT": 1,
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
        "OMPI_MCA_rmaps_base_oversubscribe": 1,
        "OMPI_MCA_mpi_yield_when_idle": 1,
        "OMPI_MCA_plm_rsh_agent": ON_HOST,
        **(env or {}),
    }
    return run(["bash", "-eo", "pipefail", "-c", script], cwd=cwd or users_folder(), env=variables, traced=False, **options)
