"""`cgrjax otu`: cluster barcodes at identity thresholds."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, trace
from cgrjax.configs.common import choose_method
from cgrjax.configs.otu import (
    DEFAULT_OVERLAP,
    LOWEST_IDENTITY,
    OTU_METHODS,
    Average,
    Molecule,
    OtuMethod,
    check_identities,
)
from cgrjax.errors import DataError, require
from cgrjax.io.barcodes import Barcodes, read_barcodes
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.jobs.otu.curation import curate
from cgrjax.jobs.otu.methods import fit
from cgrjax.jobs.otu.model import make_model
from cgrjax.jobs.otu.report import otu_page
from cgrjax.jobs.otu.result import (
    Cluster,
    Member,
    Otu,
    Otus,
    level_columns,
    write_centroids,
    write_clstr,
    write_uc,
)
from cgrjax.maths.groups import number_by_size
from cgrjax.report.page import write_report
from cgrjax.results import name_groups
from cgrjax.sequences import Sequences

CENTROIDS = "centroids.fasta"


def otu(
    inputs: Inputs | Sequences,
    identity: float | Iterable[float],
    *,
    method: str | OtuMethod = Average.name,
    labels: LabelSource = None,
    overlap: float = DEFAULT_OVERLAP,
    molecule: Molecule = "auto",
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Otus:
    """Cluster barcodes at one identity threshold or several.

    Args:
        inputs: files, folders, or {id: letters}; DNA or protein. `;size=N` in an id gives its abundance.
        identity: a threshold such as 0.97. Several give nested levels, and the highest fills `answers`.
        method: a method's name, or its settings from `cgrjax.configs.otu`.
        labels: a table or {id: name}. They change no cluster, but bring suggested names and the best threshold.
        overlap: the share of the longer sequence that an alignment must span to count in full.
        molecule: "dna" or "protein", where the letters should not decide.
        metadata: a table or {column: {id: value}}. It only colours and tabulates the report.
        out: a folder for the tables, the centroids, `.uc` and `.clstr` files, and the model.
        force: replace the results that `out` holds.
    """
    config, identities = choose_method(method, OTU_METHODS), check_identities(identity)
    require(0 < overlap <= 1, f"--overlap is a share of the length, above 0 and at most 1, not {overlap}")
    run = Run("otu", out, force=force, method=config, identity=identities, overlap=overlap, molecule=molecule)
    barcodes = read_barcodes(inputs, molecule)
    lowest = LOWEST_IDENTITY["protein" if barcodes.protein else "dna"]
    require(identities[-1] >= lowest, f"--identity must be at least {lowest} for these sequences")
    if not barcodes.distinct:
        raise DataError(f"no sequence can be clustered; the first, {barcodes.ids[0]!r}, is noted: {barcodes.notes[0]}")
    truth = read_labels(labels, barcodes)
    run.read_metadata(metadata, barcodes.ids)
    run.has_read(barcodes.files, labels)
    run.refuse_replacing_inputs([CENTROIDS])

    places, usable = barcodes.places, barcodes.places >= 0
    aligner = Aligner(barcodes.distinct, protein=barcodes.protein, overlap=overlap)
    arrival = np.array(list(dict.fromkeys(places[usable].tolist())))
    weights = np.bincount(places[usable], barcodes.sizes[usable])
    levels = fit(aligner, identities, config, arrival, weights)
    numbers = np.array([number_by_size(leaders, weights)[leaders] for leaders in levels.leaders])
    answers = [name_groups(np.where(usable, places, -1), row) for row in numbers]
    distances = aligner.distances(np.arange(len(aligner)), levels.leaders[0])
    confidence = np.where(usable, 1 - distances[places] / FAR, 0)
    centroids = _centroid_records(barcodes, levels.leaders[0], numbers[0])
    result = Otus(
        barcodes.ids,
        answers[0],
        confidence,
        barcodes.notes,
        extra=level_columns(dict(zip(identities, answers, strict=True))),
        levels=dict(zip(identities, answers, strict=True)),
        clusters=_describe(barcodes, numbers[0], centroids, confidence),
        comparisons=levels.comparisons,
        share_of_pairs=levels.comparisons / max(len(aligner) * (len(aligner) - 1) // 2, 1),
        alignments=levels.alignments,
    )
    run.lap("cluster")
    if truth:
        result = curate(result, truth, centroids, barcodes, aligner, config, arrival)
        run.lap("advise")
    names = [cluster.suggested_name for cluster in result.clusters if truth]
    result = replace(result, model=make_model(barcodes, identities, overlap, numbers, names))
    if run.out:
        advice = result.advice and result.advice._asdict()
        work = {key: getattr(result, key) for key in ("comparisons", "share_of_pairs", "alignments")}
        with run.saving(**work, scores=result.scores, advice=advice) as folder:
            result.write(folder)
            write_report(run, folder, otu_page, result)
            clusters = _list_members(barcodes, result, aligner, levels.leaders[0], centroids)
            write_centroids(folder / CENTROIDS, barcodes, clusters)
            write_uc(folder / "clusters.uc", barcodes, clusters)
            write_clstr(folder / "clusters.clstr", barcodes, clusters)
    return result


def _centroid_records(barcodes: Barcodes, leaders: NDArray, numbers: NDArray) -> list[int]:
    """For each cluster in turn, the most abundant copy of its leader; the first id by alphabet on a tie."""
    copies = np.flatnonzero((barcodes.places >= 0) & (leaders[barcodes.places] == barcodes.places)).tolist()
    copies.sort(key=lambda record: (-barcodes.sizes[record], barcodes.ids[record]))
    return np.array(copies)[np.unique(numbers[barcodes.places[copies]], return_index=True)[1]].tolist()


def _describe(barcodes: Barcodes, numbers: NDArray, centroids: list[int], confidence: NDArray) -> list[Otu]:
    usable = barcodes.places >= 0
    groups = numbers[barcodes.places[usable]] - 1
    sizes, lowest = np.zeros(len(centroids), np.int64), np.ones(len(centroids))
    np.add.at(sizes, groups, barcodes.sizes[usable])
    np.minimum.at(lowest, groups, confidence[usable].round(4))
    columns = sizes.tolist(), np.bincount(groups).tolist(), [barcodes.ids[c] for c in centroids], lowest.tolist()
    return list(map(Otu, range(1, len(centroids) + 1), *columns))


def _list_members(
    barcodes: Barcodes, result: Otus, aligner: Aligner, leaders: NDArray, centroids: list[int]
) -> list[Cluster]:
    """Each record against its centroid, both on the strands that the files give them."""
    clusters = [Cluster(record, cluster.size, []) for record, cluster in zip(centroids, result.clusters, strict=True)]
    records = np.flatnonzero(barcodes.places >= 0)
    rows, flipped, similarities = barcodes.places[records], barcodes.flipped.tolist(), result.confidence.tolist()
    for record, row, path in zip(records.tolist(), rows, trace(aligner, leaders[rows], rows), strict=True):
        centroid, _, members = clusters[int(result.answers[record]) - 1]
        strand = "." if barcodes.protein else "+-"[path.flipped ^ flipped[record] ^ flipped[centroid]]
        runs = reversed(path.runs) if flipped[centroid] else path.runs
        alignment = "=" if leaders[row] == row else "".join(f"{n if n > 1 else ''}{kind}" for n, kind in runs)
        members.append(Member(record, similarities[record], strand, alignment))
    return clusters
