"""`cgrjax compare`: the identity and the coverage of each pair of related sequences."""

from typing import get_args

import numpy as np

from cgrjax.align.pairs import Pairs, compare_pairs
from cgrjax.align.search import search
from cgrjax.arrays import Ints
from cgrjax.configs.compare import DEFAULT_HITS, DEFAULT_MIN_COVERAGE, Listing
from cgrjax.errors import DataError, require
from cgrjax.io.files import PathLike
from cgrjax.io.metadata import MetadataSource
from cgrjax.io.records import Inputs
from cgrjax.io.run import Run
from cgrjax.io.sequences import read_sequences
from cgrjax.jobs.compare.report import compare_page
from cgrjax.jobs.compare.result import Comparison
from cgrjax.maths.groups import rank_in_group
from cgrjax.report.page import write_report
from cgrjax.runtime import log
from cgrjax.sequences import Sequences, clean_lengths, merge_repeats, why_unusable

MAX_PAIRS, MAX_BASES = 2_000_000, 5e10
"""Unless all pairs are asked for, they are listed only up to so many, with so many bases in their shorter sequences."""


def compare(
    inputs: Inputs | Sequences,
    against: Inputs | Sequences | None = None,
    *,
    per_file: bool = False,
    hits: int = DEFAULT_HITS,
    pairs: Listing = "auto",
    min_identity: float = 0.0,
    min_coverage: float = DEFAULT_MIN_COVERAGE,
    metadata: MetadataSource = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Comparison:
    """Align DNA sequences of any length with each other, or with references.

    Args:
        inputs: files, folders, or {id: letters}.
        against: the references, in the same forms. Without them, the inputs are compared with each other.
        per_file: each file, of the inputs and of the references, is one genome, and its records are contigs.
        hits: how many of each query's best hits to list.
        pairs: list "all" pairs that align, or only the "best" hits; "auto" lists all unless that takes very long.
        min_identity: leave out the pairs with a lower identity.
        min_coverage: leave out the pairs in which neither sequence has this share of its bases aligned.
        metadata: a table whose columns colour the report. It changes no result.
        out: a folder for the tables and the report.
        force: replace the results that `out` holds.
    """
    require(hits >= 1, f"--hits must be at least 1, not {hits}")
    require(pairs in get_args(Listing), f"--pairs must be one of {', '.join(get_args(Listing))}, not {pairs!r}")
    for flag, share in (("--min-identity", min_identity), ("--min-coverage", min_coverage)):
        require(0 <= share <= 1, f"{flag} is a share from 0 to 1, such as 0.95, not {share}")
    least = {"min_identity": min_identity, "min_coverage": min_coverage}
    within = against is None
    run = Run("compare", out, force=force, per_file=per_file, within=within, hits=hits, pairs=pairs, **least)
    queries = read_sequences(inputs, per_file=per_file)
    targets = queries if against is None else read_sequences(against, per_file=per_file)
    if within and len(queries) < 2:
        raise DataError("there is only one sequence; give another, or references with --against")
    run.read_metadata(metadata, queries.ids)
    run.has_read([*queries.files, *targets.files])

    query_lengths = clean_lengths(queries.codes)
    target_lengths = query_lengths if within else clean_lengths(targets.codes)
    complete = pairs == "all" or (pairs == "auto" and _is_small(query_lengths, target_lengths, within))
    if pairs == "auto" and not complete:
        log.info(f"Listing only the best {hits} hits of each sequence, as there are so many; --pairs all lists all.")
    found = _find_hits(queries, None if within else targets, None if complete else hits, least)
    best = found.ranked(hits)
    lacking = np.flatnonzero(np.bincount(best.queries, minlength=len(queries)) == 0).tolist()
    result = Comparison(
        query_ids=queries.ids,
        target_ids=targets.ids,
        query_lengths=query_lengths,
        target_lengths=target_lengths,
        within=within,
        complete=complete,
        pairs=_each_once(found, len(queries)) if within else found,
        best=best,
        notes={row: why_unusable(queries.codes[row]) or "no hit" for row in lacking},
    )
    run.lap("align")
    if run.out:
        with run.saving(pairs=len(result.pairs.queries), complete=complete) as folder:
            result.write(folder)
            write_report(run, folder, compare_page, result)
    return result


def _is_small(query_lengths: Ints, target_lengths: Ints, within: bool) -> bool:
    share = 0.5 if within else 1
    bases = min(query_lengths.sum() * len(target_lengths), target_lengths.sum() * len(query_lengths))
    return bool(share * len(query_lengths) * len(target_lengths) <= MAX_PAIRS and share * bases <= MAX_BASES)


def _find_hits(queries: Sequences, targets: Sequences | None, keep: int | None, least: dict[str, float]) -> Pairs:
    """Copies are aligned once, and neither the order of the input nor its strands leave a trace."""
    distinct, query_places = merge_repeats(queries.codes)
    references, target_places = merge_repeats(targets.codes) if targets else (None, query_places)
    found = search(distinct, references, keep=keep, **least)  # type: ignore[arg-type]
    if targets is None:
        copied = np.flatnonzero(np.bincount(query_places) > 1)
        found = Pairs.join([found, compare_pairs(distinct, distinct, copied, copied)])
    most = keep and keep + 1  # one of them may be the query itself
    found = _with_copies(found, target_places, most).ranked(most)
    found = _with_copies(found.swapped(), query_places, None).swapped()
    return (found.take(found.queries != found.targets) if targets is None else found).ranked(keep)


def _with_copies(pairs: Pairs, places: Ints, most: int | None) -> Pairs:
    """In place of each distinct target, its first `most` records. `places` [records] names the target of each."""
    records, copies = np.argsort(places, kind="stable"), np.bincount(places)
    rows = np.repeat(np.arange(len(pairs.targets)), np.minimum(copies, most or len(places))[pairs.targets])
    firsts = np.cumsum(copies) - copies
    return pairs.take(rows)._replace(targets=records[firsts[pairs.targets[rows]] + rank_in_group(rows)])


def _each_once(pairs: Pairs, size: int) -> Pairs:
    """With the earlier sequence as the query."""
    backwards = pairs.queries > pairs.targets
    pairs = Pairs.join([pairs.take(~backwards), pairs.take(backwards).swapped()])
    return pairs.take(np.unique(pairs.queries * size + pairs.targets, return_index=True)[1]).ranked()
