"""The table of the sequences, and the map, tree and cross tables that are linked to it. explorer.js draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.io.metadata import Metadata
from cgrjax.maths.trees import Tree
from cgrjax.report import colourings, figures
from cgrjax.report.colourings import Colouring
from cgrjax.report.sheets import MOST_ROWS, Column, Sheet, is_filled
from cgrjax.report.trees import draw_tree
from cgrjax.report.wording import title_of

LABEL = "given_label"
CHECK = "check"
MOST_TIPS = 2000
MOST_NAMED_TIPS = 50
CATEGORIES = (LABEL, "name", "sample")
UNREMARKED = {"value": "", "name": "Nothing to note", "color": figures.GREY, "symbol": "circle"}
SHARES = ("confidence", "identity")


class Level(NamedTuple):
    """One answer for every sequence. A hierarchy offers several."""

    name: str
    heading: str
    """Of its column. One that the table lacks is shown while the level is."""
    answers: Sequence[str]
    remark: str = ""


class Map(NamedTuple):
    title: str
    caption: str
    axes: Mapping[str, Sequence[float | None]]
    """{title: each sequence's coordinate}, for two or three axes."""
    has_clouds: bool = False
    """Whether a cluster's members lie together, so that it can be numbered there."""


def embedding_map(points: Floats, caption: str) -> Map:
    """The leading axes of points [n, axes], with NaN for a sequence that has none."""
    leading = np.pad(points[:, :3].astype(float), [(0, 0), (0, max(2 - points.shape[1], 0))])
    spread = np.abs(np.nan_to_num(leading)).max(initial=0) or 1
    # Only the layout has a meaning, and three decimals of it pack well.
    cells = np.round(leading / spread, 3).astype(object)
    cells[np.isnan(leading)] = None
    axes = {f"Axis {number}": own for number, own in enumerate(cells.T.tolist(), 1)}
    return Map("Map of the sequences", f"Each point is a sequence, and similar ones lie close. {caption}", axes, True)


class Branches(NamedTuple):
    tree: Tree
    rows: Ints
    """The sequence at each leaf, or -1 to leave it out."""
    caption: str
    unit: str


class Matrix(NamedTuple):
    """The answers against the given labels."""

    caption: str
    labels: list[str] | None = None
    """Its rows and columns. By default they are the largest, in an order that puts agreement on the diagonal."""
    answers: list[str] | None = None


@dataclass(frozen=True)
class Explorer:
    """What a page knows about each of n sequences."""

    columns: Mapping[str, Sequence[Any]]
    """By heading, the ids first."""
    caption: str
    first: Sequence[int] = ()
    """The rows that need a look, the most urgent first."""
    word: str = "cluster"
    """What an answer is called."""
    levels: Sequence[Level] = field(default_factory=list)
    """The chosen one first. Some commands give no answers."""
    numbered: bool = True
    """Whether the answers are numbers by size, and not names."""
    map: Map | None = None
    tree: Branches | None = None
    matrix: Matrix | None = None


class Linked(NamedTuple):
    """A figure that explorer.js draws from the table."""

    title: str
    caption: str
    spec: dict[str, Any]
    views: Sequence[str] = ()
    wide: bool = False


class Explored(NamedTuple):
    sheet: Sheet
    settings: dict[str, Any]
    figures: list[Linked]


class _Columns(list[Column]):
    def place(self, cells: Sequence[Any], name: str = "", title: str = "") -> int:
        """The number of the column with these very cells, which is added if it is new."""
        for number, column in enumerate(self):
            if column.cells is cells:
                return number
        self.append(Column(name, title, cells))
        return len(self) - 1

    def describe(self, name: str, colouring: Colouring) -> dict[str, Any]:
        place = self.place(colouring.cells)
        return {"name": name, "column": place, "groups": colouring.groups, "ordered": colouring.ordered}


def explore(explorer: Explorer, metadata: Metadata) -> Explored:
    columns, levels = _table_columns(explorer)
    described = _add_metadata(columns, metadata, explorer.columns.get("sample", columns[0].cells))
    n = len(columns[0].cells)
    groups = _finest_readable(explorer.levels, n)
    linked, drawn = [], np.zeros(n, bool)
    if explorer.map:
        linked += _map(explorer.map, columns, groups, drawn)
    if explorer.tree:
        linked += _tree(explorer.tree, columns, groups, drawn)
    coloured = bool(linked)
    offered = _own_colourings(explorer, columns) + described if coloured else []
    word = explorer.word
    if matrix := explorer.matrix:
        labels = columns.describe("Label", Colouring(explorer.columns[LABEL], []))
        spec = {
            "kind": "matrix",
            "choices": [labels],
            "rows": matrix.labels,
            "across": matrix.answers,
        }
        linked.append(Linked("Confusion matrix", matrix.caption + " Click a cell to select it.", spec))
    if described and levels:
        caption = f"How many sequences of each {word} have each value. The metadata had no part in the result."
        spec = {"kind": "matrix", "choices": described}
        linked.append(Linked(f"{word.title()}s and metadata", caption, spec, [own["name"] for own in described]))
    settings = {"word": word.title(), "numbered": explorer.numbered, "levels": levels}
    settings |= {"coloured": coloured, "colourings": offered, "firstColouring": None}
    if coloured and not (levels and (explorer.tree or (explorer.map and explorer.map.has_clouds))):
        settings["firstColouring"] = described[0]["name"] if described else title_of(CHECK)
    return Explored(Sheet(columns, *_order_rows(explorer.first, drawn)), settings, linked)


def _table_columns(explorer: Explorer) -> tuple[_Columns, list[dict[str, Any]]]:
    """The result's columns, and its levels."""
    titles = {level.heading: explorer.word.title() for level in explorer.levels[:1]}
    columns = _Columns()
    for name, cells in explorer.columns.items():
        if not columns or is_filled(cells):
            columns.append(Column(name, titles.get(name) or title_of(name), cells))
        if name in titles:
            for level in explorer.levels:
                if level.heading not in explorer.columns:
                    columns.append(Column(level.heading, f"Among {level.name}", level.answers))
    levels = []
    for level in explorer.levels:
        answers = explorer.columns.get(level.heading, level.answers)
        if explorer.numbered:
            colouring = colourings.by_number(answers, explorer.word)
        else:
            colouring = colourings.by_category(answers)
        optional = level.heading not in explorer.columns
        levels.append(columns.describe(level.name, colouring) | {"remark": level.remark, "optional": optional})
    return columns, levels


def _add_metadata(columns: _Columns, metadata: Metadata, keys: Sequence[str]) -> list[dict[str, Any]]:
    """Add its columns, less one that repeats the labels, and return their colourings. `keys` are ids, or samples."""
    labels = [[label or "" for label in column.cells] for column in columns if column.name == LABEL]
    taken = {name.casefold() for column in columns for name in (column.name, column.title)} | {CHECK, *CATEGORIES}
    described = []
    for heading, values in metadata.items():
        cells = [values.get(name, "") for name in keys]
        if cells not in labels:
            name = f"{heading} (metadata)" if heading.casefold() in taken else heading
            colouring = colourings.by_content(cells)
            columns.append(Column(name, name, cells, colouring.numeric))
            described.append(columns.describe(name, colouring))
    return described


def _own_colourings(explorer: Explorer, columns: _Columns) -> list[dict[str, Any]]:
    offered = []
    for name, cells in explorer.columns.items():
        if name == CHECK or (name in CATEGORIES + SHARES and is_filled(cells)):
            colouring = colourings.by_range(cells) if name in SHARES else colourings.by_category(cells)
            if name == CHECK:
                colouring.groups.append(UNREMARKED)
            offered.append(columns.describe(title_of(name), colouring))
    return offered


def _finest_readable(levels: Sequence[Level], n: int) -> Ints:
    """The groups [n] that a sample is spread over: the finest level with room for its labels, or the chosen one."""
    if not levels:
        return np.zeros(n, np.intp)
    sizes = [len(set(level.answers)) for level in levels]
    finest = max((size for size in sizes if size <= MOST_NAMED_TIPS), default=0)
    answers = levels[sizes.index(max(finest, sizes[0]))].answers
    numbers = {answer: number for number, answer in enumerate(dict.fromkeys(answers))}
    return np.array(list(map(numbers.__getitem__, answers)))


def _mark(rows: Ints, columns: _Columns, drawn: np.ndarray) -> int:
    """A column that says which rows a figure draws."""
    marks = np.zeros(len(drawn), np.intp)
    marks[rows] = 1
    drawn[rows] = True
    return columns.place(marks.tolist())


def _map(plane: Map, columns: _Columns, groups: Ints, drawn: np.ndarray) -> list[Linked]:
    measured = np.flatnonzero(np.isfinite(np.array(list(plane.axes.values()), float)).all(axis=0))
    if not len(measured):
        return []
    rows = measured[figures.thin(groups[measured], figures.MOST_POINTS)]
    axes = [{"title": title, "column": columns.place(cells)} for title, cells in plane.axes.items()]
    pairs = [(0, 1), (0, 2), (1, 2)] if len(axes) > 2 else [(0, 1)]
    spec = {"kind": "map", "drawn": _mark(rows, columns, drawn), "planes": [[axes[x], axes[y]] for x, y in pairs]}
    spec["hasClouds"] = plane.has_clouds
    caption = f"{plane.caption} Click a point or drag a box to select.{figures.sampled(len(rows), len(measured))}"
    return [Linked(plane.title, caption, spec, [f"Axes {x + 1} and {y + 1}" for x, y in pairs])]


def _tree(branches: Branches, columns: _Columns, groups: Ints, drawn: np.ndarray) -> list[Linked]:
    tree, rows, caption, unit = branches
    wanted = np.flatnonzero(rows >= 0)
    if len(wanted) < 3:
        return []
    drawing = draw_tree(tree, groups[rows], wanted[figures.thin(groups[rows[wanted]], MOST_TIPS)])
    tips = np.full(len(drawn), -1)
    tips[rows[wanted]] = drawing.tip_of[wanted]
    spec = {
        "kind": "tree",
        "drawn": _mark(rows[drawing.leaves], columns, drawn),
        "tipColumn": columns.place(tips.tolist()),
        "tips": drawing.tips.round(6).tolist(),
        "forks": np.nan_to_num(drawing.forks, nan=-1).round(6).tolist(),
        "branches": drawing.lines(),
        "height": drawing.height,
        "named": len(wanted) <= MOST_NAMED_TIPS and np.diff(drawing.tips[:, 1]).min().item() > 12,
        "unit": unit,
    }
    caption += f" Click a tip, a fork or a bar to select.{figures.sampled(len(drawing.tips), len(wanted))}"
    return [Linked("Tree of the sequences", caption, spec, wide=drawing.height > 700)]


def _order_rows(first: Sequence[int], drawn: np.ndarray) -> tuple[Ints, Ints]:
    """As they are shown, and as they are kept: those drawn, many of those that need a look, then any at random."""
    n, urgent = len(drawn), np.array(first, np.intp)
    ranks = np.arange(n) + len(urgent)
    ranks[urgent] = np.arange(len(urgent))
    needs = np.random.default_rng(0).random(n) + 1
    needs[urgent[: MOST_ROWS // 10]] = np.linspace(0, 1, len(urgent[: MOST_ROWS // 10]))
    needs[drawn] = -1
    return np.argsort(ranks), np.argsort(needs)
