"""The graph and similarity kernels beside their obvious twins."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances

from cgrjax.maths import graph, merging, similarity
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.kmeans import kmeans
from cgrjax.maths.similarity import BLOCK_ROWS, centred_similarity, cosines_among, distance
from cgrjax.sequences import count_clean_windows, encode, merge_repeats, reverse_complement

rngs = st.integers(0, 2**32).map(np.random.default_rng)


def test_blockwise_cosines():
    vectors = np.random.default_rng(0).normal(size=(BLOCK_ROWS + 50, 9)).astype(np.float32)
    blocks = [(block,) for block in pad_rows(vectors, BLOCK_ROWS).reshape(2, BLOCK_ROWS, 9)]
    assert np.allclose(cosines_among(blocks, len(vectors))[0], cosine_similarity(vectors), atol=1e-5)


@given(rngs)
def test_centring_is_a_weighted_double_centring(rng):
    cosines = cosine_similarity(rng.random((12, 200)))
    weights = (cosines**4).sum(axis=1) ** -0.5
    centring = np.eye(12) - weights / weights.sum()
    gram = -centring @ distance(cosines) @ centring.T
    assert np.allclose(
        centred_similarity(cosines[None]), gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())), atol=1e-4
    )


def test_an_ancestor_of_all_the_others_has_a_bounded_similarity():
    closeness = np.append(np.linspace(0.6, 0.9, 20), 1)
    cosines = np.maximum(np.outer(closeness, closeness), np.eye(21))
    assert np.abs(centred_similarity(cosines[None])[-1]).max() < 0.9


@given(rngs)
def test_mutual_ranks(rng):
    similarity = cosine_similarity(rng.normal(size=(9, 4)))
    ranks = np.array([[(row > value).sum() for value in row] for row in similarity])
    assert np.allclose(graph.mutual_ranks(similarity), np.sqrt(ranks * ranks.T))


@given(rngs)
def test_merging_equals_average_linkage_from_scratch(rng):
    affinity, groups = np.exp(3 * cosine_similarity(rng.normal(size=(24, 3)))), np.arange(24) % 8
    sets = [np.flatnonzero(groups == group) for group in range(8)]
    while len(sets) > 3:
        pairs = [(i, j) for j in range(len(sets)) for i in range(j)]
        i, j = max(
            pairs,
            key=lambda p: affinity[sets[p[0]]][:, sets[p[1]]].sum() / np.prod([affinity[sets[k]].sum() for k in p]),
        )
        sets[i] = np.union1d(sets[i], sets.pop(j))
    merged = merging.merge_by_affinity(affinity, groups, 3)
    assert {tuple(np.flatnonzero(merged == group)) for group in range(3)} == set(map(tuple, sets))


@given(rngs, st.sampled_from([0, 0.5]))
def test_merging_by_centres_equals_its_definition(rng, size_weight):
    points, pieces = rng.normal(size=(30, 5)), np.arange(30) % 10
    islands, sets = pieces // 5, [np.flatnonzero(pieces == piece) for piece in range(10)]

    def cost(pair):
        a, b = (sets[place] for place in pair)
        apart = cosine(points[a].mean(axis=0), points[b].mean(axis=0))
        return islands[a[0]] != islands[b[0]], apart * (len(a) * len(b) / (len(a) + len(b))) ** size_weight

    while len(sets) > 3:
        first, second = min(combinations(range(len(sets)), 2), key=cost)
        sets[first] = np.union1d(sets[first], sets.pop(second))
    merged = merging.merge_by_centres(points @ points.T, pieces, islands, 3, size_weight)
    assert {tuple(np.flatnonzero(merged == group)) for group in range(3)} == set(map(tuple, sets))


def test_modularity_of_two_cliques_and_of_one_group():
    cliques = np.kron(np.eye(2), np.ones((3, 3)))
    assert merging.modularity(cliques, np.repeat([0, 1], 3)) == 0.5
    assert merging.modularity(cliques, np.zeros(6, int)) == 0


@given(rngs)
def test_silhouette_equals_scikit_learns(rng):
    points, groups = rng.normal(size=(20, 2)), np.append(np.arange(19) % 3, 3)
    copies = np.append(rng.integers(1, 3, 19), rng.integers(1, 3))
    each = silhouette_samples(points.repeat(copies, axis=0), groups.repeat(copies))
    expected = [each[groups.repeat(copies) == group].mean() for group in range(4)]
    assert merging.silhouettes(euclidean_distances(points), groups, copies) == pytest.approx(expected, abs=1e-6)


@given(rngs)
def test_kmeans_is_as_good_as_scikit_learns(rng):
    points = rng.normal(size=(60, 3)) + np.repeat(6 * rng.normal(size=(4, 3)), 15, axis=0)
    assert kmeans(rng, points, 4).inertia <= 1.02 * KMeans(4, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_leaves_no_group_empty():
    assert set(kmeans(np.random.default_rng(0), np.zeros((5, 2)), 3).groups) == {0, 1, 2}


@given(st.text("ACGTN", max_size=40), st.integers(1, 6))
def test_clean_windows(letters, span):
    expected = sum("N" not in letters[start : start + span] for start in range(len(letters) - span + 1))
    assert count_clean_windows(encode(letters), span) == expected


@given(st.lists(st.text("ACGTRN", min_size=1, max_size=3), min_size=1, max_size=12))
def test_repeats_merge_whatever_their_strand_and_order(texts):
    codes = list(map(encode, texts))
    distinct, places = merge_repeats(codes)
    spellings = [{own.tobytes(), reverse_complement(own).tobytes()} for own in codes]
    assert all(distinct[place].tobytes() == min(own) for place, own in zip(places, spellings, strict=True))
    assert len(distinct) == len(set(map(min, spellings)))
    assert np.array_equal(merge_repeats([reverse_complement(own) for own in codes[::-1]])[1][::-1], places)


def test_products_of_bytes_are_exact():
    vectors = np.random.default_rng(0).integers(-127, 128, (130, 500), dtype=np.int8)
    blocks, wide = similarity.as_blocks([vectors]), vectors.astype(int)
    np.testing.assert_array_equal(similarity.products_with(blocks[0], blocks)[0, :, :130], wide[:128] @ wide.T)
