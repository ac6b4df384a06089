"""Real MPI applications, for Debian's Open MPI."""

import re
from pathlib import Path

from .paths import scratch

HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def hpcc_folder(order: int, rows: int, columns: int) -> Path:
    """A working folder whose input has hpcc solve a matrix of this order on rows x columns ranks."""
    text = HPCC_EXAMPLE.read_text()
    for name, value in {"Ns": order, "Ps": rows, "Qs": columns}.items():
        text = re.sub(rf"(?m)^\d+(\s+{name})", rf"{value}\1", text)
    folder = scratch()
    (folder / "hpccinf.txt").write_text(text)
    return folder
