"""PHYLIP alignments. Biopython refuses match dots and wrapped rows with long names, and misses a cut-off file."""

from collections.abc import Callable, Iterator

Rows = list[tuple[str, str]]
Splitter = Callable[[str], tuple[str, str]]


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


def _name_to_space(line: str) -> tuple[str, str]:
    name, *parts = line.split()
    return name, "".join(parts)


def _name_of_ten(line: str) -> tuple[str, str]:
    return "_".join(line[:10].split()), _joined(line[10:])


def _joined(*lines: str) -> str:
    return "".join("".join(lines).split())


def _interleaved(lines: list[str], split: Splitter, count: int) -> Rows:
    firsts = enumerate(map(split, lines[:count]))
    return [(name, _joined(letters, *lines[row + count :: count])) for row, (name, letters) in firsts]


def _sequential(lines: list[str], split: Splitter, width: int) -> Iterator[tuple[str, str]]:
    rest = iter(lines)
    for name, letters in map(split, rest):
        while len(letters) < width and (line := next(rest, "")):
            letters += _joined(line)
        yield name, letters
