"""What `cluster`, `sweep` and `predict` share: the records that can be compared."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.errors import DataError
from cgrjax.results import UNASSIGNED, Assignments, name_groups
from cgrjax.sequences import Codes, Sequences, merge_repeats, why_unusable

UNLIKE = "unlike any cluster: an outlier, a contaminant or a short fragment"


class Usable:
    """The n records that can be compared, and the way back from them to every input."""

    def __init__(self, sequences: Sequences) -> None:
        self.sequences, self.notes = sequences, [why_unusable(codes) for codes in sequences.codes]
        self.rows = [row for row, note in enumerate(self.notes) if not note]
        self.ids = [sequences.ids[row] for row in self.rows]
        self.codes = [sequences.codes[row] for row in self.rows]

    def distinct(self, num_clusters: int) -> tuple[list[Codes], Ints]:
        """As `merge_repeats`, if that leaves enough for so many clusters."""
        if not self.codes:
            raise DataError(f"no sequence can be used; the first, {self.sequences.ids[0]!r}: {self.notes[0]}")
        distinct, places = merge_repeats(self.codes)
        if num_clusters > len(distinct):
            raise DataError(f"cannot make {num_clusters} clusters from {len(distinct)} distinct usable sequences")
        return distinct, places

    def spread(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """Values [n, ...] become [inputs, ...]."""
        spread = np.full((len(self.notes), *values.shape[1:]), missing, values.dtype)
        spread[self.rows] = values
        return spread

    def assign(self, groups: Ints, confidence: NDArray[Any], numbers: Ints, names: Sequence[str] = ()) -> Assignments:
        """From the group [n] of each usable record, and each group's number [K] and known name [K]."""
        answers = name_groups(self.spread(groups, -1), numbers)
        notes = [note or UNLIKE * (answer == UNASSIGNED) for note, answer in zip(self.notes, answers, strict=True)]
        named = [names[group] if group >= 0 else "" for group in self.spread(groups, -1).tolist()] if names else None
        return Assignments(self.sequences.ids, answers, self.spread(confidence, 0), notes, cluster_names=named)
