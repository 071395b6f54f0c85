"""Each kernel beside a slow, obvious twin."""

from collections import Counter
from itertools import product

import jax
import numpy as np
import pytest
from conftest import read_tsv
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cgrjax
from cgrjax import features
from cgrjax.configs.features import Words
from cgrjax.features import batching
from cgrjax.features.vectors import SPACED_PATTERNS, signature_blocks
from cgrjax.sequences import PAD, decode, encode, join_contigs, reverse_complement

dna = st.text("ACGTACGTACGTNR", max_size=200)


def words_of(k):
    return ["".join(letters) for letters in product("ACGT", repeat=k)]


def slow_counts(letters, pattern):
    windows = (letters[start : start + len(pattern)] for start in range(len(letters) - len(pattern) + 1))
    found = Counter("".join(base for base, bit in zip(w, pattern, strict=True) if bit == "1") for w in windows)
    return np.array([found[word] for word in words_of(pattern.count("1"))])


def slow_cell(word):
    return tuple(sum(2**i * (base in bases) for i, base in enumerate(word)) for bases in ("AT", "GT"))


def other_strand(letters):
    return letters.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def random_codes(length, seed=0):
    return np.random.default_rng(seed).integers(4, size=length, dtype=np.uint8)


def test_the_papers_check_values():
    assert features.fcgr(encode("ACGTTNACGGA"), 2).tolist() == [[0, 0, 2, 1], [2, 0, 0, 0], [0, 1, 0, 1], [0, 0, 0, 1]]
    assert np.argwhere(features.fcgr(encode("ACGTAC"), 6)).tolist() == [[25, 12]]


def test_lower_case_rna_and_gaps():
    assert features.kmer_counts(encode("AAAa"), 3)[0] == 2
    assert encode("ACGU").tolist() == encode("ac-g.t").tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("pattern", ["1", "111", "1111", "101", "11011011"])
@given(st.lists(dna, min_size=1, max_size=4))
def test_counts_equal_a_dictionary_count(pattern, texts):
    counts = features.map_sequences(features.spaced_counts, list(map(encode, texts)), pattern=pattern)
    assert counts.tolist() == [slow_counts(text, pattern).tolist() for text in texts]


@pytest.mark.parametrize("k", [1, 4, 7, 8, 10])
def test_fcgr_puts_each_word_in_its_cell(k):
    letters, expected = decode(random_codes(300)) + "N" + "T" * 12, np.zeros((2**k, 2**k), int)
    for start in range(len(letters) - k + 1):
        if "N" not in (word := letters[start : start + k]):
            expected[slow_cell(word)] += 1
    assert np.array_equal(features.fcgr(encode(letters), k), expected)


def test_spaced_fcgr_skips_bases():
    assert np.argwhere(features.spaced_fcgr(encode("ACNGT"), "11011")).tolist() == [list(slow_cell("ACGT"))]


def test_a_sequence_shorter_than_the_word_has_none():
    assert not features.kmer_counts(encode("AC"), 3).any()


@pytest.mark.parametrize("k", [0, 11])
def test_k_past_the_limit_is_refused(k):
    with pytest.raises(cgrjax.UsageError, match="from 1 to 10"):
        features.fcgr(encode("ACGT"), k)


@pytest.mark.parametrize("pattern", ["1", "111", "11011"])
def test_strands_and_background_equal_their_formulas(pattern):
    letters = decode(random_codes(400)) + "A" * 90
    counts, words = slow_counts(letters, pattern), words_of(pattern.count("1"))
    firsts = Counter(word[0] for word, count in zip(words, counts, strict=True) for _ in range(count))
    shares = {base: (firsts[base] + 1) / (counts.sum() + 4) for base in "ACGT"}
    expected = np.array([counts.sum() * np.prod([shares[base] for base in word]) for word in words])

    def merged(values):
        return np.array([sum(values[words.index(w)] for w in {word, other_strand(word)}) for word in words])

    assert np.array_equal(features.merge_strands(counts), merged(counts))
    assert np.allclose(features.correct_background(counts), np.log((counts + 1) / (expected + 1)), atol=1e-5)
    both = np.log((merged(counts) + 1) / (merged(expected) + 1))
    assert np.allclose(features.correct_background(counts, both_strands=True), both, atol=1e-5)
    once = [word <= other_strand(word) for word in words]
    assert np.allclose(features.correct_background(counts, both_strands=True, once=True), both[once], atol=1e-5)


def test_signatures_ignore_strand_and_do_not_saturate():
    genome = random_codes(1_500_000)
    relative = np.where(np.random.default_rng(1).random(len(genome)) < 0.05, genome ^ 2, genome)
    block = next(signature_blocks([genome, reverse_complement(genome), relative, random_codes(len(genome), 2)]))
    for view, pattern in zip(block, SPACED_PATTERNS, strict=True):
        _, same, near, far = np.asarray(view[:4] @ view[0])
        assert same > 0.999 and abs(far) < 0.1
        assert near == pytest.approx(0.95 ** pattern.count("1"), abs=0.08)


