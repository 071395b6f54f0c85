"""Compile a loop once for all runs."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cgrjax.maths.compiled import compile_loop

# Numba renews a cached kernel when its own file changes, but not when that of a kernel which it calls does.
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel allocates nothing, so it can do without the reference counts that threads would contend for."""
    function.__qualname__ += f"_{_EDITION:x}"
    return compile_loop(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
