"""`cluster` and `sweep`: group unlabelled sequences."""

from cgrjax.jobs.cluster.job import cluster, place
from cgrjax.jobs.cluster.sweep_job import sweep

__all__ = ["cluster", "place", "sweep"]
