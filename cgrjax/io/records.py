"""Sequence files in every common format, as a stream of plain records."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cgrjax.errors import DataError
from cgrjax.io.files import PathLike, list_files, open_input, without_suffixes
from cgrjax.io.formats import parse_stream
from cgrjax.io.lineages import is_lineage_without_id
from cgrjax.sequences import LAYOUT

Inputs = PathLike | Iterable[Any] | Mapping[str, Any]
"""A file, a folder, "-" for standard input, or several of these; or {id: letters}, strings or Biopython records."""


_BASE = re.compile(rb"[ACGTUacgtu]")
_LETTERS = re.compile(r"[ACGTUN-]{2,}|[A-Za-z*\s-]{30,}")
"""Text that is a sequence, if no file has that name."""


class Record(NamedTuple):
    id: str
    description: str
    body: bytes
    """With its layout, which the encoders drop in the same pass."""
    file: Path | None = None

    @property
    def letters(self) -> bytes:
        """As the file spells them, gaps included."""
        return self.body.translate(None, LAYOUT)

    @property
    def place(self) -> str:
        """Names the record in a message."""
        return f"{self.file}: record {self.id!r}" if self.file else f"record {self.id!r}"


def read_records(inputs: Inputs, *, protein: bool = False, advice: str = "", unique: bool = True) -> Iterator[Record]:
    """Every record of the inputs, in order. If ids must be `unique`, `advice` is for a repeat in two files."""
    inputs = _with_ids(inputs)
    if isinstance(inputs, Mapping):
        if not inputs:
            raise DataError("no sequences were given")
        return _fill_matches(Record(str(name), "", _as_bytes(_as_text(text))) for name, text in inputs.items())
    files = list_files(inputs, protein=protein)
    return _read_files(files, advice) if unique else chain.from_iterable(map(read_file, files))


def _with_ids(inputs: Inputs) -> Inputs:
    """Sequences in memory become {id: sequence}, with "sequence1" and so on for those that have no id. Paths stay."""
    if isinstance(inputs, str | os.PathLike | Mapping) or not isinstance(inputs, Iterable):
        return inputs
    items = list(inputs)
    if not any(map(_is_sequence, items)):
        return items
    named: dict[str, Any] = {}
    for number, (name, item) in enumerate(zip(ids_of(inputs, items), items, strict=True), 1):
        name = name or f"sequence{number}"
        if name in named:
            raise DataError(f"sequences {list(named).index(name) + 1:,} and {number:,} have the same id, {name!r}")
        named[name] = item
    return named


def ids_of(container: Any, items: list[Any]) -> list[str | None]:
    """Each item's own id: that of a Biopython record, or its place in a pandas Series with an index of text."""
    index = container.keys() if hasattr(container, "keys") else [getattr(item, "id", None) for item in items]
    return [name if isinstance(name, str) and name != "<unknown id>" else None for name in index]


def _is_sequence(item: object) -> bool:
    if isinstance(item, str):
        return bool(_LETTERS.fullmatch(item)) and not os.path.exists(item)  # noqa: PTH110 - Path fails on long text
    return isinstance(item, bytes) or hasattr(item, "reverse_complement")


def _read_files(files: list[Path], advice: str) -> Iterator[Record]:
    seen: dict[str, Path] = {}
    for path in files:
        for number, record in enumerate(read_file(path), 1):
            if other := seen.get(record.id):
                first = [name for name, file in seen.items() if file == other].index(record.id) + 1
                where = f"records {first:,} and {number:,} of this file"
                remedy = "ids must differ in their first word"
                if other != path:
                    where = f"record {first:,} of {other} and record {number:,} of this file"
                    remedy += advice
                raise DataError(f"{record.place} repeats an id, in {where}; {remedy}")
            seen[record.id] = path
            yield record


def read_file(path: Path) -> Iterator[Record]:
    """The records of one file. Its content, not its name, tells the format and the compression."""
    return _fill_matches(_read_as_spelled(path))


def _fill_matches(records: Iterator[Record]) -> Iterator[Record]:
    """Spell out the dots of an alignment in which they mean "as in the first row".

    That is so if the next row with any base has dots, and never repeats a base of the first. Elsewhere a dot is a gap.
    """
    head = []
    for record in records:
        head.append(record)
        if len(head) > 1 and (len(record.letters) != len(head[0].letters) or _BASE.search(record.letters)):
            break
    dotted = len(head) > 1 and len(head[0].letters) == len(head[-1].letters) and b"." in head[-1].letters
    if dotted:
        first, last = (np.frombuffer(head[place].letters.upper(), np.uint8) for place in (0, -1))
        dotted = not _BASE.search(first[first == last].tobytes())
    for record in chain(head, records):
        if dotted and len(record.letters) == len(first):
            letters = np.frombuffer(record.letters, np.uint8)
            record = record._replace(body=np.where(letters == ord("."), first, letters).tobytes())
        yield record


def _read_as_spelled(path: Path) -> Iterator[Record]:
    with open_input(path) as stream:
        name = None
        without_ids = None
        for number, (header, body) in enumerate(parse_stream(stream), 1):
            if without_ids is None:
                without_ids = is_lineage_without_id(header.strip())
            if without_ids:
                header = f"{'_'.join(without_suffixes(path.name).split())}_{number} {header}"
            name, *description = header.split(maxsplit=1) or [""]
            if not name:
                raise DataError("a header line has no id")
            yield Record(name, "".join(description).strip(), _as_bytes(body), path)
        if name is None:
            raise DataError("the file holds no sequence")


def _as_text(sequence: object) -> str:
    """From text, bytes, or Biopython's Seq or SeqRecord. A missing value is an empty sequence."""
    if isinstance(sequence, bytes):
        return sequence.decode(errors="replace")
    return "" if sequence is None or isinstance(sequence, float) else str(getattr(sequence, "seq", sequence))


def _as_bytes(body: str) -> bytes:
    return body.replace("\xa0", "").encode(errors="replace")
