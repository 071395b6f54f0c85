"""Files as users save them give the clean result, or one line that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import shutil
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from Bio import SeqIO, bgzf
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from conftest import read_tsv
from hypothesis import example, given
from hypothesis import strategies as st
from xopen import xopen

from cgrjax import DataError, UsageError, otu, read_alignment, read_sequences, score, strains
from cgrjax.configs.common import Labels
from cgrjax.io import formats
from cgrjax.io.labels import read_labels
from cgrjax.io.tables import read_table
from cgrjax.io.text import write_table
from cgrjax.jobs.classify.references import read_references
from cgrjax.jobs.regions.result import read_regions
from cgrjax.results import Assignments
from cgrjax.sequences import Origin, decode, split_contigs

CLEAN = b">one first\nACGTACGTNN\n>two\nGGCCTTAARY\n"
EXPECTED = {"one": "ACGTACGTNN", "two": "GGCCTTAARY"}


def letters(inputs, **options):
    sequences = read_sequences(inputs, **options)
    return dict(zip(sequences.ids, map(decode, sequences.codes), strict=True))


@pytest.fixture
def save(tmp_path):
    def save(content, name="input"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.lower(),
        CLEAN.replace(b"T", b"U"),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + CLEAN.replace(b">two", b"\xef\xbb\xbf>two"),
        b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.rstrip(),
        CLEAN.replace(b"ACGTACGT", b"  1 ACG TAC\n  7 GT\t"),
        b"; made by hand\n" + CLEAN.replace(b"\nGG", b"\n;note > here\nGG"),
        CLEAN.replace(b"ACGTAC", b"--AC-GT..AC"),
        CLEAN.replace(b"first", b"caf\xe9 #1; x>y"),
        CLEAN.replace(b">two", b" > two\tsecond"),
        b"@one\nACGTACGTNN\n+\n@>IIIIIIII\n@two\nGGCCTTAARY\n+\nIIIIIIIIII\n",
        gzip.compress(CLEAN, mtime=0),
        bz2.compress(CLEAN),
        lzma.compress(CLEAN),
    ],
)
def test_same_as_the_clean_file(save, content):
    assert letters(save(content)) == EXPECTED


@pytest.mark.parametrize(("opener", "name"), [(bgzf.open, "x.bgz"), (xopen, "x.zst")])
def test_bgzip_and_zstd(tmp_path, opener, name):
    with opener(str(tmp_path / name), "wb") as stream:
        stream.write(CLEAN)
    assert letters(tmp_path / name) == EXPECTED


@pytest.mark.parametrize("form", ["genbank", "embl", "clustal", "stockholm", "phylip", "nexus"])
def test_other_formats(save, form):
    text = io.StringIO()
    SeqIO.write(
        [SeqRecord(Seq(s), n, n, annotations={"molecule_type": "DNA"}) for n, s in EXPECTED.items()], text, form
    )
    assert letters(save("\ufeff" + text.getvalue().replace("\n", "\r\n"))) == EXPECTED
    assert letters(save("\n; a remark\n" + text.getvalue())) == EXPECTED
    if form in ("genbank", "embl"):
        first, second = text.getvalue().split("//\n", 1)
        assert letters(save(f"\ufeff{first}//\n\ufeff{second}")) == EXPECTED
        with pytest.raises(DataError, match="cut off"):
            letters(save("".join(first.splitlines(keepends=True)[:3]) + second))
        with pytest.raises(DataError, match="cut off"):
            letters(save(text.getvalue()[:-12]))


@pytest.mark.parametrize(
    ("options", "matrix"),
    [
        ("", "one ACGUACGT{AG}(CT)\n'two' GGCC[an [old]; remark]TTAARY"),
        ("interleave", "one ACGTA\ntwo GGCCT\n\none CGTNN\ntwo TAARY"),
        ("missing=* matchchar=:", "one\nACGTA\nCGT**\ntwo\nGGCCT\nTAARY"),
    ],
)
def test_nexus_dialects(save, options, matrix):
    data = f"begin data;\ndimensions ntax = 2 nchar=10;\nformat datatype=dna {options};\nmatrix\n{matrix}\n;\nend;"
    text = f"#NEXUS\n[it's a matrix]\n{data}\nbegin mrbayes;\ncharset third = 3-.\\3;\nend;"
    assert letters(save(text)) == EXPECTED
    assert "hCoV-19/x|1" in letters(save(text.replace("one", "hCoV-19/x|1")))
    with pytest.raises(DataError, match="repeats an id"):
        letters(save(text.replace("two", "one")))
    with pytest.raises(DataError, match="2 rows of 10 columns"):
        letters(save(text.replace("TAARY", "")))


def test_a_declared_match_character_is_filled_in_any_row(save):
    text = '#NEXUS begin data; dimensions ntax=3 nchar=4; format matchchar=.; matrix\n"a" ACGT\nb ACGA\nc A.-.;end;'
    assert letters(save(text)) == {"a": "ACGT", "b": "ACGA", "c": "ACT"}
    with pytest.raises(DataError, match="several matrices"):
        letters(save(text * 2))


def test_genbank_without_accessions(save):
    records = [SeqRecord(Seq(s), ".", n, annotations={"molecule_type": "DNA"}) for n, s in EXPECTED.items()]
    text = "".join(record.format("genbank") for record in records)
    assert letters(save(text)) == letters(save("GBVRL1.SEQ   Genetic Sequence Data Bank\n\n" + text)) == EXPECTED


def test_what_a_dictionary_may_hold():
    assert letters({"one": b"ACGTA\r\nCGTNN", "two": SeqRecord(Seq(EXPECTED["two"]))}) == EXPECTED
    with pytest.raises(DataError, match="id: letters"):
        letters("ACGT" * 100)
    with pytest.raises(UsageError, match="not a tuple"):
        letters(list(EXPECTED.items()))


@pytest.mark.parametrize("content", [CLEAN, gzip.compress(CLEAN, mtime=0)])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert letters("-") == EXPECTED


def test_several_files_and_folders(save, tmp_path):
    files = [save(">one\nACGTACGTNN", "in/a/x.fna"), save(gzip.compress(b">two\nGGCCTTAARY"), "in/b/y.FA.gz")]
    save("notes", "in/readme.txt"), save(b"\0\5", "in/a/._x.fna")
    assert letters(files) == letters(tmp_path / "in") == EXPECTED
    assert read_labels(Labels(labels_from="folder"), read_sequences(tmp_path / "in")) == ["a", "b"]


def test_a_folder_includes_linked_folders_and_not_earlier_results(save, run, tmp_path):
    save(">one\n" + "ACGTT" * 20, "in/x.fasta.txt"), save(">two\n" + "GGCAT" * 20, "elsewhere/y.fa")
    (tmp_path / "in/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/again").symlink_to(tmp_path / "elsewhere"), (tmp_path / "in/loop").symlink_to(tmp_path)
    save("notes", "in/readme.txt")
    for _ in range(2):
        status, out, err = run("otu", tmp_path / "in", "--identity", 1, "--out", tmp_path / "in/out", "--force")
        assert status == 0 and "2 sequences in 2 clusters" in out and "Passed over 1 files" in err
    assert list(letters(tmp_path / "in/out")) != []


@pytest.mark.parametrize("name", ["x.fa.gz", "x.fa.bz2", "x.fa.xz", "x.fa.zst", "x.zip", "x.xlsx"])
def test_the_content_tells_the_compression(save, name):
    for pack in (bytes, gzip.compress, lzma.compress):
        assert letters(save(pack(CLEAN), name)) == EXPECTED
        assert read_labels(save(pack(TABLE.encode()), name), ORIGIN) == ORIGIN.descriptions


ASSEMBLIES = {"GCF_000005845.2": "ACGTT" * 20, "GCF_000009045.1": "GGCAT" * 20}


@pytest.fixture(params=["unpacked", "zipped", "ftp"])
def download(request, save, tmp_path):
    """NCBI's files of two genomes."""
    for number, (accession, genome) in enumerate(ASSEMBLIES.items()):
        folder, prefix = f"ncbi/ncbi_dataset/data/{accession}/", f"{accession}_ASM{number}v2_"
        others = "ncbi/" + prefix if request.param == "ftp" else folder
        record = SeqRecord(Seq(genome), f"NC_{number}.1", annotations={"molecule_type": "DNA"})
        save(record.format("fasta"), ("ncbi/" if request.param == "ftp" else folder) + prefix + "genomic.fna")
        save(record.format("genbank"), others + "genomic.gbff")
        save(f">gene{number}\n{genome[:60]}\n", others + "cds_from_genomic.fna")
        save(f">WP_{number}\nMKLEEQFILPWHHR\n", others + "protein.faa")
    save("NCBI Datasets", "ncbi/README.md"), save(b"\0\5", "ncbi/__MACOSX/._x.fna")
    if request.param == "zipped":
        return Path(shutil.make_archive(tmp_path / "download", "zip", tmp_path / "ncbi"))
    return tmp_path / "ncbi"


