"""The text files that every command writes: JSON, tables and FASTA."""

import csv
import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from cgrjax.io.files import open_output
from cgrjax.results import Assignments, Tables

ASSIGNMENTS = "assignments.tsv"

# Apostrophes count as part of a formula, so that text which had one of its own comes back with it.
_FORMULA = re.compile(r"['\s]*[=+@-]")
_HARMLESS = re.compile(r"[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?")


def write_json(path: Path, content: Any) -> None:
    with open_text(path) as stream:
        stream.write(json.dumps(content, indent=2, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return ({"name": value.name} if hasattr(value, "name") else {}) | vars(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def open_text(path: Path) -> Any:
    """Open for writing, so that an id comes back byte for byte."""
    return open_output(path, "w", encoding="utf-8", errors="surrogateescape", newline="")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Tab-separated text. A cell that holds a tab, a quote or a line break is quoted."""
    with open_text(path) as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        for row in chain([header], rows):
            writer.writerow([_as_cell(cell) if isinstance(cell, str) else cell for cell in row])


def _as_cell(text: str) -> str:
    # Not every version of `csv` quotes a lone carriage return, which would begin a new row.
    return guard_formula(text.replace("\r\n", "\n").replace("\r", "\n"))


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run.

    >>> [guard_formula(text) for text in ("=1+1", "-1.5", "-", "a=b")]
    ["'=1+1", '-1.5', '-', 'a=b']
    """
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text.lstrip("'")) else text


def unguard_formula(cell: str) -> str:
    """The inverse of `guard_formula`."""
    return cell[1:] if cell.startswith("'") and guard_formula(cell[1:]) == cell else cell


def write_tables(folder: Path, tables: Tables) -> None:
    for name, rows in tables.items():
        if rows:
            cells = ([round(cell, 4) if isinstance(cell, float) else cell for cell in row.values()] for row in rows)
            write_table(folder / f"{name}.tsv", list(rows[0]), cells)


def write_assignments(folder: Path, assignments: Assignments) -> None:
    write_table(folder / ASSIGNMENTS, assignments.header, assignments.rows())


def write_fasta(path: Path, records: Iterable[tuple[str, str]]) -> None:
    """Write (header, letters) pairs."""
    with open_text(path) as stream:
        stream.writelines(f">{header}\n{letters}\n" for header, letters in records)
