"""What the published recipes share: pairs of mimics that are drawn once and shuffled for each epoch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.special import softmax

from cgrjax.arrays import Arrays, Floats, chunks
from cgrjax.ensemble.layout import Footprint, plan_layout
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.networks import Heads
from cgrjax.ensemble.study import Plan, Trial
from cgrjax.ensemble.trainer import Trained, apply_members, member_seeds, snapshot_steps, take
from cgrjax.ensemble.vote import follow, followed_rows, renumber_like
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.groups import Grouping

SHUFFLE_ROUNDS = 32

Settings = dict[str, Array]
"""One member's `sweepable` settings, and its "seed" [2], its "trial" and the "epoch_steps"."""


@dataclass(frozen=True)
class PairBatches:
    """A recipe's `draw_views`, for data [trials, n, views, ...]. It pairs each sequence's first view with the others.

    An epoch's batches are equally long, so one compiled step serves them all. The last is filled up from the first.
    """

    num_pairs: int
    most: int
    """The most pairs in a batch."""

    @property
    def epoch_steps(self) -> int:
        return math.ceil(self.num_pairs / self.most)

    @property
    def size(self) -> int:
        return math.ceil(self.num_pairs / self.epoch_steps)

    def __call__(self, key: Array, data: Array, settings: Settings, step: Array) -> Views:
        epoch, batch = jnp.divmod(step, self.epoch_steps)
        places = (batch * self.size + jnp.arange(self.size)) % self.num_pairs
        epoch_key = jax.random.fold_in(jax.random.wrap_key_data(settings["seed"]), epoch)
        rows, partners = jnp.divmod(shuffled(epoch_key, places, self.num_pairs), data.shape[2] - 1)
        return Views(data[settings["trial"], rows, 0], data[settings["trial"], rows, partners + 1])


def shuffled(key: Array, places: Array, size: int) -> Array:
    """Some entries of a random permutation of range(size), without the cost of making all of it.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway (2012): each round pairs the places
    up, and a hash of each pair decides whether it swaps.
    """

    def swap(places: Array, draws: Array) -> tuple[Array, None]:
        partners = (draws[0] % size + size - places) % size
        mixed = (jnp.maximum(places, partners) ^ draws[1]) * np.uint32(0x9E3779B1)
        return jnp.where((mixed ^ mixed >> 15) * np.uint32(0x85EBCA6B) >> 31, partners, places), None

    draws = jax.random.bits(key, (SHUFFLE_ROUNDS, 2), jnp.uint32)
    return jax.lax.scan(swap, places.astype(jnp.uint32), draws)[0].astype(jnp.int32)


@dataclass(frozen=True)
class PairStudy:
    """A `Study` of a recipe whose views are `PairBatches`. Making one refuses settings that cannot fit in memory."""

    config: Any
    recipe: Recipe
    input_shape: tuple[int, ...]
    activations: int
    """About how many numbers a step holds for each input."""
    num_sequences: int
    originals: Callable[[], NDArray[np.float32]]
    """The inputs of the unchanged sequences [n, ...]."""
    mimics: Callable[[Trial], NDArray[np.float32]]
    """[n, views, ...]"""
    decide: Callable[[Trial, Floats, Floats], Grouping]
    """From the members' probabilities [members, n, K] and embeddings [members, n, dimensions]."""

    def __post_init__(self) -> None:
        plan_layout(self.config.members, self.footprint)

    @property
    def batches(self) -> PairBatches:
        assert isinstance(self.recipe.draw_views, PairBatches)
        return self.recipe.draw_views

    @cached_property
    def footprint(self) -> Footprint:
        one_input = np.zeros((1, *self.input_shape), np.float32)
        variables = jax.eval_shape(self.recipe.network.init, jax.random.key(0), one_input)
        parameters, inputs = sum(leaf.size for leaf in jax.tree.leaves(variables)), 2 * self.batches.size
        # The contrastive loss compares all inputs with each other. The mimics are copied once, to the devices.
        batch = inputs * (self.activations + 3 * inputs)
        data = (2 * self.batches.num_pairs + 3 * self.num_sequences) * one_input.size
        return Footprint(state=4 * 5 * parameters, batch=4 * batch, data=4 * data)

    @cached_property
    def inputs(self) -> NDArray[np.float32]:
        return self.originals()

    def plan(self, trials: Sequence[Trial]) -> Plan:
        size, epoch_steps = self.config.members, self.batches.epoch_steps
        own: Arrays = {
            name: np.array([getattr(trial.config, name) for trial in trials], np.float32).repeat(size)
            for name in self.config.sweepable
        }
        own["trial"] = np.arange(len(trials), dtype=np.int32).repeat(size)
        own["epoch_steps"] = np.full_like(own["trial"], epoch_steps)
        # Inverted, the seeds are keys that nothing else uses.
        own["seed"] = ~np.concatenate([member_seeds(trial.seed, size) for trial in trials])
        data = jnp.asarray(np.stack([self.mimics(trial) for trial in trials]))  # aligned, so CPU devices share it
        watch = self.inputs[followed_rows(self.num_sequences, most=self.batches.size)]
        return Plan(self.recipe, data, own, self.config.epochs * epoch_steps, watch)

    def vote(self, trial: Trial, settings: Settings, trained: Trained) -> Grouping:
        heads = [self._apply(take(trained.variables, [member])) for member in range(self.config.members)]
        embeddings, logits = map(np.concatenate, zip(*heads, strict=True))
        probabilities = softmax(logits, axis=2)
        grouping = self.decide(trial, probabilities, embeddings)
        member_groups = np.array([renumber_like(own, grouping.groups) for own in probabilities.argmax(axis=2)])
        if trained.snapshots is not None:
            steps = snapshot_steps(trained.losses.shape[1])
            stages = (f"epoch {round(step / self.batches.epoch_steps, 2):g}" for step in steps)
            tables = follow(trained.snapshots, probabilities, grouping.groups)
            grouping = replace(grouping, history=dict(zip(stages, tables, strict=True)))
        return replace(grouping, member_groups=member_groups, losses=trained.losses, member_probabilities=probabilities)

    def _apply(self, variables: Any) -> Heads:
        """One member on all sequences, in batches no larger than those that it trained on."""
        size, variables = min(self.batches.size, self.num_sequences), jax.device_put(variables)
        batches = (pad_rows(chunk, size) for chunk in chunks(self.inputs, size))
        heads = [jax.device_get(apply_members(self.recipe.network, variables, batch)) for batch in batches]
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1)[:, : self.num_sequences], *heads)


def most_voted(votes: Floats) -> Grouping:
    """From each sequence's votes [n, K]. A tie goes to the lowest cluster."""
    return Grouping(votes.argmax(axis=1), votes.max(axis=1))
