"""No confident wrong answer: taxa that the references lack, and copies among the references."""

import json

import numpy as np
import pytest
from conftest import read_tsv
from test_classify import METHODS, family, random_dna, species_of, write_inputs
from test_classify_parts import mutated

import cgrjax
from cgrjax.sequences import decode, encode


def without(sequences, prefix):
    return {name: letters for name, letters in sequences.items() if not name.startswith(prefix)}


@pytest.mark.parametrize(("method", "length"), [("signature", 900), ("signature", 4000), ("specgmm", 900)])
def test_an_absent_species_does_not_get_its_sisters_name(tmp_path, method, length):
    references, queries = without(family(length, 8), "a2"), family(length, 5, seed=1)
    cgrjax.train(references, species_of(references), method=METHODS[method], out=tmp_path)
    result = cgrjax.predict(tmp_path, queries)
    absent = np.array([name.startswith("a2") for name in queries])
    assert result.confidence[absent].max() < 0.5 and result.confidence[~absent].min() > 0.7
    assert ["the references may lack its taxon" in note for note in result.notes] == absent.tolist()


def test_far_outside_a_well_known_class_is_unassigned_with_the_best_guess(tmp_path):
    references, queries = without(family(900, 15, within=0.004), "a2"), family(900, 1, seed=1)
    cgrjax.train(references, species_of(references), out=tmp_path)
    result = cgrjax.predict(tmp_path, {"absent": queries["a2_0"]})
    assert result.answers == ["unassigned"] and "best guess is a1" in result.notes[0]


@pytest.mark.parametrize("length", [900, 4000])
def test_an_absent_species_gets_its_genus(run, tmp_path, length):
    members = family(length, 6)
    assert run("train", *write_inputs(tmp_path, without(members, "a2")))[0] == 0
    result = cgrjax.predict(tmp_path / "out", {"absent": members["a2_0"]})
    assert result.answers == ["A"] and result.notes[0].startswith("Genus only; best guess is a1")


def test_a_query_is_judged_by_the_spread_of_its_class(tmp_path):
    rng = np.random.default_rng(0)
    root = encode(random_dna(900))
    founders = {name: mutated(rng, root, 0.1) for name in ("tight", "wide", "other")}
    rates = {"tight": 0.005, "wide": 0.05, "other": 0.005}
    references = {f"{x}_{i}": decode(mutated(rng, founders[x], rates[x])) for x in founders for i in range(60)}
    cgrjax.train(references, species_of(references), out=tmp_path)
    result = cgrjax.predict(tmp_path, {x: decode(mutated(rng, founders[x], 0.05)) for x in ("tight", "wide")})
    assert result.confidence[0] < 0.8 and result.confidence[1] > 0.95


@pytest.mark.parametrize("length", [900, 4000])
def test_one_reference_a_class_is_never_sure_and_doubts_a_distant_query(tmp_path, length):
    references = {name: letters for name, letters in family(length, 1).items() if "1_" in name}
    cgrjax.train(references, species_of(references), out=tmp_path)
    result = cgrjax.predict(tmp_path, {"same": references["a1_0"], "sister": family(length, 1)["a2_0"]})
    assert result.answers == ["a1", "a1"] and 0.7 < result.confidence[0] < 0.9 and result.confidence[1] < 0.5


def test_a_query_may_reach_past_the_ends_of_the_references(tmp_path):
    references = {name: letters[400:800] for name, letters in family(1200, 12).items()}
    queries = family(1200, 2, seed=1)
    cgrjax.train(references, species_of(references), out=tmp_path)
    result = cgrjax.predict(tmp_path, queries)
    assert result.to_dict() == species_of(queries) and result.confidence.min() > 0.7


def coin_flips(length):
    """Four near copies each of 60 unrelated founders, whose labels x and y mean nothing."""
    rng = np.random.default_rng(0)
    sequences = {}
    for number in range(60):
        founder = mutated(rng, encode(random_dna(length)), 0.1)
        for copy in range(4):
            codes = founder.copy()
            codes[100 * copy + 50] ^= 1
            sequences[f"{'xy'[number % 2]}_{number}_{copy}"] = decode(codes)
    return sequences


@pytest.mark.parametrize(("method", "length"), [("signature", 900), ("signature", 4000), ("mldsp", 900)])
def test_train_holds_near_copies_out_together(method, length):
    sequences = coin_flips(length)
    result = cgrjax.train(sequences, species_of(sequences), method=method)
    assert result.num_copies == 180 and result.scores["accuracy"] < 0.7 and result.confidence.mean() < 0.7


def test_crossval_keeps_near_copies_in_one_fold_and_counts_them(run, tmp_path):
    status, _, error = run("crossval", *write_inputs(tmp_path, coin_flips(900)), "--lineage")
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert status == 0 and "180 of 240 references are copies" in error
    assert record["copies"] == 180 and record["scores"]["accuracy"] < 0.7
    rows = read_tsv(tmp_path / "out/folds.tsv")
    assert len({(row["sequence_id"].split("_")[1], row["fold"]) for row in rows}) == 60


def test_regions_keeps_near_copies_in_one_fold():
    sequences = coin_flips(900)
    assert cgrjax.regions(sequences, species_of(sequences)).tables["ranking"][0]["accuracy"] < 0.75


def test_folds_cannot_be_made_of_one_sequence_and_its_copies():
    sequences = dict.fromkeys(["a_0", "a_1", "b_0", "b_1"], random_dna(900))
    with pytest.raises(cgrjax.DataError, match="counting near copies as one"):
        cgrjax.crossval(sequences, species_of(sequences), folds=2)
