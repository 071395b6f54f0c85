"""`cgrjax cluster`: group unlabelled sequences, and place new ones in the saved groups."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.cluster import (
    DEFAULT_LANDMARKS,
    ClusterMethod,
    Consensus,
    Contrastive,
    OnLandmarks,
    choose_cluster_method,
)
from cgrjax.configs.common import CHECKPOINT_SECONDS, DEFAULT_SEED, check_seed
from cgrjax.ensemble.devices import require_same_run
from cgrjax.ensemble.vote import Networks
from cgrjax.errors import DataError, require
from cgrjax.features.vectors import SPACED_PATTERNS
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, label_settings, read_labels
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.model import Model
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.cluster.extend import UNRELATED_DEPTH, Extended, extend, extend_complete, profile_clusters
from cgrjax.jobs.cluster.hierarchy import build_hierarchy
from cgrjax.jobs.cluster.landmarks import Collection
from cgrjax.jobs.cluster.methods import count_landmarks, fit_graph, fit_groups, fit_tree
from cgrjax.jobs.cluster.partition import count_names, partition
from cgrjax.jobs.cluster.readout import EMBEDDING_SIZE, Readout
from cgrjax.jobs.cluster.relatives import describe_relatives, place_relatives
from cgrjax.jobs.cluster.report import cluster_page
from cgrjax.jobs.cluster.result import ChosenBy, Clustering, CountEvidence, Usable, in_order_of, write_cluster_fastas
from cgrjax.jobs.cluster.vectors import (
    Feature,
    cluster_vectors,
    holds_vectors,
    method_for_vectors,
    place_vectors,
    read_vectors,
)
from cgrjax.maths.groups import number_by_size
from cgrjax.maths.trees import star
from cgrjax.report.page import write_report
from cgrjax.results import Assignments, Relatives, name_groups
from cgrjax.runtime import cache_compilations, log
from cgrjax.scores import score_clusters
from cgrjax.sequences import Codes, Origin, Sequences


class Found(NamedTuple):
    """A method's answer for all n usable sequences, in K groups."""

    extended: Extended
    levels: list[int]
    evidence: list[CountEvidence]
    stability: Floats | None = None
    """[K]"""
    losses: Floats | None = None
    networks: Networks | None = None


def cluster(
    inputs: Inputs | Sequences,
    num_clusters: int | None = None,
    *,
    method: str | ClusterMethod = Contrastive.name,
    features: Callable[[Any], Any] | None = None,
    labels: LabelSource = None,
    known: LabelSource = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    fasta: bool = False,
    force: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
) -> Clustering:
    """Group sequences into clusters.

    Args:
        inputs: files, folders, {id: letters} or a list of sequences; or your own vectors [n, dimensions], as an
            array, a DataFrame or {id: vector}.
        num_clusters: how many clusters to make; by default, as many as the data suggest.
        method: a method's name, its settings from `cgrjax.configs.cluster`, or a `cgrjax.ensemble.Network`.
        features: a JAX function of one encoded sequence. Its values are then clustered as your own vectors are.
        labels: a table or {id: label}. They only score the result.
        known: a table or {id: name} for some of the sequences. These guide the clusters, and give them names.
        per_file: treat each file as one genome in several contigs.
        seed: the same seed gives the same result.
        metadata: a table or {column: {id: value}}. It only colours and tabulates the report.
        out: a folder for the results and the model.
        fasta: also write one FASTA file for each cluster.
        force: replace the results that `out` holds.
        checkpoint_every: seconds between checkpoints in `out`, from which the same call resumes.
    """
    config = choose_cluster_method(method)
    require(num_clusters is None or num_clusters > 0, f"--clusters must be at least 1, not {num_clusters}")
    require(out is not None or not fasta, "FASTA files need a folder to be written to")
    require(known is None or isinstance(config, Consensus), "--known needs --method contrastive or consensus")
    check_seed(seed)
    given_vectors = holds_vectors(inputs)
    if given_vectors:
        require(not (features or per_file or fasta), "--features, --per-file and --fasta need sequences, not vectors")
    feature = None if features is None else Feature(features)
    if given_vectors or feature:
        require(known is None, "--known cannot guide your own vectors or features")
        config = method_for_vectors(config)
    settings: dict[str, Any] = {
        "method": config.describe(),
        "num_clusters": num_clusters,
        "per_file": per_file,
        "seed": seed,
    }
    if feature:
        settings["features"] = feature
    run = Run("cluster", out, force=force, **settings)
    origin = read_vectors(inputs) if given_vectors else read_sequences(inputs, per_file=per_file)
    sequences = origin if isinstance(origin, Sequences) else None
    truth = read_labels(labels, origin)
    names = _read_known(known, origin)
    if names:
        settings["known"] = {id_: name for id_, name in zip(origin.ids, names, strict=True) if name}
        run.settings["known"] = settings["known"]
    known_table = label_settings(known).labels
    run.read_metadata(metadata, origin.ids)
    run.has_read([*origin.files, *([Path(known_table)] if known_table else [])], labels)
    checkpoints = Checkpoints(run.out, settings, sequences.codes if sequences else [], every=checkpoint_every)
    require_same_run(checkpoints)
    if given_vectors or feature:
        result = cluster_vectors(Usable(origin), feature, num_clusters, config, seed)
    else:
        result = _cluster(Usable(origin), num_clusters, config, seed, names, checkpoints)
    run.lap("cluster")
    if names:
        result = _note_lost_names(result, names)
    if truth:
        result = replace(result, scores=score_clusters(truth, result.answers))
        run.lap("score")
    if run.out:
        with run.saving(num_clusters=len(result.profiles), scores=result.scores) as folder:
            result.write(folder)
            write_report(run, folder, cluster_page, result, truth, sequences)
            if fasta and sequences:
                write_cluster_fastas(folder, result, sequences)
    checkpoints.discard()
    return result


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    """`cgrjax predict` with a model that `cluster` saved."""
    if "vectors" in model.settings:
        return place_vectors(model, inputs, per_file=per_file)
    if holds_vectors(inputs):
        raise DataError("the model is for sequences, and these are vectors")
    usable = Usable(read_sequences(inputs, per_file=per_file))
    numbers = model.arrays["numbers"]
    names = model.settings.get("names", ())
    if usable.codes and len(numbers):
        cache_compilations()
        placed = Readout.from_arrays(model.arrays).place(usable.codes)
        answers = usable.assign(placed.groups, placed.confidence, numbers, names)
    else:
        answers = usable.assign(np.full(len(usable.codes), -1), np.zeros(len(usable.codes)), numbers, names)
    return place_relatives(answers, model, usable), usable.origin.files


