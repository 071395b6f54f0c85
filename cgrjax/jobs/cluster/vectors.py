"""Cluster a user's own vectors, such as a language model's embeddings, by their Euclidean distances.

The trees of the default method correct for rates of change and weigh near copies, which means nothing here. On vectors
they were less accurate than k-means, so a sample gets the spectral cut of `--method graph`.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints, chunks
from cgrjax.configs.cluster import DEFAULT_LANDMARKS, ClusterMethod, Graph, KMeans, OnLandmarks
from cgrjax.ensemble.vote import Grouping
from cgrjax.errors import DataError, UsageError, require
from cgrjax.io.model import Model, from_arrays, to_arrays
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.cluster.methods import count_landmarks, cut_graph, fit_centres
from cgrjax.jobs.cluster.readout import EMBEDDING_SIZE
from cgrjax.jobs.cluster.result import Clustering, CountEvidence, Profile, Usable, in_order_of
from cgrjax.maths.groups import list_groups, number_by_size, take_turns
from cgrjax.maths.novelty import membership
from cgrjax.maths.points import squared_distances
from cgrjax.maths.trees import upgma
from cgrjax.results import Assignments
from cgrjax.sequences import Origin

NUM_AXES = 32
"""Or one for each cluster. Further principal axes add more noise than structure to a point's neighbours."""
NUM_NEIGHBOURS = 10
FURTHEST_RADII = 2
"""A vector so far from its cluster's centre is unassigned."""
MOST_CLUSTERS_WEIGHED = 50
MOST_POINTS_WEIGHED = 1024
CLEAR_GAIN = 1.3
"""A cut is clear if its silhouette is this many times that of the same cut of one Gaussian cloud."""
COUNT_POWER = 0.1
"""Support is divided by this power of the count, since splitting a wide group hardly lowers the silhouette."""
BLOCK_ROWS = 1024


