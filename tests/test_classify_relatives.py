"""The nearest reference beside each answer, and recombinants."""

import numpy as np
import pytest
from test_classify import SAVED, family, random_dna

import cgrjax
from cgrjax.jobs.classify import relatives
from cgrjax.sequences import decode, encode, reverse_complement


def labels_of(references):
    return {name: f"g__{name[0]}; s__{name[0]} {name[:2]}" for name in references}


def changed(letters, step):
    """At every `step`-th site."""
    codes = encode(letters).copy()
    codes[step // 2 :: step] ^= 1
    return decode(codes)


@pytest.mark.parametrize(("length", "source"), [(1200, "alignment"), (4000, "estimate")])
def test_predict_gives_the_nearest_reference_and_notes_recombinants(length, source):
    references = family(length, 5, within=0.02)
    model = cgrjax.train(references, labels_of(references))
    cut = length * 2 // 3
    queries = {
        "near": decode(reverse_complement(encode(changed(references["b1_3"], 100)))),
        "half": references["a2_1"][: length // 2] + random_dna(length // 2, seed=3),
        "foreign": random_dna(length, seed=4),
        "short": "ACGT",
        "mosaic": references["a1_0"][:cut] + references["a2_4"][cut:],
    }
    result = cgrjax.predict(model, queries)
    columns = result.columns()
    assert columns["nearest"] == ["b1_3", "a2_1", "", "", "a1_0"]
    assert columns["identity_from"] == [source, source, "", "", source]
    np.testing.assert_allclose(columns["identity"][:2], [0.99, 1], atol=0.005)
    np.testing.assert_allclose(columns["coverage"][:2], [1, 0.5], atol=0.02)
    assert [note.startswith("recombinant") for note in result.notes] == [False] * 4 + [True]
    assert result.notes[4].startswith("recombinant of a1_0 in a a1 (1-") and "a2_4 in a a2" in result.notes[4]
    assert result.answers[4] == "a"


@pytest.mark.parametrize("job", [cgrjax.train, cgrjax.crossval])
def test_a_held_out_reference_is_not_its_own_nearest(job):
    references = family(900, 5)
    references["a1_copy"] = references["a1_0"]
    nearest = dict(zip(references, job(references, labels_of(references)).relatives.ids, strict=True))
    assert all(other != name and other[:2] == name[:2] for name, other in nearest.items())
    assert nearest["a1_copy"] != "a1_0"


def test_stretches_stand_for_genomes_that_are_too_long_to_save(monkeypatch):
    monkeypatch.setattr(relatives, "MOST_SAVED_BASES", 1000)
    references = family(20_000, 2)
    trained = cgrjax.train(references, labels_of(references))
    assert len(trained.model.arrays["references.bases"]) == 8 * 4096
    found = cgrjax.predict(trained, {"query": changed(references["b2_1"], 200)}).relatives
    assert found.ids == ["b2_1"] and found.estimated.all()
    np.testing.assert_allclose([*found.identity, *found.coverage], [0.995, 1], atol=0.01)


def test_an_older_model_leaves_the_columns_empty():
    folder = next(path.parent for path in sorted(SAVED.rglob("model.json")))
    columns = cgrjax.predict(folder, family(900, 1)).columns()
    assert set(columns["nearest"]) == {""} and set(columns["identity"]) == {None}
