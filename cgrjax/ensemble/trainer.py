"""Train all members at once: one step, vmapped over the members and sharded over the devices."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array
from jax.sharding import Mesh, PartitionSpec
from numpy.typing import NDArray

from cgrjax.ensemble.checkpoint import Checkpoints, Record, current_checkpoints
from cgrjax.ensemble.clock import Clock
from cgrjax.ensemble.layout import BATCH, MEMBERS, Footprint, Layout, gather, plan_layout, spread
from cgrjax.ensemble.member import Member, Recipe, init_member, train_step
from cgrjax.ensemble.networks import Heads
from cgrjax.errors import require
from cgrjax.maths.devices import pad_rows
from cgrjax.runtime import log

MOST_STEPS_AT_ONCE = 1024
NUM_SNAPSHOTS = 5
SMALL = Footprint()


class Trained(NamedTuple):
    variables: Any
    """The networks' variables, as NumPy arrays [members, ...]."""
    losses: NDArray[np.float32]
    """[members, steps]"""
    snapshots: NDArray[np.float32] | None = None
    """The logits of the watched inputs [members, points, inputs, K], after each of `snapshot_steps`."""


def train(
    recipe: Recipe,
    seeds: NDArray[np.integer],
    data: Any,
    settings: Any,
    *,
    steps: int,
    footprint: Footprint = SMALL,
    watch: Any = None,
) -> Trained:
    """Train a member for each row of `seeds` [members, 2] and of the arrays in `settings` [members, ...].

    Members go in chunks that fit memory, by their `footprint`. `watch` holds inputs to take snapshots of.
    """
    layout, checkpoints = plan_layout(len(seeds), footprint), current_checkpoints()
    names = list(islice(checkpoints.names, len(seeds)))
    with closing(Clock(len(seeds) * steps)) as clock:
        run = _Run(recipe, layout, spread(data, layout.mesh), steps, watch, checkpoints, clock)
        chunks = [
            run.finish([names[row] for row in rows], take((seeds, settings), np.array(rows)), saved)
            for rows, saved in _chunks(map(checkpoints.read, names), layout.chunk)
        ]
    return Trained(**_join(np.concatenate, chunks))


def member_seeds(seed: int, num_members: int) -> NDArray[np.uint32]:
    """(seed, index) of each member [members, 2]. Its randomness depends on nothing else."""
    return np.array([(seed, index) for index in range(num_members)], np.uint32)


def snapshot_steps(steps: int) -> list[int]:
    """Training changes most at first, so the points lie closest there.

    >>> snapshot_steps(160)
    [0, 10, 40, 90, 160]
    """
    return sorted({round(steps * share**2) for share in np.linspace(0, 1, NUM_SNAPSHOTS)})


def take(tree: Any, rows: Any) -> Any:
    """The same rows of every array in a tree."""
    return jax.tree.map(lambda array: np.asarray(array)[rows], tree)


def _join(join: Callable[[Any], Any], trees: Any) -> Any:
    return jax.tree.map(lambda *arrays: join(arrays), *trees)


def _chunks(records: Iterator[Record], size: int) -> Iterator[tuple[tuple[int, ...], Record]]:
    """The rows and the stacked records of up to `size` members that have all come equally far."""
    for _, alike in groupby(enumerate(records), key=lambda entry: len(entry[1].get("losses", ()))):
        while chunk := list(islice(alike, size)):
            rows, saved = zip(*chunk, strict=True)
            yield rows, _join(np.stack, saved)


