"""A small linear model of the landmarks' groups. It places every other sequence, now or later."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Arrays, Floats, Ints
from cgrjax.features.vectors import signature_products, signature_sums
from cgrjax.io.model import from_arrays
from cgrjax.jobs.cluster.constants import CONSTANTS
from cgrjax.jobs.cluster.landmarks import Landmarks
from cgrjax.maths.groups import list_groups, one_hot
from cgrjax.maths.novelty import Placed, fit_radii, membership
from cgrjax.maths.similarity import RELATED_COSINE, Block, as_if_whole, blend, distance
from cgrjax.sequences import Codes, clean_lengths

EMBEDDING_SIZE = 8
RIDGE = 0.1
LONG_WORD_SHARE = 0.45
"""Kinship shows in the long words nearly as well as in the short ones; a mere likeness of codon use does not."""
COMPOSITION_COSINE = 0.1
"""Base composition alone can give a cosine up to this."""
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
    """For each channel [K + P + K, width], at unit length: the groups' centres, the pieces' centres, and
    the weights of a ridge regression that tells the groups apart."""
    lengths: Floats
    """[channels, K + P + K]: what to multiply each by."""
    piece_groups: Ints
    """[P]"""
    whole_lengths: Floats
    """[K]: the median number of unambiguous bases in each group."""
    radius: Floats
    """[]: a sequence further than this from every centre is unlike any cluster."""
    axes: Floats
    """[P + 1, EMBEDDING_SIZE]: principal axes of the distances to the pieces; the last row is an offset."""
    edge: Floats
    """[]: nearly all members lie within this distance. From there to the radius, confidence falls to 0."""
    radii: Floats
    """[K]: each group's own spread, past which confidence falls as `membership` says."""
    noise: Floats
    """[]: what is added to a distance before it is compared with the `radii`."""

    @property
    def num_groups(self) -> int:
        return (self.lengths.shape[1] - len(self.piece_groups)) // 2

    def to_arrays(self) -> Arrays:
        arrays = dict(vars(self))
        return {f"view{number}": channel for number, channel in enumerate(arrays.pop("vectors"))} | arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Readout":
        vectors = [arrays[f"view{number}"] for number in range(len(arrays["lengths"]))]
        # Older models have no edge, or no radii.
        unlimited = {"radii": np.full(len(arrays["whole_lengths"]), np.inf), "noise": np.array(1.0)}
        return from_arrays(cls, {"edge": arrays["radius"]} | unlimited | arrays, vectors=vectors)

    def place(self, sequences: Sequence[Codes]) -> Placement:
        """Place one or more sequences, some at a time."""
        parts = []
        done = 0
        for products in signature_products(sequences, self.vectors):
            lengths = clean_lengths(sequences[done : done + products.shape[1]])
            parts.append(self._place_by(products * self.lengths[:, None], lengths))
            done += len(lengths)
        return Placement.gather(parts, slice(None))

    def _place_by(self, products: Floats, lengths: Ints) -> Placement:
        """From the products [channels, n, K + P + K] of sequences with so many unambiguous bases [n]."""
        rows = np.arange(len(lengths))
        widths = [channel.shape[1] for channel in self.vectors]
        cosines, scores = np.hsplit(blend(products, widths), [-self.num_groups])
        votes = np.square(scores.clip(1e-9))
        placed = self.describe(cosines, scores.argmax(axis=1), votes.max(axis=1) / votes.sum(axis=1))
        shares = (lengths / self.whole_lengths[placed.groups]).clip(SHORTEST_SHARE, 1)
        trust = self._trust(cosines.max(axis=1), products[:, rows, cosines.argmax(axis=1)], shares)
        to_own = np.maximum(placed.centrality, cosines[rows, self.num_groups + placed.pieces])
        distances = distance(as_if_whole(to_own, shares))
        as_member = membership(distances + self.noise, self.radii[placed.groups])
        confidence = np.min([placed.confidence, trust, as_member], axis=0)
        return placed._replace(groups=np.where(trust > 0, placed.groups, -1), confidence=confidence)

    def _trust(self, cosines: Floats, by_channel: Floats, shares: Floats) -> Floats:
        """The most confidence allowed, or 0 for a stranger; from cosines with the nearest centre [n], [channels, n]."""
        distances = distance(as_if_whole(cosines, shares))
        kin = by_channel[-1] > LONG_WORD_SHARE * by_channel[0]
        fading = (self.radius - distances).clip(0) / max(self.radius - self.edge, 1e-6)
        inside = np.where(kin, 1, 0.5)
        outside = np.where(kin & (cosines > COMPOSITION_COSINE), fading, 0)
        return np.where(distances <= self.edge, inside, outside)

    def describe(self, cosines: Floats, groups: Ints, confidence: Floats) -> Placement:
        """From cosines with the centres [n, K + P], and the group [n] of each sequence."""
        to_pieces = cosines[:, self.num_groups :]
        pieces = np.where(self.piece_groups == groups[:, None], to_pieces, -np.inf).argmax(axis=1)
        embedding = _profile(to_pieces) @ self.axes[:-1] + self.axes[-1]
        return Placement(groups, confidence, pieces, cosines[np.arange(len(groups)), groups], embedding)