class Feature:
    """A user's JAX function of one encoded sequence. A model in memory keeps it, and a file gets only its name."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        require(callable(function), f"--features takes a function, not {function!r}; a name is a setting of the method")
        self.function = function

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def of(self, usable: Usable) -> Floats:
        """The values of each usable sequence, flattened: [n, dimensions]."""
        from jax import eval_shape
        from jax.errors import JAXIndexError, JAXTypeError

        from cgrjax.features.batching import map_sequences

        usable.require_any()
        try:
            shapes = {eval_shape(partial(self.function), np.zeros(size, np.uint8)).shape for size in (1024, 2048)}
        except (JAXIndexError, JAXTypeError) as error:
            raise UsageError(
                f"JAX cannot compile the feature {self}; write it with jax.numpy, or cluster an array of its values"
            ) from error
        require(len(shapes) == 1, f"the shape of the feature {self} must not depend on a sequence's length")
        values = _as_matrix(map_sequences(self.function, usable.codes).reshape(len(usable.codes), -1))
        _require_finite(values, usable.ids)
        return values


@dataclass(frozen=True, kw_only=True, repr=False)
class Vectors(Origin):
    values: Floats
    """[n, dimensions]"""
    columns: list[str] | None = None
    """Those of a DataFrame."""


def holds_vectors(inputs: Any) -> bool:
    """Whether these are numbers, in an array, a DataFrame, a list or a dictionary, rather than sequences or paths."""
    if hasattr(inputs, "columns") or hasattr(inputs, "toarray") or _is_numeric_array(inputs):
        return True
    items = inputs.values() if isinstance(inputs, Mapping) else inputs
    first = next(iter(items), None) if isinstance(inputs, Mapping | list | tuple) or hasattr(inputs, "shape") else None
    if isinstance(first, list | tuple) and first:
        first = first[0]
    return isinstance(first, Number) or _is_numeric_array(first)


def _is_numeric_array(value: Any) -> bool:
    return hasattr(value, "__array__") and np.asarray(value).dtype.kind not in "OSTU"


def read_vectors(inputs: Any) -> Vectors:
    """The ids are a DataFrame's index or a dictionary's keys. Other rows are "sequence1" and so on."""
    columns = list(map(str, inputs.columns)) if hasattr(inputs, "columns") else None
    if columns:
        keys = inputs.index if hasattr(inputs, "index") else None
        rows = inputs
    elif hasattr(inputs, "toarray"):
        keys = None
        rows = inputs.toarray()
    elif hasattr(inputs, "keys"):
        keys = inputs.keys()
        rows = [row for _, row in inputs.items()]
    else:
        keys = None
        rows = inputs
    values = _as_matrix(rows)
    ids = [f"sequence{row + 1}" for row in range(len(values))] if keys is None else list(map(str, keys))
    name, times = Counter(ids).most_common(1)[0]
    if times > 1:
        raise DataError(f"{times:,} vectors have the id {name!r}; the ids must differ")
    _require_finite(values, ids)
    return Vectors(ids, values=values, columns=columns)


def _as_matrix(rows: Any) -> Floats:
    try:
        values = np.asarray(rows)
        if values.dtype.kind == "c":
            raise TypeError("they are complex")
        if hasattr(rows, "columns") and values.dtype == object:
            values = np.asarray(rows.astype(float))  # pandas makes NaN of its own missing value
        if values.dtype != np.float32:
            values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        advice = "; move ids to the index, or give one column of sequences" if hasattr(rows, "columns") else ""
        raise DataError(f"vectors must be equally long rows of real numbers ({error}){advice}") from None
    if values.ndim != 2 or not values.size:
        advice = "; reshape them, or average over a sequence's positions" if values.size else ""
        raise DataError(f"vectors must have the shape [n, dimensions], not {list(values.shape)}{advice}")
    return values


def _require_finite(values: Floats, ids: Sequence[str]) -> None:
    bad = np.flatnonzero(~np.isfinite(values).all(axis=1))
    if len(bad):
        raise DataError(
            f"{len(bad):,} of {len(values):,} vectors hold NaN or an infinity, first that of {ids[bad[0]]!r}; "
            "drop them or fill them in"
        )


class Placed(NamedTuple):
    """Of n vectors."""

    groups: Ints
    confidence: Floats
    to_centre: Floats
    """The distance to the centre of the group."""
    embedding: Floats
    """[n, EMBEDDING_SIZE]"""


class Sample(NamedTuple):
    """The model: m of the vectors in K groups, on their principal axes. Any vector joins the nearest of them."""

    mean: Floats
    """[dimensions]"""
    axes: Floats
    """[dimensions, axes]"""
    points: Floats
    """[m, axes]"""
    groups: Ints
    """[m]"""
    centres: Floats
    """[K, dimensions]"""
    radii: Floats
    """[K]: the distance from each centre that holds its group's part of the sample."""

    def place(self, values: Floats) -> Placed:
        parts = [self._place_block(block) for block in chunks(values, BLOCK_ROWS)]
        return Placed._make(map(np.concatenate, zip(*parts, strict=True)))

    def _place_block(self, values: Floats) -> Placed:
        """The confidence is the share of a vector's neighbours that are in its group, and falls past the radius."""
        points = (values - self.mean) @ self.axes
        distances = squared_distances(points, self.points)
        ranks = np.arange(min(NUM_NEIGHBOURS, len(self.points)))
        neighbours = self.groups[np.argpartition(distances, ranks, axis=1)[:, ranks]]
        groups = neighbours[:, 0]
        counted = ranks < np.bincount(self.groups)[groups, None]  # a small group cannot fill a neighbourhood
        agreement = np.average(neighbours == groups[:, None], axis=1, weights=counted)
        to_centre = np.linalg.norm(values - self.centres[groups], axis=1)
        confidence = np.minimum(agreement, membership(np.maximum(to_centre, self.radii[groups]), self.radii[groups]))
        inside = to_centre <= FURTHEST_RADII * self.radii[groups]
        embedding = np.pad(points, [(0, 0), (0, EMBEDDING_SIZE)])[:, :EMBEDDING_SIZE].copy()
        return Placed(np.where(inside, groups, -1), np.where(inside, confidence, 0), to_centre, embedding)


