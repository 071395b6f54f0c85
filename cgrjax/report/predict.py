"""The report of `cgrjax predict`, whichever command saved the model."""

from cgrjax.report import assignments as shared
from cgrjax.report.page import Check, Listing, Page
from cgrjax.report.wording import counted, plural
from cgrjax.results import UNASSIGNED, Assignments, count

CONFIDENCE = {
    "cluster": "How firmly the method holds each sequence in its cluster. It is not the chance of being right.",
    "train": "The chance that the name is right, as it was for references that the classifier had not seen.",
    "otu": "The identity of each barcode with the most similar saved one.",
    "strains": "1 where a sequence stands as clear of the next strain as its strain's usually do, and 0.5 in a tie.",
}
"""What it means, by the command that made the model."""


def predict_page(result: Assignments, kind: str) -> Page:
    """`kind` is the command that saved the model."""
    word = {"train": "label", "strains": "strain"}.get(kind, "cluster")
    total = len(result.ids)
    left = result.answers.count(UNASSIGNED)
    groups = len(set(result.answers) - {UNASSIGNED})
    is_identity = kind == "otu"
    answer = f"Placed {total - left:,} of {count(total, 'sequence')}"
    facts = counted({"sequence": total}) | {f"{plural(groups, word)} found": f"{groups:,}", UNASSIGNED: f"{left:,}"}
    checks = [
        shared.placed_check(result),
        *([] if is_identity else shared.confidence_check(result)),
        *shared.recombinant_check(result),
        Check(
            "note", f"The model knows only the {word}s that it was made from. A relative of one may be taken for it."
        ),
    ]
    ranks = result.tables.get("ranks")
    caption = "Each sequence's name at every rank that is certain, with its confidence."
    return Page(
        f"{answer}, in {count(groups, word)}" if groups else answer,
        facts,
        checks,
        [
            shared.explore_answers(result, word, sure=0 if is_identity else shared.SURE),
            shared.sizes_figure(result, word),
            shared.confidence_figure(result, CONFIDENCE[kind], lowest=float(is_identity)),
            Listing("Lineages", caption, ranks, "sequence_id") if ranks else None,
        ],
    )
