"""Hardware that the test machine lacks, as the files by which Linux shows it: tests/stand-ins/sysfs/NAME.tree."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from .paths import TESTS, TOOLS, scratch

TREES = TESTS / "stand-ins/sysfs"
LINK = "-> "


def _entries(name: str) -> dict[str, str]:
    """A tree has `PATH = TEXT` and `PATH = -> TARGET` lines, relative to the latest `[FOLDER]`."""
    entries = {}
    folder = ""
    for line in (TREES / f"{name}.tree").read_text().splitlines():
        if line.startswith("["):
            folder = line.strip("[]")
        elif line and not line.startswith("#"):
            path, _, text = line.partition(" =")
            entries[f"{folder}/{path}"] = text.strip()
    return entries


def _place(root: Path, name: str, text: object) -> None:
    path = root / (name.lstrip("/") if name.startswith("/") else f"sys/{name}")
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if text is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if str(text).startswith(LINK):
        path.symlink_to(str(text).removeprefix(LINK))
    else:
        path.write_text(f"{text}\n")
        if name.startswith("/dev/"):
            path.chmod(0o666)


def build_tree(*names: str, changes: Mapping[str, object] | None = None) -> Path:
    """A folder with the named trees' files. A change's path is under /sys unless absolute; None removes it."""
    root = scratch()
    for entries in (*map(_entries, names), changes or {}):
        for path, text in entries.items():
            _place(root, path, text)
    return root


def mount_tree(root: Path) -> str:
    """The command that lays such a folder over a test host's files. A file rewritten in `root` changes there too."""
    return f"{TOOLS / 'mount-tree'} {root}"


def sysfs(*names: str, changes: Mapping[str, object] | None = None) -> str:
    """Both steps, for `setup=`. On one of several hosts: f"on-host node2 {sysfs(...)}"."""
    return mount_tree(build_tree(*names, changes=changes))
