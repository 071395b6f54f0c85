"""Tables about sequences: which column holds the ids, and which the labels."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from pathlib import Path

from cgrjax.errors import DataError
from cgrjax.io.ids import SequenceIds, report_respelled
from cgrjax.io.rows import ID_NAMES, Cells, read_rows

LABEL_NAMES = ("label", "cluster_id", "cluster")

Column = tuple[str, ...]
"""With its heading first."""


@dataclass(frozen=True)
class LabelTable:
    """The rows of a table, with their sequence ids. Every cell is text."""

    path: Path
    names: list[str]
    """The headings of the columns, less those of the ids and of any running index."""
    rows: list[tuple[str, Cells]]
    ids: Collection[str] | None
    """Those that are wanted, if not all are."""

    def heading(self, name: str | None = None, *, flag: str = "--label-column") -> str:
        """The table's spelling of a heading; without one, that of the column which holds the labels."""
        folded = [heading.casefold() for heading in self.names]
        found = [folded.index(n.casefold()) for n in ([name] if name else LABEL_NAMES) if n.casefold() in folded]
        if not found and (name or len(self.names) != 1):
            problem = f"no column is named {name!r}" if name else "cannot tell which column holds the labels"
            choices = ", ".join(map(repr, self.names)) or "(it has only ids)"
            raise DataError(f"{self.path}: {problem}; give {flag} one of {choices}")
        return self.names[found[0] if found else 0]

    def column(self, name: str | None = None, *, flag: str = "--label-column") -> dict[str, str]:
        """{id: cell} for the filled cells of the named column, or of the one that holds the labels."""
        place = self.names.index(self.heading(name, flag=flag))
        cells: dict[str, str] = {}
        for key, row in self.rows:
            if row[place] and cells.setdefault(key, row[place]) != row[place] and (self.ids is None or key in self.ids):
                raise DataError(f"{self.path}: the id {key!r} has two rows that disagree")
        return cells


def read_table(path: Path, ids: Collection[str] | None = None) -> LabelTable:
    """Read a table whose id column is the one that matches `ids` best; without them, its name or place tells."""
    sequences = SequenceIds(ids or ())
    known = sequences.exact
    rows = read_rows(path, ID_NAMES + LABEL_NAMES, sequences if known else ())
    columns = list(filter(any, zip(*rows, strict=True)))

    def as_name(cell: str) -> str:
        # A cell may hold a whole header line. But an id that comes from a file's name may hold spaces.
        word = "".join(cell.removeprefix(">").split()[:1])
        return cell if word == cell or ids is None or cell in sequences else word

    @cache
    def as_names(cells: Column) -> Column:
        names = {cell: as_name(cell) for cell in set(cells) - known}
        return tuple(map(names.get, cells, cells))

    as_ids = cache(lambda cells: tuple(sequences.respell(as_names(cells))))
    id_column = _find_ids(path, columns, known, as_ids)
    keys = as_ids(id_column)
    report_respelled(as_names(id_column), keys)
    if known and known.isdisjoint(keys):
        raise DataError(
            f"{path}: no id matches a sequence; the table has {keys[:2][-1]!r}, the sequences {min(known)!r}"
        )
    others = [cells for cells in columns if cells is not id_column]
    others = [cells for cells in others if cells[0].casefold() in LABEL_NAMES or not _is_index(cells)] or others
    has_header = keys[0] not in known
    names = [cells[0] if has_header and cells[0] else f"column {columns.index(cells) + 1}" for cells in others]
    body = list(zip(keys, *others, strict=True))[has_header:]
    return LabelTable(path, names, [(key, cells) for key, *cells in body if key], None if ids is None else known)


def _find_ids(path: Path, columns: list[Column], known: set[str], as_ids: Callable[[Column], Column]) -> Column:
    """The column with most matches. Where the ids are numbers, row numbers match them too, and the headings decide."""

    @cache
    def matches(cells: Column) -> int:
        return len(known.intersection(as_ids(cells)))

    def stands_in_for(cells: Column, numbers: Column) -> bool:
        if cells is numbers or not 2 * matches(cells) >= matches(numbers) > 0:
            return False
        heading = cells[0].casefold()
        unique = len(set(cells)) == len(cells)
        return heading in ID_NAMES or (unique and heading not in ("", *LABEL_NAMES) and not numbers[0])

    def is_row_numbers(cells: Column) -> bool:
        numbers = _is_index(cells) or (not cells[0] and "".join(cells).isdecimal())
        return numbers and cells[0].casefold() not in ID_NAMES and any(stands_in_for(own, cells) for own in columns)

    def fitness(cells: Column) -> tuple[int, bool, bool, int]:
        heading = cells[0].casefold()
        return matches(cells), heading in ID_NAMES, heading not in LABEL_NAMES, len(known.intersection(cells))

    candidates = sorted(filterfalse(is_row_numbers, columns), key=_is_index)
    best = max(candidates, key=fitness)
    ties = [own for own in candidates if fitness(own) == fitness(best) and as_ids(own)[1:] != as_ids(best)[1:]]
    if matches(best) and ties:
        raise DataError(f"{path}: both {best[0]!r} and {ties[0][0]!r} match the ids; name the right column sequence_id")
    return best


def _is_index(cells: Column) -> bool:
    return any(all(cell == str(number) for number, cell in enumerate(cells[1:], start)) for start in (0, 1))
