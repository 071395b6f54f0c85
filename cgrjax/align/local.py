"""All the local alignments of two DNA sequences of any length, and the columns that they add up to."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.extension import MAX_STEPS, Band, Effort, extend, fill, make_band, reverse, run_gapless
from cgrjax.align.kernels import inner, kernel
from cgrjax.align.packing import UNCLEAR, Packed
from cgrjax.align.words import find_slot, slot_mask

LAMBDA = 0.625
"""Unrelated sequences of m and n bases have about mn × exp(-LAMBDA × s) local alignments that score s or more."""
CHANCE = 1e-4
"""An alignment is kept if unrelated sequences would give fewer than this many as good."""
TRIGGER = 24
"""A seed is extended with gaps if it comes within this of such a score without any."""
BRIEF_DROP = 25
FOR_VIRUSES, FOR_CELLS = Effort(drop=110, settled=48), Effort(drop=60, settled=48)
"""The first is the drop of blastn. The second stops at the most variable genes, as tools for average identity do."""
LONGEST_VIRUS = 500_000
"""Between longer genomes a gap is one column however long it is, as in the usual tools for their average identity."""
MAX_COPIES = 32
"""The most places in the target that are tried for one word."""
QUERY, TARGET = 0, 1
RANK_BITS = 32


class Workspace(NamedTuple):
    """One thread's memory. It holds the words of one target, and the local alignments of one query with it."""

    slots: NDArray[np.int32]
    """A hash table with the first copy of each of the target's words, or -1."""
    later: NDArray[np.int32]
    """For each word of the target, its next copy, or -1."""
    sieves: NDArray[np.uint8]
    """[2, slots]: a bit for each word of the target, and one for each that it repeats. They spare most look-ups."""
    covered: NDArray[np.uint8]
    """[2, bases] of the query and of the target; all zero between calls."""
    runs: NDArray[np.int64]
    """[runs, 3], in the order of the target. Where the query is flipped, its side lies in the text's second half."""
    bounds: NDArray[np.int64]
    """Alignment a has the runs from `bounds[a]` to before `bounds[a + 1]`."""
    ranks: NDArray[np.int64]
    """Each alignment's score, and below it in RANK_BITS its number; the best first."""
    band: Band


def make_workspace(*samples: Packed) -> Workspace:
    """For the same sequences with any of these samples of their words."""
    longest, words = samples[0].lengths.max(), max(np.diff(packed.word_starts).max() for packed in samples)
    room = longest // 2 + 2 * MAX_STEPS
    return Workspace(
        np.empty(8 * words + 4, np.int32),
        np.empty(words, np.int32),
        np.empty((2, 8 * words + 4), np.uint8),
        np.zeros((2, longest + 1), np.uint8),
        np.empty((room, 3), np.int64),
        np.zeros(room, np.int64),
        np.empty(room, np.int64),
        make_band(),
    )


@kernel
def index_target(packed: Packed, space: Workspace, target: int) -> None:
    words = packed.words[packed.word_starts[target] : packed.word_starts[target + 1]]
    mask = slot_mask(len(words))
    for slot in range(mask + 1):
        space.slots[slot] = -1
        space.sieves[0, slot] = space.sieves[1, slot] = 0
    for word in range(len(words) - 1, -1, -1):
        slot = find_slot(space.slots, mask, words, words[word])
        space.later[word], space.slots[slot] = space.slots[slot], word
        space.sieves[np.int64(space.later[word] >= 0), (words[word] >> 3) & mask] |= 1 << (words[word] & 7)


@inner
def count_held(packed: Packed, space: Workspace, query: int, target: int) -> int:
    """How many of the query's words the target holds. It must be the one that was indexed last."""
    words = packed.words[packed.word_starts[target] : packed.word_starts[target + 1]]
    mask, count = slot_mask(len(words)), 0
    for word in packed.words[packed.word_starts[query] : packed.word_starts[query + 1]]:
        count += space.slots[find_slot(space.slots, mask, words, word)] >= 0
    return count


