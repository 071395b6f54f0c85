"""What makes clusters of reads an amplicon study: chimeras and rare clusters set aside, and counts by sample."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.mosaics import find_chimeras
from cgrjax.arrays import Ints
from cgrjax.errors import DataError
from cgrjax.io.barcodes import Barcodes
from cgrjax.io.text import open_text
from cgrjax.jobs.otu.groups import Leaders
from cgrjax.maths.groups import number_by_size
from cgrjax.results import Table, count

CHIMERA, RARE = "chimera", "rare"
"""The first word of the note of a read that is set aside."""


class Sample(NamedTuple):
    """What became of one sample's reads. A record with `;size=N` counts as N."""

    sample: str
    reads: int
    kept: int
    chimeric: int
    rare: int
    unusable: int
    otus: int


class Study(NamedTuple):
    samples: list[Sample]
    counts: NDArray[np.int64]
    """[clusters, samples]: the reads that were kept. Row 0 is cluster 1."""

    def table(self) -> Table:
        rows = [(number, *counts) for number, counts in enumerate(self.counts.tolist(), 1)]
        return Table(("#OTU ID", *(sample.sample for sample in self.samples)), rows)

    def write_biom(self, path: Path, taxa: Sequence[str]) -> None:
        """BIOM 1.0, which is JSON. `taxa` has a lineage for each cluster, or is empty."""
        lineages = [{"taxonomy": [name.strip() for name in taxon.split(";")]} for taxon in taxa]
        known: Sequence[object] = lineages or [None] * len(self.counts)
        filled = np.nonzero(self.counts)
        content = {
            "id": None,
            "format": "Biological Observation Matrix 1.0.0",
            "format_url": "http://biom-format.org",
            "type": "OTU table",
            "generated_by": f"cgrjax {version('cgrjax')}",
            "date": datetime.now().isoformat(timespec="seconds"),
            "matrix_type": "sparse",
            "matrix_element_type": "int",
            "shape": self.counts.shape,
            "rows": [{"id": str(number), "metadata": facts} for number, facts in enumerate(known, 1)],
            "columns": [{"id": sample.sample, "metadata": None} for sample in self.samples],
            "data": np.column_stack([*filled, self.counts[filled]]).tolist(),
        }
        with open_text(path) as stream:
            stream.write(json.dumps(content) + "\n")


def set_aside(barcodes: Barcodes, leaders: Leaders, min_size: int, *, chimeras: bool) -> Barcodes:
    """The same records. Those of a chimeric or rare cluster have a note, and no place among the distinct sequences."""
    sizes = np.bincount(leaders, barcodes.weights).astype(np.int64)
    centroids = np.flatnonzero(sizes)
    notes = {
        leader: f"{RARE}: its cluster has {count(size, 'read')}, and {min_size:,} are needed"
        for leader, size in zip(centroids.tolist(), sizes[centroids].tolist(), strict=True)
        if size < min_size
    }
    if len(notes) == len(centroids):
        raise DataError(f"every cluster is rare: the largest has {count(sizes.max(), 'read')}; lower --min-size")
    if chimeras:
        found = _note_chimeras(barcodes, barcodes.chief_records[centroids, 0], sizes[centroids], min_size)
        notes |= {int(centroids[place]): note for place, note in found.items()}
    if not notes:
        return barcodes
    record_leaders = np.append(leaders, -1)[barcodes.places]
    return replace(
        barcodes,
        notes=list(map(notes.get, record_leaders.tolist(), barcodes.notes)),
        places=np.where(np.isin(record_leaders, list(notes)), -1, barcodes.places),
    )


def _note_chimeras(barcodes: Barcodes, centroids: Ints, sizes: Ints, min_size: int) -> dict[int, str]:
    """{place: note} for the chimeras among clusters with these centroid records and sizes."""
    mosaics = find_chimeras([barcodes.distinct[row] for row in barcodes.places[centroids].tolist()], sizes)
    places = np.arange(len(sizes))
    numbers = number_by_size(places, np.where(np.isin(places, list(mosaics)), 0, sizes))
    names = {
        parent: barcodes.ids[centroids[parent]]
        + (f" in cluster {numbers[parent]}" if sizes[parent] >= min_size else "")
        for mosaic in mosaics.values()
        for parent in mosaic.parents
    }
    return {
        place: (mosaic.on_other_strand() if barcodes.flipped[centroids[place]] else mosaic).note(names, CHIMERA)
        for place, mosaic in mosaics.items()
    }


def count_reads(barcodes: Barcodes, numbers: Ints) -> Study:
    """`numbers` [distinct] are the clusters, from 1. The samples stand in the order in which they were read."""
    column_of = {name: column for column, name in enumerate(dict.fromkeys(barcodes.samples))}
    columns = np.array([column_of[name] for name in barcodes.samples])
    kept = barcodes.places >= 0
    clusters = numbers[barcodes.places[kept]] - 1
    counts = np.zeros((clusters.max() + 1, len(column_of)), np.int64)
    np.add.at(counts, (clusters, columns[kept]), barcodes.sizes[kept])
    fate_of = {note: _fate(note) for note in set(barcodes.notes)}
    fates = np.zeros((len(column_of), 4), np.int64)
    np.add.at(fates, (columns, np.array([fate_of[note] for note in barcodes.notes])), barcodes.sizes)
    rows = zip(column_of, fates.tolist(), np.count_nonzero(counts, axis=0).tolist(), strict=True)
    return Study([Sample._make([name, sum(reads), *reads, otus]) for name, reads, otus in rows], counts)


def _fate(note: str) -> int:
    """0 to 3: kept, chimeric, rare or unusable."""
    if not note:
        return 0
    return 1 if note.startswith(CHIMERA) else 2 if note.startswith(RARE) else 3
