"""The published methods: their parts, and each one through the command."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from conftest import read_tsv
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import cgrjax
from cgrjax.configs.cluster import CGRclust, DeLUCS, IDeLUCS
from cgrjax.ensemble import devices as layout
from cgrjax.ensemble.devices import Footprint, plan_layout
from cgrjax.ensemble.losses import iic_loss
from cgrjax.ensemble.networks import InputLayer, TwinHeadCNN
from cgrjax.ensemble.pairs import Mimic, Network, PairBatches, shuffled
from cgrjax.ensemble.vote import Networks, hard_vote, kmeans_vote, match_members
from cgrjax.features import fcgr
from cgrjax.jobs.cluster import methods, published
from cgrjax.scores import matched_accuracy
from cgrjax.sequences import encode

SMALL_CNN = "--k 5 --channels 4 --width 16 --embedding-size 8 --members 3 --epochs 40 --learning-rate 0.003"
SMALL_DELUCS = "--k 4 --members 3 --epochs 120 --learning-rate 0.0005 --noise-every 20 --noise 0.04"


@pytest.mark.parametrize(("balance", "expected"), [(2.8, -2.475368), (1, -0.030272)])
def test_iic_check_values(balance, expected):
    first, second = np.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]]), np.array([[0.8, 0.2], [0.3, 0.7], [0.7, 0.3]])
    assert jax.jit(iic_loss)(first, second, balance) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("k", "flat"), [(5, 512), (6, 4608), (7, 25_088), (8, 115_200)])
def test_cnn_has_the_papers_size(k, flat):
    params = jax.eval_shape(TwinHeadCNN(3).init, jax.random.key(0), np.zeros((1, 2**k, 2**k)))["params"]
    assert sum(leaf.size for leaf in jax.tree.leaves(params)) == 3_760_640 + 513 * 3 + 512 * (flat - 4608)


def test_input_layer_is_a_dense_layer_up_to_rounding():
    rng = np.random.default_rng(0)
    inputs, kernel, weights = (rng.normal(size=shape).astype(np.float32) for shape in [(9, 64), (5, 64), (9, 5)])

    def weighted(kernel):
        return (InputLayer(5).apply({"params": {"kernel": kernel, "bias": np.ones(5)}}, inputs) * weights).sum()

    value, gradient = jax.jit(jax.value_and_grad(weighted))(kernel)
    assert value == pytest.approx(((inputs @ kernel.T + 1) * weights).sum(), abs=0.5)
    np.testing.assert_allclose(gradient, weights.T @ inputs, atol=0.06)


@given(st.integers(1, 500), st.integers(0, 2**31 - 1))
def test_shuffle_is_a_permutation(size, seed):
    order = jax.jit(shuffled)(np.uint32([seed, 0]), np.arange(500) % size, np.uint32(size))
    assert sorted(np.asarray(order)[:size]) == list(range(size))


def test_shuffle_favours_no_arrangement():
    keys = np.random.default_rng(0).integers(2**32, size=(6000, 2), dtype=np.uint32)
    orders = jax.jit(jax.vmap(lambda key: shuffled(key, np.arange(4), 4)))(keys)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24 and counts.min() > 190 and counts.max() < 310


def test_each_epoch_holds_every_pair_in_a_new_order():
    batches, data = PairBatches(num_pairs=22, most=8), np.arange(2 * 11 * 3).reshape(2, 11, 3)
    settings = {"seed": np.uint32([1, 2]), "trial": 1}
    first, second, _ = jax.jit(jax.vmap(batches, (None, None, None, 0)))(None, data, settings, np.arange(6))
    assert second.shape == (6, 8) and (first == second // 3 * 3).all()
    epochs = np.asarray(second).reshape(2, -1)
    assert set(epochs[0]) == set(epochs[1]) == set(data[1, :, 1:].flat) and (epochs[0] != epochs[1]).any()


def test_each_kind_of_mimic():
    kinds = [Mimic(), Mimic(transition=0.1), Mimic(transversion=0.1), Mimic(obscured=20), Mimic(share=0.6)]
    copies = (kind(jax.random.key(0), encode("A" * 20_000)) for kind in kinds)
    same, transitions, transversions, obscured, fragment = (np.bincount(copy, minlength=4)[:4] for copy in copies)
    assert same.tolist() == [20_000, 0, 0, 0] and obscured.sum() == 19_980 and fragment.sum() == 12_000
    np.testing.assert_allclose(transitions, [18_000, 0, 2000, 0], rtol=0.1)
    np.testing.assert_allclose(transversions, [18_000, 1000, 0, 1000], rtol=0.1)


def test_the_papers_mimics():
    def views(config):
        return published.as_network(config, 3).views

    assert views(CGRclust()) == [Mimic(1e-4, 5e-5), Mimic(1e-2, 5e-3)]
    assert views(CGRclust(augmentation="fragment")) == [Mimic(share=0.95), Mimic(share=0.6)]
    assert views(DeLUCS(mimics=4)) == [Mimic(), Mimic(1e-4), Mimic(0, 5e-5), *[Mimic(1e-4, 5e-5)] * 2]
    assert views(IDeLUCS()) == [Mimic(1e-2, 5e-3), Mimic(1e-2), Mimic(0, 5e-3), Mimic(obscured=20)]


def test_images_are_standardised_fcgrs_and_a_flat_one_is_no_nan():
    codes = encode("ACGTTNACGGA")
    counts = np.float32([cgrjax.features.kmer_counts(codes, 2), np.ones(16)])
    image, flat = published.images(counts)
    np.testing.assert_allclose(image, np.array([-0.7071, 0.7071, 2.1213])[fcgr(codes, 2)], atol=1e-4)
    assert not flat.any()


def test_cgrclust_decays_its_step_size_every_200_batches():
    optimiser = published.cgrclust_optimiser({name: getattr(CGRclust, name) for name in CGRclust.sweepable})
    weight = np.float32(0)
    _, updates = jax.lax.scan(
        lambda state, _: optimiser.update(1.0, state, weight)[::-1], optimiser.init(weight), length=401
    )
    np.testing.assert_allclose(np.asarray(updates)[[0, 199, 200, 400]], -7e-5 * np.array([1, 1, 0.9, 0.81]), rtol=1e-3)


def test_delucs_adds_noise_only_between_the_right_epochs():
    settings = {"noise": 0.09, "noise_every": np.float32(50), "epoch_steps": np.int32(2)}
    shake = jax.jit(jax.vmap(published.add_noise, (None, None, None, 0)))
    shaken = shake(jax.random.key(0), np.zeros(5000), settings, np.array([0, 50, 99, 100, 101, 200]))
    np.testing.assert_allclose(np.std(shaken, axis=1), [0, 0, 0, 0.09, 0, 0.09], rtol=0.05)


def test_votes():
    sure, unsure = [[0.99, 0.01], [0.1, 0.9], [0.9, 0.1]], [[0.45, 0.55], [0.1, 0.9], [0.9, 0.1]]
    tables = np.array([sure, unsure, np.fliplr(unsure)])
    soft, hard = (
        published.cgrclust(CGRclust(vote=vote), 2).vote(Networks(None, None, None, tables), 0).groups
        for vote in ("soft", "hard")
    )
    assert soft[0] == soft[2] != soft[1] and hard[0] == hard[1] != hard[2]
    np.testing.assert_allclose(hard_vote(tables, match_members(tables)).max(axis=1), [2 / 3, 1, 1])
    agreed = kmeans_vote(np.random.default_rng(0), np.eye(3)[[[0, 0, 1, 1], [2, 2, 0, 0]]])
    assert agreed.shape == (4, 2) and agreed.argmax(axis=1).tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])
    np.testing.assert_allclose(agreed.max(axis=1), 1)


def test_mixture_within_the_span_is_the_full_mixture():
    points = np.random.default_rng(0).normal(size=(20, 50)) * 1e-3
    full, reduced = (
        GaussianMixture(3, random_state=0).fit(x).predict_proba(x) for x in (points, methods.within_span(points))
    )
    assert methods.within_span(points).shape == (20, 20)
    np.testing.assert_allclose(reduced, full, atol=1e-6)


@pytest.mark.parametrize(
    "flags",
    [
        f"cgrclust --clusters 3 {SMALL_CNN}",
        f"delucs --clusters 3 {SMALL_DELUCS}",
        "idelucs --k 4 --members 2 --epochs 10 --network small",
        "gmm --clusters 3",
    ],
    ids=lambda flags: flags.split()[0],
)
def test_each_method_finds_clear_clusters(flags, run, fasta, genomes, tmp_path):
    with fasta.open("a") as file:
        file.write(">stub\nACGT\n")
    assert run("cluster", fasta, "--out", tmp_path / "out", "--method", *flags.split())[0] == 0
    *rows, stub = read_tsv(tmp_path / "out" / "assignments.tsv")
    assert matched_accuracy([genomes.labels[row["sequence_id"]] for row in rows], [row["cluster"] for row in rows]) == 1
    assert stub["cluster"] == "unassigned" and all(0 < float(row["confidence"]) <= 1 for row in rows)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("cgrclust --k 4", "from 5 to 8"),
        ("cgrclust --k 9", "from 5 to 8"),
        ("cgrclust --alpha 1.5", "--alpha must be from 0 to 1"),
        ("cgrclust --strong-fragment 0", "--strong-fragment must be above 0"),
        ("delucs --epochs 0", "--epochs must be at least 1"),
        ("idelucs --learning-rate nan", "--learning-rate must be"),
        ("cgrclust --k 8", "GB of memory, and the limit is 0.1 GB"),
    ],
)
def test_bad_settings_are_refused_before_any_work(flags, message, run, fasta, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "memory_limit", lambda: 10**8)
    monkeypatch.setattr(Network, "inputs", None)
    status, _, error = run("cluster", fasta, "--clusters", 3, "--out", tmp_path / "out", "--method", *flags.split())
    assert status == 2 and message in error and not (tmp_path / "out").exists()


def test_a_mixture_too_large_for_memory_is_refused(genomes, monkeypatch):
    monkeypatch.setattr(methods, "host_memory", lambda: 10**6)
    with pytest.raises(cgrjax.UsageError, match="3 covariance matrices"):
        cgrjax.cluster(genomes.sequences, 3, method="gmm")


def test_diverged_training_is_refused_not_voted_on(genomes):
    config = replace(DeLUCS(k=4, members=3), learning_rate=1e30)
    with pytest.raises(cgrjax.UsageError, match="diverged"):
        cgrjax.cluster(genomes.sequences, 3, method=config)


def test_layout_splits_heavy_batches_and_keeps_chunks_within_memory(monkeypatch):
    monkeypatch.setattr(layout, "memory_limit", lambda: 10**6)
    devices = jax.device_count()
    heavy, light = plan_layout(7, Footprint(state=10, batch=400_000)), plan_layout(7, Footprint(state=100, batch=10))
    assert heavy.mesh.devices.shape == (1, devices) and heavy.chunk == 1
    assert light.mesh.devices.shape == (devices, 1) and light.chunk >= 7
