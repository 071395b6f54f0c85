"""`cgrjax score`: compare clusters with labels."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cgrjax.errors import require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.records import ids_of
from cgrjax.io.tables import read_table
from cgrjax.io.text import ASSIGNMENTS
from cgrjax.results import UNASSIGNED, Assignments
from cgrjax.scores import score_clusters
from cgrjax.sequences import Origin


def score(
    clusters: PathLike | Mapping[str, Any] | Iterable[Any] | Assignments,
    labels: LabelSource,
    *,
    column: str | None = None,
) -> dict[str, float]:
    """Matched accuracy, AMI and ARI over the sequences that have a label.

    Args:
        clusters: a run's folder, a table of ids and clusters, a result, {id: cluster}, or an array.
            In an array, -1 is no cluster, as in scikit-learn.
        labels: a table, {id: label}, or an array in the same order.
        column: the column of `clusters` to score, where that is not plain.

    >>> score([0, 0, 1, -1], ["a", "a", "b", "b"])["accuracy"]
    0.75
    """
    if isinstance(clusters, Assignments):
        clusters = clusters.to_dict()
    if isinstance(clusters, str | os.PathLike):
        path = Path(clusters)
        clusters = read_table(path / ASSIGNMENTS if path.is_dir() else path).column(column, flag="--column")
    elif not isinstance(clusters, Mapping):
        cells = list(clusters)
        ids = [name or str(row) for row, name in enumerate(ids_of(clusters, cells))]
        clusters = {name: UNASSIGNED if cell == -1 else cell for name, cell in zip(ids, cells, strict=True)}
    require(clusters, "there are no clusters to score")
    truth = read_labels(labels, Origin(list(map(str, clusters))))
    require(truth, "scoring needs labels")
    return score_clusters(truth or [], [str(cluster) for cluster in clusters.values()])
