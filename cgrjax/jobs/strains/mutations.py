"""Each strain's consensus, and the mutations that set it apart."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.jobs.strains.alignment import GAP, MISSING, decode_row, encode_row
from cgrjax.jobs.strains.alleles import Sample
from cgrjax.jobs.strains.amino_acids import Site, find_runs, name_deletion, name_effects
from cgrjax.jobs.strains.reference import Aligned, Reference
from cgrjax.jobs.strains.result import NO_REFERENCE, Mutation
from cgrjax.sequences import Codes

DEFINING_SHARE = 0.75


class Consensus(NamedTuple):
    """Each is [columns] for one set of rows, and [strains, columns] for all."""

    codes: Codes
    """The commonest base; a gap where gaps outnumber bases; MISSING where there is neither."""
    carriers: NDArray[np.int32]
    read: NDArray[np.int32]
    """The rows that have a base there, or for a gap either."""


def call_consensus(counts: NDArray[np.int32]) -> Consensus:
    """From counts [6, columns]. Ties go to the first of A, C, G, T."""
    bases = counts[:4].sum(axis=0, dtype=np.int32)
    gaps = counts[GAP]
    deleted = gaps > bases
    codes = np.where(deleted, GAP, np.where(bases, counts[:4].argmax(axis=0), MISSING)).astype(np.uint8)
    carriers = np.where(deleted, gaps, counts[:4].max(axis=0))
    return Consensus(codes, carriers, np.where(deleted, bases + gaps, bases))


def call_strains(sample: Sample, groups: Ints) -> Consensus:
    calls = []
    rest = sample.counts.copy()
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


class Change(NamedTuple):
    name: str
    column: int
    """Its first; for an insertion without columns, the one before it."""
    sites: list[Site]
    inserted: str = ""


def list_mutations(sample: Sample, groups: Ints, consensus: Consensus, aligned: Aligned) -> list[Mutation]:
    """Where each strain's consensus differs from the reference, or without one from what most strains have."""
    reference = aligned.reference
    baseline = reference.codes if reference else common_ground(consensus.codes)
    positions = number_columns(reference, len(baseline))
    insertions = _common_insertions(sample, groups, consensus, aligned, positions)
    found = []
    for group, codes in enumerate(consensus.codes):
        changes = list(name_changes(baseline, codes, positions))
        tallies = _count_carriers(sample, consensus, group, np.array([change.column for change in changes], np.intp))
        found.append(sorted([*zip(changes, tallies, strict=True), *insertions[group]], key=lambda pair: pair[0].column))
    strains_with = Counter(change.name for own in found for change, _ in own)
    sizes = np.bincount(groups).tolist()
    numbers = positions.tolist()
    against = reference.name if reference else NO_REFERENCE
    mutations = []
    for group, own in enumerate(found):
        effects = _name_amino_acids(reference, consensus.codes[group], [change for change, _ in own])
        for (change, (carriers, read, carriers_elsewhere, read_elsewhere)), effect in zip(own, effects, strict=True):
            frequency = round(carriers / read, 4)
            elsewhere = round(carriers_elsewhere / max(read_elsewhere, 1), 4)
            defining = strains_with[change.name] == 1 and frequency >= DEFINING_SHARE and 2 * read >= sizes[group]
            place = numbers[change.column], change.column + 1
            mutations.append(Mutation(group + 1, change.name, *place, frequency, elsewhere, defining, effect, against))
    return mutations


def number_columns(reference: Reference | None, width: int) -> Ints:
    """Each column's position in the reference, from 1; that of the base before it where the reference has a gap."""
    return np.cumsum(reference.codes != GAP) if reference else np.arange(width) + 1


def _count_carriers(sample: Sample, consensus: Consensus, group: int, columns: Ints) -> list[list[int]]:
    """For each column: the strain's rows that have its consensus, and that were read; then the same for other rows."""
    codes, carriers, read = (values[group, columns] for values in consensus)
    all_carriers = sample.counts[codes, columns]
    all_read = sample.counts[:4, columns].sum(axis=0) + np.where(codes == GAP, all_carriers, 0)
    return np.column_stack([carriers, read, all_carriers - carriers, all_read - read]).tolist()


