import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
from barcodes import RESIDUES, as_sets, change, draw, families, other_strand
from conftest import fasta_text, read_tsv

import cgrjax
from cgrjax.configs.otu import OTU_METHODS

A, B = (draw(np.random.default_rng(seed), 200) for seed in (0, 1))
SAVED = Path(__file__).parent / "data" / "otu_model"


@pytest.fixture
def otu(run, tmp_path):
    """Cluster {header: letters} into `tmp_path / "out"`, and return (status, output, errors)."""

    def otu(sequences, *flags, labels=None):
        (tmp_path / "in.fasta").write_text(fasta_text(sequences))
        if labels:
            (tmp_path / "labels.csv").write_text("id,label\n" + "".join(f"{i},{name}\n" for i, name in labels.items()))
            flags += ("--labels", tmp_path / "labels.csv")
        return run("otu", tmp_path / "in.fasta", "--out", tmp_path / "out", "--force", *flags)

    return otu


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def column(path, name):
    return [row[name] for row in read_tsv(path)]


@pytest.mark.parametrize("method", OTU_METHODS)
def test_levels_nest_and_the_highest_fills_the_cluster_column(otu, out, method):
    sequences = families(0, 5, 8, 0.008, 0.02)[0]
    status, said, _ = otu(sequences, "--identity", 0.96, 0.99, 0.9, "--method", method)
    assert status == 0 and re.search(r"[\d,]+ comparisons, [\d.]+% of all pairs", said)
    levels = [column(out / "assignments.tsv", f"cluster{name}") for name in ("", "_0.99", "_0.96", "_0.9")]
    assert levels[0] == levels[1] == cgrjax.otu(sequences, 0.99, method=method).answers
    counts = [len(set(level)) for level in levels[1:]]
    assert counts[0] > counts[1] > counts[2] == 1 and len(set(zip(*levels, strict=True))) == counts[0]
    assert json.loads((out / "run.json").read_text())["comparisons"] > 0


def test_the_formats_of_vsearch_and_cd_hit(otu, out):
    sequences = {
        "short;size=2;": change(A, [50, 90])[:190],
        "lone": B.lower(),
        "main;size=9 a description": A,
        "back": other_strand(A[:100] + A[102:]),
        "copy;size=3": A,
        "tiny": "ACGTA",
    }
    assert otu(sequences, "--identity", 0.97)[0] == 0
    assert (out / "centroids.fasta").read_text() == f">main;size=15\n{A}\n>lone;size=1\n{B.lower()}\n"
    gap = re.search(r"(\d+)M2I(\d+)M", (out / "clusters.uc").read_text())
    assert A[: int(gap[1])] + A[-int(gap[2]) :] == A[:100] + A[102:]
    assert [line.split("\t") for line in (out / "clusters.uc").read_text().splitlines()] == [
        line.split()
        for line in (
            "S 0 200 * * * * * main;size=9 *",
            "H 0 190 98.9 + 0 0 190M10I short;size=2; main;size=9",
            f"H 0 198 99.0 - 0 0 {gap[0]} back main;size=9",
            "H 0 200 100.0 + 0 0 = copy;size=3 main;size=9",
            "S 1 200 * * * * * lone *",
            "C 0 15 * * * * * main;size=9 *",
            "C 1 1 * * * * * lone *",
        )
    ]
    assert (out / "clusters.clstr").read_text() == (
        ">Cluster 0\n0\t190nt, >short;size=2;... at +/98.95%\n1\t200nt, >main;size=9... *\n"
        "2\t198nt, >back... at -/99.00%\n3\t200nt, >copy;size=3... at +/100.00%\n>Cluster 1\n0\t200nt, >lone... *\n"
    )
    assert [list(row.values())[:5] for row in read_tsv(out / "clusters.tsv")] == [
        ["1", "15", "4", "main;size=9", "0.9895"],
        ["2", "1", "1", "lone", "1.0"],
    ]


@pytest.mark.parametrize("strand", [str, other_strand])
def test_alignments_run_along_the_centroid_as_it_was_given(otu, out, strand):
    centroid = strand(A)
    otu({"centroid;size=5": centroid, "head": centroid[:150], "tail": other_strand(centroid[30:])}, "--identity", 1)
    hits = [line.split("\t") for line in (out / "clusters.uc").read_text().splitlines() if line[0] == "H"]
    assert [(hit[4], hit[7]) for hit in hits] == [("+", "150M50I"), ("-", "30I170M")]


