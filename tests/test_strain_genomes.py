"""`cgrjax strains` and its `predict` on genomes that are not aligned, and on recombinants."""

import json
import re

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement
from conftest import fasta_text, read_tsv

import cgrjax
from cgrjax.configs.simulate import Outbreak
from cgrjax.io.model import Model
from cgrjax.jobs.strains import place
from cgrjax.jobs.strains.alignment import compare_pairs

LENGTH = 2000


def dna(length, seed):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))


@pytest.fixture(scope="module")
def outbreak():
    """Rows in step with each other, and the number that each one's strain must get."""
    rows, labels = cgrjax.simulate(Outbreak((12, 9, 6), length=LENGTH, defining=80, private=4, missing=0))
    return rows, {name: label[-1] for name, label in labels.items()}


@pytest.fixture(scope="module")
def found(outbreak):
    return cgrjax.strains(outbreak[0], reference="genome1")


def disguise(rows):
    """With other ends, strands and starts."""
    changed = {}
    for number, (name, row) in enumerate(rows.items()):
        row = [row[number : LENGTH - 2 * number], row[70 * number :] + row[: 70 * number]][number % 3 == 1]
        changed[name] = reverse_complement(row) if number % 4 == 3 else row
    return changed


def test_raw_genomes_give_what_their_alignment_gives(run, tmp_path, outbreak, found):
    rows, strains = outbreak
    (tmp_path / "in.fa").write_text(fasta_text(disguise(rows)))
    (tmp_path / "ref.fa").write_text(fasta_text({"REF.1": rows["genome1"]}))
    out = tmp_path / "out"
    status, printed, _ = run("strains", tmp_path / "in.fa", "--reference", tmp_path / "ref.fa", "--out", out)
    assert (status, "named against REF.1" in printed) == (0, True)
    assert {row["sequence_id"]: row["cluster"] for row in read_tsv(out / "assignments.tsv")} == strains
    mutations = read_tsv(out / "mutations.tsv")
    assert [row["mutation"] for row in mutations] == [change.mutation for change in found.mutations]
    assert {row["reference"] for row in [*mutations, *read_tsv(out / "strains.tsv")]} == {"REF.1"}
    record = json.loads((out / "run.json").read_text())
    assert record["named_against"] == {"id": "REF.1", "source": "file"}
    assert str(tmp_path / "ref.fa") in record["inputs"]
    written = {record.id: str(record.seq) for record in SeqIO.parse(out / "alignment.fasta", "fasta")}
    assert list(written) == list(rows)
    for name, letters in written.items():
        assert re.fullmatch(re.sub("[N-]", ".", letters), rows[name])
        assert len(re.findall("[N-]", letters)) < 90


def test_without_a_reference_a_whole_and_typical_record_serves_in_any_order(outbreak):
    rows, strains = outbreak
    given = {name: row[: LENGTH - number] for number, (name, row) in enumerate(rows.items())}
    given |= {
        "stranger": dna(3 * LENGTH, 1),
        "part": rows["genome2"][:1200],
        "reversed": reverse_complement(rows["genome3"]),
    }
    first, second = (cgrjax.strains(dict(items)) for items in (given.items(), reversed(given.items())))
    assert first.reference == second.reference in rows
    assert sorted(first.rows(), key=str) == sorted(second.rows(), key=str)
    assert {name: first.to_dict()[name] for name in rows} == strains


@pytest.mark.parametrize("kind", ["shifted", "rotated", "deletion"])
def test_rows_of_one_length_that_are_not_aligned(outbreak, kind):
    rows, strains = outbreak
    given = {
        name: {
            "shifted": row[number : number + 1900],
            "rotated": row[50 * number :] + row[: 50 * number],
            "deletion": row[: 1800 - number] + row[1800 - number + number % 5 :] + "-" * (number % 5),
        }[kind]
        for number, (name, row) in enumerate(rows.items())
    }
    result = cgrjax.strains(given)
    assert result.to_dict() == strains
    assert result.alignment
    assert result.relatives.identity.min() > 0.99


