"""The strains as the possible parents of a recombinant."""

from typing import NamedTuple

import numpy as np

from cgrjax.align.mosaics import Mosaic, find_in_alignment
from cgrjax.arrays import Ints, chunks
from cgrjax.jobs.strains.alignment import MISSING, Alignment
from cgrjax.jobs.strains.mutations import Consensus
from cgrjax.sequences import Codes

FIXED_SHARE = 0.7
"""A parent has a base only where so many of its rows agree. The rest is the strain's own diversity, and no evidence."""
BATCH_CELLS = 1 << 24


class Parents(NamedTuple):
    strains: Ints
    """[parents]. A strain that is itself a recombinant of larger ones is no parent."""
    columns: Ints
    """Those in which strains differ, and the last."""
    positions: Ints
    """[columns], in the reference."""
    codes: Codes
    """[parents, columns]"""

    @classmethod
    def of(cls, consensus: Consensus, positions: Ints) -> "Parents":
        """From strains that are sorted by falling size, and the positions of all columns."""
        fixed = (consensus.codes < 4) & (consensus.carriers >= FIXED_SHARE * consensus.read)
        codes = np.where(fixed, consensus.codes, np.uint8(MISSING))
        differ = (codes * fixed).max(axis=0) > codes.min(axis=0)
        columns = np.union1d(np.flatnonzero(differ), len(positions) - 1)
        codes = codes[:, columns]
        strains = list(range(len(codes)))[:2]
        for strain in range(2, len(codes)):
            if not find_in_alignment(codes[[strain]], codes[strains], positions=positions[columns]):
                strains.append(strain)
        return cls(np.array(strains), columns, positions[columns], codes[strains])

    def find_recombinants(self, alignment: Alignment, rows: Ints) -> dict[int, Mosaic]:
        """Among these rows; each with its parents as strains."""
        found = {}
        for block in chunks(rows, BATCH_CELLS // len(self.columns) + 1):
            mosaics = find_in_alignment(alignment.codes(block, self.columns), self.codes, positions=self.positions)
            for place, mosaic in mosaics.items():
                found[int(block[place])] = mosaic._replace(parents=tuple(self.strains[list(mosaic.parents)].tolist()))
        return found
