"""The methods of `cgrjax train` and `cgrjax crossval`, and the settings of `cgrjax regions`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, get_args

from cgrjax.configs.common import Settings, check_k
from cgrjax.configs.features import Signal, Supervectors
from cgrjax.errors import require

ClassifierName = Literal["linear-svm", "quadratic-svm", "discriminant", "knn", "subspace-discriminant", "subspace-knn"]
CLASSIFIER_NAMES: tuple[ClassifierName, ...] = get_args(ClassifierName)
DEFAULT_FOLDS = 4


@dataclass(frozen=True, kw_only=True)
class ClassifyMethod(Settings):
    name: ClassVar[str]

    certain: float = 0.7
    """Below this confidence, an answer falls back to a higher rank, or is noted as uncertain if there is none."""
    abstain_below: float = 0.0
    """Leave an answer with less confidence unassigned."""

    def __post_init__(self) -> None:
        require(0 <= self.certain <= 1 and 0 <= self.abstain_below <= 1, "--certain and --abstain-below are 0 to 1")


@dataclass(frozen=True, kw_only=True)
class Signature(ClassifyMethod):
    """Ridge regression on the words that a sequence shares with the references."""

    name = "signature"

    genomes: int = 4096
    """The most long references to keep, taken from each class in turn. With more classes than this, a sample of
    the words of every reference is kept instead. Short markers are all kept."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(2 <= self.genomes <= 16384, "--genomes must be from 2 to 16384")


@dataclass(frozen=True, kw_only=True)
class OnFourier(ClassifyMethod):
    classifier: ClassifierName = "linear-svm"
    """One of the six classifiers of SpecGMM's paper."""


@dataclass(frozen=True, kw_only=True)
class SpecGmm(OnFourier, Supervectors):
    """SpecGMM: supervectors of sliding-window spectra."""

    name = "specgmm"

    def __post_init__(self) -> None:
        OnFourier.__post_init__(self)
        Supervectors.__post_init__(self)


@dataclass(frozen=True, kw_only=True)
class MlDsp(OnFourier, Signal):
    """ML-DSP: distances between whole-sequence spectra."""

    name = "mldsp"


@dataclass(frozen=True, kw_only=True)
class Mlp(ClassifyMethod):
    """The supervised baseline of DeLUCS: its network on standardised word frequencies."""

    name = "mlp"

    k: int = 6
    """Word length."""
    steps: int = 120
    """Training steps."""
    learning_rate: float = 3e-4
    """Adam's step size."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_k(self.k)
        require(self.k <= 7, "the network takes a k of at most 7")
        require(self.steps > 0 and self.learning_rate > 0, "--steps and --learning-rate must be above 0")


CLASSIFY_METHODS: dict[str, type[ClassifyMethod]] = {m.name: m for m in (Signature, SpecGmm, MlDsp, Mlp)}
"""The default comes first."""


@dataclass(frozen=True)
class Regions(Settings):
    """Which regions to compare. By default V2 to V7 of 16S; in other sequences, ten tiles."""

    table: Path | None = None
    """A table with the columns region, start and end (from 1, inclusive), and sequence_id if they differ by row."""
    tiles: int | None = None
    """Cut each sequence into this many equal parts."""
    substring: int = 90
    """The length of signature substrings."""
    posteriors: bool = False
    """Also score each region as SpecGMM's paper does: a linear SVM on the mean posteriors of its windows."""
    pictures: int = 12
    """Draw the spectrograms of this many classes, the largest first."""

    def __post_init__(self) -> None:
        require(not (self.table and self.tiles), "give --table or --tiles, not both")
        require(self.tiles is None or 1 <= self.tiles <= 1000, "--tiles must be from 1 to 1000")
        require(8 <= self.substring <= 1000, "--substring must be from 8 to 1000")
        require(self.pictures >= 0, "--pictures cannot be negative")
