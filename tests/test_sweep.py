import json

import numpy as np
import pytest
from conftest import read_tsv
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import cgrjax
from cgrjax.configs.cluster import Contrastive, IDeLUCS
from cgrjax.configs.simulate import Simulation
from cgrjax.ensemble import trainer
from cgrjax.jobs.cluster.sweep_result import Scorer, adjusted_rand_indices


@pytest.fixture(scope="module")
def murky():
    """Asked for more clusters than it has, so that seeds and settings matter."""
    return cgrjax.simulate(Simulation(clusters=2, size=30, length=600), seed=2)


@pytest.fixture
def traces(monkeypatch):
    """The recipe of each trace of the training step."""
    seen, step = [], trainer.train_step
    monkeypatch.setattr(trainer, "train_step", lambda *given, **named: seen.append(given[0]) or step(*given, **named))
    trainer.ensemble_steps.cache_clear()
    return seen


def ensembles(rows):
    return [row for row in rows if row["kind"] == "ensemble"]


def test_32_default_ensembles_share_one_step_and_match_their_single_runs(murky, traces):
    config = {"steps": 20, "landmarks": 48}
    single = cgrjax.cluster(murky.sequences, 8, method=Contrastive(alpha=0.3, **config), seed=9)
    traces.clear()
    grid, labels = {"alpha": [0.7, 0.3]}, single.to_dict()
    rows = cgrjax.sweep(murky.sequences, 8, seeds=16, grid=grid, method=Contrastive(**config), labels=labels).rows
    assert len(traces) == 1 and len(rows) == 32 * 6
    agreement = {(row["alpha"], row["seed"]): row["ari"] for row in ensembles(rows)}
    assert agreement[0.3, 9] >= 0.99 > min(agreement.values())


def test_rounds_and_swept_mutation_rates_change_no_ensemble(murky, traces, monkeypatch):
    config = {"k": 3, "members": 2, "epochs": 3}
    single = cgrjax.cluster(murky.sequences, 5, method=IDeLUCS(transition=0.2, **config), seed=6)
    traces.clear()
    monkeypatch.setattr(trainer, "even_chunk", lambda total, most: 3)  # two rounds, the second padded
    given = {"grid": {"transition": [0.01, 0.2]}, "method": IDeLUCS(**config), "labels": single.to_dict()}
    rows = ensembles(cgrjax.sweep(murky.sequences, 5, seeds=2, seed=5, **given).rows)
    assert len(traces) == 1
    assert [row["ari"] >= 0.99 for row in rows] == [False, False, False, True]


def test_the_command_writes_tidy_tables(run, fasta, genomes, tmp_path):
    fasta.write_text(">stub\nACGT\n" + fasta.read_text())
    words = ["--clusters", 3, "--seeds", 2, "--grid", "alpha=0.5,0.7", "--grid", "learning-rate=0.01", "--members", 2]
    status, output, _ = run("sweep", fasta, *words, "--out", tmp_path / "out")
    assert status == 0 and "alpha 0.5, learning_rate 0.01: stability 1.000" in output
    rows, spread, assignments = (
        read_tsv(tmp_path / "out" / f"{name}.tsv") for name in ("sweep", "spread", "assignments")
    )
    assert [(row["alpha"], row["seed"], row["member"]) for row in rows] == [
        (alpha, seed, member) for alpha in ("0.5", "0.7") for seed in "01" for member in ("", "1", "2")
    ]
    losses = [float(row["loss"]) for row in rows if (row["setting"], row["kind"]) == ("2", "member")]
    summary = next(row for row in spread if (row["setting"], row["kind"], row["measure"]) == ("2", "member", "loss"))
    figures = [float(summary[name]) for name in ("mean", "sd", "min", "max")]
    assert figures == pytest.approx([np.mean(losses), np.std(losses, ddof=1), min(losses), max(losses)], abs=1e-4)
    assert assignments[0]["cluster"] == "unassigned" and "accuracy" not in rows[0]
    assert adjusted_rand_score(list(genomes.labels.values()), [row["cluster"] for row in assignments[1:]]) == 1
    assert json.loads((tmp_path / "out" / "run.json").read_text())["chosen"] == {"setting": 1, "seed": 0}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seeds 0", "--seeds must be at least 1"),
        ("--seeds 5000", "at most 4,096 ensembles"),
        ("--seeds 2 --grid alpha", "NAME=NUMBER"),
        ("--seeds 2 --grid members=2,3", "cannot sweep 'members', only alpha"),
        ("--seeds 2 --grid alpha=0.5,2", "--alpha must be from 0 to 1"),
        ("--seeds 2 --method delucs --grid noise-every=1.5", "whole numbers"),
        ("--seeds 2 --method kmeans", "unknown method 'kmeans'"),
    ],
)
def test_bad_sweeps_are_refused(flags, message, run, fasta, tmp_path):
    status, _, error = run("sweep", fasta, "--clusters", 3, "--out", tmp_path / "out", *flags.split())
    assert status == 2 and message in error


def test_the_label_matched_vote_is_only_a_score():
    # The labels line the last two members up against each other, where they outvote nobody.
    answers = np.array([[0, 0, 0, 1, 1, 1, 1], [1, 0, 0, 0, 1, 1, 0], [1, 0, 1, 0, 0, 1, 0]])
    labels, vote = list("aaabbbb"), answers[1]
    outcome = Scorer(labels, list(range(7))).outcome(vote, np.eye(2)[answers], np.zeros((3, 1)))
    assert outcome.rows[0]["label_matched_hard_vote"] > outcome.rows[0]["hard_vote"]
    assert (outcome.groups[0] == vote).all() and outcome.rows[0]["accuracy"] == pytest.approx(4 / 7)


@given(st.integers(0, 10**6))
def test_stability_is_the_adjusted_rand_index(seed):
    answers = np.random.default_rng(seed).integers(-1, 4, size=(4, 30))
    expected = [adjusted_rand_score(answers[0], other) for other in answers]
    np.testing.assert_allclose(adjusted_rand_indices(answers[0], answers), expected, atol=1e-12)


def test_a_collapsed_ensemble_is_not_stable():
    assert adjusted_rand_indices(np.zeros(9, int), np.zeros((1, 9), int)) == 0
