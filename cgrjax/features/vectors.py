"""Fixed-length vectors for the learners. A feature set has one or more views of each sequence."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import chunks
from cgrjax.configs.cluster import FeatureName
from cgrjax.configs.features import Signal, Supervectors, Words
from cgrjax.features.batching import map_sequences
from cgrjax.features.spectra import fit_background, median_length, supervectors, whole_spectra
from cgrjax.features.words import (
    canonical_words,
    correct_background,
    merge_strands,
    reverse_complements,
    spaced_counts,
    to_fcgr,
)
from cgrjax.maths.devices import map_rows, pad_rows
from cgrjax.maths.points import unit_rows
from cgrjax.maths.similarity import BLOCK_ROWS, Block, as_blocks
from cgrjax.sequences import Codes

SPACED_PATTERNS = ("11011011", "11011011011")
"""Both skip every third base, where coding DNA changes fastest. The short word still matches between
distant relatives, and the long one seldom matches by chance."""
LONGEST_SPECTRUM = 1 << 16


def vector_blocks(
    sequences: Sequence[Codes], features: FeatureName, seed: int, *, both_strands: bool = False
) -> Iterator[Block]:
    """The vectors of the sequences, in order. The last block repeats its last row to keep one shape.

    A method calls this once, with all that it learns from, so a feature that must be fitted is fitted
    here. Nothing of it needs saving: other sequences are always placed by `signature_blocks`.
    `both_strands` concerns the 6-mers; the other features hardly depend on the strand.
    """
    if features == "kmers":
        return _word_blocks(sequences, ["1" * 6], _merged_frequencies if both_strands else _frequencies)
    if features in ("supervectors", "mldsp"):
        return _fourier_blocks(sequences, features, seed)
    return signature_blocks(sequences)


def signature_blocks(sequences: Sequence[Codes], patterns: Sequence[str] = SPACED_PATTERNS) -> Iterator[Block]:
    """For each pattern: background-corrected words of both strands, each pair once, centred and of unit length."""
    return _word_blocks(sequences, patterns, _signature)


def segment_counts(sequences: Sequence[Codes], k: int, num_segments: int) -> NDArray[np.float32]:
    """The k-mers of both strands, each pair once, in equal segments of each sequence: [n, num_segments, pairs]."""
    segments = [segment for codes in sequences for segment in np.array_split(codes, num_segments)]
    counts = map_sequences(spaced_counts, segments, pattern="1" * k, span=k)
    words = canonical_words(k)
    merged = counts[:, words] + counts[:, reverse_complements(k)[words]]
    return merged.astype(np.float32).reshape(len(sequences), num_segments, -1)


def _word_blocks(
    sequences: Sequence[Codes], patterns: Sequence[str], finish: Callable[[Array], Array]
) -> Iterator[Block]:
    for chunk in chunks(sequences, BLOCK_ROWS):
        counts = (map_sequences(spaced_counts, chunk, pattern=pattern, span=len(pattern)) for pattern in patterns)
        yield tuple(map_rows(finish, pad_rows(view, BLOCK_ROWS)) for view in counts)


def _fourier_blocks(sequences: Sequence[Codes], features: FeatureName, seed: int) -> Iterator[Block]:
    if features == "supervectors":
        vectors = supervectors(sequences, fit_background(sequences, Supervectors(), seed), Supervectors())
    else:
        length = min(median_length(sequences), LONGEST_SPECTRUM)
        vectors = unit_rows(whole_spectra(sequences, length, Signal())[:, : length // 2 + 1])
    vectors -= vectors.mean(axis=0)  # magnitudes are all positive, so every cosine would be near 1
    yield from as_blocks([vectors])


def _frequencies(counts: Array) -> Array:
    return counts / jnp.maximum(counts.sum(), 1)


def _merged_frequencies(counts: Array) -> Array:
    return _frequencies(merge_strands(counts, once=True))


def _signature(counts: Array) -> Array:
    values = correct_background(counts, both_strands=True, once=True)
    values -= values.mean()
    return values / jnp.maximum(jnp.linalg.norm(values), 1e-12)


def spell_signature_word(pattern: str, column: int) -> str:
    """The word in one column of a signature, with N where the pattern skips a base.

    >>> spell_signature_word("11011", 6)
    'AANCG'
    """
    k = pattern.count("1")
    letters = iter(np.base_repr(canonical_words(k)[column], 4).zfill(k))
    return "".join("ACGT"[int(next(letters))] if bit == "1" else "N" for bit in pattern)


def word_arrays(sequences: Sequence[Codes], settings: Words, num_rows: int) -> NDArray[Any]:
    """What `cgrjax features` exports of up to `num_rows` sequences: [n, 4**k], or [n, 2**k, 2**k]."""
    counts = map_sequences(spaced_counts, sequences, pattern=settings.mask, span=len(settings.mask))
    return np.asarray(_finish(pad_rows(counts, num_rows), settings))[: len(sequences)]


@partial(jax.jit, static_argnames="settings")
def _finish(counts: Array, settings: Words) -> Array:
    def finish_one(values: Array) -> Array:
        if settings.correct_background:
            values = correct_background(values, both_strands=settings.merge_strands)
        elif settings.merge_strands:
            values = merge_strands(values)
        return to_fcgr(values) if settings.kind == "fcgr" else values

    return jax.vmap(finish_one)(counts)
