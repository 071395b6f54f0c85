"""`cgrjax cluster`: group unlabelled sequences, and place new ones in the saved groups."""

from collections.abc import Sized
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from cgrjax.api.hosts import resumable
from cgrjax.api.usable import Usable
from cgrjax.arrays import Ints
from cgrjax.configs.cluster import CLUSTER_METHODS, DEFAULT_LANDMARKS, ClusterMethod, Contrastive, OnLandmarks
from cgrjax.configs.common import CHECKPOINT_SECONDS, DEFAULT_SEED, check_seed, choose_method
from cgrjax.errors import DataError, require
from cgrjax.features.vectors import SPACED_PATTERNS
from cgrjax.io.clustering import write_cluster_fastas, write_clustering
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.newick import to_newick
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.landmarks.count import choose_count
from cgrjax.landmarks.levels import supported_counts
from cgrjax.landmarks.profiles import profile_clusters
from cgrjax.landmarks.readout import Readout
from cgrjax.landmarks.survey import Extended, Survey, extend_complete
from cgrjax.maths.trees import from_linkage
from cgrjax.report.cluster import cluster_page
from cgrjax.report.page import write_report
from cgrjax.results import Assignments, Grouping, Model, name_groups, number_by_size
from cgrjax.results.cluster import Clustering, CountEvidence
from cgrjax.runtime import cache_compilations
from cgrjax.scoring.clusters import score_clusters
from cgrjax.sequences import Codes, Sequences


def cluster(
    inputs: Inputs | Sequences,
    num_clusters: int | None = None,
    *,
    method: str | ClusterMethod = Contrastive.name,
    labels: LabelSource = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    fasta: bool = False,
    force: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
) -> Clustering:
    """Group sequences into clusters.

    Args:
        inputs: files, folders, or {id: letters}.
        num_clusters: how many clusters to make; by default, as many as the data suggest.
        method: a method's name, or its settings from `cgrjax.configs.cluster`.
        labels: a table or {id: label}. They only score the result.
        per_file: treat each file as one genome in several contigs.
        seed: the same seed gives the same result.
        out: a folder for the results and the model.
        fasta: also write one FASTA file for each cluster.
        force: replace the results that `out` holds.
        checkpoint_every: seconds between checkpoints in `out`, from which the same call resumes.
    """
    config = choose_method(method, CLUSTER_METHODS)
    require(num_clusters is None or num_clusters > 0, f"--clusters must be at least 1, not {num_clusters}")
    require(out is not None or not fasta, "FASTA files need a folder to be written to")
    check_seed(seed)
    run = Run("cluster", out, force=force, method=config, num_clusters=num_clusters, per_file=per_file, seed=seed)
    sequences = read_sequences(inputs, per_file=per_file)
    truth = read_labels(labels, sequences)
    run.has_read(sequences.files, labels)
    with resumable(run, sequences.codes, every=checkpoint_every):
        result = _cluster(Usable(sequences), num_clusters, config, seed)
        run.lap("cluster")
        if truth:
            result = replace(result, scores=score_clusters(truth, result.answers))
            run.lap("score")
        if run.out:
            with run.saving(num_clusters=len(result.profiles), scores=result.scores) as folder:
                write_clustering(folder, result)
                write_report(run, folder, cluster_page, result, truth, sequences)
                if fasta:
                    write_cluster_fastas(folder, result, sequences)
    return result


def place(model: Model, inputs: Inputs, *, per_file: bool) -> tuple[Assignments, list[Path]]:
    """`cgrjax predict` with a model that `cluster` saved."""
    usable = Usable(read_sequences(inputs, per_file=per_file))
    numbers, files = model.arrays["numbers"], usable.sequences.files
    if not usable.codes:
        return usable.assign(np.zeros(0, np.intp), np.zeros(0), numbers), files
    cache_compilations()
    placed = Readout.from_arrays(model.arrays).place(usable.codes)
    return usable.assign(placed.groups, placed.confidence, numbers), files


def survey_landmarks(distinct: list[Codes], places: Ints, limit: int, num_clusters: int) -> Survey:
    enough = len(distinct) <= limit or 4 * num_clusters <= limit
    require(enough, f"{limit} landmarks serve at most {limit // 4} clusters; raise --landmarks")
    return Survey.for_learning(distinct, places, limit, num_clusters)


def _cluster(usable: Usable, num_clusters: int | None, config: ClusterMethod, seed: int) -> Clustering:
    (distinct, places), needed = usable.distinct(num_clusters or 1), num_clusters or 1
    cache_compilations()
    evidence: list[CountEvidence] = []
    if isinstance(config, OnLandmarks):
        survey = survey_landmarks(distinct, places, config.landmarks, needed)
        if num_clusters is None:
            num_clusters, evidence = choose_count(survey.landscape, seed)
        grouping = _fit(survey.landscape_of(config.features, seed), num_clusters, config, seed)
        extended = survey.extend(
            grouping, supported_counts(survey.landscape, evidence) if num_clusters > 1 else [], seed
        )
    else:
        if num_clusters is None and not config.finds_count:
            survey = survey_landmarks(distinct, places, DEFAULT_LANDMARKS, needed)
            num_clusters, evidence = choose_count(survey.landscape, seed)
        grouping = _fit(usable.codes, num_clusters, config, seed)
        extended = extend_complete(usable.codes, grouping)
    return _describe(usable, grouping, extended, evidence)


def _fit(items: Sized, num_clusters: int | None, config: ClusterMethod, seed: int) -> Grouping:
    if num_clusters == 1:
        return Grouping(np.zeros(len(items), np.intp), np.ones(len(items)))
    grouping: Grouping = import_module(f"cgrjax.methods.{config.name}").fit(items, num_clusters, config, seed)
    if grouping.groups.max() < 0:
        raise DataError(f"--method {config.name} found no cluster; give --clusters")
    return grouping.without_empty_groups()


def _describe(usable: Usable, grouping: Grouping, extended: Extended, evidence: list[CountEvidence]) -> Clustering:
    placed, levels, readout, linkage = extended
    numbers = number_by_size(placed.groups)
    return Clustering(
        **vars(usable.assign(placed.groups, placed.confidence, numbers)),
        profiles=profile_clusters(usable.ids, usable.codes, placed, numbers, readout, grouping),
        embedding=usable.spread(placed.embedding, np.nan),
        tree=to_newick(from_linkage(linkage), list(map(str, numbers))),
        levels={k: name_groups(usable.spread(groups, -1), number_by_size(groups)) for k, groups in levels.items()},
        evidence=evidence,
        model=Model("cluster", {"patterns": SPACED_PATTERNS}, readout.to_arrays() | {"numbers": numbers}),
        losses=grouping.losses,
        history=grouping.history and {stage: x[:, np.argsort(numbers)] for stage, x in grouping.history.items()},
    )
