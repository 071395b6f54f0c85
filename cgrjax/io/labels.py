"""Labels for sequences: from a table, from headers, or from folder names."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from cgrjax.configs.common import Labels
from cgrjax.errors import DataError, require
from cgrjax.io.files import STANDARD_INPUT, PathLike
from cgrjax.io.ids import SequenceIds, report_respelled
from cgrjax.io.lineages import RANKS, Lineages, are_lineages, from_names, label_in_header, parse_lineages
from cgrjax.io.records import ids_of
from cgrjax.io.tables import LABEL_NAMES, LabelTable, read_table
from cgrjax.runtime import log
from cgrjax.sequences import Origin

LabelSource = PathLike | Mapping[str, Any] | Iterable[Any] | Labels | None
"""A table's path, {id: label}, a label for each sequence in turn, or the settings that say where the labels are."""


def label_settings(source: LabelSource) -> Labels:
    """Where the labels are read from; nowhere, if they are given in memory or not at all."""
    if isinstance(source, str | os.PathLike):
        return Labels(Path(source))
    return source if isinstance(source, Labels) else Labels()


def has_labels(source: LabelSource) -> bool:
    return source != Labels() if isinstance(source, Labels) else source is not None


def read_labels(source: LabelSource, origin: Origin) -> list[str | None] | None:
    """The label of each sequence, None for an unlabelled one; or None when no labels were asked for.

    Of a lineage it is the lowest name.
    """
    lineages = read_lineages(source, origin)
    return lineages.labels() if lineages else None


def read_lineages(source: LabelSource, origin: Origin, columns: Sequence[str] | None = None) -> Lineages | None:
    """The lineage of each sequence, or None when no labels were asked for.

    `columns` are those of a table's higher ranks, lowest first. By default their headings tell.
    """
    if not has_labels(source):
        return None
    require(isinstance(source, os.PathLike | Iterable | Labels), "labels are a table's path, a list, or {id: label}")
    settings = label_settings(source)
    if settings.labels:
        table = read_table(Path(settings.labels), origin.ids)
        heading = table.heading(settings.label_column or _lineage_heading(table))
        where = str(table.path)
        known = table.column(heading)
        lineages = _from_table(table, heading, origin.ids, columns)
    else:
        require(not columns, "--lineage needs a table of labels")
        where, known = _without_table(source, origin)
        lineages = _from_texts([known.get(name, "") for name in origin.ids])
    if columns is not None and not columns:
        lineages = _plain(lineages.labels())
    if not any(lineages.paths):
        example = "".join(f"; they are for ids such as {name!r}" for name in islice(filter(known.get, known), 1))
        raise DataError(f"{where}: no sequence has a label there, not even {origin.ids[0]!r}{example}")
    unlabelled = lineages.paths.count(None)
    extra = len(known.keys() - origin.ids)
    if unlabelled or extra:
        log.info(f"{unlabelled:,} sequences have no label, and {extra:,} labels have no sequence.")
    return lineages


def _without_table(source: Any, origin: Origin) -> tuple[str, dict[str, str]]:
    """How a message names the source, and {id: text}."""
    if not isinstance(source, Labels):
        given = source if isinstance(source, Mapping) else _by_id(source, origin.ids)
        keys = SequenceIds(origin.ids).respell(list(map(str, given)))
        report_respelled(map(str, given), keys)
        pairs = zip(keys, given.values(), strict=True)
        return "the labels", {key: str(label) for key, label in pairs if not _is_missing(label)}
    if source.labels_from == "folder":
        texts = ["" if file == STANDARD_INPUT else file.absolute().parent.name for file in origin.files]
    else:
        texts = list(map(label_in_header, origin.ids, origin.descriptions))
        texts = texts if are_lineages(texts) else origin.descriptions
    return f"--labels-from {source.labels_from}", dict(zip(origin.ids, texts, strict=False))


def _from_texts(texts: list[str]) -> Lineages:
    return parse_lineages(texts) if are_lineages(texts) else _plain(texts)


def _plain(labels: Sequence[str | None]) -> Lineages:
    """A plain label stays as it is, even one such as NA."""
    return Lineages(("label",), [(label,) if label else None for label in labels])


def _lineage_heading(table: LabelTable) -> str | None:
    """Where no heading says which column holds the labels, the only one that holds lineages does."""
    if len(table.names) == 1 or any(name.casefold() in LABEL_NAMES for name in table.names):
        return None
    found = [name for place, name in enumerate(table.names) if are_lineages(row[place] for _, row in table.rows)]
    return found[0] if len(found) == 1 else None


def _from_table(table: LabelTable, heading: str, ids: list[str], columns: Sequence[str] | None) -> Lineages:
    def cells_of(name: str) -> list[str]:
        cells = table.column(name, flag="--lineage")
        return [cells.get(key, "") for key in ids]

    labels = cells_of(heading)
    if are_lineages(labels):
        require(not columns, f"the column {heading!r} holds whole lineages, so leave out --lineage")
        return parse_lineages(labels)
    if columns is None:
        ranks = {name: cells_of(name) for rank in RANKS for name in table.names if name.casefold() == rank}
        heading = next((name for name in reversed(ranks) if ranks[name] == labels), heading)
        if heading in ranks:
            higher = {name: ranks[name] for name in takewhile(heading.__ne__, ranks)}
        else:
            higher = {name: cells for name, cells in ranks.items() if _holds(cells, labels)}
    else:
        higher = {name: cells_of(name) for name in reversed(columns)}
    if heading.casefold() in RANKS:
        return from_names([*higher, heading], list(zip(*higher.values(), labels, strict=True)))
    if not higher:
        return _plain(labels)
    # An empty label leaves a sequence unlabelled, so that it can be named from the others.
    rows = [row if row[-1] else ("",) * len(row) for row in zip(*higher.values(), labels, strict=True)]
    return from_names([*higher, "label"], rows)


def _holds(taxa: list[str], labels: list[str]) -> bool:
    """Whether a rank lies above the labels. One below them or across them, as genus is to host, is no part of them."""
    pairs = {(label, taxon) for label, taxon in zip(labels, taxa, strict=True) if label and taxon}
    parents = Counter(label for label, _ in pairs)
    finer = len({taxon for _, taxon in pairs}) > len(set(labels) - {""})
    return not finer and 2 * sum(count > 1 for count in parents.values()) < len(parents)


def _by_id(source: Iterable[Any], ids: list[str]) -> dict[str, Any]:
    """A list follows the sequences' order. A pandas Series with an index of text follows that."""
    labels = list(source)
    if labels and all(keys := ids_of(source, labels)):
        return dict(zip(map(str, keys), labels, strict=True))
    if len(labels) != len(ids):
        raise DataError(f"there are {len(labels):,} labels for {len(ids):,} sequences; give None where one has none")
    return dict(zip(ids, labels, strict=True))


def _is_missing(label: object) -> bool:
    """None, NaN, or pandas' NA."""
    return label is None or str(label) == "<NA>" or label != label
