"""The process: its cores, its compilation cache, its log and its progress bars."""

import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cgrjax.errors import require

log = logging.getLogger("cgrjax")

MAX_CPU_DEVICES = 8
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def use_cores(threads: int | None = None) -> None:
    """Spread work over `threads` cores, or all of them. Call it before JAX first computes.

    XLA runs most operations of a CPU device on one core, so each core becomes a device.
    """
    require(threads is None or threads > 0, "--threads must be at least 1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # or its idle threads spin on the cores that XLA needs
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
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(available, int(os.environ.get("PJRT_NPROC", available)))


def is_first_host() -> bool:
    """Of several hosts that train together, only the first writes."""
    jax = sys.modules.get("jax")
    return not (jax and jax.distributed.is_initialized() and jax.process_index())


def host_memory() -> int:
    """Bytes that this process may use: the machine's, unless its container or `ulimit -v` allows fewer."""
    import psutil

    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    if CGROUP_LIMIT.exists() and (text := CGROUP_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)


def cache_compilations() -> None:
    """Keep compiled programs between runs, unless the user has given JAX a cache already."""
    import jax
    from platformdirs import user_cache_path

    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = user_cache_path("cgrjax") / "jax"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return  # a read-only home only costs time
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def progress(what: str, items: Iterable[Any] | None = None, *, total: int | None = None, unit: str = "it") -> Any:
    """A tqdm bar that shows on a terminal, unless the log is quiet."""
    shown = log.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    if items is not None and not shown:
        return items
    from tqdm import tqdm

    return tqdm(items, desc=what, total=total, unit=unit, leave=False, disable=not shown)
