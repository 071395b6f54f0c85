"""`--metadata`: read before the work, and shown only in the report."""

import json

import pytest

import cgrjax
from cgrjax.cli.main import main
from cgrjax.errors import DataError, UsageError
from cgrjax.io.metadata import read_metadata

BARCODES = {"a": "ACGTTGCA" * 9, "b": "ACGTTGCA" * 8 + "ACGTTGCC", "c": "GGATCCTA" * 9}
TABLE = "country,id,date\nPeru,a,2020-03-01\nChad,b,\nMali,elsewhere,2021\n"


def test_a_table_and_a_mapping_give_the_same_columns(tmp_path):
    (tmp_path / "m.csv").write_text(TABLE)
    expected = {"country": {"a": "Peru", "b": "Chad"}, "date": {"a": "2020-03-01"}}
    assert read_metadata(tmp_path / "m.csv", list(BARCODES)) == expected
    given = {"country": {"a": "Peru", "b": "Chad"}, "date": {"a": "2020-03-01", "b": float("nan")}, "host": {"z": 1}}
    assert read_metadata(given, list(BARCODES)) == expected
    with pytest.raises(UsageError, match="metadata is a table's path"):
        read_metadata({"a": "Peru"}, list(BARCODES))


def test_metadata_changes_no_result_and_is_recorded(tmp_path):
    (tmp_path / "m.csv").write_text(TABLE)
    cgrjax.otu(BARCODES, 0.97, out=tmp_path / "plain")
    result = cgrjax.otu(BARCODES, 0.97, metadata=tmp_path / "m.csv", out=tmp_path / "described")
    assert not result.scores
    assert (tmp_path / "plain/assignments.tsv").read_text() == (tmp_path / "described/assignments.tsv").read_text()
    assert list(json.loads((tmp_path / "described/run.json").read_text())["metadata"]) == [str(tmp_path / "m.csv")]


def test_no_result_replaces_the_metadata(tmp_path):
    (tmp_path / "clusters.tsv").write_text(TABLE)
    with pytest.raises(DataError, match="is an input"):
        cgrjax.otu(BARCODES, 0.97, metadata=tmp_path / "clusters.tsv", out=tmp_path, force=True)
    assert (tmp_path / "clusters.tsv").read_text() == TABLE


@pytest.mark.parametrize(
    "command",
    ["cluster", "sweep --clusters 2 --seeds 2", "otu --identity 0.97", "strains", "train", "crossval", "regions"],
)
def test_every_command_refuses_a_table_of_other_ids(command, tmp_path, capsys):
    (tmp_path / "in.fasta").write_text("".join(f">{name} of {name}\n{letters}\n" for name, letters in BARCODES.items()))
    (tmp_path / "m.csv").write_text("id,country\nx,Peru\n")
    name, *settings = command.split()
    flags = ["--labels-from", "header", "--metadata", str(tmp_path / "m.csv"), "--out", str(tmp_path / "out")]
    assert main([name, str(tmp_path / "in.fasta"), *settings, *flags]) == 1
    assert "m.csv: no id matches" in capsys.readouterr().err


def test_predict_refuses_a_missing_table_before_it_reads_the_sequences(tmp_path):
    with pytest.raises(DataError, match=r"m\.csv: no such file"):
        cgrjax.predict(cgrjax.otu(BARCODES, 0.97), tmp_path / "absent.fasta", metadata=tmp_path / "m.csv")
