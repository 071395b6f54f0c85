"""A whole classifier: a library of references, perhaps a published learner on top, and calibrated confidence.

The library is the `signature` method. Under the other methods it only tells how near a query is to anything known.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import numpy as np

from cgrjax.arrays import Arrays, Ints
from cgrjax.configs.classify import ClassifyMethod, Signature
from cgrjax.maths.groups import take_turns
from cgrjax.methods.classify.confidence import Calibration, Verdicts, calibrate
from cgrjax.methods.classify.learners import Learner, recipe_of
from cgrjax.methods.classify.matches import LONGEST_INDEXED, Matches, join_matches
from cgrjax.runtime import log
from cgrjax.sequences import Codes, canonical, clean_lengths

if TYPE_CHECKING:
    from cgrjax.methods.classify.genomes import GenomeLibrary
    from cgrjax.methods.classify.markers import MarkerLibrary

LONGEST_MARKER = 3000
"""Shorter references hold too few of the 8,000 peptide words for their counts to say more than a list of words."""
GATE_GENOMES = 1024


@dataclass
class Classifier:
    library: "MarkerLibrary | GenomeLibrary"
    learner: Learner | None
    calibration: Calibration
    taxa: Ints
    """[classes, ranks]: a number for each ancestor of each class, from the class itself upwards."""

    def judge(self, sequences: Sequence[Codes]) -> Verdicts:
        nothing = np.full(len(sequences), -1)
        matches = self.library.match(sequences, nothing)
        if self.learner:
            matches = self.learner.match(sequences, nothing, matches.nearest)
        return self.calibration.judge(matches, _lengths(sequences), self.taxa)

    def to_arrays(self) -> Arrays:
        parts = {"library": self.library.arrays, "calibration": self.calibration._asdict()}
        parts["classifier"] = {"taxa": self.taxa}
        if self.learner:
            parts["classifier"]["sharpness"] = np.array([self.learner.sharpness])
            parts |= {"features": self.learner.features, "member": self.learner.members[-1]}
        return {f"{part}.{name}": values for part, arrays in parts.items() for name, values in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, config: ClassifyMethod) -> "Classifier":
        def part(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

        taxa, learner = arrays["classifier.taxa"], None
        if not isinstance(config, Signature):
            sharpness = arrays["classifier.sharpness"].item()
            learner = Learner(config, len(taxa), part("features."), [part("member.")], sharpness)
        library = _library_type(markers="library.bases" in arrays)(part("library."))
        return cls(library, learner, Calibration(**part("calibration.")), taxa)


def fit(
    sequences: Sequence[Codes], classes: Ints, taxa: Ints, config: ClassifyMethod, seed: int
) -> tuple[Classifier, Verdicts]:
    """The classifier, and its verdict on each reference when that is held out. Every class must have a member."""
    keys = content_keys(sequences, classes, seed)
    _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
    sequences, classes = [sequences[row] for row in distinct], classes[distinct]
    if isinstance(config, Signature):
        sequences = list(map(canonical, sequences))  # or the strand would decide which fragments calibrate it
    else:
        recipe_of(config).check_size(sequences, config)
    library, kept = fit_library(sequences, classes, config)
    if len(kept) < len(sequences) and isinstance(config, Signature):
        log.info(f"The model keeps {len(kept):,} of {len(sequences):,} distinct references; --genomes sets how many.")
    held_out = _match_held_out(library, kept, sequences)
    library_rows, learner = np.full(len(sequences) + 1, -1), None
    library_rows[kept] = np.arange(len(kept))
    if not isinstance(config, Signature):
        learner, held_out = Learner.fit(sequences, classes, config, seed, held_out.nearest)

    def match(queries: Sequence[Codes], left_out: Ints) -> Matches:
        matches = library.match(queries, library_rows[left_out])
        return learner.match(queries, left_out, matches.nearest) if learner else matches

    calibration = calibrate(np.random.default_rng(seed), match, held_out, sequences, classes, taxa)
    verdicts = calibration.judge(held_out, _lengths(sequences), taxa)
    return Classifier(library, learner, calibration, taxa), Verdicts._make(values[places] for values in verdicts)


def content_keys(sequences: Sequence[Codes], classes: Ints, seed: int) -> np.ndarray:
    """Random keys [n], equal for repeats within a class. Sorted by them, rows forget their order and their strand."""
    pairs = zip(sequences, classes.tolist(), strict=True)
    return np.array([blake2b(canonical(s).data, digest_size=16, key=b"%d %d" % (c, seed)).digest() for s, c in pairs])


def fit_library(sequences: Sequence[Codes], classes: Ints, config: ClassifyMethod) -> tuple[Any, Ints]:
    """The library of references that are in random order, and the rows that it keeps."""
    markers = bool(np.median(_lengths(sequences)) <= LONGEST_MARKER) and max(map(len, sequences)) <= LONGEST_INDEXED
    room = max(config.genomes if isinstance(config, Signature) else GATE_GENOMES, classes.max() + 1)
    kept = take_turns(classes, None if markers else room)
    return _library_type(markers=markers).fit([sequences[row] for row in kept], classes[kept]), kept


def _match_held_out(library: Any, kept: Ints, sequences: Sequence[Codes]) -> Matches:
    others, parts = np.setdiff1d(np.arange(len(sequences)), kept), [library.match_own()]
    if len(others):
        parts.append(library.match([sequences[row] for row in others], np.full(len(others), -1)))
    order = np.argsort(np.concatenate([kept, others]))
    return Matches._make(values[order] for values in join_matches(parts))


def _library_type(*, markers: bool) -> Any:
    """Each is imported only when needed: one takes Numba, and the other JAX."""
    if markers:
        from cgrjax.methods.classify.markers import MarkerLibrary

        return MarkerLibrary
    from cgrjax.methods.classify.genomes import GenomeLibrary

    return GenomeLibrary


def _lengths(sequences: Sequence[Codes]) -> Ints:
    """Only unambiguous bases are evidence."""
    return clean_lengths(sequences).clip(1)
