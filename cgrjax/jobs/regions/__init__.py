"""`regions`: which parts of the sequences tell the classes apart."""

from cgrjax.jobs.regions.job import regions

__all__ = ["regions"]