@kernel
def find_alignments(packed: Packed, space: Workspace, query: int, target: int, effort: Effort) -> int:
    """Fill `space` with the local alignments, and count them. The target must be the one that was indexed last.

    Words that the target holds once come first, so that a repeat is aligned to the copy with the same neighbours.
    A second round tries each copy of the other words, where either side is still uncovered.
    """
    text, blocks, mirror, covered = packed.text, packed.blocks, len(packed.text), space.covered
    first = packed.word_starts[target]
    words = packed.words[first : packed.word_starts[target + 1]]
    mask = slot_mask(len(words))
    least = int(math.log((packed.lengths[query] + 1.0) * (packed.lengths[target] + 1.0) / CHANCE) / LAMBDA)
    count = np.int64(0)
    for repeats in range(2):
        sieve = space.sieves[repeats]
        for word in range(np.uint64(packed.word_starts[query]), np.uint64(packed.word_starts[query + 1])):
            spelling, here = np.int64(packed.words[word]), np.int64(packed.places[word])
            if not repeats and covered[QUERY, np.uint64(here >> 1)]:
                continue
            if not (sieve[np.uint64((spelling >> 3) & mask)] >> (spelling & 7)) & 1:
                continue
            copy = np.int64(space.slots[np.uint64(find_slot(space.slots, mask, words, spelling))])
            if copy < 0 or repeats != (space.later[np.uint64(copy)] >= 0):
                continue
            for _ in range(MAX_COPIES):
                there = np.int64(packed.places[np.uint64(first + copy)])
                if not (covered[QUERY, np.uint64(here >> 1)] and covered[TARGET, np.uint64(there >> 1)]):
                    x, y = packed.starts[query] + (here >> 1), packed.starts[target] + (there >> 1)
                    x = mirror - x - packed.k if (here ^ there) & 1 else x
                    promising = _is_promising(text, blocks, space.band, x, y, least)
                    if promising and _align_seed(text, blocks, space, x, y, effort, count) >= least:
                        _mark(packed, space, query, target, count, True)
                        count += 1
                copy = np.int64(space.later[np.uint64(copy)])
                if copy < 0:
                    break
    for alignment in range(count):
        _mark(packed, space, query, target, alignment, False)
    _sort_downwards(space.ranks, count)
    return count


@inner
def _is_promising(text: NDArray, blocks: NDArray, band: Band, x: int, y: int, least: int) -> bool:
    """Whether a seed scores `least` without gaps, or comes near it and gets there in a brief search with them."""
    left_x, left_y = len(text) - x, len(text) - y
    gapless = run_gapless(blocks, x, y)[2] + run_gapless(blocks, left_x, left_y)[2]
    if not least - TRIGGER <= gapless < least:
        return gapless >= least
    right = fill(text, band, x, y, BRIEF_DROP, least, MAX_STEPS)[2]
    return right + fill(text, band, left_x, left_y, BRIEF_DROP, least - right, MAX_STEPS)[2] >= least


@inner
def _align_seed(text: NDArray, blocks: NDArray, space: Workspace, x: int, y: int, effort: Effort, number: int) -> int:
    """Write the alignment through text positions x and y as the one of this number. Returns its score."""
    runs, start, mirror = space.runs, space.bounds[number], len(text)
    # To extend leftwards is to extend the reverse complements rightwards.
    middle, left = extend(text, blocks, space.band, mirror - x, mirror - y, effort, runs, start)
    reverse(runs, start, middle)
    for run in range(start, middle):
        for side in range(2):
            runs[run, side] = mirror - runs[run, side] - runs[run, 2]
    space.bounds[number + 1], right = extend(text, blocks, space.band, x, y, effort, runs, middle)
    space.ranks[number] = ((left + right) << RANK_BITS) + number
    return left + right


