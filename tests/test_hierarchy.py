"""The one tree behind `cgrjax cluster`: many unequal groups, levels, unrelated sequences, known names, contigs."""

import io
import json

import numpy as np
import pytest
from Bio import Phylo
from conftest import fasta_text, read_tsv
from test_collections import Evolution, accuracy, truth

import cgrjax
from cgrjax.configs.cluster import Consensus, Contrastive
from cgrjax.sequences import decode, encode

UNEQUAL = [60, 30, 10, 5, 3, 2, 2, 1, 1, 1, 1, 1, 1]


def genera(evolution, size=6):
    """Three genera of three species each. A name such as "ax_0" gives the genus and then the species."""
    root, sequences = evolution.random(), {}
    for genus in "abc":
        founder = evolution.change(root, 0.1)
        for species in "xyz":
            sequences |= evolution.cloud(genus + species, evolution.change(founder, 0.03), size, (0.005, 0.005))
    return sequences


@pytest.mark.parametrize("num_clusters", [len(UNEQUAL), None])
def test_groups_of_one_are_found_beside_large_ones(num_clusters):
    assert accuracy(cgrjax.cluster(Evolution().clouds(UNEQUAL, shares=(0.005, 0.02)), num_clusters)) == 1


def test_a_wide_group_stays_whole_beside_close_ones():
    evolution = Evolution(3000)
    sequences = evolution.clouds([20, 20, 20], apart=0.04, shares=(0.01, 0.02))
    sequences |= evolution.cloud("wide", evolution.change(encode(sequences["g0_0"]), 0.2), 30, (0.08, 0.12))
    assert accuracy(cgrjax.cluster(sequences, 4)) == 1 and 4 in cgrjax.cluster(sequences).levels


def test_more_groups_than_any_cap_and_than_the_landmarks_would_serve():
    sequences = Evolution(600).clouds([4] * 70, shares=(0.01, 0.01))
    assert accuracy(cgrjax.cluster(sequences)) == 1
    assert accuracy(cgrjax.cluster(sequences, 70, method=Consensus(landmarks=16))) == 1


@pytest.mark.parametrize("changes", [0.0005, 0.003])
@pytest.mark.parametrize("num_clusters", [9, None])
def test_near_copies_of_one_record_change_no_other_answer(changes, num_clusters):
    evolution = Evolution(2000)
    sequences = genera(evolution)
    copies = evolution.cloud("copy", encode(sequences["ax_0"]), 300, (changes, changes))
    alone = cgrjax.cluster(sequences, num_clusters, method="consensus").to_dict()
    assert cgrjax.cluster(sequences | copies, num_clusters, method="consensus", labels=alone).scores["ari"] == 1


@pytest.mark.parametrize(("num_clusters", "placed"), [(None, 0), (3, 0), (5, 2), (83, 80)])
def test_unrelated_sequences_get_only_the_clusters_that_remain(num_clusters, placed):
    evolution = Evolution()
    clean = evolution.clouds([20, 10, 5])
    strangers = {f"x{n}": decode(evolution.random()[: 100 + 10 * n]) for n in range(80)}
    result = cgrjax.cluster(clean | strangers, num_clusters, labels=truth(clean))
    assert result.scores["accuracy"] == 1 and len(result.profiles) == 3 + placed
    assert result.answers[35:].count("unassigned") == 80 - placed


@pytest.mark.parametrize("landmarks", [2048, 32])
def test_clusters_levels_and_both_trees_are_one_hierarchy(landmarks):
    evolution = Evolution()
    sequences = genera(evolution, 12)
    odd = {"stranger": decode(evolution.random()), "it's short": "ACGT"}
    result = cgrjax.cluster(sequences | {"ax_again": sequences["ax_0"]} | odd, method=Contrastive(landmarks=landmarks))
    assert list(result.levels) == [3, 9]

    tree = Phylo.read(io.StringIO(result.sequence_tree), "newick")
    assert sorted(leaf.name for leaf in tree.get_terminals()) == sorted(result.ids)
    assert set(odd) <= {child.name for child in tree.root}
    support = {frozenset(x.name for x in node.get_terminals()): node.confidence for node in tree.get_nonterminals()}
    for answers in result.levels.values():
        for cluster in set(answers) - {"unassigned"}:
            assert support[frozenset(np.array(result.ids)[np.array(answers) == cluster].tolist())] == 1
    assert min(filter(None, support.values())) < 1, "the members see different words, so chance splits differ"

    cluster_of, top = result.to_dict(), Phylo.read(io.StringIO(result.tree), "newick")
    assert top.distance(cluster_of["ax_0"], cluster_of["by_0"]) == pytest.approx(
        tree.distance("ax_0", "by_0"), rel=0.01 if landmarks > 100 else 0.2
    )


def test_the_terminal_shows_the_levels_and_the_doubts(run, tmp_path):
    (fasta := tmp_path / "in.fa").write_text(fasta_text(genera(Evolution())))
    printed = run("cluster", fasta, "--out", tmp_path / "found")[1]
    assert "Levels, from coarse to fine: 3, 9 clusters" in printed and "Doubt" not in printed
    assert (tmp_path / "found" / "sequences.nwk").exists()
    assert "Doubt: The cut into 12 clusters" in run("cluster", fasta, "--clusters", 12, "--out", tmp_path / "given")[1]


