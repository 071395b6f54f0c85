from itertools import combinations

import numpy as np
import pytest
from barcodes import RESIDUES, all_distances, as_sets, change, draw, families, make_aligner, other_strand
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

import cgrjax
from cgrjax.configs.otu import OTU_METHODS, Average, Greedy, Mlc, Mlc1, Rmlc
from cgrjax.jobs.otu.average import link_by_average
from cgrjax.jobs.otu.groups import almost_central, central
from cgrjax.jobs.otu.published import components, edit_clusters, greedy, mlc1

seeds = st.integers(0, 2**32 - 1)
RADIUS = 3000


def borderline(seed):
    """A aligner of 30 sequences with many distances on either side of the radius, and these distances."""
    sequences = list(families(seed, 5, 6, 0.01, 0.008)[0].values())
    return make_aligner(sequences), all_distances(make_aligner(sequences))


def slow_greedy(distances, rows):
    leaders, follows, comparisons = [], [], 0
    for row in rows:
        hits = [tried for tried, leader in enumerate(leaders, 1) if distances[row, leader] <= RADIUS]
        comparisons += hits[0] if hits else len(leaders)
        follows.append(leaders[hits[0] - 1] if hits else row)
        leaders += [] if hits else [row]
    return np.array(follows), comparisons


def slow_central(distances, members):
    return members[distances[np.ix_(members, members)].sum(axis=1).argmin()]


@given(seeds)
def test_greedy_and_components_match_their_definitions(seed):
    aligner, distances = borderline(seed)
    rows = np.random.default_rng(seed).permutation(30)
    follows, comparisons = slow_greedy(distances, rows)
    assert np.array_equal(rows[greedy(aligner, rows, RADIUS)], follows)
    assert aligner.comparisons == comparisons
    assert as_sets(components(aligner, np.arange(30), RADIUS)) == as_sets(connected_components(distances <= RADIUS)[1])
    assert aligner.comparisons == comparisons + 30 * 29 // 2


@given(seeds)
def test_average_linkage_with_all_links_is_scipys(seed):
    rng = np.random.default_rng(seed)  # long and unequal, so that no two averages tie
    sequences = [letters[rng.integers(900) :] for letters in families(seed, 3, 4, 0.012, 0.008, 4000)[0].values()]
    distances = all_distances(make_aligner(sequences))
    tree = linkage(squareform(distances), "average")
    radii = [2500, 3000, 4500]
    merged = [[row] for row in range(12)]
    for a, b, height, _ in tree:  # averages are rounded up, so a rival within one step could come first
        rivals = [group for group in merged if group and group not in (merged[int(a)], merged[int(b)])]
        pair = merged[int(a)], merged[int(b)]
        assume(all(distances[np.ix_(own, rival)].mean() > height + 1 for own in pair for rival in rivals))
        merged[int(a)], merged[int(b)] = [], []
        merged.append(pair[0] + pair[1])
    for radius, leaders in zip(radii, link_by_average(make_aligner(sequences), radii, Average(12))[0], strict=True):
        assert as_sets(leaders) == as_sets(fcluster(tree, radius, "distance"))


@given(seeds)
def test_no_move_or_merge_improves_cluster_editing(seed):
    aligner, distances = borderline(seed)
    leaders = edit_clusters(aligner, RADIUS)

    def cost(groups):
        return abs(distances - RADIUS)[(groups[:, None] == groups) != (distances <= RADIUS)].sum()

    rivals = [np.where(np.arange(30) == row, group, leaders) for row in range(30) for group in {-1, *leaders}]
    rivals += [np.where(leaders == a, b, leaders) for a, b in combinations(set(leaders), 2)]
    assert cost(leaders) == min(map(cost, [leaders, *rivals]))


@given(seeds)
def test_central_and_almost_central_members(seed):
    aligner, distances = borderline(seed)
    rows, leaders = np.arange(30), np.repeat([0, 20, 29], [20, 9, 1])
    centres = [slow_central(distances, members) for members in (rows[:20], rows[20:29], rows[29:])]
    assert np.array_equal(central(aligner, rows, leaders), np.repeat(centres, [20, 9, 1]))
    centres[0] = slow_central(distances, np.sort(np.argsort(distances[0, :20], kind="stable")[::2]))
    assert np.array_equal(almost_central(aligner, rows, leaders), np.repeat(centres, [20, 9, 1]))


@given(seeds)
def test_mlc1_follows_the_papers_four_steps(seed):
    aligner, distances = borderline(seed)
    follows = np.concatenate([slow_greedy(distances, block)[0] for block in np.split(np.arange(30), 3)])
    centres = [slow_central(distances, np.flatnonzero(follows == leader)) for leader in follows]
    expected = connected_components(distances[np.ix_(centres, centres)] <= RADIUS)[1]
    assert as_sets(mlc1(aligner, np.arange(30), RADIUS, Mlc1(blocks=3))) == as_sets(expected)


