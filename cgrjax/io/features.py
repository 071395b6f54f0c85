"""Feature arrays and their images."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.features import words
from cgrjax.io.files import open_output, safe_stem
from cgrjax.io.text import write_table
from cgrjax.maths.mixture import Mixture
from cgrjax.runtime import progress

FEATURES = "features.npy"
MIN_IMAGE_SIDE = 256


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

    low, high = square.min(), np.quantile(square, 0.995)  # a few repeats would wash out the rest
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
