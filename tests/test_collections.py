"""Real collections: an unknown count, unequal groups, outliers, more sequences than landmarks, new arrivals."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from Bio import Phylo
from conftest import fasta_text, read_tsv

import cgrjax
from cgrjax.configs.cluster import Consensus, Contrastive
from cgrjax.sequences import decode, encode, reverse_complement

SAVED = Path(__file__).parent / "data" / "cluster"


class Evolution:
    def __init__(self, length=1000):
        self.rng, self.length = np.random.default_rng(0), length

    def random(self):
        return self.rng.integers(4, size=self.length, dtype=np.uint8)

    def change(self, codes, share):
        return codes ^ self.rng.integers(1, 4, len(codes), dtype=np.uint8) * (self.rng.random(len(codes)) < share)

    def cloud(self, name, centre, size, shares=(0.02, 0.02)):
        return {f"{name}_{n}": decode(self.change(centre, self.rng.uniform(*shares))) for n in range(size)}

    def clouds(self, sizes, apart=0.06, **options):
        root, sequences = self.random(), {}
        for number, size in enumerate(sizes):
            sequences |= self.cloud(f"g{number}", self.change(root, apart), size, **options)
        return sequences


def truth(ids):
    return {name: name.split("_")[0] for name in ids}


def accuracy(result):
    return cgrjax.score(result.to_dict(), truth(result.ids))["accuracy"]


@pytest.mark.parametrize("num_clusters", [2, None])
def test_six_survive_beside_six_hundred(num_clusters):
    assert accuracy(cgrjax.cluster(Evolution().clouds([600, 6]), num_clusters)) == 1


def test_six_identical_sequences_are_a_group_too():
    evolution = Evolution()
    sequences = evolution.clouds([150]) | evolution.cloud("copies", evolution.random(), 6, (0, 0))
    assert accuracy(cgrjax.cluster(sequences)) == 1


@pytest.mark.parametrize(
    ("size", "shares"),
    [(1, (0, 0)), (4, (0, 0)), (4, (0.002, 0.002)), (30, (0.05, 0.05)), (200, (0.01, 0.2)), (2500, (0, 0.002))],
)
def test_one_cloud_is_one_cluster(size, shares):
    assert set(
        cgrjax.cluster(Evolution().clouds([size], shares=shares), method=Contrastive(landmarks=512)).answers
    ) == {"1"}


def test_groups_without_a_gap_are_counted():
    evolution, sequences = Evolution(3000), {}
    root = evolution.random()
    for group in range(4):
        lineages = [evolution.change(root, 0.02)]
        while len(lineages) < 40:
            lineages += [evolution.change(lineages[evolution.rng.integers(len(lineages))], 0.01)]
        sequences |= {f"g{group}_{n}": decode(codes) for n, codes in enumerate(lineages)}
    result = cgrjax.cluster(sequences)
    assert accuracy(result) == 1 and max(result.evidence, key=lambda row: row.support).num_clusters == 4


def test_nested_taxa_give_levels_and_a_tree(run, tmp_path):
    evolution, sequences = Evolution(), {}
    for family in "ab":
        founder = evolution.random()
        for genus in "xy":
            sequences |= evolution.cloud(family + genus, evolution.change(founder, 0.04), 12, (0.01, 0.01))
    (fasta := tmp_path / "in.fa").write_text(fasta_text(sequences))
    assert run("cluster", fasta, "--out", out := tmp_path / "out")[0] == 0
    levels = read_tsv(out / "levels.tsv")
    assert list(levels[0]) == ["sequence_id", "clusters_2", "clusters_4"]
    for column, prefix in ("clusters_2", 1), ("clusters_4", 2):
        assert cgrjax.score(out / "levels.tsv", {name: name[:prefix] for name in sequences}, column=column)["ari"] == 1
    clear = [row for row in read_tsv(out / "counts.tsv") if row["clear"] == "1"]
    assert [row["num_clusters"] for row in clear if float(row["gap"]) > 0.5] == ["2", "4"]

    result = cgrjax.cluster(sequences, 4)
    tree, cluster_of = Phylo.read(io.StringIO(result.tree), "newick"), result.to_dict()
    sides = [{leaf.name for leaf in clade.get_terminals()} for clade in tree.root]
    assert {cluster_of["ax_0"], cluster_of["ay_0"]} in sides


def test_a_remote_relative_is_doubted_or_gets_its_own_cluster():
    evolution = Evolution()
    clean = evolution.clouds([30, 20, 10])
    sequences = clean | {"remote_0": decode(evolution.change(encode(clean["g0_0"]), 0.22))}
    given = cgrjax.cluster(sequences, 3, labels=truth(clean))
    assert given.scores["accuracy"] == 1 and given.confidence[-1] < 0.2 < 0.6 < given.confidence[:-1].min()
    assert accuracy(cgrjax.cluster(sequences)) == 1


def test_the_tail_of_a_cluster_is_no_outlier():
    assert accuracy(cgrjax.cluster(Evolution().clouds([80, 80, 80], apart=0.7, shares=(0.01, 0.25)), 3)) == 1


@pytest.mark.parametrize("num_clusters", [5, None])
def test_a_small_group_is_found_among_far_more_sequences_than_landmarks(num_clusters):
    result = cgrjax.cluster(
        Evolution(500).clouds([700, 500, 300, 4, 4], apart=0.3), num_clusters, method=Consensus(landmarks=64)
    )
    assert accuracy(result) == 1 and np.isfinite(result.embedding).all()


def test_genomes_in_contigs_of_any_order_and_strand(run, tmp_path):
    genomes = Evolution(30_000).clouds([3, 3])
    for name, letters in genomes.items():
        (tmp_path / f"{name}.fna").write_text(fasta_text({"c1": letters[:9000], "c2": letters[9000:]}))
    flipped = decode(reverse_complement(encode(genomes["g0_0"][9000:])))
    (tmp_path / "g0_again.fna").write_text(fasta_text({"c1": flipped, "c2": genomes["g0_0"][:9000]}))
    assert run("cluster", tmp_path, "--per-file", "--clusters", 2, "--out", out := tmp_path / "out")[0] == 0
    rows = {row.pop("sequence_id"): row for row in read_tsv(out / "embedding.tsv")}
    assert cgrjax.score(out, truth(rows))["accuracy"] == 1 and rows["g0_again"] == rows["g0_0"]
    assert [row["median_length"] for row in read_tsv(out / "clusters.tsv")] == ["30000"] * 2


def test_what_each_cluster_is(run, tmp_path):
    evolution = Evolution()
    rich, plain = np.where(evolution.rng.random(1000) < 0.5, 2, evolution.random()), evolution.random()[:800]
    motif = "ACGGTCATTGCAAT"
    sequences = evolution.cloud("rich", rich, 15) | {"rich_centre": decode(rich)}
    sequences |= {name: letters + motif * 10 for name, letters in evolution.cloud("plain", plain, 10).items()}
    (fasta := tmp_path / "in.fa").write_text(fasta_text(sequences))
    assert run("cluster", fasta, "--clusters", 2, "--fasta", "--out", out := tmp_path / "out")[0] == 0
    first, second = read_tsv(out / "clusters.tsv")
    assert (first["size"], first["central_member"], first["median_length"]) == ("16", "rich_centre", "1000")
    assert float(first["gc_content"]) == pytest.approx(0.75, abs=0.03) and first["stability"] == "1.0"
    strands = [motif * 2, decode(reverse_complement(encode(motif * 2)))]
    windows = {
        f"{s[i : i + 2]}N{s[i + 3 : i + 5]}N{s[i + 6 : i + 8]}N{s[i + 9 : i + 11]}" for s in strands for i in range(14)
    }
    assert len(second["distinctive_words"].split()) == 5 and set(second["distinctive_words"].split()) <= windows
    assert (out / "clusters" / "cluster_2.fasta").read_text() == fasta_text(dict(list(sequences.items())[16:]))
    first_axis = np.array([float(row["axis_1"]) for row in read_tsv(out / "embedding.tsv")])
    assert (first_axis[:16, None] * first_axis[16:] < 0).all()


@pytest.mark.parametrize("method", ["contrastive", "kmeans"])
def test_predict_places_members_and_refuses_strangers(run, tmp_path, method):
    evolution = Evolution()
    sequences = evolution.clouds([40, 40, 40, 10])
    known = {name: letters for name, letters in sequences.items() if name < "g3" and int(name[3:]) < 20}
    cluster_of = cgrjax.cluster(known, 3, method=method, out=tmp_path / "model").to_dict()
    queries = {name: sequences[name] for name in sorted(sequences.keys() - known)}
    queries |= {f"random_{n}": decode(evolution.random()) for n in range(100)} | {"tiny_0": "ACGT"}
    (fasta := tmp_path / "new.fa").write_text(fasta_text(queries))
    assert run("predict", tmp_path / "model", fasta, "--out", tmp_path / "out")[0] == 0
    rows = read_tsv(tmp_path / "out" / "assignments.tsv")
    assert [row["cluster"] for row in rows] == [cluster_of.get(name[:2] + "_0", "unassigned") for name in queries]
    assert all(bool(row["note"]) == (row["cluster"] == "unassigned") == (row["confidence"] == "0.0") for row in rows)


def test_a_stored_model_still_predicts_the_same():
    result, expected = cgrjax.predict(SAVED, SAVED / "queries.fasta"), read_tsv(SAVED / "expected.tsv")
    assert result.answers == [row["cluster"] for row in expected] and set(result.answers) == {"1", "2", "unassigned"}
    assert np.allclose(result.confidence, [float(row["confidence"]) for row in expected], atol=2e-3)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda text: json.dumps(json.loads(text) | {"format_version": 99}).encode(), "format 99"),
        ("model.json", lambda text: text[:20], "damaged"),
        ("model.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "damaged"),
        ("model.safetensors", lambda data: data[:1000], "damaged"),
    ],
)
def test_a_newer_or_damaged_model_gets_one_line(run, tmp_path, name, change, message):
    shutil.copytree(SAVED, model := tmp_path / "model")
    (model / name).write_bytes(change((model / name).read_bytes()))
    status, _, err = run("predict", model, SAVED / "queries.fasta", "--out", tmp_path / "out")
    assert status == 1 and message in err and err.count("\n") == 1


def test_predict_never_replaces_its_own_model(run, tmp_path):
    shutil.copytree(SAVED, model := tmp_path / "model")
    assert run("predict", model, SAVED / "queries.fasta", "--out", model, "--force")[0] == 1


def kin(evolution, size=15):
    """Three genera with lineages inside them, so that no gap sets them apart."""
    root, sequences = evolution.random(), {}
    for group in range(3):
        lineages = [evolution.change(root, 0.03)]
        while len(lineages) < size:
            lineages.append(evolution.change(lineages[evolution.rng.integers(len(lineages))], 0.008))
        sequences |= {f"g{group}_{n}": decode(codes) for n, codes in enumerate(lineages)}
    return sequences


@pytest.mark.parametrize("num_clusters", [3, None])
@pytest.mark.parametrize("kept", [300, 1000, 2000])
@pytest.mark.parametrize("filler", ["", "N"])
def test_fragments_never_group_by_their_region(num_clusters, kept, filler):
    sequences = kin(Evolution(4000), 18)
    parts = {name: s[:kept] + filler * (4000 - kept) for name, s in sequences.items() if int(name[3:]) >= 15}
    answers = cgrjax.cluster(sequences | parts, num_clusters, method="consensus").to_dict()
    assert cgrjax.score(answers, truth(sequences.keys() - parts))["accuracy"] == 1
    assert all(answers[name] in (answers[name[:2] + "_0"], "unassigned" * (kept < 2000)) for name in parts)


@pytest.mark.parametrize("num_clusters", [3, None])
@pytest.mark.parametrize(("kinds", "copies"), [(8, 1), (1, 2)])
def test_junk_spoils_neither_the_clusters_nor_the_model(tmp_path, num_clusters, kinds, copies):
    evolution = Evolution(3000)
    junk = {f"{n}-{copy}": s for n in range(kinds) for s in [decode(evolution.random())] for copy in range(copies)}
    result = cgrjax.cluster((clean := kin(evolution)) | junk, num_clusters, labels=truth(clean), out=tmp_path)
    assert result.scores["accuracy"] == 1 and set(result.answers[45:]) == {"unassigned"}
    strangers = {str(n): decode(evolution.random()) for n in range(20)}
    assert set(cgrjax.predict(tmp_path, strangers).answers) == {"unassigned"}


def test_a_few_strangers_do_not_hide_the_rest():
    evolution = Evolution(3000)
    result = cgrjax.cluster(kin(evolution) | evolution.cloud("virus", evolution.random(), 3))
    assert 2 in result.levels and len(set(zip(result.answers, truth(result.ids).values(), strict=True))) == len(
        result.profiles
    )


@pytest.mark.parametrize(("sizes", "apart"), [([10, 10], 0.7), ([10] * 3, 0.03), ([10] * 6, 0.05)])
def test_groups_of_exact_copies(sizes, apart):
    assert accuracy(cgrjax.cluster(Evolution().clouds(sizes, apart, shares=(0, 0)))) == 1


def test_one_stranger_among_few():
    assert cgrjax.cluster(Evolution().clouds([30, 1], 0.7, shares=(0, 0))).answers[-2:] == ["1", "unassigned"]
    assert accuracy(cgrjax.cluster(Evolution().clouds([2, 1], 0.7), np.int64(2))) == 1


def test_unrelated_sequences_are_no_cluster(run, tmp_path):
    (fasta := tmp_path / "in.fa").write_text(fasta_text(Evolution().clouds([1] * 60, 0.75)))
    status, printed, _ = run("cluster", fasta, "--out", out := tmp_path / "out")
    assert status == 0 and "60 unassigned" in printed and "more alike than chance" in printed
    assert Phylo.read(out / "sequences.nwk", "newick").count_terminals() == 60
    assert set(cgrjax.predict(out, fasta).answers) == {"unassigned"}


@pytest.mark.parametrize(("length", "most_changes"), [(253, 1), (600, 3)])
def test_many_near_copies_of_a_short_marker_are_one_cluster(length, most_changes):
    rng = np.random.default_rng(0)
    copies = np.tile(rng.integers(4, size=length, dtype=np.uint8), (1000, 1))
    for codes in copies:
        codes[rng.integers(length, size=rng.integers(most_changes + 1))] ^= rng.integers(1, 4, dtype=np.uint8)
    assert set(cgrjax.cluster(dict(enumerate(map(decode, copies))), method="consensus").answers) == {"1"}


def test_a_diverse_model_refuses_what_only_shares_its_composition(tmp_path):
    rng = np.random.default_rng(0)

    def at_rich():
        return rng.choice(4, 20_000, p=[0.4, 0.1, 0.1, 0.4]).astype(np.uint8)

    def descendant(codes, change):
        return decode(np.where(rng.random(len(codes)) < change, at_rich(), codes))

    founders = [at_rich() for _ in range(3)]
    known = [descendant(codes, change) for codes in founders for change in np.linspace(0.02, 0.25, 30)]
    cgrjax.cluster(dict(enumerate(known)), 3, method="consensus", out=tmp_path / "model")
    queries = {"member": descendant(founders[0], 0.1), "remote": descendant(founders[0], 0.32), "poly-A": "A" * 9000}
    placed = cgrjax.predict(tmp_path / "model", queries | {number: decode(at_rich()) for number in range(20)})
    assert placed.answers[0] == placed.answers[1] != "unassigned" and set(placed.answers[2:]) == {"unassigned"}
    assert placed.confidence[0] > 0.9 > placed.confidence[1]


def test_a_model_is_unsure_of_a_sister_taxon_that_it_lacks(tmp_path):
    evolution = Evolution(3000)
    sequences = evolution.clouds([30, 30, 30, 10], apart=0.04, shares=(0.03, 0.04))
    # One wide cluster must not vouch for the others.
    sequences |= evolution.cloud("wide", evolution.change(encode(sequences["g0_0"]), 0.2), 30, (0.1, 0.15))
    absent = {name: sequences.pop(name) for name in list(sequences) if name.startswith("g3")}
    members = {name: sequences.pop(name) for name in list(sequences) if name.endswith("9")}
    cgrjax.cluster(sequences, 4, out=tmp_path)
    assert cgrjax.predict(tmp_path, absent).confidence.max() < 0.5
    assert np.median(cgrjax.predict(tmp_path, members).confidence) > 0.7