def test_sizes_rank_the_clusters_and_labels_may_leave_them_out(otu, out):
    sequences = {"a1;size=1": A, "a2;size=1": A, "b;size=7": B}
    otu(sequences, "--identity", 0.97, labels={"a1": "Mucor", "b": "Pichia"})
    assert column(out / "assignments.tsv", "cluster") == ["2", "2", "1"]
    assert column(out / "assignments.tsv", "suggested_name") == ["Mucor", "Mucor", "Pichia"]


@pytest.mark.parametrize("method", ["average", "mlc"])
def test_labels_bring_a_curve_and_advice_and_change_no_cluster(otu, out, method):
    sequences, labels = families(2, 6, 6, 0.01, 0.05)
    status, said, _ = otu(sequences, "--identity", 0.995, "--method", method, labels=labels)
    assert status == 0
    assert column(out / "assignments.tsv", "cluster") == cgrjax.otu(sequences, 0.995, method=method).answers
    curve = {float(row["identity"]): float(row["f_measure"]) for row in read_tsv(out / "thresholds.tsv")}
    record = json.loads((out / "run.json").read_text())
    best = record["advice"]["identity"]
    assert best == min(t for t in curve if curve[t] == 1) and round(best - 0.001, 3) in curve
    assert f"--identity {best} fits the labels best" in said and record["scores"]["f_measure"] == curve[0.995] < 0.6
    assert as_sets(cgrjax.otu(sequences, best, method=method).to_dict()) == as_sets(labels)


def test_re_annotation(otu, out):
    c = draw(np.random.default_rng(2), 200)
    rows = [
        *[(A, "Mucor albus", "Mucor albus", "agrees")] * 4,
        (A, "Mucor niger", "Mucor albus", "differs"),
        (A, "Pichia rosea", "Mucor albus", "likely mislabel"),
        *[(A, "uncultured fungus", "Mucor albus", "newly named")] * 5,
        *[(B, "Pichia rosea", "Pichia rosea", "agrees")] * 2,
        (B, "Pichia sp. CBS 12", "Pichia rosea", "newly named"),
        (B, "", "Pichia rosea", "newly named"),
        (c, "uncultured fungus", "", "unnamed"),
    ]
    sequences, labels = ({f"s{i}": row[field] for i, row in enumerate(rows)} for field in (0, 1))
    said = otu(sequences, "--identity", 0.97, labels=labels)[1]
    assert [(r["label"], r["suggested_name"], r["status"]) for r in read_tsv(out / "names.tsv")] == [
        r[1:] for r in rows
    ]
    assert column(out / "mislabels.tsv", "sequence_id") == ["s5"]
    assert column(out / "clusters.tsv", "support") == ["0.6667", "1.0", ""]
    assert [list(row.values()) for row in read_tsv(out / "species.tsv")] == [
        ["Mucor niger", "1", "1", "Mucor albus", ""],
        ["Pichia rosea", "3", "2", "", "2:2 1:1"],
    ]
    assert "Newly named sequences: 7. Likely mislabels: 1. Merged species: 1. Split species: 1" in said


def test_the_centroids_name_wins_a_tie_and_placeholders_alone_give_no_advice():
    result = cgrjax.otu({"a": A, "b;size=2": A}, 0.97, labels={"a": "Absidia", "b;size=2": "Zygo"})
    assert result.clusters[0][5:7] == ("Zygo", 0.5)
    assert cgrjax.otu({"a": A}, 0.97, labels={"a": "uncultured"}).advice is None


def test_every_record_gets_a_row(otu, out):
    sequences = {"a": A, "rna": A.lower().replace("t", "u"), "gapped": f"{A[:9]}--{A[9:]}"}
    sequences |= {"empty": "", "short": "ACGTA", "blank": "N" * 200}
    status, _, errors = otu(sequences, "--identity", 1)
    rows = read_tsv(out / "assignments.tsv")
    assert status == 0 and "200 ambiguous letters in 1 sequences" in errors
    assert [row["cluster"] for row in rows] == ["1"] * 3 + ["unassigned"] * 3
    assert [row["note"][:8] for row in rows] == ["", "", "", "empty se", "too shor", "too few "]


def test_proteins_are_recognised(otu, out, run, tmp_path):
    protein = draw(np.random.default_rng(0), 100, RESIDUES)
    sequences = {"p;size=2": protein + "*", "q": change(protein, range(5, 95, 9), RESIDUES).lower(), "dna": A}
    assert otu(sequences, "--identity", 0.8)[0] == 0
    assert (out / "clusters.clstr").read_text().endswith("1\t100aa, >q... at 90.00%\n")
    assert column(out / "assignments.tsv", "note") == ["", "", "DNA among proteins"]
    assert cgrjax.predict(out, {"new": protein[:80], "dna": A}).answers == ["1", "unassigned"]


