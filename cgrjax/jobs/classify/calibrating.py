"""Learning how far to trust a match, from references and their fragments that are held out, and from decoys."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.jobs.classify.confidence import Calibration, class_distances, sigmoid, weigh
from cgrjax.jobs.classify.matches import Matches
from cgrjax.maths.groups import count_subgroups
from cgrjax.maths.novelty import FEW_MEMBERS, Placed, fit_radii
from cgrjax.sequences import MIN_LENGTH, Codes, canonical, clean_lengths

MAX_LENGTHS = 5
NUM_PROBES = 224
NUM_DECOYS = 32
PROBE_BASES = 16_000_000
ABOVE_DECOYS = 1.5
CHANCE_WORDS = 5
"""One chance match can hold this many words, though a few decoys may happen to meet none."""
PRIOR = np.array([0.0, 6.0, 1.0])
PRIOR_SPREAD = np.array([1.5, 3.0, 2.0])
"""For the three kinds of evidence. Before any data, a tie is an even chance and an undisputed answer nearly sure."""
MOST_ALONE = 0.1
"""Held out, a class's only reference can only be wrong. So many of those count, for each one that can be right."""
FAR_OUTSIDE = 0.05
"""A query with more membership than this always gets its best class, however uncertain."""

Matcher = Callable[[Sequence[Codes], Ints], list[Matches]]
"""Takes queries, and the reference [n] that each was cut from or -1. Gives their matches without that reference
and its copies, then without its class, and then without each of its higher taxa."""


class Trial(NamedTuple):
    """Queries whose classes are known."""

    matches: Matches
    rows: Ints
    """[n]: the reference that each was cut from."""


