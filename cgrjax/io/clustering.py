"""The files of `cgrjax cluster`."""

from pathlib import Path

import numpy as np

from cgrjax.io.model import write_model
from cgrjax.io.newick import write_newick
from cgrjax.io.text import write_assignments, write_fasta, write_table
from cgrjax.results import UNASSIGNED
from cgrjax.results.cluster import Clustering, CountEvidence, Profile
from cgrjax.sequences import Sequences, decode, split_contigs


def write_clustering(folder: Path, result: Clustering) -> None:
    write_assignments(folder, result)
    write_model(folder, result.model)
    width = len(Profile._fields) - (not result.cluster_names)
    write_table(folder / "clusters.tsv", Profile._fields[:width], (row[:width] for row in result.profiles))
    for file, tree in ("tree.nwk", result.tree), ("sequences.nwk", result.sequence_tree):
        if tree:
            write_newick(folder / file, tree)
    axes = [f"axis_{number + 1}" for number in range(result.embedding.shape[1])]
    points = (np.round(point.astype(float), 4).tolist() for point in result.embedding)
    rows = ((name, *(x if x == x else "" for x in point)) for name, point in zip(result.ids, points, strict=True))
    write_table(folder / "embedding.tsv", ("sequence_id", *axes), rows)
    if result.evidence:
        evidence = ([round(x, 4) for x in row] for row in result.evidence)
        write_table(folder / "counts.tsv", CountEvidence._fields, evidence)
    header = ("sequence_id", *(f"clusters_{count}" for count in result.levels))
    write_table(folder / "levels.tsv", header, zip(result.ids, *result.levels.values(), strict=True))


def write_cluster_fastas(folder: Path, result: Clustering, sequences: Sequences) -> None:
    """`clusters/cluster_1.fasta` and so on. The contigs of one genome are records of their own."""
    members: dict[str, list[int]] = {}
    for row, answer in enumerate(result.answers):
        members.setdefault(answer if answer == UNASSIGNED else f"cluster_{answer}", []).append(row)
    (folder / "clusters").mkdir()
    for name, rows in members.items():
        records = (record for row in rows for record in _records(sequences, row))
        write_fasta(folder / "clusters" / f"{name}.fasta", records)


def _records(sequences: Sequences, row: int) -> list[tuple[str, str]]:
    name, contigs = sequences.ids[row], split_contigs(sequences.codes[row])
    if len(contigs) > 1:
        return [(f"{name}_contig{number}", decode(contig)) for number, contig in enumerate(contigs, 1)]
    return [(" ".join([name, *sequences.descriptions[row : row + 1]]).strip(), decode(contigs[0]))]
