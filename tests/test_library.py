"""What Python users have at hand goes in, and models and pandas tables come out."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import cgrjax
from cgrjax.configs.simulate import Outbreak, Simulation

SEQUENCES, LABELS = cgrjax.simulate(Simulation(clusters=3, size=6, length=600, within=0.01))
IDS, LETTERS, NAMES = list(SEQUENCES), list(SEQUENCES.values()), list(LABELS.values())
NUMBERED = [f"sequence{number}" for number in range(1, len(IDS) + 1)]


@pytest.mark.parametrize(
    ("inputs", "ids"),
    [
        (LETTERS, NUMBERED),
        ([letters.lower() for letters in LETTERS], NUMBERED),
        (np.array(LETTERS), NUMBERED),
        (list(map(Seq, LETTERS)), NUMBERED),
        (pd.Series(LETTERS), NUMBERED),
        (pd.Series(SEQUENCES), IDS),
        ((SeqRecord(Seq(letters), name) for name, letters in SEQUENCES.items()), IDS),
    ],
)
def test_sequences_in_memory_are_read_as_a_dictionary_is(inputs, ids):
    sequences = cgrjax.read_sequences(inputs)
    assert sequences.ids == ids
    np.testing.assert_array_equal(np.concatenate(sequences.codes), cgrjax.features.encode("".join(LETTERS)))


def test_a_list_of_missing_files_is_not_taken_for_sequences():
    with pytest.raises(cgrjax.DataError, match="data: no such file"):
        cgrjax.read_sequences(["data", "bats"])


def test_records_with_one_id_are_refused():
    with pytest.raises(cgrjax.DataError, match="sequences 1 and 2 have the same id, 'a'"):
        cgrjax.read_sequences([SeqRecord(Seq(letters), "a") for letters in LETTERS[:2]])


@pytest.mark.parametrize("labels", [NAMES, np.array(NAMES), pd.Series(NAMES), pd.Series(LABELS)[::-1]])
def test_labels_follow_the_order_or_the_index(labels):
    assert cgrjax.train(SEQUENCES, labels).to_dict() == LABELS


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_label_is_none(missing):
    assert cgrjax.score([1, 1, 2, 2], ["a", missing, "b", "b"])["accuracy"] == 1


def test_a_list_of_another_length_is_refused():
    with pytest.raises(cgrjax.DataError, match="2 labels for 3 sequences"):
        cgrjax.score(np.array([0, 0, 1]), np.array([0, 1]))


@pytest.mark.parametrize("job", ["cluster", "train", "otu", "strains"])
def test_a_result_predicts_as_its_saved_folder_does(job, tmp_path):
    sequences = cgrjax.simulate(Outbreak((9, 9), length=900)).sequences if job == "strains" else SEQUENCES
    argument = {"cluster": 3, "train": LABELS, "otu": 0.95, "strains": 2}[job]
    result = getattr(cgrjax, job)(sequences, argument)
    result.save(tmp_path)
    placed = cgrjax.predict(result, list(sequences.values()))
    assert placed.answers == result.answers == cgrjax.predict(tmp_path, sequences).answers

    saved = pd.read_csv(tmp_path / "assignments.tsv", sep="\t")
    assert list(saved) == list(result.to_pandas()) and saved["sequence_id"].tolist() == result.ids
    with pytest.raises(cgrjax.DataError, match="force=True"):
        result.save(tmp_path)


def test_any_table_of_a_result_becomes_a_data_frame():
    result = cgrjax.otu(SEQUENCES, 0.95)
    assert result.to_pandas("clusters")["size"].tolist() == [6, 6, 6]
    with pytest.raises(cgrjax.UsageError, match="choose from assignments, clusters"):
        result.to_pandas("cluster")


def test_a_result_without_a_model_is_refused():
    with pytest.raises(cgrjax.UsageError, match="holds no model"):
        cgrjax.predict(cgrjax.crossval(SEQUENCES, LABELS), SEQUENCES)


def test_errors_name_arguments_in_python_and_flags_in_the_command(run):
    with pytest.raises(cgrjax.UsageError, match=r"^num_clusters must be at least 1"):
        cgrjax.cluster(SEQUENCES, 0)
    assert "--clusters must be at least 1" in run("cluster", "any.fasta", "--clusters", 0)[2]


def test_a_bare_import_is_enough_and_needs_no_pandas():
    code = "import sys, cgrjax; assert cgrjax.features.fcgr(cgrjax.features.encode('ACGT'), 1).sum() == 4"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert cgrjax.__version__ and 'pandas' not in sys.modules"], check=True
    )
