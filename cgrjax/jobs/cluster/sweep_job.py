"""`cgrjax sweep`: many seeds and settings of a neural method, trained as one vectorised program."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from cgrjax.configs.cluster import ClusterMethod, Contrastive, choose_cluster_method
from cgrjax.configs.common import CHECKPOINT_SECONDS, DEFAULT_SEED, check_seed
from cgrjax.configs.sweep import Grid, grid_points
from cgrjax.ensemble.devices import require_same_run
from cgrjax.ensemble.vote import renumber_like
from cgrjax.errors import require
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.cluster.extend import extend
from cgrjax.jobs.cluster.job import sample_collection
from cgrjax.jobs.cluster.methods import train_networks
from cgrjax.jobs.cluster.partition import Partition, partition
from cgrjax.jobs.cluster.result import Usable
from cgrjax.jobs.cluster.sweep_report import sweep_page
from cgrjax.jobs.cluster.sweep_result import Outcome, Scorer, Sweep, spread_rows, stable_rows
from cgrjax.jobs.cluster.vectors import holds_vectors
from cgrjax.maths.groups import number_by_size, one_hot
from cgrjax.report.page import write_report
from cgrjax.results import Assignments, Row
from cgrjax.runtime import cache_compilations
from cgrjax.sequences import Sequences


def sweep(
    inputs: Inputs | Sequences,
    num_clusters: int,
    *,
    seeds: int,
    grid: Grid | None = None,
    method: str | ClusterMethod = Contrastive.name,
    labels: LabelSource = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
) -> Sweep:
    """Train an ensemble for every seed at every point of a grid. Each is what `cluster` gives with that seed.

    Args:
        inputs: files, folders, or {id: letters}.
        num_clusters: how many clusters to make.
        seeds: how many seeds, counted up from `seed`.
        grid: {setting: values}, for any of the method's `sweepable` settings.
        method: a neural method's name, its settings from `cgrjax.configs.cluster`, or a `cgrjax.ensemble.Network`.
        labels: a table or {id: label}. They only score the result.
        per_file: treat each file as one genome in several contigs.
        seed: the first seed.
        metadata: a table or {column: {id: value}}. It only colours and tabulates the report.
        out: a folder for the tables.
        force: replace the results that `out` holds.
        checkpoint_every: seconds between checkpoints in `out`, from which the same call resumes.
    """
    config = choose_cluster_method(method)
    grid = dict(grid or {})
    points = grid_points(config, grid, seeds)
    require(num_clusters > 1, f"a sweep needs --clusters of at least 2, not {num_clusters}")
    require(not holds_vectors(inputs), "a sweep trains networks on sequences; give vectors to `cgrjax.cluster`")
    check_seed(seed)
    check_seed(seed + seeds - 1)
    settings: dict[str, Any] = {
        "method": config.describe(),
        "num_clusters": num_clusters,
        "seeds": seeds,
        "grid": grid,
        "per_file": per_file,
        "seed": seed,
    }
    run = Run("sweep", out, force=force, **settings)
    sequences = read_sequences(inputs, per_file=per_file)
    usable = Usable(sequences)
    scorer = Scorer(read_labels(labels, sequences), usable.rows)
    run.read_metadata(metadata, sequences.ids)
    run.has_read(sequences.files, labels)
    checkpoints = Checkpoints(run.out, settings, sequences.codes, every=checkpoint_every)
    require_same_run(checkpoints)
    runs = [(point, seed + offset) for point in points for offset in range(seeds)]
    outcomes = _outcomes(usable, num_clusters, runs, scorer, checkpoints)
    rows: list[Row] = []
    spread: list[Row] = []
    candidates = []
    for number, point in enumerate(points, 1):
        own = list(islice(outcomes, seeds))
        key = {"setting": number} | {name: point.sweep_settings()[name] for name in grid}
        table = stable_rows(own, seed)
        rows += [key | row for row in table]
        spread += [key | row for row in spread_rows(table)]
        candidates.append(_most_typical(usable, own, table, number))
    _, chosen, assignments = max(candidates, key=lambda candidate: candidate[0])
    result = Sweep(rows, spread, chosen, assignments)
    run.lap("sweep")
    if run.out:
        with run.saving(chosen=chosen) as folder:
            result.write(folder)
            write_report(run, folder, sweep_page, result, scorer.labels)
    checkpoints.discard()
    return result


def _outcomes(
    usable: Usable, num_clusters: int, runs: list[tuple[ClusterMethod, int]], scorer: Scorer, checkpoints: Checkpoints
) -> Iterator[Outcome]:
    """One for each (settings, seed)."""
    distinct, places = usable.distinct(num_clusters)
    config, seed = runs[0]
    cache_compilations()
    if isinstance(config, Contrastive):
        from cgrjax.ensemble.trainer import Trial, run_trials  # loads Flax, which `cluster` may not need
        from cgrjax.jobs.cluster import contrastive

        collection = sample_collection(distinct, places, np.full(len(distinct), -1), config.landmarks, num_clusters)
        study = contrastive.study(collection.landmarks_by(config.features, seed))
        for hierarchy in run_trials(study, list(map(Trial._make, runs)), checkpoints):
            yield _tree_outcome(partition(collection, hierarchy, num_clusters), scorer)
    else:
        for groups, _, networks in train_networks(usable.codes, num_clusters, runs, checkpoints):
            assert networks
            yield scorer.outcome(groups, networks.probabilities, networks.losses)


def _tree_outcome(cut: Partition, scorer: Scorer) -> Outcome:
    """An ensemble places the other sequences as `cluster` does. Its members answer for them by a landmark nearby."""
    assert cut.hierarchy.losses is not None
    landmarks = cut.collection.own_landmarks()
    groups = cut.groups[landmarks]
    if landmarks.min() < 0:
        extended = extend(cut, np.ones(len(cut.groups)), max(cut.offered_levels()))
        groups = extended.placed.groups
        landmarks = extended.landmark_of()
    members = np.array([tree.cut(cut.count)[landmarks] for tree in cut.hierarchy.members])
    return scorer.outcome(groups, one_hot(members, cut.count), cut.hierarchy.losses)


def _most_typical(
    usable: Usable, outcomes: list[Outcome], table: list[Row], setting: int
) -> tuple[float, Row, Assignments]:
    """A setting's stability, and its ensemble that agrees most with the others. Their agreement is its confidence."""
    ensembles = [row for row in table if row["kind"] == "ensemble"]
    stabilities = [row["stability"] or 0 for row in ensembles]
    best = int(np.argmax(stabilities))
    groups = outcomes[best].groups[0]
    confidence = np.mean([renumber_like(outcome.groups[0], groups) == groups for outcome in outcomes], axis=0)
    assignments = usable.assign(groups, confidence * (groups >= 0), number_by_size(groups))
    return float(np.mean(stabilities)), {"setting": setting, "seed": ensembles[best]["seed"]}, assignments
