"""Count the words of many sequences on the devices, and keep the counts there.

A device gets some sequences laid end to end. It reads them in windows of one size, and adds each word to its
sequence's row of a table. So one compiled program serves every length, and memory does not grow with a length.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import zip_longest
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import chunks
from cgrjax.configs.common import MAX_SPAN
from cgrjax.features.words import add_at, word_numbers
from cgrjax.maths.devices import SPLIT, WHOLE, local_mesh, on_cpu, on_each_device, split_rows, to_host
from cgrjax.maths.programs import stored
from cgrjax.runtime import progress
from cgrjax.sequences import PAD, Codes

TILE = 128
"""Each sequence starts at a multiple of this, so a tile of the window has one owner."""
CPU_WINDOW = 1 << 18
ACCELERATOR_WINDOW = 1 << 22
TABLE_VALUES = 1 << 21
"""About the size of a device's table of plain counts."""
MOST_ROWS = 256

Tables = tuple[Array, ...]
"""For each pattern, int32 [rows · 4**k]."""


def word_counts(sequences: Sequence[Codes], pattern: str) -> NDArray[np.int32]:
    """`spaced_counts` of each sequence: [n, 4**k]."""
    rows = min(max(TABLE_VALUES // _num_bins(pattern), 1), MOST_ROWS)
    rounds = map_counts(_unchanged, None, sequences, (pattern,), at_once=rows * local_mesh().size)
    return np.concatenate([to_host(counts) for counts in rounds])[: len(sequences)]


def map_counts(
    function: Callable[..., Any],
    shared: Any,
    sequences: Sequence[Codes],
    patterns: tuple[str, ...],
    *,
    at_once: int,
    what: str = "Counting words",
) -> Iterator[Any]:
    """`function(shared, *counts)` of each sequence, from its counts [4**k] under each pattern.

    For `at_once` sequences at a time, yields a tree of arrays that are split over the devices, with spare rows of
    empty sequences. `to_host` or `to_first_device` puts the rows in order.
    `function` is one of this folder's, at the top of its module: its program is `stored` under its name.
    """
    mesh = local_mesh()
    rows = -(-at_once // mesh.size)
    add = _adder(patterns)
    finish = _finisher(function, patterns)
    tables = tuple(split_rows(np.zeros(mesh.size * rows * _num_bins(pattern), np.int32)) for pattern in patterns)
    width = CPU_WINDOW if on_cpu() else ACCELERATOR_WINDOW
    nothing = np.full(width + MAX_SPAN, PAD, np.uint8), np.zeros(width // TILE, np.int32), 0
    waiting: list[Any] = []
    with progress(what, total=sum(map(len, sequences)), unit=" bases") as bar:
        for chunk in chunks(sequences, at_once):
            # The sequences are dealt out in turn, so that a few long genomes keep every device busy.
            streams = (_windows(chunk[device :: mesh.size], width) for device in range(mesh.size))
            for number, windows in enumerate(zip_longest(*streams, fillvalue=nothing)):
                if waiting and number == 0:  # this waits for the last round, so it comes after the packing
                    tables = _emptier()(tables)
                codes, owners, num_bases = zip(*windows, strict=True)
                tables = add(tables, np.concatenate(codes), np.concatenate(owners))
                bar.update(sum(num_bases))
            results = finish(tables, shared)
            # The caller gets each result one round late, so that the devices work while it does.
            yield from jax.block_until_ready(waiting)
            waiting = [results]
    yield from waiting


def _windows(sequences: Sequence[Codes], width: int) -> Iterator[tuple[Codes, NDArray[np.int32], int]]:
    """(codes [width + MAX_SPAN], the sequence of each tile [width / TILE], how many bases are new).

    A word belongs to the window in which it starts. No word reaches across the padding between two sequences.
    """
    lengths = np.array([len(codes) for codes in sequences], np.int64)
    starts = np.append(0, np.cumsum((lengths + MAX_SPAN + TILE - 1) // TILE * TILE))
    for first in range(0, starts[-1], width):
        window = np.full(width + MAX_SPAN, PAD, np.uint8)
        owners = np.searchsorted(starts[:-1], np.arange(first, first + width + 1, TILE), side="right") - 1
        num_bases = 0
        for row in range(owners[0], owners[-1] + 1):
            offset = int(starts[row]) - first
            part = sequences[row][max(-offset, 0) : len(window) - offset]
            place = max(offset, 0)
            window[place : place + len(part)] = part
            num_bases += min(len(part), width - place)
        yield window, owners[:-1].astype(np.int32), num_bases


@lru_cache(maxsize=16)
def _adder(patterns: tuple[str, ...]) -> Callable[[Tables, Codes, NDArray[np.int32]], Tables]:
    def add_words(tables: Tables, codes: Array, owners: Array) -> Tables:
        def add(table: Array, pattern: str) -> Array:
            num_bins = _num_bins(pattern)
            words = word_numbers(codes, pattern)[: len(owners) * TILE].reshape(-1, TILE).astype(jnp.int32)
            # A skipped word adds nothing to the first bin. A spare bin would have to be cut off, by a copy.
            bins = owners[:, None] * num_bins + (words & (num_bins - 1))
            return add_at(table, bins.ravel(), (words < num_bins).ravel())

        return tuple(map(add, tables, patterns))

    return stored(on_each_device(add_words, SPLIT, SPLIT), patterns, donate_argnums=0)


@lru_cache(maxsize=16)
def _finisher(function: Callable[..., Any], patterns: tuple[str, ...]) -> Callable[[Tables, Any], Any]:
    def finish_counts(tables: Tables, shared: Any) -> Any:
        rows = [table.reshape(-1, _num_bins(pattern)) for table, pattern in zip(tables, patterns, strict=True)]
        return jax.vmap(partial(function, shared))(*rows)

    return stored(on_each_device(finish_counts, (SPLIT, WHOLE), SPLIT), function.__qualname__, patterns)


@cache
def _emptier() -> Callable[[Tables], Tables]:
    """Fresh memory is slow to map, so the tables are emptied in place."""

    def empty_tables(tables: Tables) -> Tables:
        return jax.tree.map(jnp.zeros_like, tables)

    return stored(on_each_device(empty_tables, SPLIT, SPLIT), donate_argnums=0, keep_unused=True)


def _num_bins(pattern: str) -> int:
    return 4 ** pattern.count("1")


def _unchanged(shared: None, counts: Array) -> Array:
    return counts
