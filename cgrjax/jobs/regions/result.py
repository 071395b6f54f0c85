"""What `cgrjax regions` returns, its pictures, and tables of regions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.errors import DataError
from cgrjax.io.files import safe_stem
from cgrjax.io.ids import SequenceIds, report_respelled
from cgrjax.io.rows import ID_NAMES, TOTAL, read_rows
from cgrjax.results import Result

COLUMNS = {"region", "start", "end"}
FRAMES_PER_SECOND = 16
CAPTION_HEIGHT, BIN_HEIGHT, MIN_WIDTH = 14, 5, 480
_WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}([,' \u202f]\d{3})+)([.,]0{1,2})?")

WHOLE = "whole sequence"
"""The name of the ranking's row for all regions together."""


@dataclass(frozen=True, repr=False)
class RankedRegions(Result):
    """Its tables are "ranking", the best region first; "substrings"; and "positions", with every input."""

    command = "regions"
    main_table = "ranking"

    spectrograms: dict[str, dict[str, Floats]]
    """{label: {id: magnitudes [windows, bins]}} for some members of the largest classes."""

    def write(self, folder: Path) -> None:
        super().write(folder)
        (folder / "spectrograms").mkdir()
        for number, (name, frames) in enumerate(self.spectrograms.items(), 1):
            _write_flip_book(folder / "spectrograms" / safe_stem(number, name), frames)

    def __str__(self) -> str:
        rows = self.tables["ranking"]
        lines = "".join(f"  {row['region']:16} accuracy {row['accuracy']:6.1%}\n" for row in rows[:12])
        return f"{lines}Compared {len(rows) - 1:,} regions in {rows[0]['sequences']:,} sequences"


def read_regions(path: Path, ids: Sequence[str]) -> tuple[list[str], Ints]:
    """The regions' names, and their bounds [n, regions, 2] from 0 with the end left out; (0, 0) where there is none."""
    header, *rows = read_rows(path, COLUMNS)
    header = [cell.casefold().replace(" ", "_") for cell in header]
    if not set(header) >= COLUMNS:
        raise DataError(f"{path}: a table of regions needs the columns region, start and end")
    places = {name: row for row, name in enumerate(ids)}
    records = [dict(zip(header, values, strict=True)) for values in rows]
    listed = [next((row[key] for key in ID_NAMES if row.get(key)), "") for row in records]
    owners = SequenceIds(ids).respell(listed)
    report_respelled(listed, owners)
    bounds: dict[str, Ints] = {}
    for values, row, owner in zip(rows, records, owners, strict=True):
        name = row["region"]
        if TOTAL.fullmatch(name) or (owner not in places and TOTAL.fullmatch(next(filter(None, values)))):
            continue
        start, end = (_whole_number(row[key]) for key in ("start", "end"))
        if not name or not 1 <= start <= end < 2**62:
            raise DataError(f"{path}: the row {' '.join(values)!r} needs a region, a start from 1, and no earlier end")
        if not owner or owner in places:
            own = bounds.setdefault(name, np.zeros((len(ids), 2), np.intp))[places[owner] if owner else slice(None)]
            if ((own[..., 1:] > 0) & (own != (start - 1, end))).any():
                raise DataError(f"{path}: the region {name!r} has two rows that disagree")
            own[:] = start - 1, end
    if not bounds:
        raise DataError(f"{path}: no region belongs to a sequence, not even to {ids[0]!r}")
    return list(bounds), np.stack(list(bounds.values()), axis=1)


def _whole_number(cell: str) -> int:
    """0 for anything else."""
    if re.fullmatch(r"\d(\.\d+)?[eE]\+\d\d", cell):  # R writes 100000 as 1e+05
        return int(number) if (number := float(cell)).is_integer() else 0
    found = _WHOLE_NUMBER.fullmatch(cell)
    return int(re.sub(r"\D", "", found[1])) if found else 0


def _write_flip_book(stem: Path, spectrograms: Mapping[str, Floats]) -> None:
    """A GIF with a frame for each {id: magnitudes [windows, bins]}, and a PNG of their mean. Dark is large."""
    from PIL import Image, ImageDraw

    columns, bins = max(own.shape for own in spectrograms.values())
    top = max(np.quantile(np.concatenate(list(spectrograms.values())), 0.995), 1e-6)
    stretch = -(-MIN_WIDTH // columns)

    def draw(caption: str, magnitudes: Floats) -> Image.Image:
        shades = np.round(255 * (1 - (magnitudes.T[::-1] / top).clip(0, 1))).astype(np.uint8)
        frame = Image.new("L", (columns * stretch, CAPTION_HEIGHT + bins * BIN_HEIGHT), 255)
        frame.paste(Image.fromarray(shades.repeat(BIN_HEIGHT, 0).repeat(stretch, 1)), (0, CAPTION_HEIGHT))
        ImageDraw.Draw(frame).text((2, 1), caption.encode("ascii", "replace").decode(), fill=0)
        return frame

    first, *rest = (draw(name, own) for name, own in spectrograms.items())
    first.save(f"{stem}.gif", save_all=True, append_images=rest, duration=1000 / FRAMES_PER_SECOND, loop=0)
    draw(f"mean of {len(spectrograms)}", mean_spectrogram(spectrograms)).save(f"{stem}.png")


def mean_spectrogram(spectrograms: Mapping[str, Floats]) -> Floats:
    """[windows, bins]: each window's mean over the sequences that reach it."""
    columns = max(map(len, spectrograms.values()))
    padded = [np.pad(own, [(0, columns - len(own)), (0, 0)], constant_values=np.nan) for own in spectrograms.values()]
    return np.nanmean(padded, axis=0)
