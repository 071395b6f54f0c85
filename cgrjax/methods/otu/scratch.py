"""What both aligners work in, and what they return."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SLOTS = 1 << 14


class Hit(NamedTuple):
    """The best local alignment of a first sequence with a second. Without one, all is zero."""

    matches: int
    columns: int
    gaps: int
    """Columns that hold one letter. They lead `Scratch.gaps`, in any order."""
    flipped: int
    """1 if it is with the second's reverse complement, on which `second_start` then counts."""
    first_start: int
    second_start: int
    final: bool
    """False if the search was stopped, and more patience might find a better one."""


class Scratch(NamedTuple):
    """One thread's memory."""

    slots: NDArray[np.uint16]
    """A hash table of the first sequence's words."""
    seeds: NDArray[np.int64]
    """[shared words, 3]: the position in the first, the diagonal, and the strand."""
    gaps: NDArray[np.int64]
    """2p + 1 where only the first has a letter, at p; 2p where only the second has one, before the first's p."""
    cells: NDArray[np.int32]
    rows: NDArray[np.int64]
    trial: NDArray[np.int64]
    alignments: NDArray[np.int64]
    """[1]: a count of those that were computed here."""


def make_scratch(protein: bool, longest: int) -> Scratch:
    room = longest + 64
    return Scratch(
        np.zeros(SLOTS, np.uint16),
        np.empty((room, 3), np.int64),
        np.empty(2 * room, np.int64),
        np.empty(room * (room if protein else 64), np.int32),
        np.empty(room, np.int64),
        np.empty(2 * room, np.int64),
        np.zeros(1, np.int64),
    )
