"""What else is known about the sequences, such as country, host or date. Only the report reads it."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.ids import SequenceIds
from cgrjax.io.tables import read_table
from cgrjax.runtime import log

MetadataSource = PathLike | Mapping[str, Mapping[str, Any]] | None
"""A table's path, or {column: {id: value}}, as `DataFrame.to_dict()` gives."""
Metadata = dict[str, dict[str, str]]
"""{column: {id: text}} for the filled cells, with the ids spelled as the sequences spell them."""


def metadata_file(source: MetadataSource) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def check_metadata(source: MetadataSource) -> None:
    """Refuse a table that cannot be read, where the ids are not yet known. A pipe can be read only once."""
    if (path := metadata_file(source)) and not path.is_fifo():
        read_table(path)


def read_metadata(source: MetadataSource, ids: Collection[str]) -> Metadata:
    """The columns that say something about these sequences."""
    if source is None:
        return {}
    if path := metadata_file(source):
        table = read_table(path, ids)
        table = replace(table, names=_distinct(table.names))
        given = {name: table.column(name) for name in table.names}
    else:
        given = _from_memory(source, SequenceIds(ids))
    wanted = set(ids)
    columns = {name: {key: cells[key] for key in wanted & cells.keys()} for name, cells in given.items()}
    described = set().union(*columns.values())
    if not described:
        raise DataError(f"{path or '--metadata'}: no sequence has a value there, not even {next(iter(ids))!r}")
    if len(described) < len(wanted):
        log.info(f"{len(wanted) - len(described):,} sequences have no metadata.")
    return {name: cells for name, cells in columns.items() if cells}


def _distinct(headings: list[str]) -> list[str]:
    """
    >>> _distinct(["date", "host", "Date"])
    ['date', 'host', 'Date (2)']
    """
    seen = Counter[str]()
    names = []
    for heading in headings:
        seen[heading.casefold()] += 1
        repeat = seen[heading.casefold()]
        names.append(heading if repeat == 1 else f"{heading} ({repeat})")
    return names


def _from_memory(source: Any, ids: SequenceIds) -> Metadata:
    nested = isinstance(source, Mapping) and all(isinstance(cells, Mapping) for cells in source.values())
    require(nested, "--metadata is a table's path, or {column: {id: value}}")
    columns = {}
    for name, cells in source.items():
        pairs = zip(ids.respell(list(map(str, cells))), map(_as_text, cells.values()), strict=True)
        columns[str(name)] = {key: text for key, text in pairs if text}
    return columns


def _as_text(value: Any) -> str:
    """Empty for None, and for each missing value of pandas."""
    text = str(value)
    return "" if not isinstance(value, str) and text in ("None", "nan", "NaT", "<NA>") else text
