"""`cgrjax cluster` from the outside: its files, its invariances and its refusals."""

import hashlib
import json
import os
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from conftest import fasta_text, read_tsv

import cgrjax
from cgrjax.configs.cluster import Graph
from cgrjax.configs.simulate import Simulation
from cgrjax.sequences import decode, encode, reverse_complement


@pytest.fixture(scope="module")
def murky():
    """Clusters so close that any change of the computation would move some sequence."""
    return cgrjax.simulate(Simulation(clusters=3, size=20, length=400, between=0.01, within=0.08), seed=2)


def write_labels(path, labels):
    path.write_text("sequence_id\tlabel\n" + "".join(f"{name}\t{label}\n" for name, label in labels.items()))
    return path


@pytest.mark.parametrize("method", ["contrastive", "consensus", "graph", "kmeans"])
def test_each_method_writes_the_same_files(run, genomes, tmp_path, method):
    kept = [name for number, name in enumerate(genomes.labels) if number > 8]
    records = {"short": "ACGT", **{name: genomes.sequences[name] for name in kept}, "empty": "", "masked": "N" * 500}
    (fasta := tmp_path / "in.fa").write_text(fasta_text(records))
    labels, out = write_labels(tmp_path / "labels.tsv", {name: genomes.labels[name] for name in kept}), tmp_path / "out"
    status, printed, _ = run("cluster", fasta, "--clusters", 3, "--method", method, "--labels", labels, "--out", out)
    assert status == 0 and "30 sequences in 3 clusters, 3 unassigned" in printed and "accuracy 100.0%" in printed

    rows = read_tsv(out / "assignments.tsv")
    assert list(rows[0])[:7] == ["sequence_id", "cluster", "confidence", "note", "nearest", "identity", "coverage"]
    assert [row["sequence_id"] for row in rows] == list(records)
    notes = [row["note"].split(":")[0] for row in rows if row["cluster"] == "unassigned"]
    assert notes == ["too short", "empty sequence", "too few unambiguous bases"]
    sizes = Counter(row["cluster"] for row in rows)
    assert sizes["1"] >= sizes["2"] >= sizes["3"] and sizes["1"] > sizes["3"]
    assert all(0 <= float(row["confidence"]) <= 1 for row in rows)

    record = json.loads((out / "run.json").read_text())
    assert (record["format_version"], record["command"], record["seed"]) == (1, "cluster", 0)
    assert record["settings"]["method"]["name"] == method and record["scores"]["ari"] == 1
    assert record["inputs"][str(fasta)] == "sha256:" + hashlib.sha256(fasta.read_bytes()).hexdigest()
    assert record["labels"]["checksum"] == "sha256:" + hashlib.sha256(labels.read_bytes()).hexdigest()
    assert record["devices"] and record["timings"]["cluster"] > 0 and "jax" in record["versions"]
    assert sorted(path.name for path in out.iterdir()) == sorted([*record["files"], "run.json"])
    assert run("score", out, labels)[1] == "accuracy\t1.0000\nami\t1.0000\nari\t1.0000\n"


def test_labels_and_reruns_change_nothing(murky, tmp_path):
    scrambled = dict(zip(murky.labels, random.Random(0).sample(list(murky.labels.values()), 60), strict=True))
    tables = set()
    for number, labels in enumerate([murky.labels, scrambled, None, None]):
        cgrjax.cluster(murky.sequences, 3, labels=labels, out=tmp_path / str(number))
        tables.add((tmp_path / str(number) / "assignments.tsv").read_bytes())
    assert len(tables) == 1
    assert not np.array_equal(*(cgrjax.cluster(murky.sequences, 3, seed=seed).confidence for seed in (0, 1)))


@pytest.mark.parametrize("num_clusters", [3, None])
def test_order_and_strand_change_nothing(murky, num_clusters):
    rng = random.Random(0)
    shuffled = {
        name: decode(reverse_complement(encode(letters))) if rng.random() < 0.5 else letters
        for name, letters in rng.sample(list(murky.sequences.items()), 60)
    }
    assert sorted(cgrjax.cluster(shuffled, num_clusters).rows()) == sorted(
        cgrjax.cluster(murky.sequences, num_clusters).rows()
    )


def test_unusable_records_leave_the_others_unaffected(murky):
    with_junk = cgrjax.cluster(murky.sequences | {"x": "", "y": "ACGTNNNN" * 50}, 3)
    assert list(with_junk.rows())[:-2] == list(cgrjax.cluster(murky.sequences, 3).rows())


def test_a_mosaic_is_the_least_confident(genomes):
    first, second = (
        {label: genomes.sequences[name] for name, label in genomes.labels.items()}[g] for g in ("group1", "group2")
    )
    result = cgrjax.cluster(genomes.sequences | {"mosaic": first[:450] + second[450:]}, 3)
    assert result.ids[result.confidence.argmin()] == "mosaic"