def fit_readout(
    blocks: Sequence[Block], rows: Ints, landmarks: Landmarks, groups: Ints, pieces: Ints
) -> tuple[Readout, Placement]:
    """The readout, and where the landmarks lie when each is left out of its own centres.

    Args:
        blocks: quartered signatures, among which those of the m landmarks are at `rows` [m].
        landmarks: compared by those signatures.
        groups: [m]
        pieces: [m], each within one group.
    """
    in_group = one_hot(groups, groups.max() + 1)
    members = np.hstack([in_group, one_hot(pieces, pieces.max() + 1)])
    num_groups = in_group.shape[1]
    alone = (members > 0) & (members.sum(axis=0) == 1)
    sums = landmarks.cosines @ members
    squares = (sums * members).sum(axis=0)
    held_out = (sums - members) / np.sqrt(np.maximum(squares - members * (2 * sums - 1), 1e-6))
    cosines = np.where(alone, 1, held_out)

    # A remote member is mostly noise. Asking less of it keeps that noise out of the weights.
    targets = in_group * cosines[:, :num_groups].clip(0.01)
    penalty = RIDGE * (1 - landmarks.cosines.mean()) + 1e-4
    kernel = landmarks.cosines.astype(float)
    kernel[np.diag_indices(len(kernel))] += penalty
    weights = np.zeros((rows.max() + 1, members.shape[1] + num_groups), np.float32)
    # SciPy's Cholesky solver is twice as fast, but for 2,048 landmarks that saves less than its import costs.
    weights[rows] = np.hstack([members, np.linalg.solve(kernel, targets)])
    unit_vectors, lengths = signature_sums(weights, blocks)
    lengths[:, :-num_groups] = 1

    piece_groups = groups[np.unique(pieces, return_index=True)[1]]
    without_self = np.where(alone, -1, cosines)
    own_centres = np.hstack([in_group, in_group[:, piece_groups]]) > 0
    to_own = np.where(own_centres, without_self, -1).max(axis=1)
    to_others = np.where(own_centres, -1, cosines)
    not_alone = np.bincount(groups)[groups] > 1
    spacings = distance(to_others.max(axis=1)) if num_groups > 1 else np.zeros(0)
    radius, edge = _bounds(distance(without_self.max(axis=1))[not_alone], spacings, landmarks)
    rivals = np.append(np.arange(num_groups), piece_groups)[to_others.argmax(axis=1)][: len(spacings)]
    insiders = Placed(groups[not_alone], distance(to_own[not_alone]) + landmarks.noise)
    radii = fit_radii(insiders, Placed(rivals, spacings + landmarks.noise), num_groups)
    # A wide cluster must not vouch for a tight one whose own members show its spread.
    for own in list_groups(insiders.classes):
        if len(own) > CONSTANTS.smallest_group:
            group = insiders.classes[own[0]]
            radii[group] = min(radii[group], insiders.distances[own].max() / CONSTANTS.most)
    whole_lengths = np.array([np.median(landmarks.lengths[groups == group]) for group in range(num_groups)])
    axes = _axes(_profile(cosines[:, num_groups:]))
    noise = np.array(landmarks.noise)
    readout = Readout(unit_vectors, lengths, piece_groups, whole_lengths, radius, axes, edge, radii, noise)
    # The tree vouches for a landmark, unless it lies twice as far out as a new member may.
    confidence = np.where(not_alone, membership(distance(to_own) + noise, 2 * radii[groups]), 1)
    return readout, readout.describe(cosines, groups, confidence)._replace(pieces=pieces)


def _bounds(reaches: Floats, spacings: Floats, landmarks: Landmarks) -> tuple[Floats, Floats]:
    """The radius and the edge, from the landmarks' distances to their nearest centres and to other clusters.

    The radius is beyond every landmark, and most of the way to another cluster; but short of chance.
    """
    barely_related = (landmarks.relatedness > 1) & (CONSTANTS.most * landmarks.relatedness < 1)
    if barely_related.mean() > 0.05:
        # Then the clusters go on past where two sequences can be seen to be related. A centre sees further.
        least = CONSTANTS.chance_cosine / 2 + CONSTANTS.chance_words / np.median(landmarks.lengths)
        furthest = np.array(distance(np.array(least)), np.float32)
        return furthest, furthest
    reaches = np.append(reaches, 0)
    chance = distance(np.array(RELATED_COSINE))
    spacing = np.median(spacings) if len(spacings) else 0
    # A few landmarks understate how far the next member may lie.
    allowance = 3 / len(landmarks)
    radius = min(max((1.25 + allowance) * reaches.max() + 0.1, 0.6 * spacing), chance)
    edge = min((1 + allowance) * np.quantile(reaches, 0.98) + 0.1, radius)
    return np.array(radius, np.float32), np.array(edge, np.float32)


def _profile(cosines: Floats) -> Floats:
    """Distances to the pieces [n, P], less the sequence's own rate of change."""
    distances = distance(cosines)
    return distances - distances.mean(axis=1, keepdims=True)


def _axes(profiles: Floats) -> Floats:
    centred = profiles - profiles.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :EMBEDDING_SIZE]
    axes = np.pad(axes, [(0, 0), (0, EMBEDDING_SIZE - axes.shape[1])]) / np.float32(np.sqrt(len(axes)))
    return np.vstack([axes, -profiles.mean(axis=0) @ axes])
