"""A user's own network through the trainer, and checkpoints that earlier runs and releases left."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flax import linen as nn

import cgrjax
from cgrjax.configs.cluster import CGRclust, DeLUCS, IDeLUCS
from cgrjax.ensemble import Heads, Mimic, Network, contrastive_loss
from cgrjax.features import kmer_counts
from cgrjax.io.checkpoints import Checkpoints

STORED = Path(__file__).parent / "data" / "checkpoints"
"""Written by cgrjax 0.1.0: three members after three of eight steps, and the losses of the whole run."""
SEQUENCES = STORED / "sequences.fasta.gz"


class Linear(nn.Module):
    num_clusters: int = 0

    @nn.compact
    def __call__(self, inputs, training=False):
        embedding = nn.Dense(16)(inputs)
        return Heads(embedding, nn.Dense(self.num_clusters)(embedding)) if self.num_clusters else embedding


def triplets(codes):
    return kmer_counts(codes, 3)


def contrast(first, second, settings):
    return contrastive_loss(first.embedding, second.embedding, settings["temperature"])


NETWORK = Network(
    module=Linear(),
    feature=triplets,
    views=[Mimic(), Mimic(transition=0.02)],
    loss=contrast,
    settings={"temperature": 0.5},
    members=2,
    epochs=8,
)


def test_a_network_without_a_cluster_head_is_cut_by_k_means_and_sweeps_like_its_single_runs(genomes, tmp_path):
    sequences = genomes.sequences | {"stub": "ACGT"}
    single = NETWORK.with_settings({"temperature": 0.2})
    result = cgrjax.cluster(sequences, 3, method=single, seed=1, out=tmp_path)
    assert cgrjax.score(result.answers[:-1], list(genomes.labels.values()))["accuracy"] == 1
    assert result.networks.embeddings.shape == (2, 37, 16) and np.isnan(result.networks.embeddings[:, -1]).all()
    recorded = json.loads((tmp_path / "run.json").read_text())["settings"]["method"]
    assert (recorded["module"], recorded["loss"], recorded["settings"]) == ("Linear", "contrast", {"temperature": 0.2})

    rows = cgrjax.sweep(sequences, 3, seeds=1, seed=1, grid={"temperature": [0.5, 0.2]}, method=NETWORK).rows
    losses = {row["temperature"]: row["loss"] for row in rows if row["kind"] == "ensemble"}
    assert losses[0.2] == pytest.approx(result.losses[:, -1].mean(), abs=1e-3) and losses[0.5] > losses[0.2]


def test_a_network_resumes_unless_its_loss_was_edited(genomes, tmp_path, monkeypatch, caplog):
    def run(weight):
        def loss(first, second, settings):
            return weight * contrast(first, second, settings)

        caplog.clear()
        options = {"out": tmp_path, "force": True, "checkpoint_every": 0}
        return cgrjax.cluster(genomes.sequences, 3, method=replace(NETWORK, loss=loss), **options).losses

    caplog.set_level("INFO", "cgrjax")
    monkeypatch.setattr(Checkpoints, "discard", lambda _: None)
    first = run(1)
    assert (run(1) == first).all() and "Resuming" in caplog.text
    assert run(2)[:, 0] == pytest.approx(2 * first[:, 0]) and "Resuming" not in caplog.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"module": Linear}, "an instance of a Flax"),
        ({"module": nn.Dense(3)}, "training=False"),
        ({"module": Linear(5)}, "5 logits for 3 clusters"),
        ({"views": [Mimic()]}, "two or more"),
        ({"settings": {"seed": 1}}, "cannot be called 'seed'"),
        ({"settings": {"temperature": "hot"}}, "must be a number"),
    ],
)
def test_a_network_that_cannot_work_is_refused(changes, message, genomes):
    with pytest.raises(cgrjax.UsageError, match=message):
        cgrjax.cluster(genomes.sequences, 3, method=replace(NETWORK, **changes))


def test_a_checkpoint_of_the_first_release_resumes(tmp_path, caplog):
    caplog.set_level("INFO", "cgrjax")
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    method = CGRclust(k=5, channels=4, width=16, embedding_size=8, members=3, epochs=8, learning_rate=0.003)
    result = cgrjax.cluster(SEQUENCES, 3, method=method, out=tmp_path)
    assert "at step 3 of 8" in caplog.text and not any(tmp_path.glob("checkpoints-*"))
    np.testing.assert_allclose(result.losses, np.load(STORED / "losses.npy"), rtol=1e-3)


@pytest.mark.parametrize(
    ("command", "options", "fingerprint"),
    [
        ("cluster", {"method": CGRclust()}, "c5325387e426c882"),
        ("cluster", {"method": DeLUCS()}, "423bf84b6e1ce4b0"),
        ("cluster", {"method": IDeLUCS()}, "3c3ba6c1b187bd7f"),
        ("sweep", {"method": DeLUCS(), "seeds": 2, "grid": {"balance": [1.0, 2.5]}}, "d81e330d4d9ce622"),
    ],
)
def test_the_published_methods_keep_the_fingerprints_of_the_first_release(command, options, fingerprint, monkeypatch):
    def stop(study, trials, checkpoints):
        raise InterruptedError(checkpoints.fingerprint)

    monkeypatch.setattr("cgrjax.ensemble.pairs.PairStudy", lambda *_, **__: None)
    monkeypatch.setattr("cgrjax.ensemble.trainer.run_trials", stop)
    with pytest.raises(InterruptedError, match=fingerprint):
        getattr(cgrjax, command)(SEQUENCES, 3, **options)


def test_a_checkpoint_of_the_former_default_method_is_passed_over_with_a_message(run, tmp_path):
    (former := tmp_path / "checkpoints-4e8a43c2cc038e35").mkdir()
    status, _, log = run("cluster", SEQUENCES, "--clusters", 3, "--out", tmp_path)
    assert status == 0 and f"Starting afresh: {former}" in log and former.exists()
