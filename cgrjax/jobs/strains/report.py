"""The report of `cgrjax strains`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cgrjax import results
from cgrjax.arrays import Ints
from cgrjax.io.text import from_newick
from cgrjax.jobs.strains import result as found
from cgrjax.jobs.strains.alignment import LETTERS, MISSING
from cgrjax.maths.trees import Tree
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels, percent
from cgrjax.report.figures import axis, plot
from cgrjax.report.page import Check, Figure, Page, Table
from cgrjax.results import UNASSIGNED, count

MOST_ROWS, MOST_NAMED_TIPS = 300, 40
CELLS = {"A": figures.GREEN, "C": figures.BLUE, "G": figures.ORANGE, "T": figures.PINK, "N": "#ffffff"}
CELLS |= {"gap": figures.BLACK, "commonest": "#e9edf1"}
CONFIDENCE = "1 where a row stands as clear of the next strain as its strain's rows usually do, and 0.5 in a tie."


def strains_page(result: found.Strains, labels: Labels) -> Page:
    tables = result.tables
    strains, left = tables["strains"].rows, result.answers.count(UNASSIGNED)
    defining = sum(len(row[2].split(",")) for row in strains if row[2])
    facts = {"sequences read": f"{len(result.ids):,}", "strains": f"{len(strains):,}"}
    facts["defining mutations"] = f"{defining:,}"
    if result.scores:
        facts["agree with the labels"] = percent(result.scores["accuracy"])
    checks = [_defined_check(tables["strains"]), *shared.confidence_check(result)] if len(strains) > 1 else []
    places = {name: row for row, name in enumerate(result.ids)}

    def texts(ids: Iterable[str]) -> list[str]:
        return [shared.hover_text(result, places[name], "strain", labels) for name in ids]

    tree, tips = from_newick(result.trees["sequences"])
    numbers = shared.cluster_numbers(result)[[places[name] for name in tips]]
    shown = figures.thin(numbers, MOST_ROWS)
    shown = shown[np.argsort(numbers[shown], kind="stable")]
    order, total = [tips[tip] for tip in shown.tolist()], len(result.ids) - left
    return Page(
        f"{count(total, 'sequence')} in {count(len(strains), 'strain')}",
        facts,
        [*checks, shared.placed_check(result), *shared.label_checks(result.scores, "strain")],
        [
            _tree(tree, tips, numbers, texts(tips), total),
            _mutations(tables["strains"]),
            _alignment(tables["sites"], order, numbers[shown], total),
            _map(tables["embedding"], texts, total),
            _distances(tables["sequence_distances"], order, numbers[shown], total),
            _elbow(tables["elbow"]),
            _entropy(tables["columns"]),
            shared.sizes_figure(result, "strain"),
            shared.confidence_figure(result, CONFIDENCE) if len(strains) > 1 else None,
            shared.clusters_against_labels(result, labels, "strain"),
            shared.doubtful_table(result, "strain"),
        ],
    )


def _defined_check(strains: results.Table) -> Check:
    bare = [str(number) for number, _, defining, *_ in strains.rows if not defining]
    if not bare:
        return Check("good", "Every strain has mutations that no other strain has.")
    names = f"strain{'s' * (len(bare) > 1)} {shared.listed(bare)}"
    text = f"No mutation is unique to {names}. That is to be expected only of an ancestor of other strains."
    return Check("note" if 2 * len(bare) <= len(strains.rows) else "doubt", text)


def _tree(tree: Tree, ids: list[str], numbers: Ints, texts: list[str], total: int) -> Figure:
    (branches, tips), named = figures.draw_tree(tree), len(ids) <= MOST_NAMED_TIPS
    traces = [branches, *figures.points_by_cluster(tips, numbers, texts, "strain", 9 if named else 6)]
    leaves = figures.named_axis(ids, side="right", showline=False) if named else figures.HIDDEN
    view = plot(
        traces,
        "Differences from the root",
        leaves | {"autorange": "reversed"},
        legend=figures.LEGEND_ON_TOP if named else {},
        height=max(320, 14 * len(ids) + 100) if named else 540,
    )
    caption = "A tree of distances, with no test of its branches. Hover for an id." + figures.sampled(len(ids), total)
    return Figure("Tree of the sequences", caption, {"": view}, wide=True)


def _mutations(strains: results.Table) -> Table:
    rows = ((*row[:2], *(shared.listed(text.split(","), 10, " ") for text in row[2:4])) for row in strains.rows)
    caption = "A defining mutation is in most of the strain, and in no other strain's consensus. See mutations.tsv."
    header = "Strain", "Size", "Defining mutations", "Other mutations"
    return Table("The strains", caption, header, rows, len(strains.rows), "strains.tsv")


def _strain_axis(numbers: Ints, **options: Any) -> dict[str, Any]:
    """For rows sorted by strain [rows]: each strain's number at its middle, and a tick at each boundary."""
    names, starts, sizes = (x[: figures.NUM_STYLES] for x in np.unique(numbers, return_index=True, return_counts=True))
    middles, edges = (starts + (sizes - 1) / 2).tolist(), {"tickvals": (starts - 0.5).tolist(), "ticklen": 8}
    ticks = {"tickvals": middles, "ticktext": list(map(str, names)), "minor": edges | {"ticks": "outside"}}
    return axis("Strain", showgrid=False, showline=False, tickangle=0, **ticks, **options)


