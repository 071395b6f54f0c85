"""Write a function for one item, and map it over many: on every device, and on every host."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from cgrjax.maths.programs import stored

Item = TypeVar("Item")
Rows = TypeVar("Rows")

AXIS = "items"
WHOLE = PartitionSpec()
SPLIT = PartitionSpec(AXIS)


@cache
def local_mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), (AXIS,))


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def on_each_device(function: Callable[..., Any], inputs: Any, outputs: Any) -> Callable[..., Any]:
    """`function` of each local device's part of the arguments. `inputs` and `outputs` say which are SPLIT or WHOLE."""
    return jax.shard_map(function, mesh=local_mesh(), in_specs=inputs, out_specs=outputs, check_vma=False)


def map_over_devices(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Compile `function(shared, item)` for trees of items [n, ...], where the number of local devices divides n.

    Each device gets a copy of `shared` and vmaps over its own part of the items.
    """
    return jax.jit(on_each_device(jax.vmap(function, in_axes=(None, 0)), (WHOLE, SPLIT), SPLIT))


def split_rows(array: NDArray[Any]) -> Array:
    return jax.device_put(array, NamedSharding(local_mesh(), SPLIT))


def copy_to_devices(tree: Any) -> Any:
    """The same arrays on every local device."""
    if on_cpu():
        # JAX aligns its own arrays, and CPU devices share an aligned one instead of copying it.
        tree = jax.device_get(jax.device_put(tree))
    return jax.device_put(tree, NamedSharding(local_mesh(), WHOLE))


def to_host(dealt: Array) -> NDArray[Any]:
    """The rows [n, ...] of items that were dealt to the devices in turn, back in the items' order."""
    return np.stack(_parts(dealt), axis=1).reshape(dealt.shape)


def to_first_device(dealt: Sequence[Array], num_rows: int) -> tuple[Array, ...]:
    """As `to_host`, for the first rows of several arrays. They go straight from device to device."""
    return _interleaver(num_rows)(jax.device_put(list(map(_parts, dealt)), jax.local_devices()[0]))


def _parts(split: Array) -> list[Array]:
    return [shard.data for shard in sorted(split.addressable_shards, key=lambda shard: shard.index[0].start or 0)]


@cache
def _interleaver(num_rows: int) -> Callable[[list[list[Array]]], tuple[Array, ...]]:
    def interleave(parts: list[list[Array]]) -> tuple[Array, ...]:
        return tuple(jnp.stack(own, axis=1).reshape(-1, *own[0].shape[1:])[:num_rows] for own in parts)

    return stored(interleave, num_rows)


def share_among_hosts(function: Callable[[Sequence[Item]], Rows], items: Sequence[Item]) -> Rows:
    """`function` gives a tree of arrays with a row for each item. Each host runs it on its share, and gets all rows.

    Every host that has joined must make this call, with the same items.
    """
    if jax.process_count() == 1:
        return function(items)
    from jax.experimental.multihost_utils import process_allgather

    size = -(-len(items) // jax.process_count())
    start = jax.process_index() * size
    own = function([items[min(row, len(items) - 1)] for row in range(start, start + size)])
    return jax.tree.map(lambda rows: process_allgather(rows, tiled=True)[: len(items)].astype(rows.dtype), own)


def map_rows(function: Callable[..., Array], *arrays: NDArray[Any]) -> Array:
    """`function` of each row of the arrays [n, ...], shared among the devices and then gathered on the first."""
    mapped = _row_mapper(function)(None, [pad_rows(array, local_mesh().size) for array in arrays])
    return jax.device_put(mapped, jax.local_devices()[0])[: len(arrays[0])]


@lru_cache(maxsize=32)
def _row_mapper(function: Callable[..., Array]) -> Callable[[None, Any], Array]:
    return map_over_devices(lambda _, rows: one_at_a_time_on_cpu(function)(*rows))


def one_at_a_time_on_cpu(function: Callable[..., Rows]) -> Callable[..., Rows]:
    """Under vmap, loop on a CPU. Its gathers and scatters are far faster on one item that fits the cache."""
    return jax.custom_batching.sequential_vmap(function) if on_cpu() else function


def pad_rows(array: Any, multiple: int) -> Any:
    """Repeat the last row of `array` [n, ...] until `multiple` divides n."""
    missing = -len(array) % multiple
    return np.pad(array, [(0, missing)] + [(0, 0)] * (array.ndim - 1), mode="edge") if missing else array
