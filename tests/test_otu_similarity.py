import numpy as np
import pytest
from barcodes import RESIDUES, all_distances, change, draw, evolve, families, make_aligner, other_strand
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st

from cgrjax.align.distances import FAR, align, to_radius, trace
from cgrjax.align.dna import find_seeds
from cgrjax.align.index import find_neighbours
from cgrjax.align.kernels import kernel


@kernel
def align_pair(metric, scratch, first, second):
    return align(metric, scratch, first, second, find_seeds(metric.seeds, scratch, first, second), FAR)


seeds = st.integers(0, 2**32 - 1)
MEGABLAST = PairwiseAligner(mode="local", match_score=2, mismatch_score=-4, gap_score=-5)
BLOSUM = substitution_matrices.load("BLOSUM62")
BLASTP = PairwiseAligner(mode="local", substitution_matrix=BLOSUM, open_gap_score=-12, extend_gap_score=-1)


def similarity(a, b, **options):
    return 1 - all_distances(make_aligner([a, b], **options))[0, 1] / FAR


def spell(aligner, a, b):
    """The columns of the traced alignment from its first pair to its last; it must use up both sequences."""
    (path,) = trace(aligner, np.array([0]), np.array([1]))
    rest_a, rest_b = iter(a), iter(other_strand(b) if path.flipped else b)
    kinds = "".join(kind * length for length, kind in path.runs)
    columns = [("-" if kind == "D" else next(rest_a), "-" if kind == "I" else next(rest_b)) for kind in kinds]
    assert next(rest_a, None) is next(rest_b, None) is None
    return columns[kinds.index("M") : kinds.rindex("M") + 1]


@given(seeds, st.floats(0, 0.1), st.booleans())
def test_dna_alignment_is_as_good_as_smith_waterman(seed, rate, flip):
    rng = np.random.default_rng(seed)
    core = draw(rng, 400)
    a, b = (
        draw(rng, rng.integers(60)) + part + draw(rng, rng.integers(60)) for part in (core, evolve(rng, core, rate))
    )
    best = MEGABLAST.align(a, b)[0]
    b = other_strand(b) if flip else b
    aligner = make_aligner([a, b], chained=False)
    found, columns = align_pair(aligner.metric, aligner.scratch(), 0, 1), spell(aligner, a, b)
    assert sum(2 if x == y else -5 if "-" in (x, y) else -4 for x, y in columns) == best.score
    assert (found.matches, found.columns, found.flipped) == (sum(x == y for x, y in columns), len(columns), flip)
    assert similarity(a, b, chained=False) == pytest.approx(best.counts().identities / best.length, abs=0.01)


@given(seeds, st.floats(0, 0.6))
def test_protein_alignment_is_smith_waterman(seed, rate):
    rng = np.random.default_rng(seed)
    a = draw(rng, 150, RESIDUES)
    b = draw(rng, 20, RESIDUES) + evolve(rng, a, rate, RESIDUES)
    aligner = make_aligner([a, b], protein=True)
    found, columns = align_pair(aligner.metric, aligner.scratch(), 0, 1), spell(aligner, a, b)
    score = sum(
        BLOSUM[x][y] if "-" not in (x, y) else -1 if before[(x, y).index("-")] == "-" else -12
        for before, (x, y) in zip([None, *columns], columns, strict=False)
    )
    assert score == BLASTP.score(a, b)
    assert (found.matches, found.columns) == (sum(x == y for x, y in columns), len(columns))


def test_known_identities():
    a = draw(np.random.default_rng(0), 400)
    assert similarity(a, change(a, [50, 150, 250, 350])) == 0.99
    assert similarity(a, a[:200] + a[216:]) == 0.96
    assert similarity(a, a[100:]) == 1
    assert similarity(a, a[300:]) == 0.5


def test_ambiguous_letters_are_differences_in_proteins_and_older_models():
    rng = np.random.default_rng(1)
    a, protein = draw(rng, 400), draw(rng, 100, RESIDUES)
    masked = a[:200] + "NRNN" + a[204:]
    assert similarity(masked, a, chained=False) == similarity(masked, masked, chained=False) == 0.99
    masked = protein[:50] + "X" + protein[51:]
    assert similarity(masked, masked, protein=True) == 0.99


def test_ambiguous_letters_neither_match_nor_differ():
    a = draw(np.random.default_rng(1), 410)
    b = change(a, [50, 150, 250, 350])
    assert similarity(a, b[:200] + "N" * 10 + b[210:]) == 0.99
    assert similarity(a, "".join("R" if i % 41 == 30 else letter for i, letter in enumerate(b))) == 0.99
    assert similarity(a[:200] + "N" * 10 + a[210:], other_strand(b[:200] + "N" * 60 + b[210:])) == 0.99
    assert similarity(a, b[:180] + "N" * 8 + b[240:]) == pytest.approx(1 - 4 / 350, abs=1e-5)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("gap", range(25, 301, 25))
