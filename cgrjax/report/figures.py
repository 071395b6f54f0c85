"""Plotly figures as plain dicts, in colours that suit colour-blind readers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.maths.groups import take_turns
from cgrjax.maths.trees import Tree
from cgrjax.report.page import Spec, shorten

COLOURS = BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333"),
)
"""Okabe and Ito's palette, less its yellow, which is faint on white."""
GREY = "#aab3bc"
SYMBOLS = ("circle", "diamond", "triangle-up", "square")
NUM_STYLES = len(COLOURS) * len(SYMBOLS)
BLUES = [[0, "#f7fafd"], [0.5, "#6baed6"], [1, "#08457e"]]
MOST_POINTS = 5000
LONGEST_TICK, LONGEST_HOVER = 32, 120
HIDDEN = {"visible": False}
LEGEND_ON_TOP = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}

Trace = dict[str, Any]


def plot(traces: Sequence[Trace], x: str | dict[str, Any], y: str | dict[str, Any], **layout: Any) -> Spec:
    """Each axis is a title, or a whole axis."""
    axes = {name: axis(own) if isinstance(own, str) else own for name, own in (("xaxis", x), ("yaxis", y))}
    return {"data": list(traces), "layout": {"showlegend": "legend" in layout} | axes | layout}


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def named_axis(names: Sequence[str], title: str = "", **options: Any) -> dict[str, Any]:
    """Names at 0, 1 and so on. As categories, Plotly would read some as numbers or dates."""
    ticks = [shorten(name, LONGEST_TICK) for name in names]
    return axis(title, tickvals=list(range(len(names))), ticktext=ticks, showgrid=False, **options)


def hover(texts: Sequence[str]) -> Trace:
    return {"hovertext": list(texts), "hoverinfo": "text"}


def line(x: Any, y: Any, colour: str = BLUE, **options: Any) -> Trace:
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": {"color": colour, "width": 2}, **options}


def dots(x: Any, y: Any, marker: dict[str, Any], **options: Any) -> Trace:
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker, **options}


def bars(x: Any, y: Any, colour: Any = BLUE, **options: Any) -> Trace:
    return {"type": "bar", "x": x, "y": y, "marker": {"color": colour}, **options}


def heatmap(values: Any, **options: Any) -> Trace:
    return {"type": "heatmap", "z": values, "colorscale": BLUES, **options}


def colour_bar(title: str, **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "side": "right", "font": {"size": 13}},
        "thickness": 12,
        "outlinewidth": 0,
        **options,
    }


def rule(direction: str, at: float, text: str) -> dict[str, Any]:
    """A labelled line across the plot, where the coordinate `direction` has the value `at`."""
    other = "y" if direction == "x" else "x"
    ends = {f"{direction}0": at, f"{direction}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    label = {"text": text, "textposition": "end", "textangle": 0, "xanchor": "center", "yanchor": "bottom"}
    return {"type": "line", "line": {"color": BLACK, "width": 1, "dash": "dot"}, "label": label, **ends}


def style(number: int) -> dict[str, Any]:
    """The marker of a cluster, the same in every figure. Number 0, for no cluster, and the smallest ones are grey."""
    if not 0 < number <= NUM_STYLES:
        return {"color": GREY, "symbol": "circle" if number else "x"}
    return {"color": COLOURS[(number - 1) % len(COLOURS)], "symbol": SYMBOLS[(number - 1) // len(COLOURS)]}


def thin(groups: Ints, most: int) -> Ints:
    """Up to `most` rows, in order, drawn at random and evenly from the groups [n]."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    return np.sort(shuffled[take_turns(groups[shuffled], most)])


def sampled(shown: int, total: int) -> str:
    return f" Only {shown:,} of the {total:,} sequences are drawn, evenly from the groups." * (shown < total)


def points_by_cluster(points: NDArray[Any], numbers: Ints, texts: Sequence[str], word: str, size: int) -> list[Trace]:
    """A trace for each cluster's points [n, 2], by the clusters' numbers [n]; 0 is no cluster."""
    traces, kinds = [], np.where(numbers > 0, numbers.clip(max=NUM_STYLES + 1), NUM_STYLES + 2)
    for kind in sorted(set(kinds.tolist()), key=lambda kind: (kind != NUM_STYLES + 1, kind)):  # the grey go beneath
        rows = np.flatnonzero(kinds == kind)
        name = {NUM_STYLES + 1: f"Smaller {word}s", NUM_STYLES + 2: "Unassigned"}.get(kind, f"{word.title()} {kind}")
        marker = style(int(numbers[rows[0]])) | {"size": size, "opacity": 0.75}
        own = hover([texts[row] for row in rows.tolist()])
        traces.append(dots(points[rows, 0], points[rows, 1], marker, name=name, legendrank=kind, **own))
    return traces


def embedding_views(points: NDArray[Any], numbers: Ints, texts: Sequence[str], word: str) -> dict[str, Spec]:
    """The leading axes of points [n, axes], in pairs, with each cluster's number above it."""
    points, views = np.pad(points, [(0, 0), (0, max(2 - points.shape[1], 0))]), {}
    labelled = sorted(set(numbers[(numbers > 0) & (numbers <= NUM_STYLES)].tolist()))
    for pair in ([0, 1], [0, 2], [1, 2])[: 1 if points.shape[1] == 2 else 3]:
        plane, (first, second) = points[:, pair], (f"Axis {place + 1}" for place in pair)
        clouds = {number: plane[numbers == number] for number in labelled}
        tops = {number: (own.mean(axis=0) + own.std(axis=0) * [0, 2]).tolist() for number, own in clouds.items()}
        box = {"font": {"weight": 600, "shadow": "auto"}, "yshift": 15}
        views[f"Axes {pair[0] + 1} and {pair[1] + 1}"] = plot(
            points_by_cluster(plane, numbers, texts, word, 8 if len(points) < 1000 else 5),
            first,
            second,
            annotations=[{"x": x, "y": y, "text": str(number), **box} for number, (x, y) in tops.items()],
            legend={},
            height=max(460, 20 * len(labelled) + 110),
        )
    return views


def draw_tree(tree: Tree) -> tuple[Trace, NDArray[Any]]:
    """The branches, and the tips [leaves, 2]: how far each is from the root, and its number, as from `from_newick`."""
    parents, lengths = tree.parents.tolist(), tree.lengths.tolist()
    depths, num_leaves = [0.0] * len(parents), (len(parents) + 1) // 2
    for node in reversed(range(len(parents) - 1)):
        depths[node] = depths[parents[node]] + lengths[node]
    heights = [*range(num_leaves), *[0.0] * (num_leaves - 1)]
    for node, parent in enumerate(parents[:-1]):
        heights[parent] += heights[node] / 2
    nodes = np.array([depths, heights]).T
    ends, starts = nodes[:-1], nodes[parents[:-1]]
    path = np.hstack([ends, starts[:, :1], ends[:, 1:], starts, np.full_like(ends, np.nan)]).reshape(-1, 2)
    stroke = {"color": BLACK, "width": 1 if num_leaves < 150 else 0.4}
    return line(*path.T, line=stroke, hoverinfo="skip", showlegend=False), nodes[:num_leaves]
