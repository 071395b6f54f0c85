"""`cgrjax otu`: cluster barcodes or reads at identity thresholds."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cgrjax.align.distances import FAR, Aligner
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
from cgrjax.io.barcodes import MAX_BASES, Barcodes, read_barcodes
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_lineages
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.model import read_model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.text import write_fasta
from cgrjax.jobs.otu.curation import curate, suggest_threshold
from cgrjax.jobs.otu.formats import centroid_records, list_members, write_clstr, write_uc
from cgrjax.jobs.otu.methods import fit
from cgrjax.jobs.otu.model import make_model
from cgrjax.jobs.otu.report import otu_page
from cgrjax.jobs.otu.result import Otu, Otus, level_columns
from cgrjax.jobs.otu.study import count_reads, set_aside
from cgrjax.jobs.predict import predict
from cgrjax.maths.groups import number_by_size
from cgrjax.report.page import write_report
from cgrjax.results import Result, name_groups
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
    overlap: float = DEFAULT_OVERLAP,
    molecule: Molecule = "auto",
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Otus:
    """Cluster barcodes or reads at one identity threshold or several.

    Args:
        inputs: files, folders, or {id: letters}; DNA or protein. `;size=N` in an id gives its abundance.
        identity: a threshold such as 0.97. Several give nested levels, and the highest fills `answers`.
        method: a name, or settings from `cgrjax.configs.otu`; by default "average", or "abundance" for `samples`.
        samples: the input is reads. Each file is a sample, unless headers have `;sample=NAME`.
        min_size: set aside clusters with fewer reads; by default 2 for `samples`, and otherwise 1.
        keep_chimeras: do not look for chimeras among the reads of `samples`.
        taxonomy: the result of `train`, or its folder. It names the clusters.
        labels: a table or {id: name}. They change no cluster, but bring suggested names and the best threshold.
        overlap: the share of the longer sequence that an alignment must span to count in full.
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
    settings = {"samples": samples, "min_size": min_size, "keep_chimeras": keep_chimeras}
    settings |= {"overlap": overlap, "molecule": molecule, "taxonomy": _check_classifier(taxonomy, out)}
    run = Run("otu", out, force=force, method=config, identity=identities, **settings)
    barcodes = read_barcodes(inputs, molecule, samples=samples)
    lowest = LOWEST_IDENTITY["protein" if barcodes.protein else "dna"]
    require(identities[-1] >= lowest, f"--identity must be at least {lowest} for these sequences")
    require(not (barcodes.protein and taxonomy is not None), "--taxonomy needs DNA, and these are proteins")
    if not barcodes.distinct:
        raise DataError(f"no sequence can be clustered; the first, {barcodes.ids[0]!r}, is noted: {barcodes.notes[0]}")
    truth = read_lineages(labels, barcodes)
    run.read_metadata(metadata, dict.fromkeys(barcodes.samples) or barcodes.ids)
    run.has_read(barcodes.files, labels)
    run.refuse_replacing_inputs([CENTROIDS])

    aligner = Aligner(barcodes.distinct, protein=barcodes.protein, overlap=overlap)
    levels = fit(aligner, identities, config, barcodes)
    leaders = levels.leaders[0]
    run.lap("cluster")
    records = _choose_records(barcodes, leaders)
    chimeras = samples and not keep_chimeras and not barcodes.protein
    kept = set_aside(barcodes, leaders, records, min_size, chimeras=chimeras)
    run.lap("set aside")

    # A cluster that is set aside weighs nothing, so those that are kept have the first numbers.
    numbers = np.array([number_by_size(level, kept.weights)[level] for level in levels.leaders])
    answers = {level: name_groups(kept.places, row) for level, row in zip(identities, numbers, strict=True)}
    distances = aligner.distances(np.arange(len(aligner)), leaders)
    similarity = np.where(kept.places >= 0, 1 - distances[kept.places] / FAR, 0)
    heads = np.unique(leaders[kept.weights > 0])
    centroids = records[heads[np.argsort(numbers[0][heads])]].tolist()
    result = Otus(
        kept.ids,
        answers[identities[0]],
        similarity,
        kept.notes,
        extra=level_columns(answers) | ({"sample": kept.samples} if samples else {}),
        levels=answers,
        clusters=_describe(kept, numbers[0], centroids, similarity),
        comparisons=levels.comparisons,
        share_of_pairs=levels.comparisons / max(len(aligner) * (len(aligner) - 1) // 2, 1),
        alignments=levels.alignments,
        study=count_reads(kept, numbers[0]) if samples else None,
    )
    sizes = [cluster.size for cluster in result.clusters]
    representatives = centroid_records(kept, centroids, sizes)
    run.lap("describe")
    if taxonomy is not None:
        queries = {header.split()[0]: letters for header, letters in representatives}
        result = replace(result, taxonomy=predict(taxonomy, queries))
        run.lap("name")
    if truth:
        result = curate(result, truth, centroids, barcodes, aligner, config)
    elif not (samples or barcodes.protein) and aligner.lengths.max() <= MAX_BASES:
        result = suggest_threshold(result, aligner)
    run.lap("advise")
    names = [cluster.suggested_name for cluster in result.clusters if truth]
    saved = kept.places[centroids] if samples else np.flatnonzero(kept.weights)
    result = replace(result, model=make_model(kept, saved, identities, overlap, numbers, names))
    if run.out:
        advice = result.advice and result.advice._asdict()
        work = {key: getattr(result, key) for key in ("comparisons", "share_of_pairs", "alignments")}
        with run.saving(**work, scores=result.scores, advice=advice) as folder:
            result.write(folder)
            write_report(run, folder, otu_page, result)
            members = list_members(kept, aligner, numbers[0], centroids, similarity)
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


def _choose_records(barcodes: Barcodes, leaders: Ints) -> Ints:
    """[distinct]: for each leader its most abundant copy, and the first id by alphabet on a tie; for others -1."""
    copies = np.flatnonzero((barcodes.places >= 0) & (leaders[barcodes.places] == barcodes.places)).tolist()
    sizes = barcodes.sizes.tolist()
    copies.sort(key=lambda record: (-sizes[record], barcodes.ids[record]))
    rows, firsts = np.unique(barcodes.places[copies], return_index=True)
    records = np.full(len(leaders), -1)
    records[rows] = np.array(copies)[firsts]
    return records


def _describe(barcodes: Barcodes, numbers: Ints, centroids: list[int], similarity: Floats) -> list[Otu]:
    usable = barcodes.places >= 0
    groups = numbers[barcodes.places[usable]] - 1
    sizes = np.zeros(len(centroids), np.int64)
    np.add.at(sizes, groups, barcodes.sizes[usable])
    lowest = np.ones(len(centroids))
    np.minimum.at(lowest, groups, similarity[usable].round(4))
    columns = sizes.tolist(), np.bincount(groups).tolist(), [barcodes.ids[c] for c in centroids], lowest.tolist()
    return list(map(Otu, range(1, len(centroids) + 1), *columns))
