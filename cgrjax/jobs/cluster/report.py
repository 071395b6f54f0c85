"""The report of `cgrjax cluster`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.features.words import fcgr
from cgrjax.io.text import from_newick
from cgrjax.jobs.cluster.result import Clustering
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels, percent
from cgrjax.report.figures import BLUE, GREY, ORANGE, axis, plot
from cgrjax.report.page import Check, Figure, Page, Spec, Table
from cgrjax.results import UNASSIGNED, count
from cgrjax.sequences import PAD, Codes, Sequences, reverse_complement

STABLE = 0.75
CLEAR_SILHOUETTE = 0.5
MOST_TIPS = 60
CONFIDENCE = "How firmly the method holds each sequence in its cluster. It is not the chance of being right."
WORD_LENGTH = 6
BASES = 1 << 17
"""Of each cluster. One length serves every input, and so does one compilation."""
FEWEST_MEMBERS, MOST_IMAGES, COLUMNS = 4, 12, 6
DIVERGING = [[0, "#b35806"], [0.5, "#ffffff"], [1, "#08457e"]]
MOST_CURVES, MOST_STEPS = 20, 400


def cluster_page(result: Clustering, labels: Labels, sequences: Sequences | None) -> Page:
    numbers, several = shared.cluster_numbers(result), len(result.profiles) > 1
    placed = int(np.count_nonzero(numbers))
    facts = {"sequences read": f"{len(numbers):,}", "clusters": f"{len(result.profiles):,}"}
    facts[UNASSIGNED] = f"{len(numbers) - placed:,}"
    if result.scores:
        facts["agree with the labels"] = percent(result.scores["accuracy"])
    return Page(
        f"{count(placed, 'sequence')} in {count(len(result.profiles), 'cluster')}",
        facts,
        [*_checks(result), *shared.label_checks(result.scores, "cluster")],
        [
            _map(result, numbers, labels) if placed else None,
            shared.sizes_figure(result, "cluster"),
            shared.confidence_figure(result, CONFIDENCE) if several else None,
            _evidence(result),
            _tree(result),
            shared.clusters_against_labels(result, labels, "cluster"),
            _profiles(result),
            shared.doubtful_table(result, "cluster"),
            signatures_figure(sequences.codes, numbers) if placed and sequences else None,
            curves_figure(result.losses),
        ],
    )


def terminal_summary(result: Clustering) -> str:
    """The answer, the levels and the page's doubts, a line each, less the last full stop."""
    lines = [f"{result}."]
    if result.cluster_names:
        named = sum(bool(row.name) for row in result.profiles)
        lines.append(f"Named after known sequences: {named:,}; new groups: {len(result.profiles) - named:,}.")
    if len(result.levels) > 1:
        lines.append(f"Levels, from coarse to fine: {', '.join(map(str, result.levels))} clusters (levels.tsv).")
    lines += [f"Doubt: {check.text}" for check in _checks(result) if check.mark == "doubt"]
    return "\n".join(lines).removesuffix(".")


def _checks(result: Clustering) -> list[Check]:
    several = len(result.profiles) > 1
    among_clusters = _stability_check(result) + shared.confidence_check(result) if several else []
    return [_count_check(result), *among_clusters, shared.placed_check(result)]


def _count_check(result: Clustering) -> Check:
    found = len(result.profiles)
    if not found:
        return Check("doubt", "No two sequences are more alike than chance, so there is no cluster.")
    if found > len(result.evidence):
        return Check("note", "Other numbers of clusters were not weighed. The default method does that.")
    others = [str(level) for level in result.levels if level != found]
    levels = f" The data also support {' or '.join(others)}; see levels.tsv." if others else ""
    if found == 1:
        return Check("note", f"The sequences are taken as one group.{levels or ' No split is clear.'}")
    own = result.evidence[found - 1]
    if own.clear and own.silhouette >= CLEAR_SILHOUETTE:
        return Check("good", f"These {found} clusters stand well apart (silhouette {own.silhouette:.2f}).{levels}")
    reason = f"silhouette {own.silhouette:.2f}" if own.clear else "its last split may be chance"
    text = f"The cut into {found} clusters is not sharp ({reason}), so another may suit you."
    return Check("doubt", text + levels)


def _stability_check(result: Clustering) -> list[Check]:
    if result.profiles[0].stability is None or (result.losses is not None and len(result.losses) < 2):
        return []
    if shaky := [str(row.cluster) for row in result.profiles if (row.stability or 0) < STABLE]:
        names = f"cluster{'s' * (len(shaky) > 1)} {shared.listed(shaky)}"
        return [Check("doubt", f"The members of the ensemble disagree about {names} (stability below {STABLE}).")]
    lowest = min(row.stability or 0 for row in result.profiles)
    return [Check("good", f"The members of the ensemble agree on every cluster (lowest stability {lowest:.2f}).")]


