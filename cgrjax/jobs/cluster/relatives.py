"""What a cluster can be checked by: each sequence's nearest relative, recombinants, and typical identities.

None of it changes a cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.mosaics import choose_parents, find_recombinants
from cgrjax.align.relatives import Sketches, estimate_identity
from cgrjax.arrays import Floats, Ints
from cgrjax.io.model import Model
from cgrjax.jobs.cluster.extend import Extended
from cgrjax.jobs.cluster.landmarks import Collection
from cgrjax.jobs.cluster.result import Clustering, Usable
from cgrjax.maths.groups import list_groups, rank_in_group, take_turns
from cgrjax.results import Assignments, Relatives
from cgrjax.sequences import Codes, merge_repeats

Answers = TypeVar("Answers", bound=Assignments)

SAVED_BASES, MOST_SAVED_BASES = 1 << 25, 1 << 28
"""In a model; the second, where so many are needed for the parents and for one sequence of each cluster."""
SURE = 0.9
"""With this confidence, a sequence's relative is sought in its own cluster alone."""
SEARCH_PAIRS, FEWEST_SEARCHED, MOST_SEARCHED = 1 << 25, 256, 2048
"""Each sequence is compared with as many others as keep all pairs below the first number, within the other two."""
LEVEL_CLUSTERS = 32
"""The largest clusters of a level stand for it."""
LEAST_COVERAGE = 0.4
"""With less, a typical identity would be that of a conserved stretch."""


class Inputs(NamedTuple):
    """The n usable records among all inputs, and the d distinct sequences among those."""

    usable: Usable
    distinct: Sequence[Codes]
    places: Ints
    """[n], among the distinct sequences."""

    def to_distinct(self, values: NDArray[Any]) -> NDArray[Any]:
        """[d] from [inputs]."""
        kept = np.empty(len(self.distinct), values.dtype)
        kept[self.places] = values[self.usable.rows]
        return kept

    def first_ids(self) -> tuple[list[str], dict[int, str]]:
        """The first id in the alphabet [d] of each distinct sequence, and the second of those that have copies."""
        ids, places = self.usable.ids, self.places.tolist()
        firsts, seconds = [""] * len(self.distinct), dict[int, str]()
        for row in sorted(range(len(ids)), key=ids.__getitem__):
            if firsts[places[row]]:
                seconds.setdefault(places[row], ids[row])
            else:
                firsts[places[row]] = ids[row]
        return firsts, seconds


