"""`strains`: find the strains among close genomes, and say what defines them."""

from cgrjax.jobs.strains.alignment import MISSING, decode_row, read_alignment
from cgrjax.jobs.strains.job import strains
from cgrjax.jobs.strains.placing import place

__all__ = ["MISSING", "decode_row", "place", "read_alignment", "strains"]
