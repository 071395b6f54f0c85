"""Numbers and names as a page words them, and the terms that it explains."""

from collections.abc import Sequence

LONGEST_TICK = 32
LONGEST_HOVER = 120

TERMS = {
    "AMI": "Adjusted mutual information: how much a sequence's cluster tells about its label. "
    "1 is full agreement, and 0 is what chance gives.",
    "ARI": "Adjusted Rand index: how often two groupings agree on whether a pair of sequences belongs together. "
    "1 is always, and 0 is what chance gives.",
    "barcode gap": "A species has one if its members are closer to each other than any is to another species.",
    "centroid": "The member that stands for a cluster.",
    "coverage": "The share of a sequence that aligns with the other.",
    "ensemble": "Several trees or networks, its members, that vote on the answer.",
    "entropy": "How varied the bases in one column of an alignment are. 0 means that all sequences agree.",
    "F-measure": "How well each label is matched by one cluster, counting both strangers in it and members outside it. "
    "1 is perfect.",
    "F1": "One score for both misses and false alarms. 1 means that there is none of either.",
    "FCGR": "Frequency chaos game representation: a square picture with a pixel for each short word of bases, "
    "shaded by how often the word occurs.",
    "folds": "The parts that the references are divided into. Each is named by a classifier that saw only the others.",
    "held-out": "Kept from the classifier while it was trained, so that it can serve as a test.",
    "identity": "The share of identical letters in the aligned part of two sequences.",
    "silhouette": "How much closer sequences are to their own cluster than to the next. "
    "Near 1 the clusters are far apart; near 0 they touch.",
    "stability": "How alike a cluster comes out each time the work is repeated in another way. 1 is just the same.",
}

_TITLES = {"sequence_id": "Sequence", "gc_content": "GC share", "otus": "OTUs", "sd": "Deviation"}


def title_of(heading: str) -> str:
    """
    >>> title_of("median_length"), title_of("sequence_id")
    ('Median length', 'Sequence')
    """
    return _TITLES.get(heading) or heading[:1].upper() + heading[1:].replace("_", " ")


def percent(share: float) -> str:
    """Never 100 % or 0 % for what is only nearly so.

    >>> percent(0.99999), percent(0.5), percent(1)
    ('99.9%', '50%', '100%')
    """
    value = min(max(100 * share, 0.1), 99.9) if 0 < share < 1 else 100 * share
    return f"{value:.1f}".removesuffix(".0") + "%"


def plural(number: int, noun: str) -> str:
    return noun if number == 1 else f"{noun}s"


def counted(numbers: dict[str, int]) -> dict[str, str]:
    """As the facts at the top of a page.

    >>> counted({"setting": 1, "seed": 1200})
    {'setting': '1', 'seeds': '1,200'}
    """
    return {plural(number, noun): f"{number:,}" for noun, number in numbers.items()}


def shorten(text: str, length: int = LONGEST_TICK) -> str:
    """Keep both ends, since names often differ only in their last letters.

    >>> shorten("Saccharomyces_cerevisiae_12", 12)
    'Sacchar…e_12'
    """
    end = length // 3
    return text if len(text) <= length else f"{text[: length - end - 1]}…{text[-end:]}"


def listed(names: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    """
    >>> listed(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    text = separator.join(map(shorten, names[:most]))
    return f"{text} and {len(names) - most:,} more" if len(names) > most else text
