"""Where the regions lie: between the primers of 16S, or in equal tiles."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from Bio.Data.IUPACData import ambiguous_dna_values
from jax import Array

from cgrjax.arrays import Ints
from cgrjax.features.batching import map_sequences
from cgrjax.sequences import Codes, decode, encode, reverse_complement


class Primers(NamedTuple):
    forward: str
    reverse: str
    between: int
    """The bases between them in Escherichia coli."""


PRIMERS = {
    "V2": Primers("AGYGGCGNACGGGTGAGTAA", "TGCTGCCTCCCGTAGGAGT", 217),
    "V3": Primers("CCTACGGGAGGCAGCAG", "ATTACCGCGGCTGCTGG", 160),
    "V4": Primers("AYTGGGYDTAAAGNG", "TACNVGGGTATCTAATCC", 207),
    "V5": Primers("AGGATTAGATACCCT", "CCGTCAATTCCTTTGAGTTT", 108),
    "V6": Primers("TCGATGCAACGCGAAGAA", "ACATTTCACAACACGAGCTGACGA", 83),
    "V7": Primers("GYAACGAGCGCAACCC", "GTAGCRCGTGTGTMGCCC", 105),
}
MAX_MISMATCHES = 0.2
"""As a share of a primer's length."""
LONGEST_16S = 10_000
"""Longer records are not searched: they are no single gene."""

STRAND_WORD, STRAND_ROUNDS = 11, 8

_SITES = [site for p in PRIMERS.values() for site in (p.forward, decode(reverse_complement(encode(p.reverse))))]
_SITE_LENGTHS = np.array(list(map(len, _SITES)))


class Layout(NamedTuple):
    names: list[str]
    bounds: Ints
    """[n, regions, 2]: start and end, from 0 and with the end left out. A missing region is empty."""
    flipped: np.ndarray
    """[n]: whether the bounds count along the reverse complement."""


def find_16s_regions(sequences: Sequence[Codes]) -> Layout:
    """V2 to V7 less their primers, on the strand that shows more of them."""
    sequences = [codes if len(codes) <= LONGEST_16S else codes[:0] for codes in sequences]
    strands = [_between_primers(strand) for strand in (sequences, list(map(reverse_complement, sequences)))]
    forward, backward = (np.count_nonzero(bounds[..., 1], axis=1) for bounds in strands)
    flipped = backward > forward
    return Layout(list(PRIMERS), np.where(flipped[:, None, None], strands[1], strands[0]), flipped)


def tile(sequences: Sequence[Codes], num_tiles: int) -> Layout:
    """Equal parts, along the strand that most of the sequences lie on."""
    edges = np.outer([len(codes) for codes in sequences], np.arange(num_tiles + 1)) // num_tiles
    names = [f"tile{number + 1}" for number in range(num_tiles)]
    return Layout(names, np.stack([edges[:, :-1], edges[:, 1:]], axis=2), _against_the_rest(sequences))


def _against_the_rest(sequences: Sequence[Codes]) -> np.ndarray:
    """Whether each sequence lies on the other strand than most. In turn, each takes the one whose words more hold."""

    def words(codes: Codes) -> Ints:
        return np.convolve(codes & 3, 4 ** np.arange(STRAND_WORD), "valid")

    holders, flipped = np.zeros(4**STRAND_WORD, np.int32), np.zeros(len(sequences), bool)
    # They enter one by one, or a class that is reversed as a whole would keep itself so.
    for round_number in range(STRAND_ROUNDS):
        before = flipped.copy()
        for row, codes in enumerate(sequences):
            strands = words(codes), words(reverse_complement(codes))
            holders[strands[int(flipped[row])]] -= round_number > 0
            given, other = (holders[own].sum() for own in strands)
            flipped[row] = other > 1.2 * given + 2 * STRAND_WORD  # chance turns none
            holders[strands[int(flipped[row])]] += 1
        if (flipped == before).all():
            break
    return flipped ^ (flipped.mean() > 0.5)


def _between_primers(sequences: Sequence[Codes]) -> Ints:
    places, matches = map_sequences(best_sites, sequences).transpose(2, 0, 1)
    matched = _SITE_LENGTHS - matches <= MAX_MISMATCHES * _SITE_LENGTHS
    starts, ends = (places + _SITE_LENGTHS)[:, ::2], places[:, 1::2]
    stretch = (ends - starts) / [primers.between for primers in PRIMERS.values()]
    found = matched[:, ::2] & matched[:, 1::2] & (stretch >= 0.5) & (stretch <= 2)
    return np.stack([starts, ends], axis=2) * found[..., None]


@jax.jit
def best_sites(codes: Array) -> Array:
    """For each primer: where it first matches best, and how many of its bases match there. int32 [primers, 2]."""
    bits = jnp.pad(jnp.where(codes < 4, jnp.uint8(1) << codes, 0), (0, int(_SITE_LENGTHS.max())))

    def best(site: str) -> Array:
        allowed = [sum(1 << "ACGT".index(base) for base in ambiguous_dna_values[letter]) for letter in site]
        matches = sum((bits[i : i + len(codes)] & mask > 0).astype(jnp.uint8) for i, mask in enumerate(allowed))
        return jnp.stack([jnp.argmax(matches), jnp.max(matches).astype(jnp.int32)])

    return jnp.stack([best(site) for site in _SITES])
