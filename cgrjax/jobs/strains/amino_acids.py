"""What a genome's mutations do to the proteins of the reference.

Every codon is read in the reference's frame, also after a frameshift.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from cgrjax.io.annotation import Gene
from cgrjax.jobs.strains.alignment import GAP
from cgrjax.sequences import Codes

Site = float
"""The position of a base, from 0; or halfway between two, for an insertion."""


def name_effects(
    genes: Iterable[Gene], reference: Codes, genome: Codes, insertions: dict[Site, Codes]
) -> dict[Site, list[str]]:
    """The amino-acid changes that each changed site takes part in. `genome` has the reference's positions."""
    names = defaultdict(list)
    for gene in genes:
        for name, sites in _change_protein(gene, reference, genome, insertions):
            for site in sites:
                names[site].append(f"{gene.name}:{name}")
    return names


def _change_protein(
    gene: Gene, reference: Codes, genome: Codes, insertions: dict[Site, Codes]
) -> Iterator[tuple[str, list[Site]]]:
    """Each change, and the sites of the codons that it comes from."""
    old = gene.translate(reference[gene.codons])
    new = gene.translate(genome[gene.codons])
    positions = gene.codons.ravel()
    broken = (genome[gene.codons] == GAP).any(axis=1)
    inserted: dict[int, tuple[Site, Codes]] = {}  # by the gene's bases that come before it
    for site, bases in insertions.items():
        for place in (np.flatnonzero(positions[:-1] + positions[1:] == 2 * site) + 1).tolist():
            inserted[place] = site, bases[::-1] if gene.reverse else bases
            broken[place // 3] |= place % 3 > 0

    differs = np.frombuffer(old.encode(), np.uint8) != np.frombuffer(new.encode(), np.uint8)
    for codon in np.flatnonzero(differs & ~broken).tolist():
        for name in _name_replacement(old[codon], new[codon], codon):
            yield name, gene.codons[codon].tolist()

    for start, stop in find_runs(broken):
        sites = positions[3 * start : 3 * stop].tolist()
        bases = genome[sites]
        for place in sorted((place for place in inserted if 3 * start < place < 3 * stop), reverse=True):
            site, added = inserted.pop(place)
            sites.append(site)
            bases = np.insert(bases, place - 3 * start, added)
        for name in _name_indel(gene, old, start, stop, bases[bases != GAP]):
            yield name, sites

    for place, (site, added) in inserted.items():  # these lie between two codons
        for name in _name_indel(gene, old, place // 3, place // 3, added):
            yield name, [site]


def find_runs(mask: NDArray[np.bool_]) -> list[list[int]]:
    """Where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _name_indel(gene: Gene, protein: str, start: int, stop: int, bases: Codes) -> list[str]:
    """For the codons from `start` to `stop`, which these bases replace."""
    if len(bases) % 3:
        return [f"{protein[start]}{start + 1}fs"]
    return _name_replacement(protein[start:stop], gene.translate(bases.reshape(-1, 3)), start)


def _name_replacement(old: str, new: str, start: int) -> list[str]:
    """For amino acids `old`, after `start` others. Those that stay at either end are left out.

    >>> _name_replacement("IHV", "I", 67), _name_replacement("EFR", "G", 155), _name_replacement("", "EPE", 214)
    (['del69-70'], ['E156G', 'del157-158'], ['ins214:EPE'])
    """
    head = _count_shared(old, new)
    tail = _count_shared(old[head:][::-1], new[head:][::-1])
    old = old[head : len(old) - tail]
    new = new[head : len(new) - tail]
    start += head
    pairs = enumerate(zip(old, new, strict=False), start + 1)
    names = [f"{was}{number}{now}" for number, (was, now) in pairs if was != now and "X" not in (was, now)]
    if len(old) > len(new):
        names.append(name_deletion(start + len(new) + 1, start + len(old)))
    elif len(new) > len(old):
        names.append(f"ins{start + len(old)}:{new[len(old) :]}")
    return names


def _count_shared(first: str, second: str) -> int:
    """The letters that both begin with."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(first), len(second)))


def name_deletion(first: int, last: int) -> str:
    return f"del{first}" if first == last else f"del{first}-{last}"
