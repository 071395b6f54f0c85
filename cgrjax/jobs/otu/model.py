"""The saved clusters, and `cgrjax predict` with them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, to_radius
from cgrjax.align.index import find_nearest
from cgrjax.errors import require
from cgrjax.io.barcodes import Barcodes, read_barcodes
from cgrjax.io.model import Model
from cgrjax.io.records import Inputs
from cgrjax.jobs.otu.result import level_columns
from cgrjax.results import UNASSIGNED, Assignments

NEIGHBOURS = 16


def make_model(
    barcodes: Barcodes,
    saved: NDArray,
    identities: Sequence[float],
    overlap: float,
    numbers: NDArray,
    names: Sequence[str],
) -> Model:
    """The `saved` distinct sequences, their clusters from `numbers` [levels, distinct], and the clusters' names."""
    settings = {"identities": identities, "overlap": overlap, "protein": barcodes.protein, "names": names}
    settings["chained"] = True
    sequences = [barcodes.distinct[row] for row in saved.tolist()]
    lengths = np.array([len(codes) for codes in sequences], np.int32)
    codes = np.concatenate(sequences)
    return Model("otu", settings, {"codes": codes, "lengths": lengths, "clusters": numbers[:, saved].astype(np.int32)})


def place(model: Model, inputs: Inputs, *, per_file: bool = False) -> tuple[Assignments, list[Path]]:
    """Each barcode joins the most similar saved sequence, at every level whose identity it reaches."""
    require(not per_file, "--per-file does not apply to barcodes")
    identities, protein, names = (model.settings[key] for key in ("identities", "protein", "names"))
    barcodes = read_barcodes(inputs, "protein" if protein else "dna")
    saved = np.split(model.arrays["codes"], np.cumsum(model.arrays["lengths"])[:-1])
    chained = model.settings.get("chained", False)  # older models were made with the best local alignment alone
    aligner = Aligner([*saved, *barcodes.distinct], protein=protein, overlap=model.settings["overlap"], chained=chained)
    nearest, distances = find_nearest(aligner, len(saved), to_radius(min(identities)), NEIGHBOURS)
    # A copy is placed as its original, also where it ties with a fragment, or its ambiguous letters match nothing.
    originals = {codes.tobytes(): row for row, codes in enumerate(saved)}
    for query, codes in enumerate(barcodes.distinct):
        if (row := originals.get(codes.tobytes())) is not None:
            nearest[query], distances[query] = row, 0
    nearest, distances = np.append(nearest, 0)[barcodes.places], np.append(distances, FAR)[barcodes.places]
    levels = {
        identity: np.where(distances <= to_radius(identity), numbers[nearest].astype(str), UNASSIGNED).tolist()
        for identity, numbers in zip(identities, model.arrays["clusters"], strict=True)
    }
    answers, unlike = levels[identities[0]], f"no saved sequence reaches the identity {identities[0]}"
    notes = [note or unlike * (answer == UNASSIGNED) for note, answer in zip(barcodes.notes, answers, strict=True)]
    confidence = np.where(distances <= to_radius(identities[0]), 1 - distances / FAR, 0)
    extra = level_columns(levels)
    if names:
        extra["suggested_name"] = ["" if answer == UNASSIGNED else names[int(answer) - 1] for answer in answers]
    return Assignments(barcodes.ids, answers, confidence, notes, extra=extra), barcodes.files