def test_ncbis_download(download, tmp_path):
    assert letters(download) == dict(zip(["NC_0.1", "NC_1.1"], ASSEMBLIES.values(), strict=True))
    genomes = read_sequences(download, per_file=True)
    assert read_labels(dict(zip(ASSEMBLIES, "xy", strict=True)), genomes) == ["x", "y"]
    assert otu(download, 0.9, molecule="protein").ids == ["WP_0", "WP_1"]
    assert otu(download, 0.9, out=tmp_path / "out").ids == ["NC_0.1", "NC_1.1"]
    checksums = json.loads((tmp_path / "out/run.json").read_text())["inputs"]
    assert len(checksums) == (2 if download.is_dir() else 1) and all(checksums.values())


def test_ncbis_proteins_beside_renamed_dna(save, tmp_path):
    save(">p\nMKLEEQFILPWHHR\n", "protein.faa")
    with pytest.raises(DataError, match="looks like protein"):
        letters(tmp_path)
    save(CLEAN, "mine.fna")
    assert letters(tmp_path) == EXPECTED


def test_a_genome_that_only_its_folder_names(save, tmp_path):
    for accession, genome in ASSEMBLIES.items():
        save(f">gene\n{genome}\n", f"{accession}/cds_from_genomic.fna")
    assert letters(tmp_path, per_file=True) == ASSEMBLIES


