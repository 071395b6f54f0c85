"""Tell whether rows are aligned, and align those that are not to one reference.

Rows are aligned if the words that they share stand in the same columns. Their lengths cannot show that.
"""

import os
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints, chunks
from cgrjax.errors import DataError
from cgrjax.io.annotation import Gene, read_genes
from cgrjax.io.files import PathLike
from cgrjax.io.ids import SequenceIds
from cgrjax.io.records import read_file
from cgrjax.io.sequences import encode_dna
from cgrjax.jobs.strains.alignment import (
    GAP,
    MISSING,
    UNRELATED,
    Alignment,
    Planes,
    blocks,
    compare,
    compare_pairs,
    decode_row,
    differences,
    pack,
)
from cgrjax.results import count
from cgrjax.runtime import log
from cgrjax.sequences import Codes, Origin, Sequences, why_unusable

WORD = 16
"""The bases of a word. Four words fill the 64 columns of an element of the planes."""
CANDIDATES = 64
"""The rows that a central one is chosen from."""
MIN_ALIGNED = 0.5
"""The share of a sequence, or of a shorter reference, that must align."""
NOT_ALIGNING = "does not align"
BATCH_BASES = 1 << 25


class Reference(NamedTuple):
    name: str
    codes: Codes
    """In the columns of the alignment, so with gaps if it is a row of one."""
    source: str
    """Where it is from: "file", "row", "central record" or "model"."""
    genes: tuple[Gene, ...] = ()

    @property
    def bases(self) -> Codes:
        return self.codes[self.codes != GAP]


@dataclass(frozen=True)
class Aligned:
    """The rows in common columns, and what the aligner has to say about those that it placed."""

    alignment: Alignment
    reference: Reference | None
    moved: list[int] = field(default_factory=list)
    """The rows that the aligner placed."""
    failures: dict[int, str] = field(default_factory=dict)
    """The note for each row that could not be placed."""
    well_read: list[int] = field(default_factory=list)
    """The placed rows that are mostly bases, and not N. Such a row may be a part of a genome."""
    insertions: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    """For a row: each column that is followed by bases without columns of their own, and those bases."""


def choose_reference(
    rows: Alignment | Sequences, wanted: PathLike | None, annotation: PathLike | None
) -> Reference | None:
    """The row with this id, or else the genome in this file; with its genes."""
    if wanted is None:
        return None
    if isinstance(wanted, str) and wanted in rows.ids:
        reference = _row_as_reference(rows, rows.ids.index(wanted), "row")
    elif os.path.exists(wanted) and not os.path.isdir(wanted):  # noqa: PTH110, PTH112 - Path fails on long text
        reference = _read_reference(Path(wanted), with_genes=annotation is None)
    elif name := SequenceIds(rows.ids).find(str(wanted)):
        reference = _row_as_reference(rows, rows.ids.index(name), "row")
    else:
        problem = f"no row has the id {str(wanted)!r}, and no file has that name"
        raise DataError(f"{source_of(rows)}{problem}; the first id is {rows.ids[0]!r}")
    if annotation is None:
        return reference
    if not Path(annotation).exists() or Path(annotation).is_dir():
        raise DataError(f"{annotation}: no such file")
    return reference._replace(genes=tuple(read_genes(Path(annotation), reference.name, reference.bases)))


def source_of(rows: Origin) -> str:
    """Begins a message."""
    return f"{rows.files[0]}: " if rows.files else ""


def _row_as_reference(rows: Alignment | Sequences, row: int, source: str) -> Reference:
    codes = rows.row(row) if isinstance(rows, Alignment) else np.minimum(rows.codes[row], MISSING)
    return Reference(rows.ids[row], codes, source)


def _read_reference(path: Path, *, with_genes: bool) -> Reference:
    record, *others = read_file(path)
    if others:
        remedy = "give one genome, or run each segment on its own"
        raise DataError(f"{path}: the reference holds {1 + len(others):,} records; {remedy}")
    codes = np.minimum(encode_dna(record), MISSING)
    genes = read_genes(path, record.id, codes, required=False) if with_genes and path.is_file() else []
    return Reference(record.id, codes, "file", tuple(genes))


