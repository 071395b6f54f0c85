"""Long references: ridge regression on all of them, by their translated and their spaced words."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Arrays, Floats, Ints
from cgrjax.features.batching import map_sequences
from cgrjax.features.translated import PEPTIDE_SPAN, expected_peptides, peptide_counts
from cgrjax.features.words import expected_counts, merge_strands, spaced_counts
from cgrjax.maths.devices import map_rows, pad_rows
from cgrjax.maths.groups import one_hot
from cgrjax.maths.similarity import BLOCK_ROWS, as_blocks, cosines_among, products_with
from cgrjax.methods.classify.matches import Matches, as_shares, join_matches, leading_classes
from cgrjax.parts import chunks, slices
from cgrjax.runtime import cache_compilations, progress
from cgrjax.sequences import Codes

PATTERN = "11011011011"
PEPTIDE_SHARE = 2 / 3
"""Peptides still match between distant relatives. The spaced words tell close ones apart, and need no gene."""
RIDGE = 0.01
COUNT_ROWS = 64


class GenomeLibrary:
    def __init__(self, arrays: Arrays) -> None:
        vectors = arrays["vectors"]
        self.arrays, self.blocks, self.lengths = arrays, as_blocks([vectors]), _lengths(vectors)
        # Only a library that has just been fitted has these, and can leave references out.
        self.cosines: Floats = np.empty((0, 0))
        self.inverse: Floats = np.empty((0, 0))

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "GenomeLibrary":
        library = cls({"vectors": _vectors(sequences)})
        library.cosines = cosines_among(library.blocks, len(sequences))[0]
        library.inverse = _invert(library.cosines)
        library.arrays["coefficients"] = library.inverse @ one_hot(classes, classes.max() + 1)
        return library

    def match_own(self) -> Matches:
        """Each reference against the others."""
        return self._regress(self.cosines.copy(), np.arange(len(self.cosines)))

    def match(self, sequences: Sequence[Codes], left_out: Ints) -> Matches:
        """Match each query as if its reference in `left_out` [n] were not there; -1 leaves none out."""
        parts = progress("Matching", slices(len(sequences), BLOCK_ROWS), unit=" chunks")
        return join_matches(self._regress(self._compare(_vectors(sequences[rows])), left_out[rows]) for rows in parts)

    def _compare(self, queries: NDArray[np.int8]) -> Floats:
        """Cosines [up to BLOCK_ROWS, references]."""
        products = products_with(as_blocks([queries])[0], self.blocks)[0, : len(queries), : len(self.lengths)]
        return products / np.outer(_lengths(queries), self.lengths)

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


def _invert(cosines: Floats) -> Floats:
    """The inverse of cosines [n, n] plus the ridge. Near copies need float64, where Cholesky's is thrice as fast."""
    kernel = cosines.astype(float).T
    kernel[np.diag_indices(len(kernel))] += RIDGE
    factor, _ = scipy.linalg.cho_factor(kernel, overwrite_a=True, check_finite=False)
    upper = np.triu(scipy.linalg.lapack.dpotri(factor, overwrite_c=True)[0].astype(np.float32))
    return upper + np.triu(upper, 1).T


def _lengths(vectors: NDArray[np.int8]) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32), dtype=np.float32).clip(1)


def _vectors(sequences: Sequence[Codes]) -> NDArray[np.int8]:
    def of(chunk: Sequence[Codes]) -> Array:
        peptides = map_sequences(peptide_counts, chunk, span=PEPTIDE_SPAN)
        words = map_sequences(spaced_counts, chunk, pattern=PATTERN, span=len(PATTERN))
        return map_rows(_join_views, pad_rows(peptides, COUNT_ROWS), pad_rows(words, COUNT_ROWS))

    cache_compilations()
    return np.concatenate([np.asarray(of(chunk)) for chunk in chunks(sequences, COUNT_ROWS)])[: len(sequences)]


def _join_views(peptides: Array, words: Array) -> Array:
    """Both views, background-corrected, centred and weighted. A byte for each value keeps the model small."""

    def view(counts: Array, expected: Array, share: float) -> Array:
        # The last term fits the mean of the logarithm for Poisson counts. Without it, base composition shows through.
        values = jnp.log((counts + 1) / (expected + 1)) + expected / (2 * expected**2 + 2.2 * expected + 3.26)
        values -= values.mean()
        return values * jax.lax.rsqrt(jnp.square(values).sum() / share + 1e-20)

    translated = view(peptides.sum(axis=0), expected_peptides(peptides).sum(axis=0), PEPTIDE_SHARE)
    counts, expected = (merge_strands(x, once=True) for x in (words, expected_counts(words)))
    joined = jnp.concatenate([translated, view(counts, expected, 1 - PEPTIDE_SHARE)])
    return jnp.round(joined * 127 / (jnp.abs(joined).max() + 1e-20)).astype(jnp.int8)
