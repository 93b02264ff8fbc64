"""Stated limits on input, and checks that work fits the machine before it starts."""

import shutil
from pathlib import Path

import psutil

from .errors import InputError

GIB = 2**30
MAX_DATASET_BYTES = 200 * GIB  # one upload, one unpacked archive or one unpacked image
MAX_FILES = 100_000
MAX_GRID_VOXELS = 2**27  # 512³
MAX_VOLUMES = 200_000
MAX_TABLE_BYTES = 256 * 2**20
MAX_CLASSES = 50
MAX_MODALITIES = 20
MAX_REGIONS = 5_000
DISK_RESERVE = 256 * 2**20

_ADDRESS_RESERVE = GIB // 2  # threads, and libraries that start later, take addresses that they hardly use
_CGROUP = Path("/sys/fs/cgroup")


def size_text(n_bytes: float) -> str:
    return f"{round(n_bytes / GIB, 1):,g} GiB" if n_bytes >= GIB else f"{n_bytes / 2**20:,.1f} MiB"


def require_disk(folder: Path, n_bytes: int) -> None:
    """Refuse to put `n_bytes` more in `folder` if that would all but fill its disk."""
    free = shutil.disk_usage(folder).free
    if n_bytes + DISK_RESERVE > free:
        raise InputError(
            f"The disk has {size_text(free)} free, and this needs {size_text(n_bytes + DISK_RESERVE)}. "
            "Free some space, or work in a folder on another disk."
        )


def available_memory() -> int:
    """Bytes that this process can still take, within any limit set by SLURM, a container or `ulimit -v`."""
    available = psutil.virtual_memory().available
    process = psutil.Process()
    if hasattr(process, "rlimit") and (addresses := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        available = min(available, max(0, addresses - process.memory_info().vms - _ADDRESS_RESERVE))
    membership = Path("/proc/self/cgroup")
    if membership.exists():
        group = _CGROUP / membership.read_text().strip().rpartition(":")[2].lstrip("/")
        for limit in (folder / "memory.max" for folder in (group, *group.parents)):
            if limit.exists() and (text := limit.read_text().strip()).isdigit():
                available = min(available, int(text) - process.memory_info().rss)
    return available


def require_memory(needs: dict[str, float]) -> None:
    """Refuse work whose parts, given as {advice that shrinks the part: bytes}, cannot fit together."""
    total, available = sum(needs.values()), available_memory()
    if total > available:
        advice = max(needs, key=lambda key: needs[key])
        raise InputError(
            f"This needs about {size_text(total)} of memory, and {size_text(available)} is available. "
            f"To make it fit, {advice}."
        )