def line_up(rows: Alignment | Sequences, reference: Reference | None) -> Aligned:
    """Keep the columns of rows that are aligned, and give the others those of the reference or of a central record."""
    if isinstance(rows, Sequences):
        return align_all(rows, reference)
    own_columns = reference is None or reference.source == "row"
    if reference is None or own_columns:
        guide = _central_row(rows)
    elif len(reference.codes) == rows.width:
        guide = reference.codes
    else:
        return align_all(rows, reference)
    shifted = find_shifted(rows, guide)
    if own_columns and 2 * shifted.sum() >= len(rows):
        log.info("The rows have one length, but the words that they share stand in different columns.")
        return align_all(rows, reference)
    return _realign(rows, np.flatnonzero(shifted), guide, reference)


def _central_row(alignment: Alignment) -> Codes:
    """Of a sample of the rows, the one with the most bases that match those of the others."""
    sample = alignment.content_order[:CANDIDATES]
    differing, compared = compare_pairs(alignment.planes[sample])
    return alignment.row(sample[(compared - differing).sum(axis=1).argmax()])


def find_shifted(alignment: Alignment, guide: Codes) -> NDArray[np.bool_]:
    """[rows]: whether a row is out of step with the guide [columns].

    It is out of step if 64 columns look unrelated, and hold a word that the guide has elsewhere, on either strand.
    A row with gaps between its bases has been aligned, and a multiple alignment knows better than a pair where
    repeats belong. So such a row must also look unrelated as a whole.
    """
    found = np.zeros(len(alignment), bool)
    guide_planes = pack(guide)
    guide_words = None
    for rows in blocks(np.arange(len(alignment)), alignment.width // 2):
        planes = alignment.planes[rows]
        differing, compared = map(np.bitwise_count, differences(planes, guide_planes))
        odd_rows, odd_places = np.nonzero((differing > compared // 2) & (differing > WORD))
        if not len(odd_rows):
            continue
        if guide_words is None:
            bases = guide[guide != GAP]
            guide_words = np.union1d(_words_of(bases), _words_of(np.where(bases < 4, 3 - bases, bases)[::-1]))
        words, whole = _as_words(planes[odd_rows, :, odd_places, None])
        in_place = words == _as_words(guide_planes.T[odd_places, :, None])[0]
        known = np.searchsorted(guide_words, words, "right") > np.searchsorted(guide_words, words)
        unrelated = differing.sum(axis=1) > UNRELATED * compared.sum(axis=1)
        for place in set(odd_rows[(known & whole & ~in_place).any(axis=1)].tolist()):
            found[rows[place]] = unrelated[place] or "-" not in decode_row(alignment.row(rows[place])).strip("N-")
    return found


def _as_words(planes: Planes) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """Each 16 columns of planes [rows, 3, elements] as a number, and whether all hold a base: [rows, 4 · elements]."""
    low, high, blank = np.ascontiguousarray(planes).view(np.uint16).swapaxes(0, 1)
    return low.astype(np.uint32) << WORD | high, blank == 0


def _words_of(codes: Codes) -> NDArray[np.uint32]:
    """The distinct words at any position, rising."""
    padded = np.append(codes, np.full(WORD, MISSING, np.uint8))
    words, whole = _as_words(pack(np.stack([padded[shift : shift + len(codes)] for shift in range(WORD)])))
    words = np.sort(words[whole])
    return words[np.diff(words, prepend=-1) != 0]


def central_record(sequences: Sequences) -> int:
    """Of a sample and of the longest, the sequence whose words the others share most. So it is whole, and typical."""
    checksums = [zlib.crc32(codes.tobytes()) for codes in sequences.codes]
    order = np.lexsort((np.array(sequences.ids), np.array(checksums)))  # the input's order leaves no trace
    lengths = np.array([np.count_nonzero(sequences.codes[row] < 4) for row in order])
    longest = np.argsort(-lengths, kind="stable")[: CANDIDATES // 4]
    candidates = order[np.union1d(np.arange(len(order))[:CANDIDATES], longest)]
    words = [_words_of(np.minimum(sequences.codes[row], MISSING)) for row in candidates]
    shared = np.sort(np.concatenate(words[:CANDIDATES]))
    scores = []
    for place, own in enumerate(words):
        holders = np.searchsorted(shared, own, "right") - np.searchsorted(shared, own)
        others = holders.sum() - len(own) if place < CANDIDATES else holders.sum()
        scores.append((others, len(own)))
    return int(candidates[scores.index(max(scores))])


def align_all(rows: Alignment | Sequences, reference: Reference | None) -> Aligned:
    """Align every row afresh, whatever gaps it had."""
    sequences = rows.without_gaps() if isinstance(rows, Alignment) else rows
    reference = reference or _row_as_reference(sequences, central_record(sequences), "central record")
    if reference.source != "model":  # a model keeps its columns
        reference = reference._replace(codes=reference.bases)
    if problem := why_unusable(reference.bases):
        raise DataError(
            f"{source_of(rows)}the rows are not aligned, and {reference.name!r} cannot guide them: {problem}"
        )
    log.info(f"Aligning {count(len(sequences), 'sequence')} to {reference.name} ({reference.source}).")
    return _align(sequences, reference)


def _realign(alignment: Alignment, rows: Ints, guide: Codes, reference: Reference | None) -> Aligned:
    """Align some rows to the guide, in the columns that the others have. A row that gains no matches stays as it is."""
    if not len(rows):
        return Aligned(alignment, reference)
    trial = _align(alignment.without_gaps(rows), Reference("", guide, "row"))
    before, after = (compare(planes, pack(guide)) for planes in (alignment.planes[rows], trial.alignment.planes))
    gains = (after[1] - after[0]) - (before[1] - before[0])
    row_of = {int(place): int(rows[place]) for place in np.flatnonzero(gains >= WORD)}
    if not row_of:
        return Aligned(alignment, reference)
    moved = list(row_of.values())
    log.info(f"Aligned {count(len(moved), 'row')} anew that did not line up, such as {alignment.ids[moved[0]]}.")
    planes = alignment.planes.copy()
    planes[moved] = trial.alignment.planes[list(row_of)]
    if reference and reference.source == "row" and alignment.ids.index(reference.name) in moved:
        return align_all(alignment, reference)  # its positions and strand are the ones to keep
    return Aligned(
        replace(alignment, planes=planes),
        reference,
        moved,
        well_read=[row_of[place] for place in trial.well_read if place in row_of],
        insertions={row_of[place]: found for place, found in trial.insertions.items() if place in row_of},
    )


def _align(sequences: Sequences, reference: Reference) -> Aligned:
    """Give each sequence the reference's columns. One that does not align becomes a row of gaps."""
    from cgrjax.align import reference as aligner  # loads Numba, which aligned input does without

    bases = reference.bases
    columns = np.flatnonzero(reference.codes != GAP)
    as_cells = bytes(GAP if code == aligner.GAP else min(code, MISSING) for code in range(256))
    cells = np.full(len(reference.codes), GAP, np.uint8)
    planes = np.repeat(pack(cells)[None], len(sequences), axis=0)
    origin = sequences.ids, sequences.descriptions, sequences.files
    result = Aligned(Alignment(*origin, planes=planes, width=len(cells)), reference)
    for rows in chunks(range(len(sequences)), BATCH_BASES // len(bases) + 1):
        for row, found in zip(rows, aligner.align_to(bases, [sequences.codes[row] for row in rows]), strict=True):
            codes = sequences.codes[row]
            read = int(np.count_nonzero(codes < 4))
            share = np.count_nonzero(found.bases < 4) / max(min(read, len(bases)), 1)
            if share < MIN_ALIGNED:
                note = f"{NOT_ALIGNING} to {reference.name}: only {int(100 * share)} % does"
                result.failures[row] = why_unusable(codes) or note
                continue
            cells[columns] = np.frombuffer(found.bases.tobytes().translate(as_cells), np.uint8)
            planes[row] = pack(cells)
            result.moved.append(row)
            if 2 * read >= len(codes):
                result.well_read.append(row)
            for place, added in found.insertions:
                letters = decode_row(np.minimum(added, MISSING))
                result.insertions.setdefault(row, []).append((int(columns[place - 1]), letters))
    return result
