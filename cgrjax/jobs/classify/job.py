"""`cgrjax train` and `cgrjax crossval`: fit a classifier to labelled references, test it, and name new sequences."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.configs.classify import CLASSIFY_METHODS, DEFAULT_FOLDS, ClassifyMethod, Signature
from cgrjax.configs.common import DEFAULT_SEED, check_seed, choose_method
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.model import Model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.classify.answers import Answers, Taxonomy, as_assignments, give_answers, lineage_tables, name_answers
from cgrjax.jobs.classify.confidence import Verdicts
from cgrjax.jobs.classify.model import Classifier, are_markers, fit
from cgrjax.jobs.classify.references import (
    NO_LABEL,
    References,
    check_groups,
    count_copies,
    find_copies,
    read_references,
)
from cgrjax.jobs.classify.relatives import ReferenceSet
from cgrjax.jobs.classify.report import classify_page
from cgrjax.jobs.classify.result import Evaluation, answered_classes, score_answers, score_folds
from cgrjax.jobs.classify.validation import cross_validate, draw_folds
from cgrjax.maths.groups import count_subgroups
from cgrjax.report.page import write_report
from cgrjax.results import Assignments, Relatives, Table
from cgrjax.runtime import log
from cgrjax.sequences import Sequences, why_unusable

ALONE = "held out, and no other reference has its label, copies aside"
MIN_IDENTITY = 0.8


def train(
    inputs: Inputs | Sequences,
    labels: LabelSource,
    *,
    method: str | ClassifyMethod = Signature.name,
    lineage: Sequence[str] | None = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Evaluation:
    """Fit a classifier. Returns the answer for each reference when it is held out, and for each unlabelled input.

    Args:
        inputs: files, folders, or {id: letters}.
        labels: a table, a list, {id: label}, or `Labels(labels_from="header")`. A label may be a whole lineage.
        method: a method's name, or its settings from `cgrjax.configs.classify`.
        lineage: the table's columns of higher ranks, lowest first; by default, those that are named after a rank.
        per_file: treat each file as one genome in several contigs.
        seed: the same seed gives the same result.
        metadata: a table or {column: {id: value}}. It only colours and tabulates the report.
        out: a folder for the results and the model, which `predict` reads.
        force: replace the results that `out` holds.
    """
    config = choose_method(method, CLASSIFY_METHODS)
    check_seed(seed)
    run = Run("train", out, force=force, method=config, lineage=lineage, per_file=per_file, seed=seed)
    references = read_references(inputs, labels, lineage, per_file=per_file)
    sequences = references.sequences
    taxonomy = references.taxonomy
    run.read_metadata(metadata, sequences.ids)
    run.has_read(sequences.files, labels)
    classes = references.classes
    copies = find_copies(references.codes, classes)
    classifier, held_out, kept = fit(references.codes, classes, copies, taxonomy.taxa, config, seed)
    unlabelled = [row for row, note in enumerate(references.notes) if note == NO_LABEL]
    verdicts = Verdicts.join([held_out, classifier.judge([sequences.codes[row] for row in unlabelled])])
    known = _collect(references, kept, markers="bases" in classifier.library.arrays)
    settings = {"method": config.name, "config": asdict(config), "ranks": taxonomy.ranks, "lineages": taxonomy.lineages}
    model = Model("train", settings | {"references": known.ids}, classifier.to_arrays() | known.to_arrays())
    del classifier  # its index is the largest thing in memory

    notes = ["" if note == NO_LABEL else note for note in references.notes]
    for place in np.flatnonzero(count_subgroups(classes, copies)[classes] == 1).tolist():
        notes[references.rows[place]] = ALONE
    assignments = _assign(sequences, notes, references.rows + unlabelled, verdicts, known, taxonomy, config)[0]
    result = replace(_evaluate(assignments, give_answers(held_out, taxonomy, config), references, copies), model=model)
    run.lap("train")
    if run.out:
        with run.saving(scores=result.scores, copies=result.num_copies) as folder:
            result.write(folder)
            write_report(run, folder, classify_page, result, references)
    return result


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    try:
        config = CLASSIFY_METHODS[model.settings["method"]](**model.settings["config"])
        taxonomy = Taxonomy(model.settings["ranks"], model.settings["lineages"])
        classifier = Classifier.from_arrays(model.arrays, config)
    except (KeyError, TypeError) as error:
        raise DataError(f"the model is damaged, or from a newer cgrjax ({error})") from error
    sequences = read_sequences(inputs, per_file=per_file)
    notes = list(map(why_unusable, sequences.codes))
    rows = [row for row, note in enumerate(notes) if not note]
    queries = [sequences.codes[row] for row in rows]
    verdicts = classifier.judge(queries)
    known = ReferenceSet.of_model(model)
    if known:
        mosaics = known.find_mosaics(queries, verdicts)
        verdicts = known.lower_confidence(verdicts, mosaics, taxonomy.taxa)
        for query, mosaic in mosaics.items():
            names = {own: f"{known.ids[own]} in {taxonomy.labels[known.classes[own]]}" for own in mosaic.parents}
            notes[rows[query]] = mosaic.note(names)
    result, answers = _assign(sequences, notes, rows, verdicts, known, taxonomy, config)
    return replace(result, tables=lineage_tables(sequences.ids, rows, answers, taxonomy)), sequences.files


def _collect(references: References, rows: Ints, *, markers: bool) -> ReferenceSet:
    ids = [references.sequences.ids[references.rows[row]] for row in rows.tolist()]
    codes = [references.codes[row] for row in rows.tolist()]
    return ReferenceSet(ids, codes, references.classes[rows], markers, np.ones(len(rows)))


def _assign(
    sequences: Sequences,
    notes: list[str],
    rows: list[int],
    verdicts: Verdicts,
    known: ReferenceSet | None,
    taxonomy: Taxonomy,
    config: ClassifyMethod,
) -> tuple[Assignments, Answers]:
    """A row for every input, from the verdicts on some `rows`; and the answers for those."""
    answers = give_answers(verdicts, taxonomy, config)
    nearest = np.full(len(sequences), -1)
    nearest[rows] = verdicts.relatives[:, 0]
    relatives = known.nearest(sequences.codes, nearest) if known else Relatives.none(len(sequences))
    result = as_assignments(sequences.ids, notes, rows, answers, taxonomy, config.certain)
    return replace(result, relatives=relatives), answers


def _evaluate(assignments: Assignments, held_out: Answers, references: References, copies: Ints) -> Evaluation:
    scores, tables = score_answers(held_out, references.classes, references.taxonomy)
    return replace(Evaluation(**vars(assignments)), scores=scores, tables=tables, num_copies=count_copies(copies))


def crossval(
    inputs: Inputs | Sequences,
    labels: LabelSource,
    *,
    method: str | ClassifyMethod = Signature.name,
    folds: int = DEFAULT_FOLDS,
    identity: float | None = None,
    lineage: Sequence[str] | None = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Evaluation:
    """Cross-validate a classifier in random folds that keep near copies together.

    `specgmm` and `mldsp` also compare the paper's six classifiers.
    With `identity`, it is done a second time, in folds that keep together all sequences so alike; the scores and
    `tables["metrics"]` then hold both. The other arguments are those of `train`.
    """
    config = choose_method(method, CLASSIFY_METHODS)
    check_seed(seed)
    require(folds >= 2, f"--folds must be at least 2, not {folds}")
    if identity is not None:
        hint = f"; say {identity / 100:g}" if 1 < identity <= 100 else ""
        require(MIN_IDENTITY <= identity <= 1, f"--identity is a share from {MIN_IDENTITY} to 1{hint}")
    settings = {"folds": folds, "identity": identity, "lineage": lineage, "per_file": per_file, "seed": seed}
    run = Run("crossval", out, force=force, method=config, **settings)
    references = read_references(inputs, labels, lineage, per_file=per_file)
    run.read_metadata(metadata, references.sequences.ids)
    run.has_read(references.sequences.files, labels)
    copies = find_copies(references.codes, references.classes)
    splits = {"random": split(references, copies, folds, seed)}
    if identity is not None:
        splits["separated"] = split(references, copies, folds, seed, identity)
    result, *others = (_validate(references, copies, kind, numbers, config, seed) for kind, numbers in splits.items())
    for separated in others:
        result.scores[f"accuracy with folds apart at {identity:g}"] = separated.scores["accuracy"]
        for name in ("metrics", "folds"):
            table = result.tables[name]
            result.tables[name] = Table(table.header, [*table.rows, *separated.tables[name].rows])
    run.lap("crossval")
    if run.out:
        with run.saving(scores=result.scores, copies=result.num_copies) as folder:
            result.write(folder)
            write_report(run, folder, classify_page, result, references)
    return result


def split(references: References, copies: Ints, num_folds: int, seed: int, identity: float | None = None) -> Ints:
    """The fold of each reference."""
    groups = copies
    check_groups(copies, num_folds)
    if identity is not None:
        from cgrjax.jobs.classify.copies import group_by_identity

        groups = group_by_identity(references.codes, identity, copies)
        what = f"groups of sequences at identity {identity:g}"
        log.info(f"There are {groups.max() + 1:,} {what}; the largest has {np.bincount(groups).max():,}.")
        check_groups(groups, num_folds, what)
    return draw_folds(references.codes, references.classes, num_folds, seed, groups)


def _validate(
    references: References, copies: Ints, kind: str, folds: Ints, config: ClassifyMethod, seed: int
) -> Evaluation:
    classes = references.classes
    taxonomy = references.taxonomy
    verdicts, compared = cross_validate(references.codes, classes, copies, taxonomy.taxa, folds, config, seed)
    sequences = references.sequences
    known = _collect(references, np.arange(len(classes)), markers=are_markers(references.codes))
    assignments, answers = _assign(sequences, references.notes, references.rows, verdicts, known, taxonomy, config)
    result = _evaluate(assignments, answers, references, copies)
    compared = {config.name: answered_classes(answers, classes, taxonomy), **compared}
    result.tables["metrics"] = Table.of(
        {"folds": kind, "classifier": name, **score_folds(classes, said, folds)} for name, said in compared.items()
    ).rounded()
    result.tables["folds"] = Table.of(
        {"folds": kind, "sequence_id": sequences.ids[row], "fold": fold + 1, "answer": name}
        for row, fold, name in zip(references.rows, folds.tolist(), name_answers(answers, taxonomy), strict=True)
    )
    return result
