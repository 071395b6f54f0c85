"""Labelled references, with the higher ranks that their table gives."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cgrjax.errors import require
from cgrjax.io.tables import LabelTable
from cgrjax.runtime import log
from cgrjax.sequences import without_size

RANKS = (
    "species", "subgenus", "genus", "tribe", "subfamily", "family", "superfamily", "suborder", "order", "subclass",
    "class", "subphylum", "phylum", "division", "kingdom", "superkingdom", "domain",
)  # fmt: skip
UNKNOWN = {"na", "n/a", "-", "unknown", "unidentified", "unclassified"}


def read_lineages(
    table: LabelTable | None, labels: Mapping[str, str], columns: Sequence[str] | None = None
) -> dict[str, dict[str, str]]:
    """{rank: {label: its ancestor}} from the lowest rank up, given {id: label}.

    Without `columns`, the ranks are the columns that are named after one and are no finer than the labels.
    """
    if table is None:
        require(not columns, "--lineage needs a table of labels")
        return {}
    headings, lineages = {name.casefold(): name for name in table.names}, {}
    labels = {without_size(name): label for name, label in labels.items()} | dict(labels)
    for rank in [headings[r] for r in RANKS if r in headings] if columns is None else columns:
        cells = table.column(rank, flag="--lineage").items()
        pairs = Counter((labels[i], cell) for i, cell in cells if i in labels and cell.casefold() not in UNKNOWN)
        finer = len({cell for _, cell in pairs}) > len(set(labels.values()))
        if columns is None and (finer or all(label == cell for label, cell in pairs)):
            continue
        # The commonest comes last, and stays.
        lineages[rank] = dict(sorted(pairs, key=lambda pair: (pairs[pair], pair)))
        if disputed := len(pairs) - len(lineages[rank]):
            log.info(f"In {disputed:,} cases a label has more than one {rank}; its commonest counts.")
    return lineages
