"""Rows as the minor alleles that they carry, and strains as the frequencies of those alleles."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.jobs.strains.alignment import Alignment, blocks, well_covered
from cgrjax.maths.groups import list_groups
from cgrjax.sequences import Codes

States = NDArray[np.int8]
"""[rows, alleles]: 1 where the row carries the allele, 0 where it has another base, and -1 where it has none."""

MIN_ALLELES = 2048
MAX_CELLS, MAX_SHARED_CELLS = 1 << 22, 1 << 24
"""Rows times alleles. Shared ones get more room: the rarest of them are all that tells small strains apart."""
SURPRISE = 0.002
"""The chance of a base that none of a strain's rows has."""
PRIVATE_WEIGHT = 0.1
"""An allele that one row has says nothing of kinship, and is often an error. It only sets a far outlier apart."""


class Alleles(NamedTuple):
    columns: Ints
    bases: Codes
    weights: Floats

    @classmethod
    def choose(cls, counts: NDArray[np.int32]) -> "Alleles":
        """The minor alleles of the well covered columns, from counts [6, columns]; the commonest if they are many."""
        minor = counts[:4] * well_covered(counts)
        minor[minor.argmax(axis=0), np.arange(minor.shape[1])] = 0
        columns, bases = np.nonzero(minor.T)
        carriers = minor[bases, columns]
        rows = int(counts[:, 0].sum())
        most = max(MIN_ALLELES, MAX_CELLS // rows, min(MAX_SHARED_CELLS // rows, int((carriers > 1).sum())))
        kept = np.sort(np.argsort(-carriers, kind="stable")[:most])
        weights = np.where(carriers[kept] > 1, 1, PRIVATE_WEIGHT)
        return cls(columns[kept], bases[kept].astype(np.uint8), weights.astype(np.float32))

    def states(self, alignment: Alignment, rows: Ints) -> States:
        codes = (alignment.codes(block, self.columns) for block in blocks(rows, len(self.columns)))
        return np.concatenate([(part == self.bases).view(np.int8) - (part > 3) for part in codes])

    def misfit_terms(self, centres: Floats) -> tuple[Floats, Floats]:
        """[alleles, centres]: what having a base adds to a row's misfit, and what carrying the allele adds to that."""
        chances = centres.clip(SURPRISE, 1 - SURPRISE)
        return (-self.weights * np.log1p(-chances)).T, (self.weights * np.log(1 / chances - 1)).T

    def misfits(self, states: States, centres: Floats) -> Floats:
        """[rows, centres]: minus the log-likelihood of a row's bases, under frequencies [centres, alleles]."""
        if_known, if_carried = self.misfit_terms(centres)
        parts = blocks(states, len(self.columns))
        return np.concatenate([np.float32(s >= 0) @ if_known + np.float32(s > 0) @ if_carried for s in parts])


@dataclass(frozen=True)
class Sample:
    """What a method is given: the usable rows, in the order of their content."""

    alignment: Alignment
    rows: Ints
    counts: NDArray[np.int32]
    """[6, columns]"""
    alleles: Alleles
    states: States


class Fit(NamedTuple):
    """A method's answer."""

    groups: Ints
    """[rows], from 0."""
    columns: Ints
    """The columns that it used."""
    curve: Floats
    """The evidence for the count: the cost of making do with 1, 2, ... clusters."""
    embedding: Floats | None = None
    """[rows, axes]"""
    min_entropy: float | None = None
    weights: Floats | None = None
    """[rows]: what each row counts for in its strain's frequencies."""


def tally(states: States, groups: Ints, weights: Floats | None = None) -> Floats:
    """[2, groups, alleles]: the rows of a group that carry the allele, and that have a base there; or their weights."""
    weights = np.ones(len(groups), np.float32) if weights is None else weights.astype(np.float32)
    sums = np.zeros((2, groups.max() + 1, states.shape[1]))
    for members in list_groups(groups):
        for rows in blocks(members, states.shape[1]):
            part = states[rows]
            sums[:, groups[rows[0]]] += [weights[rows] @ np.float32(mask) for mask in (part > 0, part >= 0)]
    return sums


def frequencies(states: States, groups: Ints, weights: Floats | None = None) -> Floats:
    """[groups, alleles]. Where a whole group has no base, the frequency among all rows stands in."""
    carried, known = tally(states, groups, weights)
    overall = carried.sum(axis=0) / known.sum(axis=0)
    return np.where(known, carried / np.maximum(known, 1e-9), overall).astype(np.float32)
