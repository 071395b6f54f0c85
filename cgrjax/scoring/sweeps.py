"""The tables of a sweep: each answer's scores, and their spread over the seeds."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cgrjax.arrays import Floats, Ints
from cgrjax.ensemble.vote import hard_vote, match_members, soft_vote
from cgrjax.maths.groups import by_first_appearance, one_hot
from cgrjax.maths.stability import adjusted_rand_indices
from cgrjax.results import Row, name_groups
from cgrjax.scoring.clusters import score_clusters

MEASURES = ("loss", "stability", "accuracy", "ami", "ari")
VOTES = ("soft_vote", "hard_vote", "label_matched_soft_vote", "label_matched_hard_vote")


class Outcome(NamedTuple):
    """The answers of one ensemble, and then of each of its members."""

    groups: Ints
    """[1 + members, n]"""
    rows: list[Row]


class Scorer:
    """Holds the labels, if any, of all inputs. The n usable ones are at `usable`."""

    def __init__(self, labels: Sequence[str | None] | None, usable: list[int]) -> None:
        self.labels, self.usable = labels, usable
        self._known: dict[bytes, Row] = {}

    def outcome(self, groups: Ints, probabilities: Floats, losses: Floats) -> Outcome:
        """From the vote [n], and the members' probabilities [members, n, K] and losses [members, steps]."""
        answers = np.vstack([groups, np.where(groups < 0, -1, probabilities.argmax(axis=2))])
        last = losses[:, -max(losses.shape[1] // 10, 1) :].mean(axis=1)  # one batch's loss is noisy
        rows = [
            {"clusters": len(np.unique(own[own >= 0])), "loss": float(loss), "stability": None} | self._scores(own)
            for own, loss in zip(answers, [last.mean(), *last], strict=True)
        ]
        if self.labels:
            rows = [row | dict.fromkeys(VOTES) for row in rows]
            orders = (match_members(probabilities), self._match_labels(probabilities))
            votes = (vote(probabilities, order).argmax(axis=1) for order in orders for vote in (soft_vote, hard_vote))
            for name, voted in zip(VOTES, votes, strict=True):
                rows[0][name] = self._scores(np.where(groups < 0, -1, voted))["accuracy"]
        return Outcome(answers, rows)

    def _scores(self, groups: Ints) -> Row:
        if not self.labels:
            return {}
        everyone = np.full(len(self.labels), -1)
        everyone[self.usable] = by_first_appearance(groups)
        key = blake2b(everyone.data).digest()
        if key not in self._known:  # many answers agree
            self._known[key] = score_clusters(self.labels, name_groups(everyone, np.arange(everyone.max() + 1)))
        return self._known[key]

    def _match_labels(self, probabilities: Floats) -> Ints:
        """The research codes' column orders [members, K]. They need the labels, so their vote is only ever a score."""
        assert self.labels
        count, labels = probabilities.shape[2], [self.labels[row] for row in self.usable]
        numbers = {label: number for number, (label, _) in enumerate(Counter(filter(None, labels)).most_common(count))}
        truth = one_hot(np.array([numbers.get(label or "", -1) for label in labels]), count)
        tables = truth.T @ one_hot(probabilities.argmax(axis=2), count)
        return np.array([linear_sum_assignment(table, maximize=True)[1] for table in tables])


def stable_rows(outcomes: list[Outcome], first_seed: int) -> list[Row]:
    """The rows of one setting. An answer's stability is its mean ARI with the ensembles of the other seeds."""
    votes, table = np.array([outcome.groups[0] for outcome in outcomes]), []
    for place, outcome in enumerate(outcomes):
        others = np.delete(votes, place, axis=0)
        for member, (groups, row) in enumerate(zip(*outcome, strict=True)):
            stability = float(adjusted_rand_indices(groups, others).mean()) if len(others) else None
            who = {"seed": first_seed + place, "kind": "member" if member else "ensemble", "member": member or None}
            table.append(who | _rounded(row | {"stability": stability}))
    return table


def spread_rows(table: list[Row]) -> list[Row]:
    """The spread of each measure over the ensembles of one setting, and over all their members."""
    spread = []
    for kind in ("ensemble", "member"):
        for measure in MEASURES + VOTES:
            if values := [row[measure] for row in table if row["kind"] == kind and row.get(measure) is not None]:
                deviation = stdev(values) if len(values) > 1 else None
                figures = {"mean": fmean(values), "sd": deviation, "min": min(values), "max": max(values)}
                spread.append({"kind": kind, "measure": measure, "count": len(values)} | _rounded(figures))
    return spread


def _rounded(row: Row) -> Row:
    return {name: round(value, 4) if isinstance(value, float) else value for name, value in row.items()}
