"""Settings that several commands share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from cgrjax.errors import require

DEFAULT_SEED = 0
CHECKPOINT_SECONDS = 60.0
MAX_K = 10
MAX_SPAN = 32

Method = TypeVar("Method")


@dataclass(frozen=True)
class Labels:
    """Where the labels are."""

    labels: Path | None = None
    """A table with a column of sequence ids and a column of labels."""
    label_column: str | None = None
    """The table's label column, where that is not plain."""
    labels_from: Literal["header", "folder"] | None = None
    """Take each label from the rest of the header line, or from the name of the file's folder."""

    def __post_init__(self) -> None:
        require(not (self.labels and self.labels_from), "give --labels or --labels-from, not both")
        require(self.labels or not self.label_column, "--label-column needs --labels")


def check_seed(seed: int) -> None:
    require(0 <= seed < 2**31, f"--seed must be from 0 to {2**31 - 1}, not {seed}")


def check_k(k: int) -> None:
    require(1 <= k <= MAX_K, f"k must be from 1 to {MAX_K}, not {k}: each sequence takes 4^k numbers")


def choose_method(method: str | Method, methods: Mapping[str, type[Method]]) -> Method:
    """A method's settings, given them or given only its name."""
    if not isinstance(method, str):
        return method
    require(method in methods, f"unknown method {method!r}; choose from {', '.join(methods)}")
    return methods[method]()
