import io
from itertools import combinations

import numpy as np
import pytest
from Bio import Phylo
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import average, cophenet
from scipy.spatial.distance import pdist, squareform

from cgrjax.io.text import to_newick, write_newick
from cgrjax.maths.trees import Linkage, Tree, from_linkage, neighbour_joining, upgma


def path_lengths(tree, n):
    """Between all pairs of leaves, as Biopython reads them."""
    names = [f"leaf_{leaf}" for leaf in range(n)]
    parsed = Phylo.read(io.StringIO(to_newick(tree, names)), "newick")
    return np.array([parsed.distance(a, b) for a, b in combinations(names, 2)])


@given(st.integers(2, 12), st.integers(0, 99))
def test_upgma_paths_are_scipys_cophenetic_distances(n, seed):
    pairs = pdist(np.random.default_rng(seed).random((n, 3)))
    np.testing.assert_allclose(path_lengths(upgma(squareform(pairs)), n), cophenet(average(pairs)), rtol=1e-6)


@given(st.integers(2, 12), st.integers(0, 99))
def test_neighbour_joining_recovers_the_paths_of_any_tree(n, seed):
    rng = np.random.default_rng(seed)
    truth = Tree(upgma(squareform(pdist(rng.random((n, 13))))).parents, rng.random(2 * n - 1))
    pairs = path_lengths(truth, n)
    np.testing.assert_allclose(path_lengths(neighbour_joining(squareform(pairs)), n), pairs, rtol=1e-6)


@pytest.mark.parametrize("build", [upgma, neighbour_joining])
def test_one_leaf(build):
    assert to_newick(build(np.zeros((1, 1))), ["only"]) == "only;"


def test_any_id_survives(tmp_path):
    names = ["a_b", "it's", "x:1", "(p,q);", "[note]", "hCoV-19/Côte d'Ivoire/1|2020", "007", "株", 'say"', "a\\b"]
    write_newick(tmp_path / "tree.nwk", to_newick(upgma(1 - np.eye(len(names))), names))
    parsed = Phylo.read(io.StringIO((tmp_path / "tree.nwk").read_text(encoding="utf-8")), "newick")
    assert sorted(leaf.name for leaf in parsed.get_terminals()) == sorted(names)


def test_a_ladder_deeper_than_the_recursion_limit():
    n = 20_000
    steps = np.arange(1, n)
    linkage = Linkage(np.column_stack([np.append(0, np.arange(n, 2 * n - 2)), steps]), steps)
    text = to_newick(from_linkage(linkage, steps), [f"s{leaf}" for leaf in range(n)])
    assert text.count("(") == text.count(")") == text.count(",") == n - 1
