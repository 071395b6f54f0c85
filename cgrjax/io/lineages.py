"""Lineages as the reference databases write them, in a header, a table's cell or a column for each rank."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Lineage = tuple[str, ...]
"""A name for each rank from the highest down, and "" where a rank has none. A taxon is known by its whole path."""

RANKS = (
    "domain", "superkingdom", "kingdom", "division", "phylum", "subphylum", "class", "subclass", "order", "suborder",
    "superfamily", "family", "subfamily", "tribe", "genus", "subgenus", "species", "strain",
)  # fmt: skip
PREFIXES = {
    "d": "domain", "sk": "superkingdom", "k": "kingdom", "p": "phylum", "c": "class", "o": "order", "f": "family",
    "g": "genus", "s": "species", "t": "strain",
}  # fmt: skip
DOMAINS = ("Bacteria", "Archaea", "Eukaryota", "Eukarya", "Viruses")
KINGDOMS = ("Fungi", "Animalia", "Metazoa", "Plantae", "Viridiplantae")
MAIN_RANKS = ("phylum", "class", "order", "family", "genus")
"""Below the domain or kingdom, where a lineage does not mark its ranks."""

_NO_NAME = re.compile(
    r"(uncultured|unidentified|unclassified|unassigned|unknown|incertae[ _]sedis)(?![a-z]).*"
    r"|(na|n/a|none|-|__)([ _].*)?|(.*[ _])?(metagenome|unclassified)([ _].*)?"
    r"|(.*[ _])?spp?\.?"  # Bacillus sp. says no more than the genus does
    r"|.*_(phy|cls|ord|fam|gen)_incertae_sedis",
    re.IGNORECASE,
)
_PREFIX = f"(?:{'|'.join(PREFIXES)})"
_MARKED_NAME = re.compile(rf"({_PREFIX})(?:__|:)(.*)")
_BETWEEN_MARKED_NAMES = re.compile(rf"\s*[;,|]\s*(?={_PREFIX}(?:__|:))|;")
_DECORATION = re.compile(r'^D_\d+__|"|\([\d.]+\)$')
"""The depth in SILVA's files for QIIME, RDP's quotes, and the support that a classifier has appended."""
_EPITHET = re.compile(r"[a-z][\w-]*( (subsp|ssp|var|f)\.? .*)?")
_DESCRIPTION = re.compile(r"[a-z]+[ _](?!(subsp|ssp|var|f|pv|bv|serovar|str)[ ._])[a-z]{2,}([ _].*)?")
"""Such as "human gut" or "marine_bacterium", where a species belongs."""
_ORGANISM = re.compile(r"[a-z]|\S+[ _][a-z]|Candidatus \S+ [a-z]")
_MINOR_RANK = re.compile(r"\w+(ineae|oideae|inae)")

_SINTAX = re.compile(r"(?:^|[; ])tax=([^;]*)")
_MARKED_IN_HEADER = re.compile(rf"(?:^|[\s|;])({_PREFIX}__[^|\t]*?)(?: \[\w+=.*|[|\t].*)?$")
_BOLD = re.compile(r"[^|\s]+\|([^|]*)\|(?:CO\w+(?:-\w+)?|ITS\d?|rbcLa?|matK|CYTB|\d\dS(?:-\w+)?)(?:\|.*)?")
_WITHOUT_ID = re.compile(rf"(?:{'|'.join(('Root', *DOMAINS, *KINGDOMS))}|[dk]__\w+);[^=]*|[A-Za-z]+;(?:[^;=]*;){{2,}}")


class Lineages(NamedTuple):
    """What the labels of n sequences say. Plain labels are lineages of one rank."""

    ranks: tuple[str, ...]
    """From the highest down."""
    paths: list[Lineage | None]
    """[n]; None for a sequence with no name at any rank."""

    def labels(self) -> list[str | None]:
        """The lowest name of each sequence. Namesakes are told apart by the highest taxon in which they differ.

        >>> Lineages(("family", "genus"), [("Sulidae", "Morus"), ("Moraceae", "Morus"), ("Moraceae", "")]).labels()
        ['Morus (Sulidae)', 'Morus (Moraceae)', 'Moraceae']
        """
        namesakes = defaultdict(list)
        for path in set(filter(None, self.paths)):
            namesakes[lowest_name(path)].append(path)
        labels: dict[Lineage | None, str] = {}
        for name, paths in namesakes.items():
            labels |= _tell_apart(name, paths) if len(paths) > 1 else {paths[0]: name}
        return [labels.get(path) for path in self.paths]


def lowest_name(path: Sequence[str]) -> str:
    return next(filter(None, reversed(path)), "")


def write_lineage(ranks: Sequence[str], names: Sequence[str]) -> str:
    """As QIIME 2 writes it. The names may stop short, and have prefixes only if every rank has one.

    >>> write_lineage(("domain", "Phylum", "genus", "species"), ("Bacteria", "", "Bacillus"))
    'd__Bacteria; p__; g__Bacillus'
    """
    prefixes = {rank: f"{prefix}__" for prefix, rank in PREFIXES.items()}
    marks = [prefixes.get(rank.casefold(), "") for rank in ranks]
    marks = marks if all(marks) else [""] * len(ranks)
    return "; ".join(mark + name.replace(";", ",") or "__" for mark, name in zip(marks, names, strict=False))


def _tell_apart(name: str, paths: list[Lineage]) -> dict[Lineage | None, str]:
    differing = [names for names in zip(*paths, strict=True) if len(set(names)) > 1]
    marks = next(([names] for names in differing if len(set(names)) == len(paths)), differing)
    return {
        path: f"{name} ({'; '.join(own or 'unnamed' for own in names)})"
        for path, *names in zip(paths, *marks, strict=True)
    }


def is_lineage_without_id(header: str) -> bool:
    """As in DADA2's reference files, whose headers therefore repeat."""
    return bool(_WITHOUT_ID.fullmatch(header))


