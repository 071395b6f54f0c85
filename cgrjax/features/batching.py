"""Map a function of one sequence over many, with few compilations and bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.maths.devices import local_mesh, map_over_devices
from cgrjax.runtime import count_cores
from cgrjax.sequences import PAD, Codes

BATCH_SIZE = 1 << 21
"""About the most bases, and the most output values, that a device holds for one batch."""
MOST_ROWS = 64
LONGEST_PIECE = 1 << 19
SHORTEST_ROW = 1 << 10


def map_sequences(
    function: Callable[..., Array],
    sequences: Sequence[Codes],
    *,
    span: int | None = None,
    key: Array | None = None,
    **options: Any,
) -> NDArray[Any]:
    """Stack `function(codes, **options)`, whose shape must not depend on the length: [n, ...].

    Args:
        function: a pure function of one sequence that ignores PAD. With `key`, it takes a key first.
        sequences: n arrays of base codes, of any lengths.
        span: for a function that counts words, their span. Long sequences are then cut into
            pieces whose counts add up, so memory does not grow with a sequence's length.
        key: gives each sequence a key that depends only on its place in the list.
        options: hashable, and fixed at compilation.

    >>> from cgrjax.features import fcgr
    >>> from cgrjax.sequences import encode
    >>> map_sequences(fcgr, [encode("ACGT" * 9), encode("GATTACA")], k=3, span=3).sum(axis=(1, 2)).tolist()
    [34, 5]
    """
    output = _plan(function, key is not None, tuple(options.items()))[1](SHORTEST_ROW)
    stacked = np.zeros((len(sequences), *output.shape), output.dtype)
    for owners, values in map_batches(function, sequences, span=span, key=key, **options):
        for owner, value in zip(owners, values, strict=True):
            stacked[owner] += value
    return stacked


def map_batches(
    function: Callable[..., Array],
    sequences: Sequence[Codes],
    *,
    span: int | None = None,
    key: Array | None = None,
    **options: Any,
) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """Like `map_sequences`, for outputs of any shape: yields (places in `sequences`, outputs [rows, ...]).

    Longer sequences come first, padded at their end. With `span`, each piece has a row of its own.
    """
    mapped, output_for = _plan(function, key is not None, tuple(options.items()))
    pieces = sorted(_cut(sequences, span), key=lambda piece: -len(piece[2]))
    running: deque[tuple[list[int], Array]] = deque()
    done = 0
    most_running = min(count_cores(), 2)
    while done < len(pieces) or running:
        # Packing the next batch overlaps with the devices' work on this one, if there is a core for it.
        while done < len(pieces) and len(running) < most_running:
            width = _row_width(len(pieces[done][2]))
            num_rows = max(min(BATCH_SIZE // max(width, output_for(width).size), MOST_ROWS), 1) * local_mesh().size
            batch = pieces[done : done + num_rows]
            done = done + num_rows
            rows = np.full((num_rows, width), PAD, np.uint8)
            names = np.zeros((num_rows, 2), np.uint32)
            for row, (owner, number, codes) in enumerate(batch):
                rows[row, : len(codes)] = codes
                names[row] = (owner, number)
            running.append(([owner for owner, _, _ in batch], mapped(key, (names, rows))))
        owners, values = running.popleft()
        yield owners, np.asarray(values)[: len(owners)]


def unpadded_length(codes: Array) -> Array:
    """For a function that is mapped here: the length of codes [width], less the padding at their end."""
    return jnp.max(jnp.where(codes == PAD, 0, jnp.arange(len(codes)) + 1), initial=0)


def _cut(sequences: Sequence[Codes], span: int | None) -> Iterator[tuple[int, int, Codes]]:
    """(sequence, piece number, codes). Pieces overlap so that each word lies whole in exactly one."""
    for owner, codes in enumerate(sequences):
        if span is None or len(codes) <= LONGEST_PIECE:
            yield owner, 0, codes
        else:
            for number, start in enumerate(range(0, len(codes) - span + 1, LONGEST_PIECE - span + 1)):
                yield owner, number, codes[start : start + LONGEST_PIECE]


def _row_width(length: int) -> int:
    """Round up to 2, 2.5 or 3 times a power of two, so that few shapes serve every input."""
    unit = 1 << (max(length, SHORTEST_ROW) - 1).bit_length() - 3
    return next(unit * steps for steps in (5, 6, 8) if unit * steps >= max(length, SHORTEST_ROW))


@lru_cache(maxsize=64)
def _plan(function: Callable[..., Array], keyed: bool, options: tuple[tuple[str, Any], ...]) -> tuple[Any, Any]:
    """The batched function, and a function from a row's width to its output's shape."""

    def one(key: Array | None, piece: tuple[Array, Array]) -> Array:
        name, codes = piece
        keys = [] if key is None else [jax.random.fold_in(jax.random.fold_in(key, name[0]), name[1])]
        return function(*keys, codes, **dict(options))

    @cache
    def output_for(width: int) -> jax.ShapeDtypeStruct:
        piece = np.zeros(2, np.uint32), jax.ShapeDtypeStruct((width,), np.uint8)
        return jax.eval_shape(lambda piece: one(jax.random.key(0) if keyed else None, piece), piece)

    return map_over_devices(one), output_for
