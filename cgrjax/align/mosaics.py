"""Mosaics: sequences whose parts have different nearest relatives. These are recombinants, and chimeric reads.

Each entry chooses a few candidate parents for a query, and sees where the query differs from them: in the
columns of an alignment, or along shared words. From there on, all go through `_judge`.
"""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.relatives import BATCH_BASES, BLOCK, WINDOWS, Bools, Sketches, batches, compare, parts_of
from cgrjax.arrays import Floats, Ints, in_threads, slices
from cgrjax.maths.groups import rank_in_group
from cgrjax.sequences import PAD, Codes

Allowed = Callable[[Ints], Bools]
"""Which parents [n, P] some n of the sequences may have."""

LONGEST = 500_000
"""Bacterial genomes are all mosaics on a small scale, and two breakpoints say little about them."""
NUM_PARENTS = 128, 512
"""The fewest and the most that `choose_parents` samples."""
NUM_RIVALS = 2
FEWEST_WORDS, SCREEN_SHARE = 6, 0.75
"""A genome is looked at closely if a rival leads by so many words, which suggest this share of the least strength."""
CHIMERA_SKEW = 2
"""A chimera arises after the first cycle of PCR at the earliest, so its parents are this many times as abundant."""
MOST_CHIMERA_PARENTS = 2048
SHORT_PART, SHORT_PART_COST = 30, 1
"""A part of fewer bases must explain so many more differences: errors and indels gather at the ends of a read."""


class Rule(NamedTuple):
    """What makes a mosaic. Its strength is the number of differences that the second parent explains."""

    least: float
    """The least strength."""
    doubt: float
    """How much more strength is needed for each difference that neither parent explains."""
    ratio: float
    """In each part, the other parent must have this many times the differences of the part's own."""
    overall_ratio: float
    """The same for both parts together."""
    balance: float
    """The least share of their distance in one part that the parents keep in the other. If they are much alike in
    one part, then one of them is the mosaic, and the query is its parent."""
    breakpoint_cost: float
    """The differences that a second breakpoint must explain."""
    end_to_end: bool
    """Reads of one marker are homologous throughout, and single bases decide. In genomes, a stretch that does not
    align may be a deletion, and tells nothing."""


RECOMBINANT = Rule(least=8, doubt=0.2, ratio=1.5, overall_ratio=2.5, balance=0.2, breakpoint_cost=4, end_to_end=False)
CHIMERA = Rule(least=2.2, doubt=0.4, ratio=1, overall_ratio=8, balance=0, breakpoint_cost=np.inf, end_to_end=True)


class Mosaic(NamedTuple):
    """A sequence that follows its first parent, then its second, and after a second breakpoint its first again."""

    parents: tuple[int, ...]
    """Two."""
    breakpoints: tuple[int, ...]
    """The last position of each part but the last, counted from 1."""
    length: int
    strength: int
    """How many fewer differences it has from the two parents than from the best single one."""

    @property
    def shares(self) -> tuple[float, float]:
        """What each parent gave."""
        start, stop = (*self.breakpoints, self.length)[:2]
        second = (stop - start) / self.length
        return 1 - second, second

    @property
    def major(self) -> int:
        return self.parents[self.shares[1] > self.shares[0]]

    def on_other_strand(self) -> "Mosaic":
        parents = self.parents[::-1] if len(self.breakpoints) == 1 else self.parents
        return self._replace(parents=parents, breakpoints=tuple(self.length - b for b in self.breakpoints[::-1]))

    def note(self, names: Any, kind: str = "recombinant") -> str:
        """
        >>> Mosaic((1, 0), (500, 1200), 3200, 42).note("AB")
        'recombinant of B (1-500, 1201-3200) and A (501-1200), strength 42'
        """
        parts = [f"{start + 1}-{stop}" for start, stop in pairwise((0, *self.breakpoints, self.length))]
        first, second = (f"{names[parent]} ({', '.join(parts[turn::2])})" for turn, parent in enumerate(self.parents))
        return f"{kind} of {first} and {second}, strength {self.strength}"

    def lower(self, confidence: float) -> float:
        """An answer is right for the larger part at most."""
        return confidence * max(self.shares)


