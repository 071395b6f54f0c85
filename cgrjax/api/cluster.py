"""`cgrjax cluster`: group unlabelled sequences."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from cgrjax.api.hosts import resumable
from cgrjax.configs.cluster import CLUSTER_METHODS, ClusterMethod, Contrastive
from cgrjax.configs.common import CHECKPOINT_SECONDS, DEFAULT_SEED, check_seed, choose_method
from cgrjax.errors import DataError, require
from cgrjax.io.labels import LabelSource, read_labels
from cgrjax.io.records import Inputs, PathLike
from cgrjax.io.run import Run, write_assignments
from cgrjax.io.sequences import read_sequences
from cgrjax.maths.metrics import score_clusters
from cgrjax.results import Assignments, Grouping, name_groups, number_by_size
from cgrjax.runtime import cache_compilations
from cgrjax.sequences import Sequences, merge_repeats, why_unusable


def cluster(
    inputs: Inputs | Sequences,
    num_clusters: int,
    *,
    method: str | ClusterMethod = Contrastive.name,
    labels: LabelSource = None,
    per_file: bool = False,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    force: bool = False,
    checkpoint_every: float = CHECKPOINT_SECONDS,
) -> Assignments:
    """Group sequences into `num_clusters` clusters.

    Args:
        inputs: files, folders, or {id: letters}.
        num_clusters: how many clusters to make.
        method: a method's name, or its settings from `cgrjax.configs.cluster`.
        labels: a table or {id: label}. They only score the result.
        per_file: treat each file as one genome in several contigs.
        seed: the same seed gives the same result.
        out: a folder for `assignments.tsv` and `run.json`.
        force: replace the results that `out` holds.
        checkpoint_every: seconds between checkpoints in `out`, from which the same call resumes.
    """
    config = choose_method(method, CLUSTER_METHODS)
    require(num_clusters > 0, f"--clusters must be at least 1, not {num_clusters}")
    check_seed(seed)
    run = Run("cluster", out, force=force, method=config, num_clusters=num_clusters, per_file=per_file, seed=seed)
    sequences = read_sequences(inputs, per_file=per_file)
    truth = read_labels(labels, sequences)
    run.lap("read")
    with resumable(run, sequences.codes, every=checkpoint_every):
        result = _assign(sequences, num_clusters, config, seed)
        run.lap("cluster")
        if truth:
            result = replace(result, scores=score_clusters(truth, result.answers))
            run.lap("score")
        if run.out:
            with run.saving(sequences.files, scores=result.scores) as folder:
                write_assignments(folder, result)
    return result


def _assign(sequences: Sequences, num_clusters: int, config: ClusterMethod, seed: int) -> Assignments:
    notes = [why_unusable(codes) for codes in sequences.codes]
    usable = [row for row, note in enumerate(notes) if not note]
    codes = [sequences.codes[row] for row in usable]
    distinct, places = merge_repeats(codes)
    if num_clusters > len(distinct):
        raise DataError(f"cannot make {num_clusters} clusters from {len(distinct)} distinct usable sequences")
    if config.merges_repeats:
        codes = distinct
    else:
        places = np.arange(len(codes))
    cache_compilations()
    grouping: Grouping = import_module(f"cgrjax.methods.{config.name}").fit(codes, num_clusters, config, seed)
    groups, confidence = np.full(len(sequences), -1), np.zeros(len(sequences))
    groups[usable], confidence[usable] = grouping.groups[places], grouping.confidence[places]
    return Assignments(sequences.ids, name_groups(groups, number_by_size(groups)), confidence, notes)
