"""`cgrjax regions`."""

import numpy as np
import pytest
from Bio.Data.IUPACData import ambiguous_dna_values
from conftest import read_tsv
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from test_classify import random_dna, species_of, write_inputs
from test_classify_parts import mutated
from test_fourier import slow_spectra

import cgrjax
from cgrjax.configs.classify import Regions
from cgrjax.features.spectra import fit_background
from cgrjax.jobs.regions import windows
from cgrjax.jobs.regions.locate import REGIONS, cut_out, find_16s_regions
from cgrjax.jobs.regions.result import read_regions
from cgrjax.jobs.regions.substrings import best_substrings
from cgrjax.maths.mixture import posteriors
from cgrjax.sequences import decode, encode, join_contigs, reverse_complement

# Where each pair of primers starts in Escherichia coli, from 1.
STARTS = {"V2": (100, 337), "V3": (340, 517), "V4": (562, 784), "V5": (783, 906), "V6": (960, 1061), "V7": (1098, 1219)}
BOUNDS = [[forward - 1 + len(REGIONS[name].forward), reverse - 1] for name, (forward, reverse) in STARTS.items()]


def gene():
    """Random DNA with the primers' sites where E. coli has them."""
    letters = list(random_dna(1400))
    for name, starts in STARTS.items():
        sites = REGIONS[name].forward, decode(reverse_complement(encode(REGIONS[name].reverse)))
        for start, site in zip(starts, sites, strict=True):
            letters[start - 1 : start - 1 + len(site)] = (ambiguous_dna_values[letter][0] for letter in site)
    return encode("".join(letters))


@pytest.fixture(scope="module")
def genes():
    """Two classes that differ only in V4."""
    rng, sequences = np.random.default_rng(0), {}
    for number in range(24):
        codes = gene().copy()
        for start, end in BOUNDS[:2] + BOUNDS[3:]:
            codes[start + 20 : end - 20] = mutated(rng, codes[start + 20 : end - 20], 0.03)
        if number % 2:
            codes[600:760:8] ^= 1
        sequences[f"{'xy'[number % 2]}_{number}"] = decode(reverse_complement(codes) if number % 3 == 2 else codes)
    return sequences


def test_primers_are_found_on_either_strand_and_with_mismatches():
    changed, broken = gene().copy(), gene().copy()
    changed[[102, 110, 962]] ^= 1
    broken[960:975:3] ^= 1
    layout = find_16s_regions([gene(), reverse_complement(changed), broken, encode(random_dna(1400, seed=1))])
    assert layout.bounds.tolist() == [BOUNDS, BOUNDS, [*BOUNDS[:4], [0, 0], BOUNDS[5]], [[0, 0]] * 6]
    assert layout.flipped.tolist() == [False, True, False, False]
    assert [end - start for start, end in BOUNDS] == [len(region.ecoli) for region in REGIONS.values()]


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (532, 785, {"V4": [44, 253]}),  # between the primers 515F and 806R
        (532, 682, {"V4": [44, 150]}),  # only its forward read
        (356, 783, {"V3": [0, 160], "V4": [220, 427]}),  # between 341F and 805R
    ],
)
def test_a_trimmed_primer_leaves_a_region_that_runs_to_the_end(start, end, expected, turn):
    amplicon = gene()[start:end]
    layout = find_16s_regions([reverse_complement(amplicon) if turn else amplicon])
    assert {name: own for name, own in zip(REGIONS, layout.bounds[0].tolist(), strict=True) if own[1]} == expected
    assert layout.flipped[0] == turn


@pytest.mark.parametrize("number", range(len(REGIONS)))
def test_a_region_without_either_primer_is_known_by_its_likeness_to_e_coli(number):
    codes = mutated(np.random.default_rng(0), encode(list(REGIONS.values())[number].ecoli), 0.15)
    layout = find_16s_regions([codes, reverse_complement(codes), encode(random_dna(len(codes)))])
    expected = np.zeros((3, len(REGIONS), 2))
    expected[:2, number, 1] = len(codes)
    np.testing.assert_array_equal(layout.bounds, expected)
    assert layout.flipped.tolist() == [False, True, False]


