"""Keep compiled programs between runs, under a name that is known without tracing them.

JAX's own cache is keyed by the traced program. On a few hundred genomes, that tracing takes as long as the work.
"""

import hashlib
import os
import pickle
import platform
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jaxlib
from jax.experimental import serialize_executable

from cgrjax.runtime import cache_folder

PACKAGE = Path(__file__).parent.parent
SOURCES = ("features/*.py", "maths/*.py", "configs/common.py", "sequences.py")
"""All the code that a stored program may be traced from."""


def stored(function: Callable[..., Any], *name: object, **options: Any) -> Callable[..., Any]:
    """`jax.jit(function, **options)` for positional arrays, with its compiled programs kept on disk.

    The function's own name and `name` must tell it from every other, so `name` holds the values that it closes over.
    """
    jitted = jax.jit(function, **options)
    programs: dict[Any, Callable[..., Any]] = {}

    def call(*arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = structure, *((leaf.shape, leaf.dtype, getattr(leaf, "sharding", None)) for leaf in leaves)
        if shapes not in programs:
            if _may_store():
                path = _path(function.__qualname__, name, shapes)
                programs[shapes] = _load(path) or _compile_and_save(function, options, arguments, path)
            else:
                programs[shapes] = jitted
        return programs[shapes](*arguments)

    return call


def _may_store() -> bool:
    """Only beside the cache that `cache_compilations` chose. An accelerator takes longer to start than to trace."""
    settings = jax.config.values
    own_cache = settings["jax_compilation_cache_dir"] == str(cache_folder("jax"))
    alone_on_cpu = jax.default_backend() == "cpu" and jax.process_count() == 1
    return own_cache and settings["jax_enable_compilation_cache"] and alone_on_cpu


def _path(*name: object) -> Path:
    conditions = _edition(), sorted(jax.config.values.items()), os.environ.get("XLA_FLAGS"), jax.devices()
    return cache_folder("programs") / hashlib.sha256(repr((name, conditions)).encode()).hexdigest()


def _load(path: Path) -> Callable[..., Any] | None:
    try:
        (program, inputs, outputs), device_ids = pickle.loads(zlib.decompress(path.read_bytes()))
        devices = [jax.devices()[number] for number in device_ids]
        return serialize_executable.deserialize_and_load(program, inputs, outputs, execution_devices=devices)
    except Exception:  # a missing or damaged file only costs time
        return None


def _compile_and_save(
    function: Callable[..., Any], options: dict[str, Any], arguments: tuple[Any, ...], path: Path
) -> Callable[..., Any]:
    def renamed(*arguments: Any) -> Any:
        return function(*arguments)

    # A program that comes out of JAX's own cache is saved without its code. A new name keeps it from being found.
    renamed.__name__ = f"{function.__name__}_{os.urandom(8).hex()}"
    compiled = jax.jit(renamed, **options).lower(*arguments).compile()
    with suppress(Exception):  # a full disk only costs time
        for entry in cache_folder("jax").glob(f"jit_{renamed.__name__}-*"):
            entry.unlink()
        device_ids = sorted(device.id for device in jax.tree.leaves(compiled.output_shardings)[0].device_set)
        content = pickle.dumps((serialize_executable.serialize(compiled), device_ids))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(zlib.compress(content, 1))  # its checksum exposes a file that is cut off or half written
    return compiled


@cache
def _edition() -> str:
    """Of the code and the processor: machines that share a home folder may differ in their instructions."""
    code = hashlib.sha256(b"".join(path.read_bytes() for glob in SOURCES for path in sorted(PACKAGE.glob(glob))))
    processor = platform.node()
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        processor = next((line for line in lines if line.startswith(("flags", "Features"))), processor)
    return f"{code.hexdigest()} {jax.__version__} {jaxlib.__version__} {platform.python_version()} {processor}"