@pytest.mark.parametrize("name", ["./g/x.fa", "g\\x.fa", "g//x.fa"])
def test_a_zip_archive_as_tar_and_powershell_write_it(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name.removesuffix("x.fa"), "")
        archive.writestr(name, CLEAN)
    genomes = read_sequences(tmp_path / "a.zip", per_file=True)
    assert genomes.ids == ["x"] and read_labels(Labels(labels_from="folder"), genomes) == ["g"]


def test_a_zip_archive_that_is_damaged_or_holds_no_sequences(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("x.fa", CLEAN)
    whole = (tmp_path / "a.zip").read_bytes()
    assert letters(tmp_path / "a.zip") == EXPECTED
    for content, message in [
        (whole[:-30], "cut off"),
        (whole.replace(b"GGCC", b"GGCA"), "x.fa: the file is cut off or damaged"),
        (whole.replace(b"x.fa", b"x.md"), "this archive holds no sequence file"),
    ]:
        with pytest.raises(DataError, match=message):
            letters(save(content, f"{len(message)}.zip"))


def test_a_repeated_id_is_found_in_both_places(save):
    first, second = save(CLEAN, "a/x.fa"), save(b">p\nA\n>q\nA\n>two\nA\n", "b/x.fa")
    with pytest.raises(DataError, match=r"b/x.fa: .*'two'.* record 2 of .*a/x.fa and record 3 of this file.*per_file"):
        letters([first, second])
    with pytest.raises(DataError, match=r"'one'.* records 1 and 3 of this file; ids must differ in their first word$"):
        letters(save(CLEAN * 2))
    with pytest.raises(DataError, match=r"b/x.fa: its name gives the id 'x', as does that of .*a/x.fa"):
        letters([first, second], per_file=True)
    with pytest.raises(DataError, match="given twice"):
        letters([first, first.parent])
    for without_the_flag in (partial(otu, identity=0.9), read_alignment):
        with pytest.raises(DataError, match=r"first word($|; or give samples)"):
            without_the_flag([first, save(CLEAN)])


def test_one_genome_for_each_file(save):
    genomes = read_sequences([save(CLEAN, "GCF_1.2.fna"), save(">one\nAC", "b.fa")], per_file=True)
    assert genomes.ids == ["GCF_1.2", "b"]
    assert list(map(decode, split_contigs(genomes.codes[0]))) == list(EXPECTED.values())


def test_ids_come_back_unchanged(save):
    assert list(letters(save(">鯉|é.1 x\nAC\n>01\nAC\n"))) == ["鯉|é.1", "01"]


@given(
    st.dictionaries(
        st.from_regex(r"[!-~]{1,8}", fullmatch=True), st.text("ACGTN", max_size=60), min_size=1, max_size=6
    ),
    st.integers(1, 30),
    st.integers(1, 50),
)
def test_any_wrapping_and_block_size_agree_with_biopython(tmp_path_factory, sequences, width, block):
    text = "".join(f">{n} d\n" + re.sub(f"(.{{{width}}})", "\\1\n", s) + "\n" for n, s in sequences.items())
    (path := tmp_path_factory.mktemp("fasta") / "x").write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "BLOCK", block)
        assert letters(path) == {r.id: str(r.seq) for r in SeqIO.parse(io.StringIO(text), "fasta")} == sequences


