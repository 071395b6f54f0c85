"""The report of `cgrjax train` and `cgrjax crossval`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cgrjax.jobs.classify.references import References
from cgrjax.jobs.classify.result import Evaluation
from cgrjax.report import assignments as shared
from cgrjax.report import figures
from cgrjax.report.assignments import MOST_NAMES
from cgrjax.report.explorer import LABEL, Explorer, Matrix
from cgrjax.report.page import Check, Figure, Listing, Page
from cgrjax.report.wording import counted, percent
from cgrjax.results import UNASSIGNED, Row, Table, count

CALIBRATED = 0.05
FEW_REFERENCES = 3
MOST_OTHER_ANSWERS = 10

Pairs = Counter[tuple[str, str]]
"""{(label, answer): references}"""


def classify_page(result: Evaluation, references: References) -> Page:
    lineages: list[list[str]] = [[] for _ in result.ids]
    named = [list(filter(None, lineage)) for lineage in references.taxonomy.lineages]
    for row, number in zip(references.rows, references.classes.tolist(), strict=True):
        lineages[row] = named[number]
    pairs = Counter((own[0], answer) for own, answer in zip(lineages, result.answers, strict=True) if own)
    missed = _missed_labels(pairs)
    sizes = np.bincount(references.classes)
    accuracy = result.scores["accuracy"]
    facts = counted({"reference": len(references.rows), "label": len(sizes)}) | {"named correctly": percent(accuracy)}
    if higher := result.scores.get("right at a higher rank"):
        facts["more, at a higher rank"] = percent(higher)
    metrics = result.tables.get("metrics", Table((), []))
    return Page(
        f"{percent(accuracy)} of held-out references get their own label",
        facts,
        _checks(result, sizes, metrics),
        [
            _explorer(result, lineages, _confusion(pairs, missed)),
            _calibration(result.tables["calibration"]),
            Listing("Labels that are missed", "A mistake may also lie in a reference's label.", missed, LABEL),
            Listing("Scores", "Means over the folds. F1 and the like are weighted by the labels' sizes.", metrics),
        ],
    )


def _checks(result: Evaluation, sizes: np.ndarray, metrics: Sequence[Row]) -> list[Check]:
    accuracy = result.scores["accuracy"]
    commonest = sizes.max() / sizes.sum()
    text = (
        f"The classifier misses the label of {percent(1 - accuracy)} of the held-out references. "
        f"Always giving the commonest label would miss {percent(1 - commonest)}."
    )
    checks = [Check.of(accuracy >= 0.9 and accuracy > commonest, text)]
    if result.scores["unassigned"] < 1:
        gap = result.scores["calibration error"]
        text = f"Confidence differs from the share of right answers by {100 * gap:.1f} points on average."
        checks.append(Check.of(gap <= CALIBRATED, text))
    if rare := np.count_nonzero(sizes < FEW_REFERENCES):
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


def _explorer(result: Evaluation, lineages: list[list[str]], matrix: Matrix) -> Explorer:
    """Each input's lineage runs upwards from its label, and is empty if it is no reference."""

    def judge(lineage: list[str], answer: str) -> str:
        if not lineage or answer in (lineage[0], UNASSIGNED):
            return ""
        return shared.HIGHER if answer in lineage else shared.DISAGREES

    return shared.explore_answers(
        result,
        "answer",
        given={LABEL: [lineage[0] if lineage else "" for lineage in lineages]},
        findings=list(map(judge, lineages, result.answers)),
        remark="Where a confident answer disagrees, the label may be what is wrong.",
        matrix=matrix,
    )


def _missed_labels(pairs: Pairs) -> Table:
    sizes, errors = Counter[str](), Counter[str]()
    commonest: dict[str, str] = {}
    for (label, answer), number in pairs.most_common():
        sizes[label] += number
        if answer != label:
            errors[label] += number
            commonest.setdefault(label, answer)
    rows = [(label, sizes[label], number, commonest[label]) for label, number in errors.most_common()]
    return Table(("label", "references", "missed", "most_often_named"), rows)


def _confusion(pairs: Pairs, missed: Table) -> Matrix:
    every = list(dict.fromkeys([*(row[0] for row in missed.rows), *(label for (label, _), _ in pairs.most_common())]))
    labels = sorted(every[:MOST_NAMES])
    others = Counter[str]()
    for (label, answer), number in pairs.items():
        if label in labels and answer not in labels:
            others[answer] += number
    further = sorted((name for name, _ in others.most_common(MOST_OTHER_ANSWERS)), key=lambda x: (x == UNASSIGNED, x))
    caption = "The answers for each label's references. Right ones lie on the diagonal."
    if len(every) > len(labels):
        caption += f" These are the {len(labels)} labels with the most errors."
    return Matrix(caption, labels, labels + further)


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
