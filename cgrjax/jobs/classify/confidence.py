"""How far to trust a match: the chance that it is the best known class, and whether the query belongs to any."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.jobs.classify.matches import Matches, group_totals
from cgrjax.maths.novelty import membership

STEEPEST_LEAD = 24.0
LEAST_DISTANCE = 0.05
PRIOR_MEMBERS = 6
"""With one reference a class, no answer is surer than 5 in 6."""


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2


class Verdicts(NamedTuple):
    best: Ints
    """[n]: the likeliest class."""
    rivals: Ints
    """[n]: the next likeliest, or -1."""
    confidence: Floats
    """[n, ranks]: the chance that the best class is right at each rank of its lineage."""
    membership: Floats
    """[n]: up to 1, and less for a query that lies outside the best class. No confidence in that class is higher."""
    outside: np.ndarray
    """[n]: whether it lies so far outside that the class is no answer, even an uncertain one."""
    familiar: np.ndarray
    """[n]: whether the query is nearer to a reference than chance explains."""
    relatives: Ints
    """As in `Matches`."""

    def with_references(self, rows: Ints) -> "Verdicts":
        """With each reference known by its number in `rows`."""
        return self._replace(relatives=np.append(rows, -1)[self.relatives])

    @classmethod
    def of_nothing(cls, num_ranks: int) -> "Verdicts":
        numbers = np.empty(0, np.intp)
        flags = np.empty(0, bool)
        return cls(
            numbers,
            numbers,
            np.empty((0, num_ranks)),
            np.empty(0),
            flags,
            flags,
            np.empty((0, 2), np.intp),
        )

    @classmethod
    def join(cls, parts: Iterable["Verdicts"]) -> "Verdicts":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints) -> "Verdicts":
        return Verdicts._make(values[rows] for values in self)


class Calibration(NamedTuple):
    """One fit for each of a few query lengths, since a fragment tells less than a whole sequence."""

    lengths: Floats
    """[lengths], rising."""
    bounds: Floats
    """[lengths, 2], on the similarity to the nearest reference. Below the first a query is foreign, and
    up to the second its confidence is held down."""
    weights: Floats
    """[lengths, ranks, 3], for the evidence of `weigh`."""
    scales: Floats | None = None
    """[lengths], for `class_distances`."""
    radii: Floats | None = None
    """[lengths, ranks, classes]: the radius of each class and its ancestors. Models of format 1 have none."""
    num_members: NDArray[np.float64] | float = np.inf
    """How many references got their own class when held out."""
    least_membership: NDArray[np.float64] | float = 0.0
    """With less, a query is outside its best class."""

    def judge(self, matches: Matches, lengths: Ints, taxa: Ints) -> Verdicts:
        """`taxa` [classes, ranks] numbers each class's ancestors, from the class itself upwards."""
        best, rivals, evidence = weigh(matches, taxa)
        blend = np.array([np.interp(np.log(lengths), np.log(self.lengths), own) for own in np.eye(len(self.lengths))])
        confidence = sigmoid((np.tensordot(blend.T, self.weights, 1) * evidence).sum(axis=2))
        # A tie is at best an even chance, whatever the fit has made of other cases.
        confidence = np.minimum(confidence, sigmoid(STEEPEST_LEAD * evidence[..., 1]))
        memberships = self._memberships(matches, best, blend, taxa)
        confidence = np.maximum.accumulate(np.minimum(confidence, memberships), axis=1)
        floor, edge = np.log(self.bounds).T @ blend
        inside = (evidence[:, 0, 2] - floor) / (edge - floor)
        confidence = np.minimum(confidence, inside.clip(0)[:, None])
        # So many right answers cannot show that errors are rarer than this.
        confidence = np.minimum(confidence, 1 - 1 / (self.num_members + PRIOR_MEMBERS))
        outside = memberships[:, 0] < self.least_membership
        return Verdicts(best, rivals, confidence, memberships[:, 0], outside, inside > 0, matches.relatives)

    def _memberships(self, matches: Matches, best: Ints, blend: Floats, taxa: Ints) -> Floats:
        """[n, ranks], where `blend` [lengths, n] weighs the fits for each query."""
        if self.scales is None or self.radii is None:
            return np.ones((len(best), taxa.shape[1]))
        scales = np.exp(blend.T @ np.log(self.scales))
        radii = np.exp(np.einsum("ln,lrn->nr", blend, np.log(self.radii[:, :, best])))
        distances = [class_distances(matches, best, ancestors, scales) for ancestors in taxa.T]
        return membership(np.column_stack(distances), radii)


def weigh(matches: Matches, taxa: Ints) -> tuple[Ints, Ints, Floats]:
    """The best class, its rival, and evidence [n, ranks, 3]: 1, its taxon's lead, and the log of the nearness."""
    best = matches.winners()
    evidence = np.ones((len(best), taxa.shape[1], 3))
    for rank, ancestors in enumerate(taxa.T):
        evidence[:, rank, 1] = _leads(matches.shares, ancestors[matches.classes], ancestors[best]).clip(-1, 1)
    evidence[..., 2] = np.log(matches.nearest.clip(1e-3))[:, None]
    others = np.where(matches.classes == best[:, None], 0, group_totals(matches.shares, matches.classes))
    rivals = np.where(others.max(axis=1) > 0, matches.classes[np.arange(len(best)), others.argmax(axis=1)], -1)
    return best, rivals, evidence


def class_distances(matches: Matches, classes: Ints, ancestors: Ints, scales: Floats | float) -> Floats:
    """How far [n] each query lies from the taxon of its class, where `ancestors` gives the taxon of every class.

    It is what the taxon's lead in weight lacks of 1, and what the similarity of its nearest reference does.
    A fragment has less of both, above all one from a variable region. So they are divided by the sum of its
    weights, but by no less than `scales` [n], which is how low that sum runs at its length.
    """
    candidates = ancestors[matches.classes]
    leads = _leads(matches.weights, candidates, ancestors[classes])
    similarities = np.where(candidates == ancestors[classes, None], matches.similarities, 0).max(axis=1)
    nearness = np.column_stack([leads, similarities]) / matches.weights.sum(axis=1).clip(scales, 1)[:, None]
    return LEAST_DISTANCE + (1 - nearness.clip(0, 1)).sum(axis=1)


def _leads(values: Floats, groups: Ints, chosen: Ints) -> Floats:
    """By how much the values [n, candidates] of the chosen group [n] add up to more than those of any other."""
    inside = groups == chosen[:, None]
    return np.where(inside, values, 0).sum(axis=1) - np.where(inside, 0, group_totals(values, groups)).max(axis=1)
