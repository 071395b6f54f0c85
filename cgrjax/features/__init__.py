"""Pure, jitted functions of one encoded sequence, and the function that maps them over many."""

from cgrjax.features.augment import fragment, mutate
from cgrjax.features.batching import map_batches, map_sequences
from cgrjax.features.words import (
    correct_background,
    expected_counts,
    fcgr,
    kmer_counts,
    merge_strands,
    spaced_counts,
    spaced_fcgr,
    to_fcgr,
    word_cells,
)

__all__ = [
    "correct_background",
    "expected_counts",
    "fcgr",
    "fragment",
    "kmer_counts",
    "map_batches",
    "map_sequences",
    "merge_strands",
    "mutate",
    "spaced_counts",
    "spaced_fcgr",
    "to_fcgr",
    "word_cells",
]
