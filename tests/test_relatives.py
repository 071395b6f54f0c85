"""Estimated identities, and the nearest relatives and recombinants of `cluster` and its `predict`."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from test_mosaics import mutated

import cgrjax
from cgrjax.align import relatives
from cgrjax.align.relatives import Sketches, estimate_identity
from cgrjax.configs.cluster import Consensus
from cgrjax.io.model import write_model
from cgrjax.sequences import decode, encode, join_contigs, reverse_complement


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dna(length, rng):
    return rng.integers(4, size=length, dtype=np.uint8)


def estimate(query, target):
    return tuple(values[0] for values in estimate_identity([query], [target]))


@pytest.mark.parametrize(("length", "rate"), [*product([300, 5000], [0.001, 0.03, 0.12]), (200_000, 0.05)])
def test_the_estimate_is_the_share_of_equal_bases(length, rate, rng):
    query = dna(length, rng)
    target = mutated(query, rate, rng)
    half = length // 2
    in_contigs = join_contigs([target[half:], reverse_complement(target[:half])])
    for spelling in target, reverse_complement(target), np.roll(target, half), in_contigs:
        identity, coverage = estimate(query, spelling)
        assert identity == pytest.approx(np.mean(query == target), abs=0.002 + 4 / length)
        assert coverage > 0.98 - 30 / length


def test_gaps_count_as_differences_and_missing_bases_do_not(rng):
    target = dna(2000, rng)
    assert estimate(np.delete(target, range(1000, 1020)), target)[0] == pytest.approx(0.99, abs=0.002)
    assert estimate(np.insert(target, 1000, dna(4, rng)), target)[0] == pytest.approx(0.998, abs=0.002)
    assert estimate(np.where(np.arange(2000) // 100 == 7, np.uint8(4), target), target) == (1, 1)


def test_coverage_is_the_share_of_the_query_that_aligns(rng):
    target = dna(2000, rng)
    assert estimate(target[500:900], target) == (1, 1)
    assert estimate(np.append(target[:600], dna(1400, rng)), target) == pytest.approx((1, 0.3), abs=0.01)
    for stranger in dna(2000, rng), dna(5, rng), target[:0], encode("N" * 99):
        assert np.isnan(estimate(stranger, target)[0])


def test_no_estimate_depends_on_the_other_pairs(rng, monkeypatch):
    monkeypatch.setattr(relatives, "PART", 4000)
    queries = [dna(length, rng) for length in rng.integers(40, 900, 40)]
    targets = [np.delete(mutated(query, 0.15, rng), rng.integers(len(query), size=5)) for query in queries]
    alone = [estimate(query, target) for query, target in zip(queries, targets, strict=True)]
    np.testing.assert_array_equal(np.column_stack(estimate_identity(queries, targets)), alone)


def test_shared_words_are_those_of_a_count_by_sets(rng):
    def words(codes):
        strands = decode(codes), decode(reverse_complement(codes))
        return [
            [text[start : start + 17 : 3] + text[start + 1 : start + 17 : 3] for start in range(284)]
            for text in strands
        ]

    query = dna(300, rng)
    references = [mutated(query, rate, rng) for rate in (0, 0.02, 0.1)]
    references[1] = reverse_complement(references[1])
    ((_, shared, sizes),) = Sketches(references).shared([query])
    expected = [len(set(words(query)[0]) & set().union(*words(codes))) for codes in references]
    assert sizes.sum() == 284
    # Two words may fall into one bucket.
    assert ((shared[0].sum(axis=0) - expected >= 0) & (shared[0].sum(axis=0) - expected <= 12)).all()


@pytest.fixture(scope="module")
def records():
    """Three genotypes, the first two of them nearer; a twin of a0, a copy of b0, a recombinant and two strangers."""
    rng = np.random.default_rng(1)
    root = dna(2000, rng)
    centres = {name: mutated(root, rate, rng) for name, rate in {"a": 0.04, "b": 0.04, "c": 0.1}.items()}
    codes = {f"{name}{n}": mutated(centre, 0.01, rng) for name, centre in centres.items() for n in range(12)}
    codes |= {"twin": mutated(codes["a0"], 0.002, rng), "copy": reverse_complement(codes["b0"])}
    codes["mix"] = np.append(centres["a"][:1500], centres["c"][1500:])
    codes["turned"] = reverse_complement(codes["mix"])
    return {name: decode(bases) for name, bases in codes.items()} | {"random": decode(dna(2000, rng)), "tiny": "ACGT"}


@pytest.fixture(scope="module", params=[2048, 24], ids=["all landmarks", "few landmarks"])
def clustering(records, request):
    return cgrjax.cluster(records, 3, method=Consensus(landmarks=request.param))


def rows_of(result):
    return {row["sequence_id"]: row for row in result.all_tables()["assignments"]}


def test_cluster_gives_each_sequence_its_nearest_relative(clustering, records):
    rows = rows_of(clustering)
    assert [rows[name]["nearest"] for name in ("a0", "twin", "b0", "copy")] == ["twin", "a0", "copy", "b0"]
    assert (rows["copy"]["identity"], rows["copy"]["coverage"]) == (1, 1)
    for name in "a0", "a5", "b7", "c3":
        assert rows[rows[name]["nearest"]]["cluster"] == rows[name]["cluster"]
        expected = np.mean(encode(records[name]) == encode(records[rows[name]["nearest"]]))
        assert rows[name]["identity"] == pytest.approx(expected, abs=0.001)
        assert rows[name]["identity_from"] == "estimate"
    for name in "random", "tiny":
        assert [rows[name][column] for column in ("nearest", "identity", "identity_from")] == ["", None, ""]


def test_cluster_notes_a_recombinant_on_its_own_strand(clustering):
    rows = rows_of(clustering)
    assert [name for name, row in rows.items() if "recombinant" in row["note"]] == ["mix", "turned"]
    a, c = rows["a0"]["cluster"], rows["c0"]["cluster"]
    assert f" in cluster {a} (1-1" in rows["mix"]["note"]
    assert f" in cluster {c} (1-" in rows["turned"]["note"]
    assert rows["mix"]["cluster"] == a
    assert rows["mix"]["confidence"] <= 0.77


def test_clusters_and_levels_state_their_identities(clustering):
    rows, tables = rows_of(clustering), clustering.all_tables()
    a = tables["clusters"][int(rows["a0"]["cluster"]) - 1]
    assert a["nearest_cluster"] == int(rows["b0"]["cluster"])
    for row in a, tables["counts"][2]:
        assert row["identity_within"] == pytest.approx(0.98, abs=0.006)
        assert row["identity_to_nearest"] == pytest.approx(0.905, abs=0.015)


def test_predict_gives_relatives_unless_the_model_is_older(clustering, records, tmp_path):
    rng = np.random.default_rng(2)
    queries = {
        "mix": records["b1"][:600] + records["c1"][600:],
        "far": decode(mutated(encode(records["c2"]), 0.2, rng)),
    }
    write_model(tmp_path, clustering.model)
    new = cgrjax.predict(tmp_path, queries)
    assert new.notes[0].count("recombinant of b") == 1
    assert new.answers[1] == "unassigned"
    assert new.relatives.ids[1].startswith("c")
    assert new.relatives.identity[1] == pytest.approx(0.8, abs=0.03)

    model = clustering.model
    arrays = {name: array for name, array in model.arrays.items() if not name.startswith("reference")}
    old = cgrjax.predict(replace(clustering, model=replace(model, settings={}, arrays=arrays)), queries)
    assert old.answers == new.answers
    assert old.relatives.ids == ["", ""]
    assert "recombinant" not in old.notes[0]
