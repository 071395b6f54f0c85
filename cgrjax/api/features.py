"""`cgrjax features`: export feature arrays and images."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.configs.features import Words
from cgrjax.errors import require
from cgrjax.features import words
from cgrjax.features.batching import map_sequences
from cgrjax.io.arrays import image_name, write_image, write_rows
from cgrjax.io.records import Inputs, PathLike
from cgrjax.io.run import Run, write_table
from cgrjax.io.sequences import read_sequences
from cgrjax.maths.devices import pad_rows
from cgrjax.runtime import cache_compilations, progress
from cgrjax.sequences import Sequences

CHUNK_VALUES = 1 << 22
MEMORY_LIMIT = 4e9


class Features(NamedTuple):
    ids: list[str]
    values: NDArray[Any]
    """[n, 2**k, 2**k] or [n, 4**k]; int32 counts, or float32 once corrected."""


def export_features(
    inputs: Inputs | Sequences,
    settings: Words | None = None,
    *,
    images: bool = False,
    per_file: bool = False,
    out: PathLike | None = None,
    force: bool = False,
) -> Features:
    """The features of every sequence, in input order.

    `out` gets `features.npy`, `ids.tsv`, `words.tsv` and, with `images`, a PNG for each sequence.
    The values are then mapped from that file, so they need not fit in memory.
    """
    settings = settings or Words()
    require(not images or (out and settings.kind == "fcgr"), "--images needs --kind fcgr and a folder to write to")
    run = Run("features", out, force=force, features=settings, per_file=per_file)
    sequences = read_sequences(inputs, per_file=per_file)
    run.lap("read")
    _check_room(len(sequences), settings.mask.count("1"), run.out)
    cache_compilations()
    chunks = _compute(sequences, settings)
    if not run.out:
        return Features(sequences.ids, np.concatenate(list(chunks)))
    with run.saving(sequences.files) as folder:
        write_rows(folder / "features.npy", len(sequences), chunks)
        write_table(folder / "ids.tsv", ("row", "sequence_id"), enumerate(sequences.ids))
        _write_words(folder / "words.tsv", settings.mask.count("1"))
        if images:
            (folder / "images").mkdir()
            for row, name in enumerate(progress("Drawing", sequences.ids, unit=" images")):
                square = np.load(folder / "features.npy", mmap_mode="r")[row]
                write_image(folder / "images" / image_name(row, name), square)
    return Features(sequences.ids, np.load(run.out / "features.npy", mmap_mode="r"))


def _check_room(num_sequences: int, k: int, out: Path | None) -> None:
    size, room, where = 4 * num_sequences * 4**k, MEMORY_LIMIT, "in memory"
    if out:
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        room, where = shutil.disk_usage(nearest).free, "on this disk"
    needs = f"{num_sequences:,} sequences at k = {k} take {size / 1e9:.1f} GB"
    require(size <= room, f"{needs}, and the limit {where} is {room / 1e9:.1f} GB; choose a smaller k")


def _compute(sequences: Sequences, settings: Words) -> Iterator[NDArray[Any]]:
    num_rows = min(CHUNK_VALUES // 4 ** settings.mask.count("1"), 1024)
    for start in progress("Counting", range(0, len(sequences), num_rows), unit=" chunks"):
        chunk = sequences.codes[start : start + num_rows]
        counts = map_sequences(words.spaced_counts, chunk, pattern=settings.mask, span=len(settings.mask))
        yield np.asarray(_finish(pad_rows(counts, num_rows), settings))[: len(chunk)]


@partial(jax.jit, static_argnames="settings")
def _finish(counts: Array, settings: Words) -> Array:
    def finish_one(values: Array) -> Array:
        if settings.correct_background:
            values = words.correct_background(values, both_strands=settings.merge_strands)
        elif settings.merge_strands:
            values = words.merge_strands(values)
        return words.to_fcgr(values) if settings.kind == "fcgr" else values

    return jax.vmap(finish_one)(counts)


def _write_words(path: Path, k: int) -> None:
    rows, columns = words.word_cells(k)
    cells = zip(words.list_words(k), range(4**k), rows.tolist(), columns.tolist(), strict=True)
    write_table(path, ("word", "index", "row", "column"), cells)
