"""The process: its cores and memory, its compilation cache, its log and its progress bars."""

import logging
import math
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from cgrjax.errors import require

log = logging.getLogger("cgrjax")

MAX_CPU_DEVICES = 8

_DAMAGED_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '([^'/]+)'")
_host: int | None = None
MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def use_cores(threads: int | None = None) -> None:
    """Spread work over `threads` cores, or all of them. Call it before JAX first computes.

    XLA runs most operations of a CPU device on one core, so each core becomes a device.
    """
    require(threads is None or threads > 0, "--threads must be at least 1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # or its idle threads spin on the cores that XLA needs
    if threads is None and "OMP_NUM_THREADS" not in os.environ and _core_quota() < _visible_cores():
        threads = count_cores()  # the libraries would start a thread for each core that they see
    if threads:
        from threadpoolctl import threadpool_limits

        for variable in ("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
            os.environ[variable] = str(threads)
        threadpool_limits(threads)  # for the libraries that are loaded already
    if "device_count" not in os.environ.get("XLA_FLAGS", ""):
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(min(count_cores(), MAX_CPU_DEVICES)))
        if jax := sys.modules.get("jax"):
            jax.config.update("jax_num_cpu_devices", int(os.environ["JAX_NUM_CPU_DEVICES"]))


def count_cores() -> int:
    """The cores that this process may keep busy."""
    available = min(_visible_cores(), _core_quota())
    return min(available, int(os.environ.get("PJRT_NPROC", available)))


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _core_quota() -> int:
    return min(core_limits(), default=sys.maxsize)


def set_host(number: int) -> None:
    """Note the number that the user gave this host. On a TPU pod, JAX numbers the hosts by their place in it."""
    global _host
    _host = number


def is_first_host() -> bool:
    """Of several hosts that train together, only the first writes."""
    if _host is not None:
        return _host == 0
    jax = sys.modules.get("jax")
    return not (jax and jax.distributed.is_initialized() and jax.process_index())


def host_memory() -> int:
    """Bytes that this process may use: the machine's, unless its container, job or `ulimit -v` allows fewer."""
    import psutil

    limits = [psutil.virtual_memory().total, *memory_limits()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def cache_folder(compiler: str) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("cgrjax") / compiler


def cache_compilations() -> None:
    """Keep compiled programs between runs, unless the user has given JAX a cache already."""
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = cache_folder("jax")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return  # a read-only home only costs time
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    _replace_damaged_entries(Path(jax.config.values["jax_compilation_cache_dir"]))


@cache
def _replace_damaged_entries(folder: Path) -> None:
    """JAX warns of an entry that a kill or a full disk cut off, and compiles again, but never overwrites a file.

    The warning is its only signal. Deleting the program's entries right then lets it save the new one.
    """
    show = warnings.showwarning

    def delete_or_show(message: Warning | str, *details: Any, **options: Any) -> None:
        found = _DAMAGED_ENTRY.match(str(message))
        entries = list(folder.glob(f"{found[1]}-*")) if found and os.access(folder, os.W_OK) else []
        for entry in entries:
            entry.unlink(missing_ok=True)
        if not entries:
            show(message, *details, **options)

    warnings.showwarning = delete_or_show


def progress(what: str, items: Iterable[Any] | None = None, *, total: int | None = None, unit: str = "it") -> Any:
    """A tqdm bar that shows on a terminal, unless the log is quiet."""
    shown = log.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    if items is not None and not shown:
        return items
    from tqdm import tqdm

    return tqdm(items, desc=what, total=total, unit=unit, leave=False, disable=not shown)


def memory_limits() -> Iterator[int]:
    """In bytes: the limits that control groups put on a container, a Slurm job or a systemd unit."""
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