def test_a_few_rows_out_of_step_are_aligned_into_the_columns_of_the_others(outbreak):
    rows, strains = outbreak
    gapped = {name: row[:500] + "--" + row[500:] for name, row in rows.items()}
    odd = {"genome4": reverse_complement(gapped["genome4"]), "genome5": rows["genome5"] + "--"}
    result = cgrjax.strains(gapped | odd)
    assert result.to_dict() == strains
    assert dict(result.alignment.letters()) == gapped


def test_an_alignment_with_an_unlike_stretch_is_left_alone(outbreak):
    rows = {name: row[:900] + dna(150, number) + row[1050:] for number, (name, row) in enumerate(outbreak[0].items())}
    assert cgrjax.strains(rows).alignment is None


def test_gaps_that_an_aligner_has_set_are_kept(outbreak):
    rows = {name: row[:500] + "--" + row[500:] for name, row in outbreak[0].items()}
    row = outbreak[0]["genome4"]
    assert cgrjax.strains(rows | {"genome4": row[:700] + "--" + row[700:]}).alignment is None


def test_an_insertion_of_a_strain_is_named_and_kept(outbreak):
    rows, strains = outbreak
    base = next(letter for letter in "ACGT" if all(letter not in row[999:1001] for row in rows.values()))
    given = {name: row[:1000] + base * 6 * (strains[name] == "3") + row[1000:] for name, row in rows.items()}
    result = cgrjax.strains(given, reference=next(name for name in rows if strains[name] == "1"))
    insertions = [change for change in result.mutations if change.mutation.startswith("ins")]
    assert [change[:7] for change in insertions] == [(3, f"ins1000:{base * 6}", 1000, 1000, 1, 0, True)]
    assert [row[1:] for row in result.tables["insertions"].rows] == [(1000, base * 6)] * 6


@pytest.mark.parametrize("saved", [False, True])
def test_parts_are_placed_and_strangers_are_not(outbreak, found, saved):
    rows, strains = outbreak
    parts = {f"part of {name}": rows[name][40 * number :][:500] for number, name in enumerate(rows)}
    bad = {"other": dna(LENGTH, 2), "failed": "N" * 1500 + rows["genome1"][1500:], "tiny": "ACGT", "empty": ""}
    result = cgrjax.predict(found, bad | parts) if saved else cgrjax.strains(bad | parts | rows)
    assert result.answers[:31] == ["unassigned"] * 4 + list(strains.values())
    assert [re.sub(r"(:| to ).*", "", note) for note in result.notes[:31]] == [
        *("does not align", "mostly missing", "too short", "empty sequence"),
        *["partial"] * 27,
    ]
    assert result.confidence[4:31].min() > 0.9
    assert [strains[name] for name in result.relatives.ids[4:31]] == list(strains.values())


def test_a_part_without_telling_sites_is_not_confident():
    genome = dna(LENGTH, 3)
    result = cgrjax.strains({f"{end}{copy}": genome[:-10] + end * 10 for end in "AC" for copy in range(4)})
    placed = cgrjax.predict(result, {"part": genome[:400]})
    assert placed.confidence.tolist() == [0.5]
    assert re.fullmatch(r"partial: bases in 20 % of the columns; fits strain \d as well", placed.notes[0])


def test_predict_aligns_new_genomes_and_writes_them(tmp_path, outbreak, found):
    rows, strains = outbreak
    assert cgrjax.predict(found, disguise(rows), out=tmp_path).to_dict() == strains
    assert {len(record) for record in SeqIO.parse(tmp_path / "alignment.fasta", "fasta")} == {LENGTH}
    turned = cgrjax.predict(found, {name: reverse_complement(row) for name, row in rows.items()})
    assert (turned.to_dict(), turned.relatives.ids) == (strains, list(rows))


