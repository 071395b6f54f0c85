"""The report of `cgrjax otu`."""

from collections.abc import Sequence

import numpy as np

from cgrjax.jobs.otu.gap import SpeciesGap
from cgrjax.jobs.otu.result import Otus
from cgrjax.jobs.otu.study import Study
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.explorer import LABEL, Explorer, Level, Matrix
from cgrjax.report.figures import Spec, axis, hover, line, plot
from cgrjax.report.page import Check, Figure, Listing, Page, Panel
from cgrjax.report.wording import LONGEST_HOVER, counted, percent, shorten
from cgrjax.results import UNASSIGNED, Table, count

SIMILARITY = "The identity of each sequence with the centroid of its cluster."
CLEARLY_BETTER = 0.01
MOST_SAMPLES = 100
LEAST_REACH = 0.05


def otu_page(result: Otus) -> Page:
    identity = next(iter(result.levels))
    placed = len(result.ids) - result.answers.count(UNASSIGNED)
    alone = sum(cluster.size == 1 for cluster in result.clusters)
    facts = counted({"sequence": len(result.ids), "cluster": len(result.clusters)})
    facts |= counted({"sample": len(result.study.samples)} if result.study else {"singleton": alone})
    if placed < len(result.ids):
        facts["set aside" if result.study else UNASSIGNED] = f"{len(result.ids) - placed:,}"
    if result.scores:
        facts["F-measure"] = f"{result.scores['f_measure']:.2f}"
    checks = [*_threshold_checks(result, identity), _kept_check(result.study) or shared.placed_check(result)]
    if alone:
        text = f"{percent(alone / len(result.clusters))} of the clusters are singletons: rare taxa, or faulty reads."
        checks.append(Check("note", text))
    return Page(
        f"{count(placed, 'sequence')} in {count(len(result.clusters), 'cluster')} at {_percent(identity)} identity",
        facts,
        checks + _species_checks(result),
        [
            *_study_panels(result),
            _explorer(result),
            _thresholds(result, identity),
            _gap_figure(result.gaps),
            _distances(result, identity),
            *_species_listings(result),
            _levels(result),
            _sizes(result),
            shared.confidence_figure(result, SIMILARITY, lowest=identity, title="Identity with the centroid"),
            Listing("The clusters", "The largest come first.", _records(result.clusters), result.column),
        ],
    )


def _percent(identity: float) -> str:
    return f"{100 * identity:g}%"


def _records(rows: Sequence[tuple]) -> Table:
    return Table(getattr(rows[0], "_fields", ()) if rows else (), rows)


def _threshold_checks(result: Otus, identity: float) -> list[Check]:
    if not (best := result.advice):
        text = "A cluster is a species only at the right identity. "
        if result.suggested_identity:
            text += f"The distances between these sequences have a gap at {_percent(result.suggested_identity)}. "
        return [Check("note", text + "Give --labels to find the identity that fits known species best.")]
    score = result.scores["f_measure"]
    checks = [Check.of(score >= 0.9, f"Clusters and labels agree with an F-measure of {score:.2f} out of 1.")]
    text = (
        f"The identity that fits the labels best is {_percent(best.identity)}, "
        f"with {count(best.clusters, 'cluster')} and an F-measure of {best.f_measure:.2f}."
    )
    if best.identity == identity:
        return [*checks, Check("good", f"No other identity fits the labels better than {_percent(identity)}.")]
    if best.f_measure - score < CLEARLY_BETTER:
        return [*checks, Check("good", f"{text} {_percent(identity)} does about as well.")]
    return [*checks, Check("doubt", f"{text} Try --identity {best.identity:g}.")]


def _kept_check(study: Study | None) -> Check | None:
    if not study:
        return None
    reads, kept, chimeric, rare, unusable = np.sum([sample[1:6] for sample in study.samples], axis=0).tolist()
    text = f"{percent(kept / reads)} of the reads are in the table. Set aside: "
    return Check.of(kept >= 0.75 * reads, f"{text}{chimeric:,} chimeric, {rare:,} rare and {unusable:,} unusable.")


def _species_checks(result: Otus) -> list[Check]:
    checks = []
    if result.species:
        merged = sum(bool(row.merged_into) for row in result.species)
        split = sum(bool(row.split_over) for row in result.species)
        checks.append(Check("note", f"Species merged with another: {merged:,}. Split over clusters: {split:,}."))
    if tested := [row.has_gap == "yes" for row in result.gaps if row.has_gap]:
        text = f"{sum(tested):,} of the {len(tested):,} species with several sequences have a barcode gap."
        checks.append(Check.of(sum(tested) >= 0.9 * len(tested), text))
    if result.mislabels:
        checks.append(Check("doubt", f"{count(len(result.mislabels), 'label')} may be wrong."))
    return checks


