"""Reading alignments, and the kernels on their bit planes."""

import gzip
import io
import textwrap
from itertools import pairwise

import numpy as np
import pytest
from Bio import AlignIO
from conftest import fasta_text
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cgrjax
from cgrjax.io.matrices import parse_phylip
from cgrjax.jobs.strains.alignment import compare_pairs, decode_row

ROWS = {"ref.1": "ACGTACGTAC-T", "b": "ACATACGTAN-T", "c": "ACGTACGTAC-T"}
DOTTED = {"ref.1": "ACGTACGTAC-T", "b": "..A......N-.", "c": "............"}


def letters(inputs):
    alignment = cgrjax.read_alignment(inputs)
    codes = alignment.codes(np.arange(len(alignment)), np.arange(alignment.width))
    return dict(zip(alignment.ids, map(decode_row, codes), strict=True))


def in_file(tmp_path, text):
    (tmp_path / "rows.txt").write_bytes(text.encode())
    return tmp_path / "rows.txt"


def as_lines(rows):
    return "".join(f"{name}  {row}\n" for name, row in rows.items())


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("form", ["fasta", "clustal", "stockholm", "phylip-relaxed", "phylip-sequential", "nexus"])
def test_every_format_as_biopython_writes_it(tmp_path, form, windows):
    rows = {name: row * 100 for name, row in ROWS.items()}
    alignment = AlignIO.read(io.StringIO(fasta_text(rows)), "fasta")
    for record in alignment:
        record.annotations["molecule_type"] = "DNA"
    text = format(alignment, form)
    assert letters(in_file(tmp_path, "\ufeff" + text.replace("\n", "\r\n") if windows else text)) == rows


@pytest.mark.parametrize(
    "text",
    [
        fasta_text(DOTTED),
        "3 12\n" + as_lines(DOTTED),
        "CLUSTAL W\n\n" + "".join(f"{name:10}{row}\n" for name, row in DOTTED.items()),
        "#NEXUS\nbegin data;\ndimensions ntax=3 nchar=12;\nformat datatype=dna gap=- matchchar=.;\n"
        f"matrix\n{as_lines(DOTTED)};\nend;\n",
        " 3 12 I\n" + as_lines(ROWS),
        "3 12\n" + "".join(f"{name}\n{row[:7]}\n{row[7:]}\n" for name, row in ROWS.items()),
        "3 12\n" + "".join(f"{name} {row[:7]}\n{row[7:]}\n" for name, row in ROWS.items()),
        fasta_text({name: row.lower().replace("t", "u").replace("n", "r") for name, row in ROWS.items()}),
        fasta_text({name: row.replace("-", ".") for name, row in ROWS.items()}),
    ],
)
def test_other_spellings(tmp_path, text):
    assert letters(in_file(tmp_path, text)) == ROWS


def test_strict_phylip_names_touch_their_rows(tmp_path):
    path = in_file(tmp_path, "2 4\nSalmo gairACGT\nH. SapiensAC-T\n")
    assert letters(path) == {"Salmo_gair": "ACGT", "H._Sapiens": "AC-T"}


@given(
    st.integers(2, 9),
    st.integers(1, 700),
    st.sampled_from(["AB12340{}.1", "Salmo_gai{}", "s{}", "a_name_of_many_letters{}"]),
    st.sampled_from([50, 60]),
    st.booleans(),
    st.sampled_from(["", " "]),
)
@example(3, 197, "AB12340{}.1", 60, False, " ")
@example(3, 170, "AB12340{}.1", 60, False, " ")  # every line is full, so only the names' characters tell
@example(3, 170, "AB12340{}.1", 60, True, " ")
@settings(max_examples=200)
def test_wrapped_phylip_in_either_dialect(count, width, name, wrap, interleaved, indent):
    rng = np.random.default_rng(width)
    rows = {name.format(row): "".join(rng.choice(list("ACGT"), width)) for row in range(count)}
    lines = []
    for row, (name, row_letters) in enumerate(rows.items()):
        cuts = [0, *range(wrap - 10 * (width % 10 == 0), width, wrap), width]
        for block, (start, end) in enumerate(pairwise(cuts)):
            groups = " ".join(textwrap.wrap(row_letters[start:end], 10))
            lines.append(((block, row) if interleaved else (row, block), f"{indent if block else name + '  '}{groups}"))
    assert dict(parse_phylip("\n".join([f" {count} {width}", *(line for _, line in sorted(lines))]))) == rows


def test_phylip_that_reads_both_ways_is_refused():
    with pytest.raises(cgrjax.DataError, match="sequential or interleaved"):
        parse_phylip("2 12\nACGT ACGT\nTTTT ACGT\nGGGG ACGT\nCCCC ACGT\n")


BLOCKS = "ref.1  ACGTAC\nb      ACATAC\nc      ACGTAC\n       ** ***\n\nref.1  GTAC-T\nb      GTAN-T\nc      GTAC-T\n"


