"""The settings of `compare`."""

from typing import Literal

Listing = Literal["auto", "all", "best"]

DEFAULT_HITS = 5
DEFAULT_MIN_COVERAGE = 0.1
