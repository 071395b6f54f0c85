"""`cgrjax crossval`: how well a classifier names sequences that it has not seen."""

from collections.abc import Sequence

import numpy as np

from cgrjax.api.references import References, check_groups, evaluate, find_copies, read_references
from cgrjax.arrays import Ints
from cgrjax.configs.classify import CLASSIFY_METHODS, DEFAULT_FOLDS, ClassifyMethod, Signature
from cgrjax.configs.common import DEFAULT_SEED, check_seed, choose_method
from cgrjax.errors import require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.text import write_assignments, write_tables
from cgrjax.methods.classify.answers import give_answers
from cgrjax.methods.classify.validation import cross_validate, draw_folds
from cgrjax.report.classify import classify_page
from cgrjax.report.page import write_report
from cgrjax.results.classify import Evaluation
from cgrjax.runtime import log
from cgrjax.scoring.classifiers import score_folds
from cgrjax.sequences import Sequences

MIN_IDENTITY = 0.8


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
    run.has_read(references.sequences.files, labels)
    copies = find_copies(references.codes, references.classes)
    splits = {"random": split(references, copies, folds, seed)}
    if identity is not None:
        splits["separated"] = split(references, copies, folds, seed, identity)
    result, *others = (_validate(references, copies, kind, numbers, config, seed) for kind, numbers in splits.items())
    for separated in others:
        result.scores[f"accuracy with folds apart at {identity:g}"] = separated.scores["accuracy"]
        for name in ("metrics", "folds"):
            result.tables[name] += separated.tables[name]
    run.lap("crossval")
    if run.out:
        with run.saving(scores=result.scores, copies=result.num_copies) as folder:
            write_assignments(folder, result)
            write_tables(folder, result.tables)
            write_report(run, folder, classify_page, result)
    return result


def split(references: References, copies: Ints, num_folds: int, seed: int, identity: float | None = None) -> Ints:
    """The fold of each reference."""
    groups = copies
    check_groups(copies, num_folds)
    if identity is not None:
        from cgrjax.methods.classify.homology import group_by_identity

        groups = group_by_identity(references.codes, identity, copies)
        what = f"groups of sequences at identity {identity:g}"
        log.info(f"There are {groups.max() + 1:,} {what}; the largest has {np.bincount(groups).max():,}.")
        check_groups(groups, num_folds, what)
    return draw_folds(references.codes, references.classes, num_folds, seed, groups)


def _validate(
    references: References, copies: Ints, kind: str, folds: Ints, config: ClassifyMethod, seed: int
) -> Evaluation:
    classes, taxonomy = references.classes, references.taxonomy
    verdicts, compared = cross_validate(references.codes, classes, copies, taxonomy.numbers(), folds, config, seed)
    answers = give_answers(verdicts, taxonomy, config)
    result = evaluate(references, answers, copies)
    compared = {config.name: np.array([answer.best if answer.rank == 0 else -1 for answer in answers]), **compared}
    result.tables["metrics"] = [
        {"folds": kind, "classifier": name, **score_folds(classes, said, folds)} for name, said in compared.items()
    ]
    result.tables["folds"] = [
        {"folds": kind, "sequence_id": references.sequences.ids[row], "fold": fold + 1, "answer": answer.name}
        for row, fold, answer in zip(references.rows, folds.tolist(), answers, strict=True)
    ]
    return result
