"""Short references such as 16S, ITS or COI: ridge regression on the few that share most words with a query."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from cgrjax.align.words import spell_words
from cgrjax.arrays import Arrays, Ints, in_threads, slices
from cgrjax.jobs.classify.index import Array, K, Texts, build_index, find_sole_groups, hash_words, pack, search
from cgrjax.jobs.classify.matches import NUM_CANDIDATES, Hidden, Matches, as_shares, choose_relatives, join_matches
from cgrjax.maths.groups import rank_in_group
from cgrjax.sequences import Codes, canonical

RIDGE = 0.05
CHUNK_ROWS = 512
PIECE_WORDS = 6000
"""A longer sequence is cut into pieces, since it holds so many of all words that it would match anything."""
FORMAT_1_BASES = 100_000
"""Models of format 1 cut nothing into pieces, and read this much of a query."""
SKETCH_WORDS = 2000
FEWEST_WORDS = 30
"""In a query whose sketch has fewer, one chance match would count for too much."""


class MarkerLibrary:
    """Only the references are saved, since the index takes less time to build than to read."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.piece = arrays["piece"].item() if "piece" in arrays else FORMAT_1_BASES
        texts, self.owners = self._pieces()
        self.index = build_index(texts)

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "MarkerLibrary":
        ends = np.cumsum([0, *map(len, sequences)])
        bases = np.empty(ends[-1], np.uint8)
        for codes, end in zip(sequences, ends[1:].tolist(), strict=True):
            bases[end - len(codes) : end] = canonical(codes)
        settings = {"piece": np.array([PIECE_WORDS]), "trim": np.array([True])}
        return cls({"bases": bases, "ends": ends, "classes": classes, **settings})

    def match(self, sequences: Sequence[Codes]) -> Matches:
        nothing = Hidden(np.full(len(sequences), -1), np.full(len(self.arrays["classes"]), -1))
        return self.match_without(sequences, [nothing])[0]

    def match_without(self, sequences: Sequence[Codes], hidings: Sequence[Hidden]) -> list[Matches]:
        """The matches for each way of hiding references."""
        hidings = [hidden._replace(references=hidden.references[self.owners]) for hidden in hidings]
        sole_groups = [find_sole_groups(self.index, hidden.references) for hidden in hidings]

        def match_chunk(rows: slice) -> list[Matches]:
            # A search samples the words in order, so both strands must give one order.
            words, ends = pack([self._query_words(canonical(codes)) for codes in sequences[rows]])
            starts, owners = _cut(ends, self.piece)
            bounds = np.append(starts, len(words))
            found = []
            for hidden, sole in zip(hidings, sole_groups, strict=True):
                groups = hidden.queries[rows][owners], hidden.references, sole
                pieces = self._regress(*search(self.index, words, bounds, *groups, trim="trim" in self.arrays))
                best_of_each = rank_in_group(owners, -pieces.nearest) == 0
                found.append(pieces.take(np.flatnonzero(best_of_each)))
            return found

        found = in_threads("Matching", match_chunk, slices(len(sequences), CHUNK_ROWS))
        return [join_matches(own) for own in zip(*found, strict=True)]

    def match_own(self, sequences: Sequence[Codes], groups: Ints) -> Matches:
        """The references themselves, each without its group [references]."""
        order = np.argsort(self.arrays["classes"], kind="stable")  # relatives in turn find their words in the cache
        (matches,) = self.match_without([sequences[row] for row in order], [Hidden(groups[order], groups)])
        return matches.take(np.argsort(order))

    def _pieces(self) -> tuple[Texts, Ints]:
        """The pieces of the references, and the reference [pieces] of each."""
        bases = self.arrays["bases"]
        bounds = self.arrays["ends"]
        pieces = [[(start, end)] for start, end in pairwise(bounds.tolist())]
        for row in np.flatnonzero(np.diff(bounds) > self.piece):
            places = spell_words(bases[bounds[row] : bounds[row + 1]], K)[1] // 2 + bounds[row]
            if len(places):
                parts = np.split(places, _cut(np.array([0, len(places)]), self.piece)[0][1:])
                pieces[row] = [(part[0], part[-1] + K) for part in parts]
        starts, ends = np.array(list(chain.from_iterable(pieces))).T.copy()
        return Texts(bases, starts, ends), np.repeat(np.arange(len(pieces)), list(map(len, pieces)))

    def _query_words(self, codes: Codes) -> Array:
        return spell_words(codes if "piece" in self.arrays else codes[:FORMAT_1_BASES], K)[0]

    def _regress(self, found: Array, shared: Array) -> Matches:
        own = np.einsum("nii->ni", shared).clip(1e-6)
        cosines = shared / np.sqrt(own[:, :, None] * own[:, None, :])
        weights = np.linalg.solve(cosines[:, :-1, :-1] + RIDGE * np.eye(NUM_CANDIDATES), cosines[:, :-1, -1:])[..., 0]
        # The share of the query's words that a reference holds: unlike a cosine, it is fair to fragments.
        nearest = shared[:, -1, :-1].max(axis=1) / own[:, -1]
        # Queries and references may cover more or less of a marker, which says nothing of their taxon.
        shorter = np.minimum(own[:, :-1], own[:, -1:])
        longer = np.maximum(own[:, :-1], own[:, -1:])
        stretch = np.take_along_axis(np.sqrt(longer / shorter), weights.argmax(axis=1)[:, None], axis=1)
        classes = self.arrays["classes"]
        shares = as_shares(weights)
        references = np.where(found >= 0, self.owners[found], -1)
        # Of references that share as much with the query, the nearest is the one that the regression favours.
        closest = (shared[:, -1, :-1] + 1e-2 * shares).argmax(axis=1)
        return Matches(
            classes=classes[references],
            shares=shares,
            weights=stretch * weights,
            similarities=shared[:, -1, :-1] / shorter,
            nearest=nearest,
            relatives=choose_relatives(references[np.arange(len(found)), closest], references, classes, shares),
        )


class SketchLibrary(MarkerLibrary):
    """Genomes of too many classes for one regression. A sample of its longer words stands for each, as in Mash."""

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "SketchLibrary":
        share = min(SKETCH_WORDS / np.median([len(codes) for codes in sequences]), 1)
        words, ends = pack([_sketch(canonical(codes), share) for codes in sequences])
        settings = {"share": np.array([share]), "piece": np.array([PIECE_WORDS])}
        return cls({"words": words, "ends": ends, "classes": classes, **settings})

    def _pieces(self) -> tuple[Texts, Ints]:
        words = self.arrays["words"]
        starts, owners = _cut(self.arrays["ends"], self.piece)
        return Texts(words, starts, np.append(starts[1:], len(words))), owners

    def _query_words(self, codes: Codes) -> Array:
        words = _sketch(codes, self.arrays["share"].item())
        return words if len(words) >= FEWEST_WORDS else words[:0]


def _cut(bounds: Ints, longest: int) -> tuple[Ints, Ints]:
    """Cut the sequences between bounds [n + 1] into even pieces. Gives the start and the sequence of each piece."""
    lengths = np.diff(bounds)
    counts = np.ceil(lengths / longest).astype(int).clip(1)
    owners = np.repeat(np.arange(len(counts)), counts)
    return bounds[owners] + lengths[owners] * rank_in_group(owners) // counts[owners], owners


def _sketch(codes: Codes, share: float) -> Array:
    """The sampled words, folded onto the 4**K that the index has room for."""
    return hash_words(codes, share) % np.uint32(4**K)