@pytest.mark.parametrize("method", ["contrastive", "consensus", "graph", "kmeans"])
@pytest.mark.parametrize("size", [1, 2])
def test_as_few_records_as_clusters(method, size):
    sequences, labels = cgrjax.simulate(Simulation(clusters=2, size=size, length=500))
    assert cgrjax.cluster(sequences, 2, method=method, labels=labels).scores["accuracy"] == 1


def test_users_text_stays_in_its_cell(genomes, tmp_path):
    names = ['"quoted', "tab\there", "line\nbreak", "=1+1", "caf\udce9"]
    cgrjax.cluster(dict(zip(names, genomes.sequences.values(), strict=False)), 1, out=tmp_path)
    assert [row["sequence_id"] for row in read_tsv(tmp_path / "assignments.tsv")] == [
        "'=1+1" if name == "=1+1" else name for name in names
    ]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--clusters", 37], 1, "cannot make 37 clusters from 36 distinct usable sequences"),
        (["--clusters", 0], 2, "--clusters must be at least 1"),
        (["--method", "magic"], 2, "unknown method 'magic'"),
        (["--alpha", 2], 2, "--alpha must be from 0 to 1"),
        (["--seed", -1], 2, "--seed must be"),
        (["--threads", 0], 2, "--threads must be"),
        (["--labels", "absent.tsv"], 1, "absent.tsv: no such file"),
        (["--known", "absent.tsv"], 1, "absent.tsv: no such file"),
        (["--known", "absent.tsv", "--method", "kmeans"], 2, "--known needs --method"),
        (["--known-column", "genus"], 2, "--known-column needs --known"),
    ],
)
def test_refusals_are_one_line_and_write_nothing(run, fasta, tmp_path, flags, status, message):
    found, _, err = run("cluster", fasta, *flags, "--out", tmp_path / "out")
    assert found == status and message in err and err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_usage_errors_exit_with_2(run, fasta):
    assert [run(*words)[0] for words in ([], ["frobnicate"], ["cluster"], ["cluster", fasta, "--nonsense"])] == [2] * 4


def test_a_folder_that_cannot_be_made_is_refused(run, fasta):
    status, _, err = run("cluster", fasta, "--out", fasta / "out")
    assert status == 1 and "cannot write" in err


def test_results_are_replaced_only_by_force_and_only_whole(run, fasta, tmp_path, monkeypatch):
    def cluster(*flags):
        return run("cluster", fasta, "--method", "graph", "--out", out, *flags)

    def contents():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    def fail(*_):
        raise OSError(28, "No space left on device")

    out = tmp_path / "out"
    assert cluster("--fasta", "--quiet") == (0, "", "")
    (out / "notes.txt").write_text("mine")
    before = contents()
    assert cluster()[0] == 1 and contents() == before
    with monkeypatch.context() as patch:
        patch.setattr("cgrjax.results.write_model", fail)
        assert cluster("--clusters", 2, "--force")[::2] == (1, f"cgrjax: {out}: No space left on device\n")
    assert contents() == before
    assert cluster("--clusters", 2, "--force")[0] == 0
    assert {path.name for path in before.keys() - contents().keys()} >= {"cluster_3.fasta"}
    assert (out / "notes.txt").read_text() == "mine"


def test_a_users_file_of_the_same_name_is_not_overwritten(run, fasta, tmp_path):
    (tmp_path / "clusters.tsv").write_text("mine")
    assert run("cluster", fasta, "--clusters", 1, "--out", tmp_path)[0] == 1
    assert (tmp_path / "clusters.tsv").read_text() == "mine" and not (tmp_path / "assignments.tsv").exists()


def test_simulate_is_seeded_and_writes_what_cluster_reads(run, tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        assert run("simulate", "--clusters", 2, "--size", 3, "--seed", seed, "--out", tmp_path / name)[0] == 0
    a, b, c = ((tmp_path / name / "sequences.fasta").read_text() for name in "abc")
    assert a == b != c
    assert (
        cgrjax.cluster(tmp_path / "a" / "sequences.fasta", 2, labels=tmp_path / "a" / "labels.tsv").scores["ari"] == 1
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_the_demo_shows_progress_on_a_terminal(tmp_path):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    done = subprocess.run(
        [sys.executable, "-m", "cgrjax", "demo", "--out", tmp_path], stdout=subprocess.PIPE, stderr=theirs
    )
    assert done.returncode == 0 and b"accuracy 100.0%" in done.stdout and str(tmp_path).encode() in done.stdout
    assert b"Counting words" in os.read(ours, 1 << 16)


@pytest.mark.parametrize("features", ["kmers", "supervectors", "mldsp"])
def test_no_feature_sees_the_strand_that_a_landmark_is_kept_on(features):
    sequences, labels = cgrjax.simulate(Simulation(clusters=2, size=12, length=3000, between=0.3, within=0.001))
    # The first base decides the canonical strand, and here it differs within each cluster.
    marked = {name: "AT"[number % 2] + letters + "C" for number, (name, letters) in enumerate(sequences.items())}
    assert cgrjax.cluster(marked, 2, method=Graph(features=features), labels=labels).scores["accuracy"] == 1
