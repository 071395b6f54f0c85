"""Labels for sequences: from a table, from headers, or from folder names."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from cgrjax.configs.common import Labels
from cgrjax.errors import DataError, require
from cgrjax.io.files import STANDARD_INPUT, PathLike
from cgrjax.io.ids import SequenceIds, report_respelled
from cgrjax.io.records import ids_of
from cgrjax.io.tables import LabelTable, read_table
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
    """The label of each sequence, None for an unlabelled one; or None when no labels were asked for."""
    return read_labels_and_table(source, origin)[0]


def read_labels_and_table(source: LabelSource, origin: Origin) -> tuple[list[str | None] | None, LabelTable | None]:
    """Also the table that holds them, if one does, with its ids spelled as the sequences spell them."""
    if not has_labels(source):
        return None, None
    require(isinstance(source, os.PathLike | Iterable | Labels), "labels are a table's path, a list, or {id: label}")
    if isinstance(source, Iterable) and not isinstance(source, str | Mapping):
        source = _by_id(source, origin.ids)
    settings = label_settings(source)
    table = None
    if isinstance(source, Mapping):
        where = "the labels"
        keys = SequenceIds(origin.ids).respell(list(map(str, source)))
        report_respelled(map(str, source), keys)
        pairs = zip(keys, source.values(), strict=True)
        known = {key: str(label) for key, label in pairs if not _is_missing(label)}
    elif settings.labels:
        table = read_table(Path(settings.labels), origin.ids)
        where, known = str(table.path), table.column(settings.label_column)
    else:
        folders = (file.absolute().parent.name * (file != STANDARD_INPUT) for file in origin.files)
        given = folders if settings.labels_from == "folder" else origin.descriptions
        where, known = f"--labels-from {settings.labels_from}", dict(zip(origin.ids, given, strict=False))
    labels = [known.get(name) or None for name in origin.ids]
    if not any(labels):
        example = "".join(f"; they are for ids such as {name!r}" for name in islice(filter(known.get, known), 1))
        raise DataError(f"{where}: no sequence has a label there, not even {origin.ids[0]!r}{example}")
    unlabelled, extra = labels.count(None), len(known.keys() - origin.ids)
    if unlabelled or extra:
        log.info(f"{unlabelled:,} sequences have no label, and {extra:,} labels have no sequence.")
    return labels, table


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
