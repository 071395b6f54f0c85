"""The report of `cgrjax strains`."""

from typing import Any

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.jobs.strains.alignment import LETTERS, MISSING
from cgrjax.jobs.strains.result import NO_REFERENCE, Mutation, Strains
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels
from cgrjax.report.explorer import Branches, Explorer, embedding_map
from cgrjax.report.figures import axis, plot
from cgrjax.report.page import Check, Figure, Listing, Page
from cgrjax.report.predict import CONFIDENCE
from cgrjax.report.trees import tree_of_groups
from cgrjax.report.wording import counted, listed, percent, plural
from cgrjax.results import UNASSIGNED, Row, Table, count

MOST_ROWS = 300
MOST_TIPS = 70
CELLS = {"A": figures.GREEN, "C": figures.BLUE, "G": figures.ORANGE, "T": figures.PINK, "N": "#ffffff"}
CELLS |= {"gap": figures.BLACK, "commonest": "#e9edf1"}
DIFFERENCES = "Differences from the root"


def strains_page(result: Strains, labels: Labels) -> Page:
    tables = result.tables
    defining = _defining_mutations(result)
    found = len(defining)
    facts = counted({"sequence": len(result.ids), "strain": found, "defining mutation": sum(map(len, defining))})
    if result.scores:
        facts["agree with the labels"] = percent(result.scores["accuracy"])
    checks = [_defined_check(defining), *shared.confidence_check(result)] if found > 1 else []
    rows = {name: row for row, name in enumerate(result.ids)}
    numbers = shared.cluster_numbers(result)[[rows[name] for name in result.leaves]]
    shown = figures.thin(numbers, MOST_ROWS)
    shown = shown[np.argsort(numbers[shown], kind="stable")]
    order = [result.leaves[leaf] for leaf in shown.tolist()]
    total = len(result.ids) - result.answers.count(UNASSIGNED)
    return Page(
        f"{count(total, 'sequence')} in {count(found, 'strain')}",
        facts,
        [
            *checks,
            Check("note", _baseline(result)),
            shared.placed_check(result),
            *shared.recombinant_check(result),
            *_outlier_check(result),
            *shared.label_checks(result.scores, "strain"),
        ],
        [
            _strains(result, defining),
            _explorer(result, labels, rows, total),
            _strains_tree(result, defining),
            _distances(tables["sequence_distances"], order, numbers[shown], total),
            _mutations(result),
            _alignment(tables["sites"], order, numbers[shown], total),
            _elbow(tables["elbow"]),
            _entropy(tables["columns"]),
            shared.sizes_figure(result, "strain"),
            shared.confidence_figure(result, CONFIDENCE["strains"]) if found > 1 else None,
        ],
    )


def _defining_mutations(result: Strains) -> list[list[Mutation]]:
    """Of each strain in turn."""
    defining: list[list[Mutation]] = [[] for _ in result.consensus]
    for mutation in result.mutations:
        if mutation.defining:
            defining[mutation.cluster - 1].append(mutation)
    return defining


def _defining_amino_acids(strain: Row) -> list[str]:
    return [name for name in strain["defining_amino_acids"].split(",") if name]


def _baseline(result: Strains) -> str:
    text = f"Mutations are named against {result.reference}"
    if result.reference != NO_REFERENCE:
        return f"{text}, and numbered along it."
    return (
        f"{text}, and numbered by the alignment's columns. That is not their ancestor: an ancestral strain shows "
        "what the others gained as mutations of its own. Give --reference for the usual names."
    )


def _defined_check(defining: list[list[Mutation]]) -> Check:
    bare = [str(number) for number, own in enumerate(defining, 1) if not own]
    if not bare:
        return Check("good", "Every strain has mutations that no other strain has.")
    names = f"{plural(len(bare), 'strain')} {listed(bare)}"
    text = (
        f"No mutation is unique to {names}. Such a strain is the ancestor of others, or else gathers lineages "
        "that are too rare for strains of their own. The tree shows which."
    )
    return Check("note" if 2 * len(bare) <= len(defining) else "doubt", text)


def _outlier_check(result: Strains) -> list[Check]:
    found = sum(note.startswith("unlike any strain") for note in result.notes)
    text = f"Unlike any strain: {count(found, 'sequence')}. Search the table for those words."
    return [Check("note", text)] if found else []


def _explorer(result: Strains, labels: Labels, rows: dict[str, int], total: int) -> Explorer:
    embedding = result.tables["embedding"]
    points = np.full((len(rows), len(embedding.header) - 2), np.nan)
    points[[rows[row[0]] for row in embedding.rows]] = [row[2:] for row in embedding.rows]
    plane = embedding_map(points, figures.sampled(len(embedding), total).strip())
    caption = "A tree of distances, with no test of its branches. The bars are the strains, with their sizes."
    caption += figures.sampled(len(result.leaves), total)
    tree = Branches(result.sequence_tree, np.array([rows[name] for name in result.leaves]), caption, DIFFERENCES)
    return shared.explore_clusters(result, labels, "strain", map=plane, tree=tree)