def test_contigs_give_the_positions_of_the_joined_sequence(tmp_path):
    rng = np.random.default_rng(0)
    sequences = {f"{'xy'[n % 2]}_{n}": decode(mutated(rng, encode(random_dna(900)), 0.03)) for n in range(8)}
    for name, letters in sequences.items():
        (tmp_path / f"{name}.fa").write_text(f">a\n{letters[:200]}\n>b\n{letters[200:600]}\n>c\n{letters[600:]}\n")
    (tmp_path / "regions.csv").write_text("region,start,end\nleft,1,200\nright,601,900\n")
    for settings in (Regions(tiles=3), Regions(table=tmp_path / "regions.csv")):
        whole = cgrjax.regions(sequences, species_of(sequences), settings)
        files = [tmp_path / f"{name}.fa" for name in sequences]
        parted = cgrjax.regions(files, species_of(sequences), settings, per_file=True)
        assert parted.tables["positions"] == whole.tables["positions"]
        assert {row["end"] for row in parted.tables["ranking"]} == {row["end"] for row in whole.tables["ranking"]}
        np.testing.assert_array_equal(parted.spectrograms["x"]["x_0"], whole.spectrograms["x"]["x_0"])


def test_a_region_keeps_only_the_contig_breaks_inside_it():
    codes = join_contigs([encode("AAC"), encode("GG"), encode("TTA")])
    assert decode(cut_out(codes, 3, 5)) == "GG"
    np.testing.assert_array_equal(cut_out(codes, 2, 6), join_contigs([encode("C"), encode("GG"), encode("T")]))


@pytest.mark.parametrize("last", ["a,Total,502,1500", ",TOTAL:,,1000", "Total,2,502,1500", "Grand total,,,"])
def test_a_total_row_is_no_region(tmp_path, last):
    (tmp_path / "regions.csv").write_text(f"sequence_id,region,start,end\na,left,1,500\na,right,501,1000\n{last}\n")
    assert read_regions(tmp_path / "regions.csv", ["a"])[0] == ["left", "right"]


def test_a_table_of_regions_guesses_no_id(tmp_path):
    rows = [
        "id,region,start,end",
        "A1,V,1,10",
        "A1.2,V,2,20",
        "B1.1,V,3,30",
        "B1.2,V,4,40",
        "C1,V,5,50",
        "Total,V,6,60",
    ]
    (tmp_path / "regions.csv").write_text("\n".join(rows))
    _, bounds = read_regions(tmp_path / "regions.csv", ["A1", "B1", "C1.3", "Total"])
    assert bounds[:, 0].tolist() == [[0, 10], [0, 0], [4, 50], [5, 60]]


def test_the_telling_region_ranks_first(run, tmp_path, genes):
    words = write_inputs(tmp_path, genes | {"x_cut": genes["x_0"][:700], "y_empty": ""})
    status, output, _ = run("regions", *words, "--posteriors")
    ranking = {row["region"]: row for row in read_tsv(tmp_path / "out/ranking.tsv")}
    assert status == 0 and output.split()[0] == "V4" and ranking["V4"]["sequences"] == "24"
    assert float(ranking["V4"]["accuracy"]) == float(ranking["V4"]["posterior_accuracy"]) == 1
    assert max(float(ranking[name]["accuracy"]) for name in REGIONS if name != "V4") < 0.85

    best = read_tsv(tmp_path / "out/substrings.tsv")[0]
    assert (best["label"], best["region"], best["in_class"], best["in_others"]) == ("x", "V4", "12", "0")
    assert len(best["substring"]) == 90 and best["substring"] in genes["x_0"]

    positions = {(row["sequence_id"], row["region"]): row for row in read_tsv(tmp_path / "out/positions.tsv")}
    assert [positions["x_0", "V4"][key] for key in ("start", "end", "strand")] == ["577", "783", "+"]
    assert [positions["x_2", "V4"][key] for key in ("start", "end", "strand")] == ["618", "824", "-"]
    assert positions["x_cut", "V7"]["note"] and positions["y_empty", ""]["note"] == "empty sequence"
    with Image.open(tmp_path / "out/spectrograms/1_x.gif") as flip_book:
        assert flip_book.n_frames == 12


