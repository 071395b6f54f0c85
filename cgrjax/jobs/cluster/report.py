"""The report of `cgrjax cluster`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.features.words import reverse_complements, word_cells
from cgrjax.jobs.cluster.result import Clustering, CountEvidence, Profile
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels
from cgrjax.report.explorer import Branches, Explorer, Level, embedding_map
from cgrjax.report.figures import BLUE, GREY, ORANGE, Spec, axis, plot
from cgrjax.report.page import Check, Figure, Listing, Page
from cgrjax.report.predict import CONFIDENCE
from cgrjax.report.trees import tree_of_groups
from cgrjax.report.wording import counted, listed, percent, plural
from cgrjax.results import UNASSIGNED, Table, count
from cgrjax.sequences import PAD, Codes, Sequences

STABLE = 0.75
CLEAR_SILHOUETTE = 0.5
MOST_TIPS = 60
WORD_LENGTH = 6
BASES = 1 << 16
"""Of each cluster, for its picture."""
FEWEST_MEMBERS = 4
MOST_IMAGES = 12
IMAGES_ACROSS = 6
DIVERGING = [[0, "#b35806"], [0.5, "#ffffff"], [1, "#08457e"]]
MOST_CURVES = 20
MOST_STEPS = 400
DISTANCE = "Distance from the root"
REASONS = {
    "count": "You asked for this number of clusters.",
    "known": "This level was chosen because it fits the known names best.",
    "support": "This level was chosen because it has the most support of all clear cuts of the tree: "
    "its clusters stand furthest apart, for their number, and the ensemble agrees on them.",
    "method": "The method settled on this number of clusters by its own rule.",
}


def cluster_page(result: Clustering, labels: Labels, sequences: Sequences | None) -> Page:
    """There are no sequences where a user's own vectors were clustered."""
    numbers = shared.cluster_numbers(result)
    placed = int(np.count_nonzero(numbers))
    found = len(result.profiles)
    facts = counted({"sequence": len(numbers), "cluster": found}) | {UNASSIGNED: f"{len(numbers) - placed:,}"}
    if result.cluster_names:
        named = sum(bool(row.name) for row in result.profiles)
        facts |= {"named after known sequences": f"{named:,}"} | counted({"new group": found - named})
    if result.scores:
        facts["agree with the labels"] = percent(result.scores["accuracy"])
    return Page(
        f"{count(placed, 'sequence')} in {count(found, 'cluster')}",
        facts,
        [*_checks(result), *shared.recombinant_check(result), *shared.label_checks(result.scores, "cluster")],
        [
            _explorer(result, labels, numbers),
            _evidence(result),
            _clusters_tree(result),
            shared.sizes_figure(result, "cluster"),
            shared.confidence_figure(result, CONFIDENCE["cluster"]) if found > 1 else None,
            _levels(result),
            _profiles(result),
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
    levels = f" The data also support levels of {', '.join(others)}." if others else ""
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
        names = f"{plural(len(shaky), 'cluster')} {listed(shaky)}"
        return [Check("doubt", f"The members of the ensemble disagree about {names} (stability below {STABLE}).")]
    lowest = min(row.stability or 0 for row in result.profiles)
    return [Check("good", f"The members of the ensemble agree on every cluster (lowest stability {lowest:.2f}).")]


def _explorer(result: Clustering, labels: Labels, numbers: Ints) -> Explorer:
    found = len(result.profiles)
    levels = [Level(count(found, "cluster"), result.column, result.answers, _explain_level(result, found))]
    for size, answers in result.levels.items():
        if size != found:
            levels.append(Level(count(size, "cluster"), f"clusters_{size}", answers, _explain_level(result, size)))
    plane = embedding_map(result.embedding, "Clusters that overlap on these axes may be apart on others.")
    tree = None
    if result.tree_of_sequences:
        caption = "A tree of similarity, and no phylogeny. The bars are the clusters, with their sizes."
        if not numbers.all():
            caption += " Unassigned sequences are left out."
        tree = Branches(result.tree_of_sequences, np.where(numbers, np.arange(len(numbers)), -1), caption, DISTANCE)
    return shared.explore_clusters(result, labels, "cluster", levels=levels, map=plane, tree=tree)


def _explain_level(result: Clustering, size: int) -> str:
    found = len(result.profiles)
    if size != found:
        reason = f"A {'finer' if size > found else 'coarser'} level than the chosen one. Taxa nest: both may be right."
    elif found <= 1 and result.chosen_by == "support":
        reason = "No cut of the tree is clearer than chance."
    else:
        reason = REASONS[result.chosen_by]
    if not 1 < size <= len(result.evidence):
        return reason
    own = result.evidence[size - 1]
    text = f"{reason} Support {own.support:.2f}, silhouette {own.silhouette:.2f}, agreement {own.agreement:.2f}."
    if own.identity_within and own.identity_to_nearest:
        text += (
            f" The typical identity is estimated at {percent(own.identity_within)} within a cluster, "
            f"and {percent(own.identity_to_nearest)} with the nearest other one."
        )
    rivals = [row for row in result.evidence[1:] if row.clear and row is not own]
    if size == found and rivals:
        rival = max(rivals, key=lambda row: row.support)
        text += f" The best other cut, into {rival.num_clusters:,}, has a support of {rival.support:.2f}."
    return text


def _evidence(result: Clustering) -> Figure | None:
    rows = result.evidence[1 : 2 * max(result.levels) + 1]
    if len(rows) < 2:
        return None
    counts = np.array([row.num_clusters for row in rows])
    traces = []
    for name, colour in ("silhouette", BLUE), ("agreement", GREY), ("gap", ORANGE), ("support", figures.BLACK):
        values = np.array([getattr(row, name) for row in rows])
        text = f"%{{x}} clusters: {name} %{{y:.3f}}"
        traces.append(figures.line(counts, values, colour, hovertemplate=text, **figures.named(name.title())))
    view = plot(
        traces,
        axis("Number of clusters", type="log", tickvals=list(result.levels)),
        axis("Evidence", rangemode="tozero"),
        shapes=[figures.rule("x", len(result.profiles), "chosen")],
    )
    caption = (
        "Support ranks the cuts of the tree. It adds up the silhouette, the agreement of the ensemble, and the gap "
        "between this split and the next, less a cost for each cluster. The axis marks the levels."
    )
    return Figure("Evidence for the number", caption, {"": view})


def _clusters_tree(result: Clustering) -> Figure | None:
    """For a method that gives no tree of the sequences."""
    if result.tree_of_sequences or not result.tree_of_clusters or not 2 < len(result.profiles) <= MOST_TIPS:
        return None
    names = [f"Cluster {row.cluster} ({row.size:,})" for row in result.profiles]
    view = tree_of_groups(result.tree_of_clusters, names, DISTANCE)
    return Figure("How the clusters relate", "A tree of similarity, and no phylogeny.", {"": view})


def _profiles(result: Clustering) -> Listing:
    caption = (
        "Stability is a cluster's overlap with the version of it that each member of the ensemble has. "
        "The distinctive words, in which N is any base, set it apart most."
    )
    header = sorted(Profile._fields, key=lambda name: {"cluster": -2, "name": -1, "distinctive_words": 1}.get(name, 0))
    rows = [[getattr(row, name) for name in header] for row in result.profiles]
    return Listing("The clusters", caption, Table(header, rows).rounded(), result.column)


def _levels(result: Clustering) -> Listing:
    rows = [row for row in result.evidence if row.num_clusters in result.levels and len(result.levels) > 1]
    caption = "The evidence for each, and the typical identity within a cluster and with the nearest other one."
    return Listing("The levels", caption, Table(("clusters", *CountEvidence._fields[1:]), rows).rounded())


def mean_image(members: Sequence[Codes]) -> Floats:
    """Word frequencies [side, side] with a mean of 1, on both strands of some members spread over the list."""
    number = min(max(BASES // (len(members[0]) + 1), FEWEST_MEMBERS), len(members))
    parts = [members[place * len(members) // number][: BASES // number] for place in range(number)]
    bases = np.frombuffer(bytes([PAD]).join(part.tobytes() for part in parts), np.uint8)
    # The jitted `fcgr` would cost more to load than the whole page does.
    size = max(len(bases) - WORD_LENGTH + 1, 0)
    words, whole = np.zeros(size, np.uint16), np.ones(size, bool)
    for place in range(WORD_LENGTH):
        words = 4 * words + bases[place : place + size]
        whole &= bases[place : place + size] < 4
    counts = np.bincount(words[whole], minlength=4**WORD_LENGTH)
    image = np.zeros((2**WORD_LENGTH, 2**WORD_LENGTH))
    image[word_cells(WORD_LENGTH)] = counts + counts[reverse_complements(WORD_LENGTH)]
    return image / max(image.mean(), 1e-9)


def signatures_figure(sequences: Sequence[Codes], numbers: Ints) -> Figure:
    found = np.flatnonzero(np.bincount(numbers)[1:]) + 1
    shown = found[:MOST_IMAGES].tolist()
    images = np.array([mean_image([sequences[row] for row in np.flatnonzero(numbers == n).tolist()]) for n in shown])
    views = {"Frequency": _mosaic(images, shown, "Times the mean", cmin=0, colorscale=figures.BLUES)}
    if len(shown) > 1:
        differences = images - images.mean(axis=0)
        views["Difference from the mean image"] = _mosaic(differences, shown, "Difference", colorscale=DIVERGING)
    caption = (
        f"Mean FCGR images, from both strands of a sample of each cluster. A pixel is a word of {WORD_LENGTH} bases, "
        "and the quadrant is its last base: C top left, G top right, A bottom left, T bottom right."
    )
    if len(found) > len(shown):
        caption += f" These are the {len(shown)} largest clusters."
    return Figure("Genomic signatures", caption, views, wide=True)


def _mosaic(images: Floats, numbers: list[int], title: str, **scale: Any) -> Spec:
    side = 2**WORD_LENGTH
    top = max(float(np.sort(np.abs(images), axis=None)[int(0.99 * images.size)]), 1e-6)
    traces, titles = [], []
    for place, (image, number) in enumerate(zip(images, numbers, strict=True)):
        down, across = divmod(place, IMAGES_ACROSS)
        x, y = across * (side + 6), down * (side + 18)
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
        height=440 if len(images) > IMAGES_ACROSS else 260,
        leastWidth=140 * min(len(images), IMAGES_ACROSS),
    )


def curves_figure(losses: Floats | None) -> Figure | None:
    """From losses [members, steps]."""
    if losses is None:
        return None
    starts = np.arange(0, losses.shape[1], -(-losses.shape[1] // MOST_STEPS))
    means = np.add.reduceat(losses, starts, axis=1) / np.diff(starts, append=losses.shape[1])
    traces = [figures.line(starts + 1, own, GREY, opacity=0.6, hoverinfo="skip") for own in means[:MOST_CURVES]]
    traces.append(figures.line(starts + 1, means.mean(axis=0), hovertemplate="step %{x}: %{y:.3f}"))
    caption = (
        "Each network in grey, and their mean in blue. The loss should level off. "
        "It shows that training ran its course, not that the clusters are right."
    )
    return Figure("Learning curves", caption, {"": plot(traces, "Step", "Loss", height=280)}, wide=True)
