"""The report of `cgrjax sweep`."""

from itertools import groupby, takewhile

import numpy as np

from cgrjax.jobs.cluster.sweep_result import Sweep
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import Labels
from cgrjax.report.figures import Spec
from cgrjax.report.page import Check, Figure, Listing, Page
from cgrjax.report.wording import counted, percent
from cgrjax.results import Row, Table, count

MEASURES = {"stability": "Stability", "accuracy": "Accuracy", "ami": "AMI", "ari": "ARI", "loss": "Loss"}
STABLE = 0.9
MOST_SETTINGS = 24
MOST_DOTS = 3000
CONFIDENCE = "The share of the seeds that put each sequence in the same cluster as the saved answer."


def sweep_page(sweep: Sweep, labels: Labels) -> Page:
    chosen = sweep.chosen
    result = sweep.assignments
    settings = {number: list(own) for number, own in groupby(sweep.rows, lambda row: row["setting"])}
    seeds = sum(row["kind"] == "ensemble" for row in settings[chosen["setting"]])
    spread = [row for row in sweep.spread if row["kind"] == "ensemble"]
    best = {row["measure"]: row for row in spread if row["setting"] == chosen["setting"]}
    facts = counted({"seed": seeds, "setting": len(settings)})
    if stability := best.get("stability"):
        verdict = "give much the same clusters" if stability["mean"] >= STABLE else "give different clusters"
        answer = f"{seeds:,} seeds {verdict}{' at the most stable setting' if len(settings) > 1 else ''}"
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
            _spread_table(spread),
            shared.explore_clusters(result, labels, "cluster"),
            shared.sizes_figure(result, "cluster"),
            shared.confidence_figure(result, CONFIDENCE),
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
    names = [_name(settings[number][0], "\n") + ("\n(saved)" if number == chosen else "") for number in numbers]
    placed = [row | {"place": place} for place, number in enumerate(numbers) for row in settings[number]]
    views = {title: _boxes(placed, key, names) for key, title in MEASURES.items() if placed[0].get(key) is not None}
    caption = "An ensemble is the vote of its networks. Boxes hold the middle half of the answers."
    if "AMI" in views:
        caption += " Accuracy, AMI and ARI compare them with the labels."
    if len(settings) > len(numbers):
        caption += f" These are the {len(numbers)} most stable settings."
    return Figure("Spread over seeds and settings", caption, views, wide=True)


def _boxes(rows: list[Row], measure: str, names: list[str]) -> Spec:
    traces = []
    for kind, name, colour in (("ensemble", "Ensembles", figures.BLUE), ("member", "Single networks", figures.ORANGE)):
        own = [row for row in rows if row["kind"] == kind]
        trace: figures.Trace = {"type": "box", "marker": {"color": colour, "size": 6, "opacity": 0.7}}
        trace |= figures.named(name)
        trace |= {key: np.array([row[field] for row in own]) for key, field in (("x", "place"), ("y", measure))}
        trace |= {"line": {"width": 1.5}, "boxpoints": False}
        if len(own) <= MOST_DOTS:
            texts = [f"seed {row['seed']}: {row[measure]:.3f}" for row in own]
            trace |= {"boxpoints": "all", "pointpos": 0, "jitter": 0.6, "hoveron": "points", **figures.hover(texts)}
        traces.append(trace)
    across = figures.named_axis(names) | {"ticktext": names}
    down = figures.axis(MEASURES[measure])
    if measure != "loss":
        lowest = min(row[measure] for row in rows if row[measure] is not None)
        down["range"] = [min(lowest, 0.9) - 0.02, 1.005]
    return figures.plot(traces, across, down, boxmode="group", height=400, leastWidth=90 * len(names))


def _spread_table(spread: list[Row]) -> Listing:
    names = {row["measure"]: row["measure"].replace("_", " ").capitalize() for row in spread} | MEASURES
    rows = [(_name(row, ", "), names[row["measure"]], row["mean"], row["sd"], row["min"], row["max"]) for row in spread]
    caption = "Over the seeds."
    if any("label_matched" in row["measure"] for row in spread):
        caption += " The votes are accuracies. A label-matched vote uses the labels, only to compare with papers."
    header = "Setting", "Measure", "Mean", "Deviation", "Lowest", "Highest"
    return Listing("The ensembles in numbers", caption, Table(header, rows))
