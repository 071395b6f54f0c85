"""The classifiers' kernels, each against a slow and obvious twin."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cgrjax.align.words import spell_words
from cgrjax.configs.classify import CLASSIFIER_NAMES
from cgrjax.jobs.classify import index
from cgrjax.jobs.classify.calibrating import fit_logistic
from cgrjax.jobs.classify.copies import group_by_identity, group_copies
from cgrjax.jobs.classify.genomes import GenomeLibrary
from cgrjax.jobs.classify.matches import Hidden
from cgrjax.jobs.classify.result import score_folds
from cgrjax.maths import classifiers
from cgrjax.maths.classifiers import class_scores, fit_classifier
from cgrjax.maths.groups import by_first_appearance, make_folds
from cgrjax.sequences import decode, encode, reverse_complement


def mutated(rng, codes, share):
    return np.where(rng.random(len(codes)) < share, codes ^ rng.integers(1, 4, len(codes), np.uint8), codes)


def word_set(codes):
    words = (codes[i : i + index.K] for i in range(len(codes) - index.K + 1))
    return {min(decode(word), decode(reverse_complement(word))) for word in words if word.max() < 4}


def search(references, queries, hidden, groups, *, trim=False):
    bases, bounds = index.pack(references)
    known = index.build_index(index.Texts(bases, bounds[:-1], bounds[1:]))
    asked = index.pack([spell_words(codes, index.K)[0] for codes in queries])
    return index.search(known, *asked, np.array(hidden), groups, index.find_sole_groups(known, groups), trim=trim)


@given(st.integers(0, 1000), st.integers(1, 20), st.sampled_from([0, 10_000]))
def test_the_index_weighs_shared_words_as_sets_do(seed, n, kept_words):
    rng = np.random.default_rng(seed)
    founder = rng.integers(4, size=90, dtype=np.uint8)
    query, *references = (mutated(rng, founder, 0.05)[rng.integers(30) :] for _ in range(n + 1))
    query[20], references[0] = 4, reverse_complement(references[0])
    with mock.patch.object(index, "MOST_KEPT_WORDS", kept_words):
        found, shared = search(references, [query, query], hidden=[-1, 0], groups=np.arange(n) % 3)
    sets = list(map(word_set, references))

    def weight(words):
        return sum(np.log(1 + n / max(sum(word in own for own in sets), 1)) for word in words)

    overlaps = np.array([weight(word_set(query) & own) for own in sets])
    np.testing.assert_allclose(np.append(overlaps, 0)[found[0]], np.sort([*overlaps, *[0] * 15])[:-16:-1], rtol=1e-4)
    chosen = [sets[row] if row >= 0 else set() for row in found[0]] + [word_set(query)]
    np.testing.assert_allclose(shared[0, 0], [weight(chosen[0] & other) for other in chosen], rtol=1e-4)
    np.testing.assert_allclose(shared[0, :-1, -1], [weight(chosen[-1] & own) for own in chosen[:-1]], rtol=1e-4)
    assert 0.999 < shared[0, -1, -1] / weight(chosen[-1]) < 1.1
    assert not any(row % 3 == 0 for row in found[1] if row >= 0)


def test_the_index_reaches_holders_that_lie_far_apart():
    rng = np.random.default_rng(0)
    query, other = rng.integers(4, size=(2, 12), dtype=np.uint8)
    holders = [3, 3 + index.LONGEST_STEP, 4 + 3 * index.LONGEST_STEP]
    references = [query if row in holders else other for row in range(holders[-1] + 1)]
    groups = np.arange(len(references))
    found, _ = search(references, [query, query], hidden=[-1, 3], groups=groups)
    assert [row[row >= 0].tolist() for row in found] == [holders, holders[1:]]


def test_trimmed_references_weigh_as_their_covered_stretches_do():
    rng = np.random.default_rng(0)
    gene = rng.integers(4, size=1000, dtype=np.uint8)
    read = gene[300:550]
    joined_pair = np.concatenate([gene[300:400], np.full(10, 4, np.uint8), gene[600:700]])
    references = [gene, reverse_complement(gene[100:])]
    _, shared = search(references, [read, joined_pair], hidden=[-1, -1], groups=np.arange(2), trim=True)
    words = np.round(shared[:, [0, 0, 0], [0, 1, -1]] / np.log(2))
    np.testing.assert_allclose(words, [[240, 240, 240], [390, 390, 180]], atol=2)


@pytest.mark.parametrize("num_hidden", [1, 4])
def test_hiding_genomes_equals_fitting_without_them(genomes, num_hidden):
    codes = list(map(encode, genomes.sequences.values()))[:12]
    classes, groups, fragment = np.arange(12) % 3, np.arange(12) // num_hidden, codes[0][100:700]
    library, twin = GenomeLibrary.fit(codes, classes), GenomeLibrary.fit(codes[num_hidden:], classes[num_hidden:])
    expected = twin.match([codes[0], fragment])
    (of_fragment,) = library.match_without([fragment], [Hidden(np.array([0]), groups)])
    for found, row in ((library.match_own(codes, groups), 0), (of_fragment, 1)):
        for values, wanted in zip(found[:-1], expected[:-1], strict=True):
            np.testing.assert_allclose(values[0], wanted[row], atol=2e-3)
        assert found.relatives[0, 0] == expected.relatives[row, 0] + num_hidden


def blobs(num_classes):
    rng = np.random.default_rng(num_classes)
    classes = rng.integers(num_classes, size=160)
    points = ((rng.normal(size=(num_classes, 8))[classes] + rng.normal(size=(160, 8))) * np.arange(1, 9)).astype("f")
    return points[:100], classes[:100], points[100:], classes[100:]


def scores_of(name, points, classes, queries):
    return class_scores(
        name, fit_classifier(np.random.default_rng(0), name, points, classes), queries, classes.max() + 1
    )


@pytest.mark.parametrize("largest_kernel", [0, 1000])
@pytest.mark.parametrize("num_classes", [2, 4])
@pytest.mark.parametrize(("name", "degree"), [("linear-svm", 1), ("quadratic-svm", 2)])
def test_svm_scores_are_hinge_losses_of_scikit_learns_contests(monkeypatch, name, degree, num_classes, largest_kernel):
    monkeypatch.setattr(classifiers, "LARGEST_KERNEL", largest_kernel)
    points, classes, queries, _ = blobs(num_classes)
    scale = StandardScaler().fit(points).transform
    twin = SVC(kernel="poly", degree=degree, coef0=degree - 1, gamma=1 / 8, decision_function_shape="ovo")
    contests = twin.fit(scale(points), classes).decision_function(scale(queries)).reshape(60, -1)
    expected = np.zeros((60, num_classes))
    for i, j, lead in zip(*np.triu_indices(num_classes, 1), contests.T * (-1 if num_classes == 2 else 1), strict=True):
        expected[:, [i, j]] -= np.maximum(1 - np.c_[lead, -lead], 0)
    np.testing.assert_allclose(scores_of(name, points, classes, queries), expected, atol=0.02)


def test_the_other_classifiers_match_their_definitions():
    points, classes, queries, _ = blobs(4)
    scale = StandardScaler().fit(points).transform
    nearest = KNeighborsClassifier(1).fit(scale(points), classes).predict(scale(queries))
    np.testing.assert_array_equal(scores_of("knn", points, classes, queries).argmax(axis=1), nearest)

    means = np.array([points[classes == c].mean(axis=0) for c in range(4)])
    pooled = np.square(points - means[classes]).sum(axis=0) / 96
    logs = np.log(np.bincount(classes)) - (np.square(queries[:, None] - means) / pooled).sum(axis=2) / 2
    np.testing.assert_allclose(np.diff(scores_of("discriminant", points, classes, queries)), np.diff(logs), atol=0.02)

    for name, twin in (
        ("subspace-knn", KNeighborsClassifier(1)),
        ("subspace-discriminant", LinearDiscriminantAnalysis()),
    ):
        subspaces = fit_classifier(np.random.default_rng(0), name, points, classes)["subspaces"]
        expected = np.mean([twin.fit(points[:, s], classes).predict_proba(queries[:, s]) for s in subspaces], axis=0)
        np.testing.assert_allclose(scores_of(name, points, classes, queries), expected, atol=0.02)


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
@pytest.mark.parametrize("classes", [[0, 2], [1, 1]])
def test_single_members_and_missing_classes(name, classes):
    points = np.array([[0, 1, 5, 1], [3, 4, 5, 7]], np.float32)
    scores = class_scores(name, fit_classifier(np.random.default_rng(0), name, points, np.array(classes)), points, 3)
    assert scores.argmax(axis=1).tolist() == classes and not np.isnan(scores).any()


def test_the_logistic_fit_matches_scikit_learn():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(200, 3))
    right = evidence @ [1, -2, 0] > rng.logistic(size=200)
    twin = LogisticRegression(C=4, fit_intercept=False, tol=1e-8).fit(evidence, right)
    np.testing.assert_allclose(fit_logistic(evidence, right, np.zeros(3), np.full(3, 2.0)), twin.coef_[0], atol=1e-3)


@given(st.lists(st.integers(0, 4), min_size=8, max_size=60), st.integers(2, 5))
def test_folds_are_even_and_keep_groups_whole(classes, num_folds):
    classes = np.array(classes)
    table = np.zeros((5, num_folds))
    np.add.at(table, (classes, make_folds(classes, num_folds)), 1)
    assert np.ptp(table, axis=1).max() <= 1 and table.sum(axis=0).min() > 0
    groups = np.arange(len(classes)) % 7
    folds = make_folds(classes, num_folds, groups)
    assert len(set(zip(groups, folds, strict=True))) == 7 and len(set(folds)) == num_folds


def test_metrics_match_scikit_learn():
    truth, said = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, -1, 0])
    scores = score_folds(np.tile(truth, 2), np.tile(said, 2), np.repeat([0, 1], 6))
    twin = metrics.precision_recall_fscore_support(truth, said, labels=[0, 1, 2], average="weighted", zero_division=0)
    expected = [0.5, 0, *twin[:2], (3 * 2 / 3 + 2 * 3 / 4 + 1) / 6, twin[2], 14 / 36]
    assert list(scores.values()) == pytest.approx(expected)


def test_groups_follow_identity_on_either_strand():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=8000, dtype=np.uint8)
    second = mutated(rng, first, 0.13)
    sequences = [
        first,
        second,
        reverse_complement(mutated(rng, first, 0.07)),
        second[2000:4000],
        rng.permutation(first),
    ]
    assert group_by_identity(sequences, 0.9, np.arange(5)).tolist() == [0, 1, 0, 1, 2]
    assert group_by_identity(sequences, 0.96, np.arange(5)).tolist() == [0, 1, 2, 1, 3]
    assert group_by_identity(sequences, 0.96, np.array([0, 1, 2, 3, 0])).tolist() == [0, 1, 2, 1, 0]


@pytest.mark.parametrize("length", [600, 5000, 60_000])
def test_near_copies_are_found_on_either_strand_and_when_trimmed(length):
    rng = np.random.default_rng(length)
    root = rng.integers(4, size=length, dtype=np.uint8)
    sequences = []
    for founder in (mutated(rng, root, 0.1) for _ in range(20)):
        copy = founder.copy()
        copy[100::600] ^= 1
        sequences += [founder, reverse_complement(copy), copy[length // 10 :], mutated(rng, founder, 0.03)]
    groups = group_copies(sequences, np.arange(80) // 40)
    np.testing.assert_array_equal(
        by_first_appearance(groups), by_first_appearance(np.arange(80) // 4 * 2 + (np.arange(80) % 4 == 3))
    )


def test_an_outbreak_is_not_all_copies():
    rng = np.random.default_rng(0)
    root = rng.integers(4, size=20_000, dtype=np.uint8)
    sequences = [mutated(rng, root, 0.001) for _ in range(20)]
    groups = group_copies([*sequences, sequences[0]], np.arange(21) % 2)
    assert len(set(groups)) == 20 and groups[0] == groups[20]


def test_a_class_of_nothing_but_near_copies_can_still_be_tested():
    rng = np.random.default_rng(0)
    founders = rng.integers(4, size=(5, 2000), dtype=np.uint8)
    sequences = [np.append(founder[0] ^ np.uint8(change), founder[1:]) for founder in founders for change in (0, 0, 1)]
    groups = by_first_appearance(group_copies(sequences, np.repeat([0, 1, 1, 2, 2], 3)))
    assert groups.tolist() == [0, 0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5]
