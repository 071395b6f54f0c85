"""The files of other tools: centroids as FASTA, VSEARCH's `.uc` and CD-HIT's `.clstr`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import Aligner, trace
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
    """Plus or minus, and a dot for a protein."""
    alignments: list[str]
    """Runs of M, I (letters of the centroid alone) and D, or "=" for a copy."""


def centroid_records(barcodes: Barcodes, centroids: Sequence[int], sizes: Sequence[int]) -> list[tuple[str, str]]:
    """(header, letters). In a study, the id is the cluster's number, as in the table."""
    names = [
        f"{without_size(_one_word(barcodes.ids[c]))};size={size}" for c, size in zip(centroids, sizes, strict=True)
    ]
    if barcodes.samples:
        names = [f"{number} {name}" for number, name in enumerate(names, 1)]
    return [(name, barcodes.letters[centroid].decode()) for name, centroid in zip(names, centroids, strict=True)]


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
    flips, alignments = [], []
    for is_copy, backwards, path in zip(
        (rows == leaders).tolist(), barcodes.flipped[heads[firsts]].tolist(), trace(aligner, leaders, rows), strict=True
    ):
        runs = reversed(path.runs) if backwards else path.runs
        flips.append(path.flipped)
        alignments.append("=" if is_copy else "".join(f"{n if n > 1 else ''}{kind}" for n, kind in runs))
    opposite = np.array(flips)[copies] ^ barcodes.flipped[records] ^ barcodes.flipped[heads]
    strands = ["."] * len(records) if barcodes.protein else np.where(opposite, "-", "+").tolist()
    spelled = [alignments[copy] for copy in copies.tolist()]
    return Members(records.tolist(), heads.tolist(), clusters.tolist(), similarity[records].tolist(), strands, spelled)


def write_uc(path: Path, barcodes: Barcodes, members: Members, sizes: Sequence[int]) -> None:
    ids, letters = list(map(_one_word, barcodes.ids)), barcodes.letters
    centroids: list[int] = []
    with open_text(path) as stream:
        for record, centroid, number, similarity, strand, alignment in zip(*members, strict=True):
            if number == len(centroids):
                centroids.append(centroid)
                stream.write(f"S\t{number}\t{len(letters[centroid])}\t*\t*\t*\t*\t*\t{ids[centroid]}\t*\n")
            if record != centroid:
                stream.write(
                    f"H\t{number}\t{len(letters[record])}\t{100 * similarity:.1f}\t{strand}\t0\t0\t{alignment}"
                    f"\t{ids[record]}\t{ids[centroid]}\n"
                )
        for number, (centroid, size) in enumerate(zip(centroids, sizes, strict=True)):
            stream.write(f"C\t{number}\t{size}\t*\t*\t*\t*\t*\t{ids[centroid]}\t*\n")


def write_clstr(path: Path, barcodes: Barcodes, members: Members) -> None:
    unit = "aa" if barcodes.protein else "nt"
    current = place = -1
    with open_text(path) as stream:
        for record, centroid, number, similarity, strand, _ in zip(*members, strict=True):
            if number != current:
                stream.write(f">Cluster {number}\n")
                current = number
                place = 0
            likeness = f"at {similarity:.2%}" if barcodes.protein else f"at {strand}/{similarity:.2%}"
            name, length = _one_word(barcodes.ids[record]), len(barcodes.letters[record])
            stream.write(f"{place}\t{length}{unit}, >{name}... {'*' if record == centroid else likeness}\n")
            place += 1


def _one_word(name: str) -> str:
    """These formats have no quotes, and an id that was given in memory may hold white space."""
    return "_".join(name.split())
