"""Strains as allele frequencies, and the rules for a row that is mostly missing, or unlike the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.jobs.strains.alignment import MISSING, UNRELATED, Alignment, compare, pack, well_covered
from cgrjax.jobs.strains.alleles import SURPRISE, Alleles, Sample, States, frequencies
from cgrjax.sequences import Codes

STRAY_ROWS, STRAY_COLUMNS = 256, 1024
SLACK = 5
"""Mutations that a new row may have, even if its strain's known rows have none."""
UNDECIDED = 0.55
DECISIVE = -3 * np.log(SURPRISE)
"""The margin of three telling bases. A part of a genome that has fewer is not placed with full confidence."""


def backbone(counts: NDArray[np.int32]) -> Codes:
    """The commonest base of each well covered column, and MISSING elsewhere. Rows are measured against it."""
    return np.where(well_covered(counts), counts[:4].argmax(axis=0), MISSING).astype(np.uint8)


class Screening(NamedTuple):
    """The rows against a backbone. Each is [rows]."""

    shares: Floats
    """Of the backbone's columns, those in which the row has a base."""
    unrelated: NDArray[np.bool_]

    @classmethod
    def of(cls, alignment: Alignment, backbone: Codes) -> "Screening":
        differing, compared = alignment.compare_to(np.arange(len(alignment)), pack(backbone))
        return cls(compared / max((backbone != MISSING).sum(), 1), differing > UNRELATED * compared)

    @property
    def whole(self) -> NDArray[np.bool_]:
        return self.shares >= 0.5

    def extent(self, row: int) -> str:
        return f"bases in {int(100 * self.shares[row])} % of the columns"


def find_strays(alignment: Alignment, suspects: Ints, others: Ints, typical: Codes) -> Ints:
    """Those of the suspect rows that are related to no other row, as far as samples of rows and columns show."""
    columns = np.flatnonzero(typical != MISSING)
    columns = columns[:: -(-len(columns) // STRAY_COLUMNS)]
    planes = pack(alignment.codes(suspects, columns))
    alone = np.ones(len(suspects), bool)
    for among_suspects in (False, True):  # the second round finds the kin of a rare lineage
        rows = (suspects[alone] if among_suspects else others)[:STRAY_ROWS]
        for row, other in zip(rows, pack(alignment.codes(rows, columns)), strict=True):
            differing, compared = compare(planes[alone], other)
            alone[alone] = (differing >= UNRELATED * compared) | (suspects[alone] == row)
    return suspects[alone]


class Placement(NamedTuple):
    groups: Ints
    confidence: Floats
    notes: list[str]
    far: NDArray[np.bool_]
    """Whether the row is unlike the rows that its strain was made from."""


class Profiles(NamedTuple):
    alleles: Alleles
    frequencies: Floats
    """[strains, alleles]"""
    consensus: Codes
    """[strains, columns]"""
    limits: Floats
    """[strains]: the share of its bases in which a row may differ from the consensus."""
    backbone: Codes

    @classmethod
    def fit(
        cls, sample: Sample, groups: Ints, weights: Floats | None, consensus: Codes, typical: Codes
    ) -> tuple["Profiles", Placement]:
        """The profiles, and how well the sample's own rows fit theirs.

        A strain's limit is twice the distance that 95 % of its rows keep to, or 95 % of all rows.
        """
        differing, compared = distances = _from_consensus(sample.alignment, sample.rows, groups, consensus)
        shares = differing / np.maximum(compared, 1)
        radii = [np.quantile(shares[groups == group], 0.95) for group in range(len(consensus))]
        limits = 2 * np.maximum(radii, np.quantile(shares, 0.95)) + SLACK / np.median(compared)
        centres = frequencies(sample.states, groups, weights)
        profiles = cls(sample.alleles, centres, consensus, limits.clip(max=UNRELATED), typical)
        return profiles, profiles._judge(groups, sample.alleles.misfits(sample.states, centres), distances)

    def place(self, alignment: Alignment, rows: Ints, *, partial: bool = False) -> Placement:
        """Put each row in its nearest strain. A `partial` one is judged by what its own stretch can show."""
        states = self.alleles.states(alignment, rows)
        misfits = self.alleles.misfits(states, self.frequencies)
        groups = misfits.argmin(axis=1)
        distances = _from_consensus(alignment, rows, groups, self.consensus)
        return self._judge(groups, misfits, distances, states if partial else None)

    def _judge(
        self, groups: Ints, misfits: Floats, distances: NDArray[np.int32], parts: States | None = None
    ) -> Placement:
        """Confidence is 1 for a row as clear of the next best strain as its strain's rows are, and 1/2 in a tie."""
        rows = np.arange(len(groups))
        differing, compared = distances
        own = misfits[rows, groups]
        misfits[rows, groups] = np.inf
        rivals = misfits.argmin(axis=1)
        if_known, if_carried = self.alleles.misfit_terms(self.frequencies)
        expected = if_known.sum(axis=0) + self.frequencies @ if_carried
        usual_margins = expected[groups, rivals] - expected[groups, groups]
        allowed = self.limits[groups] * compared
        if parts is not None:
            usual_margins = np.minimum(usual_margins, self._margins_where_read(parts, groups, rivals).clip(DECISIVE))
            allowed += SLACK
        margins = (misfits.min(axis=1) - own) / usual_margins.clip(min=1e-6)
        confidence = (1 + margins.clip(-1, 1)) / 2
        far = differing > allowed
        notes = [""] * len(rows)
        for row in np.flatnonzero(confidence < UNDECIDED):
            notes[row] = f"fits strain {rivals[row] + 1} as well"
        for row in np.flatnonzero(far):
            notes[row] = f"unlike any strain: {differing[row]:,} differences from strain {groups[row] + 1}"
        return Placement(groups, np.where(far, 0, confidence), notes, far)

    def _margins_where_read(self, states: States, groups: Ints, rivals: Ints) -> Floats:
        """[rows]: how clear of its rival a usual row of the same strain stands, in the columns that this one has."""
        if_known, if_carried = self.alleles.misfit_terms(self.frequencies)
        margins = np.zeros(len(groups))
        for row, (group, rival) in enumerate(zip(groups, rivals, strict=True)):
            terms = if_known[:, [rival, group]] + self.frequencies[group, :, None] * if_carried[:, [rival, group]]
            margins[row] = np.subtract(*terms[states[row] >= 0].sum(axis=0))
        return margins


def _from_consensus(alignment: Alignment, rows: Ints, groups: Ints, consensus: Codes) -> NDArray[np.int32]:
    """`compare` for each row and its strain's consensus: [2, rows]."""
    result = np.zeros((2, len(rows)), np.int32)
    for group in np.unique(groups):
        result[:, groups == group] = alignment.compare_to(rows[groups == group], pack(consensus[group]))
    return result
