"""The default method: twin-contrastive networks that start from different graph cuts, and vote."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike
from scipy.special import softmax

from cgrjax.configs.cluster import Contrastive
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.trainer import apply_members, member_seeds, train
from cgrjax.ensemble.vote import match_members, soft_vote
from cgrjax.features.vectors import vector_blocks
from cgrjax.maths import graph
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.kmeans import one_hot
from cgrjax.maths.losses import cluster_loss, contrastive_loss
from cgrjax.maths.networks import Heads, TwinHeadMLP
from cgrjax.maths.similarity import Kernel, cosines_among
from cgrjax.results import Grouping
from cgrjax.sequences import Codes

BATCH_SIZE = 128
NUM_NEIGHBOURS = 64


class Data(NamedTuple):
    inputs: Array
    neighbours: Array
    num_landmarks: ArrayLike


class Settings(NamedTuple):
    start: Array
    prior: Array
    learning_rate: ArrayLike
    alpha: ArrayLike
    temperature: ArrayLike
    steps: ArrayLike


def draw_views(key: Array, data: Data, settings: Settings, step: Array) -> Views:
    draws = jax.random.uniform(key, (2, BATCH_SIZE))
    rows = (draws[0] * data.num_landmarks).astype(jnp.int32)
    partners = data.neighbours[rows, (draws[1] * NUM_NEIGHBOURS).astype(jnp.int32)]
    return Views(data.inputs[rows], data.inputs[partners], settings.start[rows])


def loss(first: Heads, second: Heads, start: Array, settings: Settings, step: Array) -> Array:
    instances = contrastive_loss(first.embedding, second.embedding, settings.temperature)
    clusters = cluster_loss(jax.nn.softmax(first.logits), jax.nn.softmax(second.logits), prior=settings.prior)
    anchor = optax.softmax_cross_entropy_with_integer_labels(first.logits, start).mean()
    fading = jnp.maximum(1 - 3 * step / settings.steps, 0)
    return settings.alpha * instances + (1 - settings.alpha) * clusters + fading * anchor


def optimiser(settings: Settings) -> optax.GradientTransformation:
    return optax.adam(lambda step: settings.learning_rate * (1 + jnp.cos(jnp.pi * step / settings.steps)) / 2)


def fit(sequences: Sequence[Codes], num_clusters: int, config: Contrastive, seed: int) -> Grouping:
    n = len(sequences)
    cosines = cosines_among(list(vector_blocks(sequences, config.features)), n)
    similarity = Kernel.fit(cosines)(cosines)
    affinity = np.exp(-3 * graph.mutual_ranks(similarity) * num_clusters / n + similarity / 2)
    vectors = graph.spectral_embedding(affinity, 3 * num_clusters)[1]
    seeds, starts = member_seeds(seed, config.members), []
    for own_seed in seeds:
        count = min(round(num_clusters * (1 + own_seed[1] % 5 / 2)), n)
        cut = graph.spectral_cut(np.random.default_rng(own_seed), vectors, count, restarts=4)
        starts.append(graph.merge_by_affinity(affinity, cut.groups, num_clusters))
    values, axes = graph.leading_eigenpairs(similarity, 64)
    inputs = np.pad(graph.unit_rows(axes * np.sqrt(values.clip(0))), [(0, 0), (0, 64 - len(values))])
    cumulative = affinity.cumsum(axis=1)
    quantiles = (np.arange(NUM_NEIGHBOURS) + 0.5) / NUM_NEIGHBOURS
    neighbours = np.array([np.searchsorted(row, quantiles * row[-1]) for row in cumulative], np.int32)
    data = Data(pad_rows(inputs, 2048), pad_rows(neighbours, 2048), np.int32(n))
    shared = [
        np.full(config.members, x, np.float32)
        for x in (config.learning_rate, config.alpha, config.temperature, config.steps)
    ]
    start = np.array(starts, np.int32)
    settings = Settings(pad_rows(start.T, 2048).T, one_hot(np.array(starts), num_clusters).mean(axis=1), *shared)
    recipe = Recipe(TwinHeadMLP(num_clusters), draw_views, loss, optimiser)
    trained = train(recipe, seeds, data, settings, steps=config.steps)
    probabilities = softmax(
        np.asarray(apply_members(recipe.network, trained.variables, data.inputs).logits)[:, :n], axis=2
    )
    votes = soft_vote(probabilities, match_members(probabilities))
    return Grouping(votes.argmax(axis=1), votes.max(axis=1))
