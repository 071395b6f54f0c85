"""Curation: the names that clusters suggest, the labels that disagree, and the identity that fits best."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cgrjax.align.distances import FAR, Aligner, Rows, to_radius
from cgrjax.configs.otu import LOWEST_IDENTITY, OtuMethod
from cgrjax.io.barcodes import Barcodes
from cgrjax.io.lineages import Lineages, lowest_name
from cgrjax.jobs.otu.gap import measure_gaps, sample_distances, suggest_identity
from cgrjax.jobs.otu.methods import partition
from cgrjax.jobs.otu.mislabels import find_conflicts
from cgrjax.jobs.otu.result import CurvePoint, Naming, Otus, SpeciesRemark, Suspect
from cgrjax.results import UNASSIGNED
from cgrjax.scores import f_measure

MISLABEL = "likely mislabel"
STEPS = 1000
COARSE, STRIDE = 10, 40
"""In steps: the spacing of the first grid, and how much of it is tried at once."""
GIVE_UP = 0.05
"""The search goes no lower once the F-measure is this far below its best."""

_PLACEHOLDER = re.compile(r"uncultured|unidentified|unclassified|unknown|environmental[ _]sample", re.IGNORECASE)
_UNCERTAIN = re.compile(r"[ _](spp?|cf|aff|nr|or|x|×)\.?([ _]|$)|[/?]")
_BINOMIAL = re.compile(r"([A-Z][a-z]+)[ _][a-z]+(?![a-z\d])")
_CODE = re.compile(r"[^\s_]*_?\d\S*")


def curate(
    result: Otus,
    lineages: Lineages,
    centroids: list[int],
    barcodes: Barcodes,
    aligner: Aligner,
    config: OtuMethod,
) -> Otus:
    """The result with all that its labels tell. No cluster changes."""
    labels = lineages.labels()
    complete = [label if path and path[-1] else None for label, path in zip(labels, lineages.paths, strict=True)]
    species = identified(complete)
    rows = np.where(np.array(result.answers) == UNASSIGNED, -1, barcodes.places)
    named = [record for record, name in enumerate(species) if name and rows[record] >= 0]
    result = _with_names(result, labels, species, centroids)
    result = replace(result, gaps=measure_gaps(aligner, rows[named], [str(species[record]) for record in named]))
    result = _with_mislabels(result, _with_genus(lineages), rows, aligner)

    identities = list(result.levels)
    lowest = LOWEST_IDENTITY["protein" if barcodes.protein else "dna"]
    curve = _search(aligner, config, barcodes, without_placeholders(complete), identities, lowest)
    scores = {"f_measure": next(p.f_measure for p in curve if p.identity == identities[0])} if curve else {}
    return replace(result, curve=curve, scores=scores)


def suggest_threshold(result: Otus, aligner: Aligner) -> Otus:
    """The result with the identity that the distances suggest, which needs no labels."""
    distances = sample_distances(aligner)
    return replace(result, distances=distances, suggested_identity=suggest_identity(distances))


def without_placeholders(labels: Sequence[str | None]) -> list[str | None]:
    """A label such as "uncultured fungus" says nothing about which sequences belong together."""
    return [label if label and not _PLACEHOLDER.search(label) else None for label in labels]


def identified(labels: Sequence[str | None]) -> list[str | None]:
    """The labels that name one taxon. A strain's code names none, unless most labels are codes.

    >>> identified(["Candida alba", "Candida alba PS1", "Candida sp. CBS 12", "Candida alba or nigra", "CBS 12"])
    ['Candida alba', 'Candida alba PS1', None, None, None]
    >>> identified(["SH1", "SH2", "unknown"])
    ['SH1', 'SH2', None]
    """
    known = without_placeholders(labels)
    kinds = set(filter(None, known))
    codes = {label for label in kinds if _CODE.fullmatch(label)}
    numbered = {label for label in kinds if re.search(r"\d", label) and not _BINOMIAL.match(label)}
    vague = numbered | {label for label in kinds if _UNCERTAIN.search(label)}
    if 2 * len(codes) > len(kinds):
        vague -= codes
    return [None if label in vague else label for label in known]


def _with_genus(lineages: Lineages) -> Lineages:
    """Where the labels are binomials and no rank gives their genus, their first word does."""
    paths = set(filter(None, lineages.paths))
    binomials = {path: found[1] for path in paths if (found := _BINOMIAL.match(path[-1]))}
    if "genus" in map(str.casefold, lineages.ranks) or 2 * len(binomials) <= len(paths):
        return lineages
    genera = {path: genus for path, genus in binomials.items() if not _PLACEHOLDER.match(genus)}
    longer = [path and (*path[:-1], genera.get(path, ""), path[-1]) for path in lineages.paths]
    return Lineages((*lineages.ranks[:-1], "genus", "species"), longer)


def _with_names(result: Otus, labels: list[str | None], species: list[str | None], centroids: list[int]) -> Otus:
    """Each identified sequence has one vote in its cluster. A tie goes to the centroid's name, then by alphabet."""
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    spread: dict[str, Counter[int]] = defaultdict(Counter)
    numbers = [0 if answer == UNASSIGNED else int(answer) for answer in result.answers]
    for cluster, name in zip(numbers, species, strict=True):
        if cluster and name:
            votes[cluster][name] += 1
            spread[name][cluster] += 1

    winners: dict[int, str] = {}
    clusters = list(result.clusters)
    for cluster, counts in votes.items():
        centroids_name = species[centroids[cluster - 1]]
        winners[cluster] = winner = min(counts, key=lambda name: (-counts[name], name != centroids_name, name))
        support = round(counts[winner] / counts.total(), 4)
        clusters[cluster - 1] = clusters[cluster - 1]._replace(suggested_name=winner, support=support)

    remarks = []
    homes = {}
    for name, places in sorted(spread.items()):
        ranked = sorted(places, key=lambda cluster: (-places[cluster], winners[cluster] != name, cluster))
        homes[name] = home = ranked[0]
        merged_into = winners[home] if winners[home] != name else ""
        split_over = " ".join(f"{cluster}:{places[cluster]}" for cluster in ranked) if len(ranked) > 1 else ""
        if merged_into or split_over:
            remarks.append(SpeciesRemark(name, places.total(), home, merged_into, split_over))

    def status(cluster: int, name: str | None) -> str:
        if cluster not in winners:
            return "unnamed"
        if name is None:
            return "newly named"
        winner = winners[cluster]
        if name == winner:
            return "agrees"
        belongs_elsewhere = spread[name][cluster] < spread[name][homes[name]] and winners[homes[name]] == name
        outvoted = 2 * votes[cluster][winner] > votes[cluster].total()
        return MISLABEL if belongs_elsewhere and outvoted and not _is_nested(name, winner) else "differs"

    records = zip(result.ids, result.answers, labels, numbers, species, strict=True)
    names = [
        Naming(sequence_id, answer, label or "", winners.get(cluster, ""), status(cluster, name))
        for sequence_id, answer, label, cluster, name in records
    ]
    extra = result.extra | {"suggested_name": [row.suggested_name for row in names]}
    return replace(result, clusters=clusters, names=names, species=remarks, extra=extra)


