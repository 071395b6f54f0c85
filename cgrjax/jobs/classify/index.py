"""An inverted index of the words in short references, or in sketches of long ones.

It needs no JAX, whose import would outlast a search.
A word stands for itself and its reverse complement, and counts once in a sequence.

The aligner's index holds eight bytes or more for each word, which is 4.6 GB for 400,000 genes of 16S. This one holds
two, and four more only where the references are few enough.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import compile_loop, inlined, inner, kernel
from cgrjax.align.words import spell_into, spell_words
from cgrjax.arrays import Ints, slices
from cgrjax.jobs.classify.matches import NUM_CANDIDATES
from cgrjax.runtime import progress
from cgrjax.sequences import Codes

K = 11
LONG_K = 16
MIN_SEARCH_WORDS = 64
SEARCH_BUDGET = 4096
"""A search reads the lists of a query's rarest words, until it has both that many words and this many entries."""

LONGEST_STEP = 2**16 - 1
SEED_WORDS = 6
"""So many shared words in a row, which are 16 bases, hardly come by chance."""
QUERY_BIT = 1 << NUM_CANDIDATES
EVERY_WORD = np.uint64(2**64 - 1)
CHUNK_ROWS = 8192
MOST_KEPT_WORDS = 1 << 27
"""Past this, a reference's words are spelled again for each comparison, which about doubles the time of a search."""

Array = NDArray[Any]


class Texts(NamedTuple):
    """Reference r is letters[starts[r] : ends[r]]."""

    letters: Array
    """Base codes, uint8; or whole words, uint32."""
    starts: Ints
    ends: Ints


class Index(NamedTuple):
    texts: Texts
    longest: int
    """The most letters in a reference."""
    ids: Array
    """[4**K]: each word's number from 1, and 0 for one that no reference holds."""
    weights: Array
    """By number. A rare word weighs more."""
    steps: Array
    step_ends: Array
    """steps[step_ends[w] : step_ends[w + 1]] lead from -1 to each reference that holds word w, in turn.
    A step of 0 goes on by LONGEST_STEP, and reaches none."""
    numbers: Array
    """The numbers of each reference's words in order, from its start in `texts` on; or empty, to save memory."""
    num_words: Ints
    """[references]"""


def pack(sequences: Sequence[Array]) -> tuple[Array, Array]:
    """All the bases or words in one array, and the bounds [n + 1] of each sequence in it."""
    return np.concatenate(sequences), np.cumsum([0, *map(len, sequences)])


def hash_words(codes: Codes, share: float) -> Array:
    """A uint32 hash of each word of LONG_K bases, in order; only those in the lowest `share` of the range."""
    hashes = spell_words(codes, LONG_K)[0].astype(np.uint32) * np.uint32(0x9E3779B1) + np.uint32(0x7F4A7C15)
    hashes ^= hashes >> 16
    hashes *= np.uint32(0x85EBCA6B)
    return hashes[hashes <= share * (2**32 - 1)]


def build_index(texts: Texts) -> Index:
    """One pass counts the steps of each word, and a second writes them down."""
    letters = texts.letters.view()
    letters.flags.writeable = False  # or the kernels are compiled once for each kind of array
    texts = texts._replace(letters=letters)
    n = len(texts.starts)
    longest = int((texts.ends - texts.starts).max())
    most_words = min(len(letters), 4**K) + 2
    sizes = np.zeros(most_words, np.int64)
    num_kept = len(letters) if len(letters) <= MOST_KEPT_WORDS else 0
    index = Index(
        texts=texts,
        longest=longest,
        ids=np.zeros(4**K, np.uint32),
        weights=np.empty(0, np.float32),
        steps=np.empty(0, np.uint16),
        step_ends=sizes,
        numbers=np.empty(num_kept, np.uint32),
        num_words=np.zeros(n, np.int64),
    )
    buffer = np.empty((2, longest + 1), np.int64)
    spelled = np.empty(longest, np.uint32)

    def walk(index: Index, free: Array) -> Array:
        last, counts = np.zeros((2, most_words), np.int32)
        num_ids = 1
        for rows in progress("Indexing", slices(n, CHUNK_ROWS), unit=" parts"):
            num_ids = _add_steps(index, rows.start, min(rows.stop, n), num_ids, buffer, spelled, last, counts, free)
        return counts[:num_ids]

    counts = walk(index, sizes)
    step_ends = np.append(0, np.cumsum(sizes[: len(counts)]))
    weights = np.log(1 + n / np.maximum(counts, 1)).astype(np.float32)
    index = index._replace(weights=weights, steps=np.zeros(step_ends[-1], np.uint16), step_ends=step_ends)
    walk(index, step_ends.copy())
    return index


