"""The landmarks: the sequences that are compared with each other, all against all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.landmarks.constants import CONSTANTS
from cgrjax.maths.linkage import copy_likeness, submatrix
from cgrjax.maths.similarity import DISTANCE_PER_CHANGE, Block, distance, products_among, to_cosines, view_weights
from cgrjax.sequences import Codes

NUM_QUARTERS = 4


@dataclass(frozen=True)
class Landmarks:
    """All that a method on landmarks knows of its m distinct sequences."""

    codes: Sequence[Codes]
    products: Floats
    """[4, m, m]: what each quarter of the words adds to the cosines."""
    copies: Ints
    """[m]: how often each sequence occurs in the input."""
    lengths: Ints
    """[m]: its unambiguous bases."""
    known: Ints
    """[m]: the number of the name that `--known` gives it, or -1."""

    def __len__(self) -> int:
        return len(self.codes)

    def select(self, rows: Ints) -> "Landmarks":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        codes = [self.codes[row] for row in rows]
        return Landmarks(codes, submatrix(self.products, rows), self.copies[rows], self.lengths[rows], self.known[rows])

    def compared_by(self, blocks: Sequence[Block]) -> "Landmarks":
        """The same sequences with other vectors."""
        return replace(self, products=quarter_products(blocks, len(self)))

    @cached_property
    def cosines(self) -> Floats:
        """[m, m]"""
        return to_cosines(self.products.sum(axis=0))

    @cached_property
    def distances(self) -> Floats:
        """[m, m]"""
        return distance(self.cosines)

    @cached_property
    def weights(self) -> Floats:
        """[m]: near copies share one count between them, so that sequencing a strain again changes nothing."""
        return 1 / copy_likeness(self.distances, CONSTANTS.copy_distance).sum(axis=1)

    @cached_property
    def noise(self) -> float:
        """A distance that is too small to mean anything."""
        return float(CONSTANTS.noise_changes * DISTANCE_PER_CHANGE / np.median(self.lengths))

    @cached_property
    def relatedness(self) -> Floats:
        """[m]: the largest cosine with another, over what chance may give. Below 1, it is related to nothing."""
        by_length = np.sqrt(CONSTANTS.chance_words / self.lengths, dtype=np.float32)
        ratios = self.cosines / (CONSTANTS.chance_cosine + by_length[:, None] * by_length)
        np.fill_diagonal(ratios, 0)
        return ratios.max(axis=1)

    @cached_property
    def unevenness(self) -> float:
        """By what share of their length nearest neighbours differ: near 0 for genomes, but not for contigs."""
        other = self.lengths[self.nearest(1)[:, 0]]
        shares = np.minimum(self.lengths, other) / np.maximum(self.lengths, other)
        return float(1 - np.average(shares, weights=self.weights))

    def distances_by(self, quarters: Sequence[int]) -> Floats:
        """[m, m], from some quarters of the words."""
        return distance(to_cosines(self.products[list(quarters)].sum(axis=0)))

    def nearest(self, count: int) -> Ints:
        """[m, count]: each landmark's nearest others, in no order; itself where there are too few."""
        others = min(count, len(self) - 1)
        apart = self.distances + np.diag(np.full(len(self), np.inf, np.float32))
        nearest = np.argpartition(apart, max(others - 1, 0), axis=1)[:, : max(others, 1)]
        return nearest[:, np.arange(count) % nearest.shape[1]]


def quarter_products(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[4, num_rows, num_rows], whose sum is the blended cosines of the blocks' vectors."""
    return products_among([_quarters(block) for block in blocks], num_rows)


@jax.jit
def _quarters(block: Block) -> Block:
    weights = view_weights([view.shape[1] for view in block])
    scaled = [
        view * jnp.sqrt(weight) / jnp.linalg.norm(view, axis=1, keepdims=True).clip(1e-12)
        for view, weight in zip(block, weights, strict=True)
    ]
    parts = [jnp.array_split(view, NUM_QUARTERS, axis=1) for view in scaled]
    return tuple(jnp.hstack(quarter) for quarter in zip(*parts, strict=True))