@inner
def _mark(packed: Packed, space: Workspace, query: int, target: int, alignment: int, value: bool) -> None:
    """Set what an alignment spans in `space.covered`."""
    first, last, mirror = space.bounds[alignment], space.bounds[alignment + 1] - 1, len(packed.text)
    for side in range(2):
        start, stop = space.runs[first, side], space.runs[last, side] + space.runs[last, 2]
        if 2 * start > mirror:
            start, stop = mirror - stop, mirror - start
        origin, covered = packed.starts[target if side == TARGET else query], space.covered[side]
        for position in range(np.uint64(start - origin), np.uint64(stop - origin)):
            covered[position] = value


@inner
def _sort_downwards(values: NDArray, count: int) -> None:
    """Shell's sort. Numba's own allocates, and takes a second to compile."""
    step = count
    while step > 1:
        step = step // 3 + 1
        for place in range(step, count):
            value, hole = values[place], place
            while hole >= step and values[hole - step] < value:
                values[hole] = values[hole - step]
                hole -= step
            values[hole] = value


@inner
def compare_with_indexed(packed: Packed, space: Workspace, query: int, target: int) -> tuple[int, int, int, int]:
    """The matches, the columns, and the aligned bases of the query and of the target.

    Each base counts once, in the best alignment that holds it. A further copy of a repeat adds to the aligned bases of
    its own sequence, but to no column.
    """
    cellular = min(packed.lengths[query], packed.lengths[target]) > LONGEST_VIRUS
    count = find_alignments(packed, space, query, target, FOR_CELLS if cellular else FOR_VIRUSES)
    longest_gap = 1 if cellular else MAX_STEPS
    matches = columns = in_query = in_target = 0
    for rank in space.ranks[:count]:
        alignment = rank & ((1 << RANK_BITS) - 1)
        runs = space.runs[space.bounds[alignment] : space.bounds[alignment + 1]]
        first = _claim_runs(packed.text, space.covered[QUERY], packed.starts[query], runs, QUERY, longest_gap)
        second = _claim_runs(packed.text, space.covered[TARGET], packed.starts[target], runs, TARGET, longest_gap)
        fewer = first if first[1] < second[1] else second
        matches += fewer[0]
        columns += fewer[1]
        in_query += first[2]
        in_target += second[2]
    for alignment in range(count):
        _mark(packed, space, query, target, alignment, False)
    return matches, columns, in_query, in_target


@inner
def _claim_runs(
    text: NDArray, covered: NDArray, origin: int, runs: NDArray, side: int, longest_gap: int
) -> tuple[int, int, int]:
    """Cover one side of an alignment. Where it was not covered: the matches, the columns and this side's bases."""
    mirror = len(text)
    all_matches = columns = bases = 0
    for run in range(len(runs)):
        own, other, length = runs[run, side], runs[run, 1 - side], runs[run, 2]
        # The gap before the run: bases that only this side has, and those that only the other has.
        extra = own - runs[run - 1, side] - runs[run - 1, 2] if run else 0
        lacking = other - runs[run - 1, 1 - side] - runs[run - 1, 2] if run else 0
        gap = own - extra
        if 2 * own > mirror:
            own, other, gap = mirror - own - length, mirror - other - length, mirror - own
        matches, pairs = _claim(text, covered, origin, own, other, length)
        unpaired = _claim(text, covered, origin, gap, gap, extra)[1]
        all_matches += matches
        columns += pairs + min(unpaired + (lacking if pairs else 0), longest_gap)
        bases += pairs + unpaired
    return all_matches, columns, bases


@inner
def _claim(text: NDArray, covered: NDArray, origin: int, own: int, other: int, length: int) -> tuple[int, int]:
    """Cover a run's bases. Of those that were not covered: the matches, and the pairs of unambiguous bases."""
    matches = pairs = np.int32(0)
    for offset in range(np.uint64(length)):
        first, second = text[np.uint64(own) + offset], text[np.uint64(other) + offset]
        fresh = (covered[np.uint64(own - origin) + offset] == 0) & ((first | second) < UNCLEAR)
        covered[np.uint64(own - origin) + offset] = 1
        pairs = np.int32(pairs + fresh)
        matches = np.int32(matches + (fresh & (first == second)))
    return matches, pairs
