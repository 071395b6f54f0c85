"""What `cgrjax features` exports."""

from dataclasses import dataclass
from typing import Literal

from cgrjax.configs.common import MAX_SPAN, check_k
from cgrjax.errors import require


@dataclass(frozen=True)
class Words:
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
