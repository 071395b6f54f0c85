"""The files of other tools: centroids as FASTA, VSEARCH's `.uc` and CD-HIT's `.clstr`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import Aligner, trace
from cgrjax.align.distances import Path as Alignment
from cgrjax.arrays import Floats, Ints
from cgrjax.io.barcodes import Barcodes
from cgrjax.io.text import open_text
from cgrjax.sequences import without_size


class Members(NamedTuple):
    """The m clustered records, cluster by cluster and then in input order, each against its centroid."""

    records: list[int]
    centroids: list[int]
    """Records too."""
    clusters: list[int]
    """From 0."""
    similarities: list[float]
    strands: list[str]
    """Plus or minus, and a dot for a protein or a genome."""
    alignments: list[str]
    """Runs of M, I (letters of the centroid alone) and D, or "=" for a copy, or "*" for a genome."""


def centroid_records(barcodes: Barcodes, centroids: Sequence[int], sizes: Sequence[int]) -> list[tuple[str, str]]:
    """(header, letters). In a study, the id is the cluster's number, as in the table."""
    names = [
        f"{without_size(_one_word(barcodes.ids[c]))};size={size}" for c, size in zip(centroids, sizes, strict=True)
    ]
    if barcodes.samples:
        names = [f"{number} {name}" for number, name in enumerate(names, 1)]
    return [(name, barcodes.spell(centroid)) for name, centroid in zip(names, centroids, strict=True)]


def list_members(
    barcodes: Barcodes, aligner: Aligner, numbers: Ints, centroids: list[int], similarity: Floats
) -> Members:
    """`numbers` [distinct] are the clusters from 1, and `similarity` [records] is that to the centroid.

    Strands and alignments are those of the sequences as the files give them.
    """
    records = np.flatnonzero(barcodes.places >= 0)
    records = records[np.argsort(numbers[barcodes.places[records]], kind="stable")]
    clusters = numbers[barcodes.places[records]] - 1
    heads = np.array(centroids)[clusters]
    rows, firsts, copies = np.unique(barcodes.places[records], return_index=True, return_inverse=True)
    leaders = barcodes.places[heads[firsts]]
    differ = np.flatnonzero(rows != leaders)
    paths = trace(aligner, leaders[differ], rows[differ])
    flips = np.zeros(len(rows), bool)
    flips[differ] = [path.flipped for path in paths]
    alignments = np.full(len(rows), "=", object)
    alignments[differ] = list(map(cache(_spell), paths, barcodes.flipped[heads[firsts[differ]]].tolist()))
    opposite = flips[copies] ^ barcodes.flipped[records] ^ barcodes.flipped[heads]
    strands = np.where(opposite, "-", "+")
    strands[barcodes.protein | (alignments == "*")[copies]] = "."
    columns = records, heads, clusters, similarity[records], strands, alignments[copies]
    return Members._make(column.tolist() for column in columns)


def _spell(path: Alignment, backwards: bool) -> str:
    runs = path.runs[::-1] if backwards else path.runs
    return "".join(f"{length}{kind}" if length > 1 else kind for length, kind in runs) or "*"


def write_uc(path: Path, barcodes: Barcodes, members: Members, sizes: Sequence[int]) -> None:
    ids = list(map(_one_word, barcodes.ids))
    lengths = barcodes.lengths.tolist()
    centroids: list[int] = []
    with open_text(path) as stream:
        for record, centroid, number, similarity, strand, alignment in zip(*members, strict=True):
            if number == len(centroids):
                centroids.append(centroid)
                stream.write(f"S\t{number}\t{lengths[centroid]}\t*\t*\t*\t*\t*\t{ids[centroid]}\t*\n")
            if record != centroid:
                stream.write(
                    f"H\t{number}\t{lengths[record]}\t{100 * similarity:.1f}\t{strand}\t0\t0\t{alignment}"
                    f"\t{ids[record]}\t{ids[centroid]}\n"
                )
        for number, (centroid, size) in enumerate(zip(centroids, sizes, strict=True)):
            stream.write(f"C\t{number}\t{size}\t*\t*\t*\t*\t*\t{ids[centroid]}\t*\n")


def write_clstr(path: Path, barcodes: Barcodes, members: Members) -> None:
    unit = "aa" if barcodes.protein else "nt"
    ids = list(map(_one_word, barcodes.ids))
    lengths = barcodes.lengths.tolist()
    current = place = -1
    with open_text(path) as stream:
        for record, centroid, number, similarity, strand, _ in zip(*members, strict=True):
            if number != current:
                stream.write(f">Cluster {number}\n")
                current = number
                place = 0
            likeness = f"at {similarity:.2%}" if strand == "." else f"at {strand}/{similarity:.2%}"
            stream.write(
                f"{place}\t{lengths[record]}{unit}, >{ids[record]}... {'*' if record == centroid else likeness}\n"
            )
            place += 1


def _one_word(name: str) -> str:
    """These formats have no quotes, and an id that was given in memory may hold white space."""
    return "_".join(name.split())
