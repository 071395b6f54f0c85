"""Tables as people, spreadsheets and R save them."""

import csv
import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cgrjax.errors import DataError

ID_NAMES = ("sequence_id", "id")
LABEL_NAMES = ("label", "cluster_id", "cluster")


@dataclass(frozen=True)
class Table:
    """The rows of a table by sequence id. Every cell is text."""

    path: Path
    names: list[str]
    """The headings of the columns, less those of the ids and of any running index."""
    rows: dict[str, list[str]]

    def column(self, name: str | None = None, *, flag: str = "--label-column") -> dict[str, str]:
        """{id: cell} for the filled cells of the named column, or of the one that holds the labels."""
        folded = [heading.casefold() for heading in self.names]
        found = [folded.index(n.casefold()) for n in ([name] if name else LABEL_NAMES) if n.casefold() in folded]
        if not found and (name or len(self.names) != 1):
            problem = f"no column is named {name!r}" if name else "cannot tell which column holds the labels"
            choices = ", ".join(map(repr, self.names)) or "(it has only ids)"
            raise DataError(f"{self.path}: {problem}; give {flag} one of {choices}")
        place = found[0] if found else 0
        return {key: row[place] for key, row in self.rows.items() if row[place]}


def read_table(path: Path, ids: Collection[str] | None = None) -> Table:
    """Read a table whose id column is the one that matches `ids` best; without them, its name or place tells."""
    rows, known = read_rows(path), set(ids or ())
    width = max(map(len, rows))
    if len(rows) > 1 and len(rows[0]) == width - 1:
        rows[0].insert(0, "")  # R writes no heading over its row names
    columns = [list(cells) for cells in zip(*(row + [""] * (width - len(row)) for row in rows), strict=True)]
    columns = [cells for cells in columns if any(cells)]

    def as_id(cell: str) -> str:
        # A cell may hold a whole header line.
        return cell if cell in known or ids is None else "".join(cell.removeprefix(">").split()[:1])

    def fitness(cells: list[str]) -> tuple[int, bool, bool]:
        return len(known & set(map(as_id, cells))), cells[0].casefold() in ID_NAMES, not _is_index(cells)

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
    table: dict[str, list[str]] = {}
    for key, *cells in list(zip(keys, *others, strict=True))[has_header:]:
        if key and table.setdefault(key, cells) != cells and (ids is None or key in known):
            raise DataError(f"{path}: the id {key!r} has two rows that disagree")
    return Table(path, names, table)


def _is_index(cells: list[str]) -> bool:
    return any(cells[1:] == list(map(str, range(start, start + len(cells) - 1))) for start in (0, 1))


def read_rows(path: Path) -> list[list[str]]:
    """The rows from the header on, less the empty ones, with their cells trimmed."""
    from charset_normalizer import from_bytes
    from xopen import xopen

    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: no such file")
    try:
        with xopen(path, "rb", threads=0) as stream:
            raw = stream.read()
        decoded = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        if decoded is None or "\0" in (text := str(decoded)):
            raise DataError(f"{path}: this is not a text table; save it as CSV or tab-separated text")
        lines = text.splitlines() or [""]
        separator = max("\t;,", key=lambda mark: (sum(mark in line for line in lines), mark == "\t", -text.find(mark)))
        separator = " " if '" "' in lines[0] and separator not in lines[0] else separator  # R's write.table
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader]
        if unclosed := next((cell for row in rows for cell in row if "\n" in cell and separator in cell), ""):
            raise csv.Error(f"the quote before {unclosed[:20]!r} is not closed in its row")
    except (EOFError, csv.Error) as error:
        raise DataError(f"{path}: the table is cut off or damaged ({error})") from error
    for start, row in enumerate(rows):
        if sum(map(bool, row)) > 1 and not row[0].startswith("# "):
            return [row for row in rows[start:] if any(row)]
    raise DataError(f"{path}: found no row with an id and a label, separated by a tab, comma or semicolon")
