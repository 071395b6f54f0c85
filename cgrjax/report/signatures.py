"""Each cluster's mean chaos game representation (FCGR)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.features.words import fcgr
from cgrjax.report import figures
from cgrjax.report.page import Figure, Spec
from cgrjax.sequences import PAD, Codes, reverse_complement

K = 6
BASES = 1 << 17
"""Of each cluster. One length serves every input, and so does one compilation."""
FEWEST_MEMBERS, MOST_IMAGES, COLUMNS = 4, 12, 6
DIVERGING = [[0, "#b35806"], [0.5, "#ffffff"], [1, "#08457e"]]


def mean_image(members: Sequence[Codes]) -> Floats:
    """Word frequencies [2**K, 2**K] with a mean of 1, on both strands of some members spread over the list."""
    count = min(max(BASES // (len(members[0]) + 1), FEWEST_MEMBERS), len(members))
    bases, room = np.full(BASES, PAD, np.uint8), BASES // count
    for place in range(count):
        codes = members[place * len(members) // count][: room - 1]
        bases[place * room : place * room + len(codes)] = codes
    counts = np.asarray(fcgr(np.append(bases, reverse_complement(bases)), K))
    return counts / max(counts.mean(), 1e-9)


def signatures_figure(sequences: Sequence[Codes], numbers: Ints) -> Figure:
    found = np.unique(numbers[numbers > 0]).tolist()
    shown = found[:MOST_IMAGES]
    images = np.array([mean_image([sequences[row] for row in np.flatnonzero(numbers == n).tolist()]) for n in shown])
    views = {"Frequency": _mosaic(images, shown, "Times the mean", cmin=0, colorscale=figures.BLUES)}
    if len(shown) > 1:
        differences = images - images.mean(axis=0)
        views["Difference from the mean image"] = _mosaic(differences, shown, "Difference", colorscale=DIVERGING)
    caption = (
        f"Mean FCGR images, from both strands of a sample of each cluster. A pixel is a word of {K} bases, "
        "and the quadrant is its last base: C top left, G top right, A bottom left, T bottom right."
    )
    caption += f" These are the {len(shown)} largest clusters." * (len(found) > len(shown))
    return Figure("Genomic signatures", caption, views, wide=True)


def _mosaic(images: Floats, numbers: list[int], title: str, **scale: Any) -> Spec:
    side, top = 2**K, max(float(np.quantile(np.abs(images), 0.99)), 1e-6)
    traces, titles = [], []
    for place, (image, number) in enumerate(zip(images, numbers, strict=True)):
        x, y = place % COLUMNS * (side + 6), place // COLUMNS * (side + 14)
        text = f"cluster {number}: %{{z:.2f}}"
        traces.append(
            {"type": "heatmap", "z": image, "x0": x, "y0": y, "coloraxis": "coloraxis", "hovertemplate": text}
        )
        titles.append({"x": x + side / 2, "y": y - 1, "yanchor": "bottom", "text": f"Cluster {number}"})
    return figures.plot(
        traces,
        figures.HIDDEN,
        figures.HIDDEN | {"autorange": "reversed", "scaleanchor": "x"},
        coloraxis={"cmin": -top, "cmax": top, "colorbar": figures.colour_bar(title), **scale},
        annotations=titles,
        height=420 if len(images) > COLUMNS else 290,
    )
