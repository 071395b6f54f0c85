"""Fixed-length vectors for the learners. A feature set has one or more channels of each sequence."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import FeatureName
from cgrjax.configs.features import Signal, Supervectors, Words
from cgrjax.features.counting import map_counts, word_counts
from cgrjax.features.spectra import fit_background, median_length, supervectors, whole_spectra
from cgrjax.features.words import (
    background_ratios,
    canonical_words,
    correct_background,
    merge_strands,
    reverse_complements,
    to_fcgr,
)
from cgrjax.maths.devices import (
    copy_to_devices,
    local_mesh,
    one_at_a_time_on_cpu,
    pad_rows,
    share_among_hosts,
    to_first_device,
    to_host,
)
from cgrjax.maths.points import unit_rows
from cgrjax.maths.similarity import Block, as_blocks, block_rows, join_quarters, quarters, weighted_sums
from cgrjax.sequences import Codes

SPACED_PATTERNS = ("11011011", "11011011011")
"""Both skip every third base, where coding DNA changes fastest. The short word still matches between
distant relatives, and the long one seldom matches by chance."""
SKETCH = SPACED_PATTERNS[:1]
"""The narrow channel alone finds close relatives, at a sixteenth of the cost."""
NUM_NEAREST = 8
LONGEST_SPECTRUM = 1 << 16
REFERENCE_STEP = 32
"""References are padded to a multiple of this, so that few compilations serve every model."""


def vector_blocks(
    sequences: Sequence[Codes], features: FeatureName, seed: int, *, both_strands: bool = False
) -> Iterator[Block]:
    """The vectors of the sequences, in order. Spare rows fill the last block, to keep one shape.

    A method calls this once, with all that it learns from, so a feature that must be fitted is fitted
    here. Nothing of it needs saving: other sequences are always placed by their signatures.
    `both_strands` concerns the 6-mers; the other features hardly depend on the strand.
    """
    if features == "kmers":
        return _word_blocks(_merged_frequencies if both_strands else _frequencies, sequences, ("1" * 6,))
    if features in ("supervectors", "mldsp"):
        return _fourier_blocks(sequences, features, seed)
    return signature_blocks(sequences)


def signature_blocks(sequences: Sequence[Codes], patterns: tuple[str, ...] = SPACED_PATTERNS) -> Iterator[Block]:
    """For each pattern: background-corrected words of both strands, each pair once, centred and of unit length."""
    return _word_blocks(_signatures, sequences, patterns)


def signature_quarters(sequences: Sequence[Codes]) -> list[Block]:
    """The `quarters` of the signatures. Each host counts its share of the sequences."""
    return _shared_blocks(_signature_quarters, sequences, SPACED_PATTERNS)


def signature_sums(weights: Floats, blocks: Sequence[Block]) -> tuple[list[NDArray[np.float16]], Floats]:
    """Sums of the signatures whose quarters are in `blocks`, one for each column of weights [rows, r].

    Gives their directions [r, width] for each channel, and their lengths [channels, r].
    """
    widths = [len(canonical_words(pattern.count("1"))) for pattern in SPACED_PATTERNS]
    directions = [np.empty((weights.shape[1], width), np.float16) for width in widths]
    lengths = np.empty((len(widths), weights.shape[1]), np.float32)
    for row, parts in enumerate(weighted_sums(weights, blocks)):
        for channel, vector in enumerate(join_quarters(parts, widths)):
            lengths[channel, row] = max(float(np.linalg.norm(vector)), 1e-12)
            # NumPy converts six times more slowly if it must round tiny values. Adding 3/4 rounds them beforehand.
            directions[channel][row] = (vector / lengths[channel, row] + 0.75) - 0.75
    return directions, lengths


def sketch_blocks(sequences: Sequence[Codes]) -> list[Block]:
    """The signatures' narrow channel alone. Each host counts its share of the sequences."""
    return _shared_blocks(_signatures, sequences, SKETCH)


def _shared_blocks(
    function: Callable[..., Block], sequences: Sequence[Codes], patterns: tuple[str, ...]
) -> list[Block]:
    def vectors(share: Sequence[Codes]) -> list[Floats]:
        channels = zip(*_word_blocks(function, share, patterns), strict=True)
        return [np.concatenate(channel)[: len(share)] for channel in channels]

    if jax.process_count() == 1:
        return list(_word_blocks(function, sequences, patterns))  # these never leave the device
    return as_blocks(share_among_hosts(vectors, sequences))