def test_a_model_with_only_profiles_takes_rows_of_its_width_as_they_are(outbreak, found):
    rows, strains = outbreak
    arrays = {name: array for name, array in found.model.arrays.items() if not name.startswith(("parent", "re"))}
    model = Model("strains", {"method": "adaptive"}, arrays)
    turned = place(model, {"turned": reverse_complement(rows["genome1"])}, per_file=False)[0]
    assert (turned.answers, turned.relatives.ids) == (["unassigned"], [""])
    assert place(model, disguise(rows), per_file=False)[0].to_dict() == strains


def test_the_nearest_relative_is_that_of_a_full_comparison():
    rows, _ = cgrjax.simulate(Outbreak((30, 30), length=900, private=3, inherited=True, missing=0))
    differing = compare_pairs(cgrjax.read_alignment(rows).planes)[0] + 900 * np.eye(60)
    relatives = cgrjax.strains(rows).relatives
    nearest = [list(rows).index(name) for name in relatives.ids]
    np.testing.assert_array_equal(differing[np.arange(60), nearest], differing.min(axis=1))
    np.testing.assert_allclose(relatives.identity, 1 - differing.min(axis=1) / 900)


def crosses(outbreak, breakpoints):
    """{id: (letters, the left parent's strain, the right one's, breakpoint)}"""
    rows, strains = outbreak
    last = {strain: rows[name] for name, strain in strains.items()}
    pairs = ["12", "23", "31"] * len(breakpoints)
    return {
        f"cross{number}": (last[left][:at] + last[right][at:], left, right, at)
        for number, ((left, right), at) in enumerate(zip(pairs, breakpoints, strict=False))
    }


@pytest.mark.parametrize("mode", ["count", "no count", "predict"])
def test_recombinants_are_noted_and_change_no_strain(outbreak, found, mode):
    rows, strains = outbreak
    mixed = crosses(outbreak, [500, 700, 1300, 1500, 1200, 600])
    given = rows | {name: cross[0] for name, cross in mixed.items()}
    if mode == "predict":
        result = cgrjax.predict(found, given)
    else:
        result = cgrjax.strains(given, 3 if mode == "count" else None, reference="genome1")
        assert (result.consensus, result.mutations) == (found.consensus, found.mutations)
    assert (result.answers[:27], result.notes[:27]) == (list(strains.values()), [""] * 27)
    for row, (_, left, right, at) in enumerate(mixed.values(), 27):
        noted = re.match(
            rf"recombinant of strain {left} \(1-(\d+)\) and strain {right} \(\d+-2000\)", result.notes[row]
        )
        assert abs(int(noted[1]) - at) < 100
        assert result.answers[row] == (left if at > LENGTH / 2 else right)
        assert 0.5 <= result.confidence[row] < 0.8


def test_a_lineage_of_recombinants_is_a_strain_whose_rows_are_noted(outbreak):
    letters = crosses(outbreak, [1000])["cross0"][0]
    result = cgrjax.strains(outbreak[0] | {f"copy{number}": letters for number in range(5)}, 4)
    assert result.answers[27:] == ["4"] * 5
    assert [note.startswith("recombinant") for note in result.notes] == [False] * 27 + [True] * 5


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (f">a\n{dna(99, 4)}\n>b\n{dna(99, 5)}\n", "holds 2 records"),
        (f">other\n{dna(LENGTH + 9, 6)}\n", "no sequence aligns to other"),
        (">short\nACGT\n", "too short"),
    ],
    ids=["segments", "other", "short"],
)
def test_a_reference_that_cannot_serve(tmp_path, outbreak, reference, message):
    (tmp_path / "ref.fa").write_text(reference)
    with pytest.raises(cgrjax.DataError, match=message):
        cgrjax.strains(outbreak[0], reference=tmp_path / "ref.fa")
