"""Long references: ridge regression on all of them, by their translated and their spaced words."""

from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Arrays, Floats, Ints
from cgrjax.features.batching import map_sequences
from cgrjax.features.translated import PEPTIDE_SPAN, expected_peptides, peptide_counts
from cgrjax.features.words import expected_counts, merge_strands, spaced_counts
from cgrjax.maths.devices import map_rows, pad_rows
from cgrjax.maths.groups import one_hot
from cgrjax.methods.classify.matches import Matches, as_shares, join_matches, leading_classes
from cgrjax.parts import chunks, slices
from cgrjax.runtime import cache_compilations, progress
from cgrjax.sequences import Codes

PATTERN = "11011011011"
PEPTIDE_SHARE = 2 / 3
"""Peptides still match between distant relatives. The spaced words tell close ones apart, and need no gene."""
RIDGE = 0.01
COUNT_ROWS, BLOCK_ROWS = 64, 512


class GenomeLibrary:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        # Only a library that has just been fitted has these, and can leave references out.
        self.cosines: Floats = np.empty((0, 0))
        self.inverse: Floats = np.empty((0, 0))

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "GenomeLibrary":
        vectors = np.concatenate(list(_vectors(sequences)))
        cosines = np.empty((len(vectors),) * 2, np.float32)
        for rows in slices(len(sequences), BLOCK_ROWS):
            cosines[rows, rows.start :] = _cosines(vectors[rows], vectors[rows.start :])
            cosines[rows.start :, rows] = cosines[rows, rows.start :].T
        inverse = np.linalg.inv(cosines + RIDGE * np.eye(len(cosines), dtype=np.float32))
        library = cls({"vectors": vectors, "coefficients": inverse @ one_hot(classes, classes.max() + 1)})
        library.cosines, library.inverse = cosines, inverse
        return library

    def match_own(self) -> Matches:
        """Each reference against the others."""
        return self._regress(self.cosines.copy(), np.arange(len(self.cosines)))

    def match(self, sequences: Sequence[Codes], left_out: Ints) -> Matches:
        """Match each query as if its reference in `left_out` [n] were not there; -1 leaves none out."""
        return join_matches(
            self._regress(
                _cosines(np.concatenate(list(_vectors(sequences[rows]))), self.arrays["vectors"]), left_out[rows]
            )
            for rows in progress("Matching", slices(len(sequences), BLOCK_ROWS), unit=" chunks")
        )

    def _regress(self, cosines: Floats, left_out: Ints) -> Matches:
        coefficients = self.arrays["coefficients"]
        scores, rows = cosines @ coefficients, np.flatnonzero(left_out >= 0)
        if len(rows):
            # Taking one reference out of a ridge regression is a rank-one correction, and needs no new fit.
            gone = left_out[rows]
            pull = np.einsum("ij,ij->i", cosines[rows], self.inverse[gone]) / self.inverse[gone, gone]
            scores[rows] -= pull[:, None] * coefficients[gone]
            cosines[rows, gone] = 0
        return leading_classes(as_shares(scores), cosines.max(axis=1))


def _cosines(left: NDArray[np.int8], right: NDArray[np.int8]) -> Floats:
    queries, lengths = _widen(left)
    blocks = map(_widen, chunks(right, BLOCK_ROWS))
    return np.hstack([queries @ block.T / own for block, own in blocks]) / lengths[:, None]


def _widen(vectors: NDArray[np.int8]) -> tuple[Floats, Floats]:
    """The vectors as float32, and their lengths."""
    wide = vectors.astype(np.float32)
    return wide, np.sqrt(np.einsum("ij,ij->i", wide, wide)).clip(1)


def _vectors(sequences: Sequence[Codes]) -> Iterator[NDArray[np.int8]]:
    cache_compilations()
    for chunk in chunks(sequences, COUNT_ROWS):
        peptides = map_sequences(peptide_counts, chunk, span=PEPTIDE_SPAN)
        words = map_sequences(spaced_counts, chunk, pattern=PATTERN, span=len(PATTERN))
        counts = np.hstack([peptides.reshape(len(chunk), -1), words])
        yield np.asarray(map_rows(_join_views, pad_rows(counts, COUNT_ROWS)))[: len(chunk)]


def _join_views(both: Array) -> Array:
    """Both views, background-corrected, centred and weighted. A byte for each value keeps the model small."""

    def view(counts: Array, expected: Array, share: float) -> Array:
        # The last term fits the mean of the logarithm for Poisson counts. Without it, base composition shows through.
        values = jnp.log((counts + 1) / (expected + 1)) + expected / (2 * expected**2 + 2.2 * expected + 3.26)
        values -= values.mean()
        return values * jax.lax.rsqrt(jnp.square(values).sum() / share + 1e-20)

    k = PATTERN.count("1")
    peptides, words = both[: -(4**k)].reshape(2, -1), both[-(4**k) :]
    translated = view(peptides.sum(axis=0), expected_peptides(peptides).sum(axis=0), PEPTIDE_SHARE)
    counts, expected = (merge_strands(x, once=True) for x in (words, expected_counts(words)))
    joined = jnp.concatenate([translated, view(counts, expected, 1 - PEPTIDE_SHARE)])
    return jnp.round(joined * 127 / (jnp.abs(joined).max() + 1e-20)).astype(jnp.int8)
