"""`train` and `crossval`: name sequences from labelled references. `regions` builds on its folds."""

from cgrjax.jobs.classify.job import crossval, place, train
from cgrjax.jobs.classify.references import References, check_groups, find_copies, read_references
from cgrjax.jobs.classify.result import score_folds
from cgrjax.jobs.classify.validation import draw_folds, guess_in_folds

__all__ = [
    "References",
    "check_groups",
    "crossval",
    "draw_folds",
    "find_copies",
    "guess_in_folds",
    "place",
    "read_references",
    "score_folds",
    "train",
]
