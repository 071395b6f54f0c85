"""What `train`, `crossval` and `regions` share: labelled references, and the near copies among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.errors import DataError, require
from cgrjax.io.labels import LabelSource, has_labels, read_lineages
from cgrjax.io.lineages import lowest_name
from cgrjax.io.records import Inputs
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.classify.answers import Taxonomy
from cgrjax.results import UNASSIGNED
from cgrjax.runtime import log
from cgrjax.sequences import Codes, Sequences, why_unusable

NO_LABEL = "no label"


class References(NamedTuple):
    sequences: Sequences
    """Every input."""
    notes: list[str]
    """For every input, why it is no reference; empty for one that is."""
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
    lineages = read_lineages(labels, sequences, lineage)
    assert lineages
    paths = {row: path for row, path in enumerate(lineages.paths) if path and path[-1] != UNASSIGNED}
    notes = [why_unusable(codes) or ("" if row in paths else NO_LABEL) for row, codes in enumerate(sequences.codes)]
    rows = [row for row, note in enumerate(notes) if not note]
    kept = [paths[row] for row in rows]
    taxonomy, classes = Taxonomy.of(lineages.ranks, kept)
    if len(taxonomy.lineages) < 2:
        raise DataError(
            f"a classifier needs two or more labels, and the usable sequences have {len(taxonomy.lineages)}"
        )
    if lost := sorted(map(lowest_name, set(paths.values()) - set(kept))):
        log.info(f"{len(lost):,} labels, such as {lost[0]!r}, have no usable sequence and are left out.")
    return References(sequences, notes, rows, [sequences.codes[row] for row in rows], classes, taxonomy)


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
