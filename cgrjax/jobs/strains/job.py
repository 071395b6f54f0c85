"""`cgrjax strains`: find the strains in an alignment, and say what defines them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.configs.common import DEFAULT_SEED, check_seed, choose_method
from cgrjax.configs.strains import MAX_STRAINS, STRAIN_METHODS, Adaptive, Published, StrainMethod, Trees
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.ids import SequenceIds
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.model import Model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.text import to_newick
from cgrjax.jobs.strains import adaptive, tables
from cgrjax.jobs.strains.alignment import GAP, MISSING, Alignment, compare_pairs, decode_row, pack
from cgrjax.jobs.strains.alleles import Alleles, Fit, Sample
from cgrjax.jobs.strains.model import Placement, Profiles, backbone, find_strays, screen
from cgrjax.jobs.strains.mutations import Consensus, call_strains, common_ground, list_mutations
from cgrjax.jobs.strains.reading import NOT_ALIGNED, read_alignment
from cgrjax.jobs.strains.report import strains_page
from cgrjax.jobs.strains.result import Mutation, Strains
from cgrjax.maths.groups import number_by_size
from cgrjax.maths.trees import neighbour_joining, upgma
from cgrjax.report.page import write_report
from cgrjax.results import Assignments, Table, name_groups
from cgrjax.runtime import cache_compilations, log
from cgrjax.scores import score_clusters
from cgrjax.sequences import Codes


def strains(
    inputs: Inputs | Alignment,
    num_clusters: int | None = None,
    *,
    method: str | StrainMethod = Adaptive.name,
    reference: str | None = None,
    trees: Trees | None = None,
    labels: LabelSource = None,
    seed: int = DEFAULT_SEED,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Strains:
    """Find the strains in a multiple alignment.

    Args:
        inputs: an alignment's files, or {id: letters}.
        num_clusters: how many strains to make; by default the data decide.
        method: a method's name, or its settings from `cgrjax.configs.strains`.
        reference: the id of the row that mutations are named and numbered by.
        trees: how the trees are built.
        labels: a table or {id: label}. They only score the result.
        seed: for the k-means of the published methods. The default method draws nothing at random.
        metadata: a table or {column: {id: value}}. It only colours and tabulates the report.
        out: a folder for the tables, the trees and a model for `predict`.
        force: replace the results that `out` holds.

    >>> rows = {"a": "ACGTACGTAC", "b": "ACGTACGTAC", "c": "ACGTACGTAC", "d": "ATGTACGAAC", "e": "ATGTACGAAN"}
    >>> found = strains(rows, 2, reference="a")
    >>> found.answers, [change.mutation for change in found.mutations]
    (['1', '1', '1', '2', '2'], ['C2T', 'T8A'])
    """
    config, trees = choose_method(method, STRAIN_METHODS), trees or Trees()
    within = num_clusters is None or 0 < num_clusters <= MAX_STRAINS
    require(within, f"--clusters must be from 1 to {MAX_STRAINS}, not {num_clusters}")
    check_seed(seed)
    settings: dict[str, Any] = {"num_clusters": num_clusters, "reference": reference, "trees": trees, "seed": seed}
    run = Run("strains", out, force=force, method=config, **settings)
    alignment = read_alignment(inputs)
    reference = reference and (SequenceIds(alignment.ids).find(reference) or reference)
    if reference is not None and reference not in alignment.ids:
        raise DataError(f"{_source(alignment)}no row has the id {reference!r}; the first is {alignment.ids[0]!r}")
    truth = read_labels(labels, alignment)
    run.read_metadata(metadata, alignment.ids)
    run.has_read(alignment.files, labels)
    sample, typical, notes = _choose_rows(alignment)
    fit = _fit(sample, num_clusters, config, seed)
    run.lap("cluster")
    consensus = call_strains(sample, fit.groups)
    profiles, placed = Profiles.fit(sample, fit.groups, fit.weights, consensus.codes, typical)
    result = _describe(_assign(alignment, sample.rows, placed, notes), sample, fit, consensus, reference, trees)
    result = replace(result, model=Model("strains", {"method": config.name}, profiles.to_arrays()))
    run.lap("describe")
    if truth:
        result = replace(result, scores=score_clusters(truth, result.answers))
        run.lap("score")
    if run.out:
        with run.saving(scores=result.scores, min_entropy=fit.min_entropy) as folder:
            result.write(folder)
            write_report(run, folder, strains_page, result, truth)
    return result


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    """Put new rows of the same alignment in saved strains. One that is unlike them all is "unassigned"."""
    require(not per_file, "--per-file does not apply to the rows of an alignment")
    profiles = Profiles.from_arrays(model.arrays)
    alignment = read_alignment(inputs, width=len(profiles.backbone))
    notes, _ = screen(alignment, profiles.backbone)
    rows = np.flatnonzero([not note for note in notes])
    placed = profiles.place(alignment, rows)
    placed.groups[placed.far] = -1
    return _assign(alignment, rows, placed, notes), alignment.files


def _choose_rows(alignment: Alignment) -> tuple[Sample, Codes, list[str]]:
    """The usable rows, the backbone that they were measured against, and the notes for the other rows."""
    order = alignment.content_order()
    counts = alignment.count(order)
    if ambiguous := counts[MISSING].sum():
        log.info(f"Took {ambiguous:,} cells with N or another ambiguity code as missing.")
    typical = backbone(counts)
    notes, unrelated = screen(alignment, typical)
    usable = np.array([not note for note in notes])
    rows = order[usable[order]]
    if not len(rows):
        raise DataError(f"{_source(alignment)}every row is mostly missing; if they are fragments, use `cgrjax cluster`")
    strays = find_strays(alignment, rows[unrelated[rows]], rows, typical)
    if 2 * len(strays) >= len(rows):
        raise DataError(f"{_source(alignment)}the rows have one length, but their bases do not line up; {NOT_ALIGNED}")
    for row in strays:
        usable[row], notes[row] = False, "lines up with no other row"
    counts -= alignment.count(np.flatnonzero(~usable))
    rows, alleles = order[usable[order]], Alleles.choose(counts)
    return Sample(alignment, rows, counts, alleles, alleles.states(alignment, rows)), typical, notes


def _fit(sample: Sample, num_clusters: int | None, config: StrainMethod, seed: int) -> Fit:
    """The method's answer, with group 0 the largest."""
    if isinstance(config, Published):
        from cgrjax.jobs.strains import published  # only these need JAX

        cache_compilations()
        fit = published.fit(sample, num_clusters, config, seed)
    else:
        assert isinstance(config, Adaptive)
        fit = adaptive.fit(sample, num_clusters, config)
    return fit._replace(groups=number_by_size(fit.groups)[fit.groups] - 1)


