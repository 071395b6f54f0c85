"""The methods of `cgrjax strains`, what it reports, and simulated outbreaks."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from cgrjax.configs.common import Settings
from cgrjax.errors import require

MAX_STRAINS = 256
MAX_LEAVES = 5000


@dataclass(frozen=True)
class StrainMethod(Settings):
    name: ClassVar[str]


@dataclass(frozen=True)
class Adaptive(StrainMethod):
    """Joins rows by the mutations that they share. It needs no threshold and no count."""

    name = "adaptive"

    size_weight: float = 0.5
    """How much a lineage's size counts beside its mutations: 0 not at all, 1 as in k-means. Near copies count once."""

    def __post_init__(self) -> None:
        require(0 <= self.size_weight <= 1, "--size-weight must be from 0 to 1")


@dataclass(frozen=True)
class Published(StrainMethod):
    max_missing: float = 0.05
    """Keep the columns in which less than this share of the rows has no base."""
    min_entropy: float | Literal["auto"] = 0.145
    """Keep the columns whose entropy, from 0 to 1, is above this. `auto` takes it from a mixture fit."""
    neighbours: int = 75
    """Link each row to this many others."""
    dimensions: int | None = None
    """Axes of the embedding."""
    max_clusters: int = 9
    """The largest count that the elbow curve offers."""

    def __post_init__(self) -> None:
        require(0 < self.max_missing <= 1, "--max-missing is a share above 0 and up to 1, such as 0.05")
        require(self.min_entropy == "auto" or 0 <= self.min_entropy < 1, "--min-entropy is from 0 to 1, or auto")
        require(self.neighbours > 0, "--neighbours must be at least 1")
        require(self.dimensions is None or self.dimensions > 0, "--dimensions must be at least 1")
        require(0 < self.max_clusters <= MAX_STRAINS, f"--max-clusters must be from 1 to {MAX_STRAINS}")


@dataclass(frozen=True)
class Spectral(Published):
    """The published route through the Laplacian of the neighbour graph."""

    name = "spectral"

    dimensions: int | None = None
    """Eigenvectors to keep; by default as many as clusters, or as stand before the widest gap in the eigenvalues."""
    laplacian: Literal["plain", "normalised"] = "plain"
    """D - A, or I - D^-½ A D^-½."""


@dataclass(frozen=True)
class Isomap(Published):
    """The published route through shortest paths in the neighbour graph."""

    name = "isomap"

    neighbours: int = 120
    """Link each row to this many others."""
    dimensions: int | None = 15
    """Axes of the embedding."""


STRAIN_METHODS: dict[str, type[StrainMethod]] = {m.name: m for m in (Adaptive, Spectral, Isomap)}
"""The default comes first."""


@dataclass(frozen=True)
class Trees(Settings):
    """How the trees are built."""

    tree: Literal["upgma", "nj"] = "upgma"
    """Average linkage, or neighbour joining."""
    leaves: int | None = None
    """Rows in the tree, drawn evenly from the strains. By default all, or 300 where there are over 1,000."""

    def __post_init__(self) -> None:
        require(self.leaves is None or 0 < self.leaves <= MAX_LEAVES, f"--leaves must be from 1 to {MAX_LEAVES}")
