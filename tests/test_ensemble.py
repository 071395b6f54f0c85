"""The losses, and the promises of the vmapped, sharded trainer."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import cgrjax
from cgrjax.configs.cluster import Contrastive
from cgrjax.configs.simulate import Simulation
from cgrjax.ensemble.losses import cluster_loss, contrastive_loss
from cgrjax.ensemble.member import init_member, train_step
from cgrjax.ensemble.trainer import Trial, member_seeds, take, train
from cgrjax.ensemble.vote import match_members, soft_vote
from cgrjax.jobs.cluster import contrastive
from cgrjax.jobs.cluster.landmarks import Collection
from cgrjax.sequences import encode

SEEDS = member_seeds(7, 5)


def overlapping_clouds():
    sequences = cgrjax.simulate(Simulation(clusters=3, size=40, length=500, between=0.02, within=0.08)).sequences
    rows = np.arange(len(sequences))
    return Collection.of(list(map(encode, sequences.values())), rows, np.full(len(rows), -1), rows).landmarks


def problem_and_settings():
    plan = contrastive.study(overlapping_clouds()).plan([Trial(Contrastive(), 7)])
    return plan, plan.settings


def test_loss_check_values():
    instances = contrastive_loss(
        jnp.array([[1, 0], [0, 1], [0.6, 0.8]]), jnp.array([[0.8, 0.6], [0, 1], [-0.6, 0.8]]), 0.1
    )
    clusters = cluster_loss(
        jnp.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]]), jnp.array([[0.8, 0.2], [0.3, 0.7], [0.7, 0.3]])
    )
    assert instances == pytest.approx(2.586504, abs=1e-5)
    assert clusters == pytest.approx(0.879078, abs=1e-5)


def test_a_vmapped_member_equals_the_same_member_trained_alone():
    problem, settings = problem_and_settings()
    together = train(problem.recipe, SEEDS, problem.data, settings, steps=3)
    key = jax.random.fold_in(jax.random.PRNGKey(7), 3)
    member = jax.jit(partial(init_member, problem.recipe))(key, problem.data, take(settings, 3))
    step = jax.jit(partial(train_step, problem.recipe))
    for expected in together.losses[3]:
        member, loss = step(problem.data, member)
        assert loss == pytest.approx(expected, rel=1e-4)
    chex.assert_trees_all_close(member.params, take(together.variables["params"], 3), atol=1e-3)
    assert len(set(together.losses[:, 0].tolist())) == 5


def test_the_step_is_traced_once():
    (problem, settings), traces = problem_and_settings(), []

    def loss(*arguments):
        traces.append(1)
        return contrastive.loss(*arguments)

    for steps in (3, 20):
        train(replace(problem.recipe, loss=loss), SEEDS + steps, problem.data, settings, steps=steps)
    assert len(traces) == 1


def test_members_are_matched_to_each_other():
    rng = np.random.default_rng(0)
    truth = np.eye(4)[rng.integers(4, size=50)]
    members = np.array([rng.dirichlet(np.ones(4), 50), *(truth[:, rng.permutation(4)] for _ in range(4))])
    votes = soft_vote(members, match_members(members))
    assert adjusted_rand_score(truth.argmax(axis=1), votes.argmax(axis=1)) == 1
    assert votes.max(axis=1).min() >= 0.8


def report_this_process():
    """Runs in a process of its own for each number of devices."""
    from cgrjax.ensemble.devices import MEMBERS, Footprint, plan_layout, spread
    from cgrjax.ensemble.trainer import ensemble_init, ensemble_steps
    from cgrjax.features import batching, kmer_counts
    from cgrjax.maths.devices import pad_rows

    (problem, settings), layout = problem_and_settings(), plan_layout(5, Footprint())
    own = spread(jax.tree.map(partial(pad_rows, multiple=layout.chunk), (SEEDS, settings)), layout.mesh, MEMBERS)
    data = spread(problem.data, layout.mesh)
    members = ensemble_init(problem.recipe, layout.mesh)(data, own)
    members, losses = ensemble_steps(problem.recipe, layout.mesh)((data, np.int32(1)), members)
    kernel, rows = members.params["Dense_0"]["kernel"], np.zeros((24, 1024), np.uint8)
    counts = batching._plan(kmer_counts, False, (("k", 2),))[0](None, (np.zeros((24, 2), np.uint32), rows))
    report = {
        "shards": [len({str(shard.index) for shard in array.addressable_shards}) for array in (kernel, counts)],
        "losses": np.asarray(losses)[:5, 0].tolist(),
        "gradients": np.asarray(members.optimiser_state[0].mu["Dense_0"]["kernel"])[:5].tolist(),
        "groups": contrastive.fit(overlapping_clouds(), Contrastive(), 7).linkage.cut(3).tolist(),
    }
    print(json.dumps(report))


def test_the_number_of_devices_changes_nothing():
    def report(devices):
        code = "import conftest, test_ensemble; test_ensemble.report_this_process()"
        env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
        return json.loads(subprocess.check_output([sys.executable, "-c", code], env=env, cwd=Path(__file__).parent))

    reports = {devices: report(devices) for devices in (1, 3, 8)}
    for devices, own in reports.items():
        assert own["shards"] == [devices, devices]
        assert np.allclose(own["losses"], reports[1]["losses"], rtol=0, atol=1e-5)
        assert np.allclose(own["gradients"], reports[1]["gradients"], rtol=0, atol=1e-5)
        assert adjusted_rand_score(own["groups"], reports[1]["groups"]) >= 0.99
