"""A collection of sequences, and the landmarks that stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.configs.cluster import FeatureName
from cgrjax.features.vectors import signature_blocks, vector_blocks
from cgrjax.landmarks.choose import choose_landmarks, whole_sequences
from cgrjax.landmarks.constants import CONSTANTS
from cgrjax.landmarks.sample import Landmarks, quarter_products
from cgrjax.maths.groups import take_turns
from cgrjax.maths.similarity import Block
from cgrjax.sequences import Codes, clean_lengths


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
    """The signatures of the sample."""
    kept: Ints
    """[m]: the landmarks, among the sample."""
    unrelated: Ints
    """Those of the sample that are related to no other. The ones with more copies come first."""

    @classmethod
    def of(cls, distinct: Sequence[Codes], places: Ints, known: Ints, sampled: Ints) -> "Collection":
        """With all of the sample as its landmarks."""
        codes = [distinct[row] for row in sampled]
        blocks = list(signature_blocks(codes))
        products = quarter_products(blocks, len(codes))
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
    known, kept = sample.known.copy(), whole.copy()
    for row in fragments:
        nearest = np.where(whole, sample.cosines[row], -1).argmax()
        if known[nearest] < 0:
            known[nearest] = known[row]
        kept[row] = known[nearest] != known[row]
    return replace(sample, known=known), kept