@inlined
def _spell(texts: Texts, reference: int, buffer: Array) -> Array:
    letters = texts.letters[texts.starts[reference] : texts.ends[reference]]
    if letters.itemsize == 1:
        return buffer[0][: spell_into(letters, K, EVERY_WORD, np.bool_(False), buffer[0], buffer[1])]
    for place in range(len(letters)):
        buffer[0, place] = letters[place]
    return buffer[0][: len(letters)]


@inlined
def _numbers_of(index: Index, reference: int, buffer: Array, spelled: Array) -> Array:
    """Those of a reference's words, in order."""
    if len(index.numbers):
        start = index.texts.starts[reference]
        return index.numbers[start : start + index.num_words[reference]]
    words = _spell(index.texts, reference, buffer)
    ids = index.ids
    for place in range(len(words)):
        spelled[place] = ids[np.uint64(words[place])]
    return spelled[: len(words)]


@inner
def _name_words(index: Index, reference: int, num_ids: int, buffer: Array) -> int:
    """Number the words that are new, and keep the reference's numbers if there is room."""
    words = _spell(index.texts, reference, buffer)
    ids = index.ids
    index.num_words[reference] = len(words)
    kept = index.numbers[index.texts.starts[reference] :]
    for place in range(len(words)):
        word = np.uint64(words[place])
        if not ids[word]:
            ids[word] = num_ids
            num_ids += 1
        if len(kept):
            kept[place] = ids[word]
    return num_ids


@kernel
def _add_steps(
    index: Index,
    first: int,
    stop: int,
    num_ids: int,
    buffer: Array,
    spelled: Array,
    last: Array,
    counts: Array,
    free: Array,
) -> int:
    """`last` is each word's latest holder plus one, and `free` where its next step goes."""
    steps = index.steps
    for reference in range(first, stop):
        if not len(steps):
            num_ids = _name_words(index, reference, num_ids, buffer)
        for number in _numbers_of(index, reference, buffer, spelled):
            step = reference + 1 - last[number]
            if step:
                if step > LONGEST_STEP:
                    free[number] += (step - 1) // LONGEST_STEP
                if len(steps):
                    steps[free[number]] = (step - 1) % LONGEST_STEP + 1
                free[number] += 1
                counts[number] += 1
                last[number] = reference + 1
    return num_ids


def find_sole_groups(index: Index, groups: Ints) -> Array:
    """For each word's number, the one of `groups` [references] that alone holds it, or -2."""
    sole_groups = np.full(len(index.weights), -2, np.int32)
    if groups.max() >= 0:
        _fill_sole_groups(index.steps, index.step_ends, groups, sole_groups)
    return sole_groups


@kernel
def _fill_sole_groups(steps: Array, step_ends: Array, groups: Array, sole_groups: Array) -> None:
    for number in range(len(sole_groups)):
        reference = -1
        for step in steps[step_ends[number] : step_ends[number + 1]]:
            reference += step if step else LONGEST_STEP
            if step and sole_groups[number] != groups[reference]:
                if sole_groups[number] != -2:
                    sole_groups[number] = -2
                    break
                sole_groups[number] = groups[reference]


class Scratch(NamedTuple):
    """Room for a search. Each query leaves `scores`, `masks` and `totals` empty."""

    scores: Array
    scored: Array
    masks: Array
    seen: Array
    totals: Array
    sums: Array
    buffer: Array
    spelled: Array
    levels: Array
    best: Array


