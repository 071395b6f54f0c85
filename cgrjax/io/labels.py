"""Labels for sequences: from a table, from headers, or from folder names."""

import os
from collections.abc import Mapping
from pathlib import Path

from cgrjax.configs.common import Labels
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.tables import read_table
from cgrjax.runtime import log
from cgrjax.sequences import Origin

LabelSource = PathLike | Mapping[str, str] | Labels | None
"""A table's path, {id: label}, or the settings that say where the labels are."""


def label_settings(source: LabelSource) -> Labels:
    """Where the labels are read from; nowhere, if they are given in memory or not at all."""
    if isinstance(source, str | os.PathLike):
        return Labels(Path(source))
    return source if isinstance(source, Labels) else Labels()


def read_labels(source: LabelSource, origin: Origin) -> list[str | None] | None:
    """The label of each sequence, None for an unlabelled one; or None when no labels were asked for."""
    if source is None or source == Labels():
        return None
    require(isinstance(source, str | os.PathLike | Mapping | Labels), "labels are a table's path, or {id: label}")
    if isinstance(source, Mapping):
        where = "the labels"
        known = {str(key): str(x) for key, x in source.items() if x is not None and x == x}  # not NaN
    else:
        settings = label_settings(source)
        where = str(settings.labels or f"--labels-from {settings.labels_from}")
        known = _look_up(settings, origin)
    labels = [known.get(name) or None for name in origin.ids]
    labelled = len(labels) - labels.count(None)
    if not labelled:
        raise DataError(f"{where}: no sequence has a label there, not even {origin.ids[0]!r}")
    if labelled < max(len(labels), len(known)):
        unlabelled, extra = len(labels) - labelled, len(known.keys() - origin.ids)
        log.info(f"{unlabelled:,} sequences have no label, and {extra:,} labels have no sequence.")
    return labels


def _look_up(settings: Labels, origin: Origin) -> dict[str, str]:
    if settings.labels:
        return read_table(Path(settings.labels), origin.ids).column(settings.label_column)
    folders = (file.absolute().parent.name for file in origin.files)
    return dict(zip(origin.ids, folders if settings.labels_from == "folder" else origin.descriptions, strict=False))
