"""Spectra, the mixture and adaptation, each against a slow and obvious twin."""

from itertools import product

import numpy as np
import pytest
from Bio.Seq import Seq
from conftest import read_tsv
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import cgrjax
from cgrjax.configs.features import Signal, Spectra, Supervectors
from cgrjax.features import map_sequences, numeric_signal, peptide_counts, spectra, window_spectra
from cgrjax.features.fourier import NUMERIC_MAPS
from cgrjax.features.translated import AMINO_ACIDS
from cgrjax.maths.mixture import VARIANCE_FLOOR, fit_mixture, posteriors, start_mixture
from cgrjax.sequences import decode, encode, join_contigs

RNG = np.random.default_rng(0)


def random_codes(length, seed=0):
    return np.random.default_rng([seed, length]).integers(4, size=length, dtype=np.uint8)


def slow_signal(codes, mapping):
    size = {"Doublet": 2, "Codons": 3}.get(mapping, 1)
    values = dict(zip(map("".join, product("ACGT", repeat=size)), NUMERIC_MAPS[mapping], strict=True))
    letters = decode(codes) * 3
    return np.array([values.get(letters[i : i + size], np.mean(NUMERIC_MAPS[mapping])) for i in range(len(codes))])


def slow_spectra(codes, settings):
    signal = np.resize(slow_signal(codes, settings.mapping), max(len(codes), settings.window))
    windows = np.lib.stride_tricks.sliding_window_view(signal, settings.window)[:: settings.shift]
    return np.abs(np.fft.fft(windows, 2 * settings.num_bins))[:, : settings.num_bins]


@pytest.mark.parametrize(
    ("mapping", "expected"),
    {
        "PP": [-1, 1, -1, 1],
        "AT_CG": [1, -1, -1, 1],
        "Int": [2, 1, 3, 0],
        "IntN": [3, 2, 4, 1],
        "Atomic": [70, 58, 78, 66],
        "EIIP": [0.126, 0.134, 0.0806, 0.1335],
        "Real": [-1.5, 0.5, -0.5, 1.5],
        "JustG": [0, 0, 1, 0],
        "Doublet": [6, 14, 10, 2],  # AC, CG, GT, and TA round the end
        "Codons": [43, 30, 50, 15],  # ACG, CGT, GTA, TAC
    }.items(),
)
def test_numeric_maps_have_the_published_values(mapping, expected):
    np.testing.assert_allclose(numeric_signal(encode("ACGT"), mapping), expected, rtol=1e-6)


def test_window_spectra_match_numpy():
    codes = random_codes(1000)
    assert window_spectra(codes).shape == (7, 256)
    np.testing.assert_allclose(window_spectra(codes), slow_spectra(codes, Spectra()), atol=1e-3)
    assert window_spectra(codes[:350]).shape == (0, 256)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=3), st.sampled_from(["PP", "Codons"]))
