"""The mosaic detector, in an alignment and without one."""

import numpy as np
import pytest

from cgrjax.align.mosaics import (
    _best_parts,
    find_chimeras,
    find_in_alignment,
    find_recombinants,
    judge_recombinants,
)
from cgrjax.sequences import join_contigs, reverse_complement

LENGTH = 3000


def mutated(codes, rate, rng):
    changed = rng.random(len(codes)) < rate
    return np.where(changed, (codes + rng.integers(1, 4, len(codes))) % 4, codes).astype(np.uint8)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def parents(rng):
    root = rng.integers(4, size=LENGTH, dtype=np.uint8)
    return np.array([mutated(root, 0.05, rng) for _ in range(4)])


def spliced(parents, first, second, *breakpoints):
    start, stop = (*breakpoints, LENGTH)[:2]
    return np.concatenate([parents[first, :start], parents[second, start:stop], parents[first, stop:]])


def unaligned(rows, parents):
    return find_recombinants(list(rows), list(parents))


def from_candidates(rows, parents):
    return judge_recombinants(list(rows), list(parents), np.arange(4), np.tile([3, 0, 1, 2, 3], (len(rows), 1)))


ROUTES = [find_in_alignment, unaligned, from_candidates]


@pytest.mark.parametrize("find", ROUTES)
def test_parents_and_breakpoints_are_found(find, parents, rng):
    plans = [(0, 1, 1500), (2, 0, 600), (1, 3, 2400), (3, 2, 1000, 1700), (0, 3, 300, 2600)]
    rows = [spliced(parents, *plan) for plan in plans] + list(parents) * 10
    found = find(np.array([mutated(row, 0.01, rng) for row in rows]), parents)
    assert sorted(found) == list(range(len(plans)))
    for row, plan in enumerate(plans):
        assert found[row].parents == plan[:2]
        assert found[row].breakpoints == pytest.approx(plan[2:], abs=50)
    assert [found[row].major for row in (1, 2, 3, 4)] == [0, 1, 3, 3]
    assert found[2].lower(0.9) == pytest.approx(0.9 * 0.8, abs=0.02)


@pytest.mark.parametrize("find", ROUTES)
def test_missing_bases_and_new_lineages_make_no_mosaic(find, parents, rng):
    rows = np.array([mutated(parents[0], 0.01, rng), mutated(parents[1], 0.01, rng), mutated(parents[2], 0.2, rng)])
    rows[1, 1000:2000] = parents[0, :1000] = 4
    assert find(rows, parents) == {}


@pytest.mark.parametrize("find", ROUTES)
def test_the_parent_of_a_recombinant_is_none_itself(find, parents, rng):
    parents[3] = spliced(parents, 0, 1, 1500)
    query, parents[0] = parents[0].copy(), mutated(parents[0], 0.012, rng)
    assert find(query[None], parents) == {}


def test_a_few_homoplasies_make_no_mosaic(rng):
    parents = np.tile(rng.integers(4, size=30_000, dtype=np.uint8), (2, 1))
    sites = np.arange(40) * 700
    parents[1, sites] ^= 1
    rows = np.tile(parents[0], (2, 1))
    rows[0, sites[:4]] ^= 1
    rows[1, sites[:12]] ^= 1
    found = find_in_alignment(rows[:, sites], parents[:, sites], positions=sites + 1)
    assert list(found) == [1]
    assert found[1].note("AB").startswith("recombinant of B (1-7701) and A (7702-")


def test_parents_may_lie_on_the_other_strand_and_start_elsewhere(parents, rng):
    query = np.delete(mutated(spliced(parents, 0, 1, 2000), 0.01, rng), range(500, 530))
    turned = [np.roll(parents[0], 700), reverse_complement(np.roll(parents[1], 100)), *parents[2:]]
    mosaic = unaligned([query], turned)[0]
    assert mosaic.parents == (0, 1)
    assert mosaic.breakpoints == pytest.approx([1970], abs=50)


def test_parents_of_one_group_and_genomes_in_contigs_are_passed_over(parents):
    query = spliced(parents, 0, 1, 1500)
    assert judge_recombinants([query], list(parents), np.array([0, 0, 1, 2]), np.arange(4)[None]) == {}
    assert unaligned([join_contigs([query[:1500], query[1500:]]), query[:0], query[:20]], parents) == {}


def test_a_chimera_needs_more_abundant_parents_that_are_no_chimeras(parents):
    first, second, third = parents[:3, :250]
    chimera, variant = np.append(first[:150], second[150:]), first.copy()
    variant[[20, 90, 200]] ^= 1
    reads = [chimera, first, second, third, variant, reverse_complement(np.append(third[:100], chimera[100:]))]
    found = find_chimeras(reads, np.array([10, 50, 20, 60, 3, 1]))
    assert found[0].parents == (1, 2)
    assert found[0].breakpoints == pytest.approx([150], abs=20)
    assert set(found) <= {0, 5}
    assert all(0 not in mosaic.parents for mosaic in found.values())
    assert 0 not in find_chimeras(reads, np.array([10, 50, 19, 60, 3, 1]))
    assert find_chimeras([], np.zeros(0, int)) == find_chimeras(reads, np.ones(6, int)) == {}


@pytest.mark.parametrize("cost", [2, np.inf])
def test_the_best_part_is_that_of_a_search_through_all(cost, rng):
    gains = rng.integers(-3, 4, (200, 12)).astype(np.float32)
    totals, parts = _best_parts(gains, cost)
    stretches = [np.roll(np.arange(12) < size, start) for start in range(12) for size in range(13)]

    def worth(row, part):
        return row[part].sum() - (cost if np.count_nonzero(np.diff(part)) == 2 else 0)

    for row, total, part in zip(gains, totals, parts, strict=True):
        assert total == worth(row, part) == max(worth(row, stretch) for stretch in stretches)
