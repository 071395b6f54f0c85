"""Plotly figures as plain dicts, in colours that suit colour-blind readers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.maths.groups import take_turns
from cgrjax.report.wording import shorten

BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333"
"""Okabe and Ito's palette, less its yellow, which is faint on white."""
FURTHER = "#882255", "#a3b21f", "#7b3fe4", "#8c5a2b", "#14d0c0"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK, *FURTHER)
GREY = "#aab3bc"
SYMBOLS = ["circle"] * 7 + ["diamond"] * 5 + ["triangle-up"] * 12 + ["square"] * 12
"""Of groups 1, 2 and so on. Past the first seven, colour alone would not do for a colour-blind reader."""
NUM_STYLES = len(SYMBOLS)
BLUES = [[0, "#f7fafd"], [0.5, "#6baed6"], [1, "#08457e"]]
MOST_POINTS = 5000
HIDDEN = {"visible": False}

Trace = dict[str, Any]
"""One with `showlegend` gets a button in the page's legend."""
Spec = dict[str, Any]
"""A Plotly figure, {"data": traces, "layout": layout}, which may hold NumPy arrays. A newline breaks a line."""


def plot(traces: Sequence[Trace], x: str | dict[str, Any], y: str | dict[str, Any], **layout: Any) -> Spec:
    """Each axis is a title, or a whole axis. On a screen narrower than `leastWidth` pixels, it scrolls sideways."""
    axes = {name: axis(own) if isinstance(own, str) else own for name, own in (("xaxis", x), ("yaxis", y))}
    return {"data": list(traces), "layout": axes | layout}


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def named_axis(names: Sequence[str], title: str = "", **options: Any) -> dict[str, Any]:
    """Names at 0, 1 and so on. As categories, Plotly would read some as numbers or dates."""
    ticks = list(map(shorten, names))
    return axis(title, tickvals=list(range(len(names))), ticktext=ticks, showgrid=False, **options)


def named(name: str) -> Trace:
    return {"name": name, "showlegend": True}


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
    return {"color": COLOURS[(number - 1) % len(COLOURS)], "symbol": SYMBOLS[number - 1]}


def thin(groups: Ints, most: int) -> Ints:
    """Up to `most` rows, in order, drawn at random and evenly from the groups [n]."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    return np.sort(shuffled[take_turns(groups[shuffled], most)])


def sampled(shown: int, total: int) -> str:
    return f" Only {shown:,} of the {total:,} sequences are drawn." if shown < total else ""
