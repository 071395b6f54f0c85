"""The contrastive losses of Alipour, Hill and Kari 2024 (doi:10.1186/s12864-024-11135-y),
and the mutual-information loss of Millán Arias et al. 2022 (doi:10.1371/journal.pone.0261531)."""

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

TINY = 1e-12
SMALLEST_SHARE = 2.2e-16


def contrastive_loss(first: Array, second: Array, temperature: ArrayLike) -> Array:
    """NT-Xent of two sets [M, d]: each of the 2M vectors must pick its partner from the rest, by cosine."""
    chex.assert_equal_shape([first, second])
    vectors = jnp.concatenate([first, second])
    vectors *= jax.lax.rsqrt(jnp.square(vectors).sum(axis=1, keepdims=True) + TINY)
    logits = jnp.where(jnp.eye(len(vectors), dtype=bool), -jnp.inf, vectors @ vectors.T / temperature)
    partners = (vectors[: len(first)] * vectors[len(first) :]).sum(axis=1) / temperature
    return jax.nn.logsumexp(logits, axis=1).mean() - partners.mean()


def cluster_loss(first: Array, second: Array, temperature: ArrayLike = 1.0) -> Array:
    """NT-Xent of the columns of two probability tables [batch, K], plus each one's departure from equal sizes.

    The departure is the paper's log K − H(p).
    """
    shares = jnp.stack([first.mean(axis=0), second.mean(axis=0)])
    departure = (shares * jnp.log((shares + TINY) / (1 / first.shape[1] + TINY))).sum()
    return contrastive_loss(first.T, second.T, temperature) + departure


def iic_loss(first: Array, second: Array, balance: ArrayLike) -> Array:
    """H(Z | Z′) − (2λ − 1) · H(Z) for the clusters Z and Z′ of two probability tables [batch, K].

    `balance` is λ. At 1 this is minus their mutual information; more pushes clusters to equal sizes.
    """
    chex.assert_equal_shape([first, second])
    joint = first.T @ second
    joint = (joint + joint.T) / (2 * joint.sum())
    log_shares = jnp.log(jnp.maximum(joint.sum(axis=1), SMALLEST_SHARE))
    joint = jnp.maximum(joint, SMALLEST_SHARE)
    return -(joint * (jnp.log(joint) - balance * (log_shares[:, None] + log_shares))).sum()