@pytest.mark.parametrize(
    "text",
    [
        "MSAPROBS version 0.9.7 multiple sequence alignment\n\n" + BLOCKS,
        "CLUSTAL format alignment by MAFFT FFT-NS-2 (v7.505)\n\n\n" + BLOCKS + "       ***\n",
        "CLUSTAL O(1.2.4) multiple sequence alignment\n\n"
        + BLOCKS.replace("AC\n", "AC\t6\n").replace("T\n", "T\t11\n"),
        "CLUSTAL FORMAT for T-COFFEE Version_13, Nseq=3, Len=12\n\n" + BLOCKS.replace("** ***", ""),
        "Kalign (2.0) alignment in ClustalW format\n\n" + BLOCKS.replace("b      ", "b "),
        "Biopython 1.85 multiple sequence alignment\n" + BLOCKS.replace("\n\n", "\n").rstrip(),
    ],
)
def test_clustal_as_aligners_write_it(tmp_path, text):
    assert letters(in_file(tmp_path, text)) == ROWS


@pytest.mark.parametrize("title", ["CLUSTAL W", "CLUSTAL X (1.81)", "MUSCLE (3.8) multiple sequence alignment"])
def test_clustal_files_that_were_joined(tmp_path, title):
    text = f"CLUSTAL W\n\na  ACG\nb  ACT\n{title}\n\nMUSCLE  TTG\nliver   TTA\n"
    assert letters(in_file(tmp_path, text)) == {"a": "ACG", "b": "ACT", "MUSCLE": "TTG", "liver": "TTA"}


def test_the_columns_of_a_clustal_file_are_counted_aloud(tmp_path, caplog):
    caplog.set_level("INFO", "cgrjax")
    cgrjax.read_sequences(in_file(tmp_path, "CLUSTAL W\n\n" + BLOCKS.split("\n\n")[0]))
    assert "3 rows and 6 columns" in caplog.text


def test_dots_are_gaps_where_rows_spell_their_matches():
    rows = {"a": "ACGTAC", "lost": "......", "b": "AC..AT"}
    assert letters(rows) == {"a": "ACGTAC", "lost": "------", "b": "AC--AT"}


def test_match_dots_reach_the_commands_for_unaligned_input():
    assert [len(codes) for codes in cgrjax.read_sequences(DOTTED).codes] == [11, 11, 11]


def test_several_files_and_empty_records(tmp_path):
    (tmp_path / "1.fa.gz").write_bytes(gzip.compress(b">none\n>a\nACGT\n"))
    (tmp_path / "2.fa").write_text(">nil\n\n>b\nAC\nGA\n>last\n")
    assert letters(tmp_path) == {"none": "----", "a": "ACGT", "nil": "----", "b": "ACGA", "last": "----"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\n>b\nACG\n", r"record 'b' has 3 columns, but the rows before it have 4"),
        (">a\nMKLVEEPQ\n>b\nMKLVEEPQ\n", "protein"),
        (">a\nACGT\n>a\nACGT\n", "repeats an id"),
        (">a\n>b\n", "empty"),
        ("2 12\na ACGTACGTAC\nb ACGTACGTAC\n", "cut off"),
        ("CLUSTAL\n\n" + BLOCKS[:-3], "in block 2, the rows 'ref.1' and 'c' differ in length"),
        ("CLUSTAL\n\n" + BLOCKS[:-14], "block 2 does not have the rows of the first, from 'c' on"),
        ("CLUSTAL\n\n" + BLOCKS + "d  GTAC-T\n", "block 2 does not have the rows of the first, from 'd' on"),
        ("CLUSTAL\n\n" + BLOCKS.replace("c ", "b "), "repeats an id, in records 2 and 3"),
        ("CLUSTAL\n\n", "holds no sequence"),
        ("# STOCKHOLM 1.0\na ACGU\nb ACGA\n", "cut off"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(cgrjax.DataError, match=rf"rows\.txt.*{message}"):
        cgrjax.read_alignment(in_file(tmp_path, text))


@given(st.integers(0, 99), st.sampled_from([1, 5, 300]), st.sampled_from([1, 63, 64, 130, 1000]))
def test_kernels_agree_with_plain_codes(seed, n, width):
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=(n, width), dtype=np.uint8)
    codes[:, 0] = 3  # more of one code than a byte can count
    alignment = cgrjax.read_alignment({str(row): decode_row(codes[row]) for row in range(n)})
    rows, columns = rng.permutation(n), rng.integers(width, size=7)
    np.testing.assert_array_equal(alignment.codes(rows, columns), codes[rows][:, columns])
    np.testing.assert_array_equal(alignment.count(rows), [(codes == code).sum(axis=0) for code in range(6)])
    some = codes[:9]
    both = (some < 4) & (some[:, None] < 4)
    expected = [(both & (some != some[:, None])).sum(axis=2), both.sum(axis=2)]
    np.testing.assert_array_equal(compare_pairs(alignment.planes[:9]), expected)
