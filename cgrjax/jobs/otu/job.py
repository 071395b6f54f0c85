"""`cgrjax otu`: cluster barcodes, reads or genomes at identity thresholds."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cgrjax.align.distances import DEFAULT_COVERAGE, FAR, Aligner, Rows
from cgrjax.arrays import Floats, Ints
from cgrjax.configs.common import choose_method
from cgrjax.configs.otu import (
    DEFAULT_MIN_SIZE,
    DEFAULT_OVERLAP,
    LOWEST_IDENTITY,
    OTU_METHODS,
    Molecule,
    OtuMethod,
    check_identities,
    default_method,
)
from cgrjax.errors import DataError, require
from cgrjax.io.barcodes import Barcodes, read_barcodes
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_lineages
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.model import read_model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.text import write_fasta
from cgrjax.jobs.otu.curation import curate, suggest_threshold
from cgrjax.jobs.otu.formats import centroid_records, list_members, write_clstr, write_uc
from cgrjax.jobs.otu.methods import Levels, fit
from cgrjax.jobs.otu.model import make_model
from cgrjax.jobs.otu.relatives import Spread, find_relatives, measure_spread
from cgrjax.jobs.otu.report import otu_page
from cgrjax.jobs.otu.result import Level, Otu, Otus, level_columns
from cgrjax.jobs.otu.study import count_reads, set_aside
from cgrjax.jobs.predict import predict
from cgrjax.maths.groups import number_by_size
from cgrjax.report.page import write_report
from cgrjax.results import Result, as_cells, name_groups
from cgrjax.sequences import Sequences

CENTROIDS = "centroids.fasta"


def otu(
    inputs: Inputs | Sequences,
    identity: float | Iterable[float],
    *,
    method: str | OtuMethod | None = None,
    samples: bool = False,
    min_size: int | None = None,
    keep_chimeras: bool = False,
    taxonomy: PathLike | Result | None = None,
    labels: LabelSource = None,
    per_file: bool = False,
    overlap: float = DEFAULT_OVERLAP,
    coverage: float | None = None,
    molecule: Molecule = "auto",
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Otus:
    """Cluster barcodes, reads or genomes at one identity threshold or several.

    Args:
        inputs: files, folders, or {id: letters}; DNA or protein. `;size=N` in an id gives its abundance.
        identity: a threshold such as 0.97. Several give nested levels, and the highest fills `answers`.
        method: a name, or settings from `cgrjax.configs.otu`; by default "average", or "abundance" for `samples`.
        samples: the input is reads. Each file is a sample, unless headers have `;sample=NAME`.
        min_size: set aside clusters with fewer reads; by default 2 for `samples`, and otherwise 1.
        keep_chimeras: do not look for chimeras among the reads of `samples`.
        taxonomy: the result of `train`, or its folder. It names the clusters.
        labels: a table or {id: name}. They change no cluster, but bring suggested names and the best threshold.
        per_file: each file is one genome, and its records are its contigs.
        overlap: the share of the longer barcode that an alignment must span to count in full.
        coverage: link by plain identity, if this share of the shorter sequence aligns. Files with `per_file`,
            and two sequences of over 32,000 bases, are always linked so, by default with 0.5.
        molecule: "dna" or "protein", where the letters should not decide.
        metadata: a table or {column: {id: value}}; for `samples`, by their names. It only serves the report.
        out: a folder for the tables, the centroids, `.uc` and `.clstr` files, and the model.
        force: replace the results that `out` holds.
    """
    config = choose_method(method or default_method(samples).name, OTU_METHODS)
    identities = check_identities(identity)
    if min_size is None:
        min_size = DEFAULT_MIN_SIZE if samples else 1
    require(min_size >= 1, f"--min-size must be at least 1, not {min_size}")
    require(0 < overlap <= 1, f"--overlap is a share of the length, above 0 and at most 1, not {overlap}")
    require(coverage is None or 0 < coverage <= 1, f"--coverage is a share above 0 and at most 1, not {coverage}")
    if per_file and coverage is None:
        coverage = DEFAULT_COVERAGE  # a file is a genome, however short, and its contigs may come in any order
    settings: dict[str, Any] = {"samples": samples, "min_size": min_size, "keep_chimeras": keep_chimeras}
    settings |= {
        "per_file": per_file,
        "overlap": overlap,
        "coverage": coverage,
        "molecule": molecule,
        "taxonomy": _check_classifier(taxonomy, out),
    }
    run = Run("otu", out, force=force, method=config, identity=identities, **settings)
    barcodes = read_barcodes(inputs, molecule, samples=samples, per_file=per_file)
    lowest = LOWEST_IDENTITY["protein" if barcodes.protein else "dna"]
    require(identities[-1] >= lowest, f"--identity must be at least {lowest} for these sequences")
    require(not (barcodes.protein and taxonomy is not None), "--taxonomy needs DNA, and these are proteins")
    require(not (barcodes.protein and coverage), "--coverage is for DNA; for proteins, set --overlap")
    if not barcodes.distinct:
        raise DataError(f"no sequence can be clustered; the first, {barcodes.ids[0]!r}, is noted: {barcodes.notes[0]}")
    truth = read_lineages(labels, barcodes)
    run.read_metadata(metadata, dict.fromkeys(barcodes.samples) or barcodes.ids)
    run.has_read(barcodes.files, labels)
    run.refuse_replacing_inputs([CENTROIDS])

    aligner = Aligner(barcodes.distinct, protein=barcodes.protein, overlap=overlap, coverage=coverage)
    levels = fit(aligner, identities, config, barcodes)
    run.lap("cluster")
    chimeras = samples and not keep_chimeras and not barcodes.protein
    kept = set_aside(barcodes, levels.leaders[0], min_size, chimeras=chimeras)
    run.lap("set aside")
    # A cluster that is set aside weighs nothing, so those that are kept have the first numbers.
    numbers = np.array([number_by_size(leaders, kept.weights)[leaders] for leaders in levels.leaders])
    heads = np.unique(levels.leaders[0][kept.weights > 0])
    heads = heads[np.argsort(numbers[0][heads])]
    centroids = kept.chief_records[heads, 0].tolist()
    result = _describe(kept, aligner, levels, dict(zip(identities, numbers, strict=True)), heads)
    result = replace(result, relatives=find_relatives(barcodes, aligner, levels, kept.weights))
    sizes = [cluster.size for cluster in result.clusters]
    representatives = centroid_records(kept, centroids, sizes)
    run.lap("describe")
    if taxonomy is not None:
        queries = {header.split()[0]: letters for header, letters in representatives}
        result = replace(result, taxonomy=predict(taxonomy, queries))
        run.lap("name")
    if truth:
        result = curate(result, truth, centroids, barcodes, aligner, config)
    elif not (samples or barcodes.protein or aligner.genomes.any()):
        result = suggest_threshold(result, aligner)
    run.lap("advise")
    members = list_members(kept, aligner, numbers[0], centroids, result.confidence) if run.out else None
    del aligner  # it holds most of the memory, and the model needs its own
    names = [cluster.suggested_name for cluster in result.clusters if truth]
    saved = heads if samples else np.flatnonzero(kept.weights)
    model = make_model(kept, saved, numbers, names, identities=identities, overlap=overlap, coverage=coverage)
    result = replace(result, model=model)
    if members is not None:
        advice = result.advice and result.advice._asdict()
        facts = ("comparisons", "share_of_pairs", "alignments", "scores", "suggested_identity")
        with run.saving(**{key: getattr(result, key) for key in facts}, advice=advice) as folder:
            result.write(folder)
            write_report(run, folder, otu_page, result)
            write_fasta(folder / CENTROIDS, representatives)
            write_uc(folder / "clusters.uc", kept, members, sizes)
            write_clstr(folder / "clusters.clstr", kept, members)
    return result


def _check_classifier(taxonomy: PathLike | Result | None, out: PathLike | None) -> str | None:
    """Refuse anything else before the work starts. Returns where it comes from."""
    if taxonomy is None:
        return None
    if isinstance(taxonomy, Result):
        model, source = taxonomy.model, f"the result of {taxonomy.command}"
    elif out is not None and Path(out).resolve() == Path(taxonomy).resolve():
        raise DataError(f"{out} holds the classifier; choose another --out")
    else:
        model, source = read_model(Path(taxonomy)), str(taxonomy)
    require(
        model and model.kind == "train", f"--taxonomy needs a classifier from `cgrjax train`, and {source} has none"
    )
    return source


def _describe(barcodes: Barcodes, aligner: Aligner, levels: Levels, numbers: dict[float, Ints], heads: Rows) -> Otus:
    """From each identity's cluster `numbers` [distinct], and the centroid of each of the finest clusters in turn."""
    answers = {identity: name_groups(barcodes.places, row) for identity, row in numbers.items()}
    spreads = [measure_spread(barcodes, aligner, row, heads) for row in numbers.values()]
    finest = max(numbers)
    distances = aligner.distances(np.arange(len(aligner)), levels.leaders[0])
    similarity = np.where(barcodes.places >= 0, 1 - distances[barcodes.places] / FAR, 0)
    return Otus(
        barcodes.ids,
        answers[finest],
        similarity,
        barcodes.notes,
        extra=level_columns(answers) | ({"sample": barcodes.samples} if barcodes.samples else {}),
        levels=answers,
        level_summaries=[
            Level(identity, len(spread.within), _median(spread.within), _median(spread.between))
            for identity, spread in zip(numbers, spreads, strict=True)
        ],
        clusters=_list_clusters(barcodes, numbers[finest], heads, similarity, spreads[0]),
        comparisons=levels.comparisons,
        share_of_pairs=min(levels.comparisons / max(len(aligner) * (len(aligner) - 1) // 2, 1), 1),
        alignments=levels.alignments,
        study=count_reads(barcodes, numbers[finest]) if barcodes.samples else None,
    )


def _list_clusters(barcodes: Barcodes, numbers: Ints, heads: Rows, similarity: Floats, spread: Spread) -> list[Otu]:
    usable = barcodes.places >= 0
    groups = numbers[barcodes.places[usable]] - 1
    sizes = np.zeros(len(heads), np.int64)
    np.add.at(sizes, groups, barcodes.sizes[usable])
    lowest = np.ones(len(heads))
    np.minimum.at(lowest, groups, similarity[usable].round(4))
    columns = {
        "cluster": range(1, len(heads) + 1),
        "size": sizes.tolist(),
        "sequences": np.bincount(groups).tolist(),
        "centroid": [barcodes.ids[record] for record in barcodes.chief_records[heads, 0].tolist()],
        "lowest_similarity": lowest.tolist(),
        "identity_within": as_cells(spread.within),
        "nearest_cluster": [number or None for number in spread.neighbours.tolist()],
        "identity_to_nearest": as_cells(spread.between),
    }
    return [Otu(**dict(zip(columns, cells, strict=True))) for cells in zip(*columns.values(), strict=True)]


def _median(shares: Floats) -> float | None:
    known = shares[np.isfinite(shares)]
    return round(float(np.median(known)), 4) if len(known) else None