@pytest.mark.parametrize(
    ("sequences", "flags", "status", "message"),
    [
        ({"a": A}, ["--identity", 97], 2, "give 0.97"),
        ({"a": A}, ["--identity", "nan"], 2, "above 0"),
        ({"a": A}, ["--identity"], 2, "one or more"),
        ({"a": A}, ["--identity", 0.5], 2, "at least 0.7"),
        ({"a": A}, ["--identity", 1, "--overlap", 200], 2, "--overlap"),
        ({"a": A}, ["--identity", 1, "--method", "mlc", "--blocks", 0], 2, "--blocks"),
        ({"a;size=many": A}, ["--identity", 1], 1, "'a;size=many' has the size"),
        ({"a": "ACGT"}, ["--identity", 1], 1, "too short"),
        ({"a": A, "b": B, "p": RESIDUES * 5}, ["--identity", 1], 1, "'p' holds 'E'"),
        ({"p": RESIDUES * 5}, ["--identity", 1, "--molecule", "dna"], 1, "looks like protein"),
        ({"p": RESIDUES + "%"}, ["--identity", 1], 1, "no amino acid"),
    ],
)
def test_refusals(otu, out, sequences, flags, status, message):
    found, _, errors = otu(sequences, *flags)
    assert found == status and message in errors and errors.count("\n") == 1 and not out.exists()


def test_too_many_records_are_refused(monkeypatch):
    monkeypatch.setattr("cgrjax.io.barcodes.MAX_RECORDS", 2)
    with pytest.raises(cgrjax.DataError, match="'c' is past the limit of 2 records"):
        cgrjax.otu(dict.fromkeys("abcd", A), 0.97)


def test_predict_places_new_barcodes_at_each_level(otu, out, run, tmp_path):
    masked = B[:100] + "N" * 10 + B[110:]
    otu({"a": A, "a2": A, "masked": masked}, "--identity", 0.99, 0.9, labels={"a": "Mucor albus"})
    queries = {"near": other_strand(change(A, [70])), "far": change(A, range(30, 180, 30)), "masked": masked}
    queries |= {"random": draw(np.random.default_rng(9), 200), "short": "ACGT"}
    (tmp_path / "new.fa.gz").write_bytes(gzip.compress(fasta_text(queries).encode()))
    assert run("predict", out, tmp_path / "new.fa.gz", "--out", tmp_path / "placed")[0] == 0
    rows = read_tsv(tmp_path / "placed" / "assignments.tsv")
    assert [(r["cluster"], r["cluster_0.9"], r["confidence"], r["suggested_name"], r["note"][:9]) for r in rows] == [
        ("1", "1", "0.995", "Mucor albus", ""),
        ("unassigned", "1", "0.0", "", "no saved "),
        ("2", "2", "1.0", "", ""),
        ("unassigned", "unassigned", "0.0", "", "no saved "),
        ("unassigned", "unassigned", "0.0", "", "too short"),
    ]
    assert cgrjax.predict(out, {"short": "ACGT"}).answers == ["unassigned"]
    assert [(r["nearest"], r["identity"], r["coverage"]) for r in rows] == [
        ("a", "0.995", "1.0"),
        ("a", "0.975", "1.0"),
        ("masked", "1.0", "1.0"),
        *[("", "", "")] * 2,
    ]
    fragment = cgrjax.predict(out, {"fragment": A[20:90]})
    assert list(next(fragment.rows()))[1] == "unassigned" and fragment.relatives.ids == ["a"]


def test_a_model_saved_by_an_earlier_version_predicts_the_same():
    result = cgrjax.predict(SAVED, SAVED / "queries.fasta")
    assert result.answers == column(SAVED / "expected.tsv", "cluster") and not any(result.relatives.ids)
    assert cgrjax.predict(SAVED, {"genome": A * 200}).notes[0].startswith("too long")


def test_the_api_takes_sequences_that_were_read_before():
    sequences = families(3)[0]
    assert cgrjax.otu(cgrjax.read_sequences(sequences), 0.97).answers == cgrjax.otu(sequences, 0.97).answers


@pytest.mark.parametrize("respell", [str, str.lower, lambda text: text.replace("T", "U"), lambda text: text + "NRY"])
@pytest.mark.parametrize("letters", [A, other_strand(A)], ids=["one strand", "the other"])
def test_a_centroid_is_written_as_it_was_spelled(otu, tmp_path, letters, respell):
    assert otu({"only": respell(letters)}, "--identity", 0.97)[0] == 0
    assert "".join((tmp_path / "out" / "centroids.fasta").read_text().splitlines()[1:]) == respell(letters)