def label_in_header(name: str, description: str) -> str:
    """The part of a header that holds its lineage; or else all that follows the id.

    >>> label_in_header("X1;tax=d:Bacteria,p:Bacillota;size=2", ""), label_in_header("B1-10|Homo", "sapiens|COI-5P")
    ('d:Bacteria,p:Bacillota', 'g__Homo;s__Homo sapiens')
    """
    header = f"{name} {description}".strip()
    if found := _SINTAX.search(header) or _MARKED_IN_HEADER.search(header):
        return found[1]
    if found := _BOLD.fullmatch(header):
        genus, _, epithet = found[1].replace("_", " ").partition(" ")
        return f"g__{genus};s__{found[1] if epithet else ''}"
    last_field = description.rpartition("\t")[2]
    return last_field if ";" in last_field else description


def are_lineages(texts: Iterable[str]) -> bool:
    """Whether most of these are. One semicolon in a plain label does not make it one."""
    votes = Counter(map(_is_lineage, set(filter(None, texts))))
    return votes[True] > 0 and votes[True] >= votes[False]


def _is_lineage(text: str) -> bool:
    if _MARKED_NAME.match(text):
        return "__" in text or "," in text
    top, *others = text.split(";")
    return len(others) > 1 or (len(others) == 1 and top in ("Root", *DOMAINS, *KINGDOMS))


def parse_lineages(texts: Sequence[str]) -> Lineages:
    """From one text for each sequence, which is empty where it has no label.

    >>> parse_lineages(["k__Fungi; g__Mucor; s__", "k__Fungi; g__Mucor; s__mucedo", "k__Fungi; g__unidentified"])
    ... # doctest: +NORMALIZE_WHITESPACE
    Lineages(ranks=('kingdom', 'genus', 'species'),
             paths=[('Fungi', 'Mucor', ''), ('Fungi', 'Mucor', 'Mucor mucedo'), ('Fungi', '', '')])
    """
    distinct = set(texts)
    named = {text: names for text in distinct if (names := _marked_ranks(text))}
    ranks = [rank for rank in RANKS if any(rank in names for names in named.values())]
    unmarked = {text: _split(text) for text in distinct - named.keys()}
    unmarked = {text: names for text, names in unmarked.items() if any(map(_as_name, names))}
    if unmarked:
        by_place, placed = _ranks_by_place(unmarked)
        ranks = sorted({*ranks, *by_place}, key=[*RANKS, *by_place].index)
        named |= placed
    rows = {text: tuple(named.get(text, {}).get(rank, "") for rank in ranks) for text in distinct}
    return from_names(ranks, [rows[text] for text in texts])


def _marked_ranks(text: str) -> dict[str, str]:
    """{rank: name}, where the text says which rank each name has."""
    if text.startswith("Lineage="):  # RDP's releases follow each name with its rank
        parts = _split(text.removeprefix("Lineage="), root=True)
        return {rank: name for name, rank in zip(parts[::2], parts[1::2], strict=False) if rank in PREFIXES.values()}
    parts = _BETWEEN_MARKED_NAMES.split(text)
    return {PREFIXES[found[1]]: _undecorated(found[2]) for found in map(_MARKED_NAME.fullmatch, parts) if found}


