"""A collection of sequences, seen through its landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.cluster import FeatureName
from cgrjax.features.vectors import signature_blocks, vector_blocks
from cgrjax.landmarks.choose import choose_landmarks, without_fragments, without_outliers
from cgrjax.landmarks.landscape import Landscape
from cgrjax.landmarks.levels import cut_pieces, link_groups, nest_levels
from cgrjax.landmarks.readout import Placement, Readout, fit_readout
from cgrjax.maths.similarity import Block, cosines_among
from cgrjax.results import Grouping
from cgrjax.sequences import Codes, clean_lengths

DESCRIBING_LANDMARKS = 1024


class Extended(NamedTuple):
    """A method's groups, carried over to all n sequences."""

    placed: Placement
    levels: dict[int, Ints]
    """{count: groups [n]}"""
    readout: Readout
    linkage: Floats


@dataclass(frozen=True)
class Survey:
    """n sequences, of which d are distinct, and m of those are landmarks."""

    distinct: Sequence[Codes]
    places: Ints
    """[n], among the distinct sequences."""
    landmarks: Ints
    """[m], among the distinct sequences."""
    landscape: Landscape
    blocks: list[Block]
    block_rows: Ints
    """[m]: where the blocks hold the landmarks' signatures."""

    @classmethod
    def of(cls, distinct: Sequence[Codes], places: Ints, landmarks: Ints) -> "Survey":
        chosen = [distinct[row] for row in landmarks]
        blocks = list(signature_blocks(chosen))
        landscape = _landscape(blocks, np.bincount(places)[landmarks], clean_lengths(chosen))
        return cls(distinct, places, landmarks, landscape, blocks, np.arange(len(landmarks)))

    @classmethod
    def for_learning(cls, distinct: Sequence[Codes], places: Ints, limit: int, at_least: int) -> "Survey":
        """With up to `limit` landmarks that cover the collection, less its fragments and outliers."""
        survey = cls.of(distinct, places, choose_landmarks(distinct, np.bincount(places), limit))
        survey = survey.keep(without_fragments(survey.landscape, at_least))
        return survey.keep(without_outliers(survey.landscape, at_least))

    def keep(self, rows: Ints) -> "Survey":
        landscape = self.landscape.select(rows)
        return replace(self, landmarks=self.landmarks[rows], landscape=landscape, block_rows=self.block_rows[rows])

    def landscape_of(self, features: FeatureName, seed: int) -> Landscape:
        if features == "spaced":
            return self.landscape
        blocks = vector_blocks([self.distinct[row] for row in self.landmarks], features, seed, both_strands=True)
        return _landscape(list(blocks), self.landscape.copies, self.landscape.lengths)

    def extend(self, grouping: Grouping, counts: list[int], seed: int) -> Extended:
        """Place everyone by the landmarks' grouping [m], in which no group is empty, at these levels too."""
        landscape, groups = self.landscape, grouping.groups
        linkage = link_groups(landscape, groups)
        levels = nest_levels(landscape, groups, linkage, counts, seed)
        pieces = cut_pieces(landscape, levels[max(levels)])
        readout, cosines = fit_readout(self.blocks, self.block_rows, landscape, groups, pieces)
        parts = [readout.describe(cosines, groups, grouping.confidence)._replace(pieces=pieces)]
        others = np.setdiff1d(np.arange(len(self.distinct)), self.landmarks)
        if len(others):
            parts.append(readout.place([self.distinct[row] for row in others]))
        placed = Placement.gather(parts, np.argsort(np.concatenate([self.landmarks, others]))[self.places])
        examples = np.unique(pieces, return_index=True)[1][placed.pieces]
        spread = {count: np.where(placed.groups < 0, -1, level[examples]) for count, level in levels.items()}
        return Extended(placed, spread, readout, linkage)


def extend_complete(sequences: Sequence[Codes], grouping: Grouping) -> Extended:
    """For a method that answers for all n sequences itself: landmarks only describe and save its groups."""
    groups, count = grouping.groups, grouping.groups.max() + 1
    members = [np.flatnonzero(groups == group) for group in range(count)]
    landmarks = np.concatenate([rows[:: -(-len(rows) * count // DESCRIBING_LANDMARKS)] for rows in members])
    survey = Survey.of(sequences, np.arange(len(sequences)), landmarks)
    extended = survey.extend(Grouping(groups[landmarks], grouping.confidence[landmarks]), [], 0)
    centrality = np.where(extended.placed.groups == groups, extended.placed.centrality, -1)
    placed = extended.placed._replace(groups=groups, confidence=grouping.confidence, centrality=centrality)
    return extended._replace(placed=placed, levels={count: groups})


def _landscape(blocks: list[Block], copies: Ints, lengths: Ints) -> Landscape:
    return Landscape(cosines_among(blocks, len(copies)), [view.shape[1] for view in blocks[0]], copies, lengths)
