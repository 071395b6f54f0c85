"""Where the regions lie: between the primers of 16S, or in equal tiles."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from Bio.Align import PairwiseAligner
from Bio.Data.IUPACData import ambiguous_dna_values
from jax import Array

from cgrjax.arrays import Ints
from cgrjax.features.batching import map_sequences
from cgrjax.sequences import PAD, Codes, decode, encode, reverse_complement

MAX_MISMATCHES = 0.2
"""As a share of a primer's length. One without its partner may have half as many."""
SHORTEST, LONGEST = 0.5, 2
"""A region's length, over that in E. coli."""
LONGEST_TRIMMED = 1.3
"""The same for a region that runs to the end of a sequence."""
LEAST_SCORE = 28
"""Of an alignment with a region of E. coli. Unrelated DNA of that length hardly ever reaches it."""
LONGEST_16S = 10_000
"""Longer records are not searched: they are no single gene."""

STRAND_WORD, STRAND_ROUNDS = 11, 8


class Region(NamedTuple):
    forward: str
    reverse: str
    """The two primers."""
    ecoli: str
    """The bases between them in Escherichia coli, from GenBank J01859.1."""


REGIONS = {
    "V2": Region(
        "AGYGGCGNACGGGTGAGTAA",
        "TGCTGCCTCCCGTAGGAGT",
        "TGTCTGGGAAACTGCCTGATGGAGGGGGATAACTACTGGAAACGGTAGCTAATACCGCATAACGTCGCAAGACCAAAGAGGGGGACCTTCGGGCCTCTTGCCATCGGATG"
        "TGCCCAGATGGGATTAGCTAGTAGGTGGGGTAACGGCTCACCTAGGCGACGATCCCTAGCTGGTCTGAGAGGATGACCAGCCACACTGGAACTGAGACACGGTCCAG",
    ),
    "V3": Region(
        "CCTACGGGAGGCAGCAG",
        "ATTACCGCGGCTGCTGG",
        "TGGGGAATATTGCACAATGGGCGCAAGCCTGATGCAGCCATGCCGCGTGTATGAAGAAGGCCTTCGGGTTGTAAAGTACTTTCAGCGGGGAGGAAGGGAGTAAAGTTAAT"
        "ACCTTTGCTCATTGACGTTACCCGCAGAAGAAGCACCGGCTAACTCCGTG",
    ),
    "V4": Region(
        "AYTGGGYDTAAAGNG",
        "TACNVGGGTATCTAATCC",
        "CACGCAGGCGGTTTGTTAAGTCAGATGTGAAATCCCCGGGCTCAACCTGGGAACTGCATCTGATACTGGCAAGCTTGAGTCTCGTAGAGGGGGGTAGAATTCCAGGTGTA"
        "GCGGTGAAATGCGTAGAGATCTGGAGGAATACCGGTGGCGAAGGCGGCCCCCTGGACGAAGACTGACGCTCAGGTGCGAAAGCGTGGGGAGCAAACA",
    ),
    "V5": Region(
        "AGGATTAGATACCCT",
        "CCGTCAATTCCTTTGAGTTT",
        "GGTAGTCCACGCCGTAAACGATGTCGACTTGGAGGTTGTGCCCTTGAGGCGTGGCTTCCGGAGCTAACGCGTTAAGTCGACCGCCTGGGGAGTACGGCCGCAAGGTTA",
    ),
    "V6": Region(
        "TCGATGCAACGCGAAGAA",
        "ACATTTCACAACACGAGCTGACGA",
        "CCTTACCTGGTCTTGACATCCACGGAAGTTTTCAGAGATGAGAATGTGCCTTCGGGAACCGTGAGACAGGTGCTGCATGGCTG",
    ),
    "V7": Region(
        "GYAACGAGCGCAACCC",
        "GTAGCRCGTGTGTMGCCC",
        "TTATCCTTTGTTGCCAGCGGTCCGGCCGGGAACTCAAAGGAGACTGCCAGTGATAAACTGGAGGAAGGTGGGGATGACGTCAAGTCATCATGGCCCTTACGACCA",
    ),
}
_SITES = [site for p in REGIONS.values() for site in (p.forward, decode(reverse_complement(encode(p.reverse))))]
_SITE_LENGTHS = np.array(list(map(len, _SITES)))
_ECOLI_LENGTHS = np.array([len(region.ecoli) for region in REGIONS.values()])
_ALIGNER = PairwiseAligner(mode="local", match_score=2, mismatch_score=-3, open_gap_score=-7, extend_gap_score=-2)


class Layout(NamedTuple):
    names: list[str]
    bounds: Ints
    """[n, regions, 2]: start and end, from 0 and with the end left out. A missing region is empty.
    They count bases, and not the padding between contigs."""
    flipped: np.ndarray
    """[n]: whether the bounds count along the reverse complement."""


def without_padding(codes: Codes) -> Codes:
    return codes[codes != PAD]