def _map(result: Clustering, numbers: Ints, labels: Labels) -> Figure:
    measured = np.flatnonzero(np.isfinite(result.embedding[:, 0]))
    rows = measured[figures.thin(numbers[measured], figures.MOST_POINTS)]
    texts = [shared.hover_text(result, row, "cluster", labels) for row in rows.tolist()]
    caption = (
        "Each point is a sequence, and similar ones lie close. Hover for its id; drag to zoom. "
        "Clusters that overlap on these axes may be apart on others." + figures.sampled(len(rows), len(measured))
    )
    views = figures.embedding_views(result.embedding[rows], numbers[rows], texts, "cluster")
    return Figure("Map of the sequences", caption, views, wide=True)


def _evidence(result: Clustering) -> Figure | None:
    rows = result.evidence[1 : 2 * max(result.levels) + 1]
    if len(rows) < 2:
        return None
    counts = np.array([row.num_clusters for row in rows])
    curves = (("silhouette", BLUE), ("agreement", GREY), ("gap", ORANGE))
    traces = [
        figures.line(
            counts,
            np.array([getattr(row, name) for row in rows]),
            colour,
            name=name.title(),
            showlegend=True,
            hovertemplate="%{x}: %{y:.3f}",
        )
        for name, colour in curves
    ]
    found = len(result.profiles)
    view = plot(
        traces,
        axis("Number of clusters", type="log", tickvals=list(result.levels)),
        axis("Evidence", rangemode="tozero"),
        shapes=[figures.rule("x", found, "chosen")],
        legend={"orientation": "h", "x": 0, "y": -0.28},
    )
    caption = (
        "How far the clusters stand apart, how well the members agree on them, and the gap below the cut. "
        "The axis marks the levels. Taxa nest, so several can all be right."
    )
    return Figure("Evidence for the number", caption, {"": view})


def _tree(result: Clustering) -> Figure | None:
    if not 2 < len(result.profiles) <= MOST_TIPS:
        return None
    tree, names = from_newick(result.tree)
    (branches, tips), sizes = figures.draw_tree(tree), {str(row.cluster): row.size for row in result.profiles}
    texts = [f"cluster {name}: {count(sizes.get(name, 0), 'sequence')}" for name in names]
    traces = [branches, *figures.points_by_cluster(tips, np.array(list(map(int, names))), texts, "cluster", 11)]
    leaves = figures.named_axis(names, "Cluster", autorange="reversed", side="right", showline=False)
    view = plot(traces, "Distance from the root", leaves, height=max(320, 16 * len(names) + 80))
    return Figure(
        "How the clusters relate", "A tree of similarity, the top of sequences.nwk. It is no phylogeny.", {"": view}
    )


def _profiles(result: Clustering) -> Table:
    header = "Cluster", "Size", "Most typical member", "Median length", "GC share", "Confidence", "Stability", "Words"
    caption = (
        "Stability is a cluster's overlap with each member's version of it. "
        "The words, in which N is any base, set it apart most."
    )
    columns = (*header, "Name") if result.cluster_names else header
    rows = (row[: len(columns)] for row in result.profiles)
    return Table("The clusters", caption, columns, rows, len(result.profiles), "clusters.tsv")


def mean_image(members: Sequence[Codes]) -> Floats:
    """Word frequencies [side, side] with a mean of 1, on both strands of some members spread over the list."""
    count = min(max(BASES // (len(members[0]) + 1), FEWEST_MEMBERS), len(members))
    bases, room = np.full(BASES, PAD, np.uint8), BASES // count
    for place in range(count):
        codes = members[place * len(members) // count][: room - 1]
        bases[place * room : place * room + len(codes)] = codes
    counts = np.asarray(fcgr(np.append(bases, reverse_complement(bases)), WORD_LENGTH))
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
        f"Mean FCGR images, from both strands of a sample of each cluster. "
        f"A pixel is a word of {WORD_LENGTH} bases, "
        "and the quadrant is its last base: C top left, G top right, A bottom left, T bottom right."
    )
    caption += f" These are the {len(shown)} largest clusters." * (len(found) > len(shown))
    return Figure("Genomic signatures", caption, views, wide=True)


def _mosaic(images: Floats, numbers: list[int], title: str, **scale: Any) -> Spec:
    side, top = 2**WORD_LENGTH, max(float(np.quantile(np.abs(images), 0.99)), 1e-6)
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
