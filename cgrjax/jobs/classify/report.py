"""The report of `cgrjax train` and `cgrjax crossval`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cgrjax.jobs.classify.result import Evaluation
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import MOST_NAMES, percent
from cgrjax.report.page import Check, Figure, Page, Table
from cgrjax.results import UNASSIGNED, Row, count

CALIBRATED = 0.05
FEW_REFERENCES = 3


def classify_page(result: Evaluation) -> Page:
    tables = result.tables
    pairs = {(row["label"], row["answer"]): row["count"] for row in tables["confusion"]}
    sizes = Counter[str]()
    for (label, _), number in pairs.items():
        sizes[label] += number
    errors = Counter({label: size - pairs.get((label, label), 0) for label, size in sorted(sizes.items())})
    accuracy, gap = result.scores["accuracy"], result.scores["calibration error"]
    facts = {"references": f"{sizes.total():,}", "labels": f"{len(sizes):,}", "named correctly": percent(accuracy)}
    if higher := result.scores.get("right at a higher rank"):
        facts["more, at a higher rank"] = percent(higher)
    return Page(
        f"{percent(accuracy)} of held-out references get their own label",
        facts,
        _checks(result, sizes, tables.get("metrics", []), gap),
        [
            _confusion(pairs, errors),
            _calibration(tables["calibration"]),
            _metrics(tables.get("metrics", [])),
            _errors(pairs, sizes, errors),
            shared.doubtful_table(result, "answer"),
        ],
    )


def _checks(result: Evaluation, sizes: Counter[str], metrics: Sequence[Row], gap: float) -> list[Check]:
    accuracy, commonest = result.scores["accuracy"], max(sizes.values()) / sizes.total()
    text = (
        f"The classifier misses the label of {percent(1 - accuracy)} of the references that it has not seen. "
        f"Always giving the commonest label would miss {percent(1 - commonest)}."
    )
    checks = [Check.of(accuracy >= 0.9 and accuracy > commonest, text)]
    if result.scores["unassigned"] < 1:
        text = f"Confidence differs from the share of right answers by {100 * gap:.1f} points on average."
        checks.append(Check.of(gap <= CALIBRATED, text))
    if rare := sum(size < FEW_REFERENCES for size in sizes.values()):
        text = f"Labels with fewer than {FEW_REFERENCES} references, too few to test well: {rare:,} of {len(sizes):,}."
        checks.append(Check("doubt", text))
    if left := result.scores["unassigned"]:
        checks.append(Check("note", f"{percent(left)} of the references got no answer. They count as wrong."))
    if result.num_copies:
        text = f"References that were held out with another, as its copies or near copies: {result.num_copies:,}."
        checks.append(Check("note", text))
    if apart := next((row for row in metrics if row["folds"] == "separated"), None):
        text = f"With close relatives kept in one fold, accuracy is {percent(apart['accuracy'])}."
        return [*checks, Check.of(apart["accuracy"] >= 0.9, f"{text} Expect that for sequences unlike the references.")]
    text = "Close relatives may make this test too easy; crossval --identity keeps them apart."
    return [*checks, Check("note", text)]


def _confusion(pairs: dict[tuple[str, str], int], errors: Counter[str]) -> Figure:
    labels, others = sorted(label for label, _ in errors.most_common(MOST_NAMES)), Counter[str]()
    for (label, answer), number in pairs.items():
        if label in labels and answer not in labels:
            others[answer] += number
    answers = labels + sorted((name for name, _ in others.most_common(10)), key=lambda x: (x == UNASSIGNED, x))
    caption = "The answers for each label's references. Right ones lie on the diagonal."
    caption += f" These are the {len(labels)} labels with the most errors." * (len(errors) > len(labels))
    return shared.confusion_figure(pairs, labels, answers, "Answer", caption)


def _calibration(bins: Sequence[Row]) -> Figure | None:
    if not bins:
        return None
    claimed, right, counts = (np.array([row[key] for row in bins]) for key in ("confidence", "accuracy", "count"))
    texts = [f"{count(row['count'], 'answer')}: {percent(row['accuracy'])} right" for row in bins]
    marker = {"color": figures.BLUE, "size": 8 + 22 * np.sqrt(counts / counts.max())}
    traces = [
        figures.line([0, 1], [0, 1], figures.GREY, hoverinfo="skip"),
        figures.dots(claimed, right, marker, cliponaxis=False, **figures.hover(texts)),
    ]
    shares = {"range": [-0.03, 1.05], "tickformat": ".0%"}
    view = figures.plot(traces, figures.axis("Confidence", **shares), figures.axis("Best guess is right", **shares))
    caption = "On the line, confidence is the chance of being right; below it, too high. Larger dots hold more answers."
    return Figure("Calibration", caption, {"": view})


def _metrics(metrics: Sequence[Row]) -> Table:
    header = ["Folds", "Classifier", "Accuracy", "Deviation", "Precision", "Recall", "Specificity", "F1", "Chance"]
    keys = ["accuracy_sd" if name == "Deviation" else name.lower() for name in header]
    rows = [[row[key] for key in keys] for row in metrics]
    return Table("Scores", "Means over the folds.", header, rows, len(rows), "metrics.tsv")


def _errors(pairs: dict[tuple[str, str], int], sizes: Counter[str], errors: Counter[str]) -> Table:
    commonest = {label: answer for label, answer in sorted(pairs, key=pairs.__getitem__) if answer != label}
    rows = [(label, sizes[label], number, commonest[label]) for label, number in errors.most_common() if number]
    header = "Label", "References", "Missed", "Most often named"
    caption = "A mistake may also lie in a reference's label."
    return Table("Labels that are missed", caption, header, rows, len(rows), "confusion.tsv")
