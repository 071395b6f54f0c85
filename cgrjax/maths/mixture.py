"""Gaussian mixtures with diagonal covariances: EM in one compiled loop, and MAP adaptation of the means."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from cgrjax.arrays import Floats
from cgrjax.maths.devices import AXIS, local_mesh
from cgrjax.maths.points import kmeans

CHUNK_ROWS = 512
"""The points of one step. They stay in the cache, and nothing else grows with the number of points."""
VARIANCE_FLOOR = 0.01
"""As a share of the data's own variance."""
START_SAMPLE = 4096

_dot = partial(jnp.matmul, precision="highest")


class Mixture(NamedTuple):
    weights: Any
    """[components]"""
    means: Any
    """[components, dimensions]"""
    variances: Any
    """[components, dimensions]"""


class MixtureFit(NamedTuple):
    mixture: Mixture
    log_likelihood: Any
    """The mean for a point, before the last update."""
    iterations: Any
    converged: Any


def start_mixture(rng: np.random.Generator, points: Floats, num_components: int) -> Mixture:
    """Equal weights, the data's variances, and k-means centres of a sample of points [n, dimensions]."""
    sample = points[np.resize(rng.permutation(len(points)), min(max(len(points), num_components), START_SAMPLE))]
    means = kmeans(rng, sample - sample.mean(axis=0), num_components, restarts=1).centres + sample.mean(axis=0)
    variances = np.tile(sample.var(axis=0) + 1e-6, (num_components, 1))
    return Mixture(np.full(num_components, 1 / num_components), means, variances)


def fit_mixture(points: Floats, start: Mixture, *, max_iterations: int = 1000, tolerance: float = 1e-6) -> MixtureFit:
    """EM on points [n, dimensions], until the log-likelihood gains less than `tolerance` of its size.

    No variance falls below VARIANCE_FLOOR of the start's.
    """
    mesh = local_mesh()
    shape = (mesh.size, -(-len(points) // (8 * CHUNK_ROWS * mesh.size)) * 8, CHUNK_ROWS)
    # Sums of squares keep their digits in float32 only near the origin.
    centre = np.asarray(start.weights @ start.means, np.float32)
    present = np.arange(np.prod(shape)) < len(points)

    def shard(number: int, device: Any) -> Array:  # one at a time, so that no second copy of all the points is made
        centred = np.zeros((shape[1] * CHUNK_ROWS, points.shape[1]), np.float32)
        own = points[number * len(centred) :][: len(centred)]
        np.subtract(own, centre, out=centred[: len(own)])
        return jax.device_put(centred.reshape(1, *shape[1:], -1), device).block_until_ready()

    shards = [shard(number, device) for number, device in enumerate(mesh.devices)]
    sharding = NamedSharding(mesh, PartitionSpec(AXIS))
    start = Mixture(*(np.asarray(x, np.float32) for x in start._replace(means=start.means - centre)))
    chunks = jax.make_array_from_single_device_arrays((*shape, len(centre)), sharding, shards), present.reshape(shape)
    fit: MixtureFit = jax.device_get(_compiled_em(mesh)(chunks, start, max_iterations, tolerance))
    return fit._replace(mixture=fit.mixture._replace(means=fit.mixture.means + centre))


@cache
def _compiled_em(mesh: Mesh) -> Callable[..., MixtureFit]:
    whole = PartitionSpec()
    specs = (PartitionSpec(AXIS), whole, whole, whole)
    return jax.jit(jax.shard_map(_em, mesh=mesh, in_specs=specs, out_specs=whole, check_vma=False))


def _em(chunks: tuple[Array, Array], start: Mixture, max_iterations: Array, tolerance: Array) -> MixtureFit:
    """One device's part: its points [1, chunks, rows, dimensions], and which rows are present."""
    floor = VARIANCE_FLOOR * start.variances.mean(axis=0)

    def iterate(fit: MixtureFit) -> MixtureFit:
        terms = _density_terms(fit.mixture)

        def add(totals: Any, chunk: tuple[Array, Array]) -> tuple[Any, Array]:
            points, present = chunk
            powers = jnp.concatenate([points, points**2], axis=1)
            shares, logs = _expect(terms, powers)
            shares *= present
            return (totals[0] + shares.sum(axis=1), totals[1] + _dot(shares, powers)), (logs * present).sum()

        zeros = jnp.zeros_like(start.weights), jnp.zeros_like(terms[0])
        totals, logs = lax.scan(add, zeros, (chunks[0][0], chunks[1][0]))
        (counts, sums), total, n = lax.psum((totals, logs.sum(), chunks[1].sum()), AXIS)
        counts += 1e-10
        means, squares = jnp.split(sums / counts[:, None], 2, axis=1)
        mixture = Mixture(counts / n, means, jnp.maximum(squares - means**2, floor))
        settled = total / n - fit.log_likelihood < tolerance * jnp.abs(total / n)
        return MixtureFit(mixture, total / n, fit.iterations + 1, settled)

    first = MixtureFit(start, jnp.float32(-jnp.inf), jnp.int32(0), jnp.bool(False))
    return lax.while_loop(lambda fit: ~fit.converged & (fit.iterations < max_iterations), iterate, first)


def _density_terms(mixture: Mixture) -> tuple[Array, Array]:
    """log(weight · density) is linear in (x, x²): its slopes [components, 2 · dimensions] and offsets [components]."""
    weights, means, variances = mixture
    offsets = jnp.log(weights) - (means**2 / variances + jnp.log(2 * jnp.pi * variances)).sum(axis=1) / 2
    return jnp.concatenate([means / variances, -0.5 / variances], axis=1), offsets


def _expect(terms: tuple[Array, Array], powers: Array) -> tuple[Array, Array]:
    """Posteriors [components, n] and log-likelihoods [n] of points given as (x, x²) [n, 2 · dimensions]."""
    joint = _dot(powers, terms[0].T).T + terms[1][:, None]
    logs = jax.nn.logsumexp(joint, axis=0)
    return jnp.exp(joint - logs), logs


@jax.jit
def posteriors(mixture: Mixture, points: Array) -> Array:
    """Each component's share [n, components] of points [n, dimensions]."""
    centre = _dot(mixture.weights, mixture.means)
    terms = _density_terms(mixture._replace(means=mixture.means - centre))
    centred = points - centre
    return _expect(terms, jnp.concatenate([centred, centred**2], axis=1))[0].T


@jax.jit
@partial(jax.vmap, in_axes=(None, 0, 0))
def sufficient_statistics(mixture: Mixture, points: Array, num_points: Array) -> tuple[Array, Array]:
    """Soft counts [sets, components] and sums [sets, components, dimensions] of the first points of each set."""
    shares = posteriors(mixture, points).T * (jnp.arange(len(points)) < num_points)
    return shares.sum(axis=1), _dot(shares, points)


def adapt_means(mixture: Mixture, counts: Any, sums: Any, relevance: float) -> Any:
    """MAP means [..., components, dimensions]. A component that saw no point keeps its own mean."""
    return (sums + relevance * mixture.means) / (counts[..., None] + relevance)