def _read_known(known: LabelSource, origin: Origin) -> list[str | None] | None:
    try:
        return read_labels(known, origin)
    except DataError as error:
        raise DataError(error.with_flags.replace("--label-column", "--known-column")) from None


def _note_lost_names(result: Clustering, names: Sequence[str | None]) -> Clustering:
    """A known record may be unusable, or a copy of one with another name."""
    given = result.cluster_names or [""] * len(names)
    notes = list(result.notes)
    lost = [row for row, name in enumerate(names) if name and name != given[row]]
    for row in lost:
        notes[row] = notes[row] or f"known as {names[row]}, but identical to a sequence of another name"
    if lost:
        log.warning(f"{len(lost):,} known names could not be kept, as for {result.ids[lost[0]]!r}: {notes[lost[0]]}.")
    return replace(result, cluster_names=given, notes=notes)


def sample_collection(distinct: list[Codes], places: Ints, known: Ints, limit: int, count: int | None) -> Collection:
    """With at least `limit` landmarks, and more if the count or the known names [d] need them."""
    num_names = count_names(known)
    require(count is None or count >= num_names, f"--clusters is {count}, but --known gives {num_names} names")
    limit = count_landmarks(limit, max(count or 1, num_names), len(distinct))
    return Collection.sampled_from(distinct, places, known, limit, count)


def _cluster(
    usable: Usable,
    count: int | None,
    config: ClusterMethod,
    seed: int,
    names: Sequence[str | None] | None,
    checkpoints: Checkpoints,
) -> Clustering:
    distinct, places = usable.distinct(count or 1)
    known, name_list = _number_names([names[row] if names else None for row in usable.rows], places)
    cache_compilations()
    collection = None
    if isinstance(config, OnLandmarks) or not (count or config.finds_count):
        collection = sample_collection(distinct, places, known, getattr(config, "landmarks", DEFAULT_LANDMARKS), count)
        if not len(collection.kept):
            return _without_clusters(usable)
    if collection and isinstance(config, OnLandmarks):
        found = _on_landmarks(collection, count, config, seed, checkpoints)
    else:
        found = _on_all(usable.codes, collection, count, config, seed, checkpoints)
    chosen_by: ChosenBy = "method" if config.finds_count else "support"
    if count or name_list:
        chosen_by = "count" if count else "known"
    result = _describe(usable, found, name_list, chosen_by, with_sequence_tree=isinstance(config, OnLandmarks))
    return describe_relatives(result, usable, found.extended)


def _number_names(names: Sequence[str | None], places: Ints) -> tuple[Ints, list[str]]:
    """The names in order, and the number [d] of each distinct sequence's, or -1. Copies take their commonest name."""
    by_place: dict[int, Counter[str]] = defaultdict(Counter)
    for name, place in sorted((name, place) for name, place in zip(names, places.tolist(), strict=True) if name):
        by_place[place][name] += 1
    commonest = {place: counts.most_common(1)[0][0] for place, counts in by_place.items()}
    numbers = {name: number for number, name in enumerate(sorted(set(commonest.values())))}
    known = np.full(places.max() + 1, -1)
    known[list(commonest)] = [numbers[name] for name in commonest.values()]
    return known, list(numbers)


