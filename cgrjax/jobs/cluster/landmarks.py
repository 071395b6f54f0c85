"""The landmarks: a sample that stands for the collection, and is compared all against all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.cluster import FeatureName
from cgrjax.features.vectors import nearest_cosines, signature_quarters, sketch_blocks, vector_blocks
from cgrjax.jobs.cluster.constants import CONSTANTS
from cgrjax.maths.devices import share_among_hosts
from cgrjax.maths.groups import take_turns
from cgrjax.maths.similarity import (
    DISTANCE_PER_CHANGE,
    Block,
    as_if_whole,
    cosines_among,
    distance,
    products_among,
    quarters,
    to_cosines,
)
from cgrjax.maths.trees import copy_likeness, submatrix
from cgrjax.sequences import Codes, clean_lengths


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
        return replace(self, products=products_among(list(map(_quarters, blocks)), len(self)))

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
    def neighbours(self) -> Ints:
        """[m]: each landmark's nearest other."""
        return self._to_others().argmin(axis=1)

    @cached_property
    def unevenness(self) -> float:
        """By what share of their length nearest neighbours differ: near 0 for genomes, but not for contigs."""
        other = self.lengths[self.neighbours]
        shares = np.minimum(self.lengths, other) / np.maximum(self.lengths, other)
        return float(1 - np.average(shares, weights=self.weights))

    def distances_by(self, quarters: Sequence[int]) -> Floats:
        """[m, m], from two or more quarters of the words."""
        return distance(to_cosines(reduce(np.add, (self.products[quarter] for quarter in quarters))))

    def nearest(self, count: int) -> Ints:
        """[m, count]: each landmark's nearest others, in no order; itself where there are too few."""
        others = min(count, len(self) - 1)
        nearest = np.argpartition(self._to_others(), max(others - 1, 0), axis=1)[:, : max(others, 1)]
        return nearest[:, np.arange(count) % nearest.shape[1]]

    def _to_others(self) -> Floats:
        distances = self.distances.copy()
        np.fill_diagonal(distances, np.inf)
        return distances


@jax.jit
def _quarters(block: Block) -> Block:
    return jax.vmap(quarters)(
        tuple(channel / jnp.linalg.norm(channel, axis=1, keepdims=True).clip(1e-12) for channel in block)
    )


def choose_landmarks(sequences: Sequence[Codes], copies: Ints, limit: int, wanted: Ints) -> Ints:
    """Rising rows: the `wanted` ones, and a random sample that is topped up to `limit` from the groups it missed.

    Taking the farthest sequences, as `strains` does, would fill the sample with contaminants and broken records.
    """
    if len(sequences) <= limit:
        return np.arange(len(sequences))
    num_random = int(limit * CONSTANTS.random_share)
    nearest = _nearest_cosines(sequences[num_random:], sequences[:num_random])
    # The remotest may be mere tails of well-sampled groups, so half of the candidates are again random.
    neglected = np.union1d(np.argsort(nearest[:, 0], kind="stable")[:limit], np.arange(min(limit, len(nearest))))
    rows = num_random + neglected
    cosines = cosines_among(sketch_blocks([sequences[row] for row in rows]), len(rows))[0]
    added = rows[_fill_gaps(cosines, nearest[neglected], copies[rows], limit - num_random)]
    filled = np.setdiff1d(np.arange(limit), added)[: limit - len(added)]
    return np.unique(np.concatenate([wanted, added, filled]))


def _nearest_cosines(sequences: Sequence[Codes], landmarks: Sequence[Codes]) -> Floats:
    """Each sequence's largest cosines with the landmarks [n, smallest_group], rising."""
    sketches = np.concatenate([channel for (channel,) in sketch_blocks(landmarks)])[: len(landmarks)]
    return _largest(share_among_hosts(lambda share: nearest_cosines(share, sketches), sequences))


def _largest(cosines: Floats) -> Floats:
    return np.sort(cosines, axis=1)[:, -CONSTANTS.smallest_group :].copy()


def _fill_gaps(cosines: Floats, nearest: Floats, copies: Ints, limit: int) -> list[int]:
    """Greedily pick the candidates whose relatives [c, c] are much closer than their landmarks [c, smallest_group]."""
    relatives = distance(_largest(np.hstack([cosines, nearest]))[:, 0])
    relatives[copies >= CONSTANTS.smallest_group] = 0
    chosen: list[int] = []
    while len(chosen) < limit and (gains := distance(nearest[:, 0]) - relatives).max() > CONSTANTS.worthwhile_gain:
        chosen.append(int(gains.argmax()))
        relatives[chosen[-1]] = np.inf
        nearest = _largest(np.column_stack([nearest, cosines[chosen[-1]]]))
    return chosen


