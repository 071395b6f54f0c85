"""Simulated barcodes, and their distances by brute force."""

import numpy as np

from cgrjax.align.distances import Aligner
from cgrjax.sequences import AMINO_ACIDS, encode

BASES, RESIDUES = "ACGT", AMINO_ACIDS.decode()


def draw(rng, length, alphabet=BASES):
    return "".join(rng.choice(list(alphabet), length))


def change(letters, sites, alphabet=BASES):
    """Another letter at each of the sites."""
    sites = set(sites)
    return "".join(alphabet[alphabet.index(c) - 1] if i in sites else c for i, c in enumerate(letters))


def evolve(rng, letters, rate, alphabet=BASES):
    """Substitutions at this rate, and a tenth as many insertions and deletions of one to three letters."""
    changed = list(change(letters, np.flatnonzero(rng.random(len(letters)) < rate), alphabet))
    for site in np.flatnonzero(rng.random(len(letters)) < rate / 10)[::-1]:
        size = rng.integers(1, 4)
        changed[site : site + size] = [] if rng.random() < 0.5 else changed[site : site + size] * 2
    return "".join(changed)


def other_strand(letters):
    return letters[::-1].translate(str.maketrans("ACGT", "TGCA"))


def families(seed, count=6, size=8, within=0.005, between=0.08, length=400, alphabet=BASES):
    """({id: letters}, {id: family}), the families interleaved."""
    rng = np.random.default_rng(seed)
    ancestor = draw(rng, length, alphabet)
    founders = [evolve(rng, ancestor, between, alphabet) for _ in range(count)]
    sequences = {f"s{i}": evolve(rng, founders[i % count], within, alphabet) for i in range(count * size)}
    return sequences, {name: f"Fungus {'abcdefghijklmnopqrstuvwxyz'[i % count]}" for i, name in enumerate(sequences)}


def make_aligner(sequences, protein=False, overlap=0.5, **options):
    codes = [np.array([(RESIDUES + "X").index(c) for c in s], np.uint8) if protein else encode(s) for s in sequences]
    return Aligner(codes, protein=protein, overlap=overlap, **options)


def all_distances(aligner):
    return aligner.distances(*np.indices((len(aligner),) * 2).reshape(2, -1)).reshape(len(aligner), -1)


def as_sets(groups):
    """The partition that {member: group}, or a list of groups, describes."""
    pairs = list(groups.items() if isinstance(groups, dict) else enumerate(groups))
    return {frozenset(member for member, other in pairs if other == group) for _, group in pairs}