def method_for_vectors(config: ClusterMethod) -> ClusterMethod:
    if isinstance(config, OnLandmarks):
        return Graph(landmarks=config.landmarks)
    require(isinstance(config, KMeans), f"{config.name} learns from sequences; vectors take graph, kmeans or gmm")
    return config


def cluster_vectors(
    usable: Usable, feature: Feature | None, count: int | None, config: ClusterMethod, seed: int
) -> Clustering:
    """Cluster the vectors that were read, or else the feature of the sequences."""
    source: dict[str, Any]
    if isinstance(usable.origin, Vectors):
        values = usable.origin.values
        source = {"columns": usable.origin.columns}
    else:
        assert feature
        values = feature.of(usable)
        source = {"feature": feature}
    limit = count_landmarks(getattr(config, "landmarks", DEFAULT_LANDMARKS), count or 1, len(values))
    rows = np.random.default_rng(seed).permutation(len(values))[:limit]
    drawn = np.unique(values[rows], axis=0)  # sorted, so a small input's order leaves no trace
    mean, axes = _principal_axes(drawn, max(NUM_AXES, count or 1), seed)
    drawn = drawn[_distinct_rows((drawn - mean) @ axes)]
    if count and count > len(drawn):
        raise DataError(f"cannot make {count} clusters from {len(drawn)} distinct vectors")
    points = (drawn - mean) @ axes
    evidence = [] if count else weigh_counts(np.random.default_rng(seed), points)
    count = count or max((row for row in evidence if row.clear), key=lambda row: row.support).num_clusters

    own: Grouping | None = None
    if isinstance(config, KMeans):
        own = fit_centres([values], len(values), count, config, seed).without_empty_groups()
        rows = take_turns(own.groups, limit)
        drawn = values[rows]
        groups = own.groups[rows]
    else:
        groups = cut_graph(_distances(points), count, seed).groups
    sample = _fit_sample(drawn, groups, mean, axes)
    placed = sample.place(values)
    if own:
        placed = placed._replace(groups=own.groups, confidence=own.confidence)
    return _describe(usable, sample, placed, evidence, source)


def _principal_axes(values: Floats, most: int, seed: int) -> tuple[Floats, Floats]:
    """The mean [dimensions] and the axes [dimensions, at most `most`]."""
    from sklearn.utils.extmath import randomized_svd

    mean = values.mean(axis=0, dtype=np.float64)
    return mean, randomized_svd(values - mean, min(most, *values.shape), random_state=seed)[2].T


def _distinct_rows(points: Floats) -> Ints:
    """Points that differ only by rounding count as one, since no distance could tell them apart."""
    rounded = np.round(points / (np.abs(points).max() or 1), 6)
    return np.sort(np.unique(rounded, axis=0, return_index=True)[1])


def _distances(points: Floats) -> Floats:
    """[m, m], with a mean of 1 whatever the vectors' unit."""
    distances = np.sqrt(squared_distances(points, points))
    np.fill_diagonal(distances, 0)
    return (distances / (distances.mean() or 1)).astype(np.float32)


def _fit_sample(values: Floats, groups: Ints, mean: Floats, axes: Floats) -> Sample:
    members = list_groups(groups)
    centres = np.array([values[rows].mean(axis=0, dtype=np.float64) for rows in members])
    to_centre = np.linalg.norm(values - centres[groups], axis=1)
    radii = np.array([to_centre[rows].max() for rows in members])
    if len(centres) > 1:
        # A group of a few vectors shows little of its spread. It reaches at least a third of the way to the next.
        spacings = np.sort(squared_distances(centres - mean, centres - mean), axis=1)[:, 1] ** 0.5
        radii = np.maximum(radii, spacings / 3)
    return Sample(mean, axes, (values - mean) @ axes, groups, centres, radii.clip(np.finfo(float).tiny))


