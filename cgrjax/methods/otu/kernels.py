"""Compile a loop once for all runs, and spread it over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from cgrjax.maths.compiled import compile_loop
from cgrjax.runtime import count_cores

Result = TypeVar("Result")


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel allocates nothing, so it can do without the reference counts that threads would contend for."""
    return compile_loop(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def slices(total: int, size: int) -> list[slice]:
    """At least one, even of nothing."""
    return [slice(start, start + size) for start in range(0, max(total, 1), size)]


def in_threads(work: Callable[[slice], Result], parts: Sequence[slice]) -> list[Result]:
    if len(parts) == 1:
        return [work(parts[0])]
    with ThreadPoolExecutor(count_cores()) as pool:
        return list(pool.map(work, parts))
