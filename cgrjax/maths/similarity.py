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


class Kernel(NamedTuple):
    """Turns cosines into centred similarities.

    Shared words decay exponentially with divergence, so the log of a cosine is about linear in it.
    Centring then takes out each sequence's own rate of change, as neighbour joining does.
    """

    weights: Floats
    """[m], summing to 1. A landmark among many near copies counts for less."""
    means: Floats
    """[views, m]: each landmark's weighted mean log cosine."""

    @classmethod
    def fit(cls, cosines: Floats) -> "Kernel":
        """From the cosines among the landmarks [views, m, m]."""
        copies = np.square(np.square(cosines.clip(0).mean(axis=0))).sum(axis=1)
        weights = np.maximum(copies, 1) ** -0.5
        weights /= weights.sum()
        return cls(weights, _log(cosines) @ weights)

    def __call__(self, cosines: Floats) -> Floats:
        """Cosines [views, n, m] give similarities [n, m], where a sequence's own would be 1."""
        total = np.zeros(cosines.shape[1:], np.float32)
        for view, means in zip(cosines, self.means, strict=True):
            logs, grand = _log(view), means @ self.weights
            own_means = (logs @ self.weights)[:, None]
            own, landmarks = (np.maximum(_log(np.float32(1)) - 2 * m + grand, 1e-7) for m in (own_means, means))
            total += (logs - own_means - means + grand) * own**-0.5 * landmarks**-0.5
        return total / len(cosines)


def _log(cosines: Floats | np.float32) -> Floats:
    return np.log(np.maximum(cosines, 0) + CHANCE_COSINE)
