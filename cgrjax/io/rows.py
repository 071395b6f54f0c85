"""The rows of a table as people, spreadsheets and R save it."""

import csv
import io
import re
from collections.abc import Collection, Container, Iterable
from itertools import chain, takewhile
from pathlib import Path

from cgrjax.errors import DataError
from cgrjax.io.files import ZIP_MARK, open_input
from cgrjax.io.text import unguard_formula

ID_NAMES = ("sequence_id", "id")
MOST_TITLE_ROWS = 20
TOTAL = re.compile(r"((grand |sub-?)?totals?|sum):?", re.IGNORECASE)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_QIIME_ID_NAME = re.compile(r"#?(sample|feature|otu)[ -]?id", re.IGNORECASE)
_SPACED_BY_R = re.compile(r'"[^"]*" ("|[-\w.]+( |$))')
Cells = list[str]
WORKBOOK_MARKS = (ZIP_MARK, b"\xd0\xcf\x11\xe0")
"""The first bytes of .xlsx and .ods, and of .xls."""


def read_rows(path: Path, headings: Collection[str], ids: Container[str] = ()) -> list[Cells]:
    """The header and the filled rows below it, all of one length, with their cells trimmed."""
    rows, separator = _read_cells(path, headings, ids)
    if (start := _find_header(rows, headings, ids)) is None:
        raise DataError(f"{path}: found no row with an id and a label, separated by a tab, comma or semicolon")
    header = rows[start]
    body = [row for row in rows[start + 1 :] if not _is_comment(row, ids)]
    if ids and body and TOTAL.fullmatch(next(filter(None, body[-1]))) and not _has_id(body[-1], ids):
        body.pop()
    header = [""] * _has_row_names(header, body, ids) + [header[0].removeprefix("# "), *header[1:]]
    for row in body:
        if "\n" in "".join(row) and any(_holds_rows(cell, separator, len(header), ids) for cell in row):
            raise DataError(f"{path}: a quote in the row of {row[0][:20]!r} is not closed")
        if any(row[len(header) :]) and separator != "\t":
            raise DataError(
                f"{path}: the row of {row[0][:20]!r} has {len(row)} cells, and the header {len(header)}; "
                f"put a cell that holds {separator!r} in double quotes"
            )
    width = max(map(len, (header, *body)))
    return [row + [""] * (width - len(row)) for row in (header, *body)]


def _find_header(rows: list[Cells], headings: Collection[str], ids: Container[str]) -> int | None:
    """Of the rows with two or more cells above the ids, the one with most `headings`; or else the first of all.

    The others may be comments. But a header may look like one, as in `#name`, if it stands right above the ids.
    """
    wide = [place for place, row in enumerate(rows) if len(row) - row.count("") > 1]
    above = list(takewhile(lambda place: not _has_id(rows[place], ids), wide[:MOST_TITLE_ROWS]))
    counts = {place: _count_headings(rows[place], headings) for place in above}
    named = sorted(filter(counts.get, counts), key=lambda place: (_is_remark(rows[place]), -counts[place]))
    plain = (place for place in wide if not _is_comment(rows[place], ids))
    if above and len(above) < len(wide) and all(_is_comment(rows[place], ids) for place in above):
        first_row = rows[wide[len(above)]]
        named += [place for place in above[::-1] if not _is_remark(rows[place]) and len(rows[place]) == len(first_row)]
    return next(chain(named, plain), None)


def _count_headings(row: Cells, headings: Collection[str]) -> int:
    return sum(cell.lstrip("# ").casefold() in headings or bool(_QIIME_ID_NAME.fullmatch(cell)) for cell in row)


def _has_id(row: Cells, ids: Container[str]) -> bool:
    return any(cell in ids for cell in row)


def _has_row_names(header: Cells, body: list[Cells], ids: Container[str]) -> bool:
    """R writes no heading over its row names. But the cell without a heading may also be each row's last."""
    longer = [row for row in body if len(row) == len(header) + 1]
    if 2 * len(longer) <= sum(len(row) > 1 for row in body):
        return False
    for place, heading in enumerate(header):
        under, after = (sum(row[place + shift] in ids for row in longer) for shift in (0, 1))
        if heading.casefold() in ID_NAMES and (under or after):
            return 2 * after >= under
    return any(row[-1] for row in longer)