def test_a_long_gap_counts_and_so_does_what_follows_it(gap, flip):
    rng = np.random.default_rng(gap)
    a = draw(rng, 600)
    b = change(a[:330], [100]) + draw(rng, gap) + change(a[330:], [100, 150, 200])
    b = other_strand(b) if flip else b
    assert similarity(a, b) == pytest.approx(596 / (600 + gap), abs=0.02)
    assert sum(x == y for x, y in spell(make_aligner([a, b]), a, b)) >= 596 - 2


def test_an_end_counts_where_both_go_on():
    rng = np.random.default_rng(4)
    start = draw(rng, 400)
    assert similarity(start + "A" * 225, start + "C" * 300) == pytest.approx(400 / 600, abs=1e-5)
    assert similarity(start + "A" * 20, start + "C" * 300) == 1
    repeat = "CA" * 150
    assert similarity(draw(rng, 80) + repeat + draw(rng, 80), draw(rng, 80) + repeat + draw(rng, 80)) < 0.8


def test_genomes_link_by_identity_if_enough_is_covered():
    rng = np.random.default_rng(5)
    a = draw(rng, 40_000)
    b = change(a, range(25, 40_000, 50))
    turned, island = other_strand(b[9000:] + b[:9000]), b[:12_000] + draw(rng, 28_000)
    aligner = make_aligner([a, turned, island, b[:30_000]])
    assert all_distances(aligner)[0] == pytest.approx([0, 2000, FAR, 2000], abs=10)
    assert similarity(a, island, coverage=0.25) == pytest.approx(0.98, abs=1e-3)
    firsts, seconds, _ = find_neighbours(aligner, np.arange(4), np.arange(4), 3000, 4, groups=np.array([0, 1, 2, 1]))
    assert list(zip(firsts, seconds, strict=True)) == [(1, 0), (3, 0)]


@pytest.mark.parametrize("length", [160, 600, 1500])
def test_the_overlap_rule_scales_with_the_marker(length):
    genome = draw(np.random.default_rng(2), 2 * length)
    assert similarity(genome[:length], genome[length // 4 :][:length]) == 1
    assert similarity(genome[:length], genome[3 * length // 4 :][:length]) == pytest.approx(0.5, abs=0.01)
    assert similarity(genome[:length], genome[3 * length // 4 :][:length], overlap=0.2) == 1


@given(seeds, st.sampled_from([0.85, 0.95, 0.97, 0.99]), st.sampled_from([160, 600]))
def test_the_filters_lose_no_link(seed, identity, length):
    sequences = families(seed, 3, 5, (1 - identity) / 2, 1 - identity, length)[0].values()
    sequences = [letters[row * length // 40 :] for row, letters in enumerate(sequences)]
    radius, exact = to_radius(identity), all_distances(make_aligner(sequences)).ravel()
    filtered = make_aligner(sequences).distances(*np.indices((15, 15)).reshape(2, -1), radius)
    assert np.array_equal(np.minimum(filtered, radius + 1), np.minimum(exact, radius + 1))


def test_only_proposed_pairs_are_aligned_and_only_once():
    rng = np.random.default_rng(3)
    a = draw(rng, 500)
    aligner = make_aligner([a, change(a, [250]), draw(rng, 500)])
    for _ in range(2):
        assert aligner.distances(np.array([0, 1, 0, 1]), np.array([1, 0, 2, 2]), 3000).tolist() == [200, 200, FAR, FAR]
        assert aligner.alignments == 1


@given(seeds, st.sampled_from(["A", "AC", "ACG", "AACGT", "ACGTTGCAAT"]))
def test_repeats_stay_within_the_sequences(seed, unit):
    rng = np.random.default_rng(seed)
    flank = draw(rng, 60)
    a, b = (flank + evolve(rng, unit * (rng.integers(50, 2000) // len(unit)), 0.02) for _ in range(2))
    assert len(spell(make_aligner([a, b]), a, b)) >= 60


@given(st.integers(0, 10**6), st.integers(30, 2970), st.booleans())
def test_a_circle_may_start_anywhere(seed, start, flip):
    rng = np.random.default_rng(seed)
    a = draw(rng, 3000)
    b = evolve(rng, a[:1500], 0.1) + a[1500:]
    turned = b[start:] + b[:start]
    distances = all_distances(make_aligner([a, b, other_strand(turned) if flip else turned]))[0]
    assert distances[2] / FAR == pytest.approx(distances[1] / FAR, abs=0.008)


def test_reads_that_overlap_at_their_ends_are_no_circles():
    gene = draw(np.random.default_rng(0), 700)
    assert all_distances(make_aligner([gene[:500], gene[200:]]))[0, 1] == 0
