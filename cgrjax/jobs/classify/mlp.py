"""The supervised baseline of DeLUCS (Millán Arias et al. 2022): its network on standardised word frequencies."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jax.typing import ArrayLike

from cgrjax.arrays import Arrays, Floats, Ints
from cgrjax.configs.classify import Mlp
from cgrjax.ensemble.member import Recipe, Views
from cgrjax.ensemble.networks import DropoutMLP, Heads
from cgrjax.ensemble.trainer import apply_members, member_seeds, train
from cgrjax.errors import DataError
from cgrjax.features.augment import frequencies
from cgrjax.features.counting import word_counts
from cgrjax.maths.devices import pad_rows
from cgrjax.sequences import Codes

BATCH_SIZE = 64
"""Each is seen under two dropout masks."""
BLOCK_ROWS = 256
MAX_VALUES = 250_000_000


class Settings(NamedTuple):
    rows: ArrayLike
    """The rows that this member learns from, and then padding."""
    num_rows: ArrayLike
    learning_rate: ArrayLike


def check_size(sequences: Sequence[Codes], config: Mlp) -> None:
    if len(sequences) > (limit := MAX_VALUES // 4**config.k):
        raise DataError(f"the network learns from at most {limit:,} sequences at k = {config.k}; lower --k")


def fit_features(sequences: Sequence[Codes], config: Mlp, seed: int) -> Arrays:
    points = _frequencies(sequences, config.k)
    scale = points.std(axis=0)
    return {"centre": points.mean(axis=0), "scale": np.where(scale > 0, scale, 1)}


def describe(fitted: Arrays, sequences: Sequence[Codes], config: Mlp) -> Floats:
    return (_frequencies(sequences, config.k) - fitted["centre"]) / fitted["scale"]


def fit_members(points: Floats, classes: Ints, subsets: Sequence[Ints], config: Mlp, seed: int) -> list[Arrays]:
    """A network for each subset of the rows, all trained at once."""
    data = pad_rows(points, BLOCK_ROWS), pad_rows(classes.astype(np.int32), BLOCK_ROWS)
    settings = Settings(
        np.array([pad_rows(rows, len(data[0])) for rows in subsets], np.int32),
        np.array([len(rows) for rows in subsets], np.int32),
        np.full(len(subsets), config.learning_rate, np.float32),
    )
    recipe = Recipe(DropoutMLP(int(classes.max()) + 1), _draw_views, _loss, _optimiser)
    trained = train(recipe, member_seeds(seed, len(subsets)), data, settings, steps=config.steps)
    variables = flatten_dict(trained.variables, sep="/")
    return [{name: values[i : i + 1] for name, values in variables.items()} for i in range(len(subsets))]


def score(member: Arrays, points: Floats, num_classes: int, config: Mlp) -> Floats:
    heads = apply_members(DropoutMLP(num_classes), unflatten_dict(member, sep="/"), pad_rows(points, BLOCK_ROWS))
    return np.asarray(heads.logits)[0, : len(points)]


def _frequencies(sequences: Sequence[Codes], k: int) -> Floats:
    return frequencies(word_counts(sequences, "1" * k).astype(np.float32))


def _draw_views(key: Array, data: tuple[Array, Array], settings: Settings, step: Array) -> Views:
    rows = jax.numpy.take(settings.rows, jax.random.randint(key, (BATCH_SIZE,), 0, settings.num_rows))
    return Views(data[0][rows], data[0][rows], data[1][rows])


def _loss(first: Heads, second: Heads, classes: Array, settings: Settings, step: Array) -> Array:
    losses = (optax.softmax_cross_entropy_with_integer_labels(heads.logits, classes) for heads in (first, second))
    return (next(losses) + next(losses)).mean() / 2


def _optimiser(settings: Settings) -> optax.GradientTransformation:
    return optax.adam(settings.learning_rate)
