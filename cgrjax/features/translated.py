"""Words of three amino acids in all six reading frames. Protein changes more slowly than its DNA."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from cgrjax.features.words import reverse_complements, tally, word_numbers

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
GENETIC_CODE = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"
"""For the codons in alphabetical order. TGA reads W, as in most mitochondria; elsewhere it ends a gene but once."""
PEPTIDE_SPAN = 9

_LETTERS = len(AMINO_ACIDS)
_NONE = _LETTERS  # a stop, or a codon with an ambiguous base
_FORWARD = np.array([(AMINO_ACIDS + "*").index(letter) for letter in GENETIC_CODE], np.uint16)


@jax.jit
def peptide_counts(codes: ArrayLike) -> Array:
    """Counts int32 [2, 20**3] on each strand of codes uint8 [length]. A word with a stop is skipped."""
    codons = word_numbers(codes, "111")

    def count(table: np.ndarray, order: int) -> Array:
        acids = jnp.take(np.append(table, np.uint16(_NONE)), codons, mode="clip")
        letters = [acids[:-6], acids[3:-3], acids[6:]][::order]
        words = reduce(lambda word, letter: word * _LETTERS + letter, letters)
        return tally(jnp.where(reduce(jnp.maximum, letters) == _NONE, _LETTERS**3, words), _LETTERS**3 + 1)[:-1]

    return jnp.stack([count(_FORWARD, 1), count(_FORWARD[reverse_complements(3)], -1)])


@jax.jit
def expected_peptides(counts: Array) -> Array:
    """What counts [2, 20**3] would be, float32, if each strand's amino acids came in random order."""
    acids = counts.reshape(2, _LETTERS, -1).sum(axis=2).astype(jnp.float32)
    totals = acids.sum(axis=1)
    shares = (acids + 1) / (totals[:, None] + _LETTERS)
    return totals[:, None] * reduce(jax.vmap(jnp.kron), [shares] * 3)
