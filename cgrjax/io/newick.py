"""Trees as Newick text."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cgrjax.io.text import open_text
from cgrjax.maths.trees import Tree

# Readers turn a bare underscore into a space, so that too needs quotes.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9.-]+")
_NODE = re.compile(r"(\)|'(?:[^']|'')*'|[A-Za-z0-9.-]+)(?::([^,)]+))?")


def write_newick(path: Path, text: str) -> None:
    with open_text(path) as stream:
        stream.write(text + "\n")


def to_newick(tree: Tree, names: Sequence[str]) -> str:
    """The text of a tree of any depth, whose leaves 0 to n - 1 have these names.

    >>> tree = Tree(np.array([3, 3, 4, 4, -1]), np.array([1, 1, 2.5, 1.5, 0]), support=np.full(5, 0.8))
    >>> to_newick(tree, ["a", "b's", "c:1"])
    "('c:1':2.5,(a:1,'b''s':1)0.8:1.5);"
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
                support = "" if tree.support is None or not children[child] else f"{tree.support[child]:.2g}"
                stack += [f"{support}:{tree.lengths[child]:.8g}{',' if place else ')'}", child]
        else:
            words.append(_quote(names[item]))
    return "".join(words)


def from_newick(text: str) -> tuple[Tree, list[str]]:
    """The inverse of `to_newick` for a binary tree without support, with the leaves numbered in the order of the text.

    >>> tree, names = from_newick("('c:1':2.5,(a:1,'b''s':1):1.5);")
    >>> tree.parents.tolist(), tree.lengths.tolist(), names
    ([4, 3, 3, 4, -1], [2.5, 1.0, 1.0, 1.5, 0.0], ['c:1', 'a', "b's"])
    """
    nodes = _NODE.findall(text)
    tree = Tree(np.full(len(nodes), -1), np.zeros(len(nodes)))
    names: list[str] = []
    stack: list[int] = []
    inner = len(nodes) // 2
    for word, length in nodes:
        if word == ")":
            tree.parents[stack[-2:]] = inner = inner + 1
            stack[-2:] = [inner]
        else:
            stack.append(len(names))
            names.append(word[1:-1].replace("''", "'") if word[0] == "'" else word)
        tree.lengths[stack[-1]] = float(length or 0)
    return tree, names


def _quote(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'"