def signature_products(sequences: Sequence[Codes], references: Sequence[Floats]) -> Iterator[Floats]:
    """The signatures' dot products [channels, some sequences, r] with the references [r, width] of each channel."""
    padded = [pad_rows(channel, REFERENCE_STEP) for channel in references]
    for products in _compare("Placing", _products, sequences, padded, SPACED_PATTERNS):
        yield products.swapaxes(0, 1)[:, :, : len(references[0])]


def nearest_cosines(sequences: Sequence[Codes], sketches: Floats) -> Floats:
    """Each sequence's largest cosines [n, NUM_NEAREST], rising, with some sketches [r, width]."""
    return np.concatenate(list(_compare("Sampling", _largest_products, sequences, [sketches], SKETCH)))[:, ::-1]


def _compare(
    what: str,
    function: Callable[..., Array],
    sequences: Sequence[Codes],
    references: Sequence[Floats],
    patterns: tuple[str, ...],
) -> Iterator[Floats]:
    """Each device holds the references, and takes its own sequences all the way from bases to `function`'s result."""
    columns = copy_to_devices([np.ascontiguousarray(channel.T, np.float32) for channel in references])
    at_once = block_rows() * local_mesh().size
    for number, results in enumerate(map_counts(function, columns, sequences, patterns, at_once=at_once, what=what)):
        yield to_host(results)[: len(sequences) - number * at_once]


def _products(references: list[Array], *counts: Array) -> Array:
    channels = zip(_signatures(None, *counts), references, strict=True)
    return jnp.stack([jnp.dot(signature, columns, precision="highest") for signature, columns in channels])


def _largest_products(references: list[Array], counts: Array) -> Array:
    return jax.lax.top_k(_products(references, counts)[0], NUM_NEAREST)[0]


def segment_counts(sequences: Sequence[Codes], k: int, num_segments: int) -> NDArray[np.float32]:
    """The k-mers of both strands, each pair once, in equal segments of each sequence: [n, num_segments, pairs]."""
    segments = [segment for codes in sequences for segment in np.array_split(codes, num_segments)]
    counts = word_counts(segments, "1" * k)
    words = canonical_words(k)
    merged = counts[:, words] + counts[:, reverse_complements(k)[words]]
    return merged.astype(np.float32).reshape(len(sequences), num_segments, -1)


def _word_blocks(
    function: Callable[..., Block], sequences: Sequence[Codes], patterns: tuple[str, ...]
) -> Iterator[Block]:
    for channels in map_counts(function, None, sequences, patterns, at_once=block_rows()):
        yield to_first_device(channels, block_rows())


def _fourier_blocks(sequences: Sequence[Codes], features: FeatureName, seed: int) -> Iterator[Block]:
    if features == "supervectors":
        vectors = supervectors(sequences, fit_background(sequences, Supervectors(), seed), Supervectors())
    else:
        length = min(median_length(sequences), LONGEST_SPECTRUM)
        vectors = unit_rows(whole_spectra(sequences, length, Signal())[:, : length // 2 + 1])
    vectors -= vectors.mean(axis=0)  # magnitudes are all positive, so every cosine would be near 1
    yield from as_blocks([vectors])


def _frequencies(shared: None, counts: Array) -> Block:
    return (counts / jnp.maximum(counts.sum(), 1),)


def _merged_frequencies(shared: None, counts: Array) -> Block:
    return _frequencies(None, merge_strands(counts, once=True))


def _signatures(shared: None, *counts: Array) -> Block:
    return tuple(map(_signature, counts))


def _signature_quarters(shared: None, *counts: Array) -> Block:
    return quarters(_signatures(None, *counts))


def _signature(counts: Array) -> Array:
    # In one loop, XLA would fuse the logarithm into the gathers of both strands, where it is not vectorised.
    ratios = one_at_a_time_on_cpu(partial(background_ratios, both_strands=True, once=True))(counts)
    return one_at_a_time_on_cpu(_centred_logarithms)(ratios)


def _centred_logarithms(ratios: Array) -> Array:
    values = jnp.log(ratios)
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
    counts = word_counts(sequences, settings.mask)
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
