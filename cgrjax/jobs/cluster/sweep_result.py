"""What `cgrjax sweep` returns: each answer's scores, and their spread over the seeds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.ensemble.vote import best_matching, hard_vote, match_members, soft_vote
from cgrjax.maths.groups import by_first_appearance, one_hot
from cgrjax.results import Assignments, Result, Row, Table, Tables, name_groups
from cgrjax.scores import score_clusters

MEASURES = ("loss", "stability", "accuracy", "ami", "ari")
VOTES = ("soft_vote", "hard_vote", "label_matched_soft_vote", "label_matched_hard_vote")


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """The result of `cgrjax.sweep`. `pandas.DataFrame` takes either table as it is."""

    command = "sweep"
    main_table = "sweep"

    rows: list[Row]
    """One for each ensemble and each member."""
    spread: list[Row]
    """One for each setting, kind and measure."""
    chosen: Row
    """The setting and the seed of `assignments`: the most typical ensemble of the most stable setting."""
    assignments: Assignments

    def all_tables(self) -> Tables:
        tables = {"sweep": Table.of(self.rows).rounded(), "spread": Table.of(self.spread).rounded()}
        return self.assignments.all_tables() | tables

    def __str__(self) -> str:
        lines: dict[str, list[str]] = {}
        for row in self.spread:
            if row["kind"] == "ensemble" and row["measure"] in ("stability", "accuracy"):
                names = list(row)[: list(row).index("kind")]
                line = lines.setdefault(", ".join(f"{name} {row[name]:g}" for name in names), [])
                line.append(f"{row['measure']} {row['mean']:.3f} ({row['min']:.3f} to {row['max']:.3f})")
        summary = [f"{setting}: {', '.join(figures)}" for setting, figures in lines.items()]
        summary.append(f"Setting {self.chosen['setting']} with seed {self.chosen['seed']} puts {self.assignments}")
        return "\n".join(summary)

    def __repr__(self) -> str:
        return f"<sweep of {sum(row['kind'] == 'ensemble' for row in self.rows)} ensembles>"


class Outcome(NamedTuple):
    """The answers of one ensemble, and then of each of its members."""

    groups: Ints
    """[1 + members, n]"""
    rows: list[Row]


class Scorer:
    """Holds the labels, if any, of all inputs. The n usable ones are at `usable`."""

    def __init__(self, labels: Sequence[str | None] | None, usable: list[int]) -> None:
        self.labels = labels
        self.usable = usable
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
        count = probabilities.shape[2]
        labels = [self.labels[row] for row in self.usable]
        numbers = {label: number for number, (label, _) in enumerate(Counter(filter(None, labels)).most_common(count))}
        truth = one_hot(np.array([numbers.get(label or "", -1) for label in labels]), count)
        tables = truth.T @ one_hot(probabilities.argmax(axis=2), count)
        return np.array([best_matching(table)[1] for table in tables])


def stable_rows(outcomes: list[Outcome], first_seed: int) -> list[Row]:
    """The rows of one setting. An answer's stability is its mean ARI with the ensembles of the other seeds."""
    votes = np.array([outcome.groups[0] for outcome in outcomes])
    table = []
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


def adjusted_rand_indices(groups: Ints, others: Ints) -> Floats:
    """The ARI [m] of one answer [n] with each of others [m, n]. Group -1 counts as a group.

    Two answers that put everything in one cluster get 0, not 1: a collapsed ensemble must not look stable.
    scikit-learn takes one pair a call, which for 32 seeds of 830 sequences is 300 times slower.
    """
    side = max(groups.max(), others.max()) + 2
    cells = (np.arange(len(others))[:, None] * side + others + 1) * side + groups + 1
    tables = np.bincount(cells.ravel(), minlength=len(others) * side**2).reshape(-1, side, side).astype(float)

    def pairs(sizes: Floats) -> Floats:
        return (sizes * (sizes - 1)).reshape(len(others), -1).sum(axis=1)

    first = pairs(tables.sum(axis=1))
    second = pairs(tables.sum(axis=2))
    chance = first * second / max(len(groups) * (len(groups) - 1), 1)
    room = (first + second) / 2 - chance
    return np.divide(pairs(tables) - chance, room, out=np.zeros(len(others)), where=room > 0)
