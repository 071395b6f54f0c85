"""What a biologist checks an answer by: the nearest reference, and whether the query is a mosaic of two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.align.mosaics import Mosaic, judge_recombinants
from cgrjax.align.relatives import estimate_identity
from cgrjax.arrays import Arrays, Floats, Ints
from cgrjax.io.model import Model, part_of, to_arrays
from cgrjax.jobs.classify.confidence import Verdicts
from cgrjax.results import Relatives
from cgrjax.sequences import PAD, Codes

MOST_ALIGNED_BASES = 1_000_000
"""Of markers, in one run. Aligning takes three times as long as estimating, and more would slow a run by a quarter."""
MOST_SAVED_BASES = 1 << 27
"""Of genomes, in one model. Past this, evenly spaced stretches stand for the longest."""
STRETCH = 512
FEWEST_STRETCHES = 8


class ReferenceSet(NamedTuple):
    """The references that verdicts refer to."""

    ids: Sequence[str]
    codes: Sequence[Codes]
    classes: Ints
    markers: bool
    kept_shares: Floats
    """[references]: the share of each that `codes` hold."""

    def to_arrays(self) -> Arrays:
        """Those that the library lacks. One of markers holds their bases."""
        if self.markers:
            return {}
        lengths = np.array([len(codes) for codes in self.codes])
        room = max(MOST_SAVED_BASES // len(lengths), FEWEST_STRETCHES * STRETCH)
        samples = self.codes if lengths.sum() <= MOST_SAVED_BASES else [_sample(codes, room) for codes in self.codes]
        ends = np.cumsum([0, *map(len, samples)])
        return to_arrays(references={"bases": np.concatenate(samples), "ends": ends, "shares": np.diff(ends) / lengths})

    @classmethod
    def of_model(cls, model: Model) -> "ReferenceSet | None":
        """None for an older model, which does not know its references by name."""
        if "references" not in model.settings:
            return None
        saved = part_of(model.arrays, "references")
        markers = not saved
        saved = saved or part_of(model.arrays, "library")
        codes = np.split(saved["bases"], saved["ends"][1:-1])
        shares = saved.get("shares", np.ones(len(codes)))
        return cls(model.settings["references"], codes, model.arrays["library.classes"], markers, shares)

    def nearest(self, queries: Sequence[Codes], references: Ints) -> Relatives:
        """The identity of each query with its reference [n], which is -1 where it has none."""
        found = Relatives.none(len(queries))
        whole = np.flatnonzero((references >= 0) & (self.kept_shares[references] == 1))
        sampled = np.flatnonzero((references >= 0) & (self.kept_shares[references] < 1))

        def pairs(rows: Ints) -> tuple[list[Codes], list[Codes]]:
            return [queries[row] for row in rows], [self.codes[row] for row in references[rows]]

        if self.markers and sum(map(len, queries)) <= MOST_ALIGNED_BASES and len(whole):
            from cgrjax.align.pairs import compare_pairs  # genomes need no Numba

            aligned = compare_pairs(queries, self.codes, whole, references[whole])
            found.identity[whole] = aligned.identity
            found.coverage[whole] = aligned.query_coverage
        else:
            found.estimated[:] = True
            found.identity[whole], found.coverage[whole] = estimate_identity(*pairs(whole))
        if len(sampled):
            own, samples = pairs(sampled)
            found.identity[sampled], covered = estimate_identity(samples, own)
            bases = covered * [len(codes) for codes in samples] / self.kept_shares[references[sampled]]
            found.coverage[sampled] = np.minimum(bases / [len(codes) for codes in own], 1)
        found.coverage[np.isnan(found.identity)] = np.nan
        for row in np.flatnonzero(np.isfinite(found.identity)).tolist():
            found.ids[row] = self.ids[references[row]]
        return found

    def find_mosaics(self, queries: Sequence[Codes], verdicts: Verdicts) -> dict[int, Mosaic]:
        """Among the queries that two classes explain, those that follow one and then the other."""
        relatives = verdicts.relatives
        usable = (relatives >= 0) & (self.kept_shares[relatives] == 1)
        suspects = np.flatnonzero(verdicts.familiar & usable.all(axis=1))
        if not len(suspects):
            return {}
        found = judge_recombinants(
            [queries[row] for row in suspects.tolist()], self.codes, self.classes, relatives[suspects]
        )
        return {int(suspects[place]): mosaic for place, mosaic in found.items()}

    def lower_confidence(self, verdicts: Verdicts, mosaics: dict[int, Mosaic], taxa: Ints) -> Verdicts:
        """That of each mosaic, at the ranks where its two parents differ."""
        confidence = verdicts.confidence.copy()
        for row, mosaic in mosaics.items():
            first, second = taxa[self.classes[list(mosaic.parents)]]
            confidence[row, first != second] *= mosaic.lower(1)
        return verdicts._replace(confidence=confidence)


def _sample(codes: Codes, room: int) -> Codes:
    if len(codes) <= room:
        return codes
    count = room // STRETCH
    stretches = codes[: len(codes) - len(codes) % count].reshape(count, -1)[:, :STRETCH].copy()
    stretches[:, -1] = PAD
    return stretches.ravel()
