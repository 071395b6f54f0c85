"""The saved clusters, and `cgrjax predict` with them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cgrjax.align.distances import FAR, LONGEST_BARCODE, Aligner, Rows, to_radius
from cgrjax.align.index import find_nearest
from cgrjax.align.mosaics import Mosaic, choose_parents, find_recombinants
from cgrjax.arrays import Ints
from cgrjax.io.barcodes import Barcodes, read_barcodes
from cgrjax.io.model import Model
from cgrjax.io.records import Inputs
from cgrjax.jobs.otu.relatives import find_hits, measure_relatives, name_relatives
from cgrjax.jobs.otu.result import level_columns
from cgrjax.results import UNASSIGNED, Assignments, Relatives
from cgrjax.sequences import Codes

NEIGHBOURS = 16


def make_model(barcodes: Barcodes, saved: Rows, numbers: Ints, names: Sequence[str], **settings: Any) -> Model:
    """The `saved` distinct sequences, their clusters from `numbers` [levels, distinct], and the clusters' `names`.

    The `settings` are `identities`, `overlap` and `coverage`.
    """
    sequences = [barcodes.distinct[row] for row in saved.tolist()]
    ids = [barcodes.ids[record] for record in barcodes.chief_records[saved, 0].tolist()]
    arrays = {
        "codes": np.concatenate(sequences),
        "lengths": np.array([len(codes) for codes in sequences], np.int32),
        "clusters": numbers[:, saved].astype(np.int32),
    }
    return Model("otu", settings | {"chained": True, "protein": barcodes.protein, "names": names, "ids": ids}, arrays)


def place(model: Model, inputs: Inputs, *, per_file: bool = False) -> tuple[Assignments, list[Path]]:
    """Each sequence joins the most similar saved one, at every level whose identity it reaches."""
    settings = model.settings
    identities, protein, names = (settings[key] for key in ("identities", "protein", "names"))
    chained = settings.get("chained", False)
    barcodes = read_barcodes(inputs, "protein" if protein else "dna", per_file=per_file)
    if not chained:
        barcodes = _without_genomes(barcodes)
    saved = np.split(model.arrays["codes"], np.cumsum(model.arrays["lengths"])[:-1])
    similarity = {"overlap": settings["overlap"], "coverage": settings.get("coverage"), "chained": chained}
    aligner = Aligner([*saved, *barcodes.distinct], protein=protein, **similarity)
    nearest, distances = find_nearest(aligner, len(saved), to_radius(min(identities)), NEIGHBOURS)
    # A copy is placed as its original, also where it ties with a fragment, or its ambiguous letters match nothing.
    originals = {codes.tobytes(): row for row, codes in enumerate(saved)}
    for query, codes in enumerate(barcodes.distinct):
        if (row := originals.get(codes.tobytes())) is not None:
            nearest[query] = row
            distances[query] = 0
    relatives = Relatives.none(len(barcodes))
    if "ids" in settings:
        relatives = _find_relatives(aligner, barcodes, np.where(distances < FAR, nearest, -1), settings["ids"])

    # Place -1, that of a record which cannot be used, gets what is appended.
    nearest = np.append(nearest, 0)[barcodes.places]
    distances = np.append(distances, FAR)[barcodes.places]
    levels = {
        identity: np.where(distances <= to_radius(identity), numbers[nearest].astype(str), UNASSIGNED).tolist()
        for identity, numbers in zip(identities, model.arrays["clusters"], strict=True)
    }
    answers = levels[identities[0]]
    unlike = f"no saved sequence reaches the identity {identities[0]}"
    notes = [
        unlike if answer == UNASSIGNED and not note else note
        for note, answer in zip(barcodes.notes, answers, strict=True)
    ]
    confidence = np.where(distances <= to_radius(identities[0]), 1 - distances / FAR, 0)
    if "ids" in settings and not protein:
        for record, mosaic, note in _find_recombinants(barcodes, saved, model.arrays["clusters"][0], settings["ids"]):
            notes[record] = "; ".join(filter(None, [note, notes[record]]))
            confidence[record] = mosaic.lower(confidence[record])
    extra = level_columns(levels)
    if names:
        extra["suggested_name"] = ["" if answer == UNASSIGNED else names[int(answer) - 1] for answer in answers]
    return Assignments(barcodes.ids, answers, confidence, notes, extra=extra, relatives=relatives), barcodes.files


def _find_recombinants(
    barcodes: Barcodes, saved: list[Codes], clusters: Ints, ids: list[str]
) -> Iterator[tuple[int, Mosaic, str]]:
    """(record, mosaic, note) for each record that follows two of the saved sequences, which have these clusters."""
    parents = choose_parents(saved, clusters)
    names = [f"{ids[row]} in cluster {clusters[row]}" for row in parents]
    found = find_recombinants(barcodes.distinct, [saved[row] for row in parents])
    for record in np.flatnonzero(np.isin(barcodes.places, list(found))).tolist():
        mosaic = found[barcodes.places[record]]
        mosaic = mosaic.on_other_strand() if barcodes.flipped[record] else mosaic
        yield record, mosaic, mosaic.note(names)


def _find_relatives(aligner: Aligner, barcodes: Barcodes, linked: Rows, ids: list[str]) -> Relatives:
    """`linked` [distinct] is the saved row that each query is placed by, or -1."""
    queries = np.arange(len(ids), len(aligner))
    hits = find_hits(aligner, queries[linked < 0], len(ids))
    nearest, identity, coverage = measure_relatives(aligner, np.append(np.full(len(ids), -1), linked), hits)
    rows = len(ids) + barcodes.places
    return name_relatives(ids, np.where(barcodes.places >= 0, nearest[rows], -1), identity[rows], coverage[rows])


def _without_genomes(barcodes: Barcodes) -> Barcodes:
    """A model with the unchained similarity places only barcodes."""
    long = barcodes.lengths > LONGEST_BARCODE
    notes = [
        f"too long for this model, whose limit is {LONGEST_BARCODE:,} bases" if is_long else note
        for is_long, note in zip(long.tolist(), barcodes.notes, strict=True)
    ]
    distinct = [codes if len(codes) <= LONGEST_BARCODE else codes[:0] for codes in barcodes.distinct]
    return replace(barcodes, notes=notes, distinct=distinct, places=np.where(long, -1, barcodes.places))
