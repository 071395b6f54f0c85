"""What any command's assignments show: sizes, confidence, doubtful sequences, and agreement with labels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.report import figures
from cgrjax.report.figures import axis, bars, hover, named_axis, plot
from cgrjax.report.page import MOST_ROWS, Check, Figure, Table, shorten
from cgrjax.results import UNASSIGNED, Assignments, count

SURE = 0.7
"""An answer of less confidence is called doubtful."""
MOST_NAMES = 30
OTHERS = "(all others)"

Labels = Sequence[str | None] | None


def percent(share: float) -> str:
    """Never 100 % or 0 % for what is only nearly so.

    >>> percent(0.99999), percent(0.5), percent(1)
    ('99.9%', '50%', '100%')
    """
    return f"{min(max(100 * share, 0.1), 99.9) if 0 < share < 1 else 100 * share:.1f}".removesuffix(".0") + "%"


def cluster_numbers(result: Assignments) -> Ints:
    """[n]; 0 for no cluster."""
    return np.array([0 if answer == UNASSIGNED else int(answer) for answer in result.answers])


def hover_text(result: Assignments, row: int, word: str, labels: Labels = None) -> str:
    answer, label = result.answers[row], labels[row] if labels else None
    verdict = answer if answer == UNASSIGNED else f"{word} {answer}, confidence {result.confidence[row]:.2f}"
    lines = [result.ids[row], verdict, label and f"labelled {label}"]
    return "\n".join(shorten(line, figures.LONGEST_HOVER) for line in lines if line)


def listed(names: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    """
    >>> listed(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    rest = f" and {len(names) - most:,} more" * (len(names) > most)
    return separator.join(shorten(name, figures.LONGEST_TICK) for name in names[:most]) + rest


def placed_check(result: Assignments) -> Check:
    if not (left := result.answers.count(UNASSIGNED)):
        return Check("good", "Every sequence was placed.")
    share = left / len(result.ids)
    text = f"{count(left, 'sequence')} ({percent(share)}) could not be placed; assignments.tsv gives the reasons."
    return Check("doubt" if share > 0.05 else "note", text)


def confidence_check(result: Assignments) -> list[Check]:
    if not len(confidence := result.confidence[_placed(result)]):
        return []
    share = float((confidence >= SURE).mean())
    text = f"{percent(share)} of the placed sequences have a confidence of {SURE} or more."
    return [Check("good", text) if share >= 0.9 else Check("doubt", f"Only {text}")]


def label_checks(scores: Mapping[str, float], word: str) -> list[Check]:
    if not scores:
        return [Check("note", f"No labels were given, so nothing but the sequences speaks for these {word}s.")]
    text = (
        f"{percent(scores['accuracy'])} of the labelled sequences are in the {word} that matches their label "
        f"(AMI {scores['ami']:.2f}, ARI {scores['ari']:.2f}). The labels had no part in making the {word}s."
    )
    return [Check.of(scores["accuracy"] >= 0.9, text)]


def sizes_figure(result: Assignments, word: str) -> Figure:
    sizes, numbered = Counter(result.answers), result.column == "cluster"
    left = sizes.pop(UNASSIGNED, 0)
    ranked = sorted(sizes.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))
    shown = ranked[:MOST_NAMES] + [(UNASSIGNED, left)] * bool(left)
    colours = [
        figures.GREY if name == UNASSIGNED else figures.style(int(name) if numbered else 1)["color"]
        for name, _ in shown
    ]
    texts = [f"{shorten(name, figures.LONGEST_HOVER)}: {count(size, 'sequence')}" for name, size in shown]
    trace = bars(list(range(len(shown))), [size for _, size in shown], colours, **hover(texts))
    names = named_axis([name.replace(UNASSIGNED, "none") if numbered else name for name, _ in shown], word.title())
    caption = f"The sequences in each {word}." + f" These are the largest of {len(ranked):,}." * (
        len(ranked) > MOST_NAMES
    )
    return Figure("Sizes", caption, {"": plot([trace], names, "Sequences", height=320 if numbered else 420)})