def _holds_rows(cell: str, separator: str, width: int, ids: Container[str]) -> bool:
    """Whether a cell of several lines looks like rows that an open quote swallowed, and not like a note."""
    if "\n" not in cell or separator not in cell:
        return False
    parts = cell.replace("\n", separator).split(separator)
    return separator == "\t" or cell.count(separator) >= width - 1 or any(part.strip() in ids for part in parts)


def _is_comment(row: Cells, ids: Container[str]) -> bool:
    """An id may begin with "#" too, so that mark alone counts only where the ids are known."""
    return _is_remark(row) or (row[0].startswith("#") and bool(ids) and not _has_id(row, ids))


def _is_remark(row: Cells) -> bool:
    """A comment that can be no row of ids: one with a space after its mark, or one of QIIME 2's directives."""
    return row[0].startswith(("# ", "#q2:"))


def _read_cells(path: Path, headings: Collection[str], ids: Container[str]) -> tuple[list[Cells], str]:
    """The filled rows, and their separator. Of a workbook, those of the sheet with most ids, or else most headings."""
    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: no such file")
    with open_input(path) as stream:
        content = stream.read()
    if not content.startswith(WORKBOOK_MARKS):
        return _split(path, _decode(path, content))

    def fitness(rows: list[Cells]) -> tuple[int, int, bool]:
        named = max((_count_headings(row, headings) for row in rows[:MOST_TITLE_ROWS]), default=0)
        return sum(_has_id(row, ids) for row in rows), named, bool(rows)

    return max(map(_clean, read_sheets(path, content)), key=fitness, default=[]), "\t"


def _decode(path: Path, content: bytes) -> str:
    from charset_normalizer import from_bytes

    # With no sample to judge, the first encoding that is valid wins. A few labels are too few to guess from.
    decoded = from_bytes(content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if decoded is None or "\0" in str(decoded):
        raise DataError(f"{path}: this is not a text table; save it as CSV, tab-separated text or .xlsx")
    return str(decoded)


def _split(path: Path, text: str) -> tuple[list[Cells], str]:
    """The filled rows, and their separator: the mark that most lines hold, comments aside."""
    lines = text.strip().splitlines() or [""]
    lines = [line for line in lines if not line.startswith("#")] or lines
    text_of_rows = "\n".join(lines)
    separator = max(
        "\t;,", key=lambda mark: (sum(mark in line for line in lines), mark == "\t", -text_of_rows.find(mark))
    )
    spaced = sum(bool(_SPACED_BY_R.match(line)) for line in lines)
    if 2 * spaced > len(lines) or ('" "' in lines[0] and separator not in lines[0]):
        separator = " "  # R's write.table
    try:
        stream = map(_without_open_quote, io.StringIO(text.replace("\xa0", " "), newline=None))
        return _clean(csv.reader(stream, delimiter=separator, skipinitialspace=True)), separator
    except csv.Error as error:
        raise DataError(f"{path}: the table is damaged ({error})") from error


def _without_open_quote(line: str) -> str:
    """In a comment, it would swallow the rows below."""
    return line.replace('"', "") if line.startswith("#") and line.count('"') % 2 else line


def _clean(rows: Iterable[Cells]) -> list[Cells]:
    cleaned = ([unguard_formula(cell) if "'" in cell else cell for cell in map(str.strip, row)] for row in rows)
    return list(filter(any, cleaned))


def read_sheets(path: Path, content: bytes) -> list[list[list[str]]]:
    """The rows of each sheet that is not hidden. A formula gives its saved value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        return [[list(map(_as_text, row)) for row in sheet.to_python()] for sheet in sheets]
    except CalamineError as error:
        raise DataError(f"{path}: this is not a text table, nor a workbook that can be read ({error})") from error


def _as_text(cell: object) -> str:
    """As the spreadsheet would save it in a text table. It holds every number as a float."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\xa0", " ")