@given(
    st.lists(
        st.sampled_from(
            [
                *(bytes([b]) for b in b'>@+;#\n\r\t ,"AcN-1\0\xff'),
                b"one",
                b"LOCUS ",
                b"2 4\n",
                b"#NEXUS\n",
                b"dimensions ntax=1 nchar=2;matrix ",
            ]
        )
    )
)
def test_any_bytes_give_a_result_or_a_refusal(tmp_path_factory, parts):
    (path := tmp_path_factory.mktemp("fuzz") / "x").write_bytes(b"".join(parts))
    for read in (lambda: read_sequences(path), lambda: read_labels(path, Origin(["one"]))):
        try:
            assert len(read()) > 0
        except DataError as error:
            assert str(path) in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no sequence"),
        (b"\n\n", "holds no sequence"),
        (b"PK\3\4\0\0", "binary"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (b"ACGT\n", "starts with 'ACGT'"),
        (gzip.compress(CLEAN, mtime=0)[:-10], "cut off"),
        (lzma.compress(CLEAN)[:-20], "cut off"),
        (b"@one\nACGT\n+\nII", "cut off"),
        (b">p1\nMKVLEEQFILPW*\n", "'p1' holds 'L'.*protein"),
        (b">a\nACGT>b\nACGT\n", "line break missing"),
        (b">a x\nAC\n>a y\nGT\n", "'a' repeats an id"),
        (b">\nAC\n", "no id"),
    ],
)
def test_refusals_name_the_file_and_the_cause(save, content, message):
    with pytest.raises(DataError, match=f"input: .*{message}"):
        letters(save(content))


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(DataError, match="no such file"):
        letters(tmp_path / "absent.fa")
    with pytest.raises(DataError, match="no sequence file"):
        letters(tmp_path)


