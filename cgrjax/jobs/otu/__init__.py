"""`otu`: cluster at identity thresholds. Nothing here needs JAX."""

from cgrjax.jobs.otu.job import otu
from cgrjax.jobs.otu.model import place

__all__ = ["otu", "place"]
