"""Lineages as the reference databases write them, and the tables that `predict` makes of them."""

import numpy as np
import pytest
from conftest import fasta_text, read_tsv
from test_classify import family

import cgrjax
from cgrjax.configs.common import Labels
from cgrjax.io.labels import read_labels, read_lineages
from cgrjax.io.lineages import parse_lineages
from cgrjax.io.sequences import read_sequences
from cgrjax.sequences import Origin

HEADERS = Labels(labels_from="header")
RANKS = "domain", "phylum", "class", "order", "family", "genus"
PATHS = [
    ("Bacteria", "Bacillota", "Bacilli", "Bacillales", "Bacillaceae", "Bacillus"),
    ("Bacteria", "Bacillota", "Bacilli", "Bacillales", "Bacillaceae", "Bacillus"),
    ("Bacteria", "Bacillota", "Clostridia", "Clostridiales", "Clostridiaceae", "Clostridium sensu stricto 1"),
    ("Archaea", "Halobacteriota", "Halobacteria", "Halobacteriales", "Haloferacaceae", "uncultured"),
]


def marked(path, mark, between):
    return between.join(f"{rank}{mark}{name}" for rank, name in zip("dpcofg", path, strict=True))


def from_headers(tmp_path, headers):
    path = tmp_path / "references.fasta"
    path.write_text("".join(f">{header}\nACGT\n" for header in headers))
    return read_lineages(HEADERS, read_sequences(path))


def from_table(tmp_path, text, column=None, columns=None):
    path = tmp_path / "labels.txt"
    path.write_text(text)
    return read_lineages(Labels(path, column), Origin(list("abcd")), columns)


FORMS = {
    "sintax": lambda n, path: f"X{n};tax={marked(path, ':', ',')};size=3;",
    "silva": lambda n, path: f"X{n}.1.1400 {';'.join(path)};uncultured bacterium",
    "rdp": lambda n, path: (
        f'X{n}|S{n}\tRoot;{path[0]};"{path[1]}";{path[2]};Xidae;{path[3]};Xineae;{";".join(path[4:])}'
    ),
    "rdp release": lambda n, path: (
        f"S{n} some bacterium; L2\tLineage=Root;rootrank;"
        + ";".join(f"{name};{rank}" for name, rank in zip(path, RANKS, strict=True))
    ),
    "gtdb": lambda n, path: f"RS_{n}~NZ_1.1 {marked(path, '__', ';')};s__ [location=1..9] [ssu_len={n}]",
    "unite": lambda n, path: f"Name_sp|X{n}|SH1.09FU|reps|{marked(path, '__', ';')};s__Name_sp",
    "dada2": lambda n, path: ";".join(path) + ";",
    "mothur": lambda n, path: f"X{n}\t" + "".join(f"{name}(100);" for name in path),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_header_gives_the_same_lineages(tmp_path, form):
    lineages = from_headers(tmp_path, [FORMS[form](*pair) for pair in enumerate(PATHS)])
    assert lineages == (RANKS, [*PATHS[:3], (*PATHS[3][:-1], "")])
    assert lineages.labels() == ["Bacillus", "Bacillus", "Clostridium sensu stricto 1", "Haloferacaceae"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Feature ID\tTaxon\tConfidence\n", lambda name, path: f"{name}\t{marked(path, '__', '; ')}; s__\t0.9\n"),
        ("", lambda name, path: f"{name}\t{';'.join(path)};\n"),
        ("id,taxonomy\n", lambda name, path: f"{name},{marked(path, '__', ';')}\n"),
        ("", lambda name, path: f"{name}\t{';'.join(f'D_{n}__{x}' for n, x in enumerate(path))}\n"),
        ("id\tlabel\t" + "\t".join(RANKS) + "\n", lambda name, path: "\t".join([name, path[-1], *path]) + "\n"),
    ],
)
def test_every_form_of_table_does_too(tmp_path, header, row):
    lineages = from_table(tmp_path, header + "".join(map(row, "abcd", PATHS)))
    assert lineages == (RANKS, [*PATHS[:3], (*PATHS[3][:-1], "")])


def test_bold_headers(tmp_path):
    headers = ["A1-10|Carollia brevicauda PS1|COI-5P|JQ1", "A2-10|Carollia sp.|COI-5P", "A3-10|Mus|COI-5P"]
    assert from_headers(tmp_path, headers).paths == [
        ("Carollia", "Carollia brevicauda PS1"),
        ("Carollia", ""),
        ("Mus", ""),
    ]


def test_silva_ends_in_the_organism_at_any_depth():
    texts = [
        "Bacteria;Bacillota;Bacilli;Bacillales;Bacillaceae;Bacillus;Bacillus subtilis",
        "Bacteria;Cyanobacteria;Cyanobacteriia;Chloroplast;Zea mays",
        "Eukaryota;Amorphea;Obazoa;Opisthokonta;Fungi;Dikarya;Mucorales;Mucoraceae;Mucor;Mucor mucedo",
    ]
    assert [path[-4:] for path in parse_lineages(texts).paths] == [
        ("Bacillales", "Bacillaceae", "Bacillus", "Bacillus subtilis"),
        ("Chloroplast", "", "", "Zea mays"),
        ("Mucorales", "Mucoraceae", "Mucor", "Mucor mucedo"),
    ]


