"""The estimators work in scikit-learn's own tools, and answer as the functions do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import cgrjax
from cgrjax.configs.simulate import Simulation
from cgrjax.estimators import Classifier, Clusterer, WordFrequencies

SEQUENCES, LABELS = cgrjax.simulate(Simulation(clusters=3, size=8, length=600, within=0.01))
X, Y = list(SEQUENCES.values()), list(LABELS.values())


def test_word_frequencies_are_shares_of_the_counts():
    words = WordFrequencies(k=2, merge_strands=False).set_output(transform="pandas")
    table = words.fit_transform(pd.DataFrame({"letters": ["AAAAC", "NN"]}))
    assert table.loc[0, ["AA", "AC"]].tolist() == [0.75, 0.25] and table.to_numpy().sum() == 1


def test_a_grid_search_tunes_the_word_length():
    pipeline = make_pipeline(WordFrequencies(), KNeighborsClassifier(1))
    assert GridSearchCV(pipeline, {"wordfrequencies__k": [3, 4]}, cv=2).fit(X, Y).best_score_ == 1


def test_the_classifier_is_cross_validated():
    records = [SeqRecord(Seq(letters), "one id") for letters in X]
    assert cross_val_score(Classifier(), records, Y, cv=2, error_score="raise").tolist() == [1, 1]


@pytest.mark.parametrize(("y", "unassigned"), [(Y, "unassigned"), (10 * np.unique(Y, return_inverse=True)[1], -1)])
def test_classes_come_back_as_they_were_given(y, unassigned):
    classifier = pickle.loads(pickle.dumps(Classifier().fit(X, y)))
    assert classifier.predict([*X, "NNNN"]).tolist() == [*y, unassigned]


def test_the_clusterer_counts_from_zero():
    clusterer = clone(Clusterer(3)).fit([*X, "NNNN"])
    expected = [int(answer) - 1 for answer in cgrjax.cluster(X, 3).answers]
    assert clusterer.labels_.tolist() == [*expected, -1]
    assert clusterer.predict(X).tolist() == expected


@pytest.mark.parametrize("estimator", [Clusterer(), Classifier()])
def test_an_estimator_that_is_not_fitted_says_so(estimator):
    with pytest.raises(NotFittedError):
        estimator.predict(X)
