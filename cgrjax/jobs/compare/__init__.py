"""`compare`: identity and coverage of pairs of sequences. Nothing here needs JAX."""

from cgrjax.jobs.compare.job import compare

__all__ = ["compare"]
