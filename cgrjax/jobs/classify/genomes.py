"""Long references: ridge regression on all of them, by their translated and their spaced words."""

from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Arrays, Floats, Ints, chunks, slices
from cgrjax.features.batching import map_sequences
from cgrjax.features.counting import word_counts
from cgrjax.features.translated import PEPTIDE_SPAN, expected_peptides, peptide_counts
from cgrjax.features.words import expected_counts, merge_strands
from cgrjax.jobs.classify.matches import Hidden, Matches, as_shares, choose_relatives, join_matches, leading_classes
from cgrjax.maths.devices import map_rows, pad_rows
from cgrjax.maths.groups import one_hot
from cgrjax.maths.similarity import as_blocks, block_rows, cosines_among, products_with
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
        self.arrays = arrays
        self.blocks = as_blocks([vectors])
        self.lengths = _lengths(vectors)
        # Only a library that has just been fitted has these, and can hide references.
        self.cosines: Floats = np.empty((0, 0))
        self.inverse: Floats = np.empty((0, 0))

    @classmethod
    def fit(cls, sequences: Sequence[Codes], classes: Ints) -> "GenomeLibrary":
        library = cls({"vectors": _vectors(sequences), "classes": classes})
        library.cosines = cosines_among(library.blocks, len(sequences))[0]
        library.inverse = _invert(library.cosines)
        library.arrays["coefficients"] = library.inverse @ one_hot(classes, classes.max() + 1)
        return library

    def match(self, sequences: Sequence[Codes]) -> Matches:
        parts = self._compare(sequences)
        return join_matches(self._summarise(cosines, cosines @ self.arrays["coefficients"]) for _, cosines in parts)

    def match_without(self, sequences: Sequence[Codes], hidings: Sequence[Hidden]) -> list[Matches]:
        """The matches for each way of hiding references."""
        corrections = [self._corrections(hidden.references, hidden.queries) for hidden in hidings]
        found: list[list[Matches]] = [[] for _ in hidings]
        for rows, cosines in self._compare(sequences):
            scores = cosines @ self.arrays["coefficients"]
            pulls = cosines @ self.inverse
            for hidden, correction, own in zip(hidings, corrections, found, strict=True):
                gone = hidden.queries[rows, None] == hidden.references
                own.append(self._summarise(np.where(gone, 0, cosines), scores - np.where(gone, pulls, 0) @ correction))
        return [join_matches(own) for own in found]

    def match_own(self, sequences: Sequence[Codes], groups: Ints) -> Matches:
        """The references themselves, each without its group [references]. Their cosines are known already."""
        scores = one_hot(self.arrays["classes"], self.arrays["coefficients"].shape[1])
        scores -= self._corrections(groups, groups)
        return join_matches(
            self._summarise(np.where(groups[rows, None] == groups, 0, self.cosines[rows]), scores[rows])
            for rows in slices(len(groups), block_rows())
        )

    def _compare(self, sequences: Sequence[Codes]) -> Iterator[tuple[slice, Floats]]:
        """Some of the rows at a time, and their cosines [rows, references]."""
        for rows in progress("Matching", slices(len(sequences), block_rows()), unit=" chunks"):
            queries = _vectors(sequences[rows])
            products = products_with(as_blocks([queries])[0], self.blocks)[0, : len(queries), : len(self.lengths)]
            yield rows, products / np.outer(_lengths(queries), self.lengths)

    def _corrections(self, groups: Ints, wanted: Ints) -> Floats:
        """[references, classes]: what a reference's scores lack of its own class, in a fit without its group.

        That follows from the inverse, and needs no new fit. Only the rows of the `wanted` groups are filled.
        """
        coefficients = self.arrays["coefficients"]
        corrections = np.zeros_like(coefficients)
        for group in np.intersect1d(groups, wanted):
            rows = np.flatnonzero(groups == group)
            corrections[rows] = np.linalg.solve(self.inverse[np.ix_(rows, rows)], coefficients[rows])
        return corrections

    def _summarise(self, cosines: Floats, scores: Floats) -> Matches:
        """From cosines [n, references] and the regression's scores [n, classes]."""
        best = leading_classes(scores)
        shares = np.take_along_axis(as_shares(scores), best, axis=1)
        similarities = np.zeros_like(shares)
        relatives = np.full((len(best), 2), -1)
        if "classes" in self.arrays:  # models of format 1 lack them, and need neither
            classes = self.arrays["classes"]
            closest = _closest_members(cosines, classes, scores.shape[1])
            references = np.take_along_axis(closest, best, axis=1)
            similarities = np.where(references >= 0, np.take_along_axis(cosines, references, axis=1), 0)
            nearest = np.where(cosines.max(axis=1) > 0, cosines.argmax(axis=1), -1)
            relatives = choose_relatives(nearest, np.where(similarities > 0, references, -1), classes, shares)
        weights = np.take_along_axis(scores, best, axis=1)
        return Matches(best, shares, weights, similarities, cosines.max(axis=1), relatives)


def _closest_members(cosines: Floats, classes: Ints, num_classes: int) -> Ints:
    """[n, num_classes]: the reference of each class with the highest of cosines [n, references], or -1."""
    order = np.argsort(classes, kind="stable")
    present, starts, sizes = np.unique(classes[order], return_index=True, return_counts=True)
    cosines = cosines[:, order]
    highest = np.maximum.reduceat(cosines, starts, axis=1).repeat(sizes, axis=1)
    closest = np.full((len(cosines), num_classes), -1)
    closest[:, present] = np.maximum.reduceat(np.where(cosines == highest, order, -1), starts, axis=1)
    return closest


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
        words = word_counts(chunk, PATTERN)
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
