"""`cgrjax train`: fit a classifier to labelled references, and name new sequences with it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cgrjax.api.references import as_assignments, evaluate, find_copies, read_references
from cgrjax.configs.classify import CLASSIFY_METHODS, ClassifyMethod, Signature
from cgrjax.configs.common import DEFAULT_SEED, check_seed, choose_method
from cgrjax.errors import DataError
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource
from cgrjax.io.model import write_model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.io.text import write_assignments, write_tables
from cgrjax.maths.groups import count_subgroups
from cgrjax.methods.classify import pipeline
from cgrjax.methods.classify.answers import Answer, Taxonomy, give_answers
from cgrjax.report.classify import classify_page
from cgrjax.report.page import write_report
from cgrjax.results import UNASSIGNED, Assignments, Model
from cgrjax.results.classify import Evaluation
from cgrjax.sequences import Codes, Sequences, why_unusable

ALONE = "held out, and no other reference has its label, copies aside"


def train(
    inputs: Inputs | Sequences,
    labels: LabelSource,
    *,
    method: str | ClassifyMethod = Signature.name,
    lineage: Sequence[str] | None = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    force: bool = False,
) -> Evaluation:
    """Fit a classifier. Returns the answer for each reference when it is held out, and for each unlabelled input.

    Args:
        inputs: files, folders, or {id: letters}.
        labels: a table or {id: label}.
        method: a method's name, or its settings from `cgrjax.configs.classify`.
        lineage: the table's columns of higher ranks, lowest first; by default, those that are named after a rank.
        per_file: treat each file as one genome in several contigs.
        seed: the same seed gives the same result.
        out: a folder for the results and the model, which `predict` reads.
        force: replace the results that `out` holds.
    """
    config = choose_method(method, CLASSIFY_METHODS)
    check_seed(seed)
    run = Run("train", out, force=force, method=config, lineage=lineage, per_file=per_file, seed=seed)
    references = read_references(inputs, labels, lineage, per_file=per_file)
    sequences, taxonomy = references.sequences, references.taxonomy
    run.has_read(sequences.files, labels)
    classes = references.classes
    copies = find_copies(references.codes, classes)
    classifier, verdicts = pipeline.fit(references.codes, classes, copies, taxonomy.numbers(), config, seed)
    others = sorted(set(range(len(sequences))) - set(references.rows))
    named = _name(classifier, taxonomy, config, [sequences.codes[row] for row in others])
    for row, answer in zip(others, named, strict=True):
        references.answers[row] = answer
    held_out = give_answers(verdicts, taxonomy, config)
    for row in np.flatnonzero(count_subgroups(classes, copies)[classes] == 1).tolist():
        note = "; ".join(filter(None, [ALONE, held_out[row].note]))
        held_out[row] = held_out[row]._replace(note=note)
    result = evaluate(references, held_out, copies)
    run.lap("train")
    if run.out:
        settings = {"method": config.name, "config": asdict(config), **taxonomy._asdict()}
        with run.saving(scores=result.scores, copies=result.num_copies) as folder:
            write_model(folder, Model("train", settings, classifier.to_arrays()))
            write_assignments(folder, result)
            write_tables(folder, result.tables)
            write_report(run, folder, classify_page, result)
    return result


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    try:
        config = CLASSIFY_METHODS[model.settings["method"]](**model.settings["config"])
        taxonomy = Taxonomy(model.settings["ranks"], model.settings["lineages"])
        classifier = pipeline.Classifier.from_arrays(model.arrays, config)
    except (KeyError, TypeError) as error:
        raise DataError(f"the model is damaged, or from a newer cgrjax ({error})") from error
    sequences = read_sequences(inputs, per_file=per_file)
    return as_assignments(sequences.ids, _name(classifier, taxonomy, config, sequences.codes)), sequences.files


def _name(
    classifier: pipeline.Classifier, taxonomy: Taxonomy, config: ClassifyMethod, sequences: Sequence[Codes]
) -> list[Answer]:
    notes = list(map(why_unusable, sequences))
    usable = [codes for codes, note in zip(sequences, notes, strict=True) if not note]
    answers = iter(give_answers(classifier.judge(usable), taxonomy, config) if usable else ())
    return [Answer(UNASSIGNED, 0.0, note) if note else next(answers) for note in notes]
