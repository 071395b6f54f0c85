"""The rows of a table as people, spreadsheets and R save it."""

import csv
import io
import re
from collections.abc import Collection
from itertools import chain, takewhile
from pathlib import Path

from cgrjax.errors import DataError
from cgrjax.io.files import open_input

ID_NAMES = ("sequence_id", "id")
MOST_TITLE_ROWS = 20
_SPACED_BY_R = re.compile(r'"[^"]*" ("|[-\w.]+( |$))')
Cells = list[str]


def read_rows(path: Path, headings: Collection[str], ids: Collection[str] = ()) -> list[Cells]:
    """The header and the filled rows below it, all of one length, with their cells trimmed."""
    rows, separator = _split(path, _read_text(path))
    if (start := _find_header(rows, headings, ids)) is None:
        raise DataError(f"{path}: found no row with an id and a label, separated by a tab, comma or semicolon")
    header, body = rows[start], [row for row in rows[start + 1 :] if not _is_comment(row)]
    header = [""] * _has_row_names(header, body, ids) + [header[0].removeprefix("# "), *header[1:]]
    for row in body:
        if any("\n" in cell and _holds_rows(cell, separator, len(header), ids) for cell in row):
            raise DataError(f"{path}: a quote in the row of {row[0][:20]!r} is not closed")
        if any(row[len(header) :]) and separator != "\t":
            raise DataError(
                f"{path}: the row of {row[0][:20]!r} has {len(row)} cells, and the header {len(header)}; "
                f"put a cell that holds {separator!r} in double quotes"
            )
    width = max(map(len, (header, *body)))
    return [row + [""] * (width - len(row)) for row in (header, *body)]


def _find_header(rows: list[Cells], headings: Collection[str], ids: Collection[str]) -> int | None:
    """Of the rows with two or more cells above the ids, the one with most `headings`; or else the first of all."""
    wide = [place for place, row in enumerate(rows) if sum(map(bool, row)) > 1]
    above = takewhile(lambda place: not any(cell in ids for cell in rows[place]), wide[:MOST_TITLE_ROWS])
    counts = {place: sum(cell.lstrip("# ").casefold() in headings for cell in rows[place]) for place in above}
    named = sorted(filter(counts.get, counts), key=lambda place: (_is_comment(rows[place]), -counts[place]))
    return next(chain(named, (place for place in wide if not _is_comment(rows[place]))), None)


def _has_row_names(header: Cells, body: list[Cells], ids: Collection[str]) -> bool:
    """R writes no heading over its row names. But the cell without a heading may also be each row's last."""
    longer = [row for row in body if len(row) == len(header) + 1]
    if 2 * len(longer) <= sum(len(row) > 1 for row in body):
        return False
    for place, heading in enumerate(header):
        under, after = (sum(row[place + shift] in ids for row in longer) for shift in (0, 1))
        if heading.casefold() in ID_NAMES and (under or after):
            return 2 * after >= under
    return any(row[-1] for row in longer)


def _holds_rows(cell: str, separator: str, width: int, ids: Collection[str]) -> bool:
    """Whether a cell of several lines looks like rows that an open quote swallowed, and not like a note."""
    if separator not in cell:
        return False
    parts = cell.replace("\n", separator).split(separator)
    return separator == "\t" or cell.count(separator) >= width - 1 or any(part.strip() in ids for part in parts)


def _is_comment(row: Cells) -> bool:
    return row[0].startswith("# ")


def _read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: no such file")
    with open_input(path) as stream:
        decoded = from_bytes(stream.read(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise DataError(f"{path}: this is not a text table; save it as CSV or tab-separated text")
    return str(decoded)


def _split(path: Path, text: str) -> tuple[list[Cells], str]:
    """The filled rows, and their separator: the mark that most lines hold."""
    lines = text.strip().splitlines() or [""]
    separator = max("\t;,", key=lambda mark: (sum(mark in line for line in lines), mark == "\t", -text.find(mark)))
    spaced = sum(bool(_SPACED_BY_R.match(line)) for line in lines)
    if 2 * spaced > len(lines) or ('" "' in lines[0] and separator not in lines[0]):
        separator = " "  # R's write.table
    try:
        stream = io.StringIO(text.replace("\xa0", " "), newline=None)
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        return [cells for row in reader if any(cells := [cell.strip() for cell in row])], separator
    except csv.Error as error:
        raise DataError(f"{path}: the table is damaged ({error})") from error
