"""Train all members at once: one step, vmapped over the members and sharded over the devices."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import linen as nn
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from cgrjax.ensemble.member import Member, Recipe, init_member, train_step
from cgrjax.maths.devices import local_mesh, map_over_devices, pad_rows
from cgrjax.maths.networks import Heads
from cgrjax.runtime import progress


class Trained(NamedTuple):
    variables: Any
    """The networks' variables, as NumPy arrays [members, ...]."""
    losses: NDArray[np.float32]
    """[members, steps]"""


def train(recipe: Recipe, seeds: NDArray[np.integer], data: Any, settings: Any, *, steps: int) -> Trained:
    """Train a member for each row of `seeds` [members, 2] and of the arrays in `settings` [members, ...]."""
    mesh = local_mesh()
    data = jax.device_put(data, NamedSharding(mesh, PartitionSpec()))
    members, step, losses = init_ensemble(recipe, mesh, seeds, data, settings), ensemble_step(recipe, mesh), []
    for _ in progress("Training", range(steps), unit=" steps"):
        members, loss = step(data, members)
        losses.append(loss)
    variables = jax.tree.map(lambda x: np.asarray(x)[: len(seeds)], {"params": members.params, **members.statistics})
    return Trained(variables, np.stack(losses, axis=1)[: len(seeds)])


def member_seeds(seed: int, num_members: int) -> NDArray[np.uint32]:
    """(seed, index) of each member [members, 2]. Its randomness depends on nothing else."""
    return np.array([(seed, index) for index in range(num_members)], np.uint32)


def init_ensemble(recipe: Recipe, mesh: Mesh, seeds: NDArray[np.integer], data: Any, settings: Any) -> Member:
    """Members [members, ...] spread over the mesh. Copies of the last one fill up the last device."""
    return _ensemble_init(recipe, mesh)(data, jax.tree.map(partial(pad_rows, multiple=mesh.size), (seeds, settings)))


@lru_cache(maxsize=16)
def _ensemble_init(recipe: Recipe, mesh: Mesh) -> Callable[[Any, Any], Member]:
    def init(data: Any, own: tuple[Array, Any]) -> Member:
        (seed, index), settings = own
        return init_member(recipe, jax.random.fold_in(jax.random.key(seed), index), data, settings)

    return map_over_devices(init, mesh)


@lru_cache(maxsize=16)
def ensemble_step(recipe: Recipe, mesh: Mesh) -> Callable[[Any, Member], tuple[Member, Array]]:
    """The compiled (data, members) -> (members, losses [members])."""
    return map_over_devices(partial(train_step, recipe), mesh)


@partial(jax.jit, static_argnames="network")
def apply_members(network: nn.Module, variables: Any, inputs: Array) -> Heads:
    """Every member's heads [members, batch, ...] for the same inputs [batch, ...]."""
    return jax.vmap(network.apply, in_axes=(0, None))(variables, inputs)  # type: ignore[return-value]