def _assign(alignment: Alignment, rows: Ints, placed: Placement, notes: list[str]) -> Assignments:
    groups, confidence = np.full(len(alignment), -1), np.zeros(len(alignment))
    groups[rows], confidence[rows] = placed.groups, placed.confidence
    for row, note in zip(rows.tolist(), placed.notes, strict=True):
        notes[row] = note
    return Assignments(alignment.ids, name_groups(groups, np.arange(groups.max() + 1) + 1), confidence, notes)


def _describe(
    assignments: Assignments, sample: Sample, fit: Fit, consensus: Consensus, reference: str | None, trees: Trees
) -> Strains:
    alignment, columns = sample.alignment, np.arange(sample.alignment.width)
    if reference is None:
        baseline, positions = common_ground(consensus.codes), columns + 1
    else:
        baseline = alignment.codes(np.array([alignment.ids.index(reference)]), columns)[0]
        positions = np.cumsum(baseline != GAP)
    mutations = list_mutations(sample, fit.groups, consensus, baseline, positions)
    names, between = [str(group + 1) for group in range(len(consensus.codes))], compare_pairs(pack(consensus.codes))[0]
    leaves = tables.choose_leaves(fit.groups, trees.leaves)
    ids, distances = (
        [alignment.ids[row] for row in sample.rows[leaves]],
        tables.row_distances(sample, sample.rows[leaves]),
    )
    build = upgma if trees.tree == "upgma" else neighbour_joining
    return Strains(
        assignments.ids,
        assignments.answers,
        assignments.confidence,
        assignments.notes,
        mutations=mutations,
        consensus=dict(zip(names, map(decode_row, consensus.codes), strict=True)),
        trees={"strains": to_newick(build(between), names), "sequences": to_newick(build(distances), ids)},
        tables={
            "strains": tables.summary_table(np.bincount(fit.groups), mutations),
            "mutations": Table(Mutation._fields, mutations),
            "distances": tables.square_table("cluster", names, between),
            "sequence_distances": tables.square_table("sequence_id", ids, distances.round().astype(int)),
            "columns": tables.columns_table(sample, fit, positions),
            "elbow": tables.elbow_table(fit),
            "embedding": tables.embedding_table(sample, fit, leaves, distances),
            "sites": tables.sites_table(sample, fit, leaves),
        },
    )


def _source(alignment: Alignment) -> str:
    return f"{alignment.files[0]}: " if alignment.files else ""
