"""Settings that several commands share."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from cgrjax.errors import require

DEFAULT_SEED = 0
CHECKPOINT_SECONDS = 60.0
MAX_K = 10
MAX_SPAN = 32

Method = TypeVar("Method")


class Settings:
    """The base of the settings' dataclasses. A field with a `Literal` type takes only the choices that it lists."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        given = dict(zip(getattr(cls, "__match_args__", ()), args, strict=False)) | kwargs
        annotations = get_type_hints(cls)
        for name, value in given.items():
            check_choice(name, value, annotations.get(name))
        return super().__new__(cls)


def check_choice(name: str, value: object, annotation: Any) -> None:
    """Refuse a value that is none of the choices in `annotation`, if that has any.

    >>> check_choice("min_entropy", "Auto", float | Literal["auto"])
    Traceback (most recent call last):
    cgrjax.errors.UsageError: min_entropy cannot be 'Auto'; choose from auto, or give a number
    """
    members = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    choices = [choice for member in members if get_origin(member) is Literal for choice in get_args(member)]
    if not choices or (value is None and type(None) in members) or (isinstance(value, Real) and float in members):
        return
    advice = ", ".join(choices) + (", or give a number" if float in members else "")
    require(value in choices, f"--{name.replace('_', '-')} cannot be {value!r}; choose from {advice}")


@dataclass(frozen=True)
class Labels(Settings):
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
    known = method in methods if isinstance(method, str) else isinstance(method, tuple(methods.values()))
    require(known, f"unknown method {method!r}; choose from {', '.join(methods)}")
    return methods[method]() if isinstance(method, str) else method