@dataclass(frozen=True)
class _Run:
    recipe: Recipe
    layout: Layout
    data: Any
    steps: int
    watch: Any
    checkpoints: Checkpoints
    clock: Clock

    def finish(self, names: list[str], own: Any, saved: Record) -> Record:
        """Train one chunk to the end, from its (seeds, settings) and what was saved of it."""
        real = slice(len(names))
        losses, snapshots = saved.get("losses", np.zeros((len(names), 0), np.float32)), saved.get("snapshots")
        if resumed := losses.shape[1]:
            log.info(f"Resuming {len(names)} of the networks at step {resumed:,} of {self.steps:,}.")
            self.clock.skip(losses.size)
        if resumed == self.steps:
            return saved
        members, marks = self._start(own, saved), [] if self.watch is None else snapshot_steps(self.steps)
        while True:
            done = losses.shape[1]
            finished = done == self.steps
            if done in marks[0 if snapshots is None else snapshots.shape[1] :]:
                logits = apply_members(self.recipe.network, gather(_variables(members)), self.watch).logits
                latest = np.asarray(logits)[real, None]
                snapshots = latest if snapshots is None else np.concatenate([snapshots, latest], axis=1)
            due = done > resumed and self.checkpoints.due(finished=finished)
            if due or finished:
                optimiser = {} if finished else {"optimiser": _numbered(members.optimiser_state)}
                record = take(gather({"variables": _variables(members), **optimiser}), real) | {"losses": losses}
                record |= {} if snapshots is None else {"snapshots": snapshots}
                for row, name in enumerate(names if due else ()):
                    self.checkpoints.write(name, take(record, row))
                if finished:
                    return record
            count = self.clock.steps_at_once(len(names), most_seconds=self.checkpoints.every)
            count = min(count, MOST_STEPS_AT_ONCE, *(stop - done for stop in [*marks, self.steps] if stop > done))
            members, new_losses = ensemble_steps(self.recipe, self.layout.mesh)((self.data, np.int32(count)), members)
            losses = np.hstack([losses, gather(new_losses)[real, :count]])
            require(np.isfinite(losses[:, done:]).all(), "training diverged; lower --learning-rate")
            self.clock.tick(count * len(names))

    def _start(self, own: Any, saved: Record) -> Member:
        def on_mesh(tree: Any) -> Any:
            # Copies of the last member fill the chunk, so that all chunks share one compiled step.
            return spread(jax.tree.map(partial(pad_rows, multiple=self.layout.chunk), tree), self.layout.mesh, MEMBERS)

        members = ensemble_init(self.recipe, self.layout.mesh)(self.data, on_mesh(own))
        if not saved:
            return members
        statistics = on_mesh(saved["variables"])
        moments = [saved["optimiser"][number] for number in _numbered(members.optimiser_state)]
        return members._replace(
            params=statistics.pop("params"),
            statistics=statistics,
            optimiser_state=jax.tree.unflatten(jax.tree.structure(members.optimiser_state), on_mesh(moments)),
            step=on_mesh(np.full(1, saved["losses"].shape[1], np.int32)),
        )


def _variables(members: Member) -> Any:
    return {"params": members.params, **members.statistics}


def _numbered(tree: Any) -> dict[str, Array]:
    return {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(tree))}


@lru_cache(maxsize=16)
def ensemble_init(recipe: Recipe, mesh: Mesh) -> Callable[[Any, Any], Member]:
    """The compiled (data, (seeds, settings)) -> members."""

    def init(data: Any, own: tuple[Array, Any]) -> Member:
        (seed, index), settings = own
        return init_member(recipe, jax.random.fold_in(jax.random.PRNGKey(seed), index), data, settings)

    return _over_mesh(jax.vmap(init, in_axes=(None, 0)), mesh)


@lru_cache(maxsize=16)
def ensemble_steps(recipe: Recipe, mesh: Mesh) -> Callable[[Any, Member], tuple[Member, Array]]:
    """The compiled ((data, count), members) -> (members after `count` steps, their losses in the first columns)."""

    def place(tree: Any, *, split: bool) -> Any:
        rows = PartitionSpec(BATCH if split else None)
        return jax.lax.with_sharding_constraint(tree, rows) if mesh.shape[BATCH] > 1 else tree

    step_all = jax.vmap(partial(train_step, recipe, place=place), in_axes=(None, 0))

    def steps(shared: tuple[Any, Array], members: Member) -> tuple[Member, Array]:
        def step(index: Array, carried: tuple[Member, Array]) -> tuple[Member, Array]:
            members, losses = step_all(shared[0], carried[0])
            return members, carried[1].at[:, index].set(losses)

        losses = jnp.zeros((len(members.step), MOST_STEPS_AT_ONCE), jnp.float32)
        return jax.lax.fori_loop(0, shared[1], step, (members, losses))

    return _over_mesh(steps, mesh, donate_argnums=1)


def _over_mesh(function: Callable[[Any, Any], Any], mesh: Mesh, **options: Any) -> Callable[[Any, Any], Any]:
    """Each row of the mesh runs `function` on its own members. Along the row, the compiler divides the work."""
    own = PartitionSpec(MEMBERS)
    specs: Any = {"in_specs": (PartitionSpec(), own), "out_specs": own, "axis_names": {MEMBERS}}
    sharded = jax.shard_map(function, mesh=mesh, check_vma=False, **specs)
    return jax.jit(sharded, out_shardings=jax.NamedSharding(mesh, own), **options)


@partial(jax.jit, static_argnames="network")
def apply_members(network: nn.Module, variables: Any, inputs: Array) -> Heads:
    """Every member's heads [members, batch, ...] for the same inputs [batch, ...]."""
    return jax.vmap(network.apply, in_axes=(0, None))(variables, inputs)  # type: ignore[return-value]
