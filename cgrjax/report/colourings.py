"""A column as groups with colours. Numbers and dates become a few ranges, from light to dark."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cgrjax.report import figures
from cgrjax.results import UNASSIGNED

RAMP = ("#e8c51c", "#86c849", "#35b779", "#1f988b", "#2c728e", "#3e4a89", "#440154")
"""Viridis, with a darker yellow."""
BLANKS = {"", "-", "?", ".", "na", "n/a", "nan", "none", "null", "missing", "unknown"}
BLANKS |= {"not applicable", "not collected", "not provided"}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MOST_YEARS_BY_MONTH = 4
READABLE = 0.9
"""A column holds numbers, or dates, if this share of its filled cells do."""

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/](?:(0?[1-9]|1[0-2])|XX|00)(?:[-/](?:\d\d?|XX)(?:[T ].*)?)?)?")
_MONTH_NAMED = re.compile(rf"(?:\d\d?[- ])?({'|'.join(MONTHS)})[a-z]*[- ]([12]\d{{3}})", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]([12]\d{3})")

Date = tuple[int, int]
"""The year and the month, which is 0 if it is not known."""


class Colouring(NamedTuple):
    cells: Sequence[Any]
    """[n]: each sequence's group."""
    groups: list[dict[str, Any]]
    """The value, name, color and symbol of those that the legend lists. The rest are grey."""
    ordered: bool = False
    numeric: bool = False
    """Whether the column that it was made from holds numbers."""


def by_number(answers: Sequence[str], word: str) -> Colouring:
    """Clusters keep the colours that they have in every other figure."""
    found = set(answers)
    numbers = [number for number in range(1, figures.NUM_STYLES + 1) if str(number) in found]
    groups = [{"value": str(number), "name": f"{word.title()} {number}", **figures.style(number)} for number in numbers]
    return Colouring(answers, groups + _unassigned(found))


def by_category(cells: Sequence[Any]) -> Colouring:
    """The commonest values get the plainest markers."""
    sizes = Counter(cells)
    names = [name for name, _ in sizes.most_common() if name and name != UNASSIGNED][: figures.NUM_STYLES]
    groups = [{"value": name, "name": name, **figures.style(rank)} for rank, name in enumerate(names, 1)]
    return Colouring(cells, groups + _unassigned(sizes))


def _unassigned(values: Any) -> list[dict[str, Any]]:
    return [{"value": UNASSIGNED, "name": "Unassigned", **figures.style(0)}] if UNASSIGNED in values else []


def by_range(cells: Sequence[float | None]) -> Colouring:
    return _in_ranges(cells, {cell: cell for cell in set(cells) if cell is not None}, "{:.10g}".format)


def by_content(cells: Sequence[str]) -> Colouring:
    """For a user's column, which may hold numbers, dates or names.

    >>> [group["name"] for group in by_content(["2020-03-15", "12-Jan-2021", "NA", "2020-03-XX"]).groups]
    ['2020-03', '2021-01']
    """
    sizes = {text: size for text, size in Counter(cells).items() if text.casefold() not in BLANKS}

    def enough(readable: dict[str, Any]) -> bool:
        return bool(readable) and sum(map(sizes.__getitem__, readable)) >= READABLE * sum(sizes.values())

    numbers = {text: float(text) for text in sizes if _NUMBER.fullmatch(text)}
    dates = _read_dates(list(sizes))
    if enough(dates) and not numbers.keys() >= dates.keys():
        years = {text: year for text, (year, _) in dates.items()}
        months = {text: date for text, date in dates.items() if date[1]}
        if enough(months) and len(set(years.values())) <= MOST_YEARS_BY_MONTH:
            return _in_ranges(cells, months, lambda date: "{}-{:02}".format(*date))
        return _in_ranges(cells, years, str)
    if enough(numbers):
        return _in_ranges(cells, numbers, "{:.10g}".format)._replace(numeric=True)
    return by_category(cells)


def _read_dates(texts: Sequence[str]) -> dict[str, Date]:
    """Whether 03/04/2020 is in March or April shows only in the column's other dates; else it is just in 2020."""
    dates, year_last = {}, {}
    for text in texts:
        if found := _YEAR_FIRST.fullmatch(text):
            dates[text] = int(found[1]), int(found[2] or 0)
        elif found := _MONTH_NAMED.fullmatch(text):
            dates[text] = int(found[2]), MONTHS.index(found[1].lower()) + 1
        elif found := _YEAR_LAST.fullmatch(text):
            year_last[text] = [int(part) for part in found.groups()]
    months = [place for place in (0, 1) if all(parts[place] <= 12 for parts in year_last.values())]
    return dates | {text: (parts[2], parts[months[0]] if len(months) == 1 else 0) for text, parts in year_last.items()}


def _in_ranges(cells: Sequence[Any], keys: dict[Any, Any], describe: Callable[[Any], str]) -> Colouring:
    """Ranges of about equally many sequences, from {cell: what it is sorted by}. Other cells are in none."""
    sizes = Counter(map(keys.get, cells))
    rising = sorted(set(keys.values()))
    ranges: list[list[Any]] = []
    left, room = sum(sizes[key] for key in rising), 0.0
    for place, key in enumerate(rising):
        unused = len(RAMP) - len(ranges)
        if unused and (room < sizes[key] / 2 or len(rising) - place <= unused):
            ranges.append([])
            room = left / unused
        ranges[-1].append(key)
        room -= sizes[key]
        left -= sizes[key]
    shades = np.linspace(0, len(RAMP) - 1, len(ranges)).round().astype(int).tolist()
    groups, names = [], {}
    for own, shade in zip(ranges, shades, strict=True):
        name = describe(own[0]) if len(own) == 1 else f"{describe(own[0])} to {describe(own[-1])}"
        names.update(dict.fromkeys(own, name))
        groups.append({"value": name, "name": name, "color": RAMP[shade], "symbol": "circle"})
    return Colouring(list(map(names.get, map(keys.get, cells))), groups, ordered=True)