def test_no_word_spans_two_contigs():
    first, second = "ACGTTGCAAC", "GGATCCATTA"
    pattern = "1" + "0" * 8 + "1"
    joined = features.spaced_counts(join_contigs([encode(first), encode(second)]), pattern)
    assert np.array_equal(joined, slow_counts(first, pattern) + slow_counts(second, pattern))


def test_cut_sequences_lose_no_word(monkeypatch):
    monkeypatch.setattr(batching, "LONGEST_PIECE", 100)
    sequences = [random_codes(length) for length in (0, 99, 100, 101, 196, 197, 1234)]
    counts = features.map_sequences(features.spaced_counts, sequences, pattern="11011", span=5)
    assert counts.tolist() == [slow_counts(decode(codes), "11011").tolist() for codes in sequences]


def test_many_lengths_need_few_shapes_of_bounded_size():
    widths = set()

    def length(codes):
        widths.add(len(codes))
        return (codes != PAD).sum()

    lengths = [*np.geomspace(100, 100_000, 300).astype(int), 5_000_000]
    assert features.map_sequences(length, [np.zeros(n, np.uint8) for n in lengths], span=1).tolist() == lengths
    assert len(widths) <= 7 and max(widths) <= batching.LONGEST_PIECE


def test_each_sequence_has_its_own_key_whatever_its_batch():
    def mimic_counts(key, codes):
        return features.kmer_counts(features.mutate(key, codes, 0.1, 0.1), 3)

    codes, key = random_codes(500), jax.random.key(0)
    alone = features.map_sequences(mimic_counts, [codes, codes], key=key)
    among = features.map_sequences(mimic_counts, [codes, codes, random_codes(5000)], key=key)
    assert np.array_equal(alone, among[:2]) and not np.array_equal(*alone)


def test_substitution_frequencies():
    codes = np.repeat(np.arange(5, dtype=np.uint8), 100_000)
    mutated = np.asarray(features.mutate(jax.random.key(0), codes, 0.1, 0.05))
    table = np.array([np.bincount(row, minlength=5) for row in mutated.reshape(5, -1)]) / 100_000
    stay, transition, across = 0.85, 0.1, 0.025
    assert np.allclose(
        table,
        [
            [stay, across, transition, across, 0],
            [across, stay, across, transition, 0],
            [transition, across, stay, across, 0],
            [across, transition, across, stay, 0],
            [0, 0, 0, 0, 1],
        ],
        atol=0.004,
    )


def test_fragments_have_the_right_length_and_every_start():
    codes, padded = random_codes(10), np.append(random_codes(10), [PAD] * 6)
    pieces = np.asarray(
        jax.vmap(lambda key: features.fragment(key, padded, 0.7))(jax.random.split(jax.random.key(0), 800))
    )
    starts = (pieces != PAD).argmax(axis=1)
    assert all(np.array_equal(piece[piece != PAD], codes[s : s + 7]) for piece, s in zip(pieces, starts, strict=True))
    assert np.allclose(np.bincount(starts) / 800, [0.25] * 4, atol=0.06)


def test_the_command_exports_arrays_ids_cells_and_images(run, tmp_path):
    (tmp_path / "in.fa").write_text(">../a/b\nACGTTNACGGA\n>empty\n\n")
    assert run("features", tmp_path / "in.fa", "--k", 2, "--images", "--out", out := tmp_path / "out")[0] == 0
    squares = np.load(out / "features.npy")
    assert [row["sequence_id"] for row in read_tsv(out / "ids.tsv")] == ["../a/b", "empty"]
    cells = {row["word"]: (int(row["row"]), int(row["column"])) for row in read_tsv(out / "words.tsv")}
    assert cells == {word: slow_cell(word) for word in words_of(2)}
    assert squares[0][cells["AC"]] == 2 and not squares[1].any()
    assert sorted(path.name for path in (out / "images").iterdir()) == ["0_.._a_b.png", "1_empty.png"]
    shades = np.asarray(Image.open(out / "images" / "0_.._a_b.png"))[::64, ::64]
    assert shades[cells["AC"]] < shades[cells["GT"]] < shades[cells["CC"]] == 255


def test_features_in_memory_and_their_limit():
    exported = cgrjax.export_features({"a": "AAACC", "b": "GGTTT"}, Words("counts", k=2, merge_strands=True))
    assert exported.ids == ["a", "b"] and np.array_equal(*exported.values) and exported.values[0, 0] == 2
    with pytest.raises(cgrjax.UsageError, match=r"8\.4 GB, and the limit in memory is 4\.0 GB"):
        cgrjax.export_features({f"s{n}": "ACGT" for n in range(2000)}, Words(k=10))
