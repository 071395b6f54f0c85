"""Numba, for the few hot loops that no library covers."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.types import unliteral

from cgrjax.runtime import cache_folder

PLAIN: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
"""No exceptions for a division by zero, and no reference counts."""


class _Cache(FunctionCache):
    """A damaged file or a full disk only costs time."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self.allocates = allocates

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            if self.allocates:
                return super().load_overload(signature, context)
            # Numba would first import all that it needs for compiling and for allocating: a third of a second.
            return self._load_overload(signature, context)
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
            # This is what `cache=True` does, with Numba's own class.
            compiled._cache = _Cache(function, options.get("_nrt", True))
    finally:
        config.CACHE_DIR = users_folder  # the user's own functions stay where they were
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel allocates nothing, so it can do without the reference counts that threads would contend for."""
    function.__qualname__ += (
        f"_{_edition(Path(__file__).parent):x}_{_edition(Path(function.__code__.co_filename).parent):x}"
    )
    return compile_loop(function, **PLAIN, no_cfunc_wrapper=True)


def inner(function: Callable[..., Any]) -> Any:
    """A part of kernels. It compiles faster for having no way in from Python, and a call from there would crash."""
    options: dict[str, Any] = PLAIN | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    find_template = compiled.get_call_template
    # Numba would compile it again for each constant that it is called with.
    compiled.get_call_template = lambda types, named: find_template(tuple(map(unliteral, types)), named)
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """The same, copied into its callers: for a thin layer over large parts, which LLVM would optimise once more."""
    return numba.njit(**PLAIN, inline="always")(function)


@cache
def _edition(folder: Path) -> int:
    """Numba renews a cached kernel when its own file changes, but not when that of a kernel which it calls does."""
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))
