"""What `cgrjax simulate` makes."""

from dataclasses import dataclass

from cgrjax.configs.common import Settings
from cgrjax.errors import require


@dataclass(frozen=True)
class Simulation(Settings):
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


@dataclass(frozen=True)
class Outbreak(Settings):
    """Aligned genomes of strains that descend from one random ancestor, or from each other."""

    sizes: tuple[int, ...] = (80,) * 5
    """Rows of each strain."""
    length: int = 30_000
    """Columns."""
    defining: int = 12
    """Substitutions from a strain's parent to its founder."""
    private: float = 4
    """Mean substitutions from a row's parent to the row."""
    inherited: bool = False
    """A row's parent is any earlier row of its strain, not always the founder, so strains have sub-lineages."""
    missing: float = 0.02
    """Mean share of a row that is lost in a run of N."""

    def __post_init__(self) -> None:
        require(min(self.sizes, default=0) > 0, "each strain needs at least one row")
        require(0 <= self.defining <= self.length > 0, "a founder cannot have more substitutions than columns")
        require(self.private >= 0 and 0 <= self.missing <= 1, "private is at least 0, and missing a share")
        require(sum(self.sizes) * self.length <= 2e9, "the limit is 2 billion simulated cells")
