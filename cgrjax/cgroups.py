"""The limits that Linux's control groups put on this process: a container's, a Slurm job's or a systemd unit's."""

import math
from collections.abc import Iterator
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """In bytes."""
    for folder in _folders("memory"):
        yield from _numbers(folder / "memory.max") or _numbers(folder / "memory.limit_in_bytes")


def core_limits() -> Iterator[int]:
    """Each quota of processor time, rounded up to whole cores."""
    for folder in _folders("cpu"):
        match _numbers(folder / "cpu.max") or _numbers(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"):
            case [quota, period]:
                yield math.ceil(quota / period)


def _folders(controller: str) -> Iterator[Path]:
    """The process's group and all above it, since each one's limit holds. A container sees its own as the root."""
    for line in _read(MEMBERSHIPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            group = Path(name.lstrip("/"))
            yield from (MOUNT / controllers / level for level in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """No limit is written as "max" or -1, and left out here."""
    return [int(word) for file in files for word in _read(file).split() if word.isdecimal()]


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
