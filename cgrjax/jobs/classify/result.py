"""What `train` and `crossval` return, and how often held-out answers are right."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.jobs.classify.answers import Answers, Taxonomy
from cgrjax.results import UNASSIGNED, Assignments, Table, Tables


@dataclass(frozen=True, repr=False)
class Evaluation(Assignments):
    """Each reference's answer from a classifier that had not seen it, and what these add up to."""

    command = "train"

    num_copies: int = 0
    """The references that are copies or near copies of another, and were held out with it."""


def score_answers(answers: Answers, classes: Ints, taxonomy: Taxonomy) -> tuple[dict[str, float], Tables]:
    """The scores of held-out answers for references of these classes [n], and the tables behind them."""
    verdicts, ranks = answers
    rows = np.arange(len(classes))
    agrees = taxonomy.taxa[verdicts.best] == taxonomy.taxa[classes]
    guessed_ranks = taxonomy.lowest[verdicts.best]
    good_guess = agrees[rows, guessed_ranks] & verdicts.familiar
    said = answered_classes(answers, classes, taxonomy)
    scores = {"accuracy": float((said == classes).mean())}
    if len(taxonomy.ranks) > 1:
        scores["best guess"] = float(good_guess.mean())
        scores["right at a higher rank"] = float(((ranks > taxonomy.lowest[classes]) & agrees[rows, ranks]).mean())
    scores["unassigned"] = float((ranks < 0).mean())
    guesses = verdicts.confidence[rows, guessed_ranks][verdicts.familiar], good_guess[verdicts.familiar]
    scores["calibration error"] = calibration_error(*guesses)

    def name(number: int, best: int, rank: int) -> str:
        if number >= 0:
            return taxonomy.labels[number]
        return taxonomy.lineages[best][rank] if rank >= 0 else UNASSIGNED

    names = map(name, said.tolist(), verdicts.best.tolist(), ranks.tolist())
    pairs = Counter(zip((taxonomy.labels[own] for own in classes.tolist()), names, strict=True))
    return scores, {
        "confusion": Table(("label", "answer", "count"), [(*pair, count) for pair, count in sorted(pairs.items())]),
        "calibration": Table(("from", "count", "confidence", "accuracy"), calibration_bins(*guesses)).rounded(),
    }


def answered_classes(answers: Answers, classes: Ints, taxonomy: Taxonomy) -> Ints:
    """The class [n] whose label each answer is, or -1. A reference that is named only to its genus asks no more."""
    best, ranks = answers.verdicts.best, answers.ranks
    own_label = (ranks == taxonomy.lowest[classes]) & (taxonomy.taxa[best, ranks] == taxonomy.taxa[classes, ranks])
    return np.select([own_label, ranks == taxonomy.lowest[best]], [classes, best], -1)


def score_folds(classes: Ints, answers: Ints, folds: Ints) -> dict[str, float]:
    """The metrics of SpecGMM's paper, as means over the folds. An answer of -1 is wrong.

    All but accuracy are one class against the rest, weighted by the classes' shares of the training rows.
    """
    num_classes, scores = classes.max() + 1, []

    def tally(values: Ints) -> Ints:
        return np.bincount(values[values >= 0], minlength=num_classes)

    for fold in np.unique(folds):
        truth = classes[folds == fold]
        said = answers[folds == fold]
        hits = tally(truth[truth == said])
        actual = tally(truth)
        claimed = tally(said)
        weights = tally(classes[folds != fold]) * (actual > 0)
        parts = [
            hits / np.maximum(claimed, 1),
            hits / np.maximum(actual, 1),
            1 - (claimed - hits) / np.maximum(len(truth) - actual, 1),
            2 * hits / np.maximum(actual + claimed, 1),
        ]
        scores.append([hits.sum() / len(truth), *(parts @ weights / max(weights.sum(), 1))])
    accuracy, *others = np.mean(scores, axis=0).tolist()
    named = dict(zip(("precision", "recall", "specificity", "f1"), others, strict=True))
    chance = float(np.square(tally(classes) / len(classes)).sum())
    return {"accuracy": accuracy, "accuracy_sd": float(np.std(scores, axis=0)[0]), **named, "chance": chance}


NUM_BINS = 10


def calibration_bins(confidence: Floats, right: NDArray[np.bool_]) -> list[tuple[float, int, float, float]]:
    """(lower edge, answers, mean confidence, share right) for each tenth of the scale that holds an answer."""
    bins = np.minimum((confidence * NUM_BINS).astype(int), NUM_BINS - 1)
    members = ((number, bins == number) for number in np.unique(bins).tolist())
    return [(b / NUM_BINS, int(m.sum()), float(confidence[m].mean()), float(right[m].mean())) for b, m in members]


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """Expected calibration error: the mean gap between a bin's confidence and its share of right answers.

    >>> round(calibration_error(np.array([0.95, 0.95, 0.5, 0.5]), np.array([True, True, True, False])), 3)
    0.025
    """
    gaps = sum(count * abs(claimed - true) for _, count, claimed, true in calibration_bins(confidence, right))
    return gaps / max(len(right), 1)
