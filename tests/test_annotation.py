"""Genes from GenBank and GFF3, and the names of amino-acid changes, against Biopython's translation."""

import re

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import Location, SeqFeature
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st

import cgrjax
from cgrjax.io.annotation import read_genes
from cgrjax.sequences import encode

LENGTH = 600
LOCATIONS = {
    "plain": "31..120",
    "minus": "complement(100..189)",
    "spliced": "join(200..230,260..309)",
    "spliced_minus": "complement(join(300..331,350..389))",
    "slipping": "join(400..438,438..500)",
    "round": "join(560..600,1..19)",
    "round_minus": "complement(join(581..600,1..40))",
    "late": "505..555",
}
QUALIFIERS = {"late": {"codon_start": ["2"], "transl_table": ["2"]}}
FEATURES = {
    name: SeqFeature(Location.fromstring(text), "CDS", qualifiers={"gene": [name]} | QUALIFIERS.get(name, {}))
    for name, text in LOCATIONS.items()
}
# No frame of either strand has a stop without T and A side by side, or A beside G.
GENOME = "".join(np.random.default_rng(0).choice(["CAC", "GCC", "CTC", "GGC", "CCG"], LENGTH // 3))


def translate(name, genome):
    feature = FEATURES[name]
    bases = feature.extract(Seq(genome))[int(feature.qualifiers.get("codon_start", [1])[0]) - 1 :]
    return str(bases[: len(bases) // 3 * 3].translate(int(feature.qualifiers.get("transl_table", [1])[0])))


def as_gff(name, feature):
    table = feature.qualifiers.get("transl_table", [1])[0]
    phase = int(feature.qualifiers.get("codon_start", [1])[0]) - 1
    return "".join(
        f"REF.1\t.\tCDS\t{part.start + 1}\t{part.end}\t.\t{'+-'[part.strand < 0]}\t{phase}\t"
        f"ID=cds-{name};Name=P_{name};protein_id=P_{name};gene={name};transl_table={table}\n"
        for part in feature.location.parts
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotation")
    record = SeqRecord(Seq(GENOME), "REF.1", "REF", features=[*FEATURES.values()], annotations={"molecule_type": "DNA"})
    for form in ("genbank", "embl", "fasta"):
        SeqIO.write(record, folder / f"ref.{form}", form)
    (folder / "ref.gff3").write_text("##gff-version 3\n" + "".join(as_gff(*item) for item in FEATURES.items()))
    return folder


def genes_of(path, genome=GENOME):
    return {gene.name: gene for gene in read_genes(path, "REF.1", encode(genome))}


def gff_genes(tmp_path, text, genome=GENOME):
    """{name: its positions from 1}"""
    (tmp_path / "x.gff").write_bytes(text.replace("|", "\t").encode())
    return {name: (gene.codons.ravel() + 1).tolist() for name, gene in genes_of(tmp_path / "x.gff", genome).items()}


def effects(folder, genome, reference=GENOME):
    """{mutation: amino acids} of one row that is aligned with the reference."""
    found = cgrjax.strains(
        {"REF": reference, "a": genome, "b": genome}, 1, reference="REF", annotation=folder / "ref.gff3"
    )
    return {change.mutation: change.amino_acid for change in found.mutations}


@pytest.mark.parametrize("form", ["genbank", "embl", "gff3"])
def test_proteins_are_biopythons(folder, form):
    proteins = {
        name: gene.translate(encode(GENOME)[gene.codons]) for name, gene in genes_of(folder / f"ref.{form}").items()
    }
    assert proteins == {name: translate(name, GENOME) for name in FEATURES}


@given(st.integers(0, 999))
def test_substitutions_are_named_as_biopython_translates_them(folder, seed):
    """A tenth of the bases change, so that many codons have two changes."""
    rng = np.random.default_rng(seed)
    genome = "".join(rng.choice(list("ACGT")) if rng.random() < 0.13 else base for base in GENOME)
    expected = {
        f"{name}:{old}{number}{new}"
        for name in FEATURES
        for number, (old, new) in enumerate(zip(translate(name, GENOME), translate(name, genome), strict=True), 1)
        if old != new
    }
    assert {name for names in effects(folder, genome).values() for name in names.split(",") if name} == expected


@given(st.sampled_from([("plain", 45), ("minus", 125)]), st.integers(0, 40), st.sampled_from([-9, -6, -3, 3, 6]))
def test_indels_in_frame_rebuild_biopythons_protein(folder, gene, offset, length):
    name, at = gene[0], gene[1] + offset
    inserted, lost = "ATTGAT"[: max(length, 0)], max(-length, 0)
    genome = GENOME[:at] + inserted + "-" * lost + GENOME[at + lost :]
    (names,) = effects(folder, genome, GENOME[:at] + "-" * len(inserted) + GENOME[at:]).values()
    protein = list(translate(name, GENOME))
    for change in names.replace(f"{name}:", "").split(","):
        if found := re.fullmatch(r"del(\d+)-?(\d*)", change):
            for number in range(int(found[1]), int(found[2] or found[1]) + 1):
                protein[number - 1] = ""
        elif found := re.fullmatch(r"ins(\d+):(.+)", change):
            protein[int(found[1]) - 1] += found[2]
        else:
            assert protein[int(change[1:-1]) - 1] == change[0]
            protein[int(change[1:-1]) - 1] = change[-1]
    location = FEATURES[name].location
    bases = Seq(genome[location.start : location.end + len(inserted)].replace("-", ""))
    assert "".join(protein) == (bases if location.strand > 0 else bases.reverse_complement()).translate()


def test_a_frameshift_a_cut_end_and_an_unread_codon(folder):
    genome = "-" * 44 + GENOME[44:60] + "-" + GENOME[61:69] + "TN" + GENOME[71:]
    found = cgrjax.strains({"a": genome}, reference=folder / "ref.genbank")
    assert [(change.mutation, change.amino_acid) for change in found.mutations] == [
        ("del61", f"plain:{translate('plain', GENOME)[10]}11fs"),
        ("C70T", ""),
    ]


def test_a_genbank_reference_brings_its_genes(folder):
    genome = GENOME[:60] + "TGG" + GENOME[63:]
    found = cgrjax.strains({"a": genome, "b": genome}, reference=folder / "ref.genbank")
    assert found.tables["strains"][0]["defining_amino_acids"] == f"plain:{translate('plain', GENOME)[10]}11W"
    assert found.reference == "REF.1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R|.|gene|4|9|.|+|.|gene_name=E1", {"E1": [4, 5, 6, 7, 8, 9]}),
        (
            "\ufeff#x\r\nR|.|gene|1|9|.|+|.|Name=g\r\nR|.|CDS|4|6|.|+|0|Name=a%2Cb c\r\n##FASTA\n>R\nAC",
            {"a_b_c": [4, 5, 6]},
        ),
        ("R|.|CDS|598|603|.|+|0|gene=P", {"P": [598, 599, 600, 1, 2, 3]}),
        ("R|.|CDS|1|2|.|-|2|ID=c\nR|.|CDS|11|14|.|-|0|ID=c", {"c": [14, 13, 12, 11, 2, 1]}),
        ('R|.|CDS|1|2|.|+|0|transcript_id "t"; gene_name "N";\nR|.|CDS|5|5|.|+|1|transcript_id "t";', {"N": [1, 2, 5]}),
        (
            "R|.|gene|1|9|.|+|.|ID=g;Name=NS\nR|.|mRNA|1|9|.|+|.|ID=m;Parent=g\n"
            "R|.|CDS|1|2|.|+|0|ID=1;Parent=m\nR|.|CDS|9|9|.|+|1|ID=2;Parent=m",
            {"NS": [1, 2, 9]},
        ),
        ("R|.|CDS|1|3|.|+|0|ID=1;gene=P\nR|.|CDS|5|7|.|+|0|ID=2;gene=P;product=C", {"P": [1, 2, 3], "C": [5, 6, 7]}),
        ("other|.|CDS|1|3|.|+|0|gene=A\nREF|.|CDS|4|6|.|+|0|gene=B", {"B": [4, 5, 6]}),
    ],
)
def test_gff_as_programs_write_it(tmp_path, text, expected):
    assert gff_genes(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R|.|CDS|700|900|.|+|0|gene=P", "P lies outside 'REF.1'"),
        ("R|.|CDS|1|600|.|+|0|gene=P", "stop codons inside"),
        ("R|.|CDS|1|9|.|+|0|transl_table=99", "transl_table 99"),
        ("gene,start,end\nS,1,9", "line 1 is neither GFF3 nor GenBank"),
        (">R\nACGT", "no CDS and no gene"),
        ("A|.|CDS|1|3|.|+|0|gene=A\nB|.|CDS|1|3|.|+|0|gene=B", "of 2 sequences"),
    ],
)
def test_an_annotation_that_does_not_fit(tmp_path, text, message):
    with pytest.raises(cgrjax.DataError, match=rf"x\.gff: .*{message}"):
        gff_genes(tmp_path, text, "ACGTAA" * 100)


def test_an_annotation_needs_a_reference(folder):
    with pytest.raises(cgrjax.UsageError, match="needs reference"):
        cgrjax.strains({"a": GENOME}, annotation=folder / "ref.gff3")


def test_an_amino_acid_that_two_strains_reach_defines_neither(tmp_path):
    (genes := tmp_path / "genes.gff3").write_text("ref\t.\tCDS\t1\t12\t.\t+\t0\tgene=S\n")
    codons = {"ref": "AAA", "a": "AGA", "b": "AGG"}
    rows = {name: f"ATG{codon}CATTAA" for name, codon in codons.items()}
    strains = cgrjax.strains(rows, 3, reference="ref", annotation=genes).tables["strains"]
    assert {(row["defining_mutations"], row["defining_amino_acids"], row["other_amino_acids"]) for row in strains} == {
        ("", "", ""),
        ("", "", "S:K2R"),
        ("A6G", "", "S:K2R"),
    }
