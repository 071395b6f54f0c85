"""`otu --samples`: from reads to a named table."""

import json
import re

import biom
import numpy as np
import pytest
from barcodes import all_distances, change, draw, families, make_aligner, other_strand
from conftest import fasta_text, read_tsv

import cgrjax
from cgrjax.jobs.otu.abundance import follow_abundant

A, B, C = (draw(np.random.default_rng(seed), 250) for seed in range(3))


def write_samples(folder, **samples):
    folder.mkdir()
    for name, reads in samples.items():
        (folder / f"{name}.fasta").write_text(fasta_text({f"read{n}": letters for n, letters in enumerate(reads)}))
    return folder


def table(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_files_are_samples_and_every_read_is_accounted_for(run, tmp_path):
    gut = [A] * 4 + [other_strand(change(A, [90])), B, B, "ACGT"]
    reads = write_samples(tmp_path / "reads", gut=gut, soil=[B, change(B, [30]), C], blank=["N" * 99])
    out = tmp_path / "out"
    status, said, _ = run("otu", reads, "--identity", 0.97, "--samples", "--out", out)
    assert status == 0 and "holds 9 of 12 reads, from 3 samples" in said
    assert table(out / "otu_table.tsv") == [["#OTU ID", "blank", "gut", "soil"], list("1050"), list("2022")]
    assert table(out / "samples.tsv") == [
        ["sample", "reads", "kept", "chimeric", "rare", "unusable", "otus"],
        ["blank", *"100010"],
        ["gut", *"870012"],
        ["soil", *"320101"],
    ]
    rows = read_tsv(out / "assignments.tsv")
    assert len({row["sequence_id"] for row in rows}) == 12
    assert [rows[-1][key] for key in ("sequence_id", "cluster", "sample")] == [
        "read2;sample=soil",
        "unassigned",
        "soil",
    ]
    assert rows[-1]["note"] == "rare: its cluster has 1 read, and 2 are needed"
    centroids = cgrjax.read_sequences(out / "centroids.fasta")
    assert centroids.ids == ["1", "2"] and centroids.descriptions[0] == "read0;sample=gut;size=5"
    assert sum(line[0] != "C" for line in table(out / "clusters.uc")) == 9
    assert cgrjax.predict(out, {"b": change(B, [7]), "c": C}).answers == ["2", "unassigned"]


def test_headers_give_samples_and_sizes(tmp_path):
    pooled = {"r1;sample=x;size=10": A, "r1;size=3;sample=y;": A, "r2 1:N:0;sample=y": B, "r3;size=2": C}
    (tmp_path / "pool.fa").write_text(fasta_text(pooled))
    result = cgrjax.otu(tmp_path / "pool.fa", 0.97, samples=True, min_size=1)
    assert result.ids == [header.split()[0] for header in pooled]
    assert [sample.sample for sample in result.study.samples] == ["x", "y", "pool"]
    assert result.study.counts.tolist() == [[10, 3, 0], [0, 0, 2], [0, 1, 0]]
    assert cgrjax.otu(tmp_path / "pool.fa", 0.97, samples=True, min_size=3).study.counts.tolist() == [[10, 3, 0]]


def test_the_table_the_centroids_and_the_taxonomy_join(run, tmp_path):
    references, names = families(0, 4, 6, length=600)
    lineages = {name: f"d__Fungi; g__{label[-1].upper()}ella" for name, label in names.items()}
    cgrjax.train(references, lineages, out=tmp_path / "model")
    first, second = (references[name][150:400] for name in ("s0", "s1"))
    reads = write_samples(tmp_path / "reads", gut=[first] * 4 + [C] * 2, soil=[second] * 3 + [first])
    out = tmp_path / "out"
    assert run("otu", reads, "--identity", 0.97, "--samples", "--taxonomy", tmp_path / "model", "--out", out)[0] == 0
    taxa = {row["Feature ID"]: row["Taxon"] for row in read_tsv(out / "taxonomy.tsv")}
    assert taxa == {"1": "d__Fungi; g__Aella", "2": "d__Fungi; g__Bella", "3": "Unassigned"}
    opened = biom.load_table(out / "otu_table.biom")
    assert list(opened.ids("observation")) == list(taxa) == cgrjax.read_sequences(out / "centroids.fasta").ids
    assert list(opened.ids()) == ["gut", "soil"] and opened.matrix_data.toarray().tolist() == [[4, 1], [0, 3], [2, 0]]
    assert opened.metadata("2", "observation")["taxonomy"] == ["d__Fungi", "g__Bella"]
    assert json.loads((out / "run.json").read_text())["settings"]["method"]["name"] == "abundance"

    plain = cgrjax.otu({"x;size=2": first}, 0.97, taxonomy=tmp_path / "model")
    assert plain.taxonomy.ids == ["x;size=2"] and plain.taxa == [taxa["1"]]
    with pytest.raises(cgrjax.DataError, match="holds the classifier"):
        cgrjax.otu(reads, 0.97, samples=True, taxonomy=tmp_path / "model", out=tmp_path / "model", force=True)
    with pytest.raises(cgrjax.UsageError, match="needs a classifier"):
        cgrjax.otu(reads, 0.97, samples=True, taxonomy=out)


@pytest.mark.parametrize("seed", range(5))
def test_abundance_matches_its_definition(seed):
    sequences = list(families(seed, 4, 6, 0.01, 0.008)[0].values())
    distances = all_distances(make_aligner(sequences))
    weights = np.random.default_rng(seed).choice([1, 1, 2, 5, 40], len(sequences))
    leaders = follow_abundant(make_aligner(sequences), 3000, weights)
    centroids = []
    for row in sorted(range(len(sequences)), key=lambda row: (-weights[row], -len(sequences[row]))):
        near = [centroid for centroid in centroids if distances[row, centroid] <= 3000]
        near = [centroid for centroid in near if weights[centroid] > 1] or near
        centroids += [] if near else [row]
        assert leaders[row] in (near or [row]) and distances[row, leaders[row]] == distances[row, near or [row]].min()


def test_levels_leave_out_what_is_set_aside():
    reads = {"a;size=9": A, "b;size=5": change(A, range(10, 250, 25)), "c": change(A, range(20, 250, 25))}
    result = cgrjax.otu(reads, [0.97, 0.9], samples=True)
    assert result.levels == {0.97: ["1", "2", "unassigned"], 0.9: ["1", "1", "unassigned"]}


def test_refusals(run, tmp_path):
    def refusal(*words):
        status, _, errors = run("otu", *words, "--identity", 0.97, "--out", tmp_path / "out")
        assert status and not (tmp_path / "out").exists()
        return errors

    one, two = (write_samples(tmp_path / name, gut=[A, B], soil=[C]) for name in "ab")
    assert "give --samples" in refusal(one)
    assert "gives the sample 'gut'" in refusal(one, two, "--samples")
    assert "lower --min-size" in refusal(one, "--samples")
    assert "at least 1" in refusal(one, "--samples", "--min-size", 0)
    (tmp_path / "pairs.fa").write_text(f">r 1\n{A}\n>r 2\n{B}\n")
    assert "repeats an id in the sample 'pairs'" in refusal(tmp_path / "pairs.fa", "--samples")


@pytest.mark.parametrize("strand", [str, other_strand])
def test_a_chimera_of_commoner_parents_is_set_aside(strand):
    first, second = strand(A), change(strand(A), range(4, 250, 8))
    reads = {"p;size=30": first, "q;size=20": second, "mix;size=3": first[:100] + second[100:]}
    result = cgrjax.otu(reads, 0.97, samples=True)
    assert result.answers == ["1", "2", "unassigned"] and result.study.samples[0][1:] == (53, 50, 3, 0, 0, 2)
    parts = re.match(r"chimera of p;size=30 in cluster 1 \(1-(\d+)\) and q;size=20 in cluster 2 \(", result.notes[2])
    assert abs(int(parts[1]) - 100) <= 8
    assert cgrjax.otu(reads, 0.97, samples=True, keep_chimeras=True).answers == ["1", "2", "3"]
    assert cgrjax.otu(reads, 0.97).answers == ["1", "2", "3"]
    reads["mix;size=15"] = reads.pop("mix;size=3")
    assert cgrjax.otu(reads, 0.97, samples=True).answers == ["1", "2", "3"]
