"""The report of `cgrjax sweep`."""

from itertools import groupby, takewhile

import numpy as np

from cgrjax.jobs.cluster.sweep_result import Sweep
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels, percent
from cgrjax.report.page import Check, Figure, Page, Spec, Table
from cgrjax.results import Row, count

MEASURES = {"stability": "Stability", "accuracy": "Accuracy", "ami": "AMI", "ari": "ARI", "loss": "Loss"}
STABLE = 0.9
MOST_SETTINGS, MOST_DOTS = 24, 3000
CONFIDENCE = "The share of the seeds that put each sequence in the same cluster as the saved answer."


def sweep_page(sweep: Sweep, labels: Labels) -> Page:
    spread, chosen, result = sweep.spread, sweep.chosen, sweep.assignments
    settings = {number: list(own) for number, own in groupby(sweep.rows, lambda row: row["setting"])}
    seeds = sum(row["kind"] == "ensemble" for row in settings[chosen["setting"]])
    best = {row["measure"]: row for row in spread if (row["setting"], row["kind"]) == (chosen["setting"], "ensemble")}
    facts = {"seeds": f"{seeds:,}", "settings": f"{len(settings):,}"}
    if stability := best.get("stability"):
        verdict = "give much the same clusters" if stability["mean"] >= STABLE else "give different clusters"
        answer = f"{seeds:,} seeds {verdict}" + " at the most stable setting" * (len(settings) > 1)
        facts["mean stability"] = f"{stability['mean']:.2f}"
        text = f"Stability, the agreement (ARI) with the other seeds, is at least {stability['min']:.2f} out of 1."
        checks = [Check.of(stability["mean"] >= STABLE, f"{text} Stable clusters can still be wrong.")]
    else:
        answer = f"One seed at {count(len(settings), 'setting')}"
        checks = [Check("doubt", "One seed cannot show how stable the clusters are; give more --seeds.")]
    if accuracy := best.get("accuracy"):
        facts["mean accuracy"] = percent(accuracy["mean"])
        text = (
            f"Against the labels, the worst seed gets {percent(accuracy['min'])}, the best {percent(accuracy['max'])}."
        )
        checks.append(Check.of(accuracy["mean"] >= 0.9, text))
    saved = _name(settings[chosen["setting"]][0], ", ")
    text = f"The saved answer is the most typical one: seed {chosen['seed']}, {saved}. No label had a part in that."
    return Page(
        answer,
        facts,
        [*checks, shared.placed_check(result), Check("note", text)],
        [
            _spread_figure(settings, chosen["setting"]),
            shared.sizes_figure(result, "cluster"),
            shared.confidence_figure(result, CONFIDENCE),
            shared.clusters_against_labels(result, labels, "cluster"),
            _spread_table(spread),
            shared.doubtful_table(result, "cluster"),
        ],
    )


def _name(row: Row, separator: str) -> str:
    """The values of the grid, which stand between a row's setting and its seed or kind."""
    names = takewhile(lambda name: name not in ("seed", "kind"), list(row)[1:])
    return separator.join(f"{name.replace('_', ' ')} {row[name]:g}" for name in names) or "at the given settings"


def _spread_figure(settings: dict[int, list[Row]], chosen: int) -> Figure:
    def stability(number: int) -> float:
        return sum(row["stability"] or 0 for row in settings[number] if row["kind"] == "ensemble")

    numbers = sorted(sorted(settings, key=stability, reverse=True)[:MOST_SETTINGS])
    names = [_name(settings[number][0], "\n") + "\n(saved)" * (number == chosen) for number in numbers]
    placed = [row | {"place": place} for place, number in enumerate(numbers) for row in settings[number]]
    views = {title: _boxes(placed, key, names) for key, title in MEASURES.items() if placed[0].get(key) is not None}
    caption = "An ensemble is the vote of its networks. Boxes hold the middle half of the answers."
    caption += f" These are the {len(numbers)} most stable settings." * (len(settings) > len(numbers))
    return Figure("Spread over seeds and settings", caption, views, wide=True)


def _boxes(rows: list[Row], measure: str, names: list[str]) -> Spec:
    traces = []
    for kind, name, colour in (("ensemble", "Ensembles", figures.BLUE), ("member", "Single networks", figures.ORANGE)):
        own = [row for row in rows if row["kind"] == kind]
        trace: figures.Trace = {"type": "box", "name": name, "marker": {"color": colour, "size": 6, "opacity": 0.7}}
        trace |= {key: np.array([row[field] for row in own]) for key, field in (("x", "place"), ("y", measure))}
        trace |= {"line": {"width": 1.5}, "boxpoints": False}
        if len(own) <= MOST_DOTS:
            texts = [f"seed {row['seed']}: {row[measure]:.3f}" for row in own]
            trace |= {"boxpoints": "all", "pointpos": 0, "jitter": 0.6, "hoveron": "points", **figures.hover(texts)}
        traces.append(trace)
    across = figures.named_axis(names) | {"ticktext": names}
    return figures.plot(traces, across, MEASURES[measure], boxmode="group", legend=figures.LEGEND_ON_TOP, height=400)


def _spread_table(spread: list[Row]) -> Table:
    names = {row["measure"]: row["measure"].replace("_", " ").capitalize() for row in spread} | MEASURES
    rows = [
        (_name(row, ", "), names[row["measure"]], row["mean"], row["sd"], row["min"], row["max"])
        for row in spread
        if row["kind"] == "ensemble"
    ]
    caption = "Over the seeds." + any("label_matched" in row["measure"] for row in spread) * (
        " The votes are accuracies. A label-matched vote uses the labels, so it serves only to compare with papers."
    )
    header = "Setting", "Measure", "Mean", "Deviation", "Lowest", "Highest"
    return Table("The ensembles in numbers", caption, header, rows, len(rows), "spread.tsv")
