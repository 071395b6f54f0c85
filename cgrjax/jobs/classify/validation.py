"""Cross-validation. Features, classifier and calibration are all fitted inside each fold."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from cgrjax.arrays import Arrays, Ints
from cgrjax.configs.classify import CLASSIFIER_NAMES, ClassifierName, ClassifyMethod, MlDsp, Signature, SpecGmm
from cgrjax.jobs.classify.confidence import Verdicts
from cgrjax.jobs.classify.learners import recipe_of
from cgrjax.jobs.classify.model import content_keys, fit, fit_library
from cgrjax.maths.classifiers import class_scores, fit_classifier
from cgrjax.maths.groups import make_folds
from cgrjax.runtime import progress
from cgrjax.sequences import Codes


def draw_folds(
    sequences: Sequence[Codes], classes: Ints, num_folds: int, seed: int, groups: Ints | None = None
) -> Ints:
    """Random folds [n], even in each class. They depend on the seed and not on the order of the sequences."""
    order = np.argsort(content_keys(sequences, classes, seed), kind="stable")
    if groups is not None:
        _, first, places = np.unique(groups[order], return_index=True, return_inverse=True)
        groups = first[places]
    return make_folds(classes[order], num_folds, groups)[np.argsort(order)]


def cross_validate(
    sequences: Sequence[Codes], classes: Ints, copies: Ints, taxa: Ints, folds: Ints, config: ClassifyMethod, seed: int
) -> tuple[Verdicts, dict[str, Ints]]:
    """Each sequence's verdict from the other folds; and on Fourier features, the six classifiers' answers [n]."""
    parts, compared = [], []
    for fold in progress("Folds", np.unique(folds), unit=" folds"):
        train = list(compress(sequences, folds != fold))
        test = list(compress(sequences, folds == fold))
        known, own_classes = np.unique(classes[folds != fold], return_inverse=True)
        classifier, _, kept = fit(train, own_classes, copies[folds != fold], taxa[known], config, seed)
        verdicts = classifier.judge(test).with_references(np.flatnonzero(folds != fold)[kept])
        names = np.append(known, -1)
        parts.append(verdicts._replace(best=names[verdicts.best], rivals=names[verdicts.rivals]))
        if classifier.learner and isinstance(config, SpecGmm | MlDsp):
            compared.append(
                known[compare_classifiers(classifier.learner.features, train, own_classes, test, config, seed)]
            )
    order = np.argsort(np.argsort(folds, kind="stable"))
    answers = dict(zip(CLASSIFIER_NAMES, np.hstack(compared)[:, order], strict=True)) if compared else {}
    return Verdicts.join(parts).take(order), answers


def guess_in_folds(sequences: Sequence[Codes], classes: Ints, folds: Ints, seed: int) -> Ints:
    """The signature method's best guess [n] from the other folds. It needs no calibration, and so is quicker."""
    order = np.argsort(content_keys(sequences, classes, seed), kind="stable")
    guesses = np.empty(len(classes), np.intp)
    for fold in np.unique(folds):
        train = order[folds[order] != fold]
        test = np.flatnonzero(folds == fold)
        library, _ = fit_library([sequences[row] for row in train], classes[train], Signature())
        guesses[test] = library.match([sequences[row] for row in test.tolist()]).winners()
    return guesses


def compare_classifiers(
    features: Arrays,
    train: Sequence[Codes],
    classes: Ints,
    test: Sequence[Codes],
    config: SpecGmm | MlDsp,
    seed: int,
    names: Sequence[ClassifierName] = CLASSIFIER_NAMES,
) -> Ints:
    """The answers [names, len(test)] of the paper's classifiers, which never abstain, on features fitted to `train`."""
    points, queries = (recipe_of(config).describe(features, side, config) for side in (train, test))
    fits = ((name, fit_classifier(np.random.default_rng(seed), name, points, classes)) for name in names)
    return np.array([class_scores(name, fit, queries, classes.max() + 1).argmax(axis=1) for name, fit in fits])