def _alignment(sites: results.Table, order: list[str], numbers: Ints, total: int) -> Figure | None:
    if not (columns := sites.header[2:]):
        return None
    letters = {row[0]: "".join(row[2:]) for row in sites.rows}
    table = bytes.maketrans(LETTERS.encode(), bytes(range(len(LETTERS))))
    codes = np.frombuffer("".join(map(letters.__getitem__, order)).encode().translate(table), np.uint8)
    codes = codes.reshape(len(order), len(columns))
    commonest = (codes == np.arange(MISSING)[:, None, None]).sum(axis=1).argmax(axis=0)
    steps = [[(i + end) / len(CELLS), colour] for i, colour in enumerate(CELLS.values()) for end in (0, 1)]
    key = figures.colour_bar("", tickvals=list(range(len(CELLS))), ticktext=list(CELLS), len=0.5, outlinewidth=0.5)
    trace = figures.heatmap(
        np.where(codes == commonest, np.uint8(len(LETTERS)), codes),
        x=list(map(str, columns)),
        colorscale=steps,
        colorbar=key,
        zmin=-0.5,
        zmax=len(CELLS) - 0.5,
        hovertemplate="column %{x}",
    )
    across = axis("Column of the alignment", type="category", showgrid=False, nticks=20)
    lines = (np.flatnonzero(np.diff(numbers)) + 0.5).tolist()[: figures.NUM_STYLES]
    rules = [figures.rule("y", at, "") for at in lines]
    view = plot([trace], across, _strain_axis(numbers, autorange="reversed"), shapes=rules, height=460)
    caption = (
        f"The {count(len(columns), 'column')} that vary most, of those used. A block of colour is a shared mutation."
    )
    return Figure("Sorted alignment", caption + figures.sampled(len(order), total), {"": view}, wide=True)


def _distances(distances: results.Table, order: list[str], numbers: Ints, total: int) -> Figure:
    places = {name: place for place, name in enumerate(distances.header[1:])}
    chosen = [places[name] for name in order]
    values = np.array([distances.rows[place][1:] for place in chosen], np.float32)[:, chosen]
    trace = figures.heatmap(values, reversescale=True, colorbar=figures.colour_bar("Differences"), hoverinfo="z")
    view = plot([trace], _strain_axis(numbers), _strain_axis(numbers, autorange="reversed"), height=460)
    caption = "Each pair of sequences. A strain is a dark square." + figures.sampled(len(order), total)
    return Figure("Distances", caption, {"": view})


def _map(embedding: results.Table, texts: Callable[[Iterable[str]], list[str]], total: int) -> Figure:
    numbers = np.array([row[1] for row in embedding.rows])
    shown = figures.thin(numbers, figures.MOST_POINTS)
    rows = [embedding.rows[row] for row in shown.tolist()]
    points = np.array([row[2:] for row in rows], float)
    views = figures.embedding_views(points, numbers[shown], texts(row[0] for row in rows), "strain")
    return Figure("Map of the sequences", "Similar ones lie close." + figures.sampled(len(rows), total), views)


def _elbow(elbow: results.Table) -> Figure | None:
    if len(elbow.rows) < 2:
        return None
    counts, costs, chosen = zip(*elbow.rows, strict=True)
    trace = figures.line(counts, costs, mode="lines+markers", hovertemplate="%{x}: %{y:,.4~g}")
    rules = [figures.rule("x", number, "used") for number, used in zip(counts, chosen, strict=True) if used]
    view = plot([trace], axis("Number of strains", tickformat="d"), "Variation left within strains", shapes=rules)
    return Figure("Elbow", "A sharp bend speaks for a number. On a smooth curve, others would do as well.", {"": view})


def _entropy(columns: results.Table) -> Figure | None:
    if not columns.rows:
        return None
    _, positions, _, entropies, used = map(np.array, zip(*columns.rows, strict=True))
    highest, traces = np.argsort(-entropies, kind="stable")[: figures.MOST_POINTS // 2], []
    for name, colour, rows in (("Left out", figures.GREY, ~used), ("Used", figures.BLUE, used)):
        own, marker = highest[rows[highest]], {"color": colour, "size": 5, "opacity": 0.7}
        traces.append(figures.dots(positions[own], entropies[own], marker, name=name, hovertemplate="%{x}: %{y:.3f}"))
    caption = f"How much each position varies. The method used {used.sum():,} of the {len(used):,} that do."
    caption += f" These are the highest {len(highest):,}." * (len(used) > len(highest))
    return Figure("Entropy", caption, {"": plot(traces, "Position", "Entropy", legend=figures.LEGEND_ON_TOP)})