def _on_landmarks(
    collection: Collection, count: int | None, config: OnLandmarks, seed: int, checkpoints: Checkpoints
) -> Found:
    landmarks = collection.landmarks_by(config.features, seed)
    if isinstance(config, Consensus):
        hierarchy = fit_tree(landmarks, config, seed, checkpoints)
        cut = partition(collection, hierarchy, count)
        confidence = cut.confidence()
        stability = cut.stability() if config.members > 1 else None
    else:
        cut = partition(collection, build_hierarchy(landmarks, Consensus(), seed), count)
        num_unrelated = cut.num_unrelated
        grouping = fit_graph(landmarks, cut.count - num_unrelated, seed)
        cut = cut.regrouped(np.append(grouping.groups, cut.count + np.arange(num_unrelated)))
        confidence = np.append(grouping.confidence, np.ones(num_unrelated))
        stability = None
    offered = cut.offered_levels()
    evidence = cut.hierarchy.levels.evidence()
    return Found(extend(cut, confidence, max(offered)), offered, evidence, stability, cut.hierarchy.losses)


def _on_all(
    sequences: list[Codes],
    collection: Collection | None,
    count: int | None,
    config: ClusterMethod,
    seed: int,
    checkpoints: Checkpoints,
) -> Found:
    """For a method that groups every sequence itself. The tree of `collection` gives it a count."""
    evidence = []
    if collection:
        levels = build_hierarchy(collection.landmarks, Consensus(), seed).levels
        count = levels.best()
        evidence = levels.evidence()
    grouping = fit_groups(sequences, count, config, seed, checkpoints)
    extended, order = extend_complete(sequences, grouping, DEFAULT_LANDMARKS // 2)
    if not grouping.networks:
        return Found(extended, [len(order)], evidence)
    stability = grouping.stability()[order]
    return Found(extended, [len(order)], evidence, stability, grouping.networks.losses, grouping.networks)


def _describe(
    usable: Usable, found: Found, name_list: list[str], chosen_by: ChosenBy, *, with_sequence_tree: bool
) -> Clustering:
    extended = found.extended
    placed = extended.placed
    numbers = number_by_size(placed.groups)
    names = [name_list[name] if name >= 0 else "" for name in extended.cut.known_names()] if name_list else []
    by_number = dict(zip(numbers.tolist(), names, strict=False))
    profiles = profile_clusters(usable.ids, usable.codes, extended, numbers, found.stability)
    cluster_tree, sequence_tree = extended.trees(np.array(usable.rows), len(usable.origin))
    levels = {count: extended.level(count) for count in found.levels}
    settings = {"patterns": SPACED_PATTERNS} | ({"names": names} if names else {})
    model = Model("cluster", settings, extended.readout.to_arrays() | {"numbers": numbers})
    return Clustering(
        **vars(replace(usable.assign(placed.groups, placed.confidence, numbers, names), model=model)),
        profiles=[profile._replace(name=by_number.get(profile.cluster, "")) for profile in profiles],
        embedding=usable.spread(placed.embedding, np.nan),
        tree_of_clusters=in_order_of(numbers, cluster_tree),
        tree_of_sequences=sequence_tree if with_sequence_tree else None,
        chosen_by=chosen_by,
        levels={k: name_groups(usable.spread(groups, -1), number_by_size(groups)) for k, groups in levels.items()},
        evidence=found.evidence,
        losses=found.losses,
        networks=_for_all_inputs(found.networks, usable) if found.networks else None,
    )


def _for_all_inputs(networks: Networks, usable: Usable) -> Networks:
    return networks._replace(
        embeddings=np.array([usable.spread(own, np.nan) for own in networks.embeddings]),
        probabilities=np.array([usable.spread(own, np.nan) for own in networks.probabilities]),
    )


def _without_clusters(usable: Usable) -> Clustering:
    """No sequence is related to any other."""
    numbers = np.zeros(0, np.intp)
    assignments = usable.assign(np.full(len(usable.codes), -1), np.zeros(len(usable.codes)), numbers)
    model = Model("cluster", {"patterns": SPACED_PATTERNS}, {"numbers": numbers})
    return Clustering(
        **vars(replace(assignments, model=model, relatives=Relatives.none(len(usable.origin)))),
        profiles=[],
        embedding=np.full((len(usable.origin), EMBEDDING_SIZE), np.nan, np.float32),
        tree_of_clusters=None,
        tree_of_sequences=star(len(usable.origin), UNRELATED_DEPTH),
        chosen_by="support",
        levels={0: assignments.answers},
        evidence=[],
    )
