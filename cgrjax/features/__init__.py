"""Pure, jitted functions of one encoded sequence, and the function that maps them over many."""

from cgrjax.features.augment import fragment, mutate
from cgrjax.features.batching import map_batches, map_sequences
from cgrjax.features.counting import word_counts
from cgrjax.features.fourier import numeric_signal, whole_spectrum, window_spectra
from cgrjax.features.translated import peptide_counts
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
from cgrjax.sequences import encode

__all__ = [
    "correct_background",
    "encode",
    "expected_counts",
    "fcgr",
    "fragment",
    "kmer_counts",
    "map_batches",
    "map_sequences",
    "merge_strands",
    "mutate",
    "numeric_signal",
    "peptide_counts",
    "spaced_counts",
    "spaced_fcgr",
    "to_fcgr",
    "whole_spectrum",
    "window_spectra",
    "word_cells",
    "word_counts",
]
