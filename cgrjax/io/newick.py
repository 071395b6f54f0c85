"""Trees as Newick text."""

import re
from collections.abc import Sequence
from pathlib import Path

from cgrjax.io.run import open_text
from cgrjax.maths.trees import Tree

# Readers turn a bare underscore into a space, so that too needs quotes.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9.-]+")


def write_newick(path: Path, tree: Tree, names: Sequence[str]) -> None:
    with open_text(path) as stream:
        stream.write(to_newick(tree, names) + "\n")


def to_newick(tree: Tree, names: Sequence[str]) -> str:
    """The text of a tree of any depth, whose leaves 0 to n - 1 have these names.

    >>> import numpy as np
    >>> from cgrjax.maths.trees import from_linkage
    >>> to_newick(from_linkage(np.array([[0, 1, 2, 2], [2, 3, 5, 3]])), ["a", "b's", "c:1"])
    "('c:1':2.5,(a:1,'b''s':1):1.5);"
    """
    children: list[list[int]] = [[] for _ in tree.parents]
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        children[parent].append(node)
    words = []
    stack: list[int | str] = [";", len(children) - 1]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            words.append(item)
        elif children[item]:
            words.append("(")
            for place, child in enumerate(reversed(children[item])):
                stack += [f":{tree.lengths[child]:.8g}{',' if place else ')'}", child]
        else:
            words.append(_quote(names[item]))
    return "".join(words)


def _quote(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'"
