"""Stated limits on input, and checks that work fits the machine before it starts."""

import shutil
from pathlib import Path

import psutil

from .errors import InputError

GIB = 2**30
MAX_DATASET_BYTES = 200 * GIB  # one upload, one unpacked archive or one unpacked image
MAX_MODEL_BYTES = 4 * GIB  # unpacked
MAX_FILES = 100_000
MAX_GRID_VOXELS = 2**27  # 512³
MAX_VOLUMES = 200_000
MAX_TABLE_BYTES = 256 * 2**20
MAX_CLASSES = 50
MAX_MODALITIES = 20
MAX_REGIONS = 5_000
MAX_NODES = 1_200  # regions of a connectome
DISK_RESERVE = 256 * 2**20

_ADDRESS_RESERVE = GIB // 2  # threads, and libraries that load later, reserve address space that they hardly use
_CGROUP = Path("/sys/fs/cgroup")


def size_text(n_bytes: float) -> str:
    """Write a size for a message, in MiB or GiB."""
    if n_bytes >= GIB:
        return f"{round(n_bytes / GIB, 1):,g} GiB"
    return f"{n_bytes / 2**20:,.1f} MiB"


def require_disk(folder: Path, n_bytes: int) -> None:
    """Refuse to put `n_bytes` more in `folder` if that would all but fill its disk."""
    free = shutil.disk_usage(folder).free
    if n_bytes + DISK_RESERVE > free:
        raise InputError(
            f"The disk has {size_text(free)} free, and this needs {size_text(n_bytes + DISK_RESERVE)}. "
            "Free some space, or work in a folder on another disk."
        )


def available_memory() -> int:
    """Return the bytes that this process can still take, within any limit set by SLURM, a container or `ulimit -v`."""
    available = psutil.virtual_memory().available
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        address_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_limit != psutil.RLIM_INFINITY:
            addresses_left = address_limit - process.memory_info().vms - _ADDRESS_RESERVE
            available = min(available, max(0, addresses_left))
    for limit in _cgroup_memory_limits():
        available = min(available, limit - process.memory_info().rss)
    return available


def _cgroup_memory_limits() -> list[int]:
    """Read the limits, in bytes, of this process's Linux control group and of the groups above it."""
    membership = Path("/proc/self/cgroup")
    if not membership.exists():
        return []
    _, _, group_name = membership.read_text().strip().rpartition(":")
    group = _CGROUP / group_name.lstrip("/")
    files = [folder / "memory.max" for folder in (group, *group.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return [int(limit) for limit in limits if limit.isdigit()]  # a group with no limit says "max"


def require_memory(needs: dict[str, float]) -> None:
    """Refuse work that does not fit in memory.

    `needs` has an entry for each part of the work: {advice on how to shrink it: its bytes}. The message gives the
    advice for the largest part.
    """
    total, available = sum(needs.values()), available_memory()
    if total > available:
        advice = max(needs, key=lambda key: needs[key])
        raise InputError(
            f"This needs about {size_text(total)} of memory, and {size_text(available)} is available. "
            f"To make it fit, {advice}."
        )
