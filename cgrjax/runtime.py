"""The process: its cores and memory, its compilation cache, its progress, and Ctrl-C."""

import logging
import math
import os
import re
import shutil
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from operator import length_hint
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar, overload

from cgrjax.errors import require

log = logging.getLogger("cgrjax")

Item = TypeVar("Item")

MAX_CPU_DEVICES = 8
DRAW_SECONDS = 0.25
LOG_SECONDS = 10, 60
"""The shortest and the longest wait between two lines of progress in a log. The wait grows with the run."""
GRACE_SECONDS = 1.0
"""After Ctrl-C, a command has this long to stop by itself."""
INTERRUPTED = 130
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3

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
    _keep_freed_memory()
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


def _keep_freed_memory() -> None:
    """The GNU allocator gives large arrays back to the system at once. Mapping them again took a fifth of a run."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 32 << 20)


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


class Progress(Generic[Item]):
    """One stage of the work. A thread shows it while the log is at INFO, so it moves even during a long kernel."""

    def __init__(self, what: str, items: Iterable[Item], total: int | None, unit: str) -> None:
        self.what = what
        self.items = items
        self.total = total
        self.unit = unit
        self.done = 0
        self.started = time.monotonic()

    def __iter__(self) -> Iterator[Item]:
        with self:
            for item in self.items:
                yield item
                self.done += 1

    def __enter__(self) -> "Progress[Item]":
        return self.open()

    def __exit__(self, *error: object) -> None:
        self.close()

    def open(self) -> "Progress[Item]":
        _display.add(self)
        return self

    def close(self) -> None:
        _display.remove(self)

    def update(self, count: int = 1) -> None:
        self.done += count

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def sentence(self) -> str:
        if self.total and self.done:
            left = timedelta(seconds=round(self.seconds * max(self.total - self.done, 0) / self.done))
            return f"{self.what}: {self.done / self.total:.0%} done, about {left} left."
        counted = f"{self.done:,}{self.unit} in " if self.done else ""
        return f"{self.what}: {counted}{timedelta(seconds=round(self.seconds))} so far."

    def bar(self, width: int) -> str:
        if not self.done:
            return f"{self.what} {timedelta(seconds=round(self.seconds))}"
        from tqdm import tqdm

        scaled = max(self.done, self.total or 0) >= 100_000
        return tqdm.format_meter(
            self.done, self.total, self.seconds, width, self.what, ascii=True, unit=self.unit, unit_scale=scaled
        )


@overload
def progress(what: str, *, total: int | None = None, unit: str = "") -> Progress[None]: ...
@overload
def progress(what: str, items: Iterable[Item], *, total: int | None = None, unit: str = "") -> Progress[Item]: ...
def progress(what: str, items: Iterable[Any] = (), *, total: int | None = None, unit: str = "") -> Progress[Any]:
    """Loop over it to count `items`. Or use it in a `with` statement, and call its `update` if the work can be counted.

    A terminal shows a bar, and a log gets a line now and then.
    """
    return Progress(what, items, total or length_hint(items) or None, unit)


class _Display:
    """Shows the innermost stage that has lasted a second. A terminal also shows each new name at once."""

    def __init__(self) -> None:
        self.stages: list[Progress[Any]] = []
        self.lock = threading.RLock()
        self.running = False
        self.announced: set[str] = set()
        self.drawn: Progress[Any] | None = None
        log.addFilter(self.erase)

    def add(self, stage: Progress[Any]) -> None:
        with self.lock:
            self.stages.append(stage)
            if stage.what not in self.announced:
                self.announced.add(stage.what)
                self._draw(stage)
            if not self.running:
                self.running = True
                threading.Thread(target=self._run, daemon=True).start()

    def remove(self, stage: Progress[Any]) -> None:
        with self.lock:
            self.stages.remove(stage)
            if stage is self.drawn:
                self.erase()

    def erase(self, record: object = None) -> bool:
        """Clear the bar. As a filter of the log, it does so before each line."""
        with self.lock:
            if self.drawn:
                _overwrite_line("")
            self.drawn = None
        return True

    def _run(self) -> None:
        started = logged = time.monotonic()
        shortest, longest = LOG_SECONDS
        while True:
            time.sleep(DRAW_SECONDS)
            with self.lock:
                lasting = [stage for stage in self.stages if stage.seconds >= 1]
                wait = min(max((logged - started) / 4, shortest), longest)
                if not self.stages:
                    self.running = False
                    return
                if lasting and sys.stderr.isatty():
                    self._draw(lasting[-1])
                elif lasting and time.monotonic() - logged >= wait:
                    logged = time.monotonic()
                    log.info(lasting[-1].sentence())

    def _draw(self, stage: Progress[Any]) -> None:
        if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
            self.drawn = stage
            _overwrite_line(stage.bar(_line_width()))


def _line_width() -> int:
    return shutil.get_terminal_size().columns - 1


def _overwrite_line(text: str) -> None:
    """The cursor goes back to the start, so that whatever is printed next replaces the text."""
    print(text.ljust(_line_width()), end="\r", file=sys.stderr, flush=True)


_display = _Display()
_unfinished: set[Path] = set()
uninterrupted = threading.Lock()
"""While this is held, Ctrl-C does not force the process to end."""


def watch_for_interrupt() -> None:
    """End the process soon after Ctrl-C, wherever it is. Call this in the main thread.

    Python raises KeyboardInterrupt only between two of its own steps, and then waits for the threads. A compiled
    kernel would hold up both. But the signal is written to a socket at once, and that wakes a thread of ours.
    """
    import socket

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while signal.SIGINT not in reader.recv(64):
            pass
        time.sleep(GRACE_SECONDS)
        exit_interrupted("cgrjax: interrupted\n")

    threading.Thread(target=watch, daemon=True).start()


def exit_interrupted(message: str = "") -> NoReturn:
    """Remove unfinished results and end the process, without waiting for kernels that are still running."""
    with uninterrupted, _display.lock:
        try:
            for folder in list(_unfinished):
                # With its name gone, a thread that is still writing can add no file.
                with suppress(OSError):
                    shutil.rmtree(folder.rename(f"{folder}-removed"), ignore_errors=True)
            _display.erase()
            print(message, end="", file=sys.stderr, flush=True)
        finally:
            os._exit(INTERRUPTED)


@contextmanager
def removed_on_interrupt(folder: Path) -> Iterator[None]:
    """For a folder of unfinished results, in case Ctrl-C must force the process to end."""
    _unfinished.add(folder)
    try:
        yield
    finally:
        _unfinished.discard(folder)
