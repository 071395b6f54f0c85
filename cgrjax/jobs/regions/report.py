"""The report of `cgrjax regions`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from cgrjax.arrays import Floats
from cgrjax.jobs.classify import References
from cgrjax.jobs.regions.locate import without_padding
from cgrjax.jobs.regions.result import WHOLE, RankedRegions, mean_spectrogram
from cgrjax.jobs.regions.windows import FINE
from cgrjax.report import figures
from cgrjax.report.explorer import LABEL, Explorer
from cgrjax.report.figures import Spec, Trace
from cgrjax.report.page import Check, Figure, Listing, Page
from cgrjax.report.wording import counted, listed, percent, shorten
from cgrjax.results import Row, Table, count

MOST_BARS = 30
MOST_LABELS = 12
MOST_CELLS = 1_500_000
"""Of all the spectrograms together, at a byte each."""
SHADES = 255


def regions_page(result: RankedRegions, references: References) -> Page:
    ranking = list(result.tables["ranking"])
    whole = next(row for row in ranking if row["region"] == WHOLE)
    regions = [row for row in ranking if row is not whole]
    best = regions[0]
    ties = [row["region"] for row in regions[1:] if _whiskers_overlap(best, row)]
    useful = best["accuracy"] - 2 * best["accuracy_sd"] > best["chance"]
    text = f"{best['region']} names {percent(best['accuracy'])} of held-out sequences correctly"
    checks = [Check.of(useful, f"{text}, where chance would name {percent(best['chance'])}.")]
    if ties:
        checks.append(Check("doubt", f"Its lead is within the spread over the folds. About as good: {listed(ties)}."))
    elif len(regions) > 1:
        checks.append(Check("good", f"Its lead over {regions[1]['region']} is more than the spread over the folds."))
    columns = _list_sequences(result.tables["positions"], references)
    checks += _cap_check([label for label, note in zip(columns[LABEL], columns["note"], strict=True) if not note])
    used = f"{whole['sequences']:,} of {len(columns[LABEL]):,}"
    checks.append(Check("note", f"The test used the labelled sequences that have every region: {used}."))
    answer = f"{shorten(best['region'], 60)} tells the labels apart best{', in a near tie' if ties else ''}"
    facts = counted({"region": len(regions), "sequence": whole["sequences"]})
    caption = "Where each region lies, counted along the strand that was given. Those that were left out come first."
    return Page(
        answer if useful else "No region clearly tells the labels apart",
        facts | {"best region": percent(best["accuracy"]), "whole sequence": percent(whole["accuracy"])},
        checks,
        [
            _ranking(regions, whole),
            _spectrograms(result.spectrograms, references, regions),
            _substrings(result.tables["substrings"]),
            Explorer(columns, caption, [row for row, note in enumerate(columns["note"]) if note]),
        ],
    )


def _whiskers_overlap(higher: Row, lower: Row) -> bool:
    return bool(lower["accuracy"] + lower["accuracy_sd"] >= higher["accuracy"] - higher["accuracy_sd"])


def _cap_check(labels: Sequence[str]) -> list[Check]:
    """From the labels of the sequences that the test used."""
    alone = sum(size == 1 for size in Counter(labels).values())
    share = alone / len(labels)
    text = (
        f"No region can pass {percent(1 - share)}: the only sequence of a label cannot be named once it is held out, "
        f"and there {'is' if alone == 1 else 'are'} {count(alone, 'such label')}."
    )
    return [Check("doubt" if share > 0.05 else "note", text)] if alone else []


def _list_sequences(positions: Table, references: References) -> dict[str, list[str]]:
    """The table of positions, with a row for each sequence and a column for each of the first regions."""
    ids = references.sequences.ids
    rows = {name: row for row, name in enumerate(ids)}
    labels, strands, notes = ([""] * len(ids) for _ in range(3))
    for row, number in zip(references.rows, references.classes.tolist(), strict=True):
        labels[row] = references.taxonomy.labels[number]
    spans: dict[str, list[str]] = {}
    for name, region, start, end, strand, note in positions.rows:
        row = rows[name]
        if note:
            notes[row] = notes[row] or (f"{region}: {note}" if region else note)
            continue
        strands[row] = strand
        if region not in spans:
            spans[region] = [""] * len(ids)
        spans[region][row] = f"{start}–{end}"
    bases = {f"bases_of_{region}": cells for region, cells in islice(spans.items(), MOST_BARS)}
    return {"sequence_id": ids, LABEL: labels, "note": notes, "strand": strands} | bases


def _ranking(regions: list[Row], whole: Row) -> Figure:
    def view(rows: list[Row]) -> Spec:
        rows = [*rows, whole]
        trace = figures.bars(
            list(range(len(rows))),
            [row["accuracy"] for row in rows],
            [figures.GREY if row is whole else figures.ORANGE if row is regions[0] else figures.BLUE for row in rows],
            error_y={"array": [row["accuracy_sd"] for row in rows], "color": figures.BLACK, "thickness": 1},
            **figures.hover(["{region}\nbases {start:,} to {end:,}\n{accuracy:.1%}".format(**row) for row in rows]),
        )
        across = figures.named_axis([row["region"] for row in rows])
        down = figures.axis("Accuracy", tickformat=".0%")
        chance = figures.rule("y", whole["chance"], "chance")
        chance["label"] |= {"xanchor": "left", "yanchor": "middle"}
        return figures.plot([trace], across, down, shapes=[chance], margin={"r": 60}, leastWidth=20 * len(rows))

    shown = regions[:MOST_BARS]
    views = {"Best first": view(shown), "Along the sequence": view(sorted(shown, key=lambda row: row["start"]))}
    caption = "Cross-validated accuracy from each region alone. Whiskers are one standard deviation over the folds."
    if len(regions) > len(shown):
        caption += f" These are the best {len(shown)}."
    return Figure("Ranking of the regions", caption, views, wide=True)


def _spectrograms(
    spectrograms: dict[str, dict[str, Floats]], references: References, regions: list[Row]
) -> Figure | None:
    shown = dict(islice(spectrograms.items(), MOST_LABELS))
    if not shown:
        return None
    codes = dict(zip(references.sequences.ids, references.sequences.codes, strict=True))
    means = {label: mean_spectrogram(own) for label, own in shown.items()}
    top = max(float(np.quantile(np.concatenate([next(iter(own.values())) for own in shown.values()]), 0.995)), 1e-6)
    views = {}
    for label, members in shown.items():
        lengths = {name: len(without_padding(codes[name])) for name in members}
        mean = _frame(means[label], max(lengths.values()), top)
        steps = [{"name": f"Mean of {count(len(members), 'sequence')}", "trace": mean}]
        names = list(islice(members, MOST_CELLS // len(shown) // means[label].size))
        for place, name in enumerate(names, 1):
            title = f"{place} of {len(names)}: {shorten(name, 80)}"
            steps.append({"name": title, "trace": _frame(members[name], lengths[name], top)})
        text = "around base %{x:,.0f}, frequency %{y:.3f}"
        trace = figures.heatmap(None, zmin=0, zmax=SHADES, showscale=False, hovertemplate=text)
        across = figures.axis("Position, in bases", range=[0, max(lengths.values())], tickformat=",d", showgrid=False)
        view = figures.plot([trace], across, "Cycles for each base", leastWidth=480, **_mark_regions(regions))
        views[label] = view | {"steps": steps}
    caption = (
        "How strongly the bases repeat at each frequency, along the sequences of the largest labels; dark is strong. "
        "Step through a label's members to see what they share. A band at 1/3 marks protein-coding DNA. "
        "The regions are marked where they typically lie."
    )
    return Figure("Spectrograms", caption, views, wide=True)


def _frame(magnitudes: Floats, length: int, top: float) -> Trace:
    """A column of [columns, bins] is one window, or in a long sequence the mean of several."""
    windows = max(length - FINE.window, 0) // FINE.shift + 1
    width = FINE.shift * windows / len(magnitudes)
    shades = np.round(SHADES * (magnitudes.T / top).clip(0, 1)).astype(np.uint8)
    return {"z": shades, "x0": (FINE.window + 1 + width - FINE.shift) / 2, "dx": width, "y0": 0, "dy": 1 / FINE.window}


def _mark_regions(regions: list[Row]) -> Mapping[str, Any]:
    strip = {"type": "rect", "yref": "paper", "y0": 1.01, "y1": 1.09, "fillcolor": "#e6eaee", "line": {"width": 0}}
    shapes = [
        strip
        | {"x0": row["start"], "x1": row["end"], "label": {"text": shorten(row["region"], 9), "font": {"size": 11}}}
        for row in regions[:MOST_LABELS]
    ]
    return {"shapes": shapes, "margin": {"t": 50}, "height": 360}


def _substrings(substrings: Table) -> Listing:
    best = {row["label"]: row for row in sorted(substrings, key=lambda row: row["f1"])}
    headings = {"in_class": "members_with_it", "class_size": "members", "in_others": "others_with_it"}
    rows = [tuple(row.values()) for row in sorted(best.values(), key=lambda row: -row["class_size"])]
    caption = "The best for each label, by F1. They were chosen on these same sequences, so test one before you use it."
    return Listing("Signature substrings", caption, Table([headings.get(x, x) for x in substrings.header], rows), LABEL)
