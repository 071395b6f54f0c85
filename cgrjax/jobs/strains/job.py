"""`cgrjax strains`: find the strains among close genomes, and say what defines them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.common import DEFAULT_SEED, check_seed, choose_method
from cgrjax.configs.strains import MAX_STRAINS, STRAIN_METHODS, Adaptive, Published, StrainMethod, Trees
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.model import Model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.jobs.strains import adaptive, tables
from cgrjax.jobs.strains.alignment import GAP, MISSING, Alignment, compare_pairs, decode_row, pack, read_rows
from cgrjax.jobs.strains.alleles import Alleles, Fit, Sample
from cgrjax.jobs.strains.model import Placement, Profiles, Screening, backbone, find_strays
from cgrjax.jobs.strains.mutations import Consensus, call_strains, list_mutations, number_columns
from cgrjax.jobs.strains.reference import Aligned, Reference, align_all, choose_reference, line_up, source_of
from cgrjax.jobs.strains.relatives import choose_representatives, relate_to_saved, relate_within
from cgrjax.jobs.strains.report import strains_page
from cgrjax.jobs.strains.result import NO_REFERENCE, Mutation, Placed, Strains
from cgrjax.maths.groups import number_by_size
from cgrjax.maths.trees import neighbour_joining, upgma
from cgrjax.report.page import write_report
from cgrjax.results import Assignments, Relatives, Table, name_groups
from cgrjax.runtime import cache_compilations, log
from cgrjax.scores import score_clusters
from cgrjax.sequences import Codes, Sequences


def strains(
    inputs: Inputs | Alignment | Sequences,
    num_clusters: int | None = None,
    *,
    method: str | StrainMethod = Adaptive.name,
    reference: PathLike | None = None,
    annotation: PathLike | None = None,
    trees: Trees | None = None,
    labels: LabelSource = None,
    metadata: MetadataSource = None,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    force: bool = False,
) -> Strains:
    """Find the strains among genomes, which may be aligned or not.

    Args:
        inputs: sequence files, or {id: letters}.
        num_clusters: how many strains to make; by default the data decide.
        method: a method's name, or its settings from `cgrjax.configs.strains`.
        reference: the genome to align to and name mutations against: a FASTA or GenBank file, or an input's id.
        annotation: the reference's genes as GFF3 or GenBank, to name amino acids. A GenBank reference brings its own.
        trees: how the trees are built.
        labels: a table or {id: label}. They only score the result.
        metadata: a table or {column: {id: value}}. It only colours and tabulates the report.
        seed: for the k-means of the published methods. The default method draws nothing at random.
        out: a folder for the tables, the trees and a model for `predict`.
        force: replace the results that `out` holds.

    >>> rows = {"a": "ACGTACGTAC", "b": "ACGTACGTAC", "c": "ACGTACGTAC", "d": "ATGTACGAAC", "e": "ATGTACGAAN"}
    >>> found = strains(rows, 2, reference="a")
    >>> found.answers, [change.mutation for change in found.mutations]
    (['1', '1', '1', '2', '2'], ['C2T', 'T8A'])
    """
    config = choose_method(method, STRAIN_METHODS)
    trees = trees or Trees()
    within = num_clusters is None or 0 < num_clusters <= MAX_STRAINS
    require(within, f"--clusters must be from 1 to {MAX_STRAINS}, not {num_clusters}")
    require(reference or not annotation, "--annotation needs --reference, the genome that it describes")
    check_seed(seed)
    settings: dict[str, Any] = {"num_clusters": num_clusters, "reference": reference, "annotation": annotation}
    run = Run("strains", out, force=force, method=config, **settings, trees=trees, seed=seed)
    rows = read_rows(inputs)
    given = choose_reference(rows, reference, annotation)
    truth = read_labels(labels, rows)
    run.read_metadata(metadata, rows.ids)
    used_files = [reference if given and given.source == "file" else None, annotation]
    run.has_read([*rows.files, *(Path(file) for file in used_files if file)], labels)

    usable = _choose_rows(line_up(rows, given))
    del rows  # unaligned sequences take more memory than their alignment
    run.lap("align")
    aligned, sample = usable.aligned, _sample(usable.aligned.alignment, usable.rows, usable.counts)
    fit = _fit(sample, num_clusters, config, seed)
    run.lap("cluster")

    consensus = call_strains(sample, fit.groups)
    profiles, placement = Profiles.fit(sample, fit.groups, fit.weights, consensus.codes, usable.backbone)
    answers = _Answers.of(aligned, usable.screening, usable.strays)
    answers.enter(sample.rows, placement)
    answers.place_parts(profiles, aligned, usable.screening)
    saved = choose_representatives(sample, fit.groups)
    relate_within(answers.relatives, sample, fit.groups, usable.backbone)
    answers.relate(np.setdiff1d(np.arange(len(aligned.alignment)), sample.rows), aligned.alignment, profiles, saved)
    result = _describe(answers.finish(aligned), aligned, sample, fit, consensus, trees)
    result = replace(result, model=_to_model(config, profiles, saved, aligned))
    run.lap("describe")
    if truth:
        result = replace(result, scores=score_clusters(truth, result.answers))
        run.lap("score")
    if run.out:
        naming = {"id": result.reference, "source": aligned.reference.source if aligned.reference else None}
        facts = {"named_against": naming, "aligned_here": len(aligned.moved), "min_entropy": fit.min_entropy}
        with run.saving(scores=result.scores, **facts) as folder:
            result.write(folder)
            write_report(run, folder, strains_page, result, truth)
    return result


def _to_model(config: StrainMethod, profiles: Profiles, saved: Alignment, aligned: Aligned) -> Model:
    """New genomes are aligned to the same reference as these were, or else to the commonest bases."""
    reference = aligned.reference
    if reference is None or not (aligned.moved or reference.source == "file"):
        reference = _backbone_as_reference(profiles)
    settings = {"method": config.name, "reference": reference.name, "representatives": saved.ids}
    return Model("strains", settings, profiles.to_arrays() | {"reference": reference.codes, "planes": saved.planes})


def _backbone_as_reference(profiles: Profiles) -> Reference:
    codes = np.where(profiles.backbone == MISSING, np.uint8(GAP), profiles.backbone)
    return Reference("the strains' consensus", codes, "model")


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    """Put new genomes, aligned or not, in saved strains. One that is unlike them all is "unassigned"."""
    require(not per_file, "--per-file does not apply to a model of strains: give each genome as one record")
    profiles = Profiles.from_arrays(model.arrays)
    rows = read_rows(inputs)
    if "reference" in model.arrays:
        aligned = line_up(rows, Reference(model.settings["reference"], model.arrays["reference"], "model"))
    elif isinstance(rows, Alignment) and rows.width == len(profiles.backbone):
        aligned = Aligned(rows, None)  # a model without a reference takes rows of its width as they are
    else:
        aligned = align_all(rows, _backbone_as_reference(profiles))
    alignment = aligned.alignment
    screening = Screening.of(alignment, profiles.backbone)
    answers = _Answers.of(aligned, screening)
    whole = np.flatnonzero(screening.whole)
    answers.enter(whole, profiles.place(alignment, whole), keep_far=False)
    answers.place_parts(profiles, aligned, screening)
    if "planes" in model.arrays:
        saved = Alignment(model.settings["representatives"], planes=model.arrays["planes"], width=alignment.width)
        answers.relate(np.arange(len(alignment)), alignment, profiles, saved)
    return answers.finish(aligned), rows.files


class _Usable(NamedTuple):
    aligned: Aligned
    rows: Ints
    """Those that strains are made from, in the order of their content."""
    counts: Any
    backbone: Codes
    screening: Screening
    strays: Ints


def _choose_rows(aligned: Aligned) -> _Usable:
    alignment = aligned.alignment
    order = alignment.content_order
    counts = alignment.count(order)
    typical = backbone(counts)
    screening = Screening.of(alignment, typical)
    rows = order[screening.whole[order]]
    if not len(rows):
        problem = "every row is mostly missing; if they are fragments, use `cgrjax cluster`"
        if aligned.reference and len(aligned.failures) == len(alignment):
            problem = f"no sequence aligns to {aligned.reference.name}; is that the right --reference?"
        raise DataError(source_of(alignment) + problem)
    strays = find_strays(alignment, rows[screening.unrelated[rows]], rows, typical)
    if 2 * len(strays) >= len(rows) and not aligned.moved:
        return _choose_rows(align_all(alignment, aligned.reference))  # too remote for shared words to show a shift
    if not aligned.moved and (ambiguous := counts[MISSING].sum()):
        log.info(f"Took {ambiguous:,} cells with N or another ambiguity code as missing.")
    rows = rows[~np.isin(rows, strays)]
    counts -= alignment.count(np.setdiff1d(order, rows))
    return _Usable(aligned, rows, counts, typical, screening, strays)


def _sample(alignment: Alignment, rows: Ints, counts: Any) -> Sample:
    alleles = Alleles.choose(counts)
    return Sample(alignment, rows, counts, alleles, alleles.states(alignment, rows))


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


class _Answers(NamedTuple):
    """For every row, while they are filled in."""

    groups: Ints
    confidence: Floats
    notes: list[str]
    relatives: Relatives

    @classmethod
    def of(cls, aligned: Aligned, screening: Screening, strays: Ints | None = None) -> "_Answers":
        """All unassigned, with a note for each row that is not whole or lines up with no other."""
        total = len(aligned.alignment)
        notes = [""] * total
        for row in np.flatnonzero(~screening.whole).tolist():
            notes[row] = aligned.failures.get(row) or f"mostly missing: {screening.extent(row)}"
        for row in [] if strays is None else strays.tolist():
            notes[row] = "lines up with no other row"
        return cls(np.full(total, -1), np.zeros(total), notes, Relatives.none(total))

    def enter(self, rows: Ints, placement: Placement, *, keep_far: bool = True) -> None:
        self.groups[rows] = placement.groups if keep_far else np.where(placement.far, -1, placement.groups)
        self.confidence[rows] = placement.confidence
        for row, note in zip(rows.tolist(), placement.notes, strict=True):
            self.notes[row] = note

    def place_parts(self, profiles: Profiles, aligned: Aligned, screening: Screening) -> None:
        """A part of a genome is too short to shape a strain, but may well tell which one it is from."""
        rows = np.array([row for row in aligned.well_read if 0 < screening.shares[row] < 0.5], np.intp)
        self.enter(rows, profiles.place(aligned.alignment, rows, partial=True), keep_far=False)
        for row in rows.tolist():
            self.add_note(row, f"partial: {screening.extent(row)}")

    def add_note(self, row: int, note: str) -> None:
        self.notes[row] = "; ".join(filter(None, [note, self.notes[row]]))

    def relate(self, rows: Ints, alignment: Alignment, profiles: Profiles, saved: Alignment) -> None:
        relate_to_saved(self.relatives, alignment, rows, saved, profiles.alleles, profiles.backbone)

    def finish(self, aligned: Aligned) -> Placed:
        names = name_groups(self.groups, np.arange(self.groups.max() + 1) + 1)
        alignment = aligned.alignment if aligned.moved else None
        ids = aligned.alignment.ids
        return Placed(ids, names, self.confidence, self.notes, relatives=self.relatives, alignment=alignment)


def _describe(
    placed: Placed, aligned: Aligned, sample: Sample, fit: Fit, consensus: Consensus, trees: Trees
) -> Strains:
    reference = aligned.reference.name if aligned.reference else NO_REFERENCE
    mutations = list_mutations(sample, fit.groups, consensus, aligned)
    names = [str(group + 1) for group in range(len(consensus.codes))]
    between = compare_pairs(pack(consensus.codes))[0]
    leaves = tables.choose_leaves(fit.groups, trees.leaves)
    ids = [sample.alignment.ids[row] for row in sample.rows[leaves]]
    distances = tables.row_distances(sample, sample.rows[leaves])
    build = upgma if trees.tree == "upgma" else neighbour_joining
    described = {
        "strains": tables.summary_table(np.bincount(fit.groups), mutations, reference),
        "mutations": Table(Mutation._fields, mutations),
        "distances": tables.square_table("cluster", names, between),
        "sequence_distances": tables.square_table("sequence_id", ids, distances.round().astype(int)),
        "columns": tables.columns_table(sample, fit, number_columns(aligned.reference, sample.alignment.width)),
        "elbow": tables.elbow_table(fit),
        "embedding": tables.embedding_table(sample, fit, leaves, distances),
        "sites": tables.sites_table(sample, fit, leaves),
    }
    if aligned.insertions:
        described["insertions"] = tables.insertions_table(aligned)
    return Strains(
        **vars(replace(placed, tables=described)),
        reference=reference,
        mutations=mutations,
        consensus=dict(zip(names, map(decode_row, consensus.codes), strict=True)),
        strain_tree=build(between),
        sequence_tree=build(distances),
        leaves=ids,
    )
