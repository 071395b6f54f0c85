"""`cgrjax strains` and `cgrjax predict`, as a user meets them."""

import hashlib
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from Bio import Phylo, SeqIO
from conftest import fasta_text, read_tsv
from scipy.spatial.distance import pdist, squareform

import cgrjax
from cgrjax.configs.simulate import Outbreak
from cgrjax.configs.strains import Trees

SAVED = Path(__file__).parent / "data" / "strains"
SMALL = Outbreak((20, 12, 6), length=600, private=2)

REFERENCE = "AC--GTACGTACGTTGCAACGTAGCTAGGATCCA"
VARIANT_A = "AT--GTACGTACG---CAACGTAGCAAGGATCCA"
VARIANT_B = "-TGGGTACGTACGTTGCAACGTATCTAGGCTC--"


@pytest.fixture(scope="module")
def outbreak():
    return cgrjax.simulate(SMALL)


@pytest.fixture
def aligned(tmp_path, outbreak):
    outbreak.write(tmp_path)
    return tmp_path / "sequences.fasta"


def random_row(length):
    return "".join(np.random.default_rng(99).choice(list("ACGT"), length))


def leaves(text):
    return sorted(leaf.name for leaf in Phylo.read(io.StringIO(text), "newick").get_terminals())


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--tree", "nj", "--clusters", 3],
        ["--method", "spectral", "--laplacian", "normalised", "--clusters", 3, "--max-missing", 0.25],
        ["--method", "isomap", "--min-entropy", "auto", "--max-missing", 0.25],
    ],
)
def test_a_run_writes_everything(run, tmp_path, aligned, outbreak, flags):
    out = tmp_path / "out"
    status, printed, logged = run("strains", aligned, "--labels", tmp_path / "labels.tsv", "--out", out, *flags)
    assert status == 0
    assert f"Took {aligned.read_text().count('N'):,} cells" in logged
    assert "38 sequences in 3 clusters" in printed
    rows = read_tsv(out / "assignments.tsv")
    assert [(row["sequence_id"], "strain" + row["cluster"]) for row in rows] == list(outbreak.labels.items())
    record = json.loads((out / "run.json").read_text())
    assert record["scores"]["accuracy"] == 1
    assert record["inputs"] == {str(aligned): "sha256:" + hashlib.sha256(aligned.read_bytes()).hexdigest()}
    assert [row["size"] for row in read_tsv(out / "strains.tsv")] == ["20", "12", "6"]
    assert leaves((out / "sequences.nwk").read_text()) == sorted(outbreak.labels)
    assert leaves((out / "strains.nwk").read_text()) == ["1", "2", "3"]
    consensus = [list(bytes(record.seq)) for record in SeqIO.parse(out / "consensus.fasta", "fasta")]
    table = [[int(row[name]) for name in "123"] for row in read_tsv(out / "distances.tsv")]
    np.testing.assert_allclose(table, 600 * squareform(pdist(consensus, "hamming")))
    assert [row["clusters"] for row in read_tsv(out / "elbow.tsv") if row["chosen"] == "True"] == ["3"]
    assert len(read_tsv(out / "embedding.tsv")) == 38
    for row in read_tsv(out / "sites.tsv"):
        letters, _ = outbreak.sequences[row.pop("sequence_id")], row.pop("cluster")
        assert row
        assert all(letters[int(column) - 1] == letter for column, letter in row.items())
    assert run("predict", out, aligned, "--out", tmp_path / "again")[0] == 0
    for again, row in zip(read_tsv(tmp_path / "again" / "assignments.tsv"), rows, strict=True):
        assert list(again.values())[:4] == list(row.values())[:4]


@pytest.fixture
def two_strains():
    return {"ref": REFERENCE} | {f"a{i}": VARIANT_A for i in range(5)} | {f"b{i}": VARIANT_B for i in range(4)}


def test_mutations_in_the_coordinates_of_a_reference(run, tmp_path, two_strains):
    (tmp_path / "rows.fa").write_text(fasta_text(two_strains))
    assert run("strains", tmp_path / "rows.fa", "--clusters", 3, "--reference", "ref", "--out", tmp_path)[0] == 0
    assert [list(row.values())[:4] for row in read_tsv(tmp_path / "strains.tsv")] == [
        ["1", "5", "del12-14,T24A", "C2T"],
        ["2", "4", "ins2:GG,G22T,A28C", "C2T"],
        ["3", "1", "", ""],
    ]
    first = read_tsv(tmp_path / "mutations.tsv")[:3]
    assert [list(row.values())[1:7] for row in first] == [
        ["C2T", "2", "2", "1.0", "0.8", "False"],
        ["del12-14", "12", "14", "1.0", "0.0", "True"],
        ["T24A", "24", "26", "1.0", "0.0", "True"],
    ]


def test_without_a_reference_positions_are_columns(two_strains):
    found = cgrjax.strains(two_strains, 3)
    assert [change.mutation for change in found.mutations] == ["del14-16", "T26A", "ins2:GG", "G24T", "A30C", "T2C"]
    assert found.consensus == {"1": VARIANT_A, "2": VARIANT_B, "3": REFERENCE}


