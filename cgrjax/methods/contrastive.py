"""The default method: twin-contrastive networks that start from different graph cuts, and vote.

It keeps CGRclust's two heads and losses. The inputs are principal coordinates of the landmarks'
similarities, and the second view of a landmark is a neighbour in their graph, not a mutated copy.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray
from scipy.special import softmax

from cgrjax.configs.cluster import DEFAULT_LANDMARKS, Contrastive
from cgrjax.ensemble.layout import Footprint
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.study import Plan, Trial, run_once
from cgrjax.ensemble.trainer import Trained, apply_members, member_seeds, snapshot_steps
from cgrjax.ensemble.vote import follow, followed_rows, match_members, soft_vote
from cgrjax.landmarks.landscape import Graph, Landscape
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.graph import leading_eigenpairs
from cgrjax.maths.groups import one_hot
from cgrjax.maths.losses import cluster_loss, contrastive_loss
from cgrjax.maths.networks import Heads, TwinHeadMLP
from cgrjax.maths.points import unit_rows
from cgrjax.results import Grouping

BATCH_SIZE = 128
NUM_INPUTS = 64
NUM_NEIGHBOURS = 64
FOOTPRINT = Footprint(state=2 * 10**6)
EXCESSES = (1, 1.5, 2, 2.5, 3)
"""Each member starts from a cut into this many times too many clusters, merged back. So they differ in
more than their seeds, and a finer cut lets unequal groups come out."""


class Data(NamedTuple):
    """Rows are padded to a multiple of DEFAULT_LANDMARKS, so that one compilation serves every input."""

    inputs: Any
    """float32 [rows, dimensions]"""
    neighbours: Any
    """int32 [rows, NUM_NEIGHBOURS]: each neighbour appears in proportion to its edge."""
    num_landmarks: ArrayLike


class Settings(NamedTuple):
    """One member's."""

    start: Any
    """int32 [rows]: the cut that it starts from."""
    prior: Any
    """float32 [outputs]: the sizes in that cut; 0 for the spare outputs."""
    learning_rate: ArrayLike
    alpha: ArrayLike
    temperature: ArrayLike
    steps: ArrayLike


class Problem(NamedTuple):
    """The `Study`: what all members share, whatever their seeds and settings."""

    recipe: Recipe
    data: Data
    graph: Graph
    footprint: Footprint

    def plan(self, trials: Sequence[Trial]) -> Plan:
        settings = [settings_for(self, config, member_seeds(seed, config.members)) for config, seed in trials]
        joined = Settings(*map(np.concatenate, zip(*settings, strict=True)))
        # Watching all rows reuses what the vote compiles.
        return Plan(self.recipe, self.data, joined, trials[0].config.steps, watch=self.data.inputs)

    def vote(self, trial: Trial, settings: Settings, trained: Trained) -> Grouping:
        return vote(self, settings, trained)


def fit(landscape: Landscape, num_clusters: int, config: Contrastive, seed: int) -> Grouping:
    return run_once(study(landscape, num_clusters, config), config, seed)


def study(landscape: Landscape, num_clusters: int, config: Contrastive) -> Problem:
    graph = landscape.graph(num_clusters)
    num_outputs = _round_outputs(num_clusters)
    num_inputs = max(NUM_INPUTS, 2 * num_outputs)
    values, axes = leading_eigenpairs(landscape.similarity, num_inputs)
    inputs = np.pad(unit_rows(axes * np.sqrt(values.clip(0))), [(0, 0), (0, num_inputs - len(values))])
    quantiles = (np.arange(NUM_NEIGHBOURS) + 0.5) / NUM_NEIGHBOURS
    neighbours = np.array(
        [np.searchsorted(row, quantiles * row[-1]) for row in graph.affinity.cumsum(axis=1)], np.int32
    )
    data = Data(pad_rows(inputs, DEFAULT_LANDMARKS), pad_rows(neighbours, DEFAULT_LANDMARKS), np.int32(len(landscape)))
    return Problem(Recipe(TwinHeadMLP(num_outputs), draw_views, loss, optimiser), data, graph, FOOTPRINT)


