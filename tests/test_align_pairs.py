"""The aligner for sequences of any length: pairs, the search, and queries laid on a reference."""

import numpy as np
import pytest
from barcodes import change, draw, evolve, other_strand
from Bio.Align import PairwiseAligner
from hypothesis import given, settings
from hypothesis import strategies as st

from cgrjax.align import pairs as pairs_module
from cgrjax.align import search as search_module
from cgrjax.align import words as words_module
from cgrjax.align.packing import lay_out
from cgrjax.align.pairs import compare_pairs
from cgrjax.align.reference import GAP, MISSING, align_to
from cgrjax.align.search import search
from cgrjax.align.words import sample_words, spell_words
from cgrjax.sequences import decode, encode, join_contigs

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=15)
SCORES = {"match_score": 2, "mismatch_score": -3, "open_gap_score": -7, "extend_gap_score": -2}
BLASTN = PairwiseAligner(mode="local", **SCORES)
BLANK = str.maketrans("ACGT", "    ")


def as_codes(sequence):
    return encode(sequence) if isinstance(sequence, str) else join_contigs(list(map(encode, sequence)))


def figures(a, b):
    """Identity and both coverages. A list is a genome in contigs."""
    return [float(field[0]) for field in compare_pairs([as_codes(a)], [as_codes(b)], [0], [0])[2:]]


def with_indels(rng, letters, count, longest=12):
    for place in sorted(rng.choice(np.arange(60, len(letters) - 60, 60), count, replace=False), reverse=True):
        size = rng.integers(1, longest + 1)
        letters = letters[:place] + (draw(rng, size) + letters[place:] if rng.integers(2) else letters[place + size :])
    return letters


def row(projection):
    return "".join({GAP: "-", MISSING: "?"}.get(code) or decode(code[None]) for code in projection.bases)


def lay(reference, query):
    return align_to(encode(reference), [as_codes(query)])[0]


@given(st.text("ACGTN", max_size=60), st.integers(1, 9))
def test_words_are_those_of_plain_slicing(letters, k):
    windows = {start: letters[start : start + k] for start in range(len(letters) - k + 1)}
    clean = {start: word for start, word in windows.items() if "N" not in word}
    words, places = spell_words(encode(letters), k)
    digits = str.maketrans("ACGT", "0123")
    assert words.tolist() == [int(min(w, other_strand(w)).translate(digits), 4) for w in clean.values()]
    assert places.tolist() == [2 * start + (other_strand(word) < word) for start, word in clean.items()]


@pytest.mark.parametrize("piece", [7, 8, 64, 1000])
def test_words_do_not_depend_on_the_pieces_of_the_text(monkeypatch, piece):
    monkeypatch.setattr(words_module, "PIECE", piece)
    sequences = [encode(draw(np.random.default_rng(length), length)) for length in (48, 0, 3, 200, 41)]
    found = sample_words(*lay_out(sequences)[:2], 5, 2)
    alone = [spell_words(codes, 5, 2)[1] for codes in sequences]
    assert np.diff(found.word_starts).tolist() == list(map(len, alone))
    assert np.array_equal(found.places, np.concatenate(alone))


def test_a_repeat_of_a_kept_word_is_kept_whole(monkeypatch):
    monkeypatch.setattr(words_module, "PIECE", 16)
    words = (draw(np.random.default_rng(seed), 2) * 200 for seed in range(99))
    repeat = next(codes for codes in map(encode, words) if len(spell_words(codes, 6, 8)[0]) > 150)
    found = sample_words(*lay_out([repeat])[:2], 6, 8)
    assert np.array_equal(found.places, spell_words(repeat, 6, 8)[1])


# A band now and then misses the best path. Hypothesis draws other examples as the source changes, so these are fixed.
@pytest.mark.parametrize("seed", range(25))
def test_figures_are_those_of_smith_waterman(seed):
    rng = np.random.default_rng(seed)
    rate, flip = rng.uniform(0, 0.15), seed % 2
    core = draw(rng, 900)
    a, b = (draw(rng, 50) + part + draw(rng, 80) for part in (core, with_indels(rng, evolve(rng, core, rate), 4)))
    best = BLASTN.align(a, b)[0]
    spans = (best.coordinates[:, -1] - best.coordinates[:, 0]) / [len(a), len(b)]
    identity, *coverages = figures(a, other_strand(b) if flip else b)
    assert identity == pytest.approx(best.counts().identities / best.length, abs=0.01)
    assert coverages == pytest.approx(spans, abs=0.02)


