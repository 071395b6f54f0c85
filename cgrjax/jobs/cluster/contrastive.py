"""The default method: five trees that vote, each with a network that learns which fragments belong together.

A network sees the 4-mers of a fragment. It must pick out another fragment of the same sequence, or of a relative, from
those of other sequences. So it learns what stays the same along a genome, whatever the length.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.cluster import DEFAULT_LANDMARKS, Contrastive
from cgrjax.ensemble.devices import Footprint
from cgrjax.ensemble.losses import contrastive_loss
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.networks import Heads, Projection
from cgrjax.ensemble.trainer import Plan, Trained, Trial, apply_members, run_trials
from cgrjax.features.vectors import segment_counts
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.jobs.cluster.hierarchy import Hierarchy, build_hierarchy
from cgrjax.jobs.cluster.landmarks import Landmarks
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.groups import list_groups

BATCH_SIZE = 128
WORD_LENGTH = 4
NUM_SEGMENTS = 8
NUM_RELATIVES = 8
FOOTPRINT = Footprint(state=10**6)


class Data(NamedTuple):
    """Rows are padded to a multiple of DEFAULT_LANDMARKS, so that one compilation serves every input."""

    counts: Any
    """float32 [rows, NUM_SEGMENTS, words]"""
    relatives: Any
    """int32 [rows, NUM_RELATIVES]"""
    num_landmarks: ArrayLike
    mean: Any
    """float32 [words]: of the landmarks' `composition`."""
    deviation: ArrayLike
    """Of their segments' `composition` from that."""


class Settings(NamedTuple):
    """One member's."""

    learning_rate: ArrayLike
    alpha: ArrayLike
    temperature: ArrayLike
    steps: ArrayLike


class Problem(NamedTuple):
    """The `Study`: what all members share, whatever their seeds and settings."""

    landmarks: Landmarks
    data: Data
    footprint: Footprint = FOOTPRINT

    def plan(self, trials: Sequence[Trial]) -> Plan:
        configs = [trial.config for trial in trials for _ in range(trial.config.members)]
        settings = Settings(*(np.array([getattr(c, name) for c in configs], np.float32) for name in Settings._fields))
        return Plan(RECIPE, self.data, settings, trials[0].config.steps)

    def vote(self, trial: Trial, trained: Trained) -> Hierarchy:
        inputs = (composition(self.data.counts.sum(axis=1)) - self.data.mean) / self.data.deviation
        embeddings = np.asarray(apply_members(RECIPE.network, trained.variables, inputs).embedding)
        hierarchy = build_hierarchy(self.landmarks, trial.config, trial.seed, embeddings[:, : len(self.landmarks)])
        return replace(hierarchy, losses=trained.losses)


def fit(landmarks: Landmarks, config: Contrastive, seed: int, checkpoints: Checkpoints | None = None) -> Hierarchy:
    return next(run_trials(study(landmarks), [Trial(config, seed)], checkpoints))


def study(landmarks: Landmarks) -> Problem:
    counts = segment_counts(landmarks.codes, WORD_LENGTH, NUM_SEGMENTS)
    mean = np.average(composition(counts.sum(axis=1)), axis=0, weights=landmarks.weights)
    deviation = np.sqrt(np.square(composition(counts) - mean).mean()) + np.float32(1e-6)
    relatives = pad_rows(_relatives(landmarks).astype(np.int32), DEFAULT_LANDMARKS)
    data = Data(pad_rows(counts, DEFAULT_LANDMARKS), relatives, np.int32(len(landmarks)), mean, deviation)
    return Problem(landmarks, data)


def composition(counts: Any) -> Floats:
    """The roots of the words' shares [..., words], which are about equally noisy. 3/8 is Anscombe's correction."""
    counts = counts + 3 / 8
    return (counts / counts.sum(axis=-1, keepdims=True)) ** 0.5


def _relatives(landmarks: Landmarks) -> Ints:
    """[m, NUM_RELATIVES]: each landmark's nearest, or others of its known name."""
    relatives = landmarks.nearest(NUM_RELATIVES)
    for rows in list_groups(landmarks.known):
        if landmarks.known[rows[0]] >= 0 and len(rows) > 1:
            following = np.arange(len(rows))[:, None] + 1 + np.arange(NUM_RELATIVES) % (len(rows) - 1)
            relatives[rows] = rows[following % len(rows)]
    return relatives


def draw_views(key: Array, data: Data, settings: Settings, step: Array) -> Views:
    """A run of segments from each of some random landmarks, and the other segments from it or from a relative."""
    landmark, start, length, own, relative = jax.random.uniform(key, (5, BATCH_SIZE))
    rows = _below(landmark, data.num_landmarks)
    partners = jnp.where(own < settings.alpha, rows, data.relatives[rows, _below(relative, NUM_RELATIVES)])
    from_start = (jnp.arange(NUM_SEGMENTS) + _below(start, NUM_SEGMENTS)[:, None]) % NUM_SEGMENTS
    in_run = (from_start <= _below(length, NUM_SEGMENTS - 1)[:, None])[:, :, None]
    fragments = (data.counts[rows] * in_run).sum(axis=1), (data.counts[partners] * ~in_run).sum(axis=1)
    first, second = ((composition(counts) - data.mean) / data.deviation for counts in fragments)
    return Views(first, second)


def _below(uniform: Array, bound: ArrayLike) -> Array:
    return (uniform * bound).astype(jnp.int32)


def loss(first: Heads, second: Heads, extra: None, settings: Settings, step: Array) -> Array:
    return contrastive_loss(first.embedding, second.embedding, settings.temperature)


def optimiser(settings: Settings) -> optax.GradientTransformation:
    return optax.adam(lambda step: settings.learning_rate * (1 + jnp.cos(jnp.pi * step / settings.steps)) / 2)


RECIPE = Recipe(Projection(), draw_views, loss, optimiser)
