"""SpecGMM and ML-DSP: Fourier features under one of the paper's six classifiers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cgrjax.arrays import Arrays, Floats, Ints, chunks
from cgrjax.configs.classify import MlDsp, SpecGmm
from cgrjax.errors import DataError
from cgrjax.features.spectra import count_windows, fit_background, median_length, supervectors, whole_spectra
from cgrjax.maths.classifiers import class_scores, fit_classifier
from cgrjax.maths.mixture import Mixture
from cgrjax.maths.points import unit_rows
from cgrjax.runtime import log
from cgrjax.sequences import Codes

MAX_SPECTRUM_VALUES = 250_000_000
WINDOWS_PER_COMPONENT = 16


def fit_features(sequences: Sequence[Codes], config: SpecGmm | MlDsp, seed: int) -> Arrays:
    if isinstance(config, SpecGmm):
        # A component that holds the windows of one sequence alone adapts to nothing, and so tells nothing.
        total = sum(count_windows(codes, config) for codes in sequences)
        if (most := max(total // WINDOWS_PER_COMPONENT, 1)) < config.components:
            log.info(f"{total} windows are too few for {config.components} components, so the mixture has {most}.")
            config = replace(config, components=most)
        return fit_background(sequences, config, seed)._asdict()
    return {"spectra": _centred_spectra(sequences, median_length(sequences), config)}


def check_size(sequences: Sequence[Codes], config: SpecGmm | MlDsp) -> None:
    values = len(sequences) * (median_length(sequences) + len(sequences))
    if isinstance(config, MlDsp) and values > MAX_SPECTRUM_VALUES:
        raise DataError(
            f"ML-DSP keeps every spectrum and distance: {values:,} numbers here, and its limit is "
            f"{MAX_SPECTRUM_VALUES:,}; choose another --method"
        )


def describe(fitted: Arrays, sequences: Sequence[Codes], config: SpecGmm | MlDsp) -> Floats:
    """[n, features]: supervectors, or (1 − Pearson's r) / 2 against each training spectrum."""
    if isinstance(config, SpecGmm):
        mixture = Mixture._make(fitted[name] for name in Mixture._fields)
        return np.vstack([supervectors(chunk, mixture, config) for chunk in chunks(sequences, 2048)])
    known = fitted["spectra"]
    parts = chunks(sequences, max((1 << 24) // known.shape[1], 1))
    return np.vstack([(1 - _centred_spectra(chunk, known.shape[1], config) @ known.T) / 2 for chunk in parts])


def fit_members(
    points: Floats, classes: Ints, subsets: Sequence[Ints], config: SpecGmm | MlDsp, seed: int
) -> list[Arrays]:
    """A classifier for each subset of the rows."""
    members, rng = [], np.random.default_rng(seed)
    for rows in subsets:
        # For ML-DSP a column is the distance to a row, which must be hidden along with that row.
        columns = rows if isinstance(config, MlDsp) else np.arange(points.shape[1])
        own = points[np.ix_(rows, columns)]
        members.append(fit_classifier(rng, config.classifier, own, classes[rows]) | {"columns": columns})
    return members


def score(member: Arrays, points: Floats, num_classes: int, config: SpecGmm | MlDsp) -> Floats:
    return class_scores(config.classifier, member, points[:, member["columns"]], num_classes)


def _centred_spectra(sequences: Sequence[Codes], length: int, config: MlDsp) -> Floats:
    spectra = whole_spectra(sequences, length, config)
    return unit_rows(spectra - spectra.mean(axis=1, keepdims=True))
