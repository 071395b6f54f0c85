"""Re-annotation: the names that clusters suggest, the labels that disagree, and the identity that fits best."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import Aligner
from cgrjax.configs.otu import LOWEST_IDENTITY, OtuMethod
from cgrjax.io.barcodes import Barcodes
from cgrjax.jobs.otu.methods import partition
from cgrjax.jobs.otu.result import CurvePoint, Naming, Otus, SpeciesRemark
from cgrjax.results import UNASSIGNED
from cgrjax.scores import f_measure

_PLACEHOLDER = re.compile(r"uncultured|unidentified|unclassified|unknown|environmental[ _]sample", re.IGNORECASE)
_NO_SPECIES = re.compile(r"\d|[ _]spp?\.?([ _]|$)")
STEPS = 1000
COARSE, STRIDE = 10, 40
"""In steps: the spacing of the first grid, and how much of it is tried at once."""
GIVE_UP = 0.05
"""The search goes no lower once the F-measure is this far below its best."""


class Annotation(NamedTuple):
    suggestions: dict[str, tuple[str, float]]
    """{cluster: (name, its share of the votes)} for the clusters that have an identified member."""
    names: list[Naming]
    species: list[SpeciesRemark]


def curate(
    result: Otus,
    labels: list[str | None],
    centroids: list[int],
    barcodes: Barcodes,
    aligner: Aligner,
    config: OtuMethod,
) -> Otus:
    """The result with all that its labels tell. No cluster changes."""
    identities = list(result.levels)
    lowest = LOWEST_IDENTITY["protein" if barcodes.protein else "dna"]
    curve = _search(aligner, config, barcodes, without_placeholders(labels), identities, lowest)
    scores = {"f_measure": next(p.f_measure for p in curve if p.identity == identities[0])} if curve else {}
    return replace(_with_names(result, labels, centroids), curve=curve, scores=scores)


def without_placeholders(labels: Sequence[str | None]) -> list[str | None]:
    """A label such as "uncultured fungus" says nothing about which sequences belong together."""
    return [label if label and not _PLACEHOLDER.search(label) else None for label in labels]


def identified(labels: Sequence[str | None]) -> list[str | None]:
    """The labels that name a taxon. Where most have a digit and no space, they are codes, and all of those count.

    >>> identified(["Candida alba", "Candida sp.", "Candida sp. CBS 12", "uncultured fungus", None])
    ['Candida alba', None, None, None, None]
    >>> identified(["SH1", "SH2", "unknown"])
    ['SH1', 'SH2', None]
    """
    known = without_placeholders(labels)
    kinds = set(filter(None, known))
    vague = {label for label in kinds if _NO_SPECIES.search(label)}
    codes = {label for label in vague if re.fullmatch(r"[^\s_]*_?\d\S*", label)}
    if 2 * len(codes) > len(kinds):
        vague -= codes
    return [None if label in vague else label for label in known]


def annotate(
    ids: Sequence[str], clusters: Sequence[str], labels: Sequence[str | None], centroids: Sequence[int]
) -> Annotation:
    """Each identified sequence has one vote in its cluster. A tie goes to the centroid's name, then by alphabet."""
    names = identified(labels)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    spread: dict[str, Counter[str]] = defaultdict(Counter)
    for cluster, name in zip(clusters, names, strict=True):
        if name and cluster != UNASSIGNED:
            votes[cluster][name] += 1
            spread[name][cluster] += 1
    suggestions = {}
    for cluster, counts in votes.items():
        own = names[centroids[int(cluster) - 1]]
        winner = min((-count, name != own, name) for name, count in counts.items())[2]
        suggestions[cluster] = winner, counts[winner] / counts.total()

    species, homes = [], {}
    for name, counts in sorted(spread.items()):
        ranked = sorted((-count, suggestions[c][0] != name, int(c)) for c, count in counts.items())
        homes[name] = home = str(ranked[0][2])
        merged_into = suggestions[home][0] if suggestions[home][0] != name else ""
        split_over = " ".join(f"{cluster}:{-count}" for count, _, cluster in ranked) if len(ranked) > 1 else ""
        if merged_into or split_over:
            species.append(SpeciesRemark(name, counts.total(), int(home), merged_into, split_over))

    def judge(cluster: str, name: str | None) -> tuple[str, str]:
        if cluster not in suggestions:
            return "", "unnamed"
        winner, support = suggestions[cluster]
        if name is None or name == winner:
            return winner, "agrees" if name else "newly named"
        strays = spread[name][cluster] < spread[name][homes[name]] and suggestions[homes[name]][0] == name
        return winner, "likely mislabel" if strays and support > 0.5 else "differs"

    rows = zip(ids, clusters, labels, names, strict=True)
    return Annotation(suggestions, [Naming(i, c, label or "", *judge(c, name)) for i, c, label, name in rows], species)


def trace_curve(
    score: Callable[[Sequence[float]], list[CurvePoint]], identities: Sequence[float], lowest: float
) -> list[CurvePoint]:
    """Walk down from 1 in hundredths, at least to the user's `identities`; then try thousandths around the best."""
    curve: dict[float, CurvePoint] = {}

    def visit(steps: range) -> float:
        fresh = [step / STEPS for step in steps if lowest <= step / STEPS <= 1 and step / STEPS not in curve]
        curve.update((point.identity, point) for point in (score(fresh) if fresh else []))
        return max(point.f_measure for point in curve.values())

    curve.update((point.identity, point) for point in score(identities))
    for top in range(STEPS, round(lowest * STEPS) - 1, -STRIDE):
        best, bottom = visit(range(top, top - STRIDE, -COARSE)), (top - STRIDE + COARSE) / STEPS
        if bottom <= min(identities) and curve[min(curve)].f_measure < best - GIVE_UP:
            break
    peak = round(STEPS * max(sorted(curve.values()), key=lambda point: point.f_measure).identity)
    visit(range(peak - COARSE + 1, peak + COARSE))
    return sorted(curve.values())


def _with_names(result: Otus, labels: list[str | None], centroids: list[int]) -> Otus:
    suggestions, names, species = annotate(result.ids, result.answers, labels, centroids)
    clusters = [
        cluster._replace(suggested_name=found[0], support=round(found[1], 4))
        if (found := suggestions.get(str(cluster.cluster)))
        else cluster
        for cluster in result.clusters
    ]
    extra = result.extra | {"suggested_name": [row.suggested_name for row in names]}
    return replace(result, clusters=clusters, names=names, species=species, extra=extra)


def _search(
    aligner: Aligner,
    config: OtuMethod,
    barcodes: Barcodes,
    labels: list[str | None],
    identities: list[float],
    lowest: float,
) -> list[CurvePoint]:
    """The curve over the labelled records, among which one that cannot be used stands alone."""
    labelled = np.flatnonzero([label is not None for label in labels])
    if not len(labelled):
        return []
    places = barcodes.places
    codes: dict[str | None, int] = {}
    classes = np.array([codes.setdefault(labels[record], len(codes)) for record in labelled])

    def score(some: Sequence[float]) -> list[CurvePoint]:
        points = []
        for identity, leaders in zip(some, partition(aligner, some, config, barcodes), strict=True):
            groups = np.where(places[labelled] >= 0, leaders[places[labelled]], len(aligner) + labelled)
            count = int(np.count_nonzero(np.bincount(leaders)))
            points.append(CurvePoint(identity, round(f_measure(classes, groups), 6), count))
        return points

    return trace_curve(score, identities, lowest)
