import csv
import json

import numpy as np
import pytest
from barcodes import change, draw, other_strand

import cgrjax
from cgrjax.cli.main import main
from cgrjax.io.text import write_fasta
from cgrjax.jobs.compare import job

RNG = np.random.default_rng(0)
ROOT = draw(RNG, 2000)
RECORDS = {
    "root": ROOT,
    "near": change(ROOT, range(50, 2000, 100)),
    "half": other_strand(change(ROOT, range(10, 2000, 20))[:1000]),
    "copy": other_strand(ROOT),
    "stranger": draw(RNG, 2000),
    "stub": "ACGT",
}


def read(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def listed(result, table="pairs"):
    return {(row["query"], row["target"]): tuple(row.values())[2:5] for row in result.all_tables()[table]}


def test_the_command_writes_pairs_best_hits_and_matrices(tmp_path):
    write_fasta(tmp_path / "in.fasta", RECORDS.items())
    assert main(["compare", str(tmp_path / "in.fasta"), "--hits", "2", "--out", str(tmp_path / "out")]) == 0
    pairs = read(tmp_path / "out/pairs.tsv")
    assert list(pairs[0]) == ["query", "target", "identity", "query_coverage", "target_coverage"]
    assert [list(row.values()) for row in pairs[:3]] == [
        ["root", "copy", "1.0", "1.0", "1.0"],
        ["root", "near", "0.99", "1.0", "1.0"],
        ["root", "half", "0.95", "0.5", "1.0"],
    ]
    assert len(pairs) == 6
    best = [(row["query"], row["target"], row["rank"], row["note"][:9]) for row in read(tmp_path / "out/best.tsv")]
    assert best[2:4] == [("near", "root", "1", ""), ("near", "copy", "2", "")]
    assert best[-2:] == [("stranger", "", "", "no hit"), ("stub", "", "", "too short")]
    identity, coverage = (read(tmp_path / f"out/{name}_matrix.tsv") for name in ("identity", "coverage"))
    assert list(identity[2].values()) == ["half", "0.95", "0.96", "1.0", "0.95", "", ""]
    assert (coverage[2]["root"], coverage[0]["half"]) == ("1.0", "0.5")
    assert json.loads((tmp_path / "out/run.json").read_text())["complete"]


def test_references_and_thresholds():
    queries, references = {"half": RECORDS["half"]}, {name: RECORDS[name] for name in ("stranger", "root", "near")}
    assert listed(cgrjax.compare(queries, references)) == {
        ("half", "near"): (0.96, 1, 0.5),
        ("half", "root"): (0.95, 1, 0.5),
    }
    assert list(listed(cgrjax.compare(queries, references, min_identity=0.955))) == [("half", "near")]
    island = {"island": ROOT[:150] + draw(np.random.default_rng(1), 1850)}
    assert cgrjax.compare(island, references).unmatched == ["island"]
    assert cgrjax.compare(island, references, min_coverage=0).unmatched == []


def test_each_file_is_a_genome(tmp_path):
    write_fasta(tmp_path / "a.fasta", [("1", ROOT[800:]), ("2", other_strand(ROOT[:800]))])
    write_fasta(tmp_path / "b.fasta", [("1", RECORDS["near"])])
    found = cgrjax.compare(tmp_path / "a.fasta", tmp_path / "b.fasta", per_file=True)
    assert listed(found) == {("a", "b"): (0.99, 1, 1)}


def test_large_inputs_list_the_best_hits_even_among_many_copies(monkeypatch):
    records = RECORDS | {f"copy{number}": ROOT for number in range(30)}
    everything = cgrjax.compare(records, hits=2)
    monkeypatch.setattr(job, "MAX_PAIRS", 100)
    some = cgrjax.compare(records, hits=2)
    assert everything.complete and not some.complete and "identity_matrix" not in some.all_tables()
    assert listed(some, "best") == listed(everything, "best")
    assert listed(some).items() < listed(everything).items() and len(listed(everything)) == 34 * 33 // 2
    assert listed(cgrjax.compare(records, pairs="all")) == listed(everything)


def test_the_order_of_the_input_changes_no_figure():
    forward, backward = (cgrjax.compare(dict(list(RECORDS.items())[::step])).matrix() for step in (1, -1))
    np.testing.assert_array_equal(forward, backward[::-1, ::-1])


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ({"a": ROOT}, {}, "only one sequence"),
        (RECORDS, {"min_identity": 95}, "share from 0 to 1"),
        (RECORDS, {"hits": 0}, "at least 1"),
        (RECORDS, {"pairs": "some"}, "auto, all, best"),
    ],
)
def test_mistakes_are_named(records, options, message):
    with pytest.raises((cgrjax.DataError, cgrjax.UsageError), match=message):
        cgrjax.compare(records, **options)