@pytest.mark.parametrize(
    ("known", "rank"),
    [({"ax_0": "A", "ay_0": "A", "bx_0": "B", "bz_1": "B"}, 1), ({"ax_0": "Ax", "ay_0": "Ay", "ay_1": "Ay"}, 2)],
)
def test_a_few_known_names_settle_the_rank(run, tmp_path, known, rank):
    sequences = genera(Evolution())
    (fasta := tmp_path / "in.fa").write_text(fasta_text(sequences))
    (table := tmp_path / "known.csv").write_text("id,taxon\n" + "".join(f"{i},{x}\n" for i, x in known.items()))
    assert run("cluster", fasta, "--known", table, "--out", out := tmp_path / "out")[0] == 0
    assert cgrjax.score(out, {name: name[:rank] for name in sequences})["ari"] == 1

    names = [name[:rank].title() if name[:rank].title() in known.values() else "" for name in sequences]
    rows = read_tsv(out / "assignments.tsv")
    assert list(rows[0])[:6] == ["sequence_id", "cluster", "confidence", "note", "name", "nearest"]
    assert [row["name"] for row in rows] == names == cgrjax.predict(out, fasta).cluster_names
    assert {(row["cluster"], row["name"]) for row in read_tsv(out / "clusters.tsv")} == {
        (row["cluster"], row["name"]) for row in rows
    }
    record = json.loads((out / "run.json").read_text())
    assert record["settings"]["known"] == known and str(table) in record["inputs"]


@pytest.mark.parametrize("num_clusters", [None, 4, 5])
@pytest.mark.parametrize("landmarks", [2048, 16])
def test_known_names_move_the_borders(num_clusters, landmarks):
    """One name joins two genera, and two names part a genus."""
    known = {"ax_0": "AB", "az_0": "AB", "bx_0": "AB", "by_0": "AB", "cx_0": "Cx", "cy_0": "Cy"}
    sequences = genera(Evolution())
    result = cgrjax.cluster(sequences, num_clusters, known=known, method=Consensus(landmarks=landmarks))
    names = dict(zip(result.ids, result.cluster_names, strict=True))
    assert all(names[name[:2] + "_3"] == names[name] == taxon for name, taxon in known.items())
    assert len(result.profiles) == (num_clusters or len(result.profiles))
    assert sorted(filter(None, (row.name for row in result.profiles))) == ["AB", "Cx", "Cy"]


def test_as_many_clusters_as_known_names_and_no_fewer():
    sequences, known = genera(Evolution()), {"ax_0": "Ax", "ay_0": "Ay", "bx_0": "B"}
    assert set(cgrjax.cluster(sequences, 3, known=known, method="consensus").cluster_names) == {"Ax", "Ay", "B"}
    with pytest.raises(cgrjax.UsageError, match="known gives 3 names"):
        cgrjax.cluster(sequences, 2, known=known)


def contigs(rng):
    """Pieces of 1,200 to 21,000 bases of four genomes, which share no stretch and differ in their use of codons."""
    common, sequences = rng.normal(0, 1.2, 64), {}
    for genome in range(4):
        usage = np.exp(common + rng.normal(0, 0.25, 64))
        for number, length in enumerate(np.geomspace(400, 7000, 40).astype(int)):
            codons = rng.choice(64, length, p=usage / usage.sum())
            sequences[f"g{genome}_{number}"] = decode((codons[:, None] >> [4, 2, 0] & 3).ravel().astype(np.uint8))
    return sequences


def test_training_sorts_contigs_that_words_alone_do_not():
    sequences = contigs(np.random.default_rng(0))
    methods = Contrastive(), Contrastive(learning_rate=1e-9), Consensus()
    trained, untrained, without = (accuracy(cgrjax.cluster(sequences, 4, method=method)) for method in methods)
    assert trained > 0.9 and trained > max(untrained, without) + 0.1, (trained, untrained, without)


@pytest.mark.parametrize("num_clusters", [3, None])
def test_a_wrong_name_moves_only_its_own_sequence(num_clusters):
    known = {"g0_0": "A", "g0_1": "A", "g0_2": "B", "g1_0": "B", "g1_1": "B", "g2_0": "C"}
    result = cgrjax.cluster(Evolution().clouds([12] * 3), num_clusters, known=known, method="consensus")
    assert "".join(result.cluster_names) == "AAB" + "A" * 9 + "B" * 12 + "C" * 12


def test_a_known_fragment_names_its_whole_relatives():
    sequences = Evolution().clouds([12] * 3)
    result = cgrjax.cluster(sequences | {"part": sequences["g0_0"][:120]}, known={"part": "A"}, method="consensus")
    assert result.cluster_names == ["A"] * 12 + [""] * 24 + ["A"]


def test_names_that_join_two_groups_raise_no_doubt_of_the_members():
    result = cgrjax.cluster(Evolution().clouds([12] * 3), known={"g0_0": "A", "g1_0": "A", "g2_0": "B", "g2_1": "B"})
    assert [row.stability for row in result.profiles] == [1, 1]


def test_a_name_that_cannot_be_kept_is_noted_and_an_impossible_count_refused():
    sequences = Evolution().clouds([5] * 3)
    known = {"g0_0": "A", "again": "Z", "stub": "S"}
    result = cgrjax.cluster(sequences | {"again": sequences["g0_0"], "stub": "ACGT"}, known=known, method="consensus")
    assert result.cluster_names[-2:] == ["A", ""] and result.notes[-2].startswith("known as Z")
    with pytest.raises(cgrjax.DataError, match="room for 3 clusters"):
        cgrjax.cluster(sequences, 5, known=truth(sequences), method="consensus")


def test_no_level_only_sets_unrelated_sequences_aside():
    evolution = Evolution()
    sequences = evolution.clouds([12] * 3) | {f"x{n}": decode(evolution.random()) for n in range(5)}
    assert list(cgrjax.cluster(sequences, 6, method="consensus").levels) == [6]


def test_pairs_of_copies_are_clusters_where_nothing_else_is():
    assert accuracy(cgrjax.cluster(Evolution().clouds([2] * 3, 0.75, shares=(0, 0)), method="consensus")) == 1
