"""The report of `cgrjax cluster`."""

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.io.newick import from_newick
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels, count, percent
from cgrjax.report.figures import BLUE, ORANGE, axis, bars, hover, plot
from cgrjax.report.page import Check, Figure, Page, Table
from cgrjax.report.signatures import signatures_figure
from cgrjax.report.training import curves_figure, polygon_figure
from cgrjax.results import UNASSIGNED
from cgrjax.results.cluster import Clustering
from cgrjax.sequences import Sequences

STABLE = 0.75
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
        [
            _count_check(result),
            *(_stability_check(result) + shared.confidence_check(result) if several else []),
            shared.placed_check(result),
            *shared.label_checks(result.scores, "cluster"),
        ],
        [
            _map(result, numbers, labels),
            shared.sizes_figure(result, "cluster"),
            shared.confidence_figure(result, CONFIDENCE) if several else None,
            _evidence(result),
            _tree(result),
            shared.clusters_against_labels(result, labels, "cluster"),
            _profiles(result),
            shared.doubtful_table(result, "cluster"),
            signatures_figure(sequences.codes, numbers),
            polygon_figure(result.history),
            curves_figure(result.losses),
        ],
    )


def _count_check(result: Clustering) -> Check:
    found = len(result.profiles)
    if not result.evidence:
        return Check(
            "note", "Other numbers of clusters were not weighed. The default method does that without --clusters."
        )
    others = [str(level) for level in result.levels if level != found]
    levels = f" The data also support {' or '.join(others)}; see levels.tsv." * bool(others)
    if found == 1:
        return Check("note", "No split was clear enough, so the sequences are taken as one group.")
    if any(row.island_gap for row in result.evidence if row.num_clusters == found):
        return Check("good", f"A clear gap in the distances sets these {found} clusters apart.{levels}")
    return Check("doubt", f"No clear gap sets the clusters apart, so {found} is a best guess at their number.{levels}")


def _stability_check(result: Clustering) -> list[Check]:
    if result.losses is None or len(result.losses) < 2:
        return []
    networks = f"The {len(result.losses)} networks"
    if shaky := [str(row.cluster) for row in result.profiles if (row.stability or 0) < STABLE]:
        names = f"cluster{'s' * (len(shaky) > 1)} {shared.listed(shaky)}"
        return [Check("doubt", f"{networks} disagree about {names} (stability below {STABLE}).")]
    lowest = min(row.stability or 0 for row in result.profiles)
    return [Check("good", f"{networks} agree on every cluster (lowest stability {lowest:.2f}).")]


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
    if len(result.evidence) < 2:
        return None
    counts, gaps, support, *_ = zip(*result.evidence, strict=True)
    traces = [
        bars(counts, values, colour, name=name, **hover([f"{k}: {x:.3f}" for k, x in zip(counts, values, strict=True)]))
        for name, values, colour in (("Gap in the distances", gaps, ORANGE), ("Support of graph cuts", support, BLUE))
        if any(values)
    ]
    found = len(result.profiles)
    view = plot(
        traces,
        axis("Number of clusters", tickformat="d"),
        axis("Evidence", rangemode="tozero"),
        shapes=[figures.rule("x", found, "chosen")],
        legend={"orientation": "h", "x": 0, "y": -0.28},
    )
    caption = "A gap in the distances decides, if there is one. Taxa nest, so several peaks can all be right."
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
        "How the clusters relate", "A tree of similarity, by average linkage. It is no phylogeny.", {"": view}
    )


def _profiles(result: Clustering) -> Table:
    header = "Cluster", "Size", "Most typical member", "Median length", "GC share", "Confidence", "Stability", "Words"
    caption = (
        "Stability is a cluster's overlap with each network's version of it. "
        "The words, in which N is any base, set it apart most."
    )
    return Table("The clusters", caption, header, result.profiles, len(result.profiles), "clusters.tsv")