def _explorer(result: Otus) -> Explorer:
    levels: list[Level] = []
    for identity, answers in result.levels.items():
        name = f"{count(len(set(answers) - {UNASSIGNED}), 'cluster')} at {_percent(identity)}"
        if levels:
            levels.append(Level(name, f"cluster_{identity}", answers))
        else:
            remark = "The highest identity that you gave is the chosen level." if len(result.levels) > 1 else ""
            levels.append(Level(name, result.column, answers, remark))
    if not result.names:
        return shared.explore_answers(result, "cluster", sure=0, levels=levels)
    homes = {row.name: str(row.main_cluster) for row in result.species}
    findings = [
        {"likely mislabel": shared.MISLABELLED, "differs": shared.DISAGREES}.get(row.status)
        or (shared.APART if row.status == "agrees" and homes.get(row.label, row.cluster) != row.cluster else "")
        for row in result.names
    ]
    return shared.explore_answers(
        result,
        "cluster",
        sure=0,
        given={LABEL: [row.label for row in result.names]},
        findings=findings,
        remark=shared.FINDINGS.format("cluster"),
        levels=levels,
        matrix=Matrix(shared.AGREEMENT),
    )


def _levels(result: Otus) -> Listing | None:
    caption = "The typical identity within a cluster, and with the nearest other one."
    return Listing("The levels", caption, _records(result.level_summaries)) if len(result.levels) > 1 else None


def _study_panels(result: Otus) -> list[Panel]:
    if not (study := result.study):
        return []
    names = [f"OTU {number}" for number in range(1, len(study.counts) + 1)]
    views = {}
    if result.taxonomy:
        names = [f"{name} {answer}" for name, answer in zip(names, result.taxonomy.answers, strict=True)]
        ranks = result.taxonomy.tables.get("ranks", Table((), []))
        for place in reversed(range(1, len(ranks.header), 2)):
            views[ranks.header[place].title()] = _composition(study, [row[place] for row in ranks.rows])
    caption = "The share of each sample's kept reads in the commonest groups."
    if len(study.samples) > MOST_SAMPLES:
        caption += f" These are the first {MOST_SAMPLES} samples."
    counts = study.table()
    taxa = result.taxa or [""] * len(counts)
    rows = [(str(row[0]), taxon, *row[1:]) for row, taxon in zip(counts.rows, taxa, strict=True)]
    table = Table(("OTU", "Taxon", *counts.header[1:]), rows)
    return [
        Figure("Composition of the samples", caption, {"OTUs": _composition(study, names)} | views, wide=True),
        Listing("The samples", "What became of each sample's reads.", _records(study.samples), "sample"),
        Listing("OTU table", "The reads of each cluster in each sample.", table, result.column, as_given=True),
    ]


def _composition(study: Study, names: Sequence[str]) -> Spec:
    """`names` has the group of each cluster, or "" if it has none."""
    counts = study.counts[:, :MOST_SAMPLES]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(["", *names]))}
    shares = np.zeros((len(numbers), counts.shape[1]))
    np.add.at(shares, list(map(numbers.__getitem__, names)), counts / counts.sum(axis=0).clip(1))
    largest = (np.argsort(-shares[1:].sum(axis=1), kind="stable")[: len(figures.COLOURS)] + 1).tolist()
    groups = list(numbers)
    parts = [(groups[number], shares[number], colour) for number, colour in zip(largest, figures.COLOURS, strict=False)]
    parts.append(("Others", np.delete(shares, [0, *largest], axis=0).sum(axis=0), figures.GREY))
    parts.append(("Not named", shares[0], "#dde2e7"))
    samples = [sample.sample for sample in study.samples[:MOST_SAMPLES]]
    traces = []
    for name, own, colour in parts:
        if own.any():
            short = shorten(name, 50)
            texts = [f"{shorten(x)}\n{short}: {percent(y)}" for x, y in zip(samples, own.tolist(), strict=True)]
            options = {"orientation": "h", **hover(texts), **figures.named(short)}
            traces.append(figures.bars(own, list(range(len(samples))), colour, **options))
    across = axis("Share of the reads", tickformat=".0%", range=[0, 1])
    down = figures.named_axis(samples, autorange="reversed")
    return plot(traces, across, down, barmode="stack", height=max(240, 18 * len(samples) + 100), leastWidth=340)