def weigh_counts(rng: np.random.Generator, points: Floats) -> list[CountEvidence]:
    """For 1, 2, ... clusters: the silhouette of Ward's cut, beside that for a Gaussian cloud of the same shape."""
    points = rng.permutation(points)[:MOST_POINTS_WEIGHED]
    counts = range(2, min(MOST_CLUSTERS_WEIGHED, len(points) // 2) + 1)
    found = _silhouettes(points, counts)
    by_chance = _silhouettes(rng.normal(size=points.shape) * points.std(axis=0), counts)
    evidence = [CountEvidence(1, 0, 0, np.nan, np.nan, clear=True)]
    for count, own, chance in zip(counts, found, by_chance, strict=True):
        support = (own - chance) / count**COUNT_POWER
        evidence.append(CountEvidence(count, support, own, np.nan, np.nan, clear=own > CLEAR_GAIN * chance))
    return evidence


def _silhouettes(points: Floats, counts: range) -> list[float]:
    from scipy.cluster.hierarchy import fcluster, ward
    from sklearn.metrics import silhouette_score

    if not counts:
        return []
    distances = _distances(points)
    tree = ward(points)
    cuts = [fcluster(tree, count, "maxclust") for count in counts]
    # Joins of equal height are undone together, so a cut may be coarser than was asked.
    return [float(silhouette_score(distances, cut, metric="precomputed")) if cut.max() > 1 else 0 for cut in cuts]


def _describe(
    usable: Usable, sample: Sample, placed: Placed, evidence: list[CountEvidence], source: dict[str, Any]
) -> Clustering:
    numbers = number_by_size(placed.groups)
    profiles = []
    for group, number in enumerate(numbers.tolist()):
        rows = np.flatnonzero(placed.groups == group)
        central = usable.ids[rows[placed.to_centre[rows].argmin()]]
        confidence = round(float(placed.confidence[rows].mean()), 4)
        profiles.append(Profile(number, len(rows), central, None, None, confidence, None, ""))
    centres = sample.centres - sample.mean
    model = Model("cluster", {"vectors": source}, to_arrays(sample) | {"numbers": numbers})
    assignments = usable.assign(placed.groups, placed.confidence, numbers)
    return Clustering(
        **vars(replace(assignments, model=model)),
        profiles=sorted(profiles),
        embedding=usable.spread(placed.embedding.astype(np.float32), np.nan),
        tree_of_clusters=in_order_of(numbers, upgma(np.sqrt(squared_distances(centres, centres)))),
        tree_of_sequences=None,
        chosen_by="support" if evidence else "count",
        levels={len(numbers): assignments.answers},
        evidence=evidence,
    )


def place_vectors(model: Model, inputs: Any, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    """`cgrjax.predict` with a model of vectors."""
    sample = from_arrays(Sample, model.arrays)
    feature = model.settings["vectors"].get("feature")
    if holds_vectors(inputs):
        vectors = read_vectors(inputs)
        _require_like_model(vectors, len(sample.mean), model.settings["vectors"].get("columns"))
        usable = Usable(vectors)
        values = vectors.values
    elif isinstance(feature, Feature):
        usable = Usable(read_sequences(inputs, per_file=per_file))
        values = feature.of(usable)
    elif feature:
        raise DataError(
            f"the model was made with the function {feature}, which a folder cannot hold; in Python, give "
            f"`cgrjax.predict` its values [n, {len(sample.mean)}], as `cgrjax.features.map_sequences` makes them"
        )
    else:
        raise DataError(f"the model is for vectors; in Python, give `cgrjax.predict` an array [n, {len(sample.mean)}]")
    placed = sample.place(values)
    return usable.assign(placed.groups, placed.confidence, model.arrays["numbers"]), usable.origin.files


def _require_like_model(vectors: Vectors, dimensions: int, columns: list[str] | None) -> None:
    if vectors.values.shape[1] != dimensions:
        raise DataError(f"the model is for vectors of {dimensions:,} numbers, not of {vectors.values.shape[1]:,}")
    for given, wanted in zip(vectors.columns or (), columns or (), strict=False):
        if given != wanted:
            raise DataError(f"the vectors have the column {given!r} where the model has {wanted!r}")
