"""Train all members at once: one step, vmapped over the members and sharded over the devices."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache, partial
from itertools import groupby, islice
from time import monotonic
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jax.sharding import Mesh, PartitionSpec
from numpy.typing import NDArray
from safetensors.numpy import load, save

from cgrjax.ensemble.devices import (
    BATCH,
    MEMBERS,
    Footprint,
    Layout,
    agree,
    even_chunk,
    gather,
    memory_limit,
    plan_layout,
    spread,
)
from cgrjax.ensemble.member import Member, Recipe, init_member, train_step
from cgrjax.ensemble.networks import Heads, as_heads
from cgrjax.errors import require
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.maths.devices import pad_rows
from cgrjax.runtime import Progress, log, progress

MOST_STEPS_AT_ONCE = 1024
ROUND_BYTES = 10**9
"""About the most that one round's ensembles hold in inputs and finished networks."""
SMALL = Footprint()

Record = dict[str, Any]
"""Nested arrays of one member or of several: "variables", "losses", and until the end the "optimiser"."""
Answer = TypeVar("Answer", covariant=True)


class Trained(NamedTuple):
    variables: Any
    """The networks' variables, as NumPy arrays [members, ...]."""
    losses: NDArray[np.float32]
    """[members, steps]"""


class Trial(NamedTuple):
    """One ensemble. The trials of a study differ only in their seeds and their configs' `sweepable` settings."""

    config: Any
    seed: int


class Plan(NamedTuple):
    """The arguments of `train` for the members of some trials, one trial after another."""

    recipe: Recipe
    data: Any
    settings: Any
    steps: int
    editable: bool = False


class Study(Protocol[Answer]):
    """A neural method, with everything prepared that depends on the sequences alone."""

    @property
    def footprint(self) -> Footprint:
        """Of one trial."""

    def plan(self, trials: Sequence[Trial]) -> Plan: ...

    def vote(self, trial: Trial, trained: Trained) -> Answer:
        """From the networks of one trial's members."""


