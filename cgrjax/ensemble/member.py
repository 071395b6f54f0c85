"""One member of an ensemble: its recipe, its state, and one step of training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from cgrjax.ensemble.networks import Heads, as_heads


class Views(NamedTuple):
    """Two views [batch, ...] of the same items, and whatever else the loss needs to know of them."""

    first: Array
    second: Array
    extra: Any = None


@dataclass(frozen=True)
class Recipe:
    """A neural method. `data` is common to all members, and `settings` is one member's own tree of arrays.

    Equal recipes share one compiled step, so build them from module-level functions.
    """

    network: nn.Module
    draw_views: Callable[[Array, Any, Any, Array], Views]
    """(key, data, settings, step)"""
    loss: Callable[[Heads, Heads, Any, Any, Array], Array]
    """(heads of the first view, heads of the second, the views' extra, settings, step)"""
    optimiser: Callable[[Any], optax.GradientTransformation]
    """(settings)"""
    perturb: Callable[[Array, Any, Any, Array], Any] | None = None
    """(key, params, settings, step) gives the parameters that the step starts from."""


class Member(NamedTuple):
    params: Any
    statistics: Any
    """The network's other variables, such as BatchNorm's."""
    optimiser_state: Any
    key: Array
    step: Array
    settings: Any


def init_member(recipe: Recipe, key: Array, data: Any, settings: Any) -> Member:
    init_key, train_key = jax.random.split(key)
    step = jnp.zeros((), jnp.int32)
    variables = dict(recipe.network.init(init_key, recipe.draw_views(init_key, data, settings, step).first))
    params = variables.pop("params")
    return Member(params, variables, recipe.optimiser(settings).init(params), train_key, step, settings)


def train_step(
    recipe: Recipe, data: Any, member: Member, *, place: Callable[..., Any] = lambda tree, split: tree
) -> tuple[Member, Array]:
    """One update, and the loss before it. `place` splits a batch over devices, or makes it whole on each."""
    views_key, dropout_key, noise_key = jax.random.split(jax.random.fold_in(member.key, member.step), 3)
    views = recipe.draw_views(views_key, data, member.settings, member.step)
    chex.assert_equal_shape([views.first, views.second])
    if recipe.perturb:
        member = member._replace(params=recipe.perturb(noise_key, member.params, member.settings, member.step))

    def loss_of(params: Any) -> tuple[Array, Any]:
        # Each view has batch statistics of its own. A network that keeps none takes both views at once.
        batches = views[:2] if member.statistics else [jnp.concatenate(views[:2])]
        statistics = member.statistics
        outputs = []
        for batch, key in zip(batches, jax.random.split(dropout_key, len(batches)), strict=True):
            variables = {"params": params, **statistics}
            output, statistics = recipe.network.apply(
                variables, place(batch, split=True), training=True, rngs={"dropout": key}, mutable=list(statistics)
            )
            outputs.append(place(as_heads(output), split=False))
        halves = [jnp.split(jnp.concatenate(head), 2) for head in zip(*outputs, strict=True)]
        first, second = map(Heads, *halves)
        return recipe.loss(first, second, views.extra, member.settings, member.step), statistics

    (loss, statistics), gradients = jax.value_and_grad(loss_of, has_aux=True)(member.params)
    updates, state = recipe.optimiser(member.settings).update(gradients, member.optimiser_state, member.params)
    params = optax.apply_updates(member.params, updates)
    return member._replace(params=params, statistics=statistics, optimiser_state=state, step=member.step + 1), loss
