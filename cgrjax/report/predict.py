"""The report of `cgrjax predict`."""

from cgrjax.report import assignments as shared
from cgrjax.report.assignments import count
from cgrjax.report.page import Check, Page
from cgrjax.results import UNASSIGNED, Assignments

MEANINGS = {
    "cluster": "How far the best cluster outscores the rest. It is not the chance of being right.",
    "train": "The chance that the name is right, as it was for references that the classifier had not seen.",
    "otu": "The identity of each barcode with the most similar saved one.",
    "strains": "1 where a row stands as clear of the next strain as the saved rows do, and 0.5 in a tie.",
}


def predict_page(result: Assignments, kind: str) -> Page:
    """`kind` is the command that saved the model."""
    word = {"train": "label", "strains": "strain"}.get(kind, "cluster")
    total, left = len(result.ids), result.answers.count(UNASSIGNED)
    groups, identities = len(set(result.answers) - {UNASSIGNED}), kind == "otu"
    answer = f"Placed {total - left:,} of {count(total, 'sequence')}" + f", in {count(groups, word)}" * bool(groups)
    limit = f"The model knows only the {word}s that it was made from. A relative of one may be taken for it."
    return Page(
        answer,
        {"sequences read": f"{total:,}", f"{word}s found": f"{groups:,}", UNASSIGNED: f"{left:,}"},
        [shared.placed_check(result), *([] if identities else shared.confidence_check(result)), Check("note", limit)],
        [
            shared.sizes_figure(result, word),
            shared.confidence_figure(result, MEANINGS[kind], lowest=float(identities)),
            shared.doubtful_table(result, word, sure=0 if identities else shared.SURE),
        ],
    )