def run_trials(
    study: Study[Answer], trials: Sequence[Trial], checkpoints: Checkpoints | None = None
) -> Iterator[Answer]:
    """Train the trials in as few rounds as memory allows. All rounds have one shape, and so one compiled step."""
    size = trials[0].config.members
    room = int(agree(np.float32(min(ROUND_BYTES, memory_limit() // 4))))
    bytes_each = study.footprint.data + size * study.footprint.state // 4
    at_once = even_chunk(len(trials), most=room // max(bytes_each, 1))
    footprint = study.footprint._replace(data=at_once * study.footprint.data)
    began = monotonic()
    for start in range(0, len(trials), at_once):
        wanted = list(trials[start : start + at_once])
        if at_once < len(trials):
            seconds_left = round((monotonic() - began) * (len(trials) - start) / max(start, 1))
            left = f"; about {timedelta(seconds=seconds_left)} left" if start else ""
            log.info(f"Ensembles {start + 1} to {start + len(wanted)} of {len(trials)}{left}.")
        padded = wanted + wanted[-1:] * (at_once - len(wanted))
        seeds = np.concatenate([member_seeds(trial.seed, size) for trial in padded])
        trained = train(seeds=seeds, footprint=footprint, checkpoints=checkpoints, **study.plan(padded)._asdict())
        for place, trial in enumerate(wanted):
            yield study.vote(trial, take(trained, slice(place * size, (place + 1) * size)))


def train(
    recipe: Recipe,
    seeds: NDArray[np.integer],
    data: Any,
    settings: Any,
    *,
    steps: int,
    footprint: Footprint = SMALL,
    checkpoints: Checkpoints | None = None,
    editable: bool = False,
) -> Trained:
    """Train a member for each row of `seeds` [members, 2] and of the arrays in `settings` [members, ...].

    Members go in chunks that fit memory, by their `footprint`. They resume from `checkpoints` and save to them.
    An `editable` recipe holds a user's functions, so its checkpoints serve only the very same step and data.
    """
    checkpoints = checkpoints or Checkpoints(None, None, [], every=np.inf)
    layout = plan_layout(len(seeds), footprint)
    names = checkpoints.name_members(len(seeds))
    if editable and checkpoints.out:
        digest = _digest(recipe, data, take(settings, 0))
        names = [f"{name}-{digest}" for name in names]
    bar: Progress[None] = progress("Training", total=len(seeds) * steps, unit=" steps")
    with bar:
        run = _Run(recipe, layout, spread(data, layout.mesh), steps, checkpoints, _Pace(bar))
        chunks = [
            run.finish([names[row] for row in rows], take((seeds, settings), np.array(rows)), saved)
            for rows, saved in _chunks(map(run.read, names), layout.chunk)
        ]
    return _join(np.concatenate, chunks)


def member_seeds(seed: int, num_members: int) -> NDArray[np.uint32]:
    """(seed, index) of each member [members, 2]. Its randomness depends on nothing else."""
    return np.array([(seed, index) for index in range(num_members)], np.uint32)


def take(tree: Any, rows: Any) -> Any:
    """The same rows of every array in a tree."""
    return jax.tree.map(lambda array: np.asarray(array)[rows], tree)


def _join(join: Callable[[Any], Any], trees: Any) -> Any:
    return jax.tree.map(lambda *arrays: join(arrays), *trees)


def _digest(recipe: Recipe, data: Any, settings: Any) -> str:
    """Of the data, and of the program that starts a member and takes a step. A function's name says too little."""

    def first_step(key: Array, data: Any, settings: Any) -> tuple[Member, Array]:
        return train_step(recipe, data, init_member(recipe, key, data, settings))

    digest = hashlib.sha256(jax.jit(first_step).lower(jax.random.key(0), data, settings).as_text().encode())
    for array in jax.tree.leaves(data):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def _chunks(records: Iterator[Record], size: int) -> Iterator[tuple[tuple[int, ...], Record]]:
    """The rows and the stacked records of up to `size` members that have all come equally far."""
    for _, alike in groupby(enumerate(records), key=lambda entry: len(entry[1].get("losses", ()))):
        while chunk := list(islice(alike, size)):
            rows, saved = zip(*chunk, strict=True)
            yield rows, _join(np.stack, saved)


class _Pace:
    """Counts the steps of all members on a progress bar, and times them."""

    def __init__(self, bar: Progress[Any]) -> None:
        self.bar = bar
        self.seconds_each = float("inf")
        self.ticked = monotonic()

    def steps_at_once(self, num_members: int, *, most_seconds: float) -> int:
        """Each call into XLA maps its scratch memory afresh, which takes a CPU longer than a step of the CNN.

        So calls are long: about a twentieth of the run, from 2 to 30 seconds.
        """
        seconds = min(max((self.bar.total or 1) * self.seconds_each / 20, 2), 30, most_seconds)
        return int(agree(max(int(seconds / (self.seconds_each * num_members)), 1)))

    def skip(self, steps: int) -> None:
        """Leave out steps that an earlier run took."""
        self.bar.total = (self.bar.total or 0) - steps

    def tick(self, steps: int) -> None:
        now = monotonic()
        self.seconds_each = max(now - self.ticked, 1e-6) / steps
        self.ticked = now
        self.bar.update(steps)


@dataclass(frozen=True)
class _Run:
    recipe: Recipe
    layout: Layout
    data: Any
    steps: int
    checkpoints: Checkpoints
    pace: _Pace

    def finish(self, names: list[str], own: Any, saved: Record) -> Trained:
        """Train one chunk to the end, from its (seeds, settings) and what was saved of it."""
        real = slice(len(names))
        losses = saved.get("losses", np.zeros((len(names), 0), np.float32))
        if done := losses.shape[1]:
            log.info(f"Resuming {len(names)} of the networks at step {done:,} of {self.steps:,}.")
            self.pace.skip(losses.size)
        if done == self.steps:
            return Trained(saved["variables"], losses)
        members = self._start(own, saved)
        while done < self.steps:
            count = self.pace.steps_at_once(len(names), most_seconds=self.checkpoints.every)
            count = min(count, MOST_STEPS_AT_ONCE, self.steps - done)
            members, new_losses = ensemble_steps(self.recipe, self.layout.mesh)((self.data, np.int32(count)), members)
            losses = np.hstack([losses, gather(new_losses)[real, :count]])
            require(np.isfinite(losses[:, done:]).all(), "training diverged; lower --learning-rate")
            done += count
            self.pace.tick(count * len(names))
            if agree(self.checkpoints.due(finished=done == self.steps)):
                self._write(names, members, losses)
        return Trained(take(gather(_variables(members)), real), losses)

    def read(self, name: str) -> Record:
        """The first host's record of a member, or an empty one."""
        content = np.frombuffer(self.checkpoints.read(name), np.uint8)
        size = int(agree(len(content)))
        if not size:
            return {}
        record = unflatten_dict(load(agree(np.resize(content, size)).tobytes()), sep="/")
        return {part: record[part] for part in ("variables", "losses", "optimiser") if part in record}

    def _write(self, names: list[str], members: Member, losses: NDArray[np.float32]) -> None:
        state = {"variables": _variables(members)}
        if losses.shape[1] < self.steps:
            state["optimiser"] = _numbered(members.optimiser_state)
        arrays = flatten_dict(gather(state) | {"losses": losses}, sep="/")
        for row, name in enumerate(names):
            self.checkpoints.write(name, save({key: np.array(array[row]) for key, array in arrays.items()}))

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
    return jax.vmap(lambda own: as_heads(network.apply(own, inputs, training=False)))(variables)  # type: ignore[arg-type]