def _strains(result: Strains, defining: list[list[Mutation]]) -> Listing:
    rows = []
    for strain, own in zip(result.tables["strains"], defining, strict=True):
        changes = _defining_amino_acids(strain)
        names = listed([mutation.mutation for mutation in own], 8, " ")
        rows.append((strain["cluster"], strain["size"], len(own), names, listed(changes, 8, " ")))
    caption = (
        "A defining mutation is in most of the strain, and in no other strain's consensus. "
        f"They are named against {result.reference}. The table of mutations, further down, has them all."
    )
    header = "strain", "size", "defined_by", "defining_mutations", "amino_acids"
    return Listing("The strains", caption, Table(header, rows), result.column)


def _mutations(result: Strains) -> Listing:
    header = "strain", "mutation", "amino_acid", "defining", "position", "share_in_the_strain", "share_elsewhere"
    rows = [
        (
            str(own.cluster),
            own.mutation,
            own.amino_acid,
            own.defining,
            own.position,
            own.frequency,
            own.frequency_elsewhere,
        )
        for own in sorted(result.mutations, key=lambda own: (not own.defining, own.cluster, own.position))
    ]
    caption = f"Where each strain's consensus differs from {result.reference}. The defining mutations come first."
    return Listing("The mutations", caption, Table(header, rows), result.column)


def _strains_tree(result: Strains, defining: list[list[Mutation]]) -> Figure | None:
    if not 2 < len(defining) <= MOST_TIPS:
        return None
    names = []
    for strain, own in zip(result.tables["strains"], defining, strict=True):
        changes = _defining_amino_acids(strain) + [mutation.mutation for mutation in own]
        names.append(f"Strain {strain['cluster']} ({strain['size']:,}) {''.join(changes[:1])}")
    caption = "From the differences between their consensus sequences. Each has its size and a defining mutation."
    return Figure("Tree of the strains", caption, {"": tree_of_groups(result.strain_tree, names, DIFFERENCES)})


def _strain_axis(numbers: Ints, **options: Any) -> dict[str, Any]:
    """For rows sorted by strain [rows]: each strain's number at its middle, and a tick at each boundary."""
    names, starts, sizes = (x[: figures.NUM_STYLES] for x in np.unique(numbers, return_index=True, return_counts=True))
    middles = (starts + (sizes - 1) / 2).tolist()
    edges = {"tickvals": (starts - 0.5).tolist(), "ticklen": 8}
    ticks = {"tickvals": middles, "ticktext": list(map(str, names)), "minor": edges | {"ticks": "outside"}}
    return axis("Strain", showgrid=False, showline=False, tickangle=0, **ticks, **options)


def _alignment(sites: Table, order: list[str], numbers: Ints, total: int) -> Figure | None:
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
    view = plot([trace], across, _strain_axis(numbers, autorange="reversed"), shapes=rules, height=460, leastWidth=560)
    caption = (
        f"The {count(len(columns), 'column')} that vary most, of those used. A block of colour is a shared mutation."
    )
    return Figure("Sorted alignment", caption + figures.sampled(len(order), total), {"": view}, wide=True)


def _distances(distances: Table, order: list[str], numbers: Ints, total: int) -> Figure:
    places = {name: place for place, name in enumerate(distances.header[1:])}
    chosen = [places[name] for name in order]
    values = np.array([distances.rows[place][1:] for place in chosen], np.float32)[:, chosen]
    trace = figures.heatmap(values, reversescale=True, colorbar=figures.colour_bar("Differences"), hoverinfo="z")
    view = plot([trace], _strain_axis(numbers), _strain_axis(numbers, autorange="reversed"), height=460)
    caption = "Each pair of sequences. A strain is a dark square." + figures.sampled(len(order), total)
    return Figure("Distances", caption, {"": view})


def _elbow(elbow: Table) -> Figure | None:
    if len(elbow.rows) < 2:
        return None
    counts, costs, chosen = zip(*elbow.rows, strict=True)
    trace = figures.line(counts, costs, mode="lines+markers", hovertemplate="%{x}: %{y:,.4~g}")
    rules = [figures.rule("x", number, "used") for number, used in zip(counts, chosen, strict=True) if used]
    view = plot([trace], axis("Number of strains", tickformat="d"), "Variation left within strains", shapes=rules)
    return Figure("Elbow", "A sharp bend speaks for a number. On a smooth curve, others would do as well.", {"": view})


def _entropy(columns: Table) -> Figure | None:
    if not columns.rows:
        return None
    _, positions, _, entropies, used = map(np.array, zip(*columns.rows, strict=True))
    highest = np.argsort(-entropies, kind="stable")[: figures.MOST_POINTS // 2]
    traces = []
    for name, colour, rows in (("Left out", figures.GREY, ~used), ("Used", figures.BLUE, used)):
        own = highest[rows[highest]]
        marker = {"color": colour, "size": 5, "opacity": 0.7}
        traces.append(
            figures.dots(positions[own], entropies[own], marker, hovertemplate="%{x}: %{y:.3f}", **figures.named(name))
        )
    caption = f"The entropy of each position. The method used {used.sum():,} of the {len(used):,} that vary."
    if len(used) > len(highest):
        caption += f" These are the highest {len(highest):,}."
    return Figure("Entropy", caption, {"": plot(traces, "Position", "Entropy")})