def _species_listings(result: Otus) -> list[Listing]:
    merged = [row for row in result.species if row.merged_into]
    split = [row for row in result.species if row.split_over]
    merged_rows = [(row.name, row.sequences, row.merged_into, str(row.main_cluster)) for row in merged]
    split_rows = [(row.name, row.sequences, row.split_over.count(":"), row.split_over) for row in split]
    gaps = sorted(result.gaps, key=lambda row: (row.has_gap != "no", -row.sequences))
    return [
        Listing(
            "Labels that may be wrong",
            "The neighbours of these sequences have another name. The gravest come first.",
            _records(result.mislabels),
            "sequence_id",
        ),
        Listing(
            "Merged species",
            "Most sequences of each are in a cluster that bears another name. This identity cannot tell them apart.",
            Table(("species", "sequences", "merged_into", "cluster"), sorted(merged_rows, key=lambda row: -row[1])),
            LABEL,
        ),
        Listing(
            "Split species",
            "Each lies in several clusters, given as cluster:sequences. It may be variable, cryptic or mislabelled.",
            Table(("species", "sequences", "clusters", "split_over"), sorted(split_rows, key=lambda row: -row[2])),
            LABEL,
        ),
        Listing("Barcode gap of each species", "Those without one come first.", _records(gaps), LABEL),
    ]


def _gap_figure(gaps: Sequence[SpeciesGap]) -> Figure | None:
    tested = [row for row in gaps if row.has_gap]
    shown = [row for row in tested if row.nearest_distance is not None][: figures.MOST_POINTS]
    if not shown:
        return None
    reach = max(max(row.nearest_distance or 0 for row in shown), LEAST_REACH)
    traces = [line([0, reach], [0, reach], figures.GREY, hoverinfo="skip")]
    for verdict, name, style in ("yes", "With a gap", figures.style(1)), ("no", "Without", figures.style(2)):
        own = [row for row in shown if row.has_gap == verdict]
        texts = [f"{shorten(row.species, 60)}\nnearest: {shorten(row.nearest_species, 60)}" for row in own]
        inner = [min(row.largest_inner_distance or 0, reach) for row in own]
        outer = [row.nearest_distance for row in own]
        marker = style | {"size": 6, "opacity": 0.7}
        traces.append(figures.dots(inner, outer, marker, **hover(texts), **figures.named(f"{name} ({len(own):,})")))
    across = axis("Largest distance within", tickformat=".1~%")
    view = plot(traces, across, axis("Distance to the nearest other", tickformat=".1~%"))
    caption = "Each point is a species with several sequences. Above the line, it has a barcode gap."
    if any((row.largest_inner_distance or 0) > reach for row in shown):
        caption += f" A distance above {percent(reach)} is drawn at the right edge."
    if far := len(tested) - len(shown):
        caption += f" {far:,} with no other species nearby {'is' if far == 1 else 'are'} left out."
    return Figure("The barcode gap", caption, {"": view})


def _distances(result: Otus, identity: float) -> Figure | None:
    if result.distances is None or not len(result.distances):
        return None
    caption = (
        "The nearest relative of each of a sample of sequences, among those before it in a random order. "
        "A valley parts the pairs within a species from those between species. The leftmost bar holds all beyond it."
    )
    figure = shared.shares_figure(1 - result.distances, "Identity with the nearest", caption, lowest=identity, bins=50)
    if figure:
        figure.views[""]["layout"]["shapes"] = [figures.rule("x", identity, "used")]
    return figure


def _sizes(result: Otus) -> Figure:
    sizes = np.array([cluster.size for cluster in result.clusters])
    # Both ends of each run of equal sizes draw the whole curve.
    ranks = np.flatnonzero(np.diff(sizes, prepend=-1) | np.diff(sizes, append=-1))[: figures.MOST_POINTS]
    shown = [result.clusters[rank] for rank in ranks.tolist()]
    names = [shorten(row.suggested_name or row.centroid, LONGEST_HOVER) for row in shown]
    texts = [f"cluster {row.cluster}: size {row.size:,}\n{name}" for row, name in zip(shown, names, strict=True)]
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
    caption = "What other identities give."
    if result.advice:
        caption += f" The star marks {_percent(result.advice.identity)}, which fits the labels best by F-measure."
    return Figure("The threshold", caption, views) if views else None
