"""Feature arrays and their images."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MIN_IMAGE_SIDE = 256


def write_rows(path: Path, num_rows: int, chunks: Iterable[NDArray[Any]]) -> None:
    """Write chunks [rows, ...] as one `.npy` array [num_rows, ...], never holding more than one."""
    with path.open("wb") as stream:
        for chunk in chunks:
            if not stream.tell():
                header = {
                    "descr": chunk.dtype.str,
                    "fortran_order": False,
                    "shape": (num_rows, *chunk.shape[1:]),
                }
                np.lib.format.write_array_header_1_0(stream, header)
            stream.write(np.ascontiguousarray(chunk).data)


def write_image(path: Path, square: NDArray[Any]) -> None:
    """A grey PNG of a [side, side] array, dark where it is large."""
    from PIL import Image

    low, high = square.min(), np.quantile(square, 0.995)  # a few repeats would wash out the rest
    shade = np.clip((square - low) / ((high if high > low else square.max()) - low or 1), 0, 1)
    side = max(len(square), MIN_IMAGE_SIDE)
    image = Image.fromarray(np.round(255 * (1 - shade)).astype(np.uint8))
    image.resize((side, side), Image.Resampling.NEAREST).save(path, compress_level=1)


def image_name(row: int, sequence_id: str) -> str:
    """A file name that is safe on every system; the row keeps it unique."""
    return f"{row}_{re.sub(r'[^A-Za-z0-9._-]', '_', sequence_id)[:100]}.png"
