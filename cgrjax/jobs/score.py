"""`cgrjax score`: compare clusters with labels."""

from collections.abc import Mapping
from pathlib import Path

from cgrjax.errors import require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.tables import read_table
from cgrjax.io.text import ASSIGNMENTS
from cgrjax.results import Assignments
from cgrjax.scores import score_clusters
from cgrjax.sequences import Origin


def score(
    clusters: PathLike | Mapping[str, str] | Assignments, labels: LabelSource, *, column: str | None = None
) -> dict[str, float]:
    """Matched accuracy, AMI and ARI over the sequences that have a label.

    Args:
        clusters: a run's folder, a table of ids and clusters, a result, or {id: cluster}.
        labels: a table or {id: label}.
        column: the column of `clusters` to score, where that is not plain.
    """
    if isinstance(clusters, Assignments):
        clusters = clusters.to_dict()
    if not isinstance(clusters, Mapping):
        path = Path(clusters)
        clusters = read_table(path / ASSIGNMENTS if path.is_dir() else path).column(column, flag="--column")
    require(clusters, "there are no clusters to score")
    truth = read_labels(labels, Origin(list(map(str, clusters))))
    require(truth, "scoring needs labels")
    return score_clusters(truth or [], [str(cluster) for cluster in clusters.values()])
