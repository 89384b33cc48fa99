"""How much memory this process may still take: the machine's, or less under a cap."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from mgraph._runtime.errors import MGraphError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
ALWAYS_FITS = 2**24
"""A job of fewer bytes is not checked, since the check would take longer than some jobs."""


def check_memory(needed: float, advice: str) -> None:
    """Refuse a job that needs more bytes than the process can get, before the job starts."""
    if needed <= ALWAYS_FITS:
        return
    room, source = min(_allowances())
    if needed > room:
        raise MGraphError(
            f"This table needs about {needed / 1e9:.2f} GB of memory, and {source} leaves "
            f"{max(room, 0) / 1e9:.2f} GB. {advice}"
        )


def _allowances() -> Iterator[tuple[int, str]]:
    """The bytes that each limit leaves. Other processes are ignored, since they may end."""
    import psutil

    used = psutil.Process().memory_info()
    yield psutil.virtual_memory().total - used.rss, "the machine"
    if sys.platform != "linux":  # No other system enforces the limits below.
        return
    import resource

    for limit, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
        if (cap := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            yield cap - taken, "the process's limit (ulimit)"
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # The file is absent, or says "max".
            yield int(file.read_text()) - used.rss, "the limit of the container or job (cgroup)"


def _cgroup_limit_files() -> Iterator[Path]:
    """The files that may cap this process's group or one above it, in cgroups v2 and v1."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            own = PurePosixPath(group.lstrip("/"))
            for folder in (own, *own.parents):
                if not controllers:
                    yield CGROUPS / folder / "memory.max"
                elif "memory" in controllers.split(","):
                    yield CGROUPS / "memory" / folder / "memory.limit_in_bytes"
