"""The published classifiers behind one interface. Members that each miss a fold give held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from cgrjax.arrays import Arrays, Floats, Ints, slices
from cgrjax.configs.classify import DEFAULT_FOLDS, ClassifyMethod, Mlp
from cgrjax.jobs.classify.matches import Matches, join_matches
from cgrjax.maths.groups import make_folds
from cgrjax.runtime import cache_compilations
from cgrjax.sequences import Codes

CHUNK_ROWS = 2048
TYPICAL_LEAD = 3.0
"""Scores come in any unit. They are scaled so that the best class typically leads by this much before a softmax."""


def recipe_of(config: ClassifyMethod) -> Any:
    """A module with `check_size`, `fit_features`, `describe`, `fit_members` and `score`."""
    cache_compilations()
    if isinstance(config, Mlp):
        from cgrjax.jobs.classify import mlp

        return mlp
    from cgrjax.jobs.classify import fourier

    return fourier


@dataclass
class Learner:
    config: ClassifyMethod
    num_classes: int
    features: Arrays
    members: list[Arrays]
    """The last has seen every reference, and only it is saved."""
    sharpness: float = 1.0
    folds: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    @classmethod
    def fit(
        cls,
        sequences: Sequence[Codes],
        classes: Ints,
        config: ClassifyMethod,
        seed: int,
        copies: Ints,
        held_out: Matches,
    ) -> tuple["Learner", Matches]:
        """The learner, and each reference's match by the member that has seen neither it nor its copies."""
        recipe = recipe_of(config)
        folds = make_folds(classes, DEFAULT_FOLDS, copies)
        features = recipe.fit_features(sequences, config, seed)
        points = recipe.describe(features, sequences, config)
        # A lone reference, or group of copies, cannot be held out.
        subsets = [np.flatnonzero((folds != fold) | (folds.max() == 0)) for fold in range(folds.max() + 2)]
        members = recipe.fit_members(points, classes, subsets, config, seed)
        learner = cls(config, int(classes.max()) + 1, features, members, folds=folds)
        scores = learner._score(points, folds)
        leads = np.diff(np.sort(scores, axis=1)[:, -2:])
        leads = leads[np.isfinite(leads) & (leads > 0)]
        learner.sharpness = TYPICAL_LEAD / float(np.median(leads)) if len(leads) else 1.0
        return learner, learner._matches(scores, held_out)

    def match(self, sequences: Sequence[Codes], left_out: Ints, found: Matches) -> Matches:
        """Match each query by a member that has not seen its reference in `left_out` [n]; -1 leaves none out.

        `found` holds the library's matches, which tell how near the references are.
        """
        members = np.append(self.folds, -1)[left_out]
        parts = []
        for rows in slices(len(sequences), CHUNK_ROWS):
            points = recipe_of(self.config).describe(self.features, sequences[rows], self.config)
            scores = self._score(points, members[rows])
            parts.append(self._matches(scores, found.take(rows)))
        return join_matches(parts)

    def _matches(self, scores: Floats, found: Matches) -> Matches:
        return found.with_shares(scipy.special.softmax(self.sharpness * scores, axis=1))

    def _score(self, points: Floats, members: Ints) -> Floats:
        recipe = recipe_of(self.config)
        scores = np.empty((len(points), self.num_classes), np.float32)
        for member in np.unique(members):
            rows = members == member
            scores[rows] = recipe.score(self.members[member], points[rows], self.num_classes, self.config)
        return scores
