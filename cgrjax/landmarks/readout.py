"""A small linear model of the landmarks' groups. It places every other sequence, now or later."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from cgrjax.arrays import Arrays, Floats, Ints
from cgrjax.features.vectors import signature_blocks
from cgrjax.landmarks.landscape import Landscape
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.graph import leading_eigenpairs
from cgrjax.maths.groups import one_hot
from cgrjax.maths.similarity import (
    BLOCK_ROWS,
    RELATED_COSINE,
    Block,
    as_blocks,
    as_if_whole,
    blend,
    distance,
    products_with,
)
from cgrjax.runtime import progress
from cgrjax.sequences import Codes, clean_lengths

EMBEDDING_SIZE = 8
RIDGE = 0.1
SHORTEST_SHARE = 0.2
"""A shorter fragment gets no more allowance than this one: it may hold nothing that tells the groups apart."""


class Placement(NamedTuple):
    """Where each of n sequences lies."""

    groups: Ints
    """-1 for a sequence unlike any cluster."""
    confidence: Floats
    pieces: Ints
    """The nearest piece of its group."""
    centrality: Floats
    """The cosine with its group's centre."""
    embedding: Floats
    """[n, EMBEDDING_SIZE]"""

    @classmethod
    def gather(cls, parts: Sequence["Placement"], rows: Ints | slice) -> "Placement":
        """Some rows of the parts, laid end to end."""
        return cls._make(np.concatenate(column)[rows] for column in zip(*parts, strict=True))


