"""The graph and similarity kernels beside their obvious twins."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import cosine_similarity

from cgrjax.maths import similarity
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.points import kmeans, mutual_ranks
from cgrjax.maths.similarity import BLOCK_ROWS, cosines_among
from cgrjax.sequences import count_clean_windows, encode, merge_repeats, reverse_complement

rngs = st.integers(0, 2**32).map(np.random.default_rng)


def test_blockwise_cosines():
    vectors = np.random.default_rng(0).normal(size=(BLOCK_ROWS + 50, 9)).astype(np.float32)
    blocks = [(block,) for block in pad_rows(vectors, BLOCK_ROWS).reshape(2, BLOCK_ROWS, 9)]
    assert np.allclose(cosines_among(blocks, len(vectors))[0], cosine_similarity(vectors), atol=1e-5)


@given(rngs)
def test_mutual_ranks(rng):
    similarity = cosine_similarity(rng.normal(size=(9, 4)))
    ranks = np.array([[(row > value).sum() for value in row] for row in similarity])
    assert np.allclose(mutual_ranks(similarity), np.sqrt(ranks * ranks.T))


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