def whole_sequences(landmarks: Landmarks) -> NDArray[np.bool_]:
    """[m]: which are no fragments.

    A fragment lies within much longer relatives, and most of these agree on the length of a whole sequence. Where
    lengths vary anyway, as among contigs or the mitochondria of fungi, nothing is a fragment.
    """
    lengths = landmarks.lengths
    closest = landmarks.cosines[np.arange(len(landmarks)), landmarks.neighbours]

    def is_fragment(row: int) -> bool:
        longer = lengths[row] < CONSTANTS.most * lengths
        contained = as_if_whole(landmarks.cosines[row, longer], lengths[row] / lengths[longer])
        if contained.max(initial=0) < max(CONSTANTS.contained_cosine, CONSTANTS.most * closest[row]):
            return False
        relatives = lengths[longer][contained > contained.max() / 2]
        agreeing = np.abs(relatives / np.median(relatives) - 1) < CONSTANTS.length_tolerance
        return agreeing.sum() > CONSTANTS.smallest_group and agreeing.mean() > CONSTANTS.most

    whole = np.ones(len(landmarks), bool)
    for row in np.flatnonzero(lengths < CONSTANTS.most * lengths.max()).tolist():
        whole[row] = not is_fragment(row)
    if not whole.all() and landmarks.select(np.flatnonzero(whole)).unevenness > 1 - CONSTANTS.most:
        whole[:] = True
    return whole


@dataclass(frozen=True)
class Collection:
    """n sequences. Of these d are distinct, s of those were compared with each other, and m of those are landmarks."""

    distinct: Sequence[Codes]
    places: Ints
    """[n], among the distinct sequences."""
    known: Ints
    """[d]: the number of each one's known name, or -1."""
    sampled: Ints
    """[s], among the distinct sequences."""
    sample: Landmarks
    blocks: list[Block]
    """The signatures of the sample, cut into quarters."""
    kept: Ints
    """[m]: the landmarks, among the sample."""
    unrelated: Ints
    """Those of the sample that are related to no other. The ones with more copies come first."""

    @classmethod
    def of(cls, distinct: Sequence[Codes], places: Ints, known: Ints, sampled: Ints) -> "Collection":
        """With all of the sample as its landmarks."""
        codes = [distinct[row] for row in sampled]
        blocks = signature_quarters(codes)
        products = products_among(blocks, len(codes))
        sample = Landmarks(codes, products, np.bincount(places)[sampled], clean_lengths(codes), known[sampled])
        rows = np.arange(len(codes))
        return cls(distinct, places, known, sampled, sample, blocks, rows, rows[:0])

    @classmethod
    def sampled_from(
        cls, distinct: Sequence[Codes], places: Ints, known: Ints, limit: int, count: int | None
    ) -> "Collection":
        """With about `limit` landmarks that cover the collection, less its fragments and unrelated sequences."""
        named = np.flatnonzero(known >= 0)
        named = named[take_turns(known[named], limit // 2)]
        collection = cls.of(distinct, places, known, choose_landmarks(distinct, np.bincount(places), limit, named))
        whole = whole_sequences(collection.sample)
        if whole.sum() < (count or 1):
            whole[:] = True
        sample, whole = _name_whole_relatives(collection.sample, whole)
        related = (sample.relatedness > 1) | (sample.copies >= CONSTANTS.smallest_group) | (sample.known >= 0)
        if not related.any():
            related = sample.copies > 1
        unrelated = np.flatnonzero(~related)
        unrelated = unrelated[np.argsort(-sample.copies[unrelated], kind="stable")]
        collection = replace(collection, sample=sample, kept=np.flatnonzero(related & whole), unrelated=unrelated)
        if not related.any() and (count or len(distinct) == 1):
            return collection.with_unrelated(1)  # a tree needs one leaf
        return collection

    @cached_property
    def landmarks(self) -> Landmarks:
        return self.sample.select(self.kept)

    @property
    def rows(self) -> Ints:
        """[m]: the landmarks, among the distinct sequences."""
        return self.sampled[self.kept]

    def own_landmarks(self) -> Ints:
        """[n]: the landmark that each sequence is a copy of, or -1."""
        own = np.full(len(self.distinct), -1)
        own[self.rows] = np.arange(len(self.rows))
        return own[self.places]

    def with_unrelated(self, count: int) -> "Collection":
        """With so many of the unrelated sequences as further landmarks."""
        if not count:
            return self
        return replace(self, kept=np.append(self.kept, self.unrelated[:count]), unrelated=self.unrelated[count:])

    def landmarks_by(self, features: FeatureName, seed: int) -> Landmarks:
        if features == "spaced":
            return self.landmarks
        return self.landmarks.compared_by(list(vector_blocks(self.landmarks.codes, features, seed, both_strands=True)))


def _name_whole_relatives(sample: Landmarks, whole: NDArray[np.bool_]) -> tuple[Landmarks, NDArray[np.bool_]]:
    """A known fragment passes its name to the nearest whole sequence. If that has another, it counts as whole."""
    fragments = np.flatnonzero(~whole & (sample.known >= 0))
    if not len(fragments):
        return sample, whole
    known = sample.known.copy()
    kept = whole.copy()
    for row in fragments:
        nearest = np.where(whole, sample.cosines[row], -1).argmax()
        if known[nearest] < 0:
            known[nearest] = known[row]
        kept[row] = known[nearest] != known[row]
    return replace(sample, known=known), kept
