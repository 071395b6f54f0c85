"""`cgrjax sweep`: many seeds and settings of a neural method, trained as one vectorised program."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np

from cgrjax.api.cluster import survey_landmarks
from cgrjax.api.hosts import resumable
from cgrjax.api.usable import Usable
from cgrjax.arrays import Ints
from cgrjax.configs.cluster import CLUSTER_METHODS, ClusterMethod, Contrastive, OnLandmarks
from cgrjax.configs.common import CHECKPOINT_SECONDS, DEFAULT_SEED, check_seed, choose_method
from cgrjax.configs.sweep import Grid, grid_points
from cgrjax.ensemble.study import Trial, run_trials
from cgrjax.ensemble.vote import renumber_like
from cgrjax.errors import require
from cgrjax.io.files import PathLike
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.io.text import write_assignments, write_tables
from cgrjax.landmarks.survey import Survey
from cgrjax.maths.groups import by_first_appearance
from cgrjax.report.page import write_report
from cgrjax.report.sweep import sweep_page
from cgrjax.results import Assignments, Grouping, Row, number_by_size
from cgrjax.results.sweep import Sweep
from cgrjax.runtime import cache_compilations
from cgrjax.scoring.sweeps import Outcome, Scorer, spread_rows, stable_rows
from cgrjax.sequences import Sequences

Extension = Callable[[Grouping], tuple[Ints, Ints]]
"""From a method's answer to the groups of all n sequences, and the row of that answer that speaks for each."""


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
        method: a neural method's name, or its settings from `cgrjax.configs.cluster`.
        labels: a table or {id: label}. They only score the result.
        per_file: treat each file as one genome in several contigs.
        seed: the first seed.
        out: a folder for the tables.
        force: replace the results that `out` holds.
        checkpoint_every: seconds between checkpoints in `out`, from which the same call resumes.
    """
    config, grid = choose_method(method, CLUSTER_METHODS), dict(grid or {})
    points = grid_points(config, grid, seeds)
    require(num_clusters > 1, f"a sweep needs --clusters of at least 2, not {num_clusters}")
    check_seed(seed)
    check_seed(seed + seeds - 1)
    settings = {"num_clusters": num_clusters, "seeds": seeds, "grid": grid, "per_file": per_file, "seed": seed}
    run = Run("sweep", out, force=force, method=config, **settings)
    usable = Usable(read_sequences(inputs, per_file=per_file))
    scorer = Scorer(read_labels(labels, usable.sequences), usable.rows)
    run.has_read(usable.sequences.files, labels)
    with resumable(run, usable.sequences.codes, every=checkpoint_every):
        trials = [Trial(point, seed + offset) for point in points for offset in range(seeds)]
        outcomes, rows, spread, candidates = _outcomes(usable, num_clusters, trials, scorer), [], [], []
        for number, point in enumerate(points, 1):
            own = list(islice(outcomes, seeds))
            key = {"setting": number} | {name: getattr(point, name) for name in grid}
            table = stable_rows(own, seed)
            rows += [key | row for row in table]
            spread += [key | row for row in spread_rows(table)]
            candidates.append(_most_typical(usable, own, table, number))
        _, chosen, assignments = max(candidates, key=lambda candidate: candidate[0])
        result = Sweep(rows, spread, chosen, assignments)
        run.lap("sweep")
        if run.out:
            with run.saving(chosen=chosen) as folder:
                write_assignments(folder, assignments)
                write_report(run, folder, sweep_page, result, scorer.labels)
                write_tables(folder, {"sweep": rows, "spread": spread})
    return result


def _outcomes(usable: Usable, num_clusters: int, trials: list[Trial], scorer: Scorer) -> Iterator[Outcome]:
    (distinct, places), (config, seed) = usable.distinct(num_clusters), trials[0]
    cache_compilations()
    items: Any = usable.codes
    extend = None
    if isinstance(config, OnLandmarks):
        survey = survey_landmarks(distinct, places, config.landmarks, num_clusters)
        items, extend = survey.landscape_of(config.features, seed), _beyond_landmarks(survey)
    study = import_module(f"cgrjax.methods.{config.name}").study(items, num_clusters, config)
    for grouping in run_trials(study, trials):
        assert grouping.member_probabilities is not None and grouping.losses is not None
        groups, speakers = extend(grouping) if extend else (grouping.groups, np.arange(len(places)))
        yield scorer.outcome(groups, grouping.member_probabilities[:, speakers], grouping.losses)


def _beyond_landmarks(survey: Survey) -> Extension:
    """An ensemble places the other sequences as `cluster` does. Its members answer for them by a landmark nearby."""
    own_rows = np.full(len(survey.distinct), -1)
    own_rows[survey.landmarks] = np.arange(len(survey.landmarks))
    speakers = own_rows[survey.places]

    @cache  # many seeds agree
    def extend(groups: tuple[int, ...]) -> tuple[Ints, Ints]:
        if speakers.min() >= 0:
            return np.array(groups)[speakers], speakers
        placed = survey.extend(Grouping(np.array(groups), np.ones(len(groups))), [], 0).placed
        of_piece = np.zeros(placed.pieces.max() + 1, np.intp)
        of_piece[placed.pieces[speakers >= 0]] = speakers[speakers >= 0]
        return placed.groups, np.where(speakers >= 0, speakers, of_piece[placed.pieces])

    return lambda grouping: extend(tuple(by_first_appearance(grouping.groups).tolist()))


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