def test_pieces_give_the_spectra_of_the_whole(lengths, mapping):
    settings, sequences = Spectra(mapping, 63, 9), [random_codes(length) for length in lengths]
    sequences[0][len(sequences[0]) // 2] = 4
    pieces = list(spectra.piece_spectra(sequences, settings))
    for row, codes in enumerate(sequences):
        found = np.vstack([own for owner, own in pieces if owner == row])
        assert len(found) == spectra.count_windows(codes, settings)
        np.testing.assert_allclose(found, slow_spectra(codes, settings), atol=2e-3)


def test_no_window_spans_two_contigs():
    settings, contigs = Spectra("PP", 63, 9), [random_codes(100), random_codes(0), random_codes(130)]
    found = np.vstack([own for _, own in spectra.piece_spectra([join_contigs(contigs)], settings)])
    np.testing.assert_allclose(found, np.vstack([slow_spectra(c, settings) for c in contigs[::2]]), atol=1e-3)


def test_a_random_map_is_drawn_for_each_sequence_whatever_its_place():
    sequences = [random_codes(63, seed) for seed in range(12)]
    drawn = []
    for row, own in spectra.piece_spectra(sequences, Spectra("Random3", 63, 9)):
        twins = {name: slow_spectra(sequences[row], Spectra(name, 63, 9)) for name in NUMERIC_MAPS}
        drawn.append(min(twins, key=lambda name: np.abs(twins[name] - own).max()))
    assert set(drawn) == {"PP", "Real", "JustA"}
    forward, backward = (spectra.whole_spectra(s, 63, Signal("Random3")) for s in (sequences, sequences[::-1]))
    np.testing.assert_array_equal(forward, backward[::-1])


def test_whole_spectra_cut_or_mirror_to_one_length():
    found = spectra.whole_spectra([encode("CAG"), encode("CAGTTTACGGA")], 8, Signal("Int"))
    np.testing.assert_allclose(
        found, np.abs(np.fft.fft([[1, 2, 3, -3, -2, -1, 1, 2], [1, 2, 3, 0, 0, 0, 2, 1]])), atol=1e-5
    )


@given(st.text("ACGTACGTACGTN", max_size=60))
def test_peptides_match_a_translation(letters):
    expected = np.zeros((2, 20, 20, 20), int)
    for strand, text in enumerate((letters, str(Seq(letters).reverse_complement()))):
        for word in (text[i : i + 9] for i in range(len(text) - 8)):
            if "N" not in word and "*" not in (peptide := Seq(word).translate(table=4)):
                expected[strand, *map(AMINO_ACIDS.index, peptide)] += 1
    np.testing.assert_array_equal(map_sequences(peptide_counts, [encode(letters)], span=9)[0], expected.reshape(2, -1))


@pytest.fixture(scope="module")
def points():
    """Three overlapping blobs far from the origin, where float32 squares lose their digits."""
    centres, spreads = RNG.normal(size=(3, 6)), RNG.uniform(0.5, 1.5, (3, 6))
    blobs = RNG.integers(3, size=3001)
    return (5000 + centres[blobs] + spreads[blobs] * RNG.normal(size=(3001, 6))).astype(np.float32)


@pytest.mark.filterwarnings("ignore:Best performing initialization")
def test_em_matches_scikit_learn_from_the_same_start(points):
    start = start_mixture(np.random.default_rng(0), points.astype(float), 3)
    starts = {"weights_init": start.weights, "means_init": start.means, "precisions_init": 1 / start.variances}
    twin = GaussianMixture(3, covariance_type="diag", reg_covar=0, max_iter=8, tol=0, **starts).fit(
        points.astype(float)
    )
    fit = fit_mixture(points, start, max_iterations=8, tolerance=0)
    assert (fit.iterations, fit.converged) == (8, False)
    for found, expected in zip(fit.mixture, (twin.weights_, twin.means_, twin.covariances_), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
    np.testing.assert_allclose(fit.log_likelihood, twin.lower_bound_, rtol=1e-5)
    np.testing.assert_allclose(posteriors(fit.mixture, points), twin.predict_proba(points.astype(float)), atol=2e-3)
    assert fit_mixture(points, start).converged


def test_a_component_on_repeated_points_stops_at_the_variance_floor(points):
    points = np.vstack([points[:1500], np.full((1500, 6), 5008, np.float32)])
    start = start_mixture(np.random.default_rng(0), points, 3)
    variances = fit_mixture(points, start).mixture.variances
    np.testing.assert_allclose(variances.min(axis=0), VARIANCE_FLOOR * start.variances[0], rtol=1e-4)


def test_adaptation_follows_its_formula():
    settings, sequences = Supervectors("PP", 63, 9, 3, 16), [random_codes(n) for n in (2500, 20, 700)]
    mixture = spectra.fit_background(sequences, settings, 0)
    found = spectra.supervectors([*sequences, encode("")], mixture, settings)
    for codes, own in zip(sequences, found, strict=False):
        windows = slow_spectra(codes, settings)
        shares = np.asarray(posteriors(mixture, windows))
        counts = shares.sum(axis=0)[:, None]
        alpha = counts / (counts + 16)
        expected = alpha * (shares.T @ windows) / counts.clip(1e-30) + (1 - alpha) * mixture.means
        np.testing.assert_allclose(own, expected.ravel(), rtol=1e-3)
    np.testing.assert_allclose(found[-1], mixture.means.ravel(), rtol=1e-6)


def test_the_mixture_learns_from_a_bounded_sample(monkeypatch):
    seen = []
    monkeypatch.setattr(spectra, "SAMPLE_VALUES", 32 * 3000)
    monkeypatch.setattr(spectra, "fit_mixture", lambda points, start: seen.append(points) or fit_mixture(points, start))
    spectra.fit_background([random_codes(300_000)], Supervectors("PP", 63, 9, 3), 0)
    assert 1500 < len(seen[0]) < 4500


@pytest.mark.parametrize(("kind", "width"), [("spectra", 256), ("supervectors", 1280), ("mldsp", 900)])
def test_export(run, fasta, tmp_path, kind, width):
    fasta.write_text(fasta.read_text() + ">short\nACGTTGCA\n>empty\n>unknown\nNNNN\n")
    assert run("features", fasta, "--kind", kind, "--out", tmp_path / "out")[0] == 0
    values, ids = np.load(tmp_path / "out/features.npy"), read_tsv(tmp_path / "out/ids.tsv")
    assert values.shape == (len(ids), pytest.approx(width, abs=2)) and np.isfinite(values).all()
    assert len(ids) == (36 * 6 + 2 if kind == "spectra" else 39)
    assert (tmp_path / "out/mixture.tsv").exists() == (kind == "supervectors")


@pytest.mark.parametrize("features", ["supervectors", "mldsp"])
def test_fourier_features_cluster(run, tmp_path, features):
    founders = [random_codes(2000, seed) for seed in range(3)]
    records = [np.where(RNG.random(2000) < 0.01, 0, founders[i % 3]).astype(np.uint8) for i in range(30)]
    (tmp_path / "in.fasta").write_text("".join(f">{i}\n{decode(codes)}\n" for i, codes in enumerate(records)))
    words = ("--clusters", 3, "--method", "graph", "--features", features, "--out", tmp_path / "out")
    assert run("cluster", tmp_path / "in.fasta", *words)[0] == 0
    assert cgrjax.score(tmp_path / "out", {str(i): str(i % 3) for i in range(30)})["accuracy"] == 1
