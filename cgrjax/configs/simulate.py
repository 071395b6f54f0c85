"""What `cgrjax simulate` makes."""

from dataclasses import dataclass

from cgrjax.errors import require


@dataclass(frozen=True)
class Simulation:
    """Clusters of genomes that descend from one random ancestor."""

    clusters: int = 4
    """Number of clusters."""
    size: int = 50
    """Genomes in each cluster."""
    length: int = 5000
    """Bases in the ancestor."""
    between: float = 0.1
    """Share of sites that change from the ancestor to a cluster's founder."""
    within: float = 0.03
    """Share of sites that change from a founder to each member."""

    def __post_init__(self) -> None:
        require(
            min(self.clusters, self.size, self.length) > 0,
            "--clusters, --size and --length must be at least 1",
        )
        require(0 <= self.between <= 1 and 0 <= self.within <= 1, "--between and --within are shares from 0 to 1")
        bases = self.clusters * self.size * self.length
        require(bases <= 2e9, f"the limit is 2 billion simulated bases, and this asks for {bases:,}")
