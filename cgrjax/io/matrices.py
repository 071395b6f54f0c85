"""PHYLIP, NEXUS and Clustal alignments.

Biopython refuses ordinary ones: PHYLIP with match dots or with wrapped rows and long names, NEXUS with names such
as hCoV-19/x or with MrBayes's codon sets, and Clustal whose trailing spaces an editor took off.
"""

import re
from collections.abc import Callable
from itertools import groupby, zip_longest

from cgrjax.errors import DataError
from cgrjax.runtime import log

Rows = list[tuple[str, str]]
Wrapped = list[tuple[str, list[str]]]
"""Each row's name, and its letters on each of its lines."""
Splitter = Callable[[str], tuple[str, str]]

_CLUSTAL_TITLE = re.compile(r"^(?:CLUSTAL|.* alignment\b).*", re.M)
_QUOTED = r"""(?:'(?:[^'\n]|'')*'|"[^"\n]*")"""
_NEXUS_COMMENT = re.compile(rf"((?<!\w){_QUOTED})|\[(?:[^\[\]]|\[[^\[\]]*\])*+\]")
_NEXUS_MATRIX = re.compile(rf"\bdimensions\b[^;]*\bnchar\b.*?;\s*matrix\b((?:{_QUOTED}|[^;])*+);", re.I | re.S)


def parse_phylip(text: str) -> Rows:
    """(name, letters) of each row. A file does not name its dialect, so the one that fits its header is taken.

    >>> parse_phylip("2 6\\na  ACG\\nb  ..T\\n\\nTTT\\n...")
    [('a', 'ACGTTT'), ('b', '..T...')]
    """
    header, *lines = [line.strip() for line in text.splitlines() if line.strip()]
    count, width = map(int, header.split()[:2])
    readings: list[Wrapped] = []
    for split in (_name_to_space, _name_of_ten):
        for rows in (_interleaved(lines, split, count), _sequential(lines, split, width)):
            fits = len(rows) == count and all(sum(map(len, parts)) == width for _, parts in rows)
            if fits and rows not in readings:
                readings.append(rows)
    if not readings:
        raise ValueError(f"it does not hold the {count:,} rows of {width:,} columns that its first line gives")
    if len(readings) > 1:
        readings.sort(key=_oddness)
        if _oddness(readings[0]) == _oddness(readings[1]):
            raise DataError("cannot tell whether this PHYLIP file is sequential or interleaved; save it as FASTA")
    return _unwrap(readings[0])


def _oddness(rows: Wrapped) -> tuple[bool, int]:
    """Both dialects may fit, as a name of ten characters is as long as a group of ten bases.

    The wrong one wraps its rows unlike each other, or has the characters of names among its letters.
    """
    wrappings = {tuple(map(len, parts)) for _, parts in rows}
    alphabet = {letter for _, parts in rows for letter in set("".join(parts))}
    return len(wrappings) > 1, len(alphabet)


def parse_clustal(text: str) -> Rows:
    """(name, letters) of each row, in each of the alignments that the file holds.

    >>> parse_clustal("CLUSTAL W\\n\\na  ACG 3\\nb  A-G 2\\n   * *\\n\\na  T 4\\nb  T 3\\n")
    [('a', 'ACGT'), ('b', 'A-GT')]
    """
    _, _, body = text.partition("\n")
    return [row for alignment in _CLUSTAL_TITLE.split(body) for row in _join_clustal_blocks(alignment)]


def _join_clustal_blocks(text: str) -> Rows:
    # Empty lines and the marks of conserved columns stand between the blocks.
    runs = groupby(text.split("\n"), lambda line: bool(line.strip(" \t*:.\x1a")))
    blocks = [list(map(_name_of_clustal, lines)) for has_rows, lines in runs if has_rows]
    if not blocks:
        return []
    names = [name for name, _ in blocks[0]]
    for number, block in enumerate(blocks, 1):
        for expected, (name, letters) in zip_longest(names, block, fillvalue=("", "")):
            if name != expected:
                raise ValueError(f"block {number:,} does not have the rows of the first, from {name or expected!r} on")
            if len(letters) != len(block[0][1]):
                raise ValueError(f"in block {number:,}, the rows {names[0]!r} and {name!r} differ in length")
    rows = [(name, "".join(block[row][1] for block in blocks)) for row, name in enumerate(names)]
    # The format does not state its size, so only the user can tell that whole blocks are missing.
    log.info(f"Read a Clustal alignment of {len(rows):,} rows and {len(rows[0][1]):,} columns.")
    return rows


