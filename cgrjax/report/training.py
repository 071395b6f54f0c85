"""What the networks did while they trained."""

import numpy as np

from cgrjax.arrays import Floats
from cgrjax.report import figures
from cgrjax.report.page import Figure
from cgrjax.results import History

MOST_CURVES, MOST_STEPS = 20, 400
SPACING = 2.7


def curves_figure(losses: Floats | None) -> Figure | None:
    """From losses [members, steps]."""
    if losses is None:
        return None
    starts = np.arange(0, losses.shape[1], -(-losses.shape[1] // MOST_STEPS))
    means = np.add.reduceat(losses, starts, axis=1) / np.diff(starts, append=losses.shape[1])
    faint = {"opacity": 0.6, "hoverinfo": "skip", "name": "One network", "legendgroup": "members"}
    traces = [
        figures.line(starts + 1, own, figures.GREY, showlegend=not member, **faint)
        for member, own in enumerate(means[:MOST_CURVES])
    ]
    traces.append(figures.line(starts + 1, means.mean(axis=0), name="Mean", hovertemplate="step %{x}: %{y:.3f}"))
    view = figures.plot(traces, "Step", "Loss", legend=figures.LEGEND_ON_TOP, height=280)
    caption = "The loss should level off. It shows that training ran its course, not that the clusters are right."
    return Figure("Learning curves", caption, {"": view}, wide=True)


def polygon_figure(history: History | None) -> Figure | None:
    """CGRclust's picture: each cluster is a corner, and a sequence lies at the mean of the corners by probability."""
    if not history or not 1 < (num_corners := next(iter(history.values())).shape[1]) <= figures.NUM_STYLES:
        return None
    numbers = list(history.values())[-1].argmax(axis=1) + 1
    angles = 2 * np.pi * (np.arange(num_corners) - 0.5 * (num_corners % 2 == 0)) / num_corners
    corners = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    # Two corners make a line, on which the points would hide each other.
    jitter = np.random.default_rng(0).uniform(-0.4, 0.4, (len(numbers), 1)) * [0, num_corners == 2]
    traces, texts = [], []
    for place, (stage, probabilities) in enumerate(history.items()):
        centre = np.array([place * SPACING, 0])
        outline = np.vstack([corners, corners[:1]]) + centre
        traces.append(figures.line(outline[:, 0], outline[:, 1], figures.GREY, hoverinfo="skip"))
        hovers = [f"{share:.2f} for its likeliest cluster" for share in probabilities.max(axis=1).tolist()]
        traces += figures.points_by_cluster(probabilities @ corners + jitter + centre, numbers, hovers, "cluster", 6)
        texts.append({"x": place * SPACING, "y": 1.45, "text": stage, "font": {"weight": 600}})
        outside = enumerate((1.17 * corners + centre).tolist(), 1)
        texts += [{"x": x, "y": y, "text": str(number), "font": {"size": 11}} for number, (x, y) in outside]
    view = figures.plot(traces, figures.HIDDEN, figures.HIDDEN | {"scaleanchor": "x"}, annotations=texts, height=270)
    caption = (
        f"The networks' mean probabilities for {len(numbers):,} sequences. Each corner is a cluster. "
        "Sequences move to a corner as the networks grow sure."
    )
    return Figure("Cluster probabilities during training", caption, {"": view}, wide=True)
