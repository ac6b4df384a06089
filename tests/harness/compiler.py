"""Test programs and stand-in libraries, compiled on first use and again when a source or header changes."""

import hashlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .paths import BUILD, TESTS
from .tools import locked

COMPILERS = {".c": "cc", ".cpp": "c++", ".f90": "gfortran", ".F90": "gfortran"}
C_FLAGS = ["-U_GNU_SOURCE", "-D_GNU_SOURCE=", "-Wall", "-Wextra", "-Werror", "-pthread"]

Word = str | os.PathLike


def _is_current(output: Path, source: Path, flags: Sequence[str]) -> bool:
    if not output.exists():
        return False
    inputs = [source, *TESTS.glob("programs/**/*.h"), *TESTS.glob("stand-ins/**/*.h")]
    inputs += [Path(flag) for flag in flags if os.path.isfile(flag)]
    return all(path.stat().st_mtime < output.stat().st_mtime for path in inputs)


def _compile(source: Path, name: str, flags: Sequence[Word]) -> Path:
    words = [str(flag) for flag in flags]
    variant = hashlib.sha256(repr((str(source), name, words)).encode()).hexdigest()[:12]
    output = BUILD / "test-programs" / variant / name
    with locked(output.parent):
        if not _is_current(output, source, words):
            output.parent.mkdir(exist_ok=True)
            language_flags = C_FLAGS if source.suffix in (".c", ".cpp") else []
            command = [COMPILERS[source.suffix], "-g", "-O2", *language_flags, "-o", output, source, *words]
            done = subprocess.run(command, cwd=output.parent, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"{source} does not compile:\n{done.stderr}"
    return output


def program(source: Word, *flags: Word, name: str | None = None) -> Path:
    """Compile tests/programs/SOURCE. `flags` are libraries, further sources and options."""
    path = TESTS / "programs" / source
    return _compile(path, name or path.stem, flags)


def library(source: Word, *flags: Word, name: str | None = None) -> Path:
    """Compile tests/stand-ins/SOURCE to a shared library, alone in its folder. `name` is its file name and soname."""
    path = TESTS / "stand-ins" / source
    name = name or f"lib{path.stem}.so"
    return _compile(path, name, ["-shared", "-fPIC", f"-Wl,-soname,{name}", *flags])
