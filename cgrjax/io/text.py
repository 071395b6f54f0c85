"""The text files that every command writes: JSON, tables and FASTA."""

import csv
import dataclasses
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cgrjax.results import Assignments, Tables

ASSIGNMENTS = "assignments.tsv"


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, default=_plain) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return ({"name": value.name} if hasattr(value, "name") else {}) | vars(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def open_text(path: Path) -> Any:
    """Open for writing, so that an id comes back byte for byte."""
    return path.open("w", encoding="utf-8", errors="surrogateescape", newline="")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Tab-separated text. A cell that holds a tab, a quote or a line break is quoted."""
    with open_text(path) as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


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
