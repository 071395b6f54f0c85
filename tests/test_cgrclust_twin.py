"""CGRclust's network, loss and optimiser against what `experiments/cgrclust_twin.py` recorded from PyTorch."""

from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from flax.traverse_util import unflatten_dict

from cgrjax.configs.cluster import CGRclust
from cgrjax.ensemble.member import Member, Recipe, Views, train_step
from cgrjax.ensemble.pairs import PairLoss
from cgrjax.jobs.cluster import published


def assert_close(ours, theirs):
    def check(path, found, expected):
        error = np.abs(found - expected).max() / np.abs(expected).max()
        assert error < 1e-4, f"{jax.tree_util.keystr(path)} is off by {error:.1e} of its scale"

    jax.tree.map_with_path(check, ours, theirs)


def test_outputs_loss_gradients_and_update():
    with np.load(Path(__file__).parent / "data" / "cgrclust_twin.npz") as arrays:
        twin = unflatten_dict(dict(arrays), sep="/")
    network = published.cgrclust(CGRclust(channels=4, width=16, embedding_size=8), 3)
    recipe = Recipe(network.module, lambda _, data, *__: Views(*data), PairLoss(network.loss), network.optimiser)
    settings = {name: np.float32(value) for name, value in network.settings.items()}
    before = twin["before"]
    state = jax.jit(recipe.optimiser(settings).init)(before)
    member = Member(before, {"running": twin["running_before"]}, state, jax.random.key(0), np.int32(0), settings)

    member, loss = jax.jit(partial(train_step, recipe))(twin["views"], member)

    assert loss == pytest.approx(twin["loss"], rel=1e-5)
    assert_close(member.statistics["running"], twin["running_after"])
    # After one step, Adam's first moment is a tenth of the gradient with its decay.
    moments = jax.device_get(member.optimiser_state[1][0].mu)
    assert_close(jax.tree.map(lambda mu, weight: 10 * mu - 1e-4 * weight, moments, before), twin["gradients"])
    # Adam's first step is the gradient's sign, which rounding decides where the gradient is almost 0.
    sure = jax.tree.map(lambda mu: np.abs(mu) > 1e-7, moments)
    assert np.mean([mask.mean() for mask in jax.tree.leaves(sure)]) > 0.8
    for params in member.params, twin["after"]:
        moves = jax.tree.map(lambda new, old, mu: (new - old) * np.sign(mu), jax.device_get(params), before, moments)
        jax.tree.map(lambda move, mask: np.testing.assert_allclose(move[mask], -7e-5, rtol=0.02), moves, sure)

    heads = jax.jit(recipe.network.apply)({"params": twin["after"], **member.statistics}, twin["views"][0])
    directions = heads.embedding / np.linalg.norm(heads.embedding, axis=1, keepdims=True)
    assert_close([directions, heads.probabilities], [twin["embedding"], twin["probabilities"]])
