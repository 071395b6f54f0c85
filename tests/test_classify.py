"""`train`, `predict` and `crossval`, as a user meets them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import fasta_text, read_tsv
from test_classify_parts import mutated

import cgrjax
from cgrjax.configs.classify import CLASSIFIER_NAMES, MlDsp, Mlp, Signature, SpecGmm
from cgrjax.configs.simulate import Simulation
from cgrjax.io.model import read_model
from cgrjax.jobs.classify import fourier
from cgrjax.jobs.classify import model as pipeline
from cgrjax.sequences import decode, encode, reverse_complement

SAVED = Path(__file__).parent / "data" / "classifiers"
METHODS = {
    "signature": Signature(),
    "specgmm": SpecGmm(),
    "mldsp": MlDsp(),
    "mlp": Mlp(k=3, steps=40, learning_rate=3e-3),
}


def random_dna(length, seed=0):
    return decode(np.random.default_rng([seed, length]).integers(4, size=length, dtype=np.uint8))


def family(length, size, seed=0, *, between=0.06, within=0.01):
    """{id: letters} of four species in two genera; "b1_0" is the first member of species b1."""
    rng, members = np.random.default_rng(seed), {}
    ancestor = encode(random_dna(length))
    for genus in "ab":
        founder = mutated(np.random.default_rng(ord(genus)), ancestor, 0.1)
        for species in (1, 2):
            own = mutated(np.random.default_rng([ord(genus), species]), founder, between)
            members |= {f"{genus}{species}_{i}": decode(mutated(rng, own, within)) for i in range(size)}
    return members


def species_of(sequences):
    return {name: name.split("_")[0] for name in sequences}


def write_inputs(folder, sequences, labels=None):
    rows = "".join(
        f"{name}\t{label}\t{label[0].upper()}\n" for name, label in (labels or species_of(sequences)).items()
    )
    (folder / "labels.tsv").write_text("sequence_id\tlabel\tGenus\n" + rows)
    (folder / "in.fasta").write_text(fasta_text(sequences))
    return folder / "in.fasta", "--labels", folder / "labels.tsv", "--out", folder / "out"


@pytest.mark.parametrize(("method", "length"), [*((name, 900) for name in METHODS), ("signature", 4000)])
def test_each_method_names_relatives_and_refuses_strangers(tmp_path, method, length):
    references, queries = family(length, 6), family(length, 2, seed=1)
    held_out = cgrjax.train(references, species_of(references), method=METHODS[method], out=tmp_path)
    assert held_out.scores["accuracy"] == 1
    strangers = {f"random{n}": random_dna(n, seed=9) for n in (45, 200, length, 5 * length)} | {"repeat": "AC" * 500}
    awkward = {"empty": "", "short": "ACGT", "unknown": "N" * 500, "under_a_window": queries["a1_0"][:200]}
    result = cgrjax.predict(tmp_path, queries | strangers | awkward)
    assert result.answers[:-1] == [*species_of(queries).values(), *["unassigned"] * 8]
    assert result.confidence[:8].min() > 0.7 and np.isfinite(result.confidence).all()
    assert set(result.notes[8:13]) == {"unlike every reference"} and all(result.notes[13:16])


@pytest.mark.parametrize("length", [900, 4000])
def test_order_strand_and_repeats_change_nothing(tmp_path, length):
    references, queries = family(length, 4, between=0.02, within=0.03), family(length, 2, 1, between=0.02, within=0.03)

    def flip(sequences):
        return {name: decode(reverse_complement(encode(letters))) for name, letters in sequences.items()}

    other = (
        dict(reversed(references.items())) | flip(dict(list(references.items())[::3])) | {"a1_x": references["a1_1"]}
    )
    cgrjax.train(references, species_of(references), out=tmp_path / "one")
    cgrjax.train(other, species_of(other), out=tmp_path / "two")
    first, second = cgrjax.predict(tmp_path / "one", queries), cgrjax.predict(tmp_path / "two", flip(queries))
    assert first.answers == second.answers
    np.testing.assert_allclose(first.confidence, second.confidence, atol=1e-5)


def test_strand_changes_nothing_where_a_search_reads_only_some_words():
    references = cgrjax.simulate(Simulation(clusters=20, size=40, length=500, between=0.01, within=0.01))
    turned = {name: decode(reverse_complement(encode(letters))) for name, letters in references.sequences.items()}
    first, second = (cgrjax.train(own, references.labels) for own in (references.sequences, turned))
    assert first.answers == second.answers and (first.confidence == second.confidence).all()


@pytest.mark.parametrize("length", [900, 4000])
def test_one_sequence_under_two_labels_is_uncertain_or_gets_their_genus(run, tmp_path, length):
    references = family(length, 5)
    twin = decode(mutated(np.random.default_rng(5), encode(references["a1_0"]), 0.05))
    words = write_inputs(tmp_path, references | {"a1_twin": twin, "a2_twin": twin})
    queries = {"twin": twin, "clear": family(length, 1, seed=1)["b1_0"]}
    assert run("train", *words)[0] == 0
    result = cgrjax.predict(tmp_path / "out", queries)
    assert result.answers == ["A", "b1"] and result.notes[0].startswith("Genus only; best guess is a")
    assert result.confidence.min() > 0.7

    assert run("train", *words, "--force", "--lineage")[0] == 0
    result = cgrjax.predict(tmp_path / "out", queries)
    assert result.answers[0] in ("a1", "a2") and result.confidence[0] < 0.55 and "next best is a" in result.notes[0]

    assert run("train", *words, "--force", "--abstain-below", 0.6, "--lineage")[0] == 0
    assert cgrjax.predict(tmp_path / "out", queries).answers == ["unassigned", "b1"]


@pytest.mark.parametrize(
    ("method", "length"), [("signature", 900), ("signature", 4000), ("specgmm", 900), ("mldsp", 900)]
)
@pytest.mark.parametrize("names", [("a1_0", "b1_0"), ("a1_0", "a2_0", "b1_0", "b2_0")])
def test_classes_with_a_single_member(tmp_path, method, length, names):
    references, queries = ({name: family(length, 1, seed, within=0.004)[name] for name in names} for seed in (0, 1))
    held_out = cgrjax.train(references, species_of(references), method=method, out=tmp_path)
    assert all("no other reference has its label" in note for note in held_out.notes)
    result = cgrjax.predict(tmp_path, queries)
    assert result.to_dict() == species_of(queries) and result.confidence.min() > 0.5


def test_confidence_is_calibrated_also_on_fragments(tmp_path):
    references, queries = (family(600, 100, seed, between=0.006, within=0.04) for seed in (0, 1))
    cgrjax.train(references, species_of(references), out=tmp_path)
    accuracies = []
    for length in (600, 80):
        result = cgrjax.predict(tmp_path, {name: letters[:length] for name, letters in queries.items()})
        accuracies.append(np.mean(np.array(result.answers) == list(species_of(queries).values())))
        assert result.confidence.mean() == pytest.approx(accuracies[-1], abs=0.1)
    assert accuracies[1] < accuracies[0] - 0.1


def test_train_gives_every_input_a_row(run, tmp_path):
    references = family(900, 4)
    labels = {name: label for name, label in species_of(references).items() if name != "b2_3"} | {"tiny": "b1"}
    assert run("train", *write_inputs(tmp_path, references | {"tiny": "ACGT"}, labels))[0] == 0
    rows = read_tsv(tmp_path / "out/assignments.tsv")
    assert [row["label"] for row in rows] == [*species_of(references).values(), "unassigned"]
    assert sum(int(row["count"]) for row in read_tsv(tmp_path / "out/confusion.tsv")) == 15
    assert read_tsv(tmp_path / "out/calibration.tsv")


def test_a_repeat_or_a_few_bases_among_unknown_ones_are_no_match(tmp_path):
    references = {name: letters + "A" * 20 for name, letters in family(900, 4).items()}
    cgrjax.train(references, species_of(references), out=tmp_path)
    queries = {"repeat": "A" * 900, "masked": references["a1_0"][:13] + random_dna(27, seed=3) + "N" * 860}
    assert cgrjax.predict(tmp_path, queries).answers == ["unassigned"] * 2


def test_one_huge_reference_among_markers_does_not_match_everything(tmp_path):
    references, queries = family(900, 4) | {"z_0": random_dna(3_000_000)}, family(900, 1, seed=1)
    cgrjax.train(references, species_of(references), out=tmp_path)
    parts = {"z_1": references["z_0"][:2_000_000], "z_2": references["z_0"][1_234_567:][:900]}
    result = cgrjax.predict(tmp_path, queries | parts | {"random": random_dna(900, 7), "long": random_dna(500_000)})
    assert result.answers == ["a1", "a2", "b1", "b2", "z", "z", "unassigned", "unassigned"]
    assert "library.bases" in read_model(tmp_path).arrays, "the markers keep their index"


def test_contigs_count_as_genomes_though_most_are_short(tmp_path):
    references = {name: letters[: 2000 if name[-1] < "3" else None] for name, letters in family(9000, 5).items()}
    cgrjax.train(references, species_of(references), out=tmp_path)
    assert "library.vectors" in read_model(tmp_path).arrays


def test_a_homopolymer_among_the_references_harms_no_other(tmp_path):
    references, queries = family(4000, 3) | {"z_0": "A" * 4000}, family(4000, 1, seed=1)
    cgrjax.train(references, species_of(references), out=tmp_path)
    assert cgrjax.predict(tmp_path, queries).to_dict() == species_of(queries)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("method", "length"), [*((m, 900) for m in ("signature", "specgmm", "mldsp")), ("signature", 4000)]
)
def test_folds_of_one_sequence_or_of_copies_give_wrong_answers_and_no_fault(method, length):
    members = family(length, 1)
    copies = {name: members[f"{name[0]}1_0"] for name in members}
    for sequences in ({name: members[name] for name in ("a1_0", "b1_0")}, copies):
        result = cgrjax.crossval(sequences, species_of(sequences), method=method, folds=2)
        assert result.scores["accuracy"] == 0 and np.isfinite(result.confidence).all()


def test_only_some_genomes_are_kept_but_every_class_is(tmp_path):
    references = family(4000, 6)
    assert (
        cgrjax.train(references, species_of(references), method=Signature(genomes=8), out=tmp_path).scores["accuracy"]
        == 1
    )
    assert (tmp_path / "model.safetensors").stat().st_size < 9 * 41_000


def test_more_classes_than_genomes_are_all_kept_as_sketches(tmp_path):
    references, queries = family(20_000, 6), family(20_000, 1, seed=1)
    held_out = cgrjax.train(references, species_of(references), method=Signature(genomes=3), out=tmp_path)
    assert held_out.scores["accuracy"] == 1 and "library.vectors" not in read_model(tmp_path).arrays
    others = {"part": queries["b2_0"][:4000]} | {
        f"random{n}": random_dna(n, seed=9) for n in (50, 400, 20_000, 200_000)
    }
    result = cgrjax.predict(tmp_path, queries | others)
    assert result.answers == ["a1", "a2", "b1", "b2", "b2", *["unassigned"] * 4] and result.confidence[:5].min() > 0.7


def test_crossval_compares_the_six_classifiers(run, tmp_path):
    status, output, _ = run("crossval", *write_inputs(tmp_path, family(900, 6)), "--method", "specgmm", "--folds", 3)
    rows = read_tsv(tmp_path / "out/metrics.tsv")
    assert status == 0 and [row["classifier"] for row in rows] == ["specgmm", *CLASSIFIER_NAMES]
    assert min(float(row[name]) for row in rows for name in ("accuracy", "precision", "recall", "specificity")) > 0.8
    assert "quadratic-svm" in output and {row["fold"] for row in read_tsv(tmp_path / "out/folds.tsv")} == {
        "1",
        "2",
        "3",
    }


def test_nothing_is_fitted_on_a_test_fold(monkeypatch):
    sequences, seen = family(900, 3), []

    def spy(function):
        return lambda codes, *rest: seen.append(set(map(decode, codes))) or function(codes, *rest)

    monkeypatch.setattr(fourier, "fit_features", spy(fourier.fit_features))
    monkeypatch.setattr(pipeline, "fit_library", spy(pipeline.fit_library))
    folds = cgrjax.crossval(sequences, species_of(sequences), method="mldsp", folds=2).tables["folds"]
    assert seen == [{sequences[row["sequence_id"]] for row in folds if row["fold"] != fold} for fold in (1, 1, 2, 2)]


def test_separated_folds_expose_a_classifier_that_only_remembers(run, tmp_path):
    rng = np.random.default_rng(0)
    founders = [mutated(rng, encode(random_dna(900)), 0.1) for _ in range(24)]
    sequences = {
        f"{'xy'[f % 2]}_{f}_{i}": decode(mutated(rng, own, 0.01)) for f, own in enumerate(founders) for i in range(5)
    }
    assert run("crossval", *write_inputs(tmp_path, sequences), "--identity", 0.95, "--lineage")[0] == 0
    scores = json.loads((tmp_path / "out/run.json").read_text())["scores"]
    assert scores["accuracy"] > 0.95 and scores["accuracy with folds apart at 0.95"] < 0.8
    rows = [row for row in read_tsv(tmp_path / "out/folds.tsv") if row["folds"] == "separated"]
    assert len({(row["sequence_id"].split("_")[1], row["fold"]) for row in rows}) == 24


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["crossval", "--identity", 97], 2, "say 0.97"),
        (["crossval", "--folds", 1], 2, "at least 2"),
        (["crossval", "--folds", 9], 1, "9 folds from 8"),
        (["crossval", "--identity", 0.8], 1, "groups of sequences"),
        (["train", "--lineage", "order"], 1, "no column is named 'order'"),
        (["train", "--method", "specgmm", "--window", 2], 2, "--window"),
        (["train", "--method", "mldsp", "--certain", 70], 2, "--certain"),
        (["train", "--method", "mlp", "--k", 9], 2, "at most 7"),
    ],
)
def test_refusals(run, tmp_path, words, status, message):
    found, _, error = run(words[0], *write_inputs(tmp_path, family(900, 2)), *words[1:])
    assert found == status and message in error and not (tmp_path / "out").exists()


def test_refusals_of_labels_and_size(monkeypatch):
    sequences = family(900, 2)
    with pytest.raises(cgrjax.UsageError, match="needs labels"):
        cgrjax.train(sequences, None)
    with pytest.raises(cgrjax.DataError, match="two or more labels"):
        cgrjax.train(sequences, dict.fromkeys(sequences, "same"))
    monkeypatch.setattr(fourier, "MAX_SPECTRUM_VALUES", 1000)
    with pytest.raises(cgrjax.DataError, match="limit is 1,000"):
        cgrjax.train(sequences, species_of(sequences), method="mldsp")


@pytest.mark.parametrize("name", ["markers", "genomes", "specgmm", "mldsp", "mlp"])
def test_saved_models_still_load_and_predict_the_same(name):
    result, expected = cgrjax.predict(SAVED / name, SAVED / "queries.fasta"), read_tsv(SAVED / name / "expected.tsv")
    assert result.answers == [row["label"] for row in expected] and {"a1", "b1", "unassigned"} <= set(result.answers)
    np.testing.assert_allclose(result.confidence, [float(row["confidence"]) for row in expected], atol=0.01)


def test_naming_markers_needs_no_jax():
    code = "import sys, cgrjax; cgrjax.predict(*sys.argv[1:]); assert not {'jax', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, SAVED / "markers", SAVED / "queries.fasta"], check=True)


def test_a_label_with_only_copies_is_noted_as_untested(genomes):
    first, second = list(genomes.sequences.values())[:2]
    labels = dict(zip("abcd", "xxyy", strict=True))
    result = cgrjax.train(dict(zip("abcd", [first, first, second, second], strict=True)), labels)
    assert all("no other reference has its label" in note for note in result.notes)
