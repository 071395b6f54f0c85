"""What `cgrjax features` exports."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from cgrjax.configs.common import MAX_SPAN, Settings, check_k
from cgrjax.errors import require

MapName = Literal[
    "PP", "AT_CG", "Int", "IntN", "Atomic", "EIIP", "Real", "JustA", "JustC", "JustG", "JustT",
    "Doublet", "Codons", "Random3", "Random13",
]  # fmt: skip


@dataclass(frozen=True)
class Words(Settings):
    """Counts of words, as vectors or as images."""

    kind: Literal["fcgr", "counts"] = "fcgr"
    """An FCGR square for each sequence, or a vector with the words in alphabetical order."""
    k: int = 6
    """Word length."""
    pattern: str | None = None
    """A spaced word such as 11011011, which skips the bases under a 0. It replaces --k."""
    merge_strands: bool = False
    """Count each word together with its reverse complement."""
    correct_background: bool = False
    """Give log((count + 1) / (expected + 1)), as expected from the sequence's own base frequencies."""

    def __post_init__(self) -> None:
        if self.pattern is None:
            check_k(self.k)
        check_pattern(self.mask)
        symmetric = self.mask == self.mask[::-1]
        require(
            symmetric or not self.merge_strands,
            "--merge-strands needs a pattern that reads the same backwards",
        )

    @property
    def mask(self) -> str:
        return "1" * self.k if self.pattern is None else self.pattern


def check_pattern(pattern: str) -> None:
    well_formed = set(pattern) <= {"0", "1"} and pattern[:1] == pattern[-1:] == "1"
    require(well_formed, f"a pattern is made of 0 and 1 and has a 1 at each end, unlike {pattern!r}")
    require(len(pattern) <= MAX_SPAN, f"a pattern spans at most {MAX_SPAN} bases")
    check_k(pattern.count("1"))


@dataclass(frozen=True)
class Signal(Settings):
    mapping: MapName = "PP"
    """How bases become numbers. PP gives purines -1 and pyrimidines 1."""


@dataclass(frozen=True)
class WholeSpectrum(Signal):
    """ML-DSP's Fourier magnitudes of each whole sequence, cut or extended to the median length."""

    name: ClassVar[str] = "mldsp"


@dataclass(frozen=True)
class Spectra(Signal):
    """Fourier magnitudes of sliding windows."""

    name: ClassVar[str] = "spectra"

    window: int = 351
    """Bases in a window. SpecGMM's paper takes 63, with a shift of 9, for regions of 16S."""
    shift: int = 99
    """Bases from one window to the next."""

    def __post_init__(self) -> None:
        require(4 <= self.window <= 8192, "--window must be from 4 to 8192")
        require(1 <= self.shift <= 8192, "--shift must be from 1 to 8192")

    @property
    def num_bins(self) -> int:
        """Half the size of the transform, which is the next power of two."""
        return 1 << (self.window - 1).bit_length() - 1


@dataclass(frozen=True)
class Supervectors(Spectra):
    """The means of a mixture of all windows' spectra, adapted to each sequence."""

    name: ClassVar[str] = "supervectors"

    components: int = 5
    """Gaussians in the mixture."""
    relevance: float = 16.0
    """How many windows it takes to move a mean halfway to a sequence's own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.components <= 64, "--components must be from 1 to 64")
        require(self.relevance > 0, "--relevance must be above 0")