def _common_insertions(
    sample: Sample, groups: Ints, consensus: Consensus, aligned: Aligned, positions: Ints
) -> list[list[tuple[Change, list[int]]]]:
    """For each strain, the insertions without columns that most of its rows have, counted as by `_count_carriers`.

    Insertions of one place and length count as one, and the commonest of them gives the name.
    """
    spellings: dict[tuple[int, int, int], Counter[str]] = defaultdict(Counter)
    all_carriers: Counter[tuple[int, int]] = Counter()
    for row, group in zip(sample.rows.tolist(), groups.tolist(), strict=True):
        for column, letters in aligned.insertions.get(row, ()):
            spellings[group, column, len(letters)][letters] += 1
            all_carriers[column, len(letters)] += 1
    found: list[list[tuple[Change, list[int]]]] = [[] for _ in consensus.codes]
    for (group, column, length), counts in spellings.items():
        carriers = counts.total()
        read = max(int(consensus.read[group, column]), carriers)
        letters = counts.most_common(1)[0][0]
        if 2 * carriers > read and letters.strip("N"):
            elsewhere = all_carriers[column, length] - carriers
            read_elsewhere = max(int(sample.counts[:4, column].sum()) - read, elsewhere)
            change = _insertion(int(positions[column]), column, letters)
            found[group].append((change, [carriers, read, elsewhere, read_elsewhere]))
    return found


def _insertion(position: int, column: int, letters: str) -> Change:
    return Change(f"ins{position}:{letters}", column, [position - 0.5], letters)


def _name_amino_acids(reference: Reference | None, codes: Codes, changes: list[Change]) -> list[str]:
    """For each change of a consensus [columns], what it does to the proteins, together with the others in its codon."""
    if not reference or not reference.genes:
        return [""] * len(changes)
    named = [int(site) for change in changes if not change.inserted for site in change.sites]
    genome = codes[reference.codes != GAP]
    genome[np.setdiff1d(np.flatnonzero(genome == GAP), named)] = MISSING  # at the ends
    insertions = {change.sites[0]: encode_row(change.inserted.encode()) for change in changes if change.inserted}
    effects = name_effects(reference.genes, reference.bases, genome, insertions)
    return [",".join({name: 1 for site in change.sites for name in effects.get(site, ())}) for change in changes]


def name_changes(baseline: Codes, codes: Codes, positions: Ints) -> Iterator[Change]:
    """The changes from one row to another. Gaps at either end are unread, not deleted.

    >>> baseline = encode_row(b"ACGTAC--GTA")
    >>> [change[:2] for change in name_changes(baseline, encode_row(b"-TG--CGAGNA"), np.cumsum(baseline != GAP))]
    [('C2T', 1), ('del4-5', 3), ('ins6:GA', 6)]
    """
    both = np.flatnonzero((baseline < 4) & (codes < 4))
    changed = both[baseline[both] != codes[both]]
    olds, news = decode_row(baseline[changed]), decode_row(codes[changed])
    for column, position, old, new in zip(changed.tolist(), positions[changed].tolist(), olds, news, strict=True):
        yield Change(f"{old}{position}{new}", column, [position - 1])
    columns = np.flatnonzero((baseline != GAP) | (codes != GAP))
    columns = columns[(columns >= both.min(initial=len(codes))) & (columns <= both.max(initial=-1))]
    for start, stop in find_runs((baseline[columns] < 4) & (codes[columns] == GAP)):
        first, last = positions[columns[[start, stop - 1]]].tolist()
        yield Change(name_deletion(first, last), int(columns[start]), list(range(first - 1, last)))
    for start, stop in find_runs((baseline[columns] == GAP) & (codes[columns] < 4)):
        span = columns[start:stop]
        yield _insertion(int(positions[span[0] - 1]), int(span[0]), decode_row(codes[span]))
