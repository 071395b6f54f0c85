"""`cgrjax demo`: the main job from start to end, on simulated genomes."""

from pathlib import Path

from cgrjax.configs.common import DEFAULT_SEED
from cgrjax.configs.simulate import Simulation
from cgrjax.io.files import PathLike
from cgrjax.io.run import Run
from cgrjax.jobs.cluster import cluster
from cgrjax.jobs.simulate import simulate
from cgrjax.results import Assignments


def demo(*, seed: int = DEFAULT_SEED, out: PathLike | None = None, force: bool = False) -> Assignments:
    """Simulate genomes, cluster them and score the clusters. `out` gets the results, and the data in `input/`."""
    Run("demo", out, force=force)  # refuses a used folder before the data goes into it
    sequences, labels = simulate(seed=seed, out=out and Path(out, "input"), force=force)
    return cluster(sequences, Simulation.clusters, labels=labels, seed=seed, out=out, force=force)