def confidence_figure(
    result: Assignments, meaning: str, *, lowest: float = 0, title: str = "Confidence"
) -> Figure | None:
    """A histogram from `lowest`, or from the lowest value if that is less, to 1."""
    if not len(confidence := result.confidence[_placed(result)].astype(float).clip(0, 1)):
        return None
    counts, edges = np.histogram(confidence, 20, (min(lowest, confidence.min(), 0.99), 1))
    texts = [f"{edges[i]:.3g} to {edges[i + 1]:.3g}: {count(n, 'sequence')}" for i, n in enumerate(counts.tolist())]
    trace = bars((edges[1:] + edges[:-1]) / 2, counts, **hover(texts))
    return Figure(title, meaning, {"": plot([trace], axis(title, showgrid=False), "Sequences", bargap=0.08)})


def doubtful_table(result: Assignments, word: str, *, sure: float = SURE) -> Table:
    placed = _placed(result)
    rows = np.flatnonzero(~placed | (result.confidence < sure) | np.array(list(map(bool, result.notes))))
    worst = rows[np.argsort(np.where(placed, result.confidence, -1)[rows], kind="stable")[:MOST_ROWS]].tolist()
    cells = [(result.ids[i], result.answers[i], float(result.confidence[i]), result.notes[i]) for i in worst]
    header, caption = ("Sequence", word.title(), "Confidence", "Note"), "The least certain come first."
    return Table("Sequences that need a look", caption, header, cells, len(rows), "assignments.tsv")


def clusters_against_labels(result: Assignments, labels: Labels, word: str) -> Figure | None:
    pairs = Counter((label, answer) for label, answer in zip(labels or (), result.answers, strict=False) if label)
    if not pairs:
        return None
    rows, columns = Counter[str](), Counter[str]()
    homes: dict[str, tuple[int, str]] = {}
    for (label, answer), number in pairs.most_common():
        rows[label] += number
        columns[answer] += number * (answer != UNASSIGNED)
        homes.setdefault(label, (len(answer), answer))
    names = sorted((name for name, _ in rows.most_common(MOST_NAMES)), key=homes.__getitem__)
    answers = sorted((name for name, _ in columns.most_common(MOST_NAMES)), key=lambda name: (len(name), name))
    caption = "Where the sequences of each label went. Full agreement is one cell in each row and column."
    caption += " The smaller ones are pooled." * (max(len(rows), len(columns)) > MOST_NAMES)
    return confusion_figure(pairs, names, answers, word.title(), caption)


def confusion_figure(
    pairs: Mapping[tuple[str, str], int], labels: list[str], answers: list[str], title: str, caption: str
) -> Figure:
    """From {(label, answer): count}. Labels and answers that are not listed are pooled."""
    rows, columns = ({name: place for place, name in enumerate(names)} for names in (labels, answers))
    table = np.zeros((len(labels) + 1, len(answers) + 1), int)
    for (label, answer), number in pairs.items():
        table[rows.get(label, -1), columns.get(answer, -1)] += number
    labels, answers = labels + [OTHERS] * bool(table[-1].any()), answers + [OTHERS] * bool(table[:, -1].any())
    table = table[: len(labels), : len(answers)]
    trace = figures.heatmap(
        table / table.sum(axis=1, keepdims=True),
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
        text=[
            [f"{n or ''}" if n < 1000 or len(row) < 20 else f"{n / 1000:.0f}k" for n in row] for row in table.tolist()
        ],
        texttemplate="%{text}",
        textfont={"size": 13 if len(answers) < 12 else 10},
        hovertemplate=f"Label: %{{y}}\n{title}: %{{x}}\n%{{z:.1%}} of the label",
        colorbar=figures.colour_bar("Share of the label", tickformat=".0%"),
    )
    across, down = named_axis(answers, title, showline=False), named_axis(labels, "Label", showline=False)
    height = max(320, 22 * len(labels) + 100 + 5 * min(max(map(len, answers)), figures.LONGEST_TICK))
    view = plot([trace], across, down | {"autorange": "reversed"}, height=height)
    return Figure("Confusion matrix", caption, {"": view}, wide=max(table.shape) > 8)


def _placed(result: Assignments) -> np.ndarray:
    return np.array([answer != UNASSIGNED for answer in result.answers])
