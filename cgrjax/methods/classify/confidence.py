"""How far to trust a match: learnt from references, their fragments and shuffled decoys, each held out in turn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.calibration import fit_logistic, sigmoid
from cgrjax.methods.classify.matches import Matches, join_matches
from cgrjax.sequences import MIN_LENGTH, Codes

MAX_LENGTHS = 5
NUM_PROBES, NUM_DECOYS, PROBE_BASES = 224, 32, 16_000_000
SIBLING_DIVERGENCE = 0.01
ABOVE_DECOYS = 1.5
CHANCE_WORDS = 5
"""One chance match can hold this many words, though a few decoys may happen to meet none."""
PRIOR, PRIOR_SPREAD = np.array([0.0, 6.0, 1.0]), np.array([1.5, 3.0, 2.0])
"""For the three kinds of evidence. Before any data, a tie is an even chance and an undisputed answer nearly sure."""


class Verdicts(NamedTuple):
    best: Ints
    """[n]: the likeliest class."""
    rivals: Ints
    """[n]: the next likeliest, or -1."""
    confidence: Floats
    """[n, ranks]: the chance that the best class is right at each rank of its lineage."""
    familiar: np.ndarray
    """[n]: whether the query is like any reference."""


class Calibration(NamedTuple):
    """One fit for each of a few query lengths, since a fragment tells less than a whole sequence."""

    lengths: Floats
    """[lengths], rising."""
    bounds: Floats
    """[lengths, 2], on the similarity to the nearest reference. Below the first a query is foreign, and
    up to the second it lies further out than the references do, so its confidence is held down."""
    weights: Floats
    """[lengths, ranks, 3], for `_weigh`'s evidence."""

    def judge(self, matches: Matches, lengths: Ints, taxa: Ints) -> Verdicts:
        """`taxa` [classes, ranks] numbers each class's ancestors, from the class itself upwards."""
        best, rivals, evidence = _weigh(matches, taxa)
        blend = np.array([np.interp(np.log(lengths), np.log(self.lengths), own) for own in np.eye(len(self.lengths))])
        confidence = sigmoid((np.tensordot(blend.T, self.weights, 1) * evidence).sum(axis=2))
        # A tie is at best an even chance, whatever the fit has made of other cases.
        confidence = np.minimum(confidence, sigmoid(4 * PRIOR[1] * evidence[..., 1]))
        floor, edge = np.log(self.bounds).T @ blend
        inside = (evidence[:, 0, 2] - floor) / (edge - floor)
        confidence = np.minimum(np.maximum.accumulate(confidence, axis=1), inside.clip(0)[:, None])
        return Verdicts(best, rivals, confidence, inside > 0)


def calibrate(
    rng: np.random.Generator,
    match: Callable[[Sequence[Codes], Ints], Matches],
    held_out: Matches,
    sequences: Sequence[Codes],
    classes: Ints,
    taxa: Ints,
) -> Calibration:
    """`match(queries, left_out)` hides a reference from each query, and `held_out` is that for whole references."""
    longest = max(np.median([len(codes) for codes in sequences]), MIN_LENGTH + 1)
    lengths = np.geomspace(MIN_LENGTH, longest, min(int(np.log(longest / MIN_LENGTH) / np.log(3)) + 2, MAX_LENGTHS))
    alone, bounds, weights = np.bincount(classes)[classes] == 1, [], []
    for length in np.round(lengths).astype(int):
        whole, count = length == round(longest), int(np.clip(PROBE_BASES // length, NUM_DECOYS, NUM_PROBES))
        owners = np.resize(rng.permutation(len(sequences)), min(count, 4 * len(sequences)))
        # Held out, a class's only member can only be wrong. A slightly changed copy shows the other case.
        copied = owners[alone[owners]]
        probes = [] if whole else [_fragment(rng, sequences[row], length) for row in owners.tolist()]
        siblings = [_sibling(rng, _fragment(rng, sequences[row], length)) for row in copied]
        decoy_owners = np.resize(owners, count * NUM_DECOYS // NUM_PROBES)
        decoys = [rng.permutation(_fragment(rng, sequences[row], length)) for row in decoy_owners.tolist()]
        left_out = np.concatenate([owners[: len(probes)], np.full(len(siblings) + len(decoys), -1)])
        matches = match(probes + siblings + decoys, left_out)
        if whole:
            matches, owners = join_matches([held_out, matches]), np.arange(len(sequences))
        bounds.append(_find_bounds(matches.nearest[: len(owners)], matches.nearest[-len(decoys) :], length))
        weights.append(_fit_ranks(matches, classes[np.concatenate([owners, copied])], bounds[-1][0], taxa))
    return Calibration(lengths, np.array(bounds, float), np.array(weights))


def _find_bounds(references: Floats, decoys: Floats, length: int) -> tuple[float, float]:
    """The floor lies midway, on a log scale, between chance and the loneliest twentieth of the references."""
    nearest_decoy = min(decoys.max(), 2 * float(np.quantile(decoys, 0.75)))  # a shuffled homopolymer is still itself
    chance = max(nearest_decoy, CHANCE_WORDS / length, 1e-3)
    floor = max(np.sqrt(chance * np.quantile(references, 0.05).clip(0)), ABOVE_DECOYS * chance)
    known = references[references > floor]
    return floor, max(float(np.quantile(known, 0.01)) if len(known) else 0, ABOVE_DECOYS * floor)


def _fit_ranks(matches: Matches, truth: Ints, floor: float, taxa: Ints) -> Floats:
    """Weights [ranks, 3], from the first matches, whose classes are `truth`."""
    best, _, evidence = _weigh(matches, taxa)
    rows = np.flatnonzero(matches.nearest[: len(truth)] > floor)
    evidence, right = evidence[rows].swapaxes(0, 1), (taxa[best[rows]] == taxa[truth[rows]]).T
    typical = evidence[0, :, 2].mean() if len(rows) else 0
    evidence[..., 2] -= typical  # the prior speaks of a query that is as near as most
    weights = np.array([fit_logistic(*rank, PRIOR, PRIOR_SPREAD) for rank in zip(evidence, right, strict=True)])
    weights[:, 0] -= typical * weights[:, 2]
    return weights


def _weigh(matches: Matches, taxa: Ints) -> tuple[Ints, Ints, Floats]:
    """The best class, its rival, and evidence [n, ranks, 3]: 1, its taxon's lead, and the log of the nearness."""
    rows, evidence = np.arange(len(matches.classes)), np.ones((len(matches.classes), taxa.shape[1], 3))
    first = matches.totals(matches.classes).argmax(axis=1)
    for rank, ancestors in enumerate(taxa.T):
        named = ancestors[matches.classes]
        totals = matches.totals(named)
        others = np.where(named == named[rows, first, None], 0, totals)
        if rank == 0:
            rivals = np.where(others.max(axis=1) > 0, matches.classes[rows, others.argmax(axis=1)], -1)
        evidence[:, rank, 1] = np.clip(totals[rows, first] - others.max(axis=1), -1, 1)
    evidence[..., 2] = np.log(matches.nearest.clip(1e-3))[:, None]
    return matches.classes[rows, first], rivals, evidence


def _fragment(rng: np.random.Generator, codes: Codes, length: int) -> Codes:
    start = int(rng.random() * (max(len(codes) - length, 0) + 1))
    return codes[start : start + length]


def _sibling(rng: np.random.Generator, codes: Codes) -> Codes:
    changed = (rng.random(len(codes)) < SIBLING_DIVERGENCE) & (codes < 4)
    return np.where(changed, codes ^ 2, codes)
