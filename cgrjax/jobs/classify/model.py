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
from cgrjax.io.model import from_arrays, part_of, to_arrays
from cgrjax.jobs.classify.calibrating import calibrate
from cgrjax.jobs.classify.confidence import Calibration, Verdicts
from cgrjax.jobs.classify.learners import Learner, recipe_of
from cgrjax.jobs.classify.matches import Hidden, Matches, join_matches
from cgrjax.maths.groups import by_first_appearance, take_turns
from cgrjax.runtime import log
from cgrjax.sequences import Codes, canonical, clean_lengths

if TYPE_CHECKING:
    from cgrjax.jobs.classify.genomes import GenomeLibrary
    from cgrjax.jobs.classify.markers import MarkerLibrary

LONGEST_MARKER = 3000
"""Shorter references hold too few of the 8,000 peptide words for their counts to say more than a list of words."""
MARKER_SHARE = 0.8
"""A few long records among markers change nothing. Contigs, of which many are long, count as genomes."""
GATE_GENOMES = 1024


@dataclass
class Classifier:
    library: "MarkerLibrary | GenomeLibrary"
    learner: Learner | None
    calibration: Calibration
    taxa: Ints
    """[classes, ranks]: a number for each ancestor of each class, from the class itself upwards."""

    def judge(self, sequences: Sequence[Codes]) -> Verdicts:
        if not sequences:
            return Verdicts.of_nothing(self.taxa.shape[1])
        matches = self.library.match(sequences)
        if self.learner:
            matches = self.learner.match(sequences, np.full(len(sequences), -1), matches)
        return self.calibration.judge(matches, _lengths(sequences), self.taxa)

    def to_arrays(self) -> Arrays:
        arrays = to_arrays(library=self.library.arrays, calibration=self.calibration, classifier={"taxa": self.taxa})
        if learner := self.learner:
            sharpness = {"sharpness": [learner.sharpness]}
            arrays |= to_arrays(classifier=sharpness, features=learner.features, member=learner.members[-1])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, config: ClassifyMethod) -> "Classifier":
        taxa = arrays["classifier.taxa"]
        learner = None
        if not isinstance(config, Signature):
            sharpness = arrays["classifier.sharpness"].item()
            learner = Learner(config, len(taxa), part_of(arrays, "features"), [part_of(arrays, "member")], sharpness)
        kind = "markers" if "library.bases" in arrays else "sketches" if "library.words" in arrays else "genomes"
        library = _library_type(kind)(part_of(arrays, "library"))
        return cls(library, learner, from_arrays(Calibration, part_of(arrays, "calibration")), taxa)


def fit(
    sequences: Sequence[Codes], classes: Ints, copies: Ints, taxa: Ints, config: ClassifyMethod, seed: int
) -> tuple[Classifier, Verdicts, Ints]:
    """The classifier, its verdict on each reference when that is held out with its group in `copies` [n], and the
    rows that its library keeps. Every class must have a member.
    """
    keys = content_keys(sequences, classes, seed)
    _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
    sequences = [sequences[row] for row in distinct]
    classes = classes[distinct]
    copies = by_first_appearance(copies[distinct])
    if not isinstance(config, Signature):
        recipe_of(config).check_size(sequences, config)
    library, kept = fit_library(sequences, classes, config)
    if len(kept) < len(sequences) and isinstance(config, Signature):
        log.info(f"The model keeps {len(kept):,} of {len(sequences):,} distinct references; --genomes sets how many.")
    held_out = _match_held_out(library, kept, sequences, copies)
    learner = None
    if not isinstance(config, Signature):
        learner, held_out = Learner.fit(sequences, classes, config, seed, copies, held_out)

    def match(queries: Sequence[Codes], rows: Ints) -> list[Matches]:
        hidings = [Hidden(np.where(rows < 0, -1, groups[rows]), groups[kept]) for groups in (copies, *taxa[classes].T)]
        found = library.match_without(queries, hidings)
        if learner:
            found[0] = learner.match(queries, rows, found[0])
        return found

    rng = np.random.default_rng(seed)
    calibration = calibrate(rng, match, held_out, sequences, classes, copies, taxa, stranded=learner is not None)
    verdicts = calibration.judge(held_out, _lengths(sequences), taxa).take(places)
    return Classifier(library, learner, calibration, taxa), verdicts, distinct[kept]


def content_keys(sequences: Sequence[Codes], classes: Ints, seed: int) -> np.ndarray:
    """Random keys [n], equal for repeats within a class. Sorted by them, rows forget their order and their strand."""
    pairs = zip(sequences, classes.tolist(), strict=True)
    return np.array([blake2b(canonical(s).data, digest_size=16, key=b"%d %d" % (c, seed)).digest() for s, c in pairs])


def are_markers(sequences: Sequence[Codes]) -> bool:
    return bool(np.quantile(_lengths(sequences), MARKER_SHARE, method="lower") <= LONGEST_MARKER)


def fit_library(sequences: Sequence[Codes], classes: Ints, config: ClassifyMethod) -> tuple[Any, Ints]:
    """The library of references that are in random order, and the rows that it keeps."""
    room = config.genomes if isinstance(config, Signature) else GATE_GENOMES
    kind = "markers"
    if not are_markers(sequences):
        kind = "genomes" if classes.max() < room else "sketches"
    kept = take_turns(classes, room if kind == "genomes" else None)
    return _library_type(kind).fit([sequences[row] for row in kept], classes[kept]), kept


def _match_held_out(library: Any, kept: Ints, sequences: Sequence[Codes], copies: Ints) -> Matches:
    parts = [library.match_own([sequences[row] for row in kept], copies[kept])]
    others = np.setdiff1d(np.arange(len(sequences)), kept)
    if len(others):
        parts += library.match_without([sequences[row] for row in others], [Hidden(copies[others], copies[kept])])
    return join_matches(parts).take(np.argsort(np.concatenate([kept, others])))


def _library_type(kind: str) -> Any:
    """Each is imported only when needed: genomes take JAX, and the others Numba."""
    if kind == "genomes":
        from cgrjax.jobs.classify.genomes import GenomeLibrary

        return GenomeLibrary
    from cgrjax.jobs.classify.markers import MarkerLibrary, SketchLibrary

    return MarkerLibrary if kind == "markers" else SketchLibrary


def _lengths(sequences: Sequence[Codes]) -> Ints:
    """Only unambiguous bases are evidence."""
    return clean_lengths(sequences).clip(1)