@dataclass(frozen=True)
class References:
    """R sequences that a model keeps to compare new ones with."""

    ids: list[str]
    codes: list[Codes]
    clusters: Ints
    """[R]: the number of each one's cluster, or 0."""
    parents: Ints
    """Those that a recombinant is compared with."""

    def added_to(self, model: Model) -> Model:
        """A byte holds a base of the first half and one of the second."""
        text = np.concatenate([*self.codes, np.zeros(sum(map(len, self.codes)) % 2, np.uint8)])
        arrays = {
            "reference_bases": text[: len(text) // 2] * np.uint8(16) + text[len(text) // 2 :],
            "reference_ends": np.cumsum([len(codes) for codes in self.codes], dtype=np.int64),
            "reference_clusters": self.clusters,
            "reference_parents": self.parents,
        }
        return Model(model.kind, model.settings | {"references": self.ids}, model.arrays | arrays)

    @classmethod
    def from_model(cls, model: Model) -> "References":
        pairs = model.arrays["reference_bases"]
        text = np.append(pairs >> 4, pairs & 15)
        codes = np.split(text, model.arrays["reference_ends"])[:-1]
        clusters, parents = model.arrays["reference_clusters"], model.arrays["reference_parents"]
        return cls(model.settings["references"], codes, clusters, parents)

    def note_recombinants(self, answers: Answers, inputs: Inputs, selves: Ints | None = None) -> Answers:
        """`selves` [d] is the parent that each distinct sequence is itself, or -1."""
        parents = [self.codes[row] for row in self.parents]
        found = find_recombinants(inputs.distinct, parents, selves=selves)
        names = [f"{self.ids[row]} in cluster {self.clusters[row]}" for row in self.parents]
        notes, confidence = list(answers.notes), answers.confidence.copy()
        for record in np.flatnonzero(np.isin(inputs.places, list(found))):
            row, place = inputs.usable.rows[record], inputs.places[record]
            same_strand = np.array_equal(inputs.usable.codes[record], inputs.distinct[place])
            mosaic = found[place] if same_strand else found[place].on_other_strand()
            notes[row] = "; ".join(filter(None, [notes[row], mosaic.note(names)]))
            confidence[row] = mosaic.lower(confidence[row])
        return replace(answers, notes=notes, confidence=confidence)


def describe_relatives(result: Clustering, usable: Usable, extended: Extended) -> Clustering:
    """Complete the result of `cluster`."""
    collection = extended.cut.collection
    inputs = Inputs(usable, collection.distinct, collection.places)
    numbers = _cluster_numbers(result)
    clusters = inputs.to_distinct(numbers)
    ids, second_ids = inputs.first_ids()

    landmarks = collection.rows[clusters[collection.rows] > 0]
    parents = landmarks[choose_parents([inputs.distinct[row] for row in landmarks], clusters[landmarks])]
    saved = _choose_saved(collection, clusters, parents)
    codes = [inputs.distinct[row] for row in saved]
    references = References([ids[row] for row in saved], codes, clusters[saved], np.arange(len(parents)))
    selves = np.full(len(clusters), -1)
    selves[parents] = references.parents
    result = references.note_recombinants(result, inputs, selves)

    nearest = _nearest_in_collection(collection, clusters, inputs.to_distinct(result.confidence))
    copied = np.bincount(inputs.places) > 1
    nearest[copied] = np.flatnonzero(copied)
    relatives = _relatives(inputs, nearest, ids, inputs.distinct)
    for row, place in zip(usable.rows, inputs.places.tolist(), strict=True):
        if copied[place] and relatives.ids[row] == result.ids[row]:
            relatives.ids[row] = second_ids[place]

    result = replace(result, relatives=relatives, model=result.model and references.added_to(result.model))
    return _with_typical_identities(result, extended, clusters[collection.rows], numbers)


def place_relatives(answers: Assignments, model: Model, usable: Usable) -> Assignments:
    """Complete the answers of `predict`. An older model holds no sequences, so the new columns stay empty."""
    if "references" not in model.settings or not usable.codes:
        return replace(answers, relatives=Relatives.none(len(answers.ids)))
    references = References.from_model(model)
    inputs = Inputs(usable, *merge_repeats(usable.codes))
    answers = references.note_recombinants(answers, inputs)
    scopes = inputs.to_distinct(np.where(answers.confidence >= SURE, _cluster_numbers(answers), 0))
    nearest = _search(inputs.distinct, scopes, references.codes, references.clusters, len(references.codes))
    return replace(answers, relatives=_relatives(inputs, nearest, references.ids, references.codes))


def _cluster_numbers(answers: Assignments) -> Ints:
    """[inputs]; 0 for an unassigned one."""
    return np.array([int(answer) if answer.isdigit() else 0 for answer in answers.answers])


def _choose_saved(collection: Collection, clusters: Ints, parents: Ints) -> Ints:
    """The parents, and then as many of the sampled sequences as fit, from the clusters [d] in turn."""
    rows = np.append(parents, collection.sampled[~np.isin(collection.sampled, parents)])
    turns = rank_in_group(clusters[rows])
    turns[: len(parents)] = 0
    order = np.argsort(turns, kind="stable")
    room = np.where(turns[order] == 0, MOST_SAVED_BASES, SAVED_BASES)
    return rows[order[np.cumsum([len(collection.distinct[row]) for row in rows[order]]) <= room]]


def _nearest_in_collection(collection: Collection, clusters: Ints, confidence: Floats) -> Ints:
    """[d]: the nearest other distinct sequence, or -1."""
    count = len(clusters)
    if count == 1:
        return np.full(1, -1)
    if count == len(collection.sampled):
        cosines = collection.sample.cosines.copy()
        np.fill_diagonal(cosines, -np.inf)
        return collection.sampled[cosines.argmax(axis=1)][np.argsort(collection.sampled)]
    most = int(np.clip(SEARCH_PAIRS // count, FEWEST_SEARCHED, MOST_SEARCHED))
    scopes = np.where((confidence >= SURE) & (np.bincount(clusters)[clusters] > 1), clusters, 0)
    return _search(collection.distinct, scopes, collection.distinct, clusters, most)


def _search(queries: Sequence[Codes], scopes: Ints, references: Sequence[Codes], clusters: Ints, most: int) -> Ints:
    """For each query, the nearest of up to `most` references in the cluster that its scope [n] names, or in any for 0.

    If the queries are the references, none is its own nearest.
    """
    nearest = np.full(len(queries), -1)
    for rows in list_groups(scopes):
        scope = scopes[rows[0]]
        members = np.flatnonzero(clusters == scope)[:most]
        searched = members if scope and len(members) else np.sort(take_turns(clusters, most))
        if len(searched):
            selves = np.where(np.isin(rows, searched), np.searchsorted(searched, rows), -1)
            sketches = Sketches([references[row] for row in searched], fine=True)
            found = sketches.nearest([queries[row] for row in rows], selves if queries is references else None)
            nearest[rows] = np.where(found >= 0, searched[found], -1)
    return nearest


def _relatives(inputs: Inputs, nearest: Ints, ids: Sequence[str], references: Sequence[Codes]) -> Relatives:
    """For every input, from each distinct sequence's `nearest` [d] among the references, which have these ids."""
    places = np.flatnonzero(nearest >= 0)
    queries, targets = (
        [inputs.distinct[place] for place in places.tolist()],
        [references[row] for row in nearest[places].tolist()],
    )
    identity, coverage = np.full((2, len(nearest)), np.nan)
    identity[places], coverage[places] = estimate_identity(queries, targets)
    unrelated = np.isnan(identity)
    coverage[unrelated] = np.nan

    def spread(values: NDArray[Any], missing: float) -> NDArray[Any]:
        return inputs.usable.spread(values[inputs.places], missing)

    choices = [*ids, ""]
    names = [choices[row] for row in spread(np.where(unrelated, -1, nearest), -1).tolist()]
    return Relatives(names, spread(identity, np.nan), spread(coverage, np.nan), np.ones(len(names), bool))


class _Pair(NamedTuple):
    """Two landmarks."""

    distance: float
    first: int
    second: int


def _with_typical_identities(result: Clustering, extended: Extended, clusters: Ints, numbers: Ints) -> Clustering:
    """For each cluster, from the landmarks' [m], and for each level. `numbers` are the clusters of all inputs."""
    landmarks, linkage = extended.cut.collection.landmarks, extended.cut.hierarchy.linkage
    within, between = _typical_pairs(landmarks.distances, clusters, [profile.cluster for profile in result.profiles])
    by_level = {}
    for count in result.levels:
        groups = linkage.cut(count)
        largest = np.argsort(-np.bincount(groups), kind="stable")[:LEVEL_CLUSTERS].tolist()
        by_level[count] = [_middle(pairs) for pairs in _typical_pairs(landmarks.distances, groups, largest)]

    pairs = list({pair for some in (within, between, *by_level.values()) for pair in some if pair})
    by_length = [sorted([landmarks.codes[pair.first], landmarks.codes[pair.second]], key=len) for pair in pairs]
    identity, coverage = estimate_identity([codes[0] for codes in by_length], [codes[1] for codes in by_length])
    identities: dict[_Pair | None, float] = {
        pairs[place]: round(float(identity[place]), 4) for place in np.flatnonzero(coverage >= LEAST_COVERAGE)
    }

    confidence = np.bincount(numbers, result.confidence)
    profiles = [
        profile._replace(
            mean_confidence=round(float(confidence[profile.cluster] / profile.size), 4),
            identity_within=identities.get(inner),
            nearest_cluster=int(clusters[outer.second]) if outer else None,
            identity_to_nearest=identities.get(outer),
        )
        for profile, inner, outer in zip(result.profiles, within, between, strict=True)
    ]
    evidence = []
    for row in result.evidence:
        inner, outer = by_level.get(row.num_clusters, (None, None))
        evidence.append(row._replace(identity_within=identities.get(inner), identity_to_nearest=identities.get(outer)))
    return replace(result, profiles=profiles, evidence=evidence)


def _typical_pairs(distances: Floats, groups: Ints, chosen: list[int]) -> tuple[list[_Pair | None], list[_Pair | None]]:
    """For each chosen one of the groups [m]: a pair at the median distance within it, and one to its nearest group."""
    sizes = np.bincount(groups, minlength=max(chosen, default=0) + 1)
    within, between = [], []
    for group in chosen:
        # The landmarks are in random order, so neighbours in that order are random pairs.
        members = np.flatnonzero(groups == group)
        within.append(_middle_of(distances, members[:-1], members[1:]))
        totals = np.bincount(groups, distances[members[:16]].sum(axis=0), len(sizes))
        means = np.where(sizes > 0, totals / sizes.clip(1), np.inf)
        means[group] = np.inf
        others = np.flatnonzero(groups == means.argmin()) if len(members) and np.isfinite(means.min()) else members[:0]
        count = max(len(members), len(others)) if len(others) else 0
        between.append(_middle_of(distances, np.resize(members, count), np.resize(others, count)))
    return within, between


def _middle_of(distances: Floats, firsts: Ints, seconds: Ints) -> _Pair | None:
    if not len(firsts):
        return None
    place = np.argsort(distances[firsts, seconds], kind="stable")[len(firsts) // 2]
    return _Pair(float(distances[firsts[place], seconds[place]]), int(firsts[place]), int(seconds[place]))


def _middle(pairs: Sequence[_Pair | None]) -> _Pair | None:
    ranked = sorted(pair for pair in pairs if pair)
    return ranked[len(ranked) // 2] if ranked else None
