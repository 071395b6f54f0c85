"""Numba, for the few hot loops that no library covers."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache

from cgrjax.runtime import cache_folder


class _Cache(FunctionCache):
    """A damaged file or a full disk only costs time."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            self.disable()  # saving reads the index too, so it stays off unless that can be emptied
            with suppress(OSError):
                self.flush()
                self.enable()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def compile_loop(function: Callable[..., Any], **options: Any) -> Any:
    """Compile once for all runs. The result lets other threads run beside it."""
    compiled = numba.njit(nogil=True, **options)(function)
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = users_folder or str(cache_folder("numba"))
    try:
        with suppress(RuntimeError):  # no folder can take the cache
            compiled._cache = _Cache(function)  # what `cache=True` does, with Numba's own class
    finally:
        config.CACHE_DIR = users_folder  # the user's own functions stay where they were
    return compiled