def test_levels_and_recursion_save_comparisons():
    sequences, labels = {}, {}
    for clade in range(20):
        for name, (letters, label) in zip(range(16), zip(*map(dict.values, families(clade, 8, 2)))):  # noqa: B905
            sequences[f"{clade}.{name}"], labels[f"{clade}.{name}"] = letters, (clade, label)
    levels = {"blocks": 3, "size_limit": 20, "first_level": 0.7}
    methods = "components", Mlc1(blocks=3), Mlc(**levels), Rmlc(**levels, recursion_limit=50)
    results = [cgrjax.otu(sequences, 0.95, method=method) for method in methods]
    assert all(as_sets(result.to_dict()) == as_sets(labels) for result in results)
    whole, one_level, many_levels, recursive = (result.share_of_pairs for result in results)
    assert whole == 1 > one_level > 2 * many_levels and recursive < one_level and recursive != many_levels


@pytest.mark.parametrize("method", OTU_METHODS)
@pytest.mark.parametrize("alphabet", ["ACGT", RESIDUES])
def test_each_method_finds_families(method, alphabet):
    protein = alphabet == RESIDUES
    sequences, labels = families(0, 4, 6, *((0.2, 0.6, 200) if protein else (0.005, 0.08, 400)), alphabet)
    result = cgrjax.otu(sequences, 0.5 if protein else 0.96, method=method)
    assert as_sets(result.to_dict()) == as_sets(labels)
    assert result.comparisons > 0 and result.alignments > 0


@pytest.mark.parametrize("method", OTU_METHODS)
def test_order_and_strand_change_nothing(method):
    sequences = families(1, 5, 12, 0.01, 0.008)[0]
    names = np.random.default_rng(0).permutation(list(sequences)).tolist()
    mixed = {name: other_strand(sequences[name]) if row % 2 else sequences[name] for row, name in enumerate(names)}
    plain, other = (cgrjax.otu(given, 0.975, method=method) for given in (sequences, mixed))
    assert plain.to_dict() == other.to_dict() and plain.clusters == other.clusters
    assert 1 < len(plain.clusters) < 60


def test_greedy_visits_in_the_order_asked_for():
    a = draw(np.random.default_rng(0), 400)
    chain = {"b": change(a, range(20, 200, 20))[:-1], "a": a, "c": change(a, range(20, 380, 20))[:-2]}
    assert cgrjax.otu(chain, 0.97, method="greedy").answers == ["1", "1", "2"]
    assert cgrjax.otu(chain, 0.97, method=Greedy(order="greedy")).answers == ["1", "1", "2"]
    assert cgrjax.otu(chain, 0.97, method=Greedy(order="input")).answers == ["1", "1", "1"]


@pytest.mark.parametrize("method", OTU_METHODS)
def test_short_overlaps_and_runs_of_n_bridge_nothing(method):
    rng = np.random.default_rng(4)
    genome, other = draw(rng, 1100), draw(rng, 600)
    sequences = {
        "left": genome[:600],
        "right": genome[500:],
        "overlap": genome[500:600],
        "other": other,
        "bridge": genome[:280] + "N" * 40 + other[320:],
        "masked": draw(rng, 50) + "N" * 500 + draw(rng, 50),
        "masked too": draw(rng, 50) + "N" * 500 + draw(rng, 50),
    }
    sequences["copy"] = other_strand(sequences["masked"])
    found = cgrjax.otu(sequences, 0.97, method=method).to_dict()
    assert len(set(found.values())) == 7 and found["copy"] == found["masked"]


def test_crowds_of_near_copies_merge_with_linear_work():
    rng = np.random.default_rng(5)
    a = draw(rng, 400)
    founders = a, change(a, [60, 160, 260, 360])
    crowd = {str(i): change(founders[i % 2], rng.integers(400, size=2)) for i in range(3000)}
    result = cgrjax.otu(crowd, 0.97)
    assert set(result.answers) == {"1"}
    assert result.alignments < 250 * len(crowd)


def test_proxies_in_crowds_change_no_cluster_and_spare_alignments(monkeypatch):
    rng = np.random.default_rng(6)
    a = draw(rng, 400)
    founders = [a, change(a, range(10, 400, 25)), change(a, range(20, 400, 60))]
    reads = {str(i): change(founders[i % 3], rng.integers(400, size=rng.poisson(1.5))) for i in range(2000)}
    reads |= {"outlier": change(a, range(5, 400, 30)), "stranger": draw(rng, 400)}
    plain = cgrjax.otu(reads, 0.97)
    monkeypatch.setattr("cgrjax.jobs.otu.average.MANY", 0)
    quick = cgrjax.otu(reads, 0.97)
    assert quick.answers == plain.answers and len(quick.clusters) == 4
    assert quick.alignments < plain.alignments / 3