def test_tiles_and_tables(run, tmp_path):
    rng, sequences = np.random.default_rng(0), {}
    for number in range(16):
        codes = mutated(rng, encode(random_dna(1000)), 0.02)
        codes[610:690:6] ^= number % 2
        sequences[f"{'xy'[number % 2]}_{number}"] = decode(codes)
    best = cgrjax.regions(sequences, species_of(sequences), Regions(pictures=0)).tables["ranking"][0]
    assert (best["region"], best["start"], best["end"]) == ("tile7", 601, 700)

    (tmp_path / "regions.csv").write_text("Region;Start;End\nleft;1;500\nright;501;1 000\n")
    assert run("regions", *write_inputs(tmp_path, sequences), "--table", tmp_path / "regions.csv")[0] == 0
    assert [row["region"] for row in read_tsv(tmp_path / "out/ranking.tsv")] == ["right", "whole sequence", "left"]
    status, _, error = run("regions", *write_inputs(tmp_path, sequences), "--tiles", 100, "--force")
    assert status == 1 and "no region has 40 bases" in error


def test_a_table_may_place_regions_for_each_sequence(tmp_path):
    path = tmp_path / "regions.tsv"
    path.write_text("Sequence ID\tregion\tstart\tend\nb\tcox1\t5\t1,090\nother\tcox1\t1\t9\n\tall\t1\t50\n")
    names, bounds = read_regions(path, ["a", "b"])
    assert names == ["cox1", "all"] and bounds.tolist() == [[[0, 0], [0, 50]], [[4, 1090], [0, 50]]]


@pytest.mark.parametrize(
    "text",
    ["name,from,to\na,1,9", "region,start,end\na,9,1", "region,start,end\na,1,1.5", "region,start,end\na,1,9\na,2,9"],
)
def test_bad_tables_are_refused(tmp_path, text):
    (tmp_path / "regions.csv").write_text(text)
    with pytest.raises(cgrjax.DataError, match=r"regions\.csv"):
        read_regions(tmp_path / "regions.csv", ["a"])


@given(st.lists(st.text("AACCN", min_size=3, max_size=30), min_size=2, max_size=12))
def test_substrings_match_a_plain_search(texts):
    classes, expected = np.arange(len(texts)) % 2, {}
    for word in {text[i : i + 3] for text in texts for i in range(len(text) - 2) if "N" not in text[i : i + 3]}:
        held = np.array([word in text for text in texts])
        for label in (0, 1):
            if (inside := held[classes == label].sum()) > 1:
                expected[label] = max(expected.get(label, 0), 2 * inside / (held.sum() + (classes == label).sum()))
    found = best_substrings(list(map(encode, texts)), classes, 3)
    assert {own.label: own.f1 for own in found} == pytest.approx(expected)
    assert all(own.inside + own.outside == sum(own.letters in text for text in texts) for own in found)


def test_spectrograms_and_posteriors_follow_the_windows():
    codes = gene()
    short, long = windows.spectrograms([codes, np.tile(codes, 8)])
    np.testing.assert_allclose(short, slow_spectra(codes, windows.FINE), atol=1e-3)
    assert long.shape == (windows.MAX_COLUMNS, 32)
    mixture = fit_background([codes], windows.FINE, 0)
    shares = np.asarray(posteriors(mixture, short))
    found = windows.mean_posteriors([codes], np.array([[[0, 90], [90, 180], [0, 0]]]), mixture)[0]
    expected = [shares[:7].mean(axis=0), shares[7:20].mean(axis=0), np.zeros(5), shares.mean(axis=0)]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("whole_class", [False, True])
def test_tiles_follow_the_strand_that_most_sequences_lie_on(genomes, whole_class):
    turned = {i for i, x in genomes.labels.items() if x == "group1"} if whole_class else set(list(genomes.labels)[::3])
    mixed = {i: decode(reverse_complement(encode(x))) if i in turned else x for i, x in genomes.sequences.items()}
    clean, found = (cgrjax.regions(own, genomes.labels, Regions(substring=20)) for own in (genomes.sequences, mixed))
    assert all(found.tables[name] == clean.tables[name] for name in ("ranking", "substrings"))
    assert {row["sequence_id"] for row in found.tables["positions"] if row["strand"] == "-"} == turned


def test_bounds_as_r_writes_them(tmp_path):
    (tmp_path / "regions.csv").write_text("region,start,end\nA,1e+05,1.5e+07\n")
    assert read_regions(tmp_path / "regions.csv", ["a"])[1].tolist() == [[[99_999, 15_000_000]]]