def parse_nexus(text: str) -> Rows:
    """(name, letters) of each row of the matrix. A choice of bases, such as {AG}, becomes N.

    >>> parse_nexus("#NEXUS begin data; dimensions ntax=2 nchar=3; matrix\\n'a 1' A{AG}[note]T\\nb/2 ACT;")
    [('a_1', 'ANT'), ('b/2', 'ACT')]
    """
    text = _NEXUS_COMMENT.sub(lambda found: found[1] or "", text)
    if not (matrix := _NEXUS_MATRIX.search(text)):
        raise ValueError("it holds no whole matrix of sequences")
    if _NEXUS_MATRIX.search(text, matrix.end()):
        raise DataError("the file holds several matrices; save each in a file of its own")
    pairs = re.findall(r"(\w+)\s*=\s*[\"']?([^\s;\"']+)", text[: matrix.start(1)])
    options = {name.lower(): value for name, value in pairs}
    lines = [line.strip() for line in matrix[1].splitlines() if line.strip()]
    width = int(options["nchar"])
    count = int(options.get("ntax", len(lines)))
    (names, parts) = zip(*map(_name_of_nexus, lines), strict=True)
    if names[count:] == names[:-count]:  # each block, if there are several, repeats the names
        rows = [(name, "".join(parts[row::count])) for row, name in enumerate(names[:count])]
    else:
        rows = _unwrap(_sequential(lines, _name_of_nexus, width))
    if len(rows) != count or any(len(letters) != width for _, letters in rows):
        raise ValueError(f"it does not hold the {count:,} rows of {width:,} columns that its dimensions give")
    marks = str.maketrans({options.get("missing", "?")[0]: "?", options.get("gap", "-")[0]: "-", "-": "-"})
    if match := options.get("matchchar"):
        runs = re.compile(f"{re.escape(match)}+")
        first = rows[0][1]
        rows = [(name, runs.sub(lambda run: first[run.start() : run.end()], letters)) for name, letters in rows]
    return [(name, letters.translate(marks)) for name, letters in rows]


def _name_of_clustal(line: str) -> tuple[str, str]:
    """The line may end in a count of the row's letters."""
    name, *parts = line.split()
    return name, "".join(part for part in parts if not part.isdecimal())


def _name_of_nexus(line: str) -> tuple[str, str]:
    quoted = re.match(_QUOTED, line)
    name = quoted[0] if quoted else line.split()[0]
    return "_".join(name[1:-1].replace("''", "'").split()) if quoted else name, _joined(line[len(name) :])


def _name_to_space(line: str) -> tuple[str, str]:
    name = line.split()[0]
    return name, _joined(line[len(name) :])


def _name_of_ten(line: str) -> tuple[str, str]:
    return "_".join(line[:10].split()), _joined(line[10:])


def _joined(line: str) -> str:
    letters = "".join(line.split())
    return re.sub(r"[{(][A-Za-z,]+[})]", "N", letters) if "{" in letters or "(" in letters else letters


def _interleaved(lines: list[str], split: Splitter, count: int) -> Wrapped:
    firsts = enumerate(map(split, lines[:count]))
    return [(name, [letters, *map(_joined, lines[row + count :: count])]) for row, (name, letters) in firsts]


def _sequential(lines: list[str], split: Splitter, width: int) -> Wrapped:
    rows = []
    rest = iter(lines)
    for name, letters in map(split, rest):
        parts = [letters]
        missing = width - len(letters)
        while missing > 0 and (line := next(rest, "")):
            parts.append(_joined(line))
            missing -= len(parts[-1])
        rows.append((name, parts))
    return rows


def _unwrap(rows: Wrapped) -> Rows:
    return [(name, "".join(parts)) for name, parts in rows]
