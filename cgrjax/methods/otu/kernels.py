"""Compile a loop once for all runs, and spread it over the cores."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from cgrjax.maths.compiled import compile_loop
from cgrjax.runtime import count_cores, progress

Result = TypeVar("Result")

# Numba renews a cached kernel when its own file changes, but not when that of a kernel which it calls does.
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel allocates nothing, so it can do without the reference counts that threads would contend for."""
    function.__qualname__ += f"_{_EDITION:x}"
    return compile_loop(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def slices(total: int, size: int) -> list[slice]:
    """At least one, even of nothing."""
    return [slice(start, start + size) for start in range(0, max(total, 1), size)]


def in_threads(what: str, work: Callable[[slice], Result], parts: Sequence[slice]) -> list[Result]:
    if len(parts) == 1:
        return [work(parts[0])]
    with ThreadPoolExecutor(count_cores()) as pool:
        return list(progress(what, pool.map(work, parts), total=len(parts), unit=" parts"))
