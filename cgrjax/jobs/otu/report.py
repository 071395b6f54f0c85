"""The report of `cgrjax otu`. Each `result` is an `Otus`."""

import numpy as np

from cgrjax.jobs.otu.result import Otus
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import percent
from cgrjax.report.figures import axis, hover, line, plot
from cgrjax.report.page import Check, Figure, Page, Table
from cgrjax.results import UNASSIGNED, count

SIMILARITY = "The identity of each sequence with the centroid of its cluster."


def otu_page(result: Otus) -> Page:
    identity, left = next(iter(result.levels)), result.answers.count(UNASSIGNED)
    placed, alone = len(result.ids) - left, sum(cluster.size == 1 for cluster in result.clusters)
    facts = {"sequences read": f"{len(result.ids):,}", "clusters": f"{len(result.clusters):,}"}
    facts["singletons"] = f"{alone:,}"
    if result.scores:
        facts["F-measure"] = f"{result.scores['f_measure']:.2f}"
    checks = [*_threshold_checks(result, identity), shared.placed_check(result)]
    if alone:
        text = f"{percent(alone / len(result.clusters))} of the clusters are singletons: rare taxa, or faulty reads."
        checks.append(Check("note", text))
    if mislabels := result.mislabels:
        checks.append(Check("doubt", f"{count(len(mislabels), 'label')} may be wrong; a table below lists them."))
    return Page(
        f"{count(placed, 'sequence')} in {count(len(result.clusters), 'cluster')} at {100 * identity:g}% identity",
        facts,
        checks,
        [
            _sizes(result),
            _thresholds(result, identity),
            shared.confidence_figure(result, SIMILARITY, lowest=identity, title="Identity with the centroid"),
            _clusters(result),
            Table(
                "Labels that may be wrong",
                "These sequences lie in a cluster whose other members have another name.",
                ("Sequence", "Cluster", "Label", "Suggested name"),
                (row[:4] for row in mislabels),
                len(mislabels),
                "mislabels.tsv",
            ),
            shared.doubtful_table(result, "cluster", sure=0),
        ],
    )


def _threshold_checks(result: Otus, identity: float) -> list[Check]:
    if not result.advice:
        return [Check("note", "A cluster is a species only at the right identity. Give --labels to find the best one.")]
    score, best = result.scores["f_measure"], result.advice
    checks = [
        Check.of(score >= 0.9, f"Clusters and labels agree with an F-measure of {score:.2f}, where 1 is perfect.")
    ]
    if best.f_measure - score < 0.01:
        return [*checks, Check("good", "No other identity that was tried fits the labels clearly better.")]
    text = f"An identity of {100 * best.identity:g}% fits the labels better (F-measure {best.f_measure:.2f})."
    return [*checks, Check("doubt", text)]


def _sizes(result: Otus) -> Figure:
    sizes = np.array([cluster.size for cluster in result.clusters])
    # Both ends of each run of equal sizes draw the whole curve.
    ranks = np.flatnonzero(np.diff(sizes, prepend=-1) | np.diff(sizes, append=-1))[: figures.MOST_POINTS]
    shown = [result.clusters[rank] for rank in ranks.tolist()]
    texts = [f"cluster {row.cluster}: size {row.size:,}\n{row.suggested_name or row.centroid:.120}" for row in shown]
    trace = line(ranks + 1, sizes[ranks], mode="lines+markers", marker={"size": 5}, **hover(texts))
    scales = ({"type": "log", "dtick": 1} if top > 100 else {"rangemode": "tozero"} for top in (len(sizes), sizes[0]))
    axes = (axis(title, **scale) for title, scale in zip(("Cluster, largest first", "Size"), scales, strict=True))
    caption = "The sequences in each cluster. One whose id holds ;size=N counts N times."
    return Figure("Cluster sizes", caption, {"": plot([trace], *axes)})


def _thresholds(result: Otus, identity: float) -> Figure | None:
    counts = {level: len(set(answers) - {UNASSIGNED}) for level, answers in result.levels.items()}
    counts = {point.identity: point.clusters for point in result.curve} or counts
    scores = {point.identity: point.f_measure for point in result.curve}
    views = {}
    for title, curve in (("F-measure", scores), ("Clusters", counts)):
        if len(curve) > 1:
            texts = [f"{100 * level:g}%: {round(value, 3):,}" for level, value in curve.items()]
            traces = [line(list(curve), list(curve.values()), mode="lines+markers", marker={"size": 5}, **hover(texts))]
            if best := result.advice:
                star = {"color": figures.ORANGE, "size": 14, "symbol": "star"}
                traces.append(figures.dots([best.identity], [curve[best.identity]], star, hoverinfo="skip"))
            used = figures.rule("x", identity, "used")
            views[title] = plot(traces, axis("Identity", tickformat=".1~%"), title, shapes=[used])
    caption = "What other identities give." + " The star marks the one that fits the labels best." * bool(scores)
    return Figure("The threshold", caption, views) if views else None


def _clusters(result: Otus) -> Table:
    header = ["Cluster", "Size", "Sequences", "Centroid", "Lowest identity"]
    header += ["Suggested name", "Its support"] * bool(result.names)
    rows = (cluster[: len(header)] for cluster in result.clusters)
    return Table("The clusters", "The largest come first.", header, rows, len(result.clusters), "clusters.tsv")
