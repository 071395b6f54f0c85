"""The methods of `cgrjax otu`."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, Literal

from cgrjax.configs.common import Settings
from cgrjax.errors import require

Molecule = Literal["auto", "dna", "protein"]

DEFAULT_OVERLAP = 0.5
DEFAULT_MIN_SIZE = 2
LOWEST_IDENTITY = {"dna": 0.7, "protein": 0.2}
"""Below these, related sequences share too few words, and their alignments hardly beat chance."""


@dataclass(frozen=True)
class OtuMethod(Settings):
    name: ClassVar[str]


@dataclass(frozen=True)
class Average(OtuMethod):
    """Average linkage: two clusters merge while their members reach the identity on average."""

    name = "average"

    neighbours: int = 6
    """Links that the word index proposes for each sequence."""
    sample: int = 32
    """Members that stand for a cluster in an average."""

    def __post_init__(self) -> None:
        require(1 <= self.neighbours <= 256, "--neighbours must be from 1 to 256")
        require(1 <= self.sample <= 1024, "--sample must be from 1 to 1024")


@dataclass(frozen=True)
class Abundance(OtuMethod):
    """For reads: by falling abundance, each sequence joins the nearest centroid in reach, or becomes one."""

    name = "abundance"


@dataclass(frozen=True)
class Components(OtuMethod):
    """Connected components of the links, which is single linkage."""

    name = "components"


@dataclass(frozen=True)
class Transitivity(OtuMethod):
    """Cluster editing: make the links into disjoint cliques at a low cost."""

    name = "transitivity"


@dataclass(frozen=True)
class Ordered(OtuMethod):
    order: Literal["length", "input", "greedy"] = "length"
    """How sequences are visited: by falling length, as they were read, or grouped by a loose greedy pass."""


@dataclass(frozen=True)
class Greedy(Ordered):
    """Each sequence joins the first centroid that it is linked to, or becomes one."""

    name = "greedy"


@dataclass(frozen=True)
class Mlc1(Ordered):
    """Greedy clusters within blocks, joined by the components of their representatives."""

    name = "mlc1"

    blocks: int = 10
    """How many blocks the sequences are cut into."""
    representative: Literal["almost-central", "central", "first"] = "almost-central"
    """What stands for a group: the most central of ten members or of all, or the member that founded it."""

    def __post_init__(self) -> None:
        require(self.blocks > 0, "--blocks must be at least 1")


@dataclass(frozen=True)
class Mlc(Mlc1):
    """Multilevel clustering: mlc1 splits large groups at rising thresholds."""

    name = "mlc"

    first_level: float = 0.7
    """The first threshold, as a share of the identity. Each next one is halfway to the identity."""
    size_limit: int = 300
    """A smaller group is finished at once."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.first_level <= 1, "--first-level must be from 0 to 1")
        require(self.size_limit > 1, "--size-limit must be at least 2")


@dataclass(frozen=True)
class Rmlc(Mlc):
    """Recursive multilevel clustering: blocks and representatives are clustered in levels too."""

    name = "rmlc"

    first_level: float = 0.95
    """The first threshold, as a share of the identity. Each next one is halfway to the identity."""
    recursion_limit: int = 1000
    """More sequences than this are clustered recursively, and fewer by mlc."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.recursion_limit > 1, "--recursion-limit must be at least 2")


OTU_METHODS: dict[str, type[OtuMethod]] = {
    m.name: m for m in (Average, Abundance, Greedy, Components, Transitivity, Mlc1, Mlc, Rmlc)
}


def default_method(samples: bool) -> type[OtuMethod]:
    return Abundance if samples else Average


def check_identities(identity: float | Iterable[float]) -> list[float]:
    """The distinct thresholds, from the highest down."""
    given = list(identity) if isinstance(identity, Iterable) and not isinstance(identity, str) else [identity]
    require(given and all(isinstance(t, Real) for t in given), "--identity needs one or more numbers, such as 0.97")
    identities = sorted({float(t) for t in given}, reverse=True)  # type: ignore[arg-type]
    for t in identities:
        require(not 1 < t <= 100, f"--identity is a share, not a percentage: for {t:g} %, give {t / 100:g}")
        require(0 < t <= 1, f"--identity must be above 0 and at most 1, not {t:g}")
    return identities
