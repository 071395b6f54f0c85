"""Each strain's consensus, and the mutations that set it apart."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.jobs.strains.alignment import GAP, LETTERS, MISSING, decode_row
from cgrjax.jobs.strains.alleles import Sample
from cgrjax.jobs.strains.result import Mutation
from cgrjax.sequences import Codes

DEFINING_SHARE = 0.75


class Consensus(NamedTuple):
    """Each is [columns] for one set of rows, and [strains, columns] for all."""

    codes: Codes
    """The commonest base; a gap where gaps outnumber bases; MISSING where there is neither."""
    carriers: NDArray[np.int32]
    witnesses: NDArray[np.int32]
    """The rows that have a base there, or for a gap either."""


def call_consensus(counts: NDArray[np.int32]) -> Consensus:
    """From counts [6, columns]. Ties go to the first of A, C, G, T."""
    bases, gaps = counts[:4].sum(axis=0, dtype=np.int32), counts[GAP]
    codes = np.where(gaps > bases, GAP, np.where(bases, counts[:4].argmax(axis=0), MISSING)).astype(np.uint8)
    return Consensus(codes, np.where(gaps > bases, gaps, counts[:4].max(axis=0)), bases + gaps * (gaps > bases))


def call_strains(sample: Sample, groups: Ints) -> Consensus:
    calls, rest = [], sample.counts.copy()
    for group in range(1, groups.max() + 1):
        counts = sample.alignment.count(sample.rows[groups == group])
        calls.append(call_consensus(counts))
        rest -= counts  # so the first strain, the largest, need not be counted
    return Consensus(*map(np.stack, zip(call_consensus(rest), *calls, strict=True)))


def common_ground(consensus: Codes) -> Codes:
    """What most strains [strains, columns] have in each column, as a stand-in for their ancestor.

    Each strain has one vote, so a large one does not lose its mutations to the baseline. Ties go to the first.
    """
    votes = np.zeros((6, consensus.shape[1]))
    for place, codes in enumerate(consensus):
        votes[codes, np.arange(len(codes))] += (1 + 1e-6 / (place + 1)) * np.where(codes == MISSING, 1e-6, 1)
    return votes.argmax(axis=0).astype(np.uint8)


def list_mutations(
    sample: Sample, groups: Ints, consensus: Consensus, baseline: Codes, positions: Ints
) -> list[Mutation]:
    """Where each strain's consensus differs from `baseline` [columns], whose columns have these positions."""
    changes = [list(name_changes(baseline, codes, positions)) for codes in consensus.codes]
    strains_with = Counter(name for found in changes for name, _ in found)
    bases, sizes, mutations = sample.counts[:4].sum(axis=0), np.bincount(groups), []
    for group, found in enumerate(changes):
        for name, column in found:
            code, carriers, witnesses = (int(values[group, column]) for values in consensus)
            all_carriers = int(sample.counts[code, column])
            others = int(bases[column]) + all_carriers * (code == GAP) - witnesses
            shares = round(carriers / witnesses, 4), round((all_carriers - carriers) / max(others, 1), 4)
            defining = strains_with[name] == 1 and shares[0] >= DEFINING_SHARE and 2 * witnesses >= sizes[group]
            mutations.append(Mutation(group + 1, name, int(positions[column]), column + 1, *shares, bool(defining)))
    return mutations


def name_changes(baseline: Codes, codes: Codes, positions: Ints) -> Iterator[tuple[str, int]]:
    """The name and first column of each change. Gaps at either end are unread, not deleted.

    >>> from cgrjax.jobs.strains.alignment import encode_row
    >>> baseline = encode_row(b"ACGTAC--GTA")
    >>> list(name_changes(baseline, encode_row(b"-TG--CGAGNA"), np.cumsum(baseline != GAP)))
    [('C2T', 1), ('del4-5', 3), ('ins6:GA', 6)]
    """
    columns, both = np.flatnonzero((baseline != GAP) | (codes != GAP)), np.flatnonzero((baseline < 4) & (codes < 4))
    columns = columns[(columns >= both.min(initial=len(codes))) & (columns <= both.max(initial=-1))]
    old, new = baseline[columns], codes[columns]
    kinds = np.select([(old == MISSING) | (new == MISSING), new == GAP, old == GAP, old != new], [0, 1, 2, 3])
    for (kind, _), run in groupby(enumerate(np.flatnonzero(kinds)), lambda pair: (kinds[pair[1]], pair[1] - pair[0])):
        span = columns[[place for _, place in run]].tolist()
        first, last = positions[span[0]], positions[span[-1]]
        if kind == 1:
            yield f"del{first}" + f"-{last}" * (len(span) > 1), span[0]
        elif kind == 2:
            yield f"ins{positions[span[0] - 1]}:{decode_row(codes[span])}", span[0]
        else:
            yield from ((f"{LETTERS[baseline[c]]}{positions[c]}{LETTERS[codes[c]]}", c) for c in span)