ORIGIN = Origin(["a", "b", "ç"], ["01", "NA", "Müller's, x"])
TABLE = "sequence_id\tlabel\na\t01\nb\tNA\nç\tMüller's, x\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("\t", ";").replace("\n", "\r\n").encode("cp1252"),
        TABLE.encode("utf-16"),
        "\ufeff" + TABLE.replace("\n", "\r"),
        'name,taxon\na,01\nb,NA\nç,"Müller\'s, x"\n',
        '"","id","group"\n"1","a","01"\n"2","b",NA\n"3","ç","Müller\'s, x"\n',
        '"id"\t"group"\n"1"\t"a"\t"01"\n"2"\t"b"\tNA\n"3"\t"ç"\t"Müller\'s, x"\n',
        "\tsequence_id\tcluster_id\tsite\n0\ta\t01\tx\n1\tb\tNA\ty\n2\tç\tMüller's, x\tz\n",
        "My samples;;\n;;\ngroup ; name;\n 01 ; a ;\n;;\nNA;b;\nMüller's, x;ç;\n\n",
        TABLE.split("\n", 1)[1],
        '"id" "group"\n"1" "a" "01"\n"2" "b" NA\n"3" "ç" "Müller\'s, x"\n',
        TABLE.replace("\na", "\n>a some gene") + "extra\tother\n",
        gzip.compress(TABLE.encode(), mtime=0),
        TABLE.replace("01", "01\t"),
        TABLE.replace(" ", "\xa0"),
        TABLE.replace("01", "01\ta remark"),
        "id;label;host\na;01;pig;\nb;NA;pig;\nç;Müller's, x;cow;\n",
        '"type"\n"a" "01"\n"b" NA\n"ç" "Müller\'s, x"\n',
        "Genotypes\t2024\n" + TABLE.replace("\n", "\tpig\n"),
        "# " + TABLE.replace("\n", "\tpig\n"),
        'Table 1, by type\nid,label,note\na,01,"two, short\nlines"\nb,NA,\nç,"Müller\'s, x",\n',
        TABLE.replace("\n", "\tpig\n") + "a\t01\tcow\n",
        ',name,group\n0,a,01\n1,b,NA\n2,ç,"Müller\'s, x"\nTotal,,3\n',
    ],
)
def test_label_tables(save, content):
    assert read_labels(save(content), ORIGIN) == ORIGIN.descriptions


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("label", ["Москва", "я", "α", "北京", "ประเทศ", "±", "Łódź", "🙂"])
def test_a_small_table_in_any_script(save, encoding, label):
    for text in (f"id\tlabel\na\t{label}\n", f"{label}1\t{label}\na\t{label}\n"):
        assert read_labels(save(text.encode(encoding)), Origin(["a"])) == [label]


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("heading", ["#SampleID", "Feature ID", "sample-id", "#name", "name"])
@pytest.mark.parametrize("comment", ["#made by\tme", "# made\tby\tme\ttoday", '#a 5\t"nail', "#x,y"])
def test_qiime_tables_with_comments(save, separator, heading, comment, caplog):
    caplog.set_level("INFO", "cgrjax")
    rows = [f"{heading};site;Taxon", "#q2:types;categorical;categorical", "a;gut;x", "b;gut;y", "ç;soil;z"]
    header, types, first, *rest = (row.replace(";", separator) for row in rows)
    table = save("\n".join([comment, header, types, first, comment, *rest]))
    assert read_labels(Labels(table, "Taxon"), ORIGIN) == ["x", "y", "z"] and not caplog.text


def test_an_id_may_begin_like_a_comment_or_a_total(save):
    table = save("#1\tx\n#2\ty\nTotal\ty\n")
    assert read_labels(table, Origin(["#1", "#2", "Total"])) == ["x", "y", "y"]
    assert read_table(save("id\tcluster\n#1\tx\nTotal\ty\n")).column() == {"#1": "x", "Total": "y"}


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me", "first"])
    sheet = workbook.create_sheet("samples")
    for row in [["My samples"], [], [None, "no.", "name", "group"], [None, 1, "a", "01"], [None, 2, 1001, 7]]:
        sheet.append(row)
    for row in [[None, 3, " ç ", "Müller's,\xa0x"], [None, 4, "d", 2.5], [None, 5, "e"], [None, "Total", None, 4]]:
        sheet.append(row)
    workbook.save(path := tmp_path / "labels.xlsx")
    assert read_labels(path, Origin(["a", "1001", "ç", "d", "e"])) == ["01", "7", "Müller's, x", "2.5", None]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DataError, match=r"labels\.xlsx: .*nor a workbook"):
        read_labels(path, ORIGIN)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("AB123400", "AB123400.1"),
        ("AB123400;size=3", "AB123400.1"),
        ("x", "x.fa"),
        ("my genome", "my genome.fasta.gz"),
        ("GCF_000005845.2", "GCF_000005845.2_ASM584v2_genomic"),
        ("GCF_000005845", "GCF_000005845.2_ASM584v2_genomic.fna.gz"),
        ("GCF_000005845.2_ASM584v2", "GCF_000005845.2_ASM584v2_genomic"),
    ],
)
def test_an_id_with_more_parts_on_one_side(save, first, second):
    for own, listed in [(first, second), (second, first)]:
        origin = Origin([own, "b"])
        for labels in (
            save(f"name,group\n{listed},p\nb,q\n"),
            save(f"{listed},p\nb,q\n", "bare"),
            {listed: "p", "b": "q"},
        ):
            assert read_labels(labels, origin) == ["p", "q"]


