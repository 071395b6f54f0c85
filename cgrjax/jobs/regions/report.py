"""The report of `cgrjax regions`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Floats
from cgrjax.jobs.regions.result import WHOLE, RankedRegions, mean_spectrogram
from cgrjax.report import figures
from cgrjax.report.assignments import listed, percent
from cgrjax.report.page import Check, Figure, Page, Table, shorten
from cgrjax.results import Row

MOST_BARS, MOST_PICTURES = 30, 12


def regions_page(result: RankedRegions) -> Page:
    tables = result.tables
    ranking = list(tables["ranking"])
    whole = next(row for row in ranking if row["region"] == WHOLE)
    best, *others = (row for row in ranking if row is not whole)
    ties = [row["region"] for row in others if row["accuracy"] >= best["accuracy"] - best["accuracy_sd"]]
    useful = best["accuracy"] - 2 * best["accuracy_sd"] > best["chance"]
    text = f"{best['region']} names {percent(best['accuracy'])} of held-out sequences correctly"
    checks = [Check.of(useful, f"{text}, where chance would name {percent(best['chance'])}.")]
    if ties:
        checks.append(Check("doubt", f"Its lead is within the spread over the folds. About as good: {listed(ties)}."))
    elif others:
        checks.append(Check("good", f"Its lead over {others[0]['region']} is more than the spread over the folds."))
    inputs = len({row["sequence_id"] for row in tables["positions"]})
    text = f"The test used the labelled sequences that have every region: {whole['sequences']:,} of {inputs:,}."
    facts = {"regions": f"{len(others) + 1:,}", "sequences": f"{whole['sequences']:,}"}
    answer = f"{shorten(best['region'], 60)} tells the labels apart best" + ", in a near tie" * bool(ties)
    return Page(
        answer if useful else "No region clearly tells the labels apart",
        facts | {"best region": percent(best["accuracy"]), "whole sequence": percent(whole["accuracy"])},
        [*checks, Check("note", text)],
        [_ranking([best, *others], whole), _spectrograms(result.spectrograms), _substrings(tables["substrings"])],
    )


def _ranking(regions: list[Row], whole: Row) -> Figure:
    def view(rows: list[Row]) -> dict[str, Any]:
        rows = [*rows, whole]
        trace = figures.bars(
            list(range(len(rows))),
            [row["accuracy"] for row in rows],
            [figures.GREY if row is whole else figures.ORANGE if row is regions[0] else figures.BLUE for row in rows],
            error_y={"array": [row["accuracy_sd"] for row in rows], "color": figures.BLACK, "thickness": 1},
            **figures.hover(["{region}\nbases {start:,} to {end:,}\n{accuracy:.1%}".format(**row) for row in rows]),
        )
        across, down = figures.named_axis([row["region"] for row in rows]), figures.axis("Accuracy", tickformat=".0%")
        chance = figures.rule("y", whole["chance"], "chance")
        chance["label"] |= {"xanchor": "left", "yanchor": "middle"}
        return figures.plot([trace], across, down, shapes=[chance], margin={"r": 60}, height=360)

    shown = regions[:MOST_BARS]
    views = {"Best first": view(shown), "Along the sequence": view(sorted(shown, key=lambda row: row["start"]))}
    caption = "Cross-validated accuracy from each region alone. Whiskers are one standard deviation over the folds."
    caption += f" These are the best {len(shown)}." * (len(regions) > len(shown))
    return Figure("Ranking of the regions", caption, views, wide=True)


def _spectrograms(spectrograms: dict[str, dict[str, Floats]]) -> Figure | None:
    means = {label: mean_spectrogram(own) for label, own in list(spectrograms.items())[:MOST_PICTURES]}
    if not means:
        return None
    top = max(float(np.quantile(np.concatenate(list(means.values())), 0.995)), 1e-6)
    views = {}
    for label, mean in means.items():
        steps = {"dx": 1, "x0": 1, "dy": 0.5 / mean.shape[1], "y0": 0, "zmin": 0, "zmax": top}
        text = "window %{x}, frequency %{y:.3f}: %{z:.2f}"
        trace = figures.heatmap(mean.T, colorbar=figures.colour_bar("Magnitude"), hovertemplate=text, **steps)
        views[label] = figures.plot([trace], "Window along the sequence", "Cycles for each base", height=340)
    caption = (
        "The mean spectrum along the sequences of each of the largest labels. Switch between labels to see where they "
        "differ. A band at 1/3 marks protein-coding DNA. The folder spectrograms/ shows the single sequences."
    )
    return Figure("Spectrograms", caption, views, wide=True)


def _substrings(substrings: Sequence[Row]) -> Table:
    best = {row["label"]: row for row in sorted(substrings, key=lambda row: row["f1"])}
    keys = "label", "region", "in_class", "class_size", "in_others", "f1", "substring"
    rows = [[row[key] for key in keys] for row in sorted(best.values(), key=lambda row: -row["class_size"])]
    header = "Label", "Region", "Members with it", "Members", "Others with it", "F1", "Substring"
    caption = "The best for each label. They were chosen on these same sequences, so test one before you rely on it."
    return Table("Signature substrings", caption, header, rows, len(rows), "substrings.tsv")
