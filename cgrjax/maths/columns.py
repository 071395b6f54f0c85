"""How much the columns of an alignment vary."""

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats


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
