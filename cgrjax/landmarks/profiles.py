"""What each cluster is, in a biologist's terms."""

from collections.abc import Sequence

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.features.vectors import SPACED_PATTERNS, spell_signature_word
from cgrjax.landmarks.extend import Extended
from cgrjax.landmarks.readout import Readout
from cgrjax.results.cluster import Profile
from cgrjax.sequences import Codes, count_bases

NUM_WORDS = 5


def profile_clusters(
    ids: Sequence[str], sequences: Sequence[Codes], extended: Extended, numbers: Ints, stability: Floats | None
) -> list[Profile]:
    """A profile for each group that has a member, from its number [K] and its stability [K]."""
    bases = np.array([count_bases(codes) for codes in sequences])
    placed, words = extended.placed, _distinctive_words(extended.readout)
    profiles = []
    for group in np.unique(placed.groups[placed.groups >= 0]):
        rows = np.flatnonzero(placed.groups == group)
        length, clean, strong = bases[rows].T
        profiles.append(
            Profile(
                cluster=int(numbers[group]),
                size=len(rows),
                central_member=ids[rows[placed.centrality[rows].argmax()]],
                median_length=round(np.median(length)),
                gc_content=round(float(strong.sum() / clean.sum()), 4),
                mean_confidence=round(float(placed.confidence[rows].mean()), 4),
                stability=None if stability is None else round(float(stability[group]), 4),
                distinctive_words=words[group],
            )
        )
    return sorted(profiles)


def _distinctive_words(readout: Readout) -> list[str]:
    """For each group, the long spaced words in which its centre most exceeds that of every other."""
    centres = readout.vectors[-1][: readout.num_groups].astype(np.float32)
    leads = centres - (np.partition(centres, -2, axis=0)[-2] if len(centres) > 1 else 0)
    best = [
        columns[np.argsort(-lead[columns])]
        for lead in leads
        for columns in [np.argpartition(-lead, NUM_WORDS)[:NUM_WORDS]]
    ]
    return [" ".join(spell_signature_word(SPACED_PATTERNS[-1], column) for column in columns) for columns in best]
