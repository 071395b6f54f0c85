"""The text files that commands write: JSON, tables, FASTA and Newick."""

import csv
import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cgrjax.io.files import open_output
from cgrjax.maths.trees import Tree

ASSIGNMENTS = "assignments.tsv"
ROWS_AT_ONCE = 256

# Apostrophes count as part of a formula, so that text which had one of its own comes back with it.
_FORMULA = re.compile(r"['\s]*[=+@-]")
_NEEDS_CARE = re.compile(r"['\s][=+@-]|\r")
_HARMLESS = re.compile(r"[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?")
# Readers turn a bare underscore into a space, so that too needs quotes.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9.-]+")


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
        remaining = chain([header], rows)
        while some := list(islice(remaining, ROWS_AT_ONCE)):
            # One search of all the text spares most tables a call for each cell.
            texts = [cell for row in some for cell in row if isinstance(cell, str)]
            if _NEEDS_CARE.search("\t".join(["", *texts])):
                some = [[_as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in some]
            writer.writerows(some)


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


def write_fasta(path: Path, records: Iterable[tuple[str, str]]) -> None:
    """Write (header, letters) pairs."""
    with open_text(path) as stream:
        stream.writelines(f">{header}\n{letters}\n" for header, letters in records)


def write_newick(path: Path, text: str) -> None:
    with open_text(path) as stream:
        stream.write(text + "\n")


def to_newick(tree: Tree, names: Sequence[str]) -> str:
    """The text of a tree of any depth, whose leaves 0 to n - 1 have these names.

    >>> import numpy as np
    >>> tree = Tree(np.array([3, 3, 4, 4, -1]), np.array([1, 1, 2.5, 1.5, 0]), support=np.full(5, 0.8))
    >>> to_newick(tree, ["a", "b's", "c:1"])
    "('c:1':2.5,(a:1,'b''s':1)0.8:1.5);"
    """
    children: list[list[int]] = [[] for _ in tree.parents]
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        children[parent].append(node)
    words = []
    stack: list[int | str] = [";", len(children) - 1]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            words.append(item)
        elif children[item]:
            words.append("(")
            for place, child in enumerate(reversed(children[item])):
                support = "" if tree.support is None or not children[child] else f"{tree.support[child]:.2g}"
                stack += [f"{support}:{tree.lengths[child]:.8g}{',' if place else ')'}", child]
        else:
            words.append(_quote(names[item]))
    return "".join(words)


def _quote(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'"
