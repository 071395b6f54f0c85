"""What any command's assignments show: the table of sequences, sizes, confidence, and agreement with labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.report import figures
from cgrjax.report.explorer import CHECK, LABEL, Explorer, Level, Map, Matrix
from cgrjax.report.figures import axis, bars, hover, named_axis, plot
from cgrjax.report.page import Check, Figure
from cgrjax.report.wording import LONGEST_HOVER, percent, shorten
from cgrjax.results import UNASSIGNED, Assignments, count

SURE = 0.7
"""An answer of less confidence is called doubtful."""
MOST_NAMES = 30

MISLABELLED = "Likely mislabel"
DISAGREES = "Disagrees with label"
APART = "Apart from its label"
HIGHER = "Right at a higher rank"
UNPLACED = "Unassigned"
DOUBTFUL = "Low confidence"
NOTED = "Has a note"
CHECKS = (MISLABELLED, DISAGREES, APART, UNPLACED, HIGHER, DOUBTFUL, NOTED)
"""Why a sequence needs a look, from the most urgent down."""
EVIDENCE = ("confidence", "nearest", "identity", "note")
FINDINGS = "One disagrees if another label is the commonest in its {0}, and is apart if its label is mainly in another."
AGREEMENT = "Where the sequences of each label went. Full agreement is one cell in each row and column."

Labels = Sequence[str | None] | None


def cluster_numbers(result: Assignments) -> Ints:
    """[n]; 0 for no cluster."""
    return np.array([0 if answer == UNASSIGNED else int(answer) for answer in result.answers])


def placed_check(result: Assignments) -> Check:
    if not (left := result.answers.count(UNASSIGNED)):
        return Check("good", "Every sequence was placed.")
    share = left / len(result.ids)
    text = f"{count(left, 'sequence')} ({percent(share)}) could not be placed; a note gives each reason."
    return Check("doubt" if share > 0.05 else "note", text)


def confidence_check(result: Assignments) -> list[Check]:
    if not len(confidence := result.confidence[_placed(result)]):
        return []
    share = float((confidence >= SURE).mean())
    text = f"{percent(share)} of the placed sequences have a confidence of {SURE} or more."
    return [Check("good", text) if share >= 0.9 else Check("doubt", f"Only {text}")]


def recombinant_check(result: Assignments) -> list[Check]:
    found = sum(size for note, size in Counter(result.notes).items() if "recombinant of" in note)
    text = f"{count(found, 'sequence')} may be recombinant. Search the table for that word to see the parents."
    return [Check("note", text)] if found else []


def label_checks(scores: Mapping[str, float], word: str) -> list[Check]:
    if not scores:
        return [Check("note", f"No labels were given to check these {word}s against.")]
    text = (
        f"{percent(scores['accuracy'])} of the labelled sequences are in the {word} that matches their label "
        f"(AMI {scores['ami']:.2f}, ARI {scores['ari']:.2f}). The labels had no part in making the {word}s."
    )
    return [Check.of(scores["accuracy"] >= 0.9, text)]


def explore_clusters(result: Assignments, labels: Labels, word: str, *, sure: float = SURE, **parts: Any) -> Explorer:
    """For numbered groups, which the labels only score. `parts` are those of `Explorer`."""
    if not labels:
        return explore_answers(result, word, sure=sure, **parts)
    findings, commonest = compare_with_labels(result.answers, labels)
    parts |= {"remark": FINDINGS.format(word), "matrix": Matrix(AGREEMENT)}
    given = {LABEL: labels, f"label_of_its_{word}": commonest}
    return explore_answers(result, word, sure=sure, given=given, findings=findings, **parts)


def compare_with_labels(answers: Sequence[str], labels: Sequence[str | None]) -> tuple[list[str], list[str]]:
    """For each sequence: DISAGREES, APART or "", and the commonest label in its cluster.

    >>> compare_with_labels(["1", "1", "1", "2"], ["a", "a", "b", "a"])
    (['', '', 'Disagrees with label', 'Apart from its label'], ['a', 'a', 'a', 'a'])
    """
    pairs = list(zip(answers, labels, strict=True))
    commonest: dict[str, str] = {}
    homes: dict[str, str] = {}
    findings: dict[tuple[str, str | None], str] = {}
    for (answer, label), _ in Counter(pairs).most_common():
        if label and answer != UNASSIGNED:
            at_home = homes.setdefault(label, answer) == answer
            if commonest.setdefault(answer, label) != label:
                findings[answer, label] = DISAGREES
            elif not at_home:
                findings[answer, label] = APART
    return [findings.get(pair, "") for pair in pairs], [commonest.get(answer, "") for answer in answers]


def explore_answers(
    result: Assignments,
    word: str,
    *,
    sure: float = SURE,
    given: Mapping[str, Sequence[Any]] | None = None,
    findings: Sequence[str] | None = None,
    remark: str = "",
    **parts: Any,
) -> Explorer:
    """The result's own columns, with those that were `given` and the `findings` of comparing the two.

    Without a map of its own, it gets one of identity against coverage.
    """
    ranks, first = _rank_checks(result, findings, sure)
    names = (*CHECKS, "")
    own: dict[str, Sequence[Any]] = dict(result.columns())
    own |= {CHECK: [names[rank] for rank in ranks.tolist()], **(given or {})}
    leading = "sequence_id", CHECK, result.column, "name", *(given or ()), "suggested_name", *EVIDENCE
    columns = {name: own[name] for name in leading if name in own} | own
    parts.setdefault("levels", [Level(word, result.column, result.answers)])
    if "map" not in parts and "identity" in columns:
        parts["map"] = relatives_map(columns)
    if result.relatives:
        remark += " Identity and coverage are with the nearest relative."
    caption = f"Those that need a look come first. {remark} Tick a row or search to see sequences in the figures."
    return Explorer(columns, caption, first, word, numbered=result.column == "cluster", **parts)


def relatives_map(columns: Mapping[str, Sequence[Any]]) -> Map:
    caption = (
        "Each sequence's identity with its nearest relative, and its coverage. "
        "One that is far from the top right corner is new, partial or mixed."
    )
    return Map("Nearest relatives", caption, {"Identity": columns["identity"], "Coverage": columns["coverage"]})


def _rank_checks(result: Assignments, findings: Sequence[str] | None, sure: float) -> tuple[Ints, list[int]]:
    """Each sequence's place [n] in CHECKS, or one past the end; and the rows that have one, in order.

    A confident disagreement is the likeliest to be a wrong label, so it comes before a doubtful one.
    """
    placed = _placed(result)
    applies = {UNPLACED: ~placed, DOUBTFUL: result.confidence < sure, NOTED: np.array(list(map(bool, result.notes)))}
    for finding in set(findings or ()) - {""}:
        applies[finding] = np.array([own == finding for own in findings or ()])
    ranks = np.select([applies.get(check, False) for check in CHECKS], range(len(CHECKS)), len(CHECKS))
    keys = np.where(ranks <= CHECKS.index(APART), -result.confidence, result.confidence)
    return ranks, np.lexsort((keys, ranks))[: np.count_nonzero(ranks < len(CHECKS))].tolist()


def sizes_figure(result: Assignments, word: str) -> Figure:
    sizes = Counter(result.answers)
    numbered = result.column == "cluster"
    left = sizes.pop(UNASSIGNED, 0)
    ranked = sorted(sizes.items(), key=lambda pair: (len(pair[0]), pair[0])) if numbered else sizes.most_common()
    shown = ranked[:MOST_NAMES]
    colours = [figures.style(int(name) if numbered else rank)["color"] for rank, (name, _) in enumerate(shown, 1)]
    if left:
        shown.append(("none" if numbered else UNASSIGNED, left))
        colours.append(figures.GREY)
    texts = [f"{shorten(name, LONGEST_HOVER)}: {count(size, 'sequence')}" for name, size in shown]
    trace = bars(list(range(len(shown))), [size for _, size in shown], colours, **hover(texts))
    names = named_axis([name for name, _ in shown], word.title())
    caption = f"The sequences in each {word}."
    if len(ranked) > MOST_NAMES:
        caption += f" These are {MOST_NAMES} of {len(ranked):,}."
    view = plot([trace], names, "Sequences", height=320 if numbered else 420, leastWidth=15 * len(shown))
    return Figure("Sizes", caption, {"": view})


def confidence_figure(
    result: Assignments, meaning: str, *, lowest: float = 0, title: str = "Confidence"
) -> Figure | None:
    return shares_figure(result.confidence[_placed(result)], title, meaning, lowest=lowest)


def shares_figure(
    shares: np.ndarray, title: str, caption: str, *, lowest: float = 0, noun: str = "sequence", bins: int = 20
) -> Figure | None:
    """A histogram from `lowest`, or from the lowest value if that is less, to 1."""
    if not len(shares := shares[np.isfinite(shares)].astype(float).clip(0, 1)):
        return None
    counts, edges = np.histogram(shares, bins, (min(lowest, shares.min(), 0.99), 1))
    texts = [f"{edges[i]:.4g} to {edges[i + 1]:.4g}: {count(n, noun)}" for i, n in enumerate(counts.tolist())]
    trace = bars((edges[1:] + edges[:-1]) / 2, counts, **hover(texts))
    view = plot([trace], axis(title, showgrid=False), f"{noun.title()}s", bargap=0.08)
    return Figure(title, caption, {"": view})


def _placed(result: Assignments) -> np.ndarray:
    return np.array([answer != UNASSIGNED for answer in result.answers])