def test_ranks_that_cannot_be_told_are_numbered():
    assert parse_lineages(["B;B.1;B.1.1", "A;A.2"]) == (
        ("level 1", "level 2", "level 3"),
        [("B", "B.1", "B.1.1"), ("A", "A.2", "")],
    )


@pytest.mark.parametrize(
    "text",
    [
        "uncultured",
        "uncultured_bacterium",
        "Unidentified",
        "Incertae Sedis",
        "Mucorales_fam_Incertae_sedis",
        "gut metagenome",
        "NA",
        "",
        "Mucor_sp",
        "Bacteria_unclassified",
    ],
)
def test_placeholders_are_no_names(text):
    paths = parse_lineages([f"o__O;f__{text};g__G", f"o__O;f__F;g__{text}"]).paths
    assert paths == [("O", "", "G"), ("O", "F", "")]


@pytest.mark.parametrize(
    "name", ["Carollia_brevicauda_PS1", "Bacillus sp. 12", "Natrialba", "NA12", "Pleospora incerta"]
)
def test_names_stay(name):
    assert parse_lineages([f"f__F;s__{name}"]).labels() == [name]


def test_plain_labels_stay_text(tmp_path):
    labels = ["NA", "uncultured", "type 1; variant", "s:1"]
    assert read_labels(labels, Origin(list("abcd"))) == labels
    assert from_headers(tmp_path, [f"x{n} {label}" for n, label in enumerate(labels)]).labels() == labels


def test_a_taxon_is_known_by_its_path(tmp_path):
    rows = (
        "id,family,genus,species",
        "a,Sulidae,Morus,NA",
        "b,Moraceae,Morus,",
        "c,Moraceae,Morus,alba",
        "d,,Morus,alba",
    )
    text = "\n".join(rows)
    assert from_table(tmp_path, text, "species").labels() == [
        "Morus (Sulidae)",
        "Morus (Moraceae)",
        *["Morus alba"] * 2,
    ]


def test_a_rank_across_the_labels_is_no_part_of_them(tmp_path):
    text = "id\tlabel\tgenus\na\tsoil\tG\nb\tsoil\tH\nc\tgut\tG\nd\tgut\tH\n"
    assert from_table(tmp_path, text).labels() == ["soil", "soil", "gut", "gut"]


def test_predict_writes_the_lineages(run, tmp_path):
    def lineage(name):
        species = "uncultured bacterium" if name.startswith("b2") else f"Gen{name[0]} {name[:2]}"
        return f"d__Bacteria; f__; g__Gen{name[0]}; s__{species}"

    references, new = family(900, 5), family(900, 1, seed=1)
    trained = cgrjax.train(references, {name: lineage(name) for name in references}, out=tmp_path / "model")
    assert trained.scores["accuracy"] == 1
    queries = tmp_path / "queries.fasta"
    queries.write_text(fasta_text({"read": new["a1_0"][300:550], "short": "ACGT", "nameless": new["b2_0"]}))
    assert run("predict", tmp_path / "model", queries, "--out", tmp_path / "out")[0] == 0
    answers, taxa, ranks = (read_tsv(tmp_path / "out" / f"{name}.tsv") for name in ("assignments", "taxonomy", "ranks"))
    assert [row["label"] for row in answers] == ["Gena a1", "unassigned", "Genb"]
    assert [(row["Feature ID"], row["Taxon"]) for row in taxa] == [
        ("read", "d__Bacteria; g__Gena; s__Gena a1"),
        ("short", "Unassigned"),
        ("nameless", "d__Bacteria; g__Genb"),
    ]
    assert [row["Confidence"] for row in taxa] == [row["confidence"] for row in answers]
    assert [(row["genus"], row["species"]) for row in ranks] == [("Gena", "Gena a1"), ("", ""), ("Genb", "")]
    assert np.diff([float(ranks[0][f"{rank}_confidence"]) for rank in ("species", "genus", "domain")]).min() >= 0
    assert read_labels(tmp_path / "out" / "taxonomy.tsv", Origin(["read", "short", "nameless"])) == [
        "Gena a1",
        None,
        "Genb",
    ]


@pytest.mark.parametrize(
    ("species", "name"),
    [
        ("human_gut", "Bacillus"),
        ("marine bacterium X1", "Bacillus"),
        ("subtilis_A", "Bacillus subtilis_A"),
        ("subtilis subsp. spizizenii", "Bacillus subtilis subsp. spizizenii"),
    ],
)
def test_a_description_is_no_species(species, name):
    assert parse_lineages([f"d__Bacteria; g__Bacillus; s__{species}"]).labels() == [name]
