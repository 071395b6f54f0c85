"""Word counts of one sequence, and their arrangement as a chaos game representation (FCGR).

A vector of counts lists the 4**k words in alphabetical order. A word that holds anything but
A, C, G or T is skipped.
"""

from collections.abc import Sequence
from functools import cache, partial, reduce
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.configs.common import check_k
from cgrjax.configs.features import check_pattern
from cgrjax.errors import require
from cgrjax.maths.devices import one_at_a_time_on_cpu


@partial(jax.jit, static_argnames="pattern")
def spaced_counts(codes: ArrayLike, pattern: str) -> Array:
    """Counts int32 [4**k] of the words under the k ones of `pattern`, in codes uint8 [length]."""
    num_words = 4 ** pattern.count("1")
    return tally(word_numbers(codes, pattern), num_words + 1)[:num_words]


def word_numbers(codes: ArrayLike, pattern: str) -> Array:
    """The place in the alphabet of the word that starts at each base [length − span + 1].

    A skipped word gets 4**k. A spare bin for these saves a bounds check for each word.
    """
    check_pattern(pattern)
    codes = jnp.asarray(codes, jnp.uint8)
    require(codes.ndim == 1, f"the codes of one sequence have one axis, not the shape {codes.shape}")
    num_windows = max(len(codes) - len(pattern) + 1, 0)
    return encode_words([codes[i : i + num_windows] for i, bit in enumerate(pattern) if bit == "1"])


def encode_words(letters: Sequence[Array]) -> Array:
    """The numbers [n] of n words, from the codes [n] at each of their k places. An ambiguous word gets 4**k."""
    num_words = 4 ** len(letters)
    index_type = np.min_scalar_type(num_words)  # narrow integers fill the vector units
    words = reduce(lambda word, letter: word << 2 | letter, [letter.astype(index_type) for letter in letters])
    return jnp.where(reduce(jnp.bitwise_or, letters) > 3, index_type.type(num_words), words)


def tally(words: Array, num_bins: int) -> Array:
    """Counts int32 [num_bins] of words [n], which must all be below `num_bins`."""
    return one_at_a_time_on_cpu(lambda words: add_at(jnp.zeros(num_bins, jnp.int32), words, 1))(words)


def add_at(counts: Array, bins: Array, amounts: ArrayLike) -> Array:
    """Add `amounts` [n] or [] to counts [num_bins] at `bins` [n], which are not checked."""
    updates = jnp.broadcast_to(amounts, bins.shape).astype(counts.dtype)
    axes = lax.ScatterDimensionNumbers((), (0,), (0,))
    return lax.scatter_add(counts, bins[:, None], updates, axes, mode="promise_in_bounds")


@partial(jax.jit, static_argnames="k")
def kmer_counts(codes: ArrayLike, k: int) -> Array:
    """Counts int32 [4**k] of the overlapping k-mers in codes uint8 [length], on the given strand."""
    check_k(k)
    return spaced_counts(codes, "1" * k)


@partial(jax.jit, static_argnames="k")
def fcgr(codes: ArrayLike, k: int) -> Array:
    """The k-mer counts as an image int32 [2**k, 2**k]; `word_cells` gives the layout.

    >>> from cgrjax.sequences import encode
    >>> fcgr(encode("CGGAAATTTT"), 1).tolist()
    [[1, 2], [3, 4]]
    """
    return to_fcgr(kmer_counts(codes, k))


@partial(jax.jit, static_argnames="pattern")
def spaced_fcgr(codes: ArrayLike, pattern: str) -> Array:
    """The spaced-word counts as an image int32 [2**k, 2**k], where k is the number of ones."""
    return to_fcgr(spaced_counts(codes, pattern))


@jax.jit
def to_fcgr(values: Array) -> Array:
    """Arrange a value for each word [4**k] as an image [2**k, 2**k]."""
    k = _word_length(values)
    rows, columns = word_cells(k)
    return values[np.argsort(rows * 2**k + columns)].reshape(2**k, 2**k)


@partial(jax.jit, static_argnames="once")
def merge_strands(values: Array, *, once: bool = False) -> Array:
    """Add to each word's value [4**k] that of its reverse complement; a palindrome counts once.

    With `once`, give only the values of `canonical_words`, since the others repeat them.
    Spaced words pair up in this way only if their pattern reads the same backwards.
    """
    k = _word_length(values)
    words = canonical_words(k) if once else np.arange(4**k)
    partners = reverse_complements(k)[words]
    return values[words] + jnp.where(partners == words, 0, values[partners])


@jax.jit
def expected_counts(counts: Array) -> Array:
    """What counts [4**k] would be, float32, if the sequence's own bases came in random order."""
    bases = counts.reshape(4, -1).sum(axis=1).astype(jnp.float32)
    frequencies = (bases + 1) / (bases.sum() + 4)
    k = _word_length(counts)
    # The product of two halves makes one pass over the words, where a chain of k factors makes k.
    first, last = (frequencies[_letters(length)].prod(axis=0) for length in (k // 2, k - k // 2))
    first, last = lax.optimization_barrier((bases.sum() * first, last))
    return jnp.outer(first, last).ravel()


@partial(jax.jit, static_argnames=("both_strands", "once"))
def correct_background(counts: Array, *, both_strands: bool = False, once: bool = False) -> Array:
    """log((count + 1) / (expected + 1)), float32 [4**k], from the counts of one strand.

    The ratio removes base composition, and it does not saturate on long genomes.
    `both_strands` merges counts and expectations first, and `once` is as for `merge_strands`.
    """
    return jnp.log(background_ratios(counts, both_strands=both_strands, once=once))


def background_ratios(counts: Array, *, both_strands: bool, once: bool) -> Array:
    """`correct_background` before its logarithm."""
    expected = expected_counts(counts)
    if both_strands:
        counts, expected = (merge_strands(values, once=once) for values in lax.optimization_barrier((counts, expected)))
    return (counts + 1) / (expected + 1)


def list_words(k: int) -> list[str]:
    return ["".join(letters) for letters in product("ACGT", repeat=k)]


@cache
def word_cells(k: int) -> tuple[Ints, Ints]:
    """The row and the column [4**k] of each word in an FCGR.

    C is top left, G top right, A bottom left and T bottom right. The last letter picks the quadrant.
    """
    letters = _letters(k)
    places = 2 ** np.arange(k)
    return places @ np.isin(letters, (0, 3)), places @ (letters >= 2)


@cache
def reverse_complements(k: int) -> Ints:
    """The index [4**k] of each word's reverse complement."""
    return 4 ** np.arange(k) @ (3 - _letters(k))


@cache
def canonical_words(k: int) -> Ints:
    """The indices of the words that come no later in the alphabet than their reverse complements."""
    return np.flatnonzero(np.arange(4**k) <= reverse_complements(k))


def _letters(k: int) -> NDArray[np.uint8]:
    return np.indices((4,) * k, np.uint8).reshape(k, 4**k)


def _word_length(values: Array) -> int:
    k = values.size.bit_length() // 2
    require(values.shape == (4**k,), f"a value for each word gives the shape (4**k,), not {values.shape}")
    return k
