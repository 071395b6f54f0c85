"""From verdicts to answers: the lowest rank that is certain, its name, a note, and the tables of lineages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.classify import ClassifyMethod
from cgrjax.io.lineages import Lineage, Lineages, lowest_name, write_lineage
from cgrjax.jobs.classify.confidence import Verdicts
from cgrjax.results import UNASSIGNED, Assignments, Table, Tables


@dataclass(frozen=True)
class Taxonomy:
    """The classes of a model. Each is a whole lineage, which may end above the lowest rank."""

    ranks: list[str]
    """From the lowest upwards."""
    lineages: list[list[str]]
    """[classes][ranks], with "" where a rank has no name."""

    @classmethod
    def of(cls, ranks: Sequence[str], paths: Sequence[Lineage]) -> tuple["Taxonomy", Ints]:
        """From the lineages of n references, which run downwards. Also the class [n] of each."""
        # Some databases write underscores for spaces, and the same references should give the same model.
        distinct = sorted(set(paths), key=lambda path: ([name.replace("_", " ") for name in path[::-1]], path))
        numbers = {path: number for number, path in enumerate(distinct)}
        taxonomy = cls(list(ranks[::-1]), [list(path[::-1]) for path in distinct])
        return taxonomy, np.array([numbers[path] for path in paths])

    @cached_property
    def labels(self) -> list[str]:
        """A different name for each class."""
        paths: list[Lineage | None] = [tuple(lineage[::-1]) for lineage in self.lineages]
        return list(map(str, Lineages(tuple(self.ranks[::-1]), paths).labels()))

    @cached_property
    def named(self) -> NDArray[np.bool_]:
        """[classes, ranks]."""
        return np.array([list(map(bool, lineage)) for lineage in self.lineages])

    @cached_property
    def lowest(self) -> Ints:
        """The lowest rank [classes] that has a name."""
        return self.named.argmax(axis=1)

    @cached_property
    def taxa(self) -> Ints:
        """A number [classes, ranks] for each taxon. Namesakes differ, and an unnamed rank repeats the one below."""
        numbers: dict[tuple[str, ...], int] = {}
        rows = []
        for lineage in self.lineages:
            row: list[int] = []
            for rank, name in enumerate(lineage):
                row.append(numbers.setdefault(tuple(lineage[rank:]), len(numbers)) if name or not rank else row[-1])
            rows.append(row)
        return np.array(rows)


class Answers(NamedTuple):
    """For n queries."""

    verdicts: Verdicts
    ranks: Ints
    """[n]: the rank of the best class's lineage that is the answer, or -1 for none."""

    @property
    def confidence(self) -> Floats:
        at_rank = self.verdicts.confidence[np.arange(len(self.ranks)), self.ranks]
        return np.where(self.ranks >= 0, at_rank, 0)


def give_answers(verdicts: Verdicts, taxonomy: Taxonomy, config: ClassifyMethod) -> Answers:
    allowed = taxonomy.named[verdicts.best] & verdicts.familiar[:, None]
    can_fall_back = allowed[:, 1:].any(axis=1)
    needed = np.where(can_fall_back, max(config.certain, config.abstain_below), config.abstain_below)
    if config.certain > 0:
        allowed[:, 0] &= ~verdicts.outside
    allowed &= verdicts.confidence >= needed[:, None]
    return Answers(verdicts, np.where(allowed.any(axis=1), allowed.argmax(axis=1), -1))


def name_answers(answers: Answers, taxonomy: Taxonomy) -> list[str]:
    pairs = zip(answers.verdicts.best.tolist(), answers.ranks.tolist(), strict=True)
    return [taxonomy.lineages[best][rank] if rank >= 0 else UNASSIGNED for best, rank in pairs]


def explain_answers(answers: Answers, taxonomy: Taxonomy, certain: float) -> list[str]:
    """The note of each answer."""

    def name(number: int) -> str:
        return lowest_name(taxonomy.lineages[number][::-1])

    def explain(rank: int, best: int, rival: int, lowest: int, confidence: float, membership: float) -> str:
        notes = []
        if rank > 0:
            notes.append(f"{taxonomy.ranks[rank]} only")
        elif rank < 0 or confidence < certain:
            notes.append("uncertain")
        if rank != lowest:
            notes.append(f"best guess is {name(best)} ({confidence:.2f})")
        elif rank > 0:
            notes.append("its nearest references have no lower name")
        elif notes and rival >= 0:
            notes.append(f"next best is {name(rival)}")
        if membership < certain:
            notes.append("the references may lack its taxon")
        return "; ".join(notes)

    verdicts = answers.verdicts
    lowest = taxonomy.lowest[verdicts.best]
    confidence = verdicts.confidence[np.arange(len(lowest)), lowest]
    columns = answers.ranks, verdicts.best, verdicts.rivals, lowest, confidence, verdicts.membership
    notes = map(explain, *(column.tolist() for column in columns))
    return [note if known else "unlike every reference" for note, known in zip(notes, verdicts.familiar, strict=True)]


def as_assignments(
    ids: list[str], notes: Sequence[str], rows: Sequence[int], answers: Answers, taxonomy: Taxonomy, certain: float
) -> Assignments:
    """`answers` are for these rows of the input, and add to their notes. The other rows are unassigned."""
    result = Assignments(ids, [UNASSIGNED] * len(ids), np.zeros(len(ids)), list(notes), "label")
    result.confidence[list(rows)] = answers.confidence
    texts = name_answers(answers, taxonomy), explain_answers(answers, taxonomy, certain)
    for row, name, note in zip(rows, *texts, strict=True):
        result.answers[row] = name
        result.notes[row] = "; ".join(filter(None, [notes[row], note]))
    return result


def lineage_tables(ids: list[str], rows: Sequence[int], answers: Answers, taxonomy: Taxonomy) -> Tables:
    """The lineage of each answer, as QIIME 2 imports it and with a column for each rank. `answers` cover `rows`."""
    ranks = taxonomy.ranks[::-1]

    @cache
    def spell(best: int, rank: int) -> str:
        return write_lineage(ranks, taxonomy.lineages[best][rank:][::-1])

    taxa = [[name, "Unassigned", 0.0] for name in ids]
    by_rank = [[name, *["", None] * len(ranks)] for name in ids]
    confidences = np.round(answers.verdicts.confidence.astype(float), 4).tolist()
    for row, best, rank, confidence in zip(
        rows, answers.verdicts.best.tolist(), answers.ranks.tolist(), confidences, strict=True
    ):
        if rank >= 0:
            taxa[row][1:] = spell(best, rank), confidence[rank]
            for place, own in enumerate(reversed(range(rank, len(ranks)))):
                if name := taxonomy.lineages[best][own]:
                    by_rank[row][2 * place + 1 : 2 * place + 3] = name, confidence[own]
    tables = {"taxonomy": Table(("Feature ID", "Taxon", "Confidence"), taxa)}
    if len(ranks) > 1:
        header = [heading for rank in ranks for heading in (rank, f"{rank}_confidence")]
        tables["ranks"] = Table(("sequence_id", *header), by_rank)
    return tables