def score_below_the_best(rng):
    rate = rng.uniform(0, 0.1)
    start, core, end = draw(rng, 60), draw(rng, 700), draw(rng, 60)
    reference, query = start + core + end, start + with_indels(rng, evolve(rng, core, rate), 5, 25) + end
    found = lay(reference, query)
    letters = row(found)
    gaps = [len(bases) for _, bases in found.insertions] + [len(gap) for gap in letters.translate(BLANK).split()]
    pairs = sum(2 if a == b else -3 for a, b in zip(reference, letters, strict=True) if b != "-")
    inserted = {place: decode(bases) for place, bases in found.insertions}
    assert "".join(inserted.get(place, "") + letter for place, letter in enumerate(letters)).replace("-", "") == query
    return BLASTN.score(reference, query) - pairs + sum(5 + 2 * length for length in gaps)


def test_a_projection_nearly_always_scores_as_smith_waterman_does():
    losses = [score_below_the_best(np.random.default_rng(seed)) for seed in range(100)]
    assert losses.count(0) >= 95


@few
@given(seeds, st.sampled_from([3_000, 20_000, 60_000]))
def test_strand_start_contigs_and_sides_change_nothing(seed, length):
    rng = np.random.default_rng(seed)
    a = draw(rng, length)
    b = change(a, rng.choice(length, length // 25, replace=False))[: 3 * length // 4] + draw(rng, length // 2)
    expected = figures(a, b)
    assert expected == pytest.approx([0.96, 0.75, 0.6], abs=0.01)
    assert figures(b, a) == [expected[0], expected[2], expected[1]]
    cut = rng.integers(200, length // 2)
    for same in (other_strand(b), b[cut:] + b[:cut], [other_strand(b[cut:]), b[:cut]]):
        assert figures(a, same) == pytest.approx(expected, abs=0.01)


def test_a_genome_of_bacterial_scale_and_a_read_from_it():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 4, 600_000).astype(np.uint8)
    b = np.roll(np.where(rng.random(len(a)) < 0.1, a ^ 1, a), 12345)
    found = compare_pairs([b, b[200_000:200_300]], [a], [0, 1], [0, 0])
    assert found.identity == pytest.approx([0.9, 0.9], abs=0.03) and abs(found.identity[0] - 0.9) < 0.002
    assert found.query_coverage == pytest.approx([1, 1], abs=0.03)


def test_runs_of_n_neither_match_nor_differ():
    a = draw(np.random.default_rng(1), 2000)
    assert figures(a[:500] + "N" * 300 + a[1000:], a) == [1, 1, 0.75]
    assert figures(a[:500] + "R" + a[501:], a) == [1, 1, 1999 / 2000]
    assert np.isnan(figures("N" * 500, "N" * 500)[0])


def test_each_copy_of_a_repeat_is_covered_once():
    rng = np.random.default_rng(2)
    repeat, parts = draw(rng, 1000), [draw(rng, 2000) for _ in range(3)]
    twice = parts[0] + repeat + parts[1] + change(repeat, range(10, 1000, 20)) + parts[2]
    assert figures(twice[5000:] + twice[:5000], twice) == [1, 1, 1]
    assert figures(repeat, twice)[1:] == pytest.approx([1, 0.25], abs=0.003)


def test_unrelated_and_empty_sequences_have_no_identity():
    rng = np.random.default_rng(3)
    for a, b in [(draw(rng, 50_000), draw(rng, 50_000)), ("", draw(rng, 100)), ("", "")]:
        identity, *coverages = figures(a, b)
        assert np.isnan(identity) and coverages == [0, 0]
    assert len(compare_pairs([], [], [], []).identity) == len(search([], []).identity) == 0


@few
@given(seeds, st.sampled_from(["A", "AC", "AACGT", "ACGTTGCAATC"]))
def test_tandem_repeats_stay_within_bounds(seed, unit):
    rng = np.random.default_rng(seed)
    flank = draw(rng, 200)
    a, b = (flank + evolve(rng, unit * (rng.integers(50, 9000) // len(unit)), 0.02) for _ in range(2))
    identity, *coverages = figures(a, b)
    assert 0.85 < identity <= 1 and all(0 < share <= 1 for share in coverages)
    assert row(lay(a, b)).startswith(flank[:180])


@pytest.fixture(scope="module")
def collection():
    """Families of barcodes and of small genomes, and a fragment of a genome."""
    rng = np.random.default_rng(4)
    roots = [draw(rng, length) for length in (300, 600, 600, 5000, 30_000)]
    letters = [evolve(rng, root, rate) for root in roots for rate in (0, 0.01, 0.03, 0.06)]
    return [encode(other_strand(s) if row % 3 else s) for row, s in enumerate([*letters, letters[-2][9000:9400]])]


@pytest.mark.parametrize("keep", [1, 2, None])
def test_the_search_finds_what_aligning_all_pairs_does(collection, keep):
    everything = compare_pairs(collection, collection, *np.nonzero(~np.eye(len(collection), dtype=bool)))
    found = search(collection, keep=keep)
    assert all(map(np.array_equal, found, everything.ranked(keep)))
    assert len(set(found.queries)) == len(collection)


def test_tiles_and_a_small_budget_change_no_hit(collection, monkeypatch):
    expected = search(collection[::2], collection, keep=2)
    for module, name, value in [(pairs_module, "TILE", 20_000), (search_module, "TILE", 40_000)]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(search_module, "BUDGET", 30)
    monkeypatch.setattr(search_module, "BUDGET_EACH", 0)
    monkeypatch.setattr(search_module, "SHORTLIST", 1)
    assert all(map(np.array_equal, search(collection[::2], collection, keep=2), expected))


def test_the_search_passes_over_a_querys_own_group(collection):
    groups = np.arange(len(collection)) // 2
    nearest, identity, _ = search(collection, keep=1, query_groups=groups).best(len(collection))
    assert nearest[:4].tolist() == [2, 2, 0, 0]
    assert identity[0] == pytest.approx(0.97, abs=0.025)
    assert search(collection, min_identity=0.999, min_coverage=0.5).targets.tolist().count(0) == 0


def test_gaps_stand_as_far_left_as_they_can():
    rng = np.random.default_rng(5)
    left, right = draw(rng, 300) + "G", "T" + draw(rng, 300)
    reference = left + "CA" * 6 + right
    for strand in (str, other_strand):
        assert row(lay(reference, strand(left + "CA" * 4 + right))) == left + "----" + "CA" * 4 + right
        ((place, bases),) = lay(reference, strand(left + "CA" * 7 + right)).insertions
        assert (place, decode(bases)) == (len(left), "CA")


def test_long_gaps_runs_of_n_circles_and_contigs_find_their_places():
    rng = np.random.default_rng(6)
    a = draw(rng, 999) + "A" + draw(rng, 499) + "C" + draw(rng, 1500)
    assert row(lay(a, a[:1000] + a[1500:])) == a[:1000] + "-" * 500 + a[1500:]
    assert row(lay(a, a[:1000] + "N" * 500 + a[1500:])) == a[:1000] + "N" * 500 + a[1500:]
    assert row(lay(a, a[:1000] + "N" * 100 + a[1500:])) == a[:1000] + "N" * 500 + a[1500:]
    assert row(lay(a, [other_strand(a[1500:]), a[200:1000]])) == "?" * 200 + a[200:1000] + "?" * 500 + a[1500:]
    turned = lay(a, other_strand(a[700:] + a[:700]))
    assert (row(turned), turned.flipped, turned.identity, turned.coverage) == (a, True, 1, 1)
    longer = lay(a, a[:1000] + "G" * 400 + a[1000:])
    assert (row(longer), [(place, len(bases)) for place, bases in longer.insertions]) == (a, [(1000, 400)])
    stranger = lay(a, draw(rng, 3000))
    assert set(row(stranger)) == {"?"} and np.isnan(stranger.identity)