class _Evidence(NamedTuple):
    """How n queries differ from c candidates each. A site is a base, or a stretch of them."""

    differences: NDArray[Any]
    """[n, c, sites]; 0 where they are not known."""
    known: Bools
    """[n, c, sites]"""
    candidates: Ints
    """[n, c]: their numbers among all parents."""
    ends: Ints
    """[sites]: the last position of each."""
    lengths: Ints
    """[n]"""


def find_in_alignment(rows: Codes, parents: Codes, positions: Ints | None = None) -> dict[int, Mosaic]:
    """The recombinants among rows [n, columns], of parents [P, columns].

    Columns that never vary may be left out, if `positions` [columns] number those that are given.
    """
    positions = np.arange(1, rows.shape[1] + 1) if positions is None else positions
    telling = np.flatnonzero(np.where(parents < 4, parents, 0).max(axis=0, initial=0) > parents.min(axis=0, initial=4))
    if len(telling) < 2 * RECOMBINANT.least:
        return {}
    windows = np.array_split(telling, WINDOWS)
    parent_bases = [_one_hot(parents[:, columns]).T for columns in windows]
    found: dict[int, Mosaic] = {}
    for part in slices(len(rows), max(4 * BATCH_BASES // max(len(telling), len(parents)), 1)):
        agreeing = [
            _one_hot(rows[part].take(c, axis=1)) @ bases for c, bases in zip(windows, parent_bases, strict=True)
        ]
        candidates, leads = _choose_candidates(np.stack(agreeing, axis=1).astype(np.int32))
        suspects = np.flatnonzero(leads >= RECOMBINANT.least / 2)
        for some in slices(len(suspects), max(BATCH_BASES // rows.shape[1], 1)):
            chosen = suspects[some]
            queries, others = rows[part][chosen, None], parents[candidates[chosen]]
            known = (queries < 4) & (others < 4)
            lengths = np.full(len(chosen), positions[-1])
            evidence = _Evidence(known & (queries != others), known, candidates[chosen], positions, lengths)
            found |= _judge(part.start + chosen, evidence, evidence.candidates, RECOMBINANT)
    return found


def _one_hot(rows: Codes) -> Floats:
    return np.hstack([rows == base for base in range(4)]).astype(np.float32)


def find_recombinants(
    queries: Sequence[Codes], parents: Sequence[Codes], selves: Ints | None = None
) -> dict[int, Mosaic]:
    """The recombinants among unaligned queries.

    `selves` [n] gives the parent that each query is itself, or -1. Genomes in several contigs are passed over.
    """
    rows = _in_one_piece(queries)
    if not len(rows) or len(parents) < 2:
        return {}
    own = np.full(len(queries), -1) if selves is None else selves

    def allowed(some: Ints) -> Bools:
        return own[some, None] != np.arange(len(parents))

    suspects, candidates = _screen(queries, rows, Sketches(parents), allowed, RECOMBINANT)
    return _examine(queries, suspects, candidates, candidates, parents, RECOMBINANT)


def judge_recombinants(
    queries: Sequence[Codes], parents: Sequence[Codes], groups: Ints, candidates: Ints
) -> dict[int, Mosaic]:
    """As `find_recombinants`, where each query's candidates [n, c] are known. Its parents differ in `groups` [P]."""
    rows = _in_one_piece(queries)
    return _examine(queries, rows, candidates[rows], groups[candidates[rows]], parents, RECOMBINANT)


def choose_parents(sequences: Sequence[Codes], groups: Ints) -> Ints:
    """A sample of sequences in random order: one of each of their groups [n], and more in proportion to its size.

    Recombinants are left out, since one would hide those like it.
    """
    rows = _in_one_piece(sequences)
    turns = rank_in_group(groups[rows]) / np.bincount(groups[rows])[groups[rows]]
    rows = rows[np.argsort(turns, kind="stable")[: np.clip(2 * np.sum(turns == 0), *NUM_PARENTS)]]
    sample = [sequences[row] for row in rows]
    return np.delete(rows, list(find_recombinants(sample, sample, selves=np.arange(len(rows)))))


def _in_one_piece(sequences: Sequence[Codes]) -> Ints:
    return np.flatnonzero([len(codes) <= LONGEST and PAD not in codes.tobytes() for codes in sequences])


def find_chimeras(sequences: Sequence[Codes], sizes: Ints) -> dict[int, Mosaic]:
    """The chimeras among distinct reads, which occur `sizes` [n] times. No chimera is taken for a parent."""
    order = np.argsort(-sizes, kind="stable")
    pool = order[sizes[order] >= CHIMERA_SKEW * sizes[order[-1:]]][:MOST_CHIMERA_PARENTS]
    if len(pool) < 2:
        return {}
    parents, parent_sizes = [sequences[row] for row in pool], sizes[pool]
    sketches = Sketches(parents)

    def allowed(some: Ints) -> Bools:
        return CHIMERA_SKEW * sizes[some, None] <= parent_sizes

    found: dict[int, Mosaic] = {}
    while len(order):
        # None of these can be a parent of another, so all of their possible parents have been judged.
        rows, order = np.split(order, [max(int(np.sum(CHIMERA_SKEW * sizes[order] > sizes[order[0]])), 1)])
        suspects, candidates = _screen(sequences, rows, sketches, allowed, CHIMERA)
        found |= _examine(sequences, suspects, candidates, candidates, parents, CHIMERA)
        parent_sizes[np.isin(pool, list(found))] = 0
    return {row: mosaic._replace(parents=tuple(pool[list(mosaic.parents)].tolist())) for row, mosaic in found.items()}


def _screen(
    sequences: Sequence[Codes], rows: Ints, sketches: Sketches, allowed: Allowed, rule: Rule
) -> tuple[Ints, Ints]:
    """Those of the rows that shared words make suspects [n], and their candidate parents [n, c]."""
    queries = [sequences[row] for row in rows]

    def screen(some: Ints, shared: NDArray[np.uint8], words: Ints) -> tuple[Ints, Ints]:
        usable = allowed(some)
        candidates, leads = _choose_candidates(shared.astype(np.int16) * usable[:, None])
        candidates = np.where(np.take_along_axis(usable, candidates, 1), candidates, candidates[:, :1])
        if rule.end_to_end:
            return some[leads > 0], candidates[leads > 0]
        lengths = np.array([len(sequences[row]) for row in some])
        shares = (np.take_along_axis(shared, candidates[:, None], 2) + 1.0) / (words[:, :, None] + 1)
        rates = 1 - shares ** (1 / (4 * sketches.num_quartets))
        likely = (leads >= FEWEST_WORDS) & (lengths * _rough_evidence(rates, rule) >= SCREEN_SHARE * rule.least)
        return some[likely], candidates[likely]

    def screen_part(part: slice) -> list[tuple[Ints, Ints]]:
        return [screen(rows[part][some], shared, words) for some, shared, words in sketches.shared(queries[part])]

    suspects, candidates = zip(
        *chain(*in_threads("Screening for mosaics", screen_part, parts_of(queries))), strict=True
    )
    return np.concatenate(suspects), np.concatenate(candidates)


def _rough_evidence(rates: Floats, rule: Rule) -> Floats:
    """[n], for each base, from the rates [n, WINDOWS, c] at which queries differ from their candidates."""
    rates = (rates + np.roll(rates, 1, axis=1)) / 2  # one window holds too few words
    rivals, partners = rates[:, :, 1::2], rates[:, :, 2::2]
    for_rival = (partners - rule.ratio * rivals).clip(0).mean(axis=1)
    for_partner = (rivals - rule.ratio * partners).clip(0).mean(axis=1)
    return np.minimum(for_rival, for_partner).max(axis=1)


def _examine(
    sequences: Sequence[Codes], rows: Ints, candidates: Ints, groups: Ints, parents: Sequence[Codes], rule: Rule
) -> dict[int, Mosaic]:
    """The mosaics at `rows` [n], each of two of its candidates [n, c] that differ in `groups` [n, c]."""

    def examine(part: slice) -> dict[int, Mosaic]:
        found: dict[int, Mosaic] = {}
        for some in batches(np.array([len(sequences[row]) for row in rows[part]])):
            chosen = rows[part][some]
            evidence = _find_differences([sequences[row] for row in chosen], candidates[part][some], parents, rule)
            found |= _judge(chosen, evidence, groups[part][some], rule)
        return found

    parts = in_threads("Examining mosaics", examine, parts_of([sequences[row] for row in rows], candidates.shape[1]))
    return {row: mosaic for found in parts for row, mosaic in found.items()}


def _find_differences(queries: Sequence[Codes], candidates: Ints, parents: Sequence[Codes], rule: Rule) -> _Evidence:
    lengths = np.array([len(codes) for codes in queries])
    step = 1 if rule.end_to_end else BLOCK
    ends = np.arange(step, lengths.max() + step + 1, step)
    pairs, places = np.unique(np.arange(len(queries))[:, None] * len(parents) + candidates, return_inverse=True)
    firsts, seconds = np.divmod(pairs, len(parents))
    differences, known = np.zeros((2, len(pairs), len(ends)), np.uint8)
    for rows, comparison in compare([queries[row] for row in firsts], [parents[row] for row in seconds]):
        counted = comparison.compared if rule.end_to_end else comparison.aligned
        for table, flags in (differences, comparison.differs & counted), (known, counted):
            counts = np.bitwise_count(flags.view(f"u{step}"))[:, : len(ends)]
            table[rows, : counts.shape[1]] = counts
    places = places.reshape(candidates.shape)
    return _Evidence(differences[places], known[places] > 0, candidates, ends, lengths)


def _choose_candidates(shared: NDArray[np.signedinteger]) -> tuple[Ints, Ints]:
    """From what each window shares with each parent [n, WINDOWS, P]: candidates [n, c], and the best rival's lead [n].

    They are the best parent overall, and then in turn a rival that beats it in some windows, and its partner: the
    best parent in the other windows.
    """
    rows = np.arange(len(shared))
    best = shared.sum(axis=1, dtype=shared.dtype).argmax(axis=1)
    ahead = np.maximum(shared - shared[rows, :, best, None], 0)
    leads = ahead.sum(axis=1, dtype=shared.dtype)
    best_leads = leads.max(axis=1)
    candidates = [best]
    for _ in range(NUM_RIVALS):
        rival = leads.argmax(axis=1)
        behind = ahead[rows, :, rival, None] == 0
        others = np.arange(shared.shape[2]) != rival[:, None]
        candidates += [rival, ((shared * behind).sum(axis=1, dtype=shared.dtype) * others).argmax(axis=1)]
        leads *= others
    return np.column_stack(candidates), best_leads


class _Fit(NamedTuple):
    """The best pair of parents for each of n queries. Arrays [2, n] hold the first parent's part, and the second's."""

    pairs: Ints
    """[n, 2], among the candidates."""
    favours: NDArray[np.int8]
    """[n, sites]: 1 in the second parent's part and -1 in the first's, and 0 where the query is as near to both."""
    near: Floats
    """[2, n]: differences from the part's own parent."""
    far: Floats
    """[2, n]: from the other parent."""
    bases: Floats
    """[2, n]"""
    strengths: Floats
    """[n]"""

    def meets(self, rule: Rule) -> Bools:
        left = self.near.sum(axis=0)
        needed = rule.least + rule.doubt * left + SHORT_PART_COST * (self.bases.min(axis=0) < SHORT_PART)
        leads = self.far - self.near
        apart = leads / np.maximum(self.bases, 1)
        return (
            (np.minimum(self.strengths, leads.min(axis=0)) >= needed)
            & (self.far >= rule.ratio * self.near).all(axis=0)
            & (self.far.sum(axis=0) >= rule.overall_ratio * left)
            & (apart.min(axis=0) >= rule.balance * apart.max(axis=0))
        )


def _judge(rows: Ints, evidence: _Evidence, groups: Ints, rule: Rule) -> dict[int, Mosaic]:
    """The mosaics among n queries, by their `rows` [n]."""
    fit = _fit_pairs(evidence, groups, rule)
    found = {}
    for query in np.flatnonzero(fit.meets(rule)):
        telling = np.flatnonzero(fit.favours[query])
        sides = fit.favours[query, telling]
        # A breakpoint lies midway between two sites that tell the parents apart.
        turns = np.flatnonzero(np.diff(sides))
        breakpoints = (evidence.ends[telling[turns]] + evidence.ends[telling[turns + 1] - 1]) // 2
        parents = evidence.candidates[query, fit.pairs[query]][:: -sides[0]]
        length, strength = int(evidence.lengths[query]), round(fit.strengths[query])
        found[int(rows[query])] = Mosaic(tuple(parents.tolist()), tuple(breakpoints.tolist()), length, strength)
    return found


def _fit_pairs(evidence: _Evidence, groups: Ints, rule: Rule) -> _Fit:
    """Start from the best single candidate, add the one of another group [n, c] that helps most, and choose anew."""
    differences, known = evidence.differences.astype(np.float32), evidence.known
    rows = np.arange(len(known))
    # What a parent lacks counts against it, lest a fragment seem best.
    filled = np.where(known, differences, differences.max(axis=1, keepdims=True) + 1e-3)
    single = filled.sum(axis=2).argmin(axis=1)

    gains = (differences[rows, single, None] - differences) * (known[rows, single, None] & known)
    totals, parts = _best_parts(gains, rule.breakpoint_cost)
    second = np.where(groups == groups[rows, single, None], -np.inf, totals).argmax(axis=1)
    elsewhere = (filled * ~parts[rows, second, None]).sum(axis=2)
    first = np.where(groups == groups[rows, second, None], np.inf, elsewhere).argmin(axis=1)

    both = known[rows, first] & known[rows, second] & (groups[rows, first] != groups[rows, second])[:, None]
    from_first, from_second = differences[rows, first] * both, differences[rows, second] * both
    in_second = _best_parts(from_first - from_second, rule.breakpoint_cost)[1]
    from_own = np.where(in_second, from_second, from_first)
    sides = np.array([both & ~in_second, both & in_second])
    return _Fit(
        pairs=np.column_stack([first, second]),
        favours=np.where(in_second, np.int8(1), np.int8(-1)) * (from_first != from_second),
        near=(sides * from_own).sum(axis=2),
        far=(sides * (from_first + from_second - from_own)).sum(axis=2),
        bases=sides @ np.diff(evidence.ends, prepend=0).astype(np.float32),
        strengths=((differences[rows, single] - from_own) * (both & known[rows, single])).sum(axis=1),
    )


def _best_parts(gains: Floats, breakpoint_cost: float) -> tuple[Floats, Bools]:
    """The largest sum [...] of gains [..., sites] over one stretch of a circle, and that stretch [..., sites]."""
    sums = np.zeros((*gains.shape[:-1], gains.shape[-1] + 1), np.float32)
    np.cumsum(gains, axis=-1, out=sums[..., 1:])
    best, parts = np.full(gains.shape[:-1], -np.inf), np.zeros(gains.shape, bool)

    def consider(totals: Floats, stretches: Bools) -> None:
        better = totals > best
        best[better] = totals[better]
        parts[better] = stretches[better, :-1]

    # A stretch that runs over the circle's end is all but the stretch that loses most.
    places = np.arange(sums.shape[-1])
    for around, signed in (False, sums), (True, -sums):
        whole = sums[..., -1] if around else 0
        consider(whole + signed.max(axis=-1), (places < signed.argmax(axis=-1, keepdims=True)) != around)
        if np.isfinite(breakpoint_cost):
            rises = signed - np.minimum.accumulate(signed, axis=-1)
            before = places < rises.argmax(axis=-1, keepdims=True)
            after = places >= np.where(before, signed, np.inf).argmin(axis=-1, keepdims=True)
            consider(whole + rises.max(axis=-1) - breakpoint_cost, (before & after) != around)
    return best, parts
