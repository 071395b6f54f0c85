"""Write a function for one item, and map it over many on every device."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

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


def pad_rows(array: Any, multiple: int) -> Any:
    """Repeat the last row of `array` [n, ...] until `multiple` divides n."""
    missing = -len(array) % multiple
    return np.pad(array, [(0, missing)] + [(0, 0)] * (array.ndim - 1), mode="edge") if missing else array