def _is_nested(first: str, second: str) -> bool:
    """Whether one name only adds words to the other, as a variety does to its species."""
    return all(a == b for a, b in zip(re.split("[ _]", first), re.split("[ _]", second), strict=False))


def _with_mislabels(result: Otus, lineages: Lineages, rows: Rows, aligner: Aligner) -> Otus:
    """Those that part from their neighbours at the highest rank come first, and then those with the closest ones."""
    # Another genus is suspect if it is nearer than most species are to any other.
    between = [gap.nearest_distance for gap in result.gaps if gap.nearest_distance is not None]
    reach = max(to_radius(next(iter(result.levels))), round(FAR * np.median(between or [0])) // 2)
    paths = {record: path for record, path in enumerate(lineages.paths) if path and rows[record] >= 0}
    conflicts = find_conflicts(aligner, rows[list(paths)], list(paths.values()), reach)

    names, ranked = list(result.names), []
    for record, conflict in zip(paths, conflicts, strict=True):
        own = names[record]
        if conflict:
            depth, theirs, distance, support = conflict
            names[record] = own._replace(status=MISLABEL)
            suspect = Suspect(
                *names[record]._replace(suggested_name=lowest_name(theirs)),
                rank=lineages.ranks[depth],
                neighbours=theirs[depth],
                identity=round(1 - distance / FAR, 4),
                support=round(support, 4),
            )
        elif own.status == MISLABEL:
            depth = len(lineages.ranks) - 1
            support = result.clusters[int(own.cluster) - 1].support or 0
            identity = round(float(result.confidence[record]), 4)
            suspect = Suspect(*own, lineages.ranks[depth], own.suggested_name, identity, support)
        else:
            continue
        ranked.append((depth, -suspect.identity, -suspect.support, suspect))
    return replace(result, names=names, mislabels=[suspect for *_, suspect in sorted(ranked)])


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
