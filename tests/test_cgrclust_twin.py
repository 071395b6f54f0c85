"""The paper's network, at its full size, against PyTorch."""

from functools import partial

import jax
import numpy as np
import pytest

from cgrjax.configs.cluster import CGRclust
from cgrjax.ensemble.member import Member, Recipe, Views, train_step
from cgrjax.ensemble.networks import TwinHeadCNN
from cgrjax.ensemble.pairs import PairLoss
from cgrjax.jobs.cluster import published

torch = pytest.importorskip("torch")
import cgrclust_twin  # noqa: E402


def assert_close(ours, theirs):
    def check(path, found, expected):
        error = np.abs(found - expected).max() / np.abs(expected).max()
        assert error < 1e-4, f"{jax.tree_util.keystr(path)} is off by {error:.1e} of its scale"

    jax.tree.map_with_path(check, ours, theirs)


def test_outputs_loss_gradients_and_update():
    torch.manual_seed(0)
    twin, views = cgrclust_twin.Twin(3), torch.randn(2, 6, 64, 64)
    before, running = twin.as_flax(), twin.running()
    recipe = Recipe(
        TwinHeadCNN(3),
        lambda _, data, *__: Views(*data),
        PairLoss(published.cgrclust_loss),
        published.cgrclust_optimiser,
    )
    settings = {name: np.float32(getattr(CGRclust, name)) for name in CGRclust.sweepable}
    state = jax.jit(recipe.optimiser(settings).init)(before)
    member = Member(before, {"running": running}, state, jax.random.key(0), np.int32(0), settings)

    member, loss = jax.jit(partial(train_step, recipe))(views.numpy(), member)
    expected_loss = cgrclust_twin.step(twin, cgrclust_twin.adam(twin), *views)

    assert loss == pytest.approx(expected_loss, rel=1e-5)
    assert_close(member.statistics["running"], twin.running())
    # After one step, Adam's first moment is a tenth of the gradient with its decay.
    gradients = twin.as_flax(lambda parameter: parameter.grad)
    moments = member.optimiser_state[1][0].mu
    assert_close(jax.tree.map(lambda mu, weight: 10 * mu - 1e-4 * weight, moments, before), gradients)
    # Adam's first step is the gradient's sign, which rounding decides where the gradient is almost 0.
    sure = jax.tree.map(lambda mu: np.abs(mu) > 1e-7, moments)
    assert np.mean([mask.mean() for mask in jax.tree.leaves(sure)]) > 0.8
    assert_close(*(jax.tree.map(np.multiply, sure, params) for params in (member.params, twin.as_flax())))

    embedding, logits = jax.jit(recipe.network.apply)({"params": twin.as_flax(), **member.statistics}, views[0].numpy())
    outputs = [embedding / np.linalg.norm(embedding, axis=1, keepdims=True), jax.nn.softmax(logits)]
    assert_close(outputs, [output.detach().numpy() for output in twin.eval()(views[0])])
