"""A user's own vectors, and a feature that is a function."""

import json

import jax.numpy as jnp
import numpy as np
import pandas
import pytest
from sklearn.datasets import load_digits, make_blobs

import cgrjax
from cgrjax.configs.cluster import Consensus, Graph
from cgrjax.features import kmer_counts, map_sequences

POINTS, GROUPS = make_blobs(150, 12, centers=4, random_state=0)
WITH_NAN = np.where(np.arange(150)[:, None] == 7, np.nan, POINTS)


def accuracy(result, labels=GROUPS):
    return cgrjax.score(result.answers, labels)["accuracy"]


@pytest.mark.parametrize(
    "vectors",
    [
        POINTS,
        POINTS * 1e-12 + 1,
        np.float32(POINTS * 1e25),
        jnp.asarray(POINTS, jnp.bfloat16),
        POINTS.tolist(),
        list(POINTS),
        dict(enumerate(POINTS)),
        pandas.Series(list(POINTS)),
    ],
    ids=["array", "tiny", "huge", "jax", "lists", "arrays", "dictionary", "series"],
)
def test_vectors_in_any_container_and_unit(vectors):
    assert accuracy(cgrjax.cluster(vectors, 4)) == 1


@pytest.mark.parametrize("method", ["kmeans", "gmm", Graph(landmarks=40)], ids=str)
def test_each_method_agrees_with_its_model(method):
    result = cgrjax.cluster(POINTS, 4, method=method)
    assert accuracy(result) == 1 and cgrjax.predict(result, POINTS).answers == result.answers


def test_the_count_is_found_and_one_cloud_is_one_cluster():
    result = cgrjax.cluster(POINTS)
    assert accuracy(result) == 1 and result.chosen_by == "support"
    assert set(cgrjax.cluster(np.random.default_rng(0).normal(size=(60, 12))).answers) == {"1"}


def test_digits():
    images, digits = load_digits(return_X_y=True)
    assert accuracy(cgrjax.cluster(images, 10), digits) > 0.8  # k-means gets 0.79


@pytest.mark.parametrize(
    ("rows", "count", "answers"),
    [([[1, 2]], None, "1"), ([[1, 2]] * 3, None, "111"), ([[0], [0], [5]], 2, "112"), ([[0], [0], [5]], 1, "111")],
)
def test_very_few_vectors(rows, count, answers):
    assert cgrjax.cluster(rows, count).answers == list(answers)


def test_a_data_frame_keeps_its_ids_and_a_saved_model_places_new_vectors(tmp_path):
    frame = pandas.DataFrame(POINTS, [f"p{row}" for row in range(150)])
    result = cgrjax.cluster(frame[:100], labels=GROUPS[:100], out=tmp_path / "out")
    assert result.ids == list(frame.index[:100]) and (tmp_path / "out" / "report.html").exists()
    frame.iloc[-1] += 100
    for model in result, tmp_path / "out":
        placed = cgrjax.predict(model, frame)
        assert placed.answers[:100] == result.answers and placed.to_dict()["p149"] == "unassigned"
        assert accuracy(placed) == pytest.approx(149 / 150)
    for wrong, message in (POINTS[:, :5], "12 numbers"), (frame.iloc[:, ::-1], "column '11'"), (["ACGT" * 20], "array"):
        with pytest.raises(cgrjax.DataError, match=message):
            cgrjax.predict(result, wrong)


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        (WITH_NAN, {}, "1 of 150 vectors hold NaN or an infinity, first that of 'sequence8'"),
        (pandas.DataFrame({"x": pandas.array([1, None], "Int64"), "y": [1, 2]}), {}, "hold NaN"),
        (POINTS[:, 0], {}, r"shape \[n, dimensions\], not \[150\]"),
        (POINTS.reshape(150, 3, 4), {}, r"not \[150, 3, 4\]"),
        (POINTS[:0], {}, r"not \[0, 12\]"),
        ([[1, 2], [3]], {}, "equally long rows"),
        (POINTS * 1j, {}, "real numbers"),
        (pandas.DataFrame({"id": ["a", "b"], "x": [1, 2]}), {}, "ids to the index"),
        (pandas.DataFrame(POINTS[:2], ["a", "a"]), {}, "2 vectors have the id 'a'"),
        (np.ones((9, 2)), {"num_clusters": 2}, "from 1 distinct vectors"),
        ([[0], [1e-12], [1]], {"num_clusters": 3}, "from 2 distinct vectors"),
        (POINTS, {"method": "delucs"}, "learns from sequences"),
        (POINTS, {"known": {"sequence1": "a"}}, "known cannot guide"),
        (POINTS, {"per_file": True}, "need sequences"),
    ],
)
def test_what_cannot_be_clustered_is_refused(vectors, options, message):
    with pytest.raises((cgrjax.DataError, cgrjax.UsageError), match=message):
        cgrjax.cluster(vectors, **options)


def triplets(codes):
    counts = kmer_counts(codes, 3)
    return counts / counts.sum()


def test_a_function_as_the_feature_stays_in_memory_and_its_saved_model_takes_vectors(genomes, tmp_path):
    result = cgrjax.cluster(genomes.sequences | {"stub": "ACGT"}, 3, features=triplets, out=tmp_path)
    *answers, stub = result.answers
    assert stub == "unassigned" and cgrjax.score(answers, list(genomes.labels.values()))["accuracy"] == 1
    assert cgrjax.predict(result, genomes.sequences).answers == answers
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["features"] == "triplets"
    with pytest.raises(cgrjax.DataError, match="the function triplets, which a folder cannot hold"):
        cgrjax.predict(tmp_path, genomes.sequences)
    values = map_sequences(triplets, cgrjax.read_sequences(genomes.sequences).codes)
    assert cgrjax.predict(tmp_path, values).answers == answers


@pytest.mark.parametrize(
    ("feature", "message"),
    [("kmers", "takes a function"), (np.bincount, "jax.numpy"), (lambda codes: codes[::2], "must not depend")],
)
def test_a_feature_that_cannot_be_mapped_is_refused(feature, message, genomes):
    with pytest.raises(cgrjax.UsageError, match=message):
        cgrjax.cluster(genomes.sequences, 3, features=feature)


def test_a_function_in_a_methods_settings_is_pointed_to_its_place():
    with pytest.raises(cgrjax.UsageError, match="features=\\)"):
        Consensus(features=triplets)
