"""How much columns vary, and coordinates from distances.

A point's weight is the number of identical rows that it stands for.
"""

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.points import leading_eigenpairs


def entropy(counts: NDArray[np.int32]) -> Floats:
    """In base 4, from counts [A, C, G, T and then kinds of missing, columns]. A missing base is the commonest one.

    >>> entropy(np.array([[380, 379], [20, 21], [0, 0], [0, 0]])).round(4)
    array([0.1432, 0.1485])
    """
    imputed = counts[:4].copy()
    imputed[imputed.argmax(axis=0), np.arange(imputed.shape[1])] += counts[4:].sum(axis=0)
    shares = imputed / imputed.sum(axis=0)
    return np.abs((shares * np.log2(np.where(imputed, shares, 1))).sum(axis=0)) / 2


def mixture_cut(rng: np.random.Generator, entropies: Floats) -> float:
    """Where sporadic mutations end: the crossing of two Gaussians, fitted to the logarithms of positive entropies."""
    from cgrjax.maths.mixture import fit_mixture, posteriors, start_mixture

    logs = np.log(entropies)[:, None]
    if len(np.unique(logs)) < 2:
        return 0.0
    mixture = fit_mixture(logs, start_mixture(rng, logs, 2)).mixture
    between = np.linspace(mixture.means.min(), mixture.means.max(), 256)
    sporadic = np.asarray(posteriors(mixture, between[:, None]))[:, mixture.means.argmin()]
    return float(np.exp(between[np.abs(sporadic - 0.5).argmin()]))


def neighbour_graph(distances: Floats, weights: Ints, neighbours: int) -> NDArray[np.bool_]:
    """[n, n]: whether either point is among the other's nearest. Ties are all in, so no order matters."""
    order = np.argsort(distances, axis=1)
    # A heap of identical rows would use up its neighbours on itself, and float free of its strain.
    last = (weights[order].cumsum(axis=1) <= neighbours).sum(axis=1).clip(1, len(weights) - 1)
    near = distances <= np.take_along_axis(distances, np.take_along_axis(order, last[:, None], 1), 1)
    return near | near.T


def laplacian_eigenpairs(affinity: Floats, weights: Ints, count: int, *, normalised: bool) -> tuple[Floats, Floats]:
    """The smallest eigenvalues [count], rising, and their vectors [n, count], of D - A or of I - D^-½ A D^-½.

    The diagonal of `affinity` [n, n] joins identical rows, but no row to itself.
    """
    root = np.sqrt(weights)
    links = affinity * root * root[:, None] - np.diag(affinity.diagonal())
    degrees = np.maximum(affinity @ weights - affinity.diagonal(), 1e-12)
    laplacian = np.diag(degrees) - links
    if normalised:
        laplacian /= np.sqrt(degrees * degrees[:, None])
    values, vectors = leading_eigenpairs(-laplacian, count)
    return -values, vectors / root[:, None]


def geodesics(distances: Floats, graph: NDArray[np.bool_]) -> Floats:
    """Shortest paths [n, n] between distinct points. Where there is none: the longest, or the distance if larger."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import shortest_path

    paths = shortest_path(csr_array(distances * graph))
    reachable = np.isfinite(paths)
    return np.where(reachable, paths, np.maximum(distances, paths[reachable].max()))


def classical_scaling(distances: Floats, count: int, weights: Ints) -> Floats:
    """Coordinates [n, up to count] that best match distances [n, n]: U Λ^½ of the positive eigenvalues."""
    shares = weights / weights.sum()
    root = np.sqrt(weights)
    squares = distances**2
    means = squares @ shares
    products = (means + means[:, None] - means @ shares - squares) / 2
    values, vectors = np.linalg.eigh(products * root * root[:, None])
    axes = -1 - np.arange(np.clip((values > 1e-9 * values[-1]).sum(), 1, count))
    return vectors[:, axes] * np.sqrt(values[axes].clip(min=0)) / root[:, None]
