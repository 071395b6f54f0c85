"""Regions as SpecGMM's paper sees them: spectrograms, and the mean posteriors of each region's windows.

The sequences hold no padding, so that window w starts at base w · shift.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.features import Supervectors
from cgrjax.features.spectra import count_windows, fit_background, piece_spectra
from cgrjax.maths.classifiers import class_scores, fit_classifier
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.groups import one_hot
from cgrjax.maths.mixture import Mixture, posteriors
from cgrjax.sequences import Codes

FINE = Supervectors(window=63, shift=9)
MAX_COLUMNS = 512


def spectrograms(sequences: Sequence[Codes]) -> list[Floats]:
    """Magnitudes [windows, bins] of each sequence. Past MAX_COLUMNS windows, neighbours are averaged."""
    counts = [count_windows(codes, FINE) for codes in sequences]
    sums = [np.zeros((min(count, MAX_COLUMNS), FINE.num_bins + 1), np.float32) for count in counts]
    for owner, numbers, spectra in _numbered_windows(sequences):
        np.add.at(sums[owner], numbers * len(sums[owner]) // counts[owner], np.c_[spectra, np.ones(len(spectra))])
    return [own[:, :-1] / own[:, -1:] for own in sums]


def mean_posteriors(sequences: Sequence[Codes], bounds: Ints, mixture: Mixture) -> Floats:
    """[n, regions + 1, components], where the last region is all windows, and one with no window gives zeros.

    A window goes to the region in `bounds` [n, regions, 2] that it overlaps most.
    """
    sums = np.zeros((len(sequences), bounds.shape[1] + 1, FINE.components))
    for owner, numbers, spectra in _numbered_windows(sequences):
        starts = FINE.shift * numbers[:, None]
        overlaps = np.minimum(starts + FINE.window, bounds[owner, :, 1]) - np.maximum(starts, bounds[owner, :, 0])
        members = one_hot(np.where(overlaps.max(axis=1) > 0, overlaps.argmax(axis=1), -1), sums.shape[1])
        members[:, -1] = 1
        sums[owner] += members.T @ np.asarray(posteriors(mixture, pad_rows(spectra, 128)))[: len(spectra)]
    return sums / sums.sum(axis=2, keepdims=True).clip(1e-6)


def classify_by_posteriors(sequences: Sequence[Codes], bounds: Ints, classes: Ints, folds: Ints, seed: int) -> Ints:
    """Each sequence's class [regions + 1, n] by a linear SVM on its mean posteriors, fitted on the other folds."""
    answers = np.empty((bounds.shape[1] + 1, len(classes)), np.intp)
    rng = np.random.default_rng(seed)
    for train in (folds != fold for fold in np.unique(folds)):
        mixture = fit_background(list(compress(sequences, train)), FINE, seed)
        for region, points in enumerate(mean_posteriors(sequences, bounds, mixture).swapaxes(0, 1)):
            fitted = fit_classifier(rng, "linear-svm", points[train], classes[train])
            answers[region, ~train] = class_scores("linear-svm", fitted, points[~train], classes.max() + 1).argmax(1)
    return answers


def _numbered_windows(sequences: Sequence[Codes]) -> Iterator[tuple[int, Ints, Floats]]:
    """(sequence, window numbers [windows], spectra [windows, bins]), a few windows at a time."""
    done = np.zeros(len(sequences), np.intp)
    for owner, spectra in piece_spectra(sequences, FINE):
        yield owner, done[owner] + np.arange(len(spectra)), spectra
        done[owner] += len(spectra)