@pytest.mark.parametrize(
    ("ids", "listed", "expected"),
    [
        (["AB1.1"], ["AB1.2"], [None]),
        (["AB1.1", "AB1.2"], ["AB1"], [None, None]),
        (["AB1"], ["AB1.1", "AB1.2"], [None]),
        (["AB1"], ["AB1.1", "AB1"], ["AB1"]),
        (["AB1", "AB1.1"], ["AB1"], ["AB1", None]),
        (["GCA_000005845.2"], ["GCF_000005845.2"], [None]),
        (["1"], ["1.5"], [None]),
    ],
)
def test_ids_are_not_matched_by_guessing(save, ids, listed, expected):
    table = save("id,label\nb,q\n" + "".join(f"{name},{name}\n" for name in listed))
    assert read_labels(table, Origin(["b", *ids])) == ["q", *expected]


def test_two_spellings_of_the_ids_in_one_table(save):
    table = save("fasta,genbank,label\nx.fa,x.gbk,p\ny.fa,y.gbk,q\n")
    assert read_labels(table, Origin(["x", "y"])) == ["p", "q"]
    assert read_labels(save("name,type\nA.1,A\nB.1,B\n"), Origin(["A.1", "B.1"])) == ["A", "B"]


def test_versions_in_lineages_regions_and_references(save, genomes):
    versioned = {f"{name}.1": letters for name, letters in genomes.sequences.items()}
    table = save("".join(["id,label,genus\n", *(f"{i},{x},G\n" for i, x in genomes.labels.items())]))
    assert read_references(versioned, table, None, per_file=False).taxonomy.lineages[0][1] == "G"
    assert read_regions(save("id,region,start,end\nAB1,V1,1,9\n"), ["AB1.1"])[1].tolist() == [[[0, 9]]]
    rows = {"AB1.1": "ACGTACGTAC", "b": "ACGTACGTAC", "c": "ATGTACGTAC", "d": "ATGTACGTAC"}
    assert [change.mutation for change in strains(rows, 2, reference="AB1").mutations] == ["C2T"]


@given(st.lists(st.text("=+-@'a1.e\"\t,", min_size=1, max_size=4).map(str.strip).filter(bool), min_size=1))
@example(["=1+1", "'=1+1", "@SUM(A1)", "-2+3", "+A1", "'a", "'-1"])
def test_no_cell_runs_in_a_spreadsheet_and_each_comes_back(tmp_path_factory, texts):
    labels = {f"={number}": text for number, text in enumerate(texts)}
    write_table(path := tmp_path_factory.mktemp("table") / "x.tsv", ("sequence_id", "=label"), labels.items())
    for cell in (cell for row in read_tsv(path) for pair in row.items() for cell in pair):
        assert cell[0] not in "=+-@" or cell in ("+", "-") or float(cell) == float(cell)
    assert read_labels(Labels(path, "=label"), Origin(list(labels))) == texts


def test_ids_behind_an_apostrophe_are_scored_and_labelled(save, tmp_path):
    labels = {"=a": "+x", "-b": "+x", "@c": "=y", "+d": "=y"}
    write_table(written := tmp_path / "assignments.tsv", ("sequence_id", "cluster"), labels.items())
    typed = save("".join(f"{name},{label}\n" for name, label in labels.items()))
    assert read_labels(written, Origin(list(labels))) == list(labels.values())
    assert score(tmp_path, typed) == score(labels, written) == {"accuracy": 1, "ami": 1, "ari": 1}


def test_a_carriage_return_begins_no_row(tmp_path):
    write_table(tmp_path / "x.tsv", "ab", [["x\r=1+1", "y"]])
    assert read_tsv(tmp_path / "x.tsv") == [{"a": "x\n=1+1", "b": "y"}]


def test_numbers_and_lone_signs_stay_as_they_are(tmp_path):
    write_table(tmp_path / "x.tsv", "abcdef", [[-1, -0.5, "-3", "+1e-5", "+", "-"]])
    assert (tmp_path / "x.tsv").read_text().endswith("\n-1\t-0.5\t-3\t+1e-5\t+\t-\n")


def test_labels_from_headers_and_dictionaries():
    assert read_labels(Labels(labels_from="header"), ORIGIN) == ORIGIN.descriptions
    assert read_labels({"a": None, "b": 2, "ç": float("nan")}, ORIGIN) == [None, "2", None]


def test_numbers_as_ids_and_as_labels(save):
    assert read_labels(save(",id,label\n0,2,1\n1,0,2\n2,1,3\n"), Origin(["0", "1", "2"])) == ["2", "3", "1"]


