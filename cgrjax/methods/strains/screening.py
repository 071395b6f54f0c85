"""Rows that cannot be used: those that are mostly missing, and those that line up with no other."""

import numpy as np
from numpy.typing import NDArray

from cgrjax.alignment import MISSING, Alignment, compare, pack, well_covered
from cgrjax.arrays import Ints
from cgrjax.sequences import Codes

UNRELATED = 0.5
"""Rows that differ in more than this share of their columns are not aligned. Random ones differ in three quarters."""
STRAY_WITNESSES, STRAY_COLUMNS = 256, 1024


def backbone(counts: NDArray[np.int32]) -> Codes:
    """The commonest base of each well covered column, and MISSING elsewhere. Rows are measured against it."""
    return np.where(well_covered(counts), counts[:4].argmax(axis=0), MISSING).astype(np.uint8)


def screen(alignment: Alignment, typical: Codes) -> tuple[list[str], NDArray[np.bool_]]:
    """Against a backbone: the note for each row that is mostly missing, and whether a row looks unrelated."""
    differing, compared = alignment.compare_to(np.arange(len(alignment)), pack(typical))
    shares = compared / max((typical != MISSING).sum(), 1)
    notes = [
        f"mostly missing: bases in {int(100 * share)} % of the columns" * (share < 0.5) for share in shares.tolist()
    ]
    return notes, differing > UNRELATED * compared


def find_strays(alignment: Alignment, suspects: Ints, others: Ints, typical: Codes) -> Ints:
    """Those of the suspect rows that are related to no other row, as far as samples of rows and columns show."""
    columns = np.flatnonzero(typical != MISSING)
    columns = columns[:: -(-len(columns) // STRAY_COLUMNS)]
    planes, alone = pack(alignment.codes(suspects, columns)), np.ones(len(suspects), bool)
    for witnesses in (others, None):  # the second round finds the kin of a rare lineage
        rows = (suspects[alone] if witnesses is None else witnesses)[:STRAY_WITNESSES]
        for row, witness in zip(rows, pack(alignment.codes(rows, columns)), strict=True):
            differing, compared = compare(planes[alone], witness)
            alone[alone] = (differing >= UNRELATED * compared) | (suspects[alone] == row)
    return suspects[alone]