def calibrate(
    rng: np.random.Generator,
    match: Matcher,
    held_out: Matches,
    sequences: Sequence[Codes],
    classes: Ints,
    copies: Ints,
    taxa: Ints,
    *,
    stranded: bool,
) -> Calibration:
    """`held_out` matches each whole reference without its group in `copies` [n].

    Unless the method is `stranded`, the strand of a reference does not decide which fragments are cut from it.
    """
    longest = max(np.median([len(codes) for codes in sequences]), MIN_LENGTH + 1)
    lengths = np.geomspace(MIN_LENGTH, longest, min(int(np.log(longest / MIN_LENGTH) / np.log(3)) + 2, MAX_LENGTHS))
    fits = []
    for length in np.round(lengths).astype(int):
        whole = length == round(longest)
        count = int(np.clip(PROBE_BASES // length, NUM_DECOYS, NUM_PROBES))
        rows = np.resize(rng.permutation(len(sequences)), min(count, len(sequences) * (1 if whole else 4)))
        sources = [sequences[row] if stranded else canonical(sequences[row]) for row in rows.tolist()]
        probes = sources if whole else [_fragment(rng, codes, length) for codes in sources]
        decoy_sources = islice(cycle(sources), count * NUM_DECOYS // NUM_PROBES)
        decoys = [rng.permutation(_fragment(rng, codes, length)) for codes in decoy_sources]
        found = match(probes + decoys, np.concatenate([rows, np.full(len(decoys), -1)]))
        trials = [Trial(matches.take(slice(len(rows))), rows) for matches in found]
        if whole:
            trials[0] = Trial(held_out, np.arange(len(sequences)))
        floor = _find_floor(trials[0].matches.nearest, found[0].nearest[len(rows) :], length)
        weights = _fit_weights(trials, floor, classes, copies, taxa)
        scale = min(_low_weight(trials[0].matches) / _low_weight(held_out), 1)
        fits.append(([floor, ABOVE_DECOYS * floor], weights, scale, _fit_radii(trials, scale, classes, taxa)))
    right = (held_out.winners() == classes) & (count_subgroups(classes, copies)[classes] > 1)
    num_members = right.sum(keepdims=True, dtype=float)
    calibration = Calibration._make([lengths, *map(np.array, zip(*fits, strict=True)), num_members, 0.0])
    memberships = calibration.judge(held_out, clean_lengths(sequences).clip(1), taxa).membership[right]
    return calibration._replace(least_membership=np.array([_least_membership(memberships)]))


def _least_membership(members: Floats) -> float:
    """Well below that of nearly every member. A few members show too little of how wide a class is."""
    if len(members) < FEW_MEMBERS:
        return 0.0
    return min(float(np.quantile(members, 0.002)) / 2, FAR_OUTSIDE)


def _find_floor(references: Floats, decoys: Floats, length: int) -> float:
    """Midway, on a log scale, between chance and the twentieth of the references that is least like any other."""
    nearest_decoy = min(decoys.max(), 2 * float(np.quantile(decoys, 0.75)))  # a shuffled homopolymer is still itself
    chance = max(nearest_decoy, CHANCE_WORDS / length, 1e-3)
    return float(max(np.sqrt(chance * np.quantile(references, 0.05).clip(0)), ABOVE_DECOYS * chance))


def _fit_weights(trials: Sequence[Trial], floor: float, classes: Ints, copies: Ints, taxa: Ints) -> Floats:
    """[ranks, 3]. The fit for the classes learns mostly from queries whose class is known; the radii judge the others.

    A higher rank is given mostly to queries whose class is absent. So it also learns from those whose
    taxon is hidden, at each rank up to its own.
    """
    best, _, evidence = map(np.concatenate, zip(*(weigh(trial.matches, taxa) for trial in trials), strict=True))
    familiar = np.concatenate([trial.matches.nearest > floor for trial in trials])
    truth = classes[np.concatenate([trial.rows for trial in trials])]
    depths = np.repeat(np.arange(len(trials)), [len(trial.rows) for trial in trials])
    testable = (depths == 0) & (count_subgroups(classes, copies)[truth] > 1)
    alone = (depths == 0) & ~testable
    counted = testable | (alone & (np.cumsum(alone) <= MOST_ALONE * testable.sum()))
    typical = np.median(evidence[depths == 0, 0, 2])
    evidence[..., 2] -= typical  # the prior speaks of a query that is as near as most
    weights = np.empty((taxa.shape[1], 3))
    for rank, ancestors in enumerate(taxa.T):
        rows = familiar & (depths <= rank + 1 if rank else counted)
        right = ancestors[best] == ancestors[truth]
        weights[rank] = fit_logistic(evidence[rows, rank], right[rows], PRIOR, PRIOR_SPREAD)
    weights[:, 0] -= typical * weights[:, 2]
    return weights


def _fit_radii(trials: Sequence[Trial], scale: float, classes: Ints, taxa: Ints) -> Floats:
    """[ranks, classes]. A query whose species is hidden is an outsider to all species, and a member of its genus."""
    radii = np.empty(taxa.T.shape)
    for rank, ancestors in enumerate(taxa.T):
        members, outsiders = (_place(trial.matches, ancestors, scale) for trial in trials[rank : rank + 2])
        right = members.classes == ancestors[classes[trials[rank].rows]]
        members = Placed(members.classes[right], members.distances[right])
        radii[rank] = fit_radii(members, outsiders, ancestors.max() + 1)[ancestors]
    return radii


def _place(matches: Matches, ancestors: Ints, scale: float) -> Placed:
    best = matches.winners()
    return Placed(ancestors[best], class_distances(matches, best, ancestors, scale))


def _low_weight(matches: Matches) -> float:
    """The sum of weights that nine queries in ten reach."""
    return max(float(np.quantile(matches.weights.sum(axis=1), 0.1)), 1e-3)


def _fragment(rng: np.random.Generator, codes: Codes, length: int) -> Codes:
    start = int(rng.random() * (max(len(codes) - length, 0) + 1))
    return codes[start : start + length]


def fit_logistic(evidence: Floats, right: NDArray[np.bool_], prior: Floats, spread: Floats) -> Floats:
    """The most probable weights [d] for evidence [n, d], under a normal prior with means and deviations [d].

    The prior keeps them finite when no answer is wrong, and sensible when there are few answers.
    """

    def cost(weights: Floats) -> float:
        logits = evidence @ weights
        return (np.logaddexp(0, logits) - right * logits).sum() + np.square((weights - prior) / spread).sum() / 2

    weights = prior
    for _ in range(100):
        chances = sigmoid(evidence @ weights)
        gradient = (chances - right) @ evidence + (weights - prior) / spread**2
        step = np.linalg.solve(evidence.T * (chances * (1 - chances)) @ evidence + np.diag(spread**-2), gradient)
        while cost(weights - step) > cost(weights):
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-5:
            break
    return weights
