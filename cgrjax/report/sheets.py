"""The cells of a page's tables, packed so that 200,000 sequences fit into a file that can be mailed."""

import base64
import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.report.wording import title_of
from cgrjax.results import Table

MOST_ROWS = 200_000
MOST_BYTES = 8_500_000
"""Of all tables together. The scripts and figures take 6 MB more."""
DECIMALS = 6


class Column(NamedTuple):
    name: str
    """Its heading in a downloaded table; "" for one that only the figures use."""
    title: str
    cells: Sequence[Any]
    numeric: bool = False
    """Whether its text is sorted as numbers. Cells that are numbers always are."""


class Sheet(NamedTuple):
    """The n rows of one table."""

    columns: list[Column]
    order: Ints
    """[n]: the rows as they are shown."""
    priority: Ints
    """[n]: the rows again. Where not all fit, the first ones are kept."""

    @classmethod
    def of(cls, table: Table, *, as_given: bool = False) -> "Sheet":
        cells = zip(*table.rows[:MOST_ROWS], strict=True)
        titles = table.header if as_given else map(title_of, table.header)
        columns = map(Column, table.header, titles, cells)
        rows = np.arange(min(len(table), MOST_ROWS))
        return cls([column for column in columns if is_filled(column.cells)], rows, rows)


def is_filled(cells: Sequence[Any]) -> bool:
    return next(_filled(cells), None) is not None


def _filled(cells: Sequence[Any]) -> Iterator[Any]:
    return (cell for cell in cells if cell is not None and cell != "")


def pack_sheets(sheets: Sequence[Sheet]) -> tuple[dict[str, str], int]:
    """What `unpackSheets` in tables.js reads, and the most rows that any sheet has kept."""
    most = min(max((len(sheet.order) for sheet in sheets), default=0), MOST_ROWS)
    while True:
        packed = _pack(sheets, most)
        size = sum(map(len, packed.values()))
        if size <= MOST_BYTES:
            return packed, most
        most = int(0.95 * most * MOST_BYTES / size)


def _pack(sheets: Sequence[Sheet], most: int) -> dict[str, str]:
    """Each distinct value is written once, and each cell is its number, as three runs of bytes that compress well."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    runs, layouts = [], []
    for sheet in sheets:
        rows = sheet.order[np.isin(sheet.order, sheet.priority[:most])]
        kept = np.sort(rows)
        places = np.searchsorted(kept, rows)
        columns = []
        for name, title, cells, numeric in sheet.columns:
            if len(kept) < len(cells):
                cells = list(map(cells.__getitem__, kept.tolist()))
            example = next(_filled(cells), None)
            if isinstance(example, bool | np.bool_):
                cells = list(map({True: "yes", False: "no"}.get, cells))
            elif isinstance(example, Real):
                numeric = True
            codes = np.fromiter(map(numbers.__getitem__, cells), "<u4", len(cells))[places]
            runs.append(codes.view(np.uint8).reshape(-1, 4).T[:3].tobytes())
            columns.append({"name": name, "title": title, "numeric": numeric})
        layouts.append({"size": len(rows), "columns": columns})
    values = [value if isinstance(value, str) else _plain(value) for value in numbers]
    head = json.dumps({"values": values, "sheets": layouts}, separators=(",", ":"))
    return {"head": _compress(head.encode()), "cells": _compress(b"".join(runs))}


def _plain(value: Any) -> float | str | None:
    if isinstance(value, (float, np.floating)):
        return round(float(value), DECIMALS) if math.isfinite(value) else None
    if isinstance(value, (int, np.integer)):
        return int(value)
    return None if value is None else str(value)


def _compress(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 2)).decode()