def settings_for(problem: Problem, config: Contrastive, seeds: NDArray[np.integer]) -> Settings:
    """The settings [members, ...] of the members with these seeds [members, 2]."""
    starts = np.array(
        [problem.graph.cut(np.random.default_rng(own), EXCESSES[own[1] % len(EXCESSES)]) for own in seeds]
    )
    priors = one_hot(starts, _round_outputs(problem.graph.num_clusters)).mean(axis=1)
    numbers = (config.learning_rate, config.alpha, config.temperature, config.steps)
    padded = pad_rows(starts.T.astype(np.int32), DEFAULT_LANDMARKS).T
    return Settings(padded, priors, *(np.full(len(seeds), number, np.float32) for number in numbers))


def vote(problem: Problem, settings: Settings, trained: Trained) -> Grouping:
    """The soft vote of the cluster heads. No landmark leaves its island, and no cluster ends up empty."""
    islands, num_clusters = problem.graph.islands, problem.graph.num_clusters
    logits = np.asarray(apply_members(problem.recipe.network, trained.variables, problem.data.inputs).logits)
    probabilities = softmax(logits[:, : len(islands), :num_clusters], axis=2).clip(1e-26)  # no row may sum to 0 below
    starts = one_hot(settings.start[:, : len(islands)], num_clusters)
    in_island = one_hot(islands, islands.max() + 1)
    allowed = probabilities * (in_island @ (in_island.T @ starts) > 0)
    allowed /= allowed.sum(axis=2, keepdims=True)
    orders = match_members(allowed)
    groups = soft_vote(allowed, orders).argmax(axis=1)
    if len(np.unique(groups)) < num_clusters:
        groups = starts[0][:, orders[0]].argmax(axis=1)
    confidence = soft_vote(probabilities, orders)[np.arange(len(groups)), groups]
    member_groups = np.take_along_axis(allowed, orders[:, None], axis=2).argmax(axis=2)
    history = None
    if trained.snapshots is not None:
        tables = follow(trained.snapshots[:, :, followed_rows(len(groups)), :num_clusters], allowed, groups)
        history = dict(zip(map("step {}".format, snapshot_steps(trained.losses.shape[1])), tables, strict=True))
    return Grouping(groups, confidence, member_groups, trained.losses, allowed, history)


def draw_views(key: Array, data: Data, settings: Settings, step: Array) -> Views:
    """Random landmarks, and a neighbour of each."""
    draws = jax.random.uniform(key, (2, BATCH_SIZE))
    rows = (draws[0] * data.num_landmarks).astype(jnp.int32)
    partners = data.neighbours[rows, (draws[1] * NUM_NEIGHBOURS).astype(jnp.int32)]
    return Views(data.inputs[rows], data.inputs[partners], settings.start[rows])


def loss(first: Heads, second: Heads, start: Array, settings: Settings, step: Array) -> Array:
    """CGRclust's loss with the start's cluster sizes as its prior, plus a pull to the start that soon fades."""
    logits = jnp.where(settings.prior > 0, jnp.stack([first.logits, second.logits]), -1e4)
    probabilities = jax.nn.softmax(logits)
    instances = contrastive_loss(first.embedding, second.embedding, settings.temperature)
    clusters = cluster_loss(probabilities[0], probabilities[1], prior=settings.prior)
    pull = optax.softmax_cross_entropy_with_integer_labels(logits[0], start).mean()
    return (
        settings.alpha * instances
        + (1 - settings.alpha) * clusters
        + jnp.maximum(1 - 3 * step / settings.steps, 0) * pull
    )


def optimiser(settings: Settings) -> optax.GradientTransformation:
    return optax.adam(lambda step: settings.learning_rate * (1 + jnp.cos(jnp.pi * step / settings.steps)) / 2)


def _round_outputs(num_clusters: int) -> int:
    """Spare outputs let most numbers of clusters share one compilation."""
    return max(16, 1 << int(num_clusters - 1).bit_length())
