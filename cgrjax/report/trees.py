"""Where the branches and tips of a tree go on the page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.trees import Tree
from cgrjax.report import figures
from cgrjax.report.figures import Spec, Trace

LINE = 16
"""The pixels that a label needs."""
SHORTEST = 440
TALLEST = 1100


class Drawing(NamedTuple):
    """A tree of n leaves, of which t are drawn as tips. x is the distance from the root, and y is pixels downwards."""

    branches: Floats
    """[points, 2], with NaN between lines."""
    tips: Floats
    """[t, 2], from the top down."""
    leaves: Ints
    """[t]: the leaf at each tip."""
    tip_of: Ints
    """[n]: each leaf's own tip, or else one beside it, of its own group if that can be."""
    forks: Floats
    """[forks, 5]: x, y, the first and last tip below, and the support or NaN."""
    height: int

    def lines(self) -> Trace:
        stroke = {"color": figures.BLACK, "width": 1 if len(self.tips) < 150 else 0.6}
        return figures.line(*self.branches.T, line=stroke, hoverinfo="skip")


def tree_of_groups(tree: Tree, names: Sequence[str], unit: str) -> Spec:
    """A figure of a small tree whose leaf i is cluster i + 1, with these names at the tips."""
    leaves = np.arange(len(names))
    drawing = draw_tree(tree, leaves, leaves)
    styles = [figures.style(leaf + 1) for leaf in drawing.leaves.tolist()]
    marker = {key: [style[key] for style in styles] for key in ("color", "symbol")}
    texts = [names[leaf] for leaf in drawing.leaves.tolist()]
    tips = figures.dots(drawing.tips[:, 0], drawing.tips[:, 1], marker | {"size": 10}, **figures.hover(texts))
    down = figures.named_axis(texts, autorange="reversed", side="right", showline=False)
    down["tickvals"] = drawing.tips[:, 1].tolist()
    return figures.plot([drawing.lines(), tips], unit, down, height=drawing.height + 100, leastWidth=420)


def draw_tree(tree: Tree, groups: Ints, drawn: Ints) -> Drawing:
    """Only the branches that lead to the `drawn` leaves [t]. Each group [n] gets room for its label."""
    depths, places = _depths_and_places(tree, len(groups))
    leaves = drawn[np.argsort(places[drawn])]
    spaces = _spaces(groups[leaves])
    tip_heights = spaces.cumsum() - spaces / 2
    top, bottom, first, last = _extents(tree, leaves, tip_heights)
    heights = (top + bottom) / 2
    nodes = np.flatnonzero(last[:-1] >= 0)
    forks = np.flatnonzero(top < bottom)
    across = depths[tree.parents[nodes]], heights[nodes], depths[nodes], heights[nodes]
    down = depths[forks], top[forks], depths[forks], bottom[forks]
    lines = np.pad(np.hstack([across, down]).T, [(0, 0), (0, 2)], constant_values=np.nan)
    support = np.full(len(depths), np.nan) if tree.support is None else tree.support
    return Drawing(
        lines.reshape(-1, 2),
        np.column_stack([depths[leaves], tip_heights]),
        leaves,
        _nearest_tips(places, groups, leaves),
        np.column_stack([depths, heights, first, last, support])[forks],
        round(spaces.sum()),
    )


def _extents(tree: Tree, leaves: Ints, tip_heights: Floats) -> Floats:
    """[4, nodes]: the heights of each node's top and bottom child, and its first and last tip; -1 if it has none."""
    parents = tree.parents.tolist()
    top, bottom, first, last = ([-1.0] * len(parents) for _ in range(4))
    for tip, (leaf, height) in enumerate(zip(leaves.tolist(), tip_heights.tolist(), strict=True)):
        top[leaf] = bottom[leaf] = height
        first[leaf] = last[leaf] = tip
    for node, parent in enumerate(parents[:-1]):
        if last[node] < 0:
            continue
        height = (top[node] + bottom[node]) / 2
        if last[parent] < 0 or first[node] < first[parent]:
            top[parent], first[parent] = height, first[node]
        if last[node] > last[parent]:
            bottom[parent], last[parent] = height, last[node]
    return np.array([top, bottom, first, last])


def _nearest_tips(places: Ints, groups: Ints, leaves: Ints) -> Ints:
    before = (np.searchsorted(places[leaves], places, side="right") - 1).clip(0)
    after = np.minimum(before + 1, len(leaves) - 1)
    return np.where((groups[leaves[before]] != groups) & (groups[leaves[after]] == groups), after, before)


def _depths_and_places(tree: Tree, num_leaves: int) -> tuple[Floats, Ints]:
    """Each node's distance from the root, and each leaf's place from the top. A fork's own leaves come last."""
    parents, lengths = tree.parents.tolist(), tree.lengths.tolist()
    sizes = [1] * num_leaves + [0] * (len(parents) - num_leaves)
    for node, parent in enumerate(parents[:-1]):
        sizes[parent] += sizes[node]
    depths = [0.0] * len(parents)
    next_place = [0] * len(parents)
    for node in reversed(range(len(parents) - 1)):
        parent = parents[node]
        depths[node] = depths[parent] + lengths[node]
        next_place[node] = next_place[parent]
        next_place[parent] += sizes[node]
    return np.array(depths), np.array(next_place[:num_leaves])


def _spaces(groups: Ints) -> Floats:
    """The pixels [t] of each tip, from their groups [t] in order. Tips of a small group stand further apart."""
    sizes = np.bincount(groups)[groups]
    spaces = np.maximum(LINE / sizes, min(SHORTEST / len(groups), 3 * LINE))
    return spaces * min(TALLEST / spaces.sum(), 1)
