"""Short references such as 16S, ITS or COI: ridge regression on the few that share most words with a query."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from cgrjax.arrays import Arrays, Ints, in_threads, slices
from cgrjax.jobs.classify.index import Array, K, build_index, hash_words, pack, search, spell_words
from cgrjax.jobs.classify.matches import NUM_CANDIDATES, Hidden, Matches, as_shares, join_matches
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
        words, ends, self.owners = self._cut(self._reference_words())
        self.index = build_index(words, ends)

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "MarkerLibrary":
        bases, ends = pack(sequences)
        return cls({"bases": bases, "ends": ends, "classes": classes, "piece": np.array([PIECE_WORDS])})

    def match(self, sequences: Sequence[Codes]) -> Matches:
        nothing = Hidden(np.full(len(sequences), -1), self.arrays["classes"])
        return self.match_without(sequences, [nothing])[0]

    def match_without(self, sequences: Sequence[Codes], hidings: Sequence[Hidden]) -> list[Matches]:
        """The matches for each way of hiding references."""
        parts = slices(len(sequences), CHUNK_ROWS)
        found = in_threads("Matching", partial(self._match_chunk, sequences, hidings), parts)
        return [join_matches(own) for own in zip(*found, strict=True)]

    def match_own(self, sequences: Sequence[Codes], groups: Ints) -> Matches:
        """The references themselves, each without its group [references]."""
        return self.match_without(sequences, [Hidden(groups, groups)])[0]

    def _reference_words(self) -> Iterable[Array]:
        return (spell_words(codes, K) for codes in np.split(self.arrays["bases"], self.arrays["ends"][1:-1]))

    def _query_words(self, codes: Codes) -> Array:
        return spell_words(codes if "piece" in self.arrays else codes[:FORMAT_1_BASES], K)

    def _cut(self, sequences: Iterable[Array]) -> tuple[Array, Array, Ints]:
        """All the words in one array, the bounds [pieces + 1] of the pieces, and the sequence [pieces] of each."""
        longest = self.arrays["piece"].item() if "piece" in self.arrays else FORMAT_1_BASES
        words, ends = pack(list(sequences))
        lengths = np.diff(ends)
        counts = np.ceil(lengths / longest).astype(int).clip(1)
        owners = np.repeat(np.arange(len(counts)), counts)
        starts = ends[owners] + lengths[owners] * rank_in_group(owners) // counts[owners]
        return words, np.append(starts, len(words)), owners

    def _match_chunk(self, sequences: Sequence[Codes], hidings: Sequence[Hidden], rows: slice) -> list[Matches]:
        # A search samples the words in order, so both strands must give one order.
        words, ends, owners = self._cut(self._query_words(canonical(codes)) for codes in sequences[rows])
        found = []
        for hidden in hidings:
            groups = hidden.queries[rows][owners], hidden.references[self.owners]
            pieces = self._regress(*search(self.index, words, ends, *groups))
            best_of_each = rank_in_group(owners, -pieces.nearest) == 0
            found.append(pieces.take(np.flatnonzero(best_of_each)))
        return found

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
        classes = self.arrays["classes"][self.owners[found]]
        return Matches(classes, as_shares(weights), stretch * weights, shared[:, -1, :-1] / shorter, nearest)


class SketchLibrary(MarkerLibrary):
    """Genomes of too many classes for one regression. A sample of its longer words stands for each, as in Mash."""

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "SketchLibrary":
        share = min(SKETCH_WORDS / np.median([len(codes) for codes in sequences]), 1)
        words, ends = pack([_sketch(codes, share) for codes in sequences])
        settings = {"share": np.array([share]), "piece": np.array([PIECE_WORDS])}
        return cls({"words": words, "ends": ends, "classes": classes, **settings})

    def _reference_words(self) -> Iterable[Array]:
        return np.split(self.arrays["words"], self.arrays["ends"][1:-1])

    def _query_words(self, codes: Codes) -> Array:
        words = _sketch(codes, self.arrays["share"].item())
        return words if len(words) >= FEWEST_WORDS else words[:0]


def _sketch(codes: Codes, share: float) -> Array:
    """The sampled words, folded onto the 4**K that the index has room for."""
    return hash_words(codes, share) % np.uint32(4**K)
