"""The six classifiers of SpecGMM's paper. A fitted one is plain arrays, and scoring needs no scikit-learn."""

from typing import Any

import numpy as np
import scipy

from cgrjax.arrays import Arrays, Floats, Ints, slices
from cgrjax.configs.classify import ClassifierName
from cgrjax.maths.points import squared_distances

NUM_SUBSPACES, SUBSPACE_SIZE = 30, 74
BLOCK_VALUES = 1 << 22
LARGEST_KERNEL = 6000


def fit_classifier(rng: np.random.Generator, name: ClassifierName, points: Floats, classes: Ints) -> Arrays:
    """Fit to points [n, p] of classes [n], which need not run without gaps."""
    known, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    order = np.argsort(classes, kind="stable")
    scale = points.std(axis=0)
    scale = np.maximum(scale, scale.mean() / 10)  # among few rows, a feature may be all but constant by chance
    scale = np.where((scale > 0) & (name != "subspace-knn"), scale, 1)
    fitted = {"known": known, "sizes": sizes, "centre": points.mean(axis=0), "scale": scale}
    points, classes = points[order], classes[order]
    points -= fitted["centre"]
    points /= scale
    if len(known) == 1:
        return fitted
    if name.startswith("subspace"):
        size = max(min(SUBSPACE_SIZE, points.shape[1] - 1), 1)
        fitted["subspaces"] = np.array([rng.permutation(points.shape[1])[:size] for _ in range(NUM_SUBSPACES)])
    if name.endswith("svm"):
        return fitted | _fit_svm(name, points, classes)
    if name.endswith("knn"):
        return fitted | {"points": points}
    return fitted | _fit_discriminants(points, classes, sizes, fitted.get("subspaces"))


def class_scores(name: ClassifierName, fitted: Arrays, points: Floats, num_classes: int) -> Floats:
    """[n, num_classes], larger for a likelier class, and minus infinity for one that the fit never saw."""
    known = fitted["known"]
    scores = np.full((len(points), num_classes), -np.inf, np.float32)
    score = _svm_scores if name.endswith("svm") else _neighbour_scores if name.endswith("knn") else _linear_scores
    num_rows = max(BLOCK_VALUES // max(fitted["sizes"].sum(), len(known) ** 2 * name.endswith("svm")), 1)
    for rows in slices(len(points), num_rows):
        block = (points[rows] - fitted["centre"]) / fitted["scale"]
        scores[rows, known] = score(name, fitted, block) if len(known) > 1 else 0
    return scores


def _kernel(name: ClassifierName, left: Floats, right: Floats) -> Floats:
    products = left @ right.T / left.shape[1]
    return products if name == "linear-svm" else (1 + products) ** 2


def _fit_svm(name: ClassifierName, points: Floats, classes: Ints) -> Arrays:
    import warnings

    from sklearn.svm import SVC

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # many small classes look like regression
        if len(points) <= LARGEST_KERNEL:  # one matrix product is much faster than libsvm's own, while it fits
            svm = SVC(kernel="precomputed").fit(_kernel(name, points, points), classes)
        else:
            degree = 1 if name == "linear-svm" else 2
            svm = SVC(kernel="poly", degree=degree, coef0=degree - 1, gamma=1 / points.shape[1]).fit(points, classes)
    sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips the signs for two classes
    duals, offsets = (sign * values.astype(np.float32) for values in (svm.dual_coef_, svm.intercept_))
    return {"points": points[svm.support_], "supports": svm.n_support_, "duals": duals, "offsets": offsets}


def _svm_scores(name: ClassifierName, fitted: Arrays, points: Floats) -> Floats:
    """One against one: less the sum of each class's hinge losses, as in MATLAB. A class ties with itself."""
    kernel = _kernel(name, points, fitted["points"])
    edges = np.cumsum(fitted["supports"])[:-1]
    blocks = zip(np.split(kernel, edges, axis=1), np.split(fitted["duals"], edges, axis=1), strict=True)
    # halves[i, j] is what the support vectors of class i add to its contest with class j.
    halves = np.array([np.insert(duals @ own.T, i, 0, axis=0) for i, (own, duals) in enumerate(blocks)])
    halves[np.triu_indices(len(halves), 1)] += fitted["offsets"][:, None]
    sides = np.sign(np.arange(len(halves)) - np.arange(len(halves))[:, None]).astype(np.float32)
    return 1 - np.maximum(1 - sides[..., None] * (halves + halves.swapaxes(0, 1)), 0).sum(axis=1).T


def _neighbour_scores(name: ClassifierName, fitted: Arrays, points: Floats) -> Floats:
    def nearest(columns: Any) -> Floats:
        distances = squared_distances(points[:, columns], fitted["points"][:, columns])
        return np.minimum.reduceat(distances, np.cumsum(fitted["sizes"]) - fitted["sizes"], axis=1)

    if name == "knn":
        return -np.sqrt(nearest(slice(None)))
    winners = (distances <= distances.min(axis=1, keepdims=True) for distances in map(nearest, fitted["subspaces"]))
    return np.mean(list(winners), axis=0)


def _fit_discriminants(points: Floats, classes: Ints, sizes: Ints, subspaces: Ints | None) -> Arrays:
    """With one pooled covariance: diagonal over all the features, or full within each subspace."""
    means = np.add.reduceat(points, np.cumsum(sizes) - sizes) / sizes[:, None]
    residuals = (points - means[classes]) / max(len(points) - len(sizes), 1) ** 0.5
    ridge = 1e-4  # for features that are constant within every class
    if subspaces is None:
        slopes = [means / (np.square(residuals).sum(axis=0) + ridge)]
        centres = [means]
    else:
        covariances = (residuals[:, s].T @ residuals[:, s] + ridge * np.eye(len(s)) for s in subspaces)
        centres = [means[:, s] for s in subspaces]
        slopes = [np.linalg.solve(c, centre.T).T for c, centre in zip(covariances, centres, strict=True)]
    return {"slopes": np.array(slopes), "offsets": np.log(sizes) - (np.array(slopes) * centres).sum(axis=2) / 2}


def _linear_scores(name: ClassifierName, fitted: Arrays, points: Floats) -> Floats:
    if name == "discriminant":
        return points @ fitted["slopes"][0].T + fitted["offsets"][0]
    parts = zip(fitted["subspaces"], fitted["slopes"], fitted["offsets"], strict=True)
    logits = (points[:, columns] @ slopes.T + offsets for columns, slopes, offsets in parts)
    return np.mean([scipy.special.softmax(own, axis=1) for own in logits], axis=0)