def test_row_numbers_are_not_taken_for_numeric_ids(save):
    table = save('"","accession","label"\n"1","4","d"\n"2","9","x"\n"3","1","a"\n"4","2","b"\n')
    assert read_labels(table, Origin(["1", "2", "3", "4"])) == ["a", "b", None, "d"]


@pytest.mark.parametrize(
    "content",
    [
        "sample,label,plate\n1,a,2\n2,b,2\n3,c,3\n",
        ",label,age\n1,a,3\n2,b,3\n3,c,1\n",
        "no,sequence_id,label\n1,3,c\n2,2,b\n3,1,a\n",
        "id\tlabel\n7\t1\ta\n8\t2\tb\n9\t3\tc\nn = 3\n",
        "id\tlabel\n1\ta\tnote\n2\tb\tnote\n3\tc\tnote\n",
        '"Table 1" samples\nid,label\n1,a\n2,b\n3,c\n',
    ],
)
def test_the_id_column_among_other_numbers(save, content):
    assert read_labels(save(content), Origin(["1", "2", "3"])) == ["a", "b", "c"]


def test_a_table_may_leave_out_the_sizes_in_ids(save):
    assert read_labels(save("a\tp\nb;size=2\tq\n"), Origin(["a;size=9;", "b;size=2"])) == ["p", "q"]


def test_a_table_in_a_pipe_gives_labels_and_lineages(genomes):
    reader, writer = os.pipe()
    os.write(writer, "".join(["id,label,genus\n", *(f"{i},{x},G\n" for i, x in genomes.labels.items())]).encode())
    os.close(writer)
    assert read_references(genomes.sequences, f"/dev/fd/{reader}", None, per_file=False).taxonomy.ranks[1] == "genus"


def test_one_line_counts_missing_and_extra_rows(run, fasta, save, tmp_path):
    table = save("id,label\ngenome1,x\ngenome2,y\nstranger,z\n")
    status, _, err = run("cluster", fasta, "--clusters", 1, "--labels", table, "--out", tmp_path / "out")
    assert status == 0 and "34 sequences have no label, and 1 labels have no sequence" in err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\nx.1,p\n", "the table has 'x.1', the sequences 'a'"),
        ("id,genus,family\na,p,q\n", "label_column one of 'genus', 'family'"),
        ("id,label\na,p\na,q\n", "'a' has two rows that disagree"),
        ('id\tlabel\na\t"p\nb\tq\n', "quote in the row of 'a' is not closed"),
        ("id,note,label\na,wet, cold,p\nb,dry,q\n", "row of 'a' has 4 cells, and the header 3"),
        (gzip.compress(TABLE.encode(), mtime=0)[:12] + bytes(40), "input: the file is cut off or damaged"),
        (lzma.compress(TABLE.encode())[:30] + bytes(40), "input: the file is cut off or damaged"),
        ('id\tlabel\tx\ty\tz\na\t"p\nb\tq\n', "quote in the row of 'a' is not closed"),
        ("name,label,mate\na,p,b\nb,q,a\n", "both 'name' and 'mate' match the ids"),
        ("a\nb\n", "no row with an id and a label"),
        (b"PK\3\4\0\0\x90\x81", "not a text table"),
    ],
)
def test_table_refusals(save, content, message):
    with pytest.raises(DataError, match=message):
        read_labels(save(content), ORIGIN)


def test_the_separator_is_not_a_mark_inside_the_labels(save):
    assert read_labels(save("a,x;y\nb,x;z\n"), ORIGIN) == ["x;y", "x;z", None]
    assert read_labels(save("a;1,5\nb;2,5\n"), ORIGIN) == ["1,5", "2,5", None]


def test_a_named_label_column(save):
    assert read_labels(Labels(save("id,genus,family\na,p,q\n"), "Family"), ORIGIN) == ["q", None, None]


def test_score_takes_a_result_and_numbers_as_ids():
    result = Assignments(["0", "1", "2"], ["1", "1", "2"], np.ones(3), [""] * 3)
    labels = {0: "a", 1: "b", 2: "b"}
    assert score(result, labels)["accuracy"] == score({0: 1, 1: 1, 2: 2}, labels)["accuracy"] == 2 / 3


def test_standard_input_has_no_folder_to_label_it():
    with pytest.raises(DataError, match="no sequence has a label"):
        read_labels(Labels(labels_from="folder"), Origin(["a"], [""], [Path("-")]))