@dataclass(frozen=True)
class Readout:
    """For K groups, each cut into pieces, P in all. Pieces describe a group that is far from round."""

    vectors: list[NDArray[np.float16]]
    """For each view [K + P + K, width], at unit length: the groups' centres, the pieces' centres, and
    the weights of a ridge regression that tells the groups apart."""
    lengths: Floats
    """[views, K + P + K]: what to multiply each by."""
    piece_groups: Ints
    """[P]"""
    whole_lengths: Floats
    """[K]: the median number of unambiguous bases in each group."""
    radius: Floats
    """[]: a sequence further than this from every centre is unlike any cluster."""
    axes: Floats
    """[P + 1, EMBEDDING_SIZE]: principal axes of the distances to the pieces; the last row is an offset."""

    @property
    def num_groups(self) -> int:
        return (self.lengths.shape[1] - len(self.piece_groups)) // 2

    def to_arrays(self) -> Arrays:
        arrays = dict(vars(self))
        return {f"view{number}": view for number, view in enumerate(arrays.pop("vectors"))} | arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Readout":
        vectors = [arrays[f"view{number}"] for number in range(len(arrays["lengths"]))]
        return cls(vectors, *(arrays[field.name] for field in fields(cls)[1:]))

    def place(self, sequences: Sequence[Codes]) -> Placement:
        """Place one or more sequences, a block at a time."""
        blocks = as_blocks([view.astype(np.float32) for view in self.vectors])
        widths, parts = [view.shape[1] for view in self.vectors], list[Placement]()
        lengths = pad_rows(clean_lengths(sequences), BLOCK_ROWS).reshape(-1, BLOCK_ROWS)
        for block in progress("Placing", signature_blocks(sequences), total=-(-len(sequences) // BLOCK_ROWS)):
            products = products_with(block, blocks)[:, :, : self.lengths.shape[1]] * self.lengths[:, None]
            cosines, scores = np.hsplit(blend(products, widths), [-self.num_groups])
            votes = np.square(scores.clip(1e-9))
            placed = self.describe(cosines, scores.argmax(axis=1), votes.max(axis=1) / votes.sum(axis=1))
            shares = (lengths[len(parts)] / self.whole_lengths[placed.groups]).clip(SHORTEST_SHARE, 1)
            unlike = distance(as_if_whole(cosines.max(axis=1), shares)) > self.radius
            parts.append(
                placed._replace(groups=np.where(unlike, -1, placed.groups), confidence=placed.confidence * ~unlike)
            )
        return Placement.gather(parts, slice(len(sequences)))

    def describe(self, cosines: Floats, groups: Ints, confidence: Floats) -> Placement:
        """From cosines with the centres [n, K + P], and the group [n] of each sequence."""
        to_pieces = cosines[:, self.num_groups :]
        pieces = np.where(self.piece_groups == groups[:, None], to_pieces, -np.inf).argmax(axis=1)
        embedding = _profile(to_pieces) @ self.axes[:-1] + self.axes[-1]
        return Placement(groups, confidence, pieces, cosines[np.arange(len(groups)), groups], embedding)


def fit_readout(
    blocks: Sequence[Block],
    rows: Ints,
    landscape: Landscape,
    groups: Ints,
    pieces: Ints,
    sizes: Ints,
) -> tuple[Readout, Floats]:
    """The readout, and the landmarks' cosines with its centres [m, K + P], each left out of its own.

    Args:
        blocks: signatures, among which the m landmarks are at `rows` [m].
        landscape: of those signatures.
        groups: [m]
        pieces: [m], each within one group.
        sizes: [m], the landmarks' unambiguous bases.
    """
    in_group = one_hot(groups, groups.max() + 1)
    members = np.hstack([in_group, one_hot(pieces, pieces.max() + 1)])
    num_groups, alone = in_group.shape[1], members * (members.sum(axis=0) == 1) > 0
    sums = landscape.cosines @ members
    squares = (sums * members).sum(axis=1, keepdims=True)
    held_out = (sums - members) / np.sqrt(np.maximum(squares - members * (2 * sums - 1), 1e-6))
    cosines = np.where(alone, 1, blend(held_out, landscape.widths))

    # A remote member is mostly noise. Asking less of it keeps that noise out of the weights.
    targets = in_group * cosines[:, :num_groups].clip(0.01)
    penalty = RIDGE * (1 - landscape.blended.mean()) + 1e-4
    kernel = landscape.blended + penalty * np.eye(len(rows))
    weights = np.zeros((len(blocks) * BLOCK_ROWS, members.shape[1] + num_groups), np.float32)
    weights[rows] = np.hstack([members, solve(kernel, targets, assume_a="pos", check_finite=False)])
    parts = np.split(weights, len(blocks))
    vectors = [
        sum(part.T @ np.asarray(b) for part, b in zip(parts, view, strict=True)) for view in zip(*blocks, strict=True)
    ]
    lengths = np.array([np.linalg.norm(view, axis=1).clip(1e-12) for view in vectors])
    unit_vectors = [(view / length[:, None]).astype(np.float16) for view, length in zip(vectors, lengths, strict=True)]
    lengths[:, :-num_groups] = 1

    piece_groups = groups[np.unique(pieces, return_index=True)[1]]
    radius = _radius(np.where(alone, -1, cosines), in_group[:, piece_groups], in_group)
    whole_lengths = np.array([np.median(sizes[groups == group]) for group in range(num_groups)])
    axes = _axes(_profile(cosines[:, num_groups:]))
    return Readout(unit_vectors, lengths, piece_groups, whole_lengths, radius, axes), cosines


def _radius(cosines: Floats, in_own_group: Floats, in_group: Floats) -> Floats:
    """Beyond every landmark, and most of the way to another cluster; but short of chance, unless many lie there."""
    has_company = in_group @ in_group.sum(axis=0) > 1
    reaches, chance = np.append(distance(cosines.max(axis=1))[has_company], 0), distance(np.array(RELATED_COSINE))
    reach = reaches.max()
    to_others = np.where(np.hstack([in_group, in_own_group]), -1, cosines).max(axis=1)
    spacing = np.median(distance(to_others)) if in_group.shape[1] > 1 else 0
    # A few landmarks understate how far the next member may lie.
    generous = max((1.25 + 3 / len(cosines)) * reach + 0.1, 0.6 * spacing)
    long_tail = np.quantile(reaches, 0.95) > chance - 0.5
    return np.array(max(min(generous, chance), (reach + 0.1) * long_tail), np.float32)


def _profile(cosines: Floats) -> Floats:
    """Distances to the pieces [n, P], less the sequence's own rate of change."""
    distances = distance(cosines)
    return distances - distances.mean(axis=1, keepdims=True)


def _axes(profiles: Floats) -> Floats:
    centred = profiles - profiles.mean(axis=0)
    axes = leading_eigenpairs(centred.T @ centred, EMBEDDING_SIZE)[1]
    axes = np.pad(axes, [(0, 0), (0, EMBEDDING_SIZE - axes.shape[1])]) / np.float32(np.sqrt(len(axes)))
    return np.vstack([axes, -profiles.mean(axis=0) @ axes])
