"""`cgrjax regions`: which parts of the sequences tell the classes apart."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.configs.classify import DEFAULT_FOLDS, Regions
from cgrjax.configs.common import DEFAULT_SEED, check_seed
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.jobs.classify import (
    References,
    check_groups,
    draw_folds,
    find_copies,
    guess_in_folds,
    read_references,
    score_folds,
)
from cgrjax.jobs.regions import windows
from cgrjax.jobs.regions.locate import Layout, cut_out, find_16s_regions, tile, without_padding
from cgrjax.jobs.regions.report import regions_page
from cgrjax.jobs.regions.result import WHOLE, RankedRegions, read_regions
from cgrjax.jobs.regions.substrings import best_substrings
from cgrjax.report.page import write_report
from cgrjax.results import Row, Table, Tables
from cgrjax.runtime import cache_compilations, log, progress
from cgrjax.sequences import MIN_LENGTH, Codes, Sequences, reverse_complement

DEFAULT_TILES = 10
MAX_FRAMES = 100


def regions(
    inputs: Inputs | Sequences,
    labels: LabelSource,
    settings: Regions | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> RankedRegions:
    """Rank regions by cross-validated accuracy, list each class's signature substrings, and draw spectrograms.

    All regions are scored on the same sequences, those that have them all, and in the same folds,
    which keep near copies together.
    """
    settings = settings or Regions()
    check_seed(seed)
    require(folds >= 2, f"--folds must be at least 2, not {folds}")
    run = Run("regions", out, force=force, regions=settings, folds=folds, per_file=per_file, seed=seed)
    references = read_references(inputs, labels, None, per_file=per_file)
    run.read_metadata(metadata, references.sequences.ids)
    run.has_read(references.sequences.files, labels)
    cache_compilations()
    layout = _locate(references, settings)
    complete = _long_enough(layout.bounds).min(axis=1)
    known, classes = np.unique(references.classes[complete], return_inverse=True)
    if len(known) < 2 or len(classes) < folds:
        raise DataError(f"only {len(classes)} sequences, of {len(known)} labels, have all of {', '.join(layout.names)}")
    oriented = (reverse_complement(c) if flip else c for c, flip in zip(references.codes, layout.flipped, strict=True))
    codes = list(compress(oriented, complete))
    names = [references.taxonomy.labels[number] for number in known]
    layout_kept = Layout(layout.names, layout.bounds[complete], layout.flipped[complete])
    copies = find_copies(codes, classes)
    check_groups(copies, folds)
    tables = _compare(
        codes, classes, names, layout_kept, draw_folds(codes, classes, folds, seed, copies), settings, seed
    )
    tables["positions"] = Table.of(_list_positions(references, layout))
    run.lap("rank")
    ids = [references.sequences.ids[row] for row in compress(references.rows, complete)]
    pictures = {}
    for number in np.argsort(-np.bincount(classes), kind="stable")[: settings.pictures]:
        rows = np.flatnonzero(classes == number)[:MAX_FRAMES].tolist()
        drawn = windows.spectrograms([without_padding(codes[row]) for row in rows])
        pictures[names[number]] = {ids[row]: own for row, own in zip(rows, drawn, strict=True)}
    result = RankedRegions(pictures, tables=tables)
    if run.out:
        with run.saving() as folder:
            result.write(folder)
            write_report(run, folder, regions_page, result, references)
    return result


def _long_enough(bounds: Ints) -> np.ndarray:
    return bounds[..., 1] - bounds[..., 0] >= MIN_LENGTH


def _locate(references: References, settings: Regions) -> Layout:
    """The regions that at least half of the references have."""
    codes = list(map(without_padding, references.codes))
    if settings.table:
        names, bounds = read_regions(Path(settings.table), references.sequences.ids)
        bounds = bounds[references.rows]
        lengths = np.array([len(own) for own in codes])
        layout = Layout(names, np.minimum(bounds, lengths[:, None, None]), np.zeros(len(codes), bool))
    elif settings.tiles:
        layout = tile(codes, settings.tiles)
    elif _long_enough((layout := find_16s_regions(codes)).bounds).mean(axis=0).max() < 0.5:
        count = int(np.clip(np.median([len(own) for own in codes]) // (2 * MIN_LENGTH), 1, DEFAULT_TILES))
        log.info(f"Most sequences hold no region of 16S, so each is cut into {count} tiles.")
        layout = tile(codes, count)
    common = _long_enough(layout.bounds).mean(axis=0) >= 0.5
    if not common.any():
        raise DataError(f"no region has {MIN_LENGTH} bases or more in half of the sequences")
    if not common.all():
        log.info(f"Most sequences lack {MIN_LENGTH} bases of {', '.join(compress(layout.names, ~common))}; left out.")
    return Layout(list(compress(layout.names, common)), layout.bounds[:, common], layout.flipped)


def _compare(
    codes: Sequence[Codes], classes: Ints, labels: list[str], layout: Layout, folds: Ints, settings: Regions, seed: int
) -> Tables:
    joined = list(map(without_padding, codes))
    whole = np.array([[[0, len(own)]] for own in joined])
    ranking: list[Row] = []
    substrings: list[Row] = []
    sizes = np.bincount(classes).tolist()
    every = zip([*layout.names, WHOLE], np.hstack([layout.bounds, whole]).swapaxes(0, 1), strict=True)
    for name, bounds in progress("Regions", list(every), unit=" regions"):
        parts = [cut_out(own, start, end) for own, (start, end) in zip(codes, bounds, strict=True)]
        scores = score_folds(classes, guess_in_folds(parts, classes, folds, seed), folds)
        start, end = np.median(bounds, axis=0).astype(int).tolist()
        ranking.append({"region": name, "start": start + 1, "end": end, "sequences": len(codes), **scores})
        for found in best_substrings(parts, classes, settings.substring) if len(ranking) <= len(layout.names) else ():
            counts = {"in_class": found.inside, "class_size": sizes[found.label], "in_others": found.outside}
            row = {"label": labels[found.label], "region": name, **counts, "f1": found.f1, "substring": found.letters}
            substrings.append(row)
    if settings.posteriors:
        answers = windows.classify_by_posteriors(joined, layout.bounds, classes, folds, seed)
        for row, said in zip(ranking, answers, strict=True):
            row["posterior_accuracy"] = score_folds(classes, said, folds)["accuracy"]
    ranking.sort(key=lambda row: -row["accuracy"])
    substrings.sort(key=lambda row: (row["label"], -row["f1"]))
    return {"ranking": Table.of(ranking).rounded(), "substrings": Table.of(substrings).rounded()}


def _list_positions(references: References, layout: Layout) -> list[Row]:
    """A row for each region of each input, counted along the strand that was given; or one row with the reason."""
    places = {row: place for place, row in enumerate(references.rows)}
    rows = []
    for row, name in enumerate(references.sequences.ids):
        blank = dict.fromkeys(("sequence_id", "region", "start", "end", "strand", "note"), "") | {"sequence_id": name}
        if row not in places:
            rows.append(blank | {"note": references.notes[row]})
            continue
        flipped = layout.flipped[places[row]]
        length = len(without_padding(references.sequences.codes[row]))
        for region, (start, end) in zip(layout.names, layout.bounds[places[row]].tolist(), strict=True):
            start, end = (length - end, length - start) if flipped else (start, end)
            found = {"start": start + 1, "end": end, "strand": "-" if flipped else "+"}
            missing = {"note": "not found, or too short; the sequence is left out"}
            rows.append(blank | {"region": region} | (found if end - start >= MIN_LENGTH else missing))
    return rows
