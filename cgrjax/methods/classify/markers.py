"""Short references such as 16S, ITS or COI: ridge regression on the few that share most words with a query."""

from collections.abc import Sequence

import numpy as np

from cgrjax.arrays import Arrays, Ints
from cgrjax.methods.classify.index import build_index, pack, search
from cgrjax.methods.classify.matches import LONGEST_INDEXED, NUM_CANDIDATES, Matches, as_shares, join_matches
from cgrjax.parts import in_threads, slices
from cgrjax.sequences import Codes, canonical

RIDGE = 0.05
CHUNK_ROWS = 512


class MarkerLibrary:
    """Only the references are saved, since the index takes less time to build than to read."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.index = arrays, build_index(arrays["bases"], arrays["ends"])

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "MarkerLibrary":
        bases, ends = pack(sequences)
        return cls({"bases": bases, "ends": ends, "classes": classes})

    def match_own(self) -> Matches:
        """Each reference against the others."""
        ends = self.arrays["ends"]
        return self.match(np.split(self.arrays["bases"], ends[1:-1]), np.arange(len(ends) - 1))

    def match(self, sequences: Sequence[Codes], left_out: Ints) -> Matches:
        """Match each query as if its reference in `left_out` [n] were not there; -1 leaves none out."""
        parts = slices(len(sequences), CHUNK_ROWS)
        return join_matches(in_threads("Matching", lambda own: self._match_chunk(sequences[own], left_out[own]), parts))

    def _match_chunk(self, sequences: Sequence[Codes], left_out: Ints) -> Matches:
        queries = [canonical(codes)[:LONGEST_INDEXED] for codes in sequences]  # a search samples the words in order
        found, shared = search(self.index, *pack(queries), left_out)
        own = np.einsum("nii->ni", shared).clip(1e-6)
        cosines = shared / np.sqrt(own[:, :, None] * own[:, None, :])
        weights = np.linalg.solve(cosines[:, :-1, :-1] + RIDGE * np.eye(NUM_CANDIDATES), cosines[:, :-1, -1:])
        # The share of the query's words that a reference holds: unlike a cosine, it is fair to fragments.
        nearest = shared[:, -1, :-1].max(axis=1) / own[:, -1]
        return Matches(self.arrays["classes"][found], as_shares(weights[..., 0]), nearest)
