"""Aligned DNA, read into bit planes."""

import numpy as np

from cgrjax.errors import DataError
from cgrjax.io.formats import BLOCK
from cgrjax.io.records import Inputs, read_records
from cgrjax.io.sequences import encode_dna
from cgrjax.jobs.strains.alignment import Alignment, encode_row, pack
from cgrjax.runtime import progress
from cgrjax.sequences import FOREIGN, Origin

NOT_ALIGNED = "align the sequences first (MAFFT, Nextclade), or group them as they are with `cgrjax cluster`"


def read_alignment(inputs: Inputs | Alignment, *, width: int | None = None) -> Alignment:
    """Read rows of one length from files, folders, standard input ("-") or a dictionary of {id: letters}.

    `width` is that of a saved model's alignment, which the rows must have too. An empty record is a row of gaps.
    """
    if isinstance(inputs, Alignment):
        return inputs
    origin, planes, waiting = Origin([]), bytearray(), []
    empty: list[int] = []
    expected = f"the model's alignment has {width or 0:,}; add new rows to it with `mafft --add --keeplength`"
    for record in progress("Reading", read_records(inputs), unit=" rows"):
        codes = encode_row(record.body)
        if codes.max(initial=0) == FOREIGN:
            encode_dna(record)  # names the letter, and the likely cause
        if width is None and len(codes):
            width, expected = len(codes), f"record {record.id!r} has {len(codes):,}; {NOT_ALIGNED}"
        if not len(codes):
            empty.append(len(origin) - len(empty))
        elif len(codes) != width:
            raise DataError(f"{record.place} has {len(codes):,} columns, but {expected}")
        else:
            waiting.append(codes)
        origin.ids.append(record.id)
        origin.descriptions.append(record.description)
        origin.files.extend([record.file] if record.file else [])
        if len(waiting) * len(codes) >= BLOCK:
            planes += pack(np.array(waiting)).data
            waiting = []
    if width is None:
        raise DataError(f"{record.place} is empty, as is every other")
    planes += pack(np.array(waiting)).data if waiting else b""
    gaps = pack(encode_row(b"-" * width))
    rows = np.frombuffer(planes, np.uint64).reshape(-1, *gaps.shape)
    return Alignment(**vars(origin), planes=np.insert(rows, empty, gaps, axis=0) if empty else rows, width=width)