def test_a_mutation_of_half_a_strain_does_not_define_it():
    rows = {"ref": REFERENCE} | {f"a{i}": "AC--" + "GA"[i < 3] + REFERENCE[5:] for i in range(4)}
    assert [(m.mutation, m.frequency, m.defining) for m in cgrjax.strains(rows, 1, reference="ref").mutations] == [
        ("G3A", 0.6, False)
    ]


def test_distances_between_rows_are_scipys():
    rows, _ = cgrjax.simulate(Outbreak((9, 9), length=500, missing=0))
    table = cgrjax.strains(rows).tables["sequence_distances"]
    expected = 500 * squareform(pdist([list(rows[name].encode()) for name in table.header[1:]], "hamming"))
    np.testing.assert_allclose([row[1:] for row in table.rows], expected)


@pytest.mark.parametrize("tree", ["upgma", "nj"])
def test_any_id_reaches_the_tree_and_the_tables(tmp_path, outbreak, tree):
    rows = {f'hCoV-19/Côte_d\'Ivoire|({name}):1,"x";': letters for name, letters in outbreak.sequences.items()}
    cgrjax.strains(rows, trees=Trees(tree), out=tmp_path)
    assert leaves((tmp_path / "sequences.nwk").read_text(encoding="utf-8")) == sorted(rows)
    assert {row["sequence_id"] for row in read_tsv(tmp_path / "sequence_distances.tsv")} == set(rows)


def test_a_smaller_tree_draws_evenly_from_the_strains(outbreak):
    found = cgrjax.strains(outbreak.sequences, trees=Trees(leaves=12))
    assert sorted(found.to_dict()[name] for name in leaves(found.trees["sequences"])) == sorted("123" * 4)


@pytest.mark.parametrize("method", ["adaptive", "spectral", "isomap"])
def test_unusable_rows_are_unassigned_and_change_nothing(outbreak, method):
    row = outbreak.sequences["genome1"]
    bad = {
        "n": "N" * 400 + row[400:],
        "gaps": row[:200] + "-" * 400,
        "dots": "." * 600,
        "empty": "",
        "other": random_row(600),
    }
    clean, found = (cgrjax.strains(rows, 3, method=method) for rows in (outbreak.sequences, outbreak.sequences | bad))
    assert found.answers == clean.answers + ["unassigned"] * 5
    assert [note.split(":")[0] for note in found.notes[-5:]] == ["mostly missing"] * 4 + ["lines up with no other row"]
    assert found.consensus == clean.consensus


def test_columns_of_padding_make_no_row_look_missing(outbreak):
    padded = {name: "." * 900 + letters for name, letters in outbreak.sequences.items()}
    assert cgrjax.strains(padded).answers == cgrjax.strains(outbreak.sequences).answers


def test_a_row_without_the_telling_sites_is_not_confident():
    rows, _ = cgrjax.simulate(Outbreak((20, 20), length=600, private=0, missing=0))
    masked = "".join(a if a == b else "N" for a, b in zip(*set(rows.values()), strict=True))
    found = cgrjax.strains(rows | {"masked": masked})
    assert found.confidence.round(3).tolist() == [1] * 40 + [0.5]
    assert found.notes[-1].startswith("fits strain")


def test_predict_places_new_rows_and_refuses_strangers(tmp_path):
    rows, labels = cgrjax.simulate(Outbreak((60, 40, 20, 5), length=2000, defining=25, private=2))
    known = {name: rows[name] for name in list(rows)[::2] if labels[name] != "strain4"}
    cgrjax.strains(known, out=tmp_path)
    placed = cgrjax.predict(tmp_path, rows | {"random": random_row(2000), "lost": "N" * 2000})
    expected = {name: label[-1].replace("4", "unassigned") for name, label in labels.items()}
    assert placed.to_dict() == expected | {"random": "unassigned", "lost": "unassigned"}
    assert placed.notes[-2].startswith("unlike any strain")
    assert cgrjax.predict(tmp_path, {"lost": "N" * 2000}).answers == ["unassigned"]


def test_a_model_saved_by_an_earlier_version_predicts_the_same():
    placed = cgrjax.predict(SAVED, SAVED / "new.fasta")
    assert placed.answers == [name[len("strain")] for name in placed.ids]
    assert set(placed.answers) == {"1", "2", "3"}


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--clusters", 0], 2, "from 1 to 256"),
        (["--clusters", 200], 1, "cannot make 200 clusters"),
        (["--reference", "nobody"], 1, "no row has the id 'nobody'"),
        (["--method", "magic"], 2, "choose from adaptive"),
        (["--method", "spectral", "--max-missing", 5], 2, "--max-missing"),
        (["--leaves", 10**6], 2, "--leaves"),
    ],
)
def test_mistakes_get_one_line(run, tmp_path, aligned, flags, status, message):
    result = run("strains", aligned, "--out", tmp_path / "out", *flags)
    assert result[0] == status
    assert message in result[2]
    assert not (tmp_path / "out").exists()


def test_the_default_method_loads_neither_jax_nor_scipy(tmp_path, aligned):
    code = "import sys, cgrjax; cgrjax.strains(sys.argv[1]); assert not {'jax', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, aligned], check=True)
