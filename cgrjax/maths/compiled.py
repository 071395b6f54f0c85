"""Numba, for the few hot loops that no library covers."""

from collections.abc import Callable
from typing import Any

import numba


def compile_loop(function: Callable[..., Any], **options: Any) -> Any:
    """Compile once for all runs. The result lets other threads run beside it."""
    try:
        return numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # no folder can take the cache, which only costs time
        return numba.njit(nogil=True, **options)(function)
