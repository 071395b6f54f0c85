"""What `train`, `crossval` and `regions` share: reading labelled references, and scoring the answers for them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.errors import DataError, require
from cgrjax.io.labels import LabelSource, has_labels, read_labels_and_table
from cgrjax.io.lineages import read_lineages
from cgrjax.io.records import Inputs
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.classify.answers import Answer, Taxonomy
from cgrjax.jobs.classify.result import Evaluation, calibration_bins, calibration_error
from cgrjax.results import UNASSIGNED, Assignments, Table, Tables
from cgrjax.runtime import log
from cgrjax.sequences import Codes, Sequences, why_unusable


class References(NamedTuple):
    sequences: Sequences
    """Every input."""
    answers: list[Answer]
    """For every input, why it is no reference; the note is empty for one that is."""
    rows: list[int]
    """The inputs that are usable and labelled. `codes` and `classes` cover only these."""
    codes: list[Codes]
    classes: Ints
    taxonomy: Taxonomy


def read_references(
    inputs: Inputs | Sequences, labels: LabelSource, lineage: Sequence[str] | None, *, per_file: bool
) -> References:
    require(has_labels(labels), "this needs labels: give --labels TABLE or --labels-from")
    sequences = read_sequences(inputs, per_file=per_file)
    found, table = read_labels_and_table(labels, sequences)
    given = [None if label == UNASSIGNED else label for label in found or []]
    notes = [
        why_unusable(codes) or "no label" * (not label) for codes, label in zip(sequences.codes, given, strict=True)
    ]
    rows = [row for row, note in enumerate(notes) if not note]
    known = {sequences.ids[row]: str(given[row]) for row in rows}
    numbers = {name: number for number, name in enumerate(sorted(set(known.values())))}
    if len(numbers) < 2:
        raise DataError(f"a classifier needs two or more labels, and the usable sequences have {len(numbers)}")
    if lost := sorted({label for label in given if label} - numbers.keys()):
        log.info(f"{len(lost):,} labels, such as {lost[0]!r}, have no usable sequence and are left out.")
    return References(
        sequences,
        [Answer(UNASSIGNED, 0.0, note) for note in notes],
        rows,
        [sequences.codes[row] for row in rows],
        np.array([numbers[label] for label in known.values()]),
        Taxonomy.of(list(numbers), read_lineages(table, known, lineage)),
    )


def find_copies(sequences: Sequence[Codes], classes: Ints) -> Ints:
    """The groups [n] of near copies, which are held out together."""
    from cgrjax.jobs.classify.copies import group_copies  # naming genomes needs no Numba

    copies = group_copies(sequences, classes)
    if number := count_copies(copies):
        log.info(
            f"{number:,} of {len(copies):,} references are copies or near copies of another, and are held out with it."
        )
    return copies


def check_groups(groups: Ints, num_folds: int, what: str = "labelled sequences, counting near copies as one") -> None:
    """Each fold needs one of the groups [n]."""
    if (count := groups.max() + 1) < num_folds:
        raise DataError(f"cannot make {num_folds} folds from {count} {what}")


def count_copies(copies: Ints) -> int:
    """How many references there are beyond one for each group."""
    return len(copies) - len(np.unique(copies))


def as_assignments(ids: list[str], answers: Sequence[Answer]) -> Assignments:
    names, notes = [answer.name for answer in answers], [answer.note for answer in answers]
    return Assignments(ids, names, np.array([answer.confidence for answer in answers]), notes, "label")


def evaluate(references: References, answers: Sequence[Answer], copies: Ints) -> Evaluation:
    """Score held-out answers, one for each reference. `references.answers` stand for the other inputs."""
    taxonomy, classes = references.taxonomy, references.classes
    ranks, best, confidence = (np.array([getattr(a, n) for a in answers]) for n in ("rank", "best", "best_confidence"))
    guessed, taxa = best >= 0, taxonomy.numbers()
    right = best == classes
    scores = {"accuracy": float((right & (ranks == 0)).mean())}
    if len(taxonomy.ranks) > 1:
        scores["best guess"] = float(right.mean())
        scores["right at a higher rank"] = float(((ranks > 0) & (taxa[best, ranks] == taxa[classes, ranks])).mean())
    scores["unassigned"] = float((ranks < 0).mean())
    scores["calibration error"] = calibration_error(confidence[guessed], right[guessed])
    pairs = Counter((taxonomy.lineages[own][0], answer.name) for own, answer in zip(classes, answers, strict=True))
    bins = calibration_bins(confidence[guessed], right[guessed])
    tables: Tables = {
        "confusion": Table(("label", "answer", "count"), [(*pair, n) for pair, n in sorted(pairs.items())]),
        "calibration": Table(("from", "count", "confidence", "accuracy"), bins).rounded(),
    }
    every = list(references.answers)
    for row, answer in zip(references.rows, answers, strict=True):
        every[row] = answer
    result = Evaluation(**vars(as_assignments(references.sequences.ids, every)))
    return replace(result, scores=scores, tables=tables, num_copies=count_copies(copies))
