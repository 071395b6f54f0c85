"""Genomes, and the identities that `otu` reports."""

import numpy as np
import pytest
from barcodes import all_distances, as_sets, change, draw, evolve, families, make_aligner, other_strand
from conftest import fasta_text, read_tsv

import cgrjax

A, B = (draw(np.random.default_rng(seed), 400) for seed in (10, 11))


def relatives(result):
    return {row["sequence_id"]: (row["nearest"], row["identity"]) for row in result.all_tables()["assignments"]}


def test_the_nearest_is_that_of_a_search_of_all_pairs():
    sequences = families(4, 8, 4, 0.01, 0.05)[0]
    distances = all_distances(make_aligner(sequences.values())) + 10**6 * np.eye(len(sequences))
    found = cgrjax.otu(sequences, 0.99).relatives
    nearest = [list(sequences).index(name) for name in found.ids]
    excess = distances[np.arange(len(sequences)), nearest] - distances.min(axis=1)
    assert np.mean(excess == 0) >= 0.9 and excess.max() <= 500
    assert np.allclose(found.identity, 1 - distances.min(axis=1) / 1e5, atol=0.006) and found.coverage.min() > 0.98


def test_copies_strangers_and_the_identities_of_clusters():
    sequences = {"a;size=2": A, "copy": other_strand(A), "variant": change(A, [100, 200])}
    sequences |= {"cousin": change(A, range(10, 400, 20)), "stranger": B, "short": "ACGT"}
    result = cgrjax.otu(sequences, [0.97, 0.9])
    assert relatives(result) == {
        "a;size=2": ("copy", 1),
        "copy": ("a;size=2", 1),
        "variant": ("a;size=2", 0.995),
        "cousin": ("a;size=2", 0.95),
        "stranger": ("", None),
        "short": ("", None),
    }
    cousin = int(result.to_dict()["cousin"])
    described = {cluster.centroid: cluster[-3:] for cluster in result.clusters}
    assert described == {"a;size=2": (0.995, cousin, 0.95), "cousin": (None, 1, 0.95), "stranger": (None, None, None)}
    assert result.level_summaries[0] == (0.97, 3, 0.995, 0.95) and result.level_summaries[1][:2] == (0.9, 2)


def test_a_read_is_compared_with_the_centroids_of_the_table():
    reads = {"a;size=9": A, "copy": A, "error": change(A, [9, 99]), "b;size=4": change(A, range(10, 400, 20))}
    result = cgrjax.otu(reads | {"rare": change(A, range(15, 400, 25))}, 0.97, samples=True)
    assert result.answers[-1] == "unassigned"
    assert relatives(result) == {
        "a;size=9": ("b;size=4", 0.95),
        "copy": ("a;size=9", 1),
        "error": ("a;size=9", 0.995),
        "b;size=4": ("a;size=9", 0.95),
        "rare": ("a;size=9", 0.96),
    }


def test_coverage_links_by_plain_identity():
    sequences = {"a": A + B[:200], "b": A + B[200:]}
    assert len(cgrjax.otu(sequences, 0.97).clusters) == 2
    assert len(cgrjax.otu(sequences, 0.97, coverage=0.8).clusters) == 2
    linked = cgrjax.otu(sequences, 0.97, coverage=0.6)
    assert linked.answers == ["1", "1"] and linked.relatives.coverage == pytest.approx(2 / 3, abs=0.02)
    assert cgrjax.predict(linked, {"c": A + other_strand(B)[100:300]}).answers == ["1"]
    with pytest.raises(cgrjax.UsageError, match="coverage is a share"):
        cgrjax.otu(sequences, 0.97, coverage=50)


def test_assemblies_fall_into_species(run, tmp_path):
    rng = np.random.default_rng(0)
    root = draw(rng, 36_000)
    founders = [evolve(rng, root, 0.05) for _ in range(2)]
    (tmp_path / "genomes").mkdir()
    for number in range(5):
        genome, cut = evolve(rng, founders[number % 2], 0.005), rng.integers(5000, 30_000)
        contigs = {"contig1": other_strand(genome[cut:]), "contig2": genome[:cut]}
        (tmp_path / ("genomes" if number < 4 else "") / f"g{number}.fna").write_text(fasta_text(contigs))
    out = tmp_path / "out"
    assert run("otu", tmp_path / "genomes", "--per-file", "--identity", 0.95, "--out", out)[0] == 0
    rows = {row["sequence_id"]: row for row in read_tsv(out / "assignments.tsv")}
    assert as_sets({name: row["cluster"] for name, row in rows.items()}) == as_sets({f"g{n}": n % 2 for n in range(4)})
    assert rows["g0"]["nearest"] == "g2" and float(rows["g0"]["identity"]) == pytest.approx(0.988, abs=0.003)
    assert float(read_tsv(out / "levels.tsv")[0]["identity_to_nearest"]) == pytest.approx(0.88, abs=0.015)
    assert len(cgrjax.read_sequences(out / "centroids.fasta")) == 2
    placed = cgrjax.predict(out, tmp_path / "g4.fna", per_file=True)
    assert placed.to_dict() == {"g4": rows["g0"]["cluster"]} and placed.relatives.ids[0] in ("g0", "g2")


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.25])
def test_the_identity_is_that_of_compare(rate):
    rng = np.random.default_rng(0)
    pair = {"a": A + B, "b": evolve(rng, A, 0.01) + evolve(rng, B, rate)}
    found, compared = cgrjax.otu(pair, 0.97).relatives, cgrjax.compare(pair).pairs
    assert found.identity[0] == pytest.approx(compared.identity[0], abs=0.003)
    assert found.coverage[0] == pytest.approx(compared.query_coverage[0], abs=0.02)


def test_the_segments_of_a_small_genome_may_come_in_any_order(tmp_path):
    segments = [draw(np.random.default_rng(seed), 1500) for seed in range(8)]
    for name, order in ("a", segments), ("b", [change(segment, [700]) for segment in segments[::-1]]):
        (tmp_path / f"{name}.fasta").write_text(fasta_text(dict(enumerate(order))))
    result = cgrjax.otu(tmp_path, [0.99, 0.95], per_file=True)
    assert result.answers == ["1", "1"] and result.share_of_pairs == 1


def test_predict_notes_a_recombinant():
    first = draw(np.random.default_rng(0), 3000)
    second = change(first, range(10, 3000, 25))
    model = cgrjax.otu({"first": first, "second": second}, 0.97)
    mixed = first[:1900] + second[1900:]
    placed = cgrjax.predict(model, {"mixed": mixed, "turned": other_strand(mixed), "plain": change(first, [5])})
    assert placed.notes[0].startswith("recombinant of first in cluster") and placed.confidence[0] < 0.7
    assert placed.notes[1].startswith("recombinant of second in cluster") and placed.notes[2] == ""
