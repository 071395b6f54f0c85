"""The spectral and ISOMAP routes of J. Meehl, "Covid Sequence Clustering" (2024).

Rows that are identical in the kept columns are one point with a weight. That changes no result,
since a row's neighbours include every row that ties with its last one.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.strains import Isomap, Published, Spectral
from cgrjax.errors import DataError
from cgrjax.jobs.strains.alignment import blocks
from cgrjax.jobs.strains.alleles import Fit, Sample
from cgrjax.jobs.strains.embedding import (
    classical_scaling,
    entropy,
    geodesics,
    laplacian_eigenpairs,
    mixture_cut,
    neighbour_graph,
)
from cgrjax.maths.points import kmeans
from cgrjax.sequences import Codes

MAX_POINTS = 5000
ELBOW_RESTARTS, ELBOW_ROWS = 25, 2000


def fit(sample: Sample, num_clusters: int | None, config: Published, seed: int) -> Fit:
    rng = np.random.default_rng(seed)
    columns, min_entropy = choose_columns(rng, sample.counts, config)
    patterns, places, weights = _distinct_rows(sample, columns)
    kept = f"in the {len(columns):,} columns that --max-missing and --min-entropy keep"
    if num_clusters and num_clusters > len(patterns):
        raise DataError(f"cannot make {num_clusters} clusters from {len(patterns)} distinct usable sequences {kept}")
    if len(patterns) > MAX_POINTS:
        limit = f"{config.name} takes {MAX_POINTS:,}, and the default method any number"
        raise DataError(f"{len(patterns):,} rows are distinct {kept}; {limit}")
    if len(patterns) == 1:
        return Fit(places, columns, np.zeros(1), np.zeros((len(places), 1)), min_entropy)
    distances = np.asarray(hamming(patterns, patterns), float)
    if isinstance(config, Spectral):
        points = _spectral(distances, weights, num_clusters, config)[places]
    else:
        assert isinstance(config, Isomap)
        paths = geodesics(distances, neighbour_graph(distances, weights, config.neighbours))
        points = classical_scaling(paths, config.dimensions or len(paths), weights)[places]
    curve = _elbow_curve(rng, points, max(config.max_clusters, num_clusters or 0) + 1)
    count = num_clusters or find_elbow(curve, config.max_clusters)
    return Fit(kmeans(rng, points, count, restarts=ELBOW_RESTARTS).groups, columns, curve, points, min_entropy)


def choose_columns(rng: np.random.Generator, counts: NDArray[np.int32], config: Published) -> tuple[Ints, float]:
    """The columns with few missing bases and enough entropy, from counts [6, columns]; and that least entropy."""
    full = counts[4:].sum(axis=0) < config.max_missing * counts[:, 0].sum()
    entropies = entropy(counts) * full
    cut = mixture_cut(rng, entropies[entropies > 0]) if config.min_entropy == "auto" else config.min_entropy
    return np.flatnonzero(entropies > cut), cut


def _distinct_rows(sample: Sample, columns: Ints) -> tuple[Codes, Ints, Ints]:
    """With each missing base imputed: the distinct rows, the place of each row among them, and their counts."""
    commonest = sample.counts[:4, columns].argmax(axis=0).astype(np.uint8)
    seen: dict[bytes, int] = {}
    places = []
    for block in blocks(sample.rows, len(columns)):
        codes = sample.alignment.codes(block, columns)
        places += [seen.setdefault(row.tobytes(), len(seen)) for row in np.where(codes < 4, codes, commonest)]
    patterns = np.frombuffer(b"".join(seen), np.uint8).reshape(len(seen), len(columns))
    return patterns, np.array(places), np.bincount(places)


def _spectral(distances: Floats, weights: Ints, num_clusters: int | None, config: Spectral) -> Floats:
    # With half the mean distance as its width, the kernel neither cuts an outlier loose nor flattens a complete graph.
    width = weights @ distances @ weights / weights.sum() ** 2 / 2
    affinity = neighbour_graph(distances, weights, config.neighbours) * np.exp(-((distances / width) ** 2))
    count = config.dimensions or num_clusters
    normalised = config.laplacian == "normalised"
    values, vectors = laplacian_eigenpairs(affinity, weights, count or config.max_clusters + 1, normalised=normalised)
    if not count and len(values) > 2:
        # Where there is no further distinct row, the next eigenvalue is that of two identical ones: their degree.
        last = 1 if normalised else (affinity @ weights).max()
        count = 2 + int(np.diff(np.append(values, last)[1 : config.max_clusters + 1]).argmax())
    return vectors[:, :count]


def _elbow_curve(rng: np.random.Generator, points: Floats, max_clusters: int) -> Floats:
    """The k-means inertia for 1, 2, ... clusters; estimated on the first rows where there are many."""
    some, inertias = points[:ELBOW_ROWS], np.zeros(max_clusters)
    for count in range(1, max_clusters + 1):
        inertias[count - 1] = kmeans(rng, some, count, restarts=ELBOW_RESTARTS).inertia
        if inertias[count - 1] <= 1e-9 * inertias[0]:
            break  # k-means would go on sorting rounding errors
    return inertias * len(points) / len(some)


def find_elbow(inertias: Floats, max_clusters: int) -> int:
    """The count whose gain in inertia most exceeds that of one more cluster. A gain below 0.1 % is none.

    >>> find_elbow(np.array([100, 60, 30, 4, 3, 2]), 5)
    4
    """
    gains = np.maximum(-np.diff(inertias, append=inertias[-1]), inertias[0] / 1000 + 1e-30)
    return 1 + int(np.append(0, gains[:-1] / gains[1:])[:max_clusters].argmax())


@jax.jit
def hamming(first: Array, second: Array) -> Array:
    """The columns in which rows differ: base codes from 0 to 3, [n, columns] and [m, columns], give int32 [n, m]."""

    def add_matches(total: Array, base: Array) -> tuple[Array, None]:
        # Zeros and ones are exact at any precision of the product, and float32 sums up to 16 million.
        return total + jnp.float32(first == base) @ jnp.float32(second == base).T, None

    matches, _ = jax.lax.scan(add_matches, jnp.zeros((len(first), len(second))), jnp.arange(4, dtype=first.dtype))
    return first.shape[1] - matches.astype(jnp.int32)
