"""scikit-learn estimators, each thin over one of the package's functions.

`X` holds sequences: strings or Biopython records, in a list, an array, a Series or a table of one column.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

import cgrjax
from cgrjax.configs.classify import ClassifyMethod, Signature
from cgrjax.configs.cluster import ClusterMethod, Contrastive
from cgrjax.configs.common import DEFAULT_SEED
from cgrjax.configs.features import Words
from cgrjax.errors import require
from cgrjax.features.words import list_words
from cgrjax.results import UNASSIGNED, Assignments

# scikit-learn reads an estimator's parameters from its `__init__`, prints it itself, and compares it by identity.
parameters = dataclass(repr=False, eq=False)


@parameters
class WordFrequencies(TransformerMixin, BaseEstimator):
    """Each word's share of a sequence's words, as float32 [n, 4**k]. The settings are those of `cgrjax features`.

    With `correct_background`, the values are log ratios to what the sequence's own bases lead one to expect.
    """

    k: int = 4
    pattern: str | None = None
    merge_strands: bool = True
    correct_background: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        values = cgrjax.export_features(_by_row(X), self._settings()).values
        if self.correct_background:
            return values
        return (values / np.maximum(values.sum(axis=1, keepdims=True), 1)).astype(np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        return np.array(list_words(self._settings().mask.count("1")), object)

    def _settings(self) -> Words:
        return Words("counts", self.k, self.pattern, self.merge_strands, self.correct_background)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


@parameters
class Clusterer(ClusterMixin, BaseEstimator):
    """`cgrjax.cluster`, of sequences or of vectors [n, d]. Clusters count from 0, and -1 is no cluster.

    After `fit`, `labels_` [n] holds the clusters and `result_` all that the function returns.
    """

    num_clusters: int | None = None
    method: str | ClusterMethod = Contrastive.name
    seed: int = DEFAULT_SEED

    def fit(self, X: Any, y: Any = None) -> Self:
        self.result_ = cgrjax.cluster(_sequences_or_vectors(X), self.num_clusters, method=self.method, seed=self.seed)
        self.labels_ = _places(self.result_)
        return self

    def predict(self, X: Any) -> NDArray[np.int64]:
        check_is_fitted(self)
        return _places(cgrjax.predict(self.result_, _sequences_or_vectors(X)))


@parameters
class Classifier(ClassifierMixin, BaseEstimator):
    """`cgrjax.train` and `cgrjax.predict`. After `fit`, `result_` holds all that `train` returns.

    A sequence unlike every reference gets "unassigned", or -1 where the classes are numbers.
    """

    method: str | ClassifyMethod = Signature.name
    seed: int = DEFAULT_SEED

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, places = np.unique(column_or_1d(y), return_inverse=True)
        # Numbers stand in for the classes, so that any class comes back as it was given.
        self.result_ = cgrjax.train(_by_row(X), places + 1, method=self.method, seed=self.seed)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        places = _places(cgrjax.predict(self.result_, _by_row(X)))
        if (places >= 0).all():
            return self.classes_[places]
        unassigned = UNASSIGNED if isinstance(self.classes_[0], str) else -1
        return np.append(self.classes_, unassigned)[places]


def _sequences_or_vectors(X: Any) -> Any:
    first_cell = next(iter(X.to_numpy() if hasattr(X, "columns") else X), None)
    is_vector = isinstance(first_cell, list | tuple) or hasattr(first_cell, "shape")
    if is_vector and np.issubdtype(np.asarray(first_cell).dtype, np.number):
        return np.asarray(X)
    return _by_row(X)


def _by_row(X: Any) -> dict[str, Any]:
    """{row: sequence}. Own ids are dropped, since resampling repeats them."""
    require(not isinstance(X, str), "X must be a list of sequences, not one string")
    sequences = column_or_1d(X) if getattr(X, "ndim", 1) > 1 else X
    return {str(row): sequence for row, sequence in enumerate(sequences)}


def _places(result: Assignments) -> NDArray[np.int64]:
    """Answers that count from "1" as numbers from 0, with -1 for "unassigned"."""
    return np.array([-1 if answer == UNASSIGNED else int(answer) - 1 for answer in result.answers])
