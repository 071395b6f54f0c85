"""The similarity of any sequence to each of m landmarks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cgrjax.maths.kmeans import Floats

Block = tuple[Array, ...]
"""For each view, the vectors of some sequences: float32 [rows, width]."""

CHANCE_COSINE = 0.03
"""Cosines well below this are mostly chance, so the logarithm flattens out there."""
RELATED_COSINE = 0.06
"""Among a few thousand random sequences, hardly a pair reaches this mean cosine."""


@jax.jit
def _cosines(left: Block, right: Block) -> Array:
    def view(a: Array, b: Array) -> Array:
        lengths = jnp.linalg.norm(a, axis=1)[:, None] * jnp.linalg.norm(b, axis=1)
        return jnp.einsum("iw,jw->ij", a, b, precision="highest") / jnp.maximum(lengths, 1e-30)

    return jnp.stack([view(a, b) for a, b in zip(left, right, strict=True)])


def cosines_to(block: Block, others: Iterable[Block]) -> Floats:
    """[views, rows of block, rows of all the others]."""
    return np.concatenate([_cosines(block, other) for other in others], axis=2)


def cosines_among(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[views, num_rows, num_rows], with each pair of blocks multiplied once."""
    side = len(blocks[0][0])
    cosines = np.empty((len(blocks[0]), side * len(blocks), side * len(blocks)), np.float32)
    for number, block in enumerate(blocks):
        start, strip = number * side, cosines_to(block, blocks[number:])
        cosines[:, start : start + side, start:] = strip
        cosines[:, start:, start : start + side] = strip.mT
    return cosines[:, :num_rows, :num_rows]


def distance(cosines: Floats) -> Floats:
    """About −log(cosine): 0 for equal sequences, 0.08 for each 1 % of changed sites, and 3.5 at most."""
    return np.log((1 + CHANCE_COSINE) / (np.clip(cosines, 0, 1) + CHANCE_COSINE))


def centred_similarity(cosines: Floats) -> Floats:
    """Cosines [views, m, m] give similarities [m, m] with a unit diagonal, around 0 for a usual pair.

    Shared words decay exponentially with divergence, so `distance` is about linear in it. Centring
    takes out each sequence's own rate of change, as neighbour joining does.
    """
    # One of many near copies counts for less, or the best-sampled taxon would become the centre.
    weights = np.maximum(np.square(np.square(cosines.clip(0).mean(axis=0))).sum(axis=1), 1) ** -0.5
    weights /= weights.sum()
    total = np.zeros(cosines.shape[1:], np.float32)
    for view in cosines:
        distances = distance(view)
        means = distances @ weights
        means -= means @ weights / 2
        scale = np.maximum(2 * means, 1e-7) ** -0.5
        total += (means[:, None] + means - distances) * scale * scale[:, None]
    return total / len(cosines)
