"""Which sequence a table's id stands for, where one side has a version, a file suffix, an assembly name or a size."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from cgrjax.io.files import without_suffixes
from cgrjax.runtime import log
from cgrjax.sequences import without_size

_ASSEMBLY = re.compile(r"(GC[AF]_\d+(?:\.\d+)?)(_.+)")


class Parts(NamedTuple):
    """Of an id. Those that it lacks are empty."""

    base: str
    version: str
    assembly: str
    suffixes: str

    def agrees(self, other: "Parts") -> bool:
        return all(own == others or not own or not others for own, others in zip(self, other, strict=True))


def split_id(name: str) -> Parts:
    """
    >>> split_id("GCF_000005845.2_ASM584v2_genomic.fna.gz")
    Parts(base='GCF_000005845', version='2', assembly='_ASM584v2', suffixes='.fna.gz')
    >>> split_id("AB123400.1;size=7")[:2], split_id("1.5")[:2]
    (('AB123400', '1'), ('1.5', ''))
    """
    name = without_size(name)
    if "." not in name and not name.startswith("GC"):  # most cells of a table; this saves seconds on a million rows
        return Parts(name, "", "", "")
    stem = without_suffixes(name)
    suffixes = name[len(stem) :]
    assembly = ""
    if found := _ASSEMBLY.fullmatch(stem):
        stem = found[1]
        assembly = found[2].removesuffix("_genomic")
    base, _, version = stem.rpartition(".")
    if version.isdecimal() and any(map(str.isalpha, base)):
        return Parts(base, version, assembly, suffixes)
    return Parts(stem, "", assembly, suffixes)


class SequenceIds:
    """`name in ids` says whether a name stands for exactly one of the sequences."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._sorted = sorted(ids)
        self.exact = set(self._sorted)

    def __contains__(self, name: object) -> bool:
        return self.find(str(name)) is not None

    def find(self, name: str) -> str | None:
        """The id that is spelled so, or else the only one that agrees with the name in the parts that both have."""
        if name in self.exact:
            return name
        parts = split_id(name)
        if not self._any_begins_with(parts.base.partition(";")[0]):
            return None
        versions = self._by_base.get(parts.base, {})
        groups = [versions.get(parts.version, []), versions.get("", [])] if parts.version else versions.values()
        similar = list(islice((own for group in groups for own in group if parts.agrees(split_id(own))), 2))
        return similar[0] if len(similar) == 1 else None

    def respell(self, names: Sequence[str]) -> list[str]:
        """A column of ids in the sequences' spelling. Where several names stand for one sequence, all stay as they are.

        >>> SequenceIds(["a.1", "b", "c"]).respell(["a", "b.1", "b.2", "c.fa", "d"])
        ['a.1', 'b.1', 'b.2', 'c', 'd']
        """
        distinct = set(names)
        found = {name: own for name in distinct - self.exact if (own := self.find(name)) and own not in distinct}
        claims = Counter(found.values())
        spellings = {name: own for name, own in found.items() if claims[own] == 1}
        return list(map(spellings.get, names, names))

    def _any_begins_with(self, start: str) -> bool:
        """This rules out headings and labels, so a table whose ids all match exactly never pays for `_by_base`."""
        place = bisect_left(self._sorted, start)
        return bool(start) and place < len(self._sorted) and self._sorted[place].startswith(start)

    @cached_property
    def _by_base(self) -> dict[str, dict[str, list[str]]]:
        """{base: {version: ids}}. Millions of reads may share a base, as SRR1.1, SRR1.2 and so on do."""
        groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for name in self.exact:
            parts = split_id(name)
            groups[parts.base].setdefault(parts.version, []).append(name)
        return groups


def report_respelled(names: Iterable[str], ids: Iterable[str]) -> None:
    """Say in one line what `respell` changed."""
    if changed := [(name, own) for name, own in zip(names, ids, strict=True) if name != own]:
        name, own = changed[0]
        log.info(f"Matched {len(changed):,} ids that are spelled in two ways, such as {name!r} and {own!r}.")
