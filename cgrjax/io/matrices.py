"""PHYLIP and NEXUS alignments.

Biopython refuses ordinary ones: PHYLIP with match dots or with wrapped rows and long names, and NEXUS with names such
as hCoV-19/x or with MrBayes's codon sets.
"""

import re
from collections.abc import Callable, Iterator

from cgrjax.errors import DataError

Rows = list[tuple[str, str]]
Splitter = Callable[[str], tuple[str, str]]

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
    for split in (_name_to_space, _name_of_ten):
        for rows in (_interleaved(lines, split, count), list(_sequential(lines, split, width))):
            if len(rows) == count and all(len(letters) == width for _, letters in rows):
                return rows
    raise ValueError(f"it does not hold the {count:,} rows of {width:,} columns that its first line gives")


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
    lines, width = [line.strip() for line in matrix[1].splitlines() if line.strip()], int(options["nchar"])
    count, (names, parts) = int(options.get("ntax", len(lines))), zip(*map(_name_of_nexus, lines), strict=True)
    if names[count:] == names[:-count]:  # each block, if there are several, repeats the names
        rows = [(name, "".join(parts[row::count])) for row, name in enumerate(names[:count])]
    else:
        rows = list(_sequential(lines, _name_of_nexus, width))
    if len(rows) != count or any(len(letters) != width for _, letters in rows):
        raise ValueError(f"it does not hold the {count:,} rows of {width:,} columns that its dimensions give")
    marks = str.maketrans({options.get("missing", "?")[0]: "?", options.get("gap", "-")[0]: "-", "-": "-"})
    if match := options.get("matchchar"):
        runs, first = re.compile(f"{re.escape(match)}+"), rows[0][1]
        rows = [(name, runs.sub(lambda run: first[run.start() : run.end()], letters)) for name, letters in rows]
    return [(name, letters.translate(marks)) for name, letters in rows]


def _name_of_nexus(line: str) -> tuple[str, str]:
    quoted = re.match(_QUOTED, line)
    name = quoted[0] if quoted else line.split()[0]
    return "_".join(name[1:-1].replace("''", "'").split()) if quoted else name, _joined(line[len(name) :])


def _name_to_space(line: str) -> tuple[str, str]:
    name, *parts = line.split()
    return name, "".join(parts)


def _name_of_ten(line: str) -> tuple[str, str]:
    return "_".join(line[:10].split()), _joined(line[10:])


def _joined(*lines: str) -> str:
    letters = "".join("".join(lines).split())
    return re.sub(r"[{(][A-Za-z,]+[})]", "N", letters) if "{" in letters or "(" in letters else letters


def _interleaved(lines: list[str], split: Splitter, count: int) -> Rows:
    firsts = enumerate(map(split, lines[:count]))
    return [(name, _joined(letters, *lines[row + count :: count])) for row, (name, letters) in firsts]


def _sequential(lines: list[str], split: Splitter, width: int) -> Iterator[tuple[str, str]]:
    rest = iter(lines)
    for name, letters in map(split, rest):
        while len(letters) < width and (line := next(rest, "")):
            letters += _joined(line)
        yield name, letters