def search(
    index: Index, queries: Array, ends: Array, hidden: Ints, groups: Ints, sole_groups: Array, *, trim: bool
) -> tuple[Array, Array]:
    """The nearest references [n, NUM_CANDIDATES] to each query's packed words, -1 where they run out.

    A reference whose group in `groups` [references] is the query's in `hidden` [n] is passed over.
    Also the weight of the words that each two of them share [n, NUM_CANDIDATES + 1, ...], with the query last.
    A query's own weight counts each word as often as it occurs, so a simple repeat is close to nothing.
    With `trim`, only the stretch of a reference counts that the query covers.
    """
    side = NUM_CANDIDATES + 1
    found = np.full((len(hidden), NUM_CANDIDATES), -1, np.int64)
    shared = np.zeros((len(hidden), side, side), np.float32)
    scratch = Scratch(
        scores=np.zeros(len(groups), np.float32),
        scored=np.empty(len(groups) + 1, np.uint32),
        masks=np.zeros(len(index.weights), np.uint16),
        seen=np.empty(len(index.weights) + 1, np.uint32),
        totals=np.zeros(1 << side, np.float32),
        sums=np.empty(1 << side, np.float32),
        buffer=np.empty((2, index.longest + 1), np.int64),
        spelled=np.empty(index.longest, np.uint32),
        levels=np.empty((2, 32), np.int64),
        best=np.empty(NUM_CANDIDATES, np.float32),
    )
    _search(index, index.ids[queries], ends, hidden, groups, sole_groups, trim, scratch, found, shared)
    return found, shared


@kernel
def _search(
    index: Index,
    queries: Array,
    ends: Array,
    hidden: Array,
    groups: Array,
    sole_groups: Array,
    trim: bool,
    scratch: Scratch,
    found: Array,
    shared: Array,
) -> None:
    masks = scratch.masks
    for query in range(len(hidden)):
        words = queries[ends[query] : ends[query + 1]]
        count, own_weight = 0, 0.0
        for number in words:
            if hidden[query] >= 0 and sole_groups[number] == hidden[query]:
                number = np.uint32(0)
            own_weight += index.weights[number]
            if number and not masks[number]:
                masks[number] = QUERY_BIT
                words[count] = number
                count += 1
        num_scored = _score(index, words[:count], scratch)
        _shortlist(scratch, num_scored, hidden[query], groups, found[query])
        num_seen = _mark(index, words[:count], found[query], len(words) if trim else index.longest, scratch)
        _pair(index.weights, num_seen, scratch, shared[query])
        shared[query, -1, -1] = own_weight


@inner
def _score(index: Index, words: Array, scratch: Scratch) -> int:
    """Add up the query's rarest words in each reference. Returns how many references hold any."""
    weights = index.weights
    steps = index.steps
    ends = index.step_ends
    scores, scored = scratch.scores, scratch.scored
    # A weight is the log of a rarity, so its whole part sorts the words well enough.
    num_words = scratch.levels[0]
    num_entries = scratch.levels[1]
    for level in range(len(num_words)):
        num_words[level] = num_entries[level] = 0
    for number in words:
        num_words[int(weights[number])] += 1
        num_entries[int(weights[number])] += ends[number + 1] - ends[number]
    level = len(num_words) - 1
    words_wanted = MIN_SEARCH_WORDS
    entries_wanted = SEARCH_BUDGET
    while level and (num_words[level] < words_wanted or num_entries[level] < entries_wanted):
        words_wanted -= num_words[level]
        entries_wanted -= num_entries[level]
        level -= 1
    # Every rarer word is read, and of this level's words an even sample that makes up the rest.
    share = max(words_wanted / max(num_words[level], 1), entries_wanted / max(num_entries[level], 1))
    credit = 0.0
    count = 0
    for number in words:
        weight = weights[number]
        if int(weight) >= level:
            credit += 1 if int(weight) > level else min(share, 1)
        if credit >= 1:
            credit -= 1
            reference = -1
            for step in steps[ends[number] : ends[number + 1]]:
                reference += step if step else LONGEST_STEP
                if step:
                    row = np.uint64(reference)  # unsigned indices are faster
                    scored[np.uint64(count)] = row
                    count += scores[row] == 0
                    scores[row] += weight
    return count


