"""The saved strains, and each row's answer: its strain, confidence, note and nearest relative."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgrjax.align.mosaics import Mosaic
from cgrjax.arrays import Ints
from cgrjax.errors import require
from cgrjax.io.model import Model, from_arrays, part_of, to_arrays
from cgrjax.io.records import Inputs
from cgrjax.jobs.strains.alignment import GAP, MISSING, Alignment, read_rows
from cgrjax.jobs.strains.alleles import Alleles
from cgrjax.jobs.strains.profiles import Placement, Profiles, Screening
from cgrjax.jobs.strains.recombinants import Parents
from cgrjax.jobs.strains.reference import Aligned, Reference, align_all, line_up
from cgrjax.jobs.strains.relatives import relate_to_saved
from cgrjax.jobs.strains.result import Placed
from cgrjax.results import Assignments, Relatives, name_groups
from cgrjax.sequences import Codes


class SavedStrains(NamedTuple):
    """The first models had only the profiles."""

    profiles: Profiles
    reference: Reference | None = None
    """What new genomes are aligned to."""
    parents: Parents | None = None
    representatives: Alignment | None = None

    def to_model(self, method: str) -> Model:
        assert self.reference and self.parents and self.representatives
        settings = {"method": method, "reference": self.reference.name, "representatives": self.representatives.ids}
        profiles = self.profiles._asdict()
        arrays = to_arrays(profiles.pop("alleles")) | to_arrays(profiles, parents=self.parents)
        arrays |= {"reference": self.reference.codes, "representatives": self.representatives.planes}
        return Model("strains", settings, arrays)

    @classmethod
    def from_model(cls, model: Model) -> "SavedStrains":
        settings, arrays = model.settings, model.arrays
        profiles = from_arrays(Profiles, arrays, alleles=from_arrays(Alleles, arrays))
        if "parents.codes" not in arrays:
            return cls(profiles)
        reference = Reference(settings["reference"], arrays["reference"], "model")
        rows = Alignment(settings["representatives"], planes=arrays["representatives"], width=len(reference.codes))
        return cls(profiles, reference, from_arrays(Parents, part_of(arrays, "parents")), rows)


def backbone_as_reference(backbone: Codes) -> Reference:
    return Reference("the strains' consensus", np.where(backbone == MISSING, np.uint8(GAP), backbone), "model")


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    """Put new genomes, aligned or not, in saved strains. One that is unlike them all is "unassigned"."""
    require(not per_file, "--per-file does not apply to a model of strains: give each genome as one record")
    saved = SavedStrains.from_model(model)
    backbone = saved.profiles.backbone
    rows = read_rows(inputs)
    if saved.reference:
        aligned = line_up(rows, saved.reference)
    elif isinstance(rows, Alignment) and rows.width == len(backbone):
        aligned = Aligned(rows, None)  # such a model has always taken rows of its width as they are
    else:
        aligned = align_all(rows, backbone_as_reference(backbone))
    answers = Answers(aligned, Screening.of(aligned.alignment, backbone))
    answers.place(saved, np.arange(len(aligned.alignment)))
    return answers.finish(), rows.files


class Answers:
    """One for every row. All start as unassigned, with a note if they are not whole."""

    def __init__(self, aligned: Aligned, screening: Screening) -> None:
        total = len(aligned.alignment)
        self.aligned = aligned
        self.screening = screening
        self.groups = np.full(total, -1)
        self.confidence = np.zeros(total)
        self.relatives = Relatives.none(total)
        self.notes = [""] * total
        for row in np.flatnonzero(~screening.whole).tolist():
            self.notes[row] = aligned.failures.get(row) or f"mostly missing: {screening.extent(row)}"

    def enter(self, rows: Ints, placement: Placement, *, keep_far: bool) -> None:
        self.groups[rows] = placement.groups if keep_far else np.where(placement.far, -1, placement.groups)
        self.confidence[rows] = placement.confidence
        for row, note in zip(rows.tolist(), placement.notes, strict=True):
            self.notes[row] = note

    def place(self, saved: SavedStrains, rows: Ints) -> None:
        """For rows that the strains were not made from. A part of a genome may well tell which strain it is from."""
        alignment, profiles, screening = self.aligned.alignment, saved.profiles, self.screening
        whole = rows[screening.whole[rows]]
        parts = np.intersect1d(rows[~screening.whole[rows] & (screening.shares[rows] > 0)], self.aligned.well_read)
        parts = parts.astype(np.intp)
        self.enter(whole, profiles.place(alignment, whole), keep_far=False)
        self.enter(parts, profiles.place(alignment, parts, partial=True), keep_far=False)
        if saved.parents:
            self.mark_recombinants(saved.parents.find_recombinants(alignment, np.append(whole, parts)), saved.parents)
        for row in parts.tolist():
            self.notes[row] = f"partial: {screening.extent(row)}; {self.notes[row]}".removesuffix("; ")
        if saved.representatives:
            relate_to_saved(self.relatives, alignment, rows, saved.representatives, profiles.alleles, profiles.backbone)

    def mark_recombinants(self, mosaics: dict[int, Mosaic], parents: Parents) -> None:
        """Each goes to its major parent, unless it is in a strain of such recombinants."""
        for row, mosaic in mosaics.items():
            if self.groups[row] < 0 or self.groups[row] in parents.strains:
                self.groups[row] = mosaic.major
            # Its distance from every strain, which gave it no confidence, is now explained.
            self.confidence[row] = min(mosaic.lower(1), self.confidence[row] or 1)
            self.notes[row] = mosaic.note({parent: f"strain {parent + 1}" for parent in mosaic.parents})

    def finish(self) -> Placed:
        alignment = self.aligned.alignment
        return Placed(
            alignment.ids,
            name_groups(self.groups, np.arange(self.groups.max() + 1) + 1),
            self.confidence,
            self.notes,
            relatives=self.relatives,
            alignment=alignment if self.aligned.moved else None,
        )
