"""The methods of `cgrjax cluster`."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from cgrjax.errors import require

FeatureName = Literal["spaced", "kmers"]


@dataclass(frozen=True)
class ClusterMethod:
    name: ClassVar[str]
    """Also the module in `cgrjax.methods` whose `fit` runs it."""
    merges_repeats: ClassVar[bool] = False
    """Whether it sees each distinct sequence once, with input order and strand removed."""


@dataclass(frozen=True)
class OnLandmarks(ClusterMethod):
    merges_repeats = True

    features: FeatureName = "spaced"
    """What is compared: background-corrected spaced words of both strands, or raw 6-mer frequencies."""
    landmarks: int = 2048
    """The most sequences to learn from. The others are placed by their similarity to these."""

    def __post_init__(self) -> None:
        require(16 <= self.landmarks <= 8192, "--landmarks must be from 16 to 8192")


@dataclass(frozen=True)
class Contrastive(OnLandmarks):
    """Twin-contrastive networks that refine graph cuts and vote."""

    name = "contrastive"

    members: int = 5
    """Networks in the ensemble."""
    steps: int = 150
    """Training steps."""
    learning_rate: float = 0.01
    """Adam's first step size, which falls to zero along a cosine."""
    alpha: float = 0.7
    """Weight of the instance loss; the cluster loss gets the rest."""
    temperature: float = 0.3
    """Temperature of the instance loss."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.members > 0 and self.steps > 0, "--members and --steps must be at least 1")
        require(0 <= self.alpha <= 1, "--alpha must be from 0 to 1")
        require(self.learning_rate > 0 and self.temperature > 0, "rates and temperatures must be above 0")


@dataclass(frozen=True)
class Graph(OnLandmarks):
    """One spectral cut of the neighbour graph."""

    name = "graph"


@dataclass(frozen=True)
class KMeans(ClusterMethod):
    """The usual baseline: k-means on word frequencies."""

    name = "kmeans"

    features: FeatureName = "kmers"
    """What is compared: raw 6-mer frequencies, or background-corrected spaced words of both strands."""


CLUSTER_METHODS: dict[str, type[ClusterMethod]] = {m.name: m for m in (Contrastive, Graph, KMeans)}
"""The default comes first."""
