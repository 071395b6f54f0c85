"""`cgrjax features`: export feature arrays and images."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import chunks
from cgrjax.configs.common import DEFAULT_SEED, check_seed
from cgrjax.configs.features import Spectra, Supervectors, WholeSpectrum, Words
from cgrjax.errors import DataError, require
from cgrjax.features import spectra, words
from cgrjax.features.vectors import word_arrays
from cgrjax.io.files import PathLike, open_output, safe_stem
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.io.text import write_table
from cgrjax.maths.mixture import Mixture
from cgrjax.runtime import cache_compilations, progress
from cgrjax.sequences import PAD, Codes, Sequences

CHUNK_VALUES = 1 << 22
MEMORY_LIMIT = 4e9
FEATURES = "features.npy"
MIN_IMAGE_SIDE = 256


class Features(NamedTuple):
    ids: list[str]
    """Whose each row is. Window spectra have many rows for a sequence."""
    values: NDArray[Any]
    """Words are [n, 2**k, 2**k] or [n, 4**k]: int32 counts, or float32 once corrected. Others are [rows, d]."""


def export_features(
    inputs: Inputs | Sequences,
    settings: Words | Spectra | WholeSpectrum | None = None,
    *,
    images: bool = False,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    force: bool = False,
) -> Features:
    """The features of every sequence, in input order. `settings` come from `cgrjax.configs.features`.

    `out` gets `features.npy` and `ids.tsv`; for words `words.tsv` and, with `images`, a PNG for each sequence;
    for supervectors `mixture.tsv`. The values are then mapped from that file, so they need not fit in memory.
    """
    settings = settings or Words()
    known = isinstance(settings, Words | Spectra | WholeSpectrum)
    require(known, f"the settings must come from cgrjax.configs.features, unlike {settings!r}")
    drawable = out and isinstance(settings, Words) and settings.kind == "fcgr"
    require(drawable or not images, "--images needs --kind fcgr and a folder to write to")
    check_seed(seed)
    run = Run("features", out, force=force, features=settings, per_file=per_file, seed=seed)
    sequences = read_sequences(inputs, per_file=per_file)
    run.has_read(sequences.files)
    cache_compilations()
    ids = sequences.ids
    mixture = None
    if isinstance(settings, Words):
        k = settings.mask.count("1")
        _check_room(4**k * len(ids), f"{len(ids):,} sequences at k = {k}", "choose a smaller k", run.out)
        num_rows = min(CHUNK_VALUES // 4**k, 1024)
        values = (word_arrays(chunk, settings, num_rows) for chunk in _in_chunks(sequences, num_rows))
    elif isinstance(settings, Supervectors):
        mixture = spectra.fit_background(_check_bases(sequences), settings, seed)
        values = (spectra.supervectors(chunk, mixture, settings) for chunk in _in_chunks(sequences, 1024))
    elif isinstance(settings, Spectra):
        counts = [spectra.count_windows(codes, settings) for codes in _check_bases(sequences)]
        _check_room(sum(counts) * settings.num_bins, f"{sum(counts):,} windows", "choose a larger --shift", run.out)
        ids = [name for name, count in zip(ids, counts, strict=True) for _ in range(count)]
        values = (own for _, own in spectra.piece_spectra(sequences.codes, settings))
    else:
        length = spectra.median_length(sequences.codes)
        _check_room(length * len(ids), f"{len(ids):,} spectra of {length:,} bins", "choose another --kind", run.out)
        parts = _in_chunks(sequences, max(CHUNK_VALUES // length, 1))
        values = (spectra.whole_spectra(chunk, length, settings) for chunk in parts)
    if not run.out:
        return Features(ids, np.concatenate(list(values)))
    with run.saving() as folder:
        write_features(folder, ids, values, images=images)
        if isinstance(settings, Words):
            write_words(folder, k)
        if mixture:
            write_mixture(folder, mixture)
    return Features(ids, np.load(run.out / FEATURES, mmap_mode="r"))


def _check_room(num_values: int, what: str, advice: str, out: Path | None) -> None:
    size = 4 * num_values
    room = MEMORY_LIMIT
    where = "in memory"
    if out:
        nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
        room = shutil.disk_usage(nearest).free
        where = "on this disk"
    require(size <= room, f"{what} take {size / 1e9:.1f} GB, and the limit {where} is {room / 1e9:.1f} GB; {advice}")


def _check_bases(sequences: Sequences) -> list[Codes]:
    if not any((codes != PAD).any() for codes in sequences.codes):
        raise DataError("every sequence is empty, so there is no window to transform")
    return sequences.codes


def _in_chunks(sequences: Sequences, num_rows: int) -> Iterator[list[Codes]]:
    yield from progress("Computing", chunks(sequences.codes, num_rows), unit=" chunks")


def write_features(folder: Path, ids: list[str], chunks: Iterable[NDArray[Any]], *, images: bool) -> None:
    _write_rows(folder / FEATURES, len(ids), chunks)
    write_table(folder / "ids.tsv", ("row", "sequence_id"), enumerate(ids))
    if images:
        (folder / "images").mkdir()
        for row, name in enumerate(progress("Drawing", ids, unit=" images")):
            square = np.load(folder / FEATURES, mmap_mode="r")[row]
            _write_image(folder / "images" / f"{safe_stem(row, name)}.png", square)


def _write_rows(path: Path, num_rows: int, chunks: Iterable[NDArray[Any]]) -> None:
    """Write chunks [rows, ...] as one `.npy` array [num_rows, ...], never holding more than one."""
    with open_output(path) as stream:
        for chunk in chunks:
            if not stream.tell():
                header = {"descr": chunk.dtype.str, "fortran_order": False, "shape": (num_rows, *chunk.shape[1:])}
                np.lib.format.write_array_header_1_0(stream, header)
            stream.write(np.ascontiguousarray(chunk).data)


def _write_image(path: Path, square: NDArray[Any]) -> None:
    """A grey PNG of a [side, side] array, dark where it is large."""
    from PIL import Image

    low = square.min()
    high = np.quantile(square, 0.995)  # a few repeats would wash out the rest
    shade = np.clip((square - low) / ((high if high > low else square.max()) - low or 1), 0, 1)
    side = max(len(square), MIN_IMAGE_SIDE)
    image = Image.fromarray(np.round(255 * (1 - shade)).astype(np.uint8))
    with open_output(path) as stream:
        image.resize((side, side), Image.Resampling.NEAREST).save(stream, "PNG", compress_level=1)


def write_words(folder: Path, k: int) -> None:
    rows, columns = words.word_cells(k)
    cells = zip(words.list_words(k), range(4**k), rows.tolist(), columns.tolist(), strict=True)
    write_table(folder / "words.tsv", ("word", "index", "row", "column"), cells)


def write_mixture(folder: Path, mixture: Mixture) -> None:
    weights, means, variances = mixture
    cells = ((c + 1, weights[c], b, means[c, b], variances[c, b]) for c, b in np.ndindex(means.shape))
    write_table(folder / "mixture.tsv", ("component", "weight", "bin", "mean", "variance"), cells)
