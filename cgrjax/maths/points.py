"""Lengths and distances of points, one to a row."""

import numpy as np

from cgrjax.arrays import Floats


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """[n, dimensions] and [m, dimensions] give [n, m]."""
    lengths = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", centres, centres)
    return np.maximum(lengths - 2 * (points @ centres.T), 0)


def unit_rows(points: Floats) -> Floats:
    return points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-12)
