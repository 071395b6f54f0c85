"""Joining, cutting and voting on trees, beside their obvious twins."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from cgrjax.jobs.cluster.hierarchy import equal_rates
from cgrjax.jobs.cluster.levels import agreement_by_level, branch_support, majority_distances, weigh_levels
from cgrjax.maths.trees import Linkage, agglomerate

rngs = st.integers(0, 2**32).map(np.random.default_rng)
sizes = st.integers(1, 12)


def random_distances(rng, n):
    return squareform(pdist(rng.random((n, 3))))


def as_sets(groups):
    return {frozenset(np.flatnonzero(groups == group).tolist()) for group in groups}


def clades(tree):
    return [frozenset(tree.order[start:stop].tolist()) for start, stop in tree.spans]


@given(rngs, sizes, st.sampled_from([0, 0.04, 0.6]))
def test_the_cheapest_pair_always_joins_first(rng, n, size_weight):
    distances, weights = random_distances(rng, n), rng.uniform(0.1, 3, n)
    tree = agglomerate(distances, weights, size_weight)

    def cost(pair):
        first, second = (list(group) for group in pair)
        a, b = weights[first].sum(), weights[second].sum()
        return weights[first] @ distances[first][:, second] @ weights[second] / a / b * (a * b / (a + b)) ** size_weight

    groups = as_sets(np.arange(n))
    for join in range(n - 1):
        pair = min(combinations(groups, 2), key=cost)
        assert tree.costs[join] == pytest.approx(cost(pair))
        groups = groups - set(pair) | {pair[0] | pair[1]}
        assert as_sets(tree.cut(len(groups))) == groups


@given(rngs, sizes)
def test_ties_still_give_a_whole_tree(rng, n):
    tree = agglomerate(random_distances(rng, n).round())
    assert [tree.cut(count).max() + 1 for count in range(1, n + 1)] == list(range(1, n + 1))


@given(rngs, sizes, st.integers(0, 3))
def test_levels_tops_and_outgroups_agree_with_the_cuts(rng, n, outgroups):
    inner = agglomerate(random_distances(rng, n))
    tree = inner.with_outgroups(outgroups)
    for count in range(1, n + 1):
        groups = tree.cut(count + outgroups)
        assert as_sets(groups) == as_sets(np.append(inner.cut(count), n + np.arange(outgroups)))
        assert np.array_equal(tree.shared_levels() >= count + outgroups, groups[:, None] == groups)
        tops = [clades(tree)[node] for node in tree.tops(count + outgroups)]
        assert tops == [set(np.flatnonzero(groups == group)) for group in range(count + outgroups)]


@given(rngs, sizes)
def test_three_of_five_trees_win_the_vote(rng, n):
    common, *others = (agglomerate(random_distances(rng, n)) for _ in range(3))
    voted = agglomerate(majority_distances([others[0], common, common, others[1], common]))
    assert all(as_sets(voted.cut(count)) == as_sets(common.cut(count)) for count in range(1, min(n, 4)))


def test_a_leaf_that_each_tree_puts_elsewhere_takes_no_group():
    groups = np.repeat(np.arange(4), 5)

    def tree_with_rogue_in(group):
        homes = np.append(groups, group)
        return agglomerate(random_distances(np.random.default_rng(0), 21) + 10 * (homes[:, None] != homes))

    voted = agglomerate(majority_distances([tree_with_rogue_in(group) for group in (0, 1, 2, 3, 3)]))
    assert adjusted_rand_score(groups, voted.cut(4)[:20]) == 1


@given(rngs, sizes)
def test_support_and_agreement_equal_their_definitions(rng, n):
    tree, *members = (agglomerate(random_distances(rng, n)) for _ in range(4))
    expected = [np.mean([clade in clades(member) for member in members]) for clade in clades(tree)]
    assert branch_support(tree, members) == pytest.approx(expected)

    def pairs(linkage, count):
        return linkage.cut(count)[:, None] == linkage.cut(count)

    expected = [
        np.mean([(pairs(tree, k) & pairs(x, k)).sum() / (pairs(tree, k) | pairs(x, k)).sum() for x in members])
        for k in range(1, n + 1)
    ]
    assert agreement_by_level(tree, members, np.ones(n)) == pytest.approx(expected)


@given(rngs)
def test_each_levels_silhouette_is_scikit_learns(rng):
    class Plain(SimpleNamespace):
        def __len__(self):
            return 12

    distances = random_distances(rng, 12)
    tree = agglomerate(distances)
    levels = weigh_levels(tree, [tree], distances, Plain(weights=np.ones(12), copies=np.ones(12), noise=1e-12))
    expected = [silhouette_samples(distances, tree.cut(k), metric="precomputed").mean() for k in range(2, 12)]
    assert levels.silhouette[1:-1] == pytest.approx(expected)


def test_a_fast_lineage_stays_with_its_relatives():
    # Six pairs of sisters, in the first of which one sister has changed far more.
    pairs, own = np.repeat(np.arange(6), 2), np.append(0.9, np.full(11, 0.3))
    distances = (own[:, None] + own + 0.4 * (pairs[:, None] != pairs)) * (1 - np.eye(12))
    assert as_sets(agglomerate(distances).cut(6)) != as_sets(pairs)
    assert as_sets(agglomerate(equal_rates(distances, np.ones(12))).cut(6)) == as_sets(pairs)


def test_undoing_a_low_join_cuts_off_its_second_child():
    tree = Linkage(np.array([[0, 1], [3, 2]]), np.array([1.0, 2]))
    assert as_sets(tree.undo(np.array([True, False]))) == {frozenset({0, 2}), frozenset({1})}
