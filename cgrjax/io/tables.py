"""Tables as people, spreadsheets and R save them."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from cgrjax.errors import DataError
from cgrjax.io.files import open_input

ID_NAMES = ("sequence_id", "id")
LABEL_NAMES = ("label", "cluster_id", "cluster")
MOST_TITLE_ROWS = 20
_SPACED_BY_R = re.compile(r'"[^"]*" [^\s,;]')

Cells = list[str]


@dataclass(frozen=True)
class Table:
    """The rows of a table, with their sequence ids. Every cell is text."""

    path: Path
    names: list[str]
    """The headings of the columns, less those of the ids and of any running index."""
    rows: list[tuple[str, Cells]]
    ids: Collection[str] | None
    """Those that are wanted, if not all are."""

    def column(self, name: str | None = None, *, flag: str = "--label-column") -> dict[str, str]:
        """{id: cell} for the filled cells of the named column, or of the one that holds the labels."""
        folded = [heading.casefold() for heading in self.names]
        found = [folded.index(n.casefold()) for n in ([name] if name else LABEL_NAMES) if n.casefold() in folded]
        if not found and (name or len(self.names) != 1):
            problem = f"no column is named {name!r}" if name else "cannot tell which column holds the labels"
            choices = ", ".join(map(repr, self.names)) or "(it has only ids)"
            raise DataError(f"{self.path}: {problem}; give {flag} one of {choices}")
        place, cells = found[0] if found else 0, dict[str, str]()
        for key, row in self.rows:
            if row[place] and cells.setdefault(key, row[place]) != row[place] and (self.ids is None or key in self.ids):
                raise DataError(f"{self.path}: the id {key!r} has two rows that disagree")
        return cells


def read_table(path: Path, ids: Collection[str] | None = None) -> Table:
    """Read a table whose id column is the one that matches `ids` best; without them, its name or place tells."""
    known = set(ids or ())
    rows = read_rows(path, ID_NAMES + LABEL_NAMES, known)
    columns = [list(cells) for cells in zip(*rows, strict=True) if any(cells)]

    def as_id(cell: str) -> str:
        # A cell may hold a whole header line.
        return cell if cell in known or ids is None else "".join(cell.removeprefix(">").split()[:1])

    def fitness(cells: Cells) -> tuple[float, bool, bool]:
        heading, matches, index = cells[0].casefold(), len(known & set(map(as_id, cells))), _is_index(cells)
        # Where the ids are numbers, row numbers match them too.
        row_numbers = heading not in ID_NAMES and (index or not heading)
        return matches / (2 if row_numbers else 1), heading in ID_NAMES, not index and heading not in LABEL_NAMES

    id_column = max(columns, key=fitness)
    keys = list(map(as_id, id_column))
    if known and known.isdisjoint(keys):
        raise DataError(
            f"{path}: no id matches a sequence; the table has {keys[:2][-1]!r}, the sequences {min(known)!r}"
        )
    others = [cells for cells in columns if cells is not id_column]
    others = [cells for cells in others if cells[0].casefold() in LABEL_NAMES or not _is_index(cells)] or others
    has_header = keys[0] not in known
    names = [cells[0] * has_header or f"column {columns.index(cells) + 1}" for cells in others]
    body = list(zip(keys, *others, strict=True))[has_header:]
    return Table(path, names, [(key, cells) for key, *cells in body if key], None if ids is None else known)


def _is_index(cells: Cells) -> bool:
    return any(cells[1:] == list(map(str, range(start, start + len(cells) - 1))) for start in (0, 1))


def read_rows(path: Path, headings: Collection[str], ids: Collection[str] = ()) -> list[Cells]:
    """The header and the filled rows below it, all of one length, with their cells trimmed.

    The header is the first row of two or more cells, unless one above the `ids` holds one of the `headings`.
    """
    rows, separator = _split(path, _read_text(path))
    wide = [place for place, row in enumerate(rows) if sum(map(bool, row)) > 1]
    above = takewhile(lambda place: not any(cell in ids for cell in rows[place]), wide[:MOST_TITLE_ROWS])
    named = [place for place in above if any(cell.lstrip("# ").casefold() in headings for cell in rows[place])]
    starts = sorted(named, key=lambda place: _is_comment(rows[place])) + [p for p in wide if not _is_comment(rows[p])]
    if not starts:
        raise DataError(f"{path}: found no row with an id and a label, separated by a tab, comma or semicolon")
    header, body = rows[starts[0]], [row for row in rows[starts[0] + 1 :] if not _is_comment(row)]
    header[0] = header[0].removeprefix("# ")
    if all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
        header.insert(0, "")  # R writes no heading over its row names
    for row in body:
        if any("\n" in cell and cell.count(separator) >= len(header) - 1 for cell in row):
            raise DataError(f"{path}: a quote in the row of {row[0][:20]!r} is not closed")
        if any(row[len(header) :]) and separator != "\t":
            raise DataError(
                f"{path}: the row of {row[0][:20]!r} has {len(row)} cells, and the header {len(header)}; "
                f"put a cell that holds {separator!r} in double quotes"
            )
    return [(row + [""] * len(header))[: len(header)] for row in (header, *body)]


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
    if any(_SPACED_BY_R.match(line) for line in (lines[0], lines[-1])) and "\t" not in text:
        separator = " "
    try:
        stream = io.StringIO(text.replace("\xa0", " "), newline=None)
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        return [cells for row in reader if any(cells := [cell.strip() for cell in row])], separator
    except csv.Error as error:
        raise DataError(f"{path}: the table is damaged ({error})") from error
