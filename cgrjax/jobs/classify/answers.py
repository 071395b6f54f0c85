"""From verdicts to answers: a label, the lowest rank that is certain, or a reason for giving none."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.configs.classify import ClassifyMethod
from cgrjax.jobs.classify.confidence import Verdicts
from cgrjax.results import UNASSIGNED


class Taxonomy(NamedTuple):
    ranks: list[str]
    """From the labels upwards."""
    lineages: list[list[str]]
    """[classes][ranks], with "" where a rank is not known."""

    @classmethod
    def of(cls, labels: Sequence[str], ancestors: Mapping[str, Mapping[str, str]]) -> "Taxonomy":
        """From each class's label, and {rank: {label: ancestor}}."""
        lineages = [[label, *(rank.get(label, "") for rank in ancestors.values())] for label in labels]
        return cls(["label", *ancestors], lineages)

    def numbers(self) -> Ints:
        """[classes, ranks]. Namesakes in different lineages differ, and an unknown rank repeats the one below."""
        numbers: dict[tuple[str, ...], int] = {}

        def number(lineage: list[str], rank: int) -> int:
            named = max(r for r in range(rank + 1) if lineage[r])
            return numbers.setdefault(tuple(lineage[named:]), len(numbers))

        return np.array([[number(lineage, rank) for rank in range(len(lineage))] for lineage in self.lineages])


class Answer(NamedTuple):
    name: str
    confidence: float
    note: str
    rank: int = -1
    """0 for a label, more for an ancestor, and -1 for no answer."""
    best: int = -1
    """The likeliest class, however unlikely; -1 for a foreign or unusable sequence."""
    best_confidence: float = 0.0


def give_answers(verdicts: Verdicts, taxonomy: Taxonomy, config: ClassifyMethod) -> list[Answer]:
    def answer(
        best: int, rival: int, confidence: list[float], membership: float, outside: bool, familiar: bool
    ) -> Answer:
        if not familiar:
            return Answer(UNASSIGNED, 0.0, "unlike every reference")
        lineage = taxonomy.lineages[best]
        ranks = [rank for rank, name in enumerate(lineage) if name]
        needed = max(config.certain, config.abstain_below) if len(ranks) > 1 else config.abstain_below
        if outside and config.certain > 0:
            ranks.remove(0)
        rank = next((rank for rank in ranks if confidence[rank] >= needed), -1)
        notes = []
        if rank > 0:
            notes.append(f"{taxonomy.ranks[rank]} only")
        elif rank < 0 or confidence[0] < config.certain:
            notes.append("uncertain")
        if rank != 0:
            notes.append(f"best guess is {lineage[0]} ({confidence[0]:.2f})")
        elif notes and rival >= 0:
            notes.append(f"next best is {taxonomy.lineages[rival][0]}")
        if membership < config.certain:
            notes.append("the references may lack its taxon")
        if rank < 0:
            return Answer(UNASSIGNED, 0.0, "; ".join(notes), rank, best, confidence[0])
        return Answer(lineage[rank], confidence[rank], "; ".join(notes), rank, best, confidence[0])

    return list(map(answer, *(values.tolist() for values in verdicts)))
