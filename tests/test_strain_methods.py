"""The three methods, and their parts against SciPy, scikit-learn and slow twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import entropy as scipy_entropy
from sklearn import manifold
from sklearn.neighbors import kneighbors_graph

import cgrjax
from cgrjax.configs.simulate import Outbreak
from cgrjax.configs.strains import Adaptive, Isomap, Spectral
from cgrjax.jobs.strains.adaptive import copy_weights, split_costs
from cgrjax.jobs.strains.embedding import (
    classical_scaling,
    entropy,
    geodesics,
    laplacian_eigenpairs,
    mixture_cut,
    neighbour_graph,
)
from cgrjax.jobs.strains.published import hamming
from cgrjax.maths.trees import agglomerate

METHODS = ["adaptive", "spectral", "isomap", Spectral(laplacian="normalised")]
RARE = Outbreak((99, 99, 99, 99, 4), length=3000, defining=8, private=3)


def groups(names):
    """{id: group} as a set of sets."""
    return {frozenset(key for key in names if names[key] == name) for name in set(names.values())}


def assert_same_axes(ours, theirs):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("private", [0, 4])
def test_five_strains_of_eighty_without_the_count(method, private):
    """Without private mutations, the graph is five separate heaps of identical rows."""
    rows, labels = cgrjax.simulate(Outbreak(length=3000, private=private, missing=private / 200))
    found = cgrjax.strains(rows, method=method)
    assert groups(found.to_dict()) == groups(labels)
    assert np.isfinite([row[2:] for row in found.tables["embedding"].rows]).all()


@pytest.mark.parametrize("count", [None, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_strain_of_four_among_four_hundred(count, seed):
    rows, labels = cgrjax.simulate(RARE, seed=seed)
    assert groups(cgrjax.strains(rows, count).to_dict()) == groups(labels)


def test_the_published_cut_drops_the_columns_of_a_rare_strain():
    rows, _ = cgrjax.simulate(RARE)
    found = cgrjax.strains(rows)
    defining = {change.column for change in found.mutations if change.cluster == 5 and change.frequency_elsewhere < 0.1}

    def used(method):
        return {row[0] for row in cgrjax.strains(rows, 4, method=method).tables["columns"].rows if row[-1]}

    assert len(defining) == 8
    assert not defining & used("spectral")
    assert defining <= used(Spectral(min_entropy=0.02, max_missing=0.5))


def test_a_rare_strain_gets_a_landmark_among_thousands():
    rows, labels = cgrjax.simulate(Outbreak((1500, 1500, 4), length=3000, private=2))
    assert groups(cgrjax.strains(rows).to_dict()) == groups(labels)


@pytest.mark.parametrize(("method", "sizes"), [("adaptive", (4000,) + (25,) * 40), ("isomap", (1500,) * 5)])
def test_thousands_of_exact_copies_hide_no_strain(method, sizes):
    rows, labels = cgrjax.simulate(Outbreak(sizes, length=1000, private=0, missing=0))
    assert groups(cgrjax.strains(rows, method=method).to_dict()) == groups(labels)


@pytest.mark.parametrize("size", [20, 400, 3000])
def test_a_densely_sampled_strain_is_not_split_to_spare_small_ones(size):
    outbreak = Outbreak((size, 3, 2, 2), length=3000, defining=60, private=0.3, inherited=True)
    rows, labels = cgrjax.simulate(outbreak)
    variant = {f"{name} variant": "ACGT" * 5 + rows[name][20:] for name in rows if labels[name] == "strain1"}
    truth = labels | dict.fromkeys(variant, "strain1")
    assert groups(cgrjax.strains(rows | variant, 4).to_dict()) == groups(truth)


def test_copies_of_one_row_drive_no_relative_out_of_its_strain():
    rows, labels = cgrjax.simulate(Outbreak((30, 30), length=600, defining=20, private=60, missing=0))
    found = cgrjax.strains(rows | {f"copy{number}": rows["genome1"] for number in range(3000)}, 2).to_dict()
    assert groups({name: found[name] for name in labels}) == groups(labels)


def test_a_chance_split_does_not_take_the_cluster_of_a_rare_strain_beneath_it():
    rows, labels = cgrjax.simulate(Outbreak((3000, 1000, 100, 20, 5), length=10_000, defining=5, private=6), seed=60)
    assert groups(cgrjax.strains(rows, 5).to_dict()) == groups(labels)


def test_the_size_weight_decides_between_a_large_strain_and_a_far_row():
    rows, labels = cgrjax.simulate(Outbreak((40, 40), length=3000, defining=6, private=10))
    rows["odd"] = "A" * 300 + rows["genome1"][300:]
    by_mutations, by_size = (cgrjax.strains(rows, 2, method=Adaptive(weight)).to_dict() for weight in (0, 1))
    assert groups(by_mutations) == {frozenset(labels), frozenset(["odd"])}
    assert groups({name: by_size[name] for name in labels}) == groups(labels)


@pytest.mark.parametrize(("size", "private"), [(1, 0), (4, 1), (200, 0), (200, 30), (3000, 3)])
def test_one_strain_stays_one(size, private):
    rows, _ = cgrjax.simulate(Outbreak((size,), length=2000, private=private))
    assert set(cgrjax.strains(rows).answers) == {"1"}


def test_a_sample_read_twice_and_a_reference_row_make_no_strain():
    rows, labels = cgrjax.simulate(Outbreak((50, 50, 4, 1), length=9000, private=8))
    found = cgrjax.strains(rows | {"again": rows["genome1"]}).to_dict()
    assert set(found.values()) == {"1", "2", "3"}
    assert {labels[name] for name in labels if found[name] == "3"} == {"strain3"}


def test_a_far_outlier_gets_a_cluster_that_is_asked_for():
    rows, _ = cgrjax.simulate(Outbreak((40, 40), length=3000))
    found = cgrjax.strains(rows | {"odd": "A" * 400 + rows["genome1"][400:]}, 3)
    assert found.answers.count("3") == 1
    assert found.to_dict()["odd"] == "3"


@pytest.mark.parametrize(("method", "size"), [("adaptive", 30), ("adaptive", 300), ("spectral", 30), ("isomap", 30)])
def test_row_order_changes_nothing(method, size):
    """More clusters than strains, so that there are ties to break."""
    rows, _ = cgrjax.simulate(Outbreak((size,) * 3, length=800, private=1, inherited=True))
    first, second = (cgrjax.strains(dict(items), 7, method=method) for items in (rows.items(), reversed(rows.items())))
    assert sorted(first.rows()) == sorted(second.rows())
    assert (first.trees, first.mutations) == (second.trees, second.mutations)


@pytest.mark.parametrize("method", METHODS)
def test_tiny_inputs(method):
    rows = {"a": "ACGTACGTAC", "b": "ACGTACGTAC", "c": "ATGTACGAAC", "d": "ATGTACGAAC"}
    assert groups(cgrjax.strains(rows, 2, method=method).to_dict()) == {frozenset("ab"), frozenset("cd")}
    assert sorted(cgrjax.strains({name: rows[name] for name in "ac"}, 2, method=method).answers) == ["1", "2"]
    assert cgrjax.strains({name: rows[name] for name in "ab"}, method=method).answers == ["1", "1"]
    with pytest.raises(cgrjax.DataError, match="3 clusters from 2 distinct"):
        cgrjax.strains(rows, 3, method=method)


@pytest.mark.parametrize("method", METHODS[1:])
def test_heaps_of_identical_rows_stay_with_their_strain(method):
    """Each strain has three variants, and each of those has more rows than a row has neighbours."""
    founders, labels = cgrjax.simulate(Outbreak((3, 3, 3), length=400, defining=30, private=2, missing=0))
    rows = {f"{name} {copy}": letters for name, letters in founders.items() for copy in range(130)}
    assert groups(cgrjax.strains(rows, 3, method=method).to_dict()) == groups(
        {name: labels[name.split()[0]] for name in rows}
    )


def test_the_published_methods_refuse_too_many_distinct_rows():
    rows, _ = cgrjax.simulate(Outbreak((5100,), length=200, private=6, missing=0))
    with pytest.raises(cgrjax.DataError, match="isomap takes 5,000"):
        cgrjax.strains(rows, method=Isomap(min_entropy=0))


def test_the_mixture_cut_parts_sporadic_from_defining_columns():
    rng = np.random.default_rng(0)
    sporadic, defining = np.exp(rng.normal(-4, 0.3, 900)), np.exp(rng.normal(-1, 0.2, 60))
    assert sporadic.max() < mixture_cut(rng, np.append(sporadic, defining)) < defining.min()
    assert mixture_cut(rng, np.full(9, 0.3)) == mixture_cut(rng, np.zeros(0)) == 0


def test_five_strains_with_the_automatic_cut():
    rows, labels = cgrjax.simulate(Outbreak(length=3000))
    assert groups(cgrjax.strains(rows, method=Isomap(min_entropy="auto")).to_dict()) == groups(labels)


def test_entropy_counts_a_missing_base_as_the_commonest():
    counts = np.array([[5, 0, 3, 0], [1, 0, 3, 0], [2, 9, 3, 0], [0, 0, 3, 0], [3, 3, 0, 12], [1, 0, 0, 0]])
    np.testing.assert_allclose(entropy(counts), [scipy_entropy([9, 1, 2], base=4), 0, 1, 0])


def test_hamming_is_scipys():
    first, second = np.split(np.random.default_rng(0).integers(4, size=(30, 5000), dtype=np.uint8), [12])
    np.testing.assert_array_equal(hamming(first, second), np.round(5000 * cdist(first, second, "hamming")))


@pytest.fixture(scope="module")
def cloud():
    """Distances without ties, and their graph."""
    distances = squareform(pdist(np.random.default_rng(0).random((60, 3))))
    return distances, neighbour_graph(distances, np.ones(60, int), 8)


def test_the_graph_is_the_union_of_scikit_learns(cloud):
    distances, graph = cloud
    directed = kneighbors_graph(distances, 8, metric="precomputed").toarray() > 0
    np.testing.assert_array_equal(graph, directed | directed.T | np.eye(60, dtype=bool))


def test_isomap_is_scikit_learns(cloud):
    theirs = manifold.Isomap(n_neighbors=8, n_components=3, metric="precomputed").fit_transform(cloud[0])
    assert_same_axes(classical_scaling(geodesics(*cloud), 3, np.ones(60, int)), theirs)


@pytest.mark.parametrize("normalised", [False, True])
def test_laplacians_are_scipys_and_scikit_learns(cloud, normalised):
    affinity = cloud[1] * np.exp(-cloud[0])
    values, vectors = laplacian_eigenpairs(affinity, np.ones(60, int), 4, normalised=normalised)
    matrix, roots = laplacian(affinity, normed=normalised, return_diag=True)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[:4], atol=1e-9)
    theirs = manifold.spectral_embedding(
        affinity, n_components=4, norm_laplacian=normalised, drop_first=False, random_state=0
    )
    assert_same_axes(vectors, theirs * roots[:, None] if normalised else theirs)


@pytest.mark.parametrize("normalised", [False, True])
def test_a_weight_is_the_same_as_repeated_rows(cloud, normalised):
    weights = np.random.default_rng(1).integers(1, 4, 60)
    places = np.repeat(np.arange(60), weights)
    results = []
    for distances, counts in ((cloud[0], weights), (cloud[0][places][:, places], np.ones(len(places), int))):
        affinity = neighbour_graph(distances, counts, 15) * np.exp(-distances)
        vectors = laplacian_eigenpairs(affinity, counts, 4, normalised=normalised)[1]
        results.append(np.hstack([vectors, classical_scaling(distances, 3, counts)]))
    assert_same_axes(results[0][places], results[1])


def test_separate_parts_of_a_graph_stay_apart():
    distances = squareform(pdist([[0], [1], [50], [52]]))
    np.testing.assert_array_equal(geodesics(distances, neighbour_graph(distances, np.ones(4, int), 1)), distances)


@given(st.integers(0, 99), st.integers(2, 9), st.floats(0, 1))
def test_split_costs_are_those_of_a_slow_twin(seed, n, power):
    """Among squared distances, net divergence is the squared distance of the two means."""
    rng = np.random.default_rng(seed)
    points, weights = rng.random((n, 4)), rng.uniform(0.1, 9, n)
    distances = cdist(points, points, "sqeuclidean")
    linkage = agglomerate(distances, weights)

    def cost(sides):
        pair = [linkage.order[side] for side in sides]
        a, b = (weights[cells].sum() for cells in pair)
        first, second = (np.average(points[cells], axis=0, weights=weights[cells]) for cells in pair)
        return ((first - second) ** 2).sum() * (a * b / (a + b)) ** power

    np.testing.assert_allclose(split_costs(linkage, distances, weights, power), list(map(cost, linkage.sides)))


def test_at_a_size_weight_of_one_the_costs_add_up_to_the_inertia():
    points = np.random.default_rng(0).random((40, 5))
    distances = cdist(points, points, "sqeuclidean")
    costs = split_costs(agglomerate(distances), distances, np.ones(40), 1)
    assert costs.sum() == pytest.approx(np.square(points - points.mean(axis=0)).sum())


def test_copies_share_one_weight_in_one_cell_or_in_many():
    places = np.array([0, 100, 200] + [300] * 50)
    distances = abs(places[:, None] - places)
    apart = copy_weights(distances, np.ones(len(places), int))
    gathered = copy_weights(distances[:4, :4], np.array([1, 1, 1, 50]))
    np.testing.assert_allclose([*apart[:3], apart[3:].sum()], gathered, atol=0.01)
    np.testing.assert_allclose(gathered, 1, atol=0.05)
