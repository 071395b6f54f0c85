"""The report of `cgrjax cluster`."""

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.io.newick import from_newick
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels, count, percent
from cgrjax.report.figures import BLUE, GREY, ORANGE, axis, plot
from cgrjax.report.page import Check, Figure, Page, Table
from cgrjax.report.signatures import signatures_figure
from cgrjax.report.training import curves_figure, polygon_figure
from cgrjax.results import UNASSIGNED
from cgrjax.results.cluster import Clustering
from cgrjax.sequences import Sequences

STABLE = 0.75
CLEAR_SILHOUETTE = 0.5
MOST_TIPS = 60
CONFIDENCE = "How firmly the method holds each sequence in its cluster. It is not the chance of being right."


def cluster_page(result: Clustering, labels: Labels, sequences: Sequences) -> Page:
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
            signatures_figure(sequences.codes, numbers) if placed else None,
            polygon_figure(result.history),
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
