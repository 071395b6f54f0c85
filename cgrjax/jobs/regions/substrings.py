"""Signature substrings: exact stretches that most of one class holds, and few of the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.sequences import PAD, Codes, decode

MAX_SUBSTRINGS = 4_000_000
"""Past this, the substrings are sampled by their hash, so each one's counts are still exact."""
_MULTIPLIER = 0x9E3779B97F4A7C15
_PIECE = 1 << 20


class Substring(NamedTuple):
    label: int
    letters: str
    inside: int
    """The sequences of the class that hold it."""
    outside: int
    f1: float


def best_substrings(sequences: Sequence[Codes], classes: Ints, length: int) -> list[Substring]:
    """For each class, the substring whose presence gives the best F1. It must occur in two of its members."""
    kept = np.uint64((2**64 - 1) // -(-sum(map(len, sequences)) // MAX_SUBSTRINGS))
    powers = [np.cumprod(np.full(_PIECE + length, m, np.uint64)) for m in (_MULTIPLIER, pow(_MULTIPLIER, -1, 2**64))]
    found = [_hash_substrings(codes, length, kept, powers) for codes in sequences]
    hashes, starts = (np.concatenate(part) for part in zip(*found, strict=True))
    rows = np.repeat(np.arange(len(sequences)), [len(own) for own, _ in found])
    _, numbers, holders = np.unique(hashes, return_inverse=True, return_counts=True)
    _, first, inside = np.unique(classes[rows] * len(hashes) + numbers, return_index=True, return_counts=True)
    first = first[inside > 1]
    inside = inside[inside > 1]
    labels = classes[rows[first]]
    holders = holders[numbers[first]]
    f1 = 2 * inside / (np.bincount(classes)[labels] + holders)
    order = np.lexsort((-f1, labels))
    best = order[np.unique(labels[order], return_index=True)[1]]
    letters = (decode(sequences[rows[i]][starts[i] : starts[i] + length]) for i in first[best])
    counts = (values[best].tolist() for values in (inside, holders - inside, f1))
    return list(map(Substring, labels[best].tolist(), letters, *counts))


def _hash_substrings(
    codes: Codes, length: int, kept: np.uint64, powers: list[np.ndarray]
) -> tuple[NDArray[np.uint64], Ints]:
    """The distinct polynomial hashes, up to `kept`, of the unambiguous substrings; and where each first starts."""
    hashes = [np.empty(0, np.uint64)]
    starts = [np.empty(0, np.intp)]
    for start in range(0, len(codes) - length + 1, _PIECE):
        piece = np.append(np.uint8(PAD), codes[start : start + _PIECE + length - 1])
        sums = np.cumsum((piece + 1) * powers[0][: len(piece)])
        unclear = np.cumsum(piece > 3)
        own = (sums[length:] - sums[:-length]) * powers[1][: len(piece) - length]
        places = np.flatnonzero((own <= kept) & (unclear[length:] == unclear[:-length]))
        hashes.append(own[places])
        starts.append(start + places)
    distinct, first = np.unique(np.concatenate(hashes), return_index=True)
    return distinct, np.concatenate(starts)[first]