def cut_out(codes: Codes, start: int, end: int) -> Codes:
    """The bases from `start` to before `end`, with any padding between them, so that no word spans two contigs."""
    padding = np.flatnonzero(codes == PAD)
    bases_before = padding - np.arange(len(padding))
    return codes[start + np.count_nonzero(bases_before <= start) : end + np.count_nonzero(bases_before < end)]


def find_16s_regions(sequences: Sequence[Codes]) -> Layout:
    """V2 to V7 less their primers, on the strand that shows more of them."""
    sequences = [codes if len(codes) <= LONGEST_16S else codes[:0] for codes in sequences]
    strands = [_between_primers(strand) for strand in (sequences, list(map(reverse_complement, sequences)))]
    for row in np.flatnonzero(~np.any(strands, axis=(0, 2, 3))).tolist():
        if found := _like_ecoli(sequences[row]):
            strand, region = found
            strands[strand][row, region] = 0, len(sequences[row])
    forward, backward = (np.count_nonzero(bounds[..., 1], axis=1) for bounds in strands)
    flipped = backward > forward
    return Layout(list(REGIONS), np.where(flipped[:, None, None], strands[1], strands[0]), flipped)


def tile(sequences: Sequence[Codes], num_tiles: int) -> Layout:
    """Equal parts, along the strand that most of the sequences lie on."""
    edges = np.outer([len(codes) for codes in sequences], np.arange(num_tiles + 1)) // num_tiles
    names = [f"tile{number + 1}" for number in range(num_tiles)]
    return Layout(names, np.stack([edges[:, :-1], edges[:, 1:]], axis=2), _against_the_rest(sequences))


def _against_the_rest(sequences: Sequence[Codes]) -> np.ndarray:
    """Whether each sequence lies on the other strand than most. In turn, each takes the one whose words more hold."""

    def words(codes: Codes) -> Ints:
        return np.convolve(codes & 3, 4 ** np.arange(STRAND_WORD), "valid")

    holders = np.zeros(4**STRAND_WORD, np.int32)
    flipped = np.zeros(len(sequences), bool)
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
    """Bounds [n, regions, 2]. Where one primer has been trimmed off, the sequence's end stands in for it."""
    places, matches = map_sequences(best_sites, sequences).transpose(2, 0, 1)
    mismatches = _SITE_LENGTHS - matches
    fair = mismatches <= MAX_MISMATCHES * _SITE_LENGTHS
    good = mismatches <= MAX_MISMATCHES * _SITE_LENGTHS / 2
    starts = (places + _SITE_LENGTHS)[:, ::2]
    ends = places[:, 1::2]
    lengths = np.array([len(codes) for codes in sequences])[:, None]
    choices = [
        (starts, ends, fair[:, ::2] & fair[:, 1::2], LONGEST),
        (starts, lengths, good[:, ::2], LONGEST_TRIMMED),
        (0, ends, good[:, 1::2], LONGEST_TRIMMED),
    ]
    bounds = np.zeros((*starts.shape, 2), np.intp)
    for start, end, matched, longest in choices:
        found = matched & _plausible(end - start, longest) & (bounds[..., 1] == 0)
        bounds[found] = np.stack(np.broadcast_arrays(start, end), axis=2)[found]
    return bounds


def _like_ecoli(codes: Codes) -> tuple[int, int] | None:
    """The strand and the number of the region that a sequence is, if it is one with both primers trimmed off."""
    ecoli = [region.ecoli for region in REGIONS.values()]
    scores = {
        (strand, region): _ALIGNER.score(ecoli[region], decode(own))
        for region in np.flatnonzero(_plausible(len(codes), LONGEST_TRIMMED)).tolist()
        for strand, own in enumerate([codes, reverse_complement(codes)])
    }
    return max((key for key in scores if scores[key] >= LEAST_SCORE), key=scores.__getitem__, default=None)


def _plausible(lengths: Ints | int, longest: float) -> np.ndarray:
    """Whether each region [..., regions] may have these lengths."""
    stretch = lengths / _ECOLI_LENGTHS
    return (stretch >= SHORTEST) & (stretch <= longest)


@jax.jit
def best_sites(codes: Array) -> Array:
    """For each primer: where it first matches best, and how many of its bases match there. int32 [primers, 2]."""
    bits = jnp.pad(jnp.where(codes < 4, jnp.uint8(1) << codes, 0), (0, int(_SITE_LENGTHS.max())))

    def best(site: str) -> Array:
        allowed = [sum(1 << "ACGT".index(base) for base in ambiguous_dna_values[letter]) for letter in site]
        matches = sum((bits[i : i + len(codes)] & mask > 0).astype(jnp.uint8) for i, mask in enumerate(allowed))
        return jnp.stack([jnp.argmax(matches), jnp.max(matches).astype(jnp.int32)])

    return jnp.stack([best(site) for site in _SITES])
