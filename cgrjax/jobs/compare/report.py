"""The report of `cgrjax compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.align.pairs import Pairs
from cgrjax.arrays import Ints
from cgrjax.jobs.compare.result import FIGURES, Comparison, rounded
from cgrjax.maths.trees import agglomerate, from_linkage
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.explorer import CHECK, Branches, Explorer
from cgrjax.report.page import Check, Figure, Listing, Page
from cgrjax.report.wording import counted, percent, shorten
from cgrjax.results import Table, count

MOST_IN_MATRIX = 300
MOST_NAMED = 40
MOST_PAIRS = 20_000
HALF = 0.5


def compare_page(result: Comparison) -> Page:
    n = len(result.query_ids)
    nearest = result.best.take(np.unique(result.best.queries, return_index=True)[1])
    facts = counted({"sequence": n} if result.within else {"sequence": n, "reference": len(result.target_ids)})
    facts |= counted({"related pair" if result.complete else "listed pair": len(result.pairs.queries)})
    if len(nearest.queries):
        facts["median identity with the nearest"] = percent(float(np.sort(nearest.identity)[len(nearest.queries) // 2]))
    is_small = result.complete and max(n, len(result.target_ids)) <= MOST_IN_MATRIX
    tree, matrix = _overview(result, nearest) if is_small and len(nearest.queries) else (None, None)
    caption = "Each related pair. A valley between peaks is a natural threshold for cgrjax otu."
    return Page(
        f"Found a relative for {len(nearest.queries):,} of {count(n, 'sequence')}",
        facts,
        _checks(result, nearest),
        [
            _explorer(result, nearest, tree),
            matrix,
            shared.shares_figure(result.pairs.identity, "Identity", caption, lowest=1, noun="pair", bins=50),
            _pairs(result),
        ],
    )


def _checks(result: Comparison, nearest: Pairs) -> list[Check]:
    checks = [Check("note", "Identity counts only the part that aligns, so read it together with the coverage.")]
    if result.notes:
        text = f"No relative was found for {count(len(result.notes), 'sequence')}. A distant one may have been missed."
        checks.append(Check("note", text))
    if partial := int(np.count_nonzero(nearest.query_coverage < HALF)):
        checks.append(Check("doubt", f"For {count(partial, 'sequence')}, the nearest relative covers less than half."))
    elif len(nearest.queries):
        checks.append(Check("good", "Each nearest relative covers at least half of its sequence."))
    if not result.complete:
        checks.append(Check("note", "Only the best hits of each sequence were kept; --pairs all keeps every pair."))
    return checks


def _explorer(result: Comparison, nearest: Pairs, tree: Branches | None) -> Explorer:
    n = len(result.query_ids)

    def spread(values: Sequence[Any]) -> list[Any]:
        return list(map(dict(zip(nearest.queries.tolist(), values, strict=True)).get, range(n)))

    coverage = spread(rounded(nearest.query_coverage).tolist())
    checks = ["No relative" if share is None else "Low coverage" if share < HALF else "" for share in coverage]
    columns = {
        "sequence_id": result.query_ids,
        CHECK: checks,
        "length": result.query_lengths.tolist(),
        "nearest": spread([result.target_ids[row] for row in nearest.targets.tolist()]),
        "identity": spread(rounded(nearest.identity).tolist()),
        "coverage": coverage,
        "coverage_of_nearest": spread(rounded(nearest.target_coverage).tolist()),
        "note": [result.notes.get(row, "") for row in range(n)],
    }
    first = sorted((row for row, check in enumerate(checks) if check), key=lambda row: coverage[row] or 0)
    caption = "Those that need a look come first. Tick a row or search to see sequences in the figures."
    return Explorer(columns, caption, first, map=shared.relatives_map(columns), tree=tree)


def _overview(result: Comparison, nearest: Pairs) -> tuple[Branches | None, Figure]:
    """The tree, if the sequences were compared with each other, and the matrix in an order that shows groups."""
    identity, coverage = result.matrix("identity"), result.matrix("query_coverage")
    tree = None
    if result.within:
        shared_bases = np.nan_to_num(identity * (coverage + coverage.T) / 2)
        linkage = agglomerate(1 - shared_bases)
        caption = "Average linkage on the share of bases that are unaligned or differ. It is no phylogeny."
        rows = np.arange(len(identity))
        tree = Branches(from_linkage(linkage, linkage.costs), rows, caption, "Distance from the root")
        down = across = linkage.order
    else:
        targets = np.full(len(identity), len(result.target_ids))
        targets[nearest.queries] = nearest.targets
        down, across = np.argsort(targets, kind="stable"), np.arange(len(result.target_ids))
    views = {}
    for title, values in ("Identity", identity), ("Coverage", coverage):
        trace = figures.heatmap(
            values[np.ix_(down, across)],
            x=[result.target_ids[row] for row in across.tolist()],
            y=[result.query_ids[row] for row in down.tolist()],
            colorscale=[[0, "#d5e6f4"], *figures.BLUES[1:]],
            colorbar=figures.colour_bar(title, tickformat=".1~%"),
            hoverongaps=False,
            hovertemplate="%{y}\nwith %{x}\n%{z:.2%}",
        )
        x, y = _id_axis(result.target_ids, across), _id_axis(result.query_ids, down) | {"autorange": "reversed"}
        views[title] = figures.plot([trace], x, y, height=640, leastWidth=560)
    caption = "Each row's sequence against each column's; white where they do not align. Hover for their ids."
    return tree, Figure("All pairs", caption, views, wide=True)


def _id_axis(ids: Sequence[str], order: Ints) -> dict[str, Any]:
    names = [ids[row] for row in order.tolist()] if len(ids) <= MOST_NAMED else []
    ticks = {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": [shorten(x, 24) for x in names]}
    return (
        figures.axis(type="category", showgrid=False, showticklabels=bool(names), ticks="", tickfont={"size": 11})
        | ticks
    )


def _pairs(result: Comparison) -> Listing:
    pairs = result.pairs
    caption = "Every pair that aligns." if result.complete else "The best hits of each sequence."
    if result.complete and len(pairs.queries) > MOST_PAIRS:
        caption = f"The best hits of each sequence, out of {len(pairs.queries):,} pairs."
        pairs = result.best
    rows = list(zip(*result.columns_of(pairs), strict=True))
    return Listing("The pairs", caption, Table(("query", "target", *FIGURES), rows), "sequence_id")
