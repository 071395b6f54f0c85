"""`cgrjax strains`: find the strains among close genomes, and say what defines them."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.mosaics import Mosaic
from cgrjax.arrays import Ints
from cgrjax.configs.common import DEFAULT_SEED, check_seed, choose_method
from cgrjax.configs.strains import MAX_STRAINS, STRAIN_METHODS, Adaptive, Published, StrainMethod, Trees
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.jobs.strains import adaptive, tables
from cgrjax.jobs.strains.alignment import MISSING, Alignment, compare_pairs, decode_row, pack, read_rows
from cgrjax.jobs.strains.alleles import Alleles, Fit, Sample
from cgrjax.jobs.strains.mutations import Consensus, call_strains, list_mutations, number_columns
from cgrjax.jobs.strains.placing import Answers, SavedStrains, backbone_as_reference
from cgrjax.jobs.strains.profiles import Profiles, Screening, backbone, find_strays
from cgrjax.jobs.strains.recombinants import Parents
from cgrjax.jobs.strains.reference import NOT_ALIGNING, Aligned, align_all, choose_reference, line_up, source_of
from cgrjax.jobs.strains.relatives import choose_representatives, relate_within
from cgrjax.jobs.strains.report import strains_page
from cgrjax.jobs.strains.result import NO_REFERENCE, Mutation, Placed, Strains
from cgrjax.jobs.strains.splits import MIN_ROWS
from cgrjax.maths.groups import number_by_size
from cgrjax.maths.trees import neighbour_joining, upgma
from cgrjax.report.page import write_report
from cgrjax.results import Table
from cgrjax.runtime import cache_compilations, log
from cgrjax.scores import score_clusters
from cgrjax.sequences import Codes, Sequences

MAX_ROUNDS = 4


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
    aligned = usable.aligned
    del rows  # unaligned sequences take more memory than their alignment
    run.lap("align")
    found = _fit_without_recombinants(usable, num_clusters, config, seed)
    run.lap("cluster")
    placed, saved = _answer(usable, found)
    result = replace(_describe(placed, aligned, found, trees), model=saved.to_model(config.name))
    run.lap("describe")
    if truth:
        result = replace(result, scores=score_clusters(truth, result.answers))
        run.lap("score")
    if run.out:
        naming = {"id": result.reference, "source": aligned.reference.source if aligned.reference else None}
        facts = {"named_against": naming, "aligned_here": len(aligned.moved), "min_entropy": found.fit.min_entropy}
        with run.saving(scores=result.scores, **facts) as folder:
            result.write(folder)
            write_report(run, folder, strains_page, result, truth)
    return result


class _Usable(NamedTuple):
    aligned: Aligned
    rows: Ints
    """Those that are whole and line up with others, in the order of their content."""
    counts: NDArray[np.int32]
    """[6, columns], of those rows."""
    backbone: Codes
    screening: Screening
    strays: Ints

    def sample(self, without: Ints) -> Sample:
        alignment = self.aligned.alignment
        rows = self.rows[~np.isin(self.rows, without)]
        counts = self.counts - alignment.count(without)
        alleles = Alleles.choose(counts)
        return Sample(alignment, rows, counts, alleles, alleles.states(alignment, rows))


class _Found(NamedTuple):
    sample: Sample
    fit: Fit
    consensus: Consensus
    parents: Parents
    recombinants: dict[int, Mosaic]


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
    if remote := sum(note.startswith(NOT_ALIGNING) for note in aligned.failures.values()):
        log.warning(f"{remote:,} of the sequences are too remote to align; `cgrjax cluster` needs no alignment.")
    rows = rows[~np.isin(rows, strays)]
    counts -= alignment.count(np.setdiff1d(order, rows))
    return _Usable(aligned, rows, counts, typical, screening, strays)


def _fit_without_recombinants(usable: _Usable, num_clusters: int | None, config: StrainMethod, seed: int) -> _Found:
    """Recombinants draw their parents' strains together, or use up clusters. So they are taken out, round by round.

    A lineage of them that was given a strain of its own keeps it. The published methods take one round.
    """
    alignment = usable.aligned.alignment
    positions = number_columns(usable.aligned.reference, alignment.width)
    left_out = np.zeros(0, np.intp)
    for number in range(1 if isinstance(config, Published) else MAX_ROUNDS):
        sample = usable.sample(left_out)
        try:
            fit = _fit(sample, num_clusters, config, seed)
        except DataError:
            if not number:
                raise
            break  # without them, too few rows are distinct for the count
        consensus = call_strains(sample, fit.groups)
        parents = Parents.of(consensus, positions)
        found = _Found(sample, fit, consensus, parents, parents.find_recombinants(alignment, usable.rows))
        lineages = np.setdiff1d(np.flatnonzero(np.bincount(fit.groups) >= MIN_ROWS), parents.strains)
        staying = sample.rows[np.isin(fit.groups, lineages)]
        left_out = np.setdiff1d(np.array(list(found.recombinants), np.intp), staying)
        if not np.isin(left_out, sample.rows).any() or len(left_out) == len(usable.rows):
            break
    return found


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


def _answer(usable: _Usable, found: _Found) -> tuple[Placed, SavedStrains]:
    """The rows that the strains were made from keep theirs. The others are placed as new ones would be."""
    aligned, sample, groups = usable.aligned, found.sample, found.fit.groups
    profiles, placement = Profiles.fit(sample, groups, found.fit.weights, found.consensus.codes, usable.backbone)
    reference = aligned.reference
    if reference is None or not (aligned.moved or reference.source == "file"):
        reference = backbone_as_reference(usable.backbone)
    saved = SavedStrains(profiles, reference, found.parents, choose_representatives(sample, groups))

    answers = Answers(aligned, usable.screening)
    answers.place(saved, np.setdiff1d(np.arange(len(aligned.alignment)), np.append(sample.rows, usable.strays)))
    answers.enter(sample.rows, placement, keep_far=True)
    answers.mark_recombinants(found.recombinants, found.parents)
    relate_within(answers.relatives, sample, groups, usable.backbone)
    for row in usable.strays.tolist():
        answers.notes[row] = "lines up with no other row"
    return answers.finish(), saved


def _describe(placed: Placed, aligned: Aligned, found: _Found, trees: Trees) -> Strains:
    sample, fit, consensus = found.sample, found.fit, found.consensus
    sizes = Counter(placed.answers)
    reference = aligned.reference.name if aligned.reference else NO_REFERENCE
    mutations = list_mutations(sample, fit.groups, consensus, aligned)
    names = [str(group + 1) for group in range(len(consensus.codes))]
    between = compare_pairs(pack(consensus.codes))[0]
    leaves = tables.choose_leaves(fit.groups, trees.leaves)
    ids = [sample.alignment.ids[row] for row in sample.rows[leaves]]
    distances = tables.row_distances(sample, sample.rows[leaves])
    build = upgma if trees.tree == "upgma" else neighbour_joining
    described = {
        "strains": tables.summary_table([sizes[name] for name in names], mutations, reference),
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
