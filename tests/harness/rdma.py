"""RDMA devices that programs can open without hardware. Each function gives options for run()."""

from collections.abc import Mapping

from .compiler import library
from .paths import TESTS
from .sysfs import sysfs


def memory_device(*trees: str, changes: Mapping[str, object] | None = None, **variables: object) -> dict:
    """An in-memory verbs device behind sysfs trees. tests/stand-ins/verbs/memory_device.c lists its variables."""
    return {
        "env": {"LD_PRELOAD": library("verbs/memory_device.c"), **variables},
        "setup": sysfs(*(trees or ["mlx5-ib"]), changes=changes),
    }


def efa_device(**variables: object) -> dict:
    """An EFA device under the real libibverbs and libefa. EFA_STATUS=N fails the sends after EFA_DELIVERED."""
    node = {"/dev/infiniband/uverbs0": "-> /dev/zero", "class/infiniband_verbs/uverbs0/dev": "1:5"}
    node["bus/pci/drivers/efa/bind"] = ""  # libfabric follows the link to the driver.
    return {
        "env": {"LD_PRELOAD": library("efa/driver.c", TESTS / "stand-ins/efa/device.c"), **variables},
        "setup": sysfs("efa", changes=node),
    }
