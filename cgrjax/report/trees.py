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
    tips = figures.dots(*drawing.tips.T, marker | {"size": 10}, **figures.hover(texts))
    down = figures.named_axis(texts, autorange="reversed", side="right", showline=False)
    down["tickvals"] = drawing.tips[:, 1].tolist()
    return figures.plot([drawing.lines(), tips], unit, down, height=drawing.height + 100, leastWidth=420)


def draw_tree(tree: Tree, groups: Ints, drawn: Ints) -> Drawing:
    """Only the branches that lead to the `drawn` leaves [t]. Each group [n] gets room for its label."""
    parents, n = tree.parents.tolist(), len(groups)
    depths, places = _depths_and_places(tree, n)
    leaves = drawn[np.argsort(places[drawn])]
    spaces = _spaces(groups[leaves])
    heights = dict(zip(leaves.tolist(), (spaces.cumsum() - spaces / 2).tolist(), strict=True))
    spans = {leaf: (tip, tip) for tip, leaf in enumerate(heights)}
    children: dict[int, list[int]] = {}
    for leaf in heights:
        children.setdefault(parents[leaf], []).append(leaf)
    lines, forks = [], []
    for node in range(n, len(parents)):
        if not (own := children.get(node)):
            continue
        x, levels = depths[node], [heights[child] for child in own]
        top, bottom = min(levels), max(levels)
        heights[node] = (top + bottom) / 2
        spans[node] = min(spans[child][0] for child in own), max(spans[child][1] for child in own)
        children.setdefault(parents[node], []).append(node)
        lines += [(x, y, depths[child], y) for child, y in zip(own, levels, strict=True)]
        if len(own) > 1:
            lines.append((x, top, x, bottom))
            forks.append((x, heights[node], *spans[node], np.nan if tree.support is None else tree.support[node]))
    branches = np.pad(np.reshape(lines, (-1, 4)), [(0, 0), (0, 2)], constant_values=np.nan).reshape(-1, 2)
    tips = np.array([(depths[leaf], heights[leaf]) for leaf in leaves.tolist()])
    before = (np.searchsorted(places[leaves], places, side="right") - 1).clip(0)
    after = np.minimum(before + 1, len(leaves) - 1)
    tip_of = np.where((groups[leaves[before]] != groups) & (groups[leaves[after]] == groups), after, before)
    return Drawing(branches, tips, leaves, tip_of, np.reshape(forks, (-1, 5)), round(spaces.sum()))


def _depths_and_places(tree: Tree, num_leaves: int) -> tuple[list[float], Ints]:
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
    return depths, np.array(next_place[:num_leaves])


def _spaces(groups: Ints) -> Floats:
    """The pixels [t] of each tip, from their groups [t] in order. Tips of a small group stand further apart."""
    sizes = np.bincount(groups)[groups]
    spaces = np.maximum(LINE / sizes, min(SHORTEST / len(groups), 3 * LINE))
    return spaces * min(TALLEST / spaces.sum(), 1)
