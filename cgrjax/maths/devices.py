"""Write a function for one item, and map it over many on every device."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, PartitionSpec
from numpy.typing import NDArray

AXIS = "items"


@cache
def local_mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), (AXIS,))


def map_over_devices(function: Callable[[Any, Any], Any], mesh: Mesh) -> Callable[[Any, Any], Any]:
    """Compile `function(shared, item)` for trees of items [n, ...], where the mesh's size divides n.

    Each device gets a copy of `shared` and vmaps over its own part of the items.
    """
    split = PartitionSpec(AXIS)
    mapped = jax.vmap(function, in_axes=(None, 0))
    return jax.jit(
        jax.shard_map(mapped, mesh=mesh, in_specs=(PartitionSpec(), split), out_specs=split, check_vma=False)
    )


def map_rows(function: Callable[..., Array], *arrays: NDArray[Any]) -> Array:
    """`function` of each row of the arrays [n, ...], shared among the devices and then gathered on the first."""
    mapped = _row_mapper(function)(None, [pad_rows(array, local_mesh().size) for array in arrays])
    return jax.device_put(mapped, jax.local_devices()[0])[: len(arrays[0])]


@lru_cache(maxsize=32)
def _row_mapper(function: Callable[..., Array]) -> Callable[[None, Any], Array]:
    return map_over_devices(lambda _, rows: one_at_a_time_on_cpu(function)(*rows), local_mesh())


def one_at_a_time_on_cpu(function: Callable[..., Array]) -> Callable[..., Array]:
    """Under vmap, loop on a CPU. Its gathers and scatters are far faster on one item that fits the cache."""
    return jax.custom_batching.sequential_vmap(function) if jax.default_backend() == "cpu" else function


def pad_rows(array: Any, multiple: int) -> Any:
    """Repeat the last row of `array` [n, ...] until `multiple` divides n."""
    missing = -len(array) % multiple
    return np.pad(array, [(0, missing)] + [(0, 0)] * (array.ndim - 1), mode="edge") if missing else array