def _split(text: str, *, root: bool = False) -> list[str]:
    names = list(map(_undecorated, text.rstrip("; ").split(";")))
    return names if root or names[0].casefold() != "root" else names[1:]


def _undecorated(name: str) -> str:
    return _DECORATION.sub("", name.strip()).strip()


def _ranks_by_place(lineages: dict[str, list[str]]) -> tuple[list[str], dict[str, dict[str, str]]]:
    """The ranks of lineages that do not mark them, and {text: {rank: name}}.

    Those that begin with a domain or kingdom get the seven usual ranks. Others, and a database with more ranks in
    all its lineages, get numbered levels.
    """
    tops = {names[0] for names in lineages.values()}
    main = {text: _without_minor_ranks(names) for text, names in lineages.items()}
    usual = ["domain" if tops.intersection(DOMAINS) else "kingdom", *MAIN_RANKS, "species"]
    depths = set(map(len, main.values()))
    if tops.isdisjoint(DOMAINS + KINGDOMS) or (len(depths) == 1 and min(depths) > len(usual)):
        levels = [f"level {number + 1}" for number in range(max(map(len, lineages.values())))]
        return levels, {text: dict(zip(levels, names, strict=False)) for text, names in lineages.items()}
    has_species = max(depths) >= len(usual)
    placed = {}
    for text, names in main.items():
        # SILVA ends in the organism's name at any depth. A lineage that is cut short ends in a semicolon.
        ends_in_organism = has_species and len(names) > 1 and not text.endswith(";") and _ORGANISM.match(names[-1])
        species = names.pop() if len(names) == len(usual) or ends_in_organism else ""
        if len(names) >= len(usual):
            names[3:-3] = []
        placed[text] = dict(zip(usual, names, strict=False)) | {"species": species}
    return usual, placed


def _without_minor_ranks(names: list[str]) -> list[str]:
    """RDP gives a subclass or suborder only where there is one. Their endings show which names these are."""
    followers = [*names[1:], ""]
    return [
        name
        for name, follower in zip(names, followers, strict=True)
        if not (name.endswith("idae") and follower.endswith("ales"))
        and not (_MINOR_RANK.fullmatch(name) and follower.endswith("aceae"))
    ]


def from_names(ranks: Sequence[str], rows: Sequence[Lineage]) -> Lineages:
    """From each sequence's names as they are written. Placeholders go, as does a rank that then has no name at all."""
    folded = [rank.casefold() for rank in ranks]
    names = {text: _as_name(text) for text in set().union(*rows)}
    paths = {row: _with_binomial(folded, [names[text] for text in row]) for row in set(rows)}
    filled = _fill_gaps(set(paths.values()))
    kept = [place for place in range(len(ranks)) if any(path[place] for path in filled)]
    final = {row: tuple(filled[path][place] for place in kept) if any(path) else None for row, path in paths.items()}
    return Lineages(tuple(ranks[place] for place in kept), [final[row] for row in rows])


def _as_name(text: str) -> str:
    return "" if _NO_NAME.fullmatch(text) else text


def _with_binomial(ranks: list[str], names: list[str]) -> Lineage:
    """A bare epithet is joined to its genus, and without one it names nothing."""
    if "species" in ranks and "genus" in ranks:
        genus = names[ranks.index("genus")]
        place = ranks.index("species")
        if genus and names[place].startswith(genus):
            return tuple(names)
        if _DESCRIPTION.fullmatch(names[place]):
            names[place] = ""
        elif _EPITHET.fullmatch(names[place]):
            names[place] = f"{genus} {names[place]}" if genus else ""
    return tuple(names)


def _fill_gaps(paths: set[Lineage]) -> dict[Lineage, Lineage]:
    """Paths to one name are one taxon if they differ only in the ranks that some leave out."""
    namesakes = defaultdict(list)
    for path in paths:
        depth = max((place for place, name in enumerate(path) if name), default=0)
        namesakes[depth, lowest_name(path)].append(path)
    filled = {path: path for path in paths}
    for group in namesakes.values():
        choices = [set(names) - {""} for names in zip(*group, strict=True)] if len(group) > 1 else []
        if choices and max(map(len, choices)) == 1:
            filled |= dict.fromkeys(group, tuple("".join(names) for names in choices))
    return filled