@inner
def _shortlist(scratch: Scratch, num_scored: int, hidden: int, groups: Array, found: Array) -> None:
    """Fill `found` with the references that score highest, and of equals the first."""
    scores, best = scratch.scores, scratch.best
    last = len(best) - 1
    for place in range(len(best)):
        best[place] = 0
    for reference in scratch.scored[:num_scored]:
        score = scores[reference]
        scores[reference] = 0
        if score >= best[last] and (hidden < 0 or groups[reference] != hidden):
            place = last
            while place >= 0 and (score > best[place] or (score == best[place] and reference < found[place])):
                if place < last:
                    best[place + 1] = best[place]
                    found[place + 1] = found[place]
                best[place] = score
                found[place] = reference
                place -= 1


@inner
def _mark(index: Index, words: Array, found: Array, span: int, scratch: Scratch) -> int:
    """Give each word a bit for each reference that holds it, and list the words in `seen`. Returns their number.

    Of a reference of more than `span` words, only those count that the query holds or covers.
    """
    masks, seen = scratch.masks, scratch.seen
    for place, number in enumerate(words):
        seen[place] = number
    count = len(words)
    for candidate, reference in enumerate(found):
        if reference < 0:
            break
        own = _numbers_of(index, reference, scratch.buffer, scratch.spelled)
        start, end = _covered(own, masks, span) if len(own) > span else (0, len(own))
        bit = np.uint16(1 << candidate)
        for outside in (own[:start], own[end:]):
            for place in range(len(outside)):
                if masks[outside[place]] & QUERY_BIT:
                    masks[outside[place]] |= bit
        inside = own[start:end]
        for place in range(len(inside)):
            number = inside[place]
            if not masks[number]:
                seen[np.uint64(count)] = number
                count += 1
            masks[number] |= bit
    return count


@inner
def _covered(words: Array, masks: Array, span: int) -> tuple[int, int]:
    """The stretch of a reference from its first to its last exact match with the query, widened to `span` words."""
    start = end = -1
    for direction in (1, -1):
        place = 0 if direction > 0 else len(words) - 1
        run = 0
        while run < SEED_WORDS and 0 <= place < len(words):
            run = run + 1 if masks[words[np.uint64(place)]] & QUERY_BIT else 0
            place += direction
        if run < SEED_WORDS:
            return 0, len(words)
        if direction > 0:
            start = place - run
        else:
            end = place + run + 1
    length = max(span, end - start)
    start = min(max((start + end - length) // 2, 0), len(words) - length)
    return start, start + length


@partial(compile_loop, fastmath=True, _nrt=False)  # a kernel whose sums may be reordered
def _pair(weights: Array, num_seen: int, scratch: Scratch, shared: Array) -> None:
    """The weight that each two sequences share. Words with equal bits are added up first."""
    masks = scratch.masks
    totals = scratch.totals
    sums = scratch.sums
    patterns = scratch.seen  # each overwrites a word that is done with
    num_patterns = 0
    for number in scratch.seen[:num_seen]:
        pattern = masks[number]
        masks[number] = 0
        if not totals[pattern]:
            patterns[np.uint64(num_patterns)] = pattern
            num_patterns += 1
        totals[pattern] += weights[number]
    for place in range(num_patterns):
        sums[place] = totals[patterns[place]]
        totals[patterns[place]] = 0
    for first in range(len(shared)):
        for second in range(first + 1):
            both = np.uint32(1 << first | 1 << second)
            total = np.float32(0)
            for place in range(num_patterns):
                total += sums[place] * np.float32(np.uint32(~patterns[place] & both) == 0)
            shared[first, second] = shared[second, first] = total
