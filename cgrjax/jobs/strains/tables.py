"""The tables that describe strains, for a reader and for plots."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.jobs.strains.alignment import LETTERS, compare_pairs, pack, well_covered
from cgrjax.jobs.strains.alleles import Fit, Sample
from cgrjax.jobs.strains.embedding import classical_scaling, entropy
from cgrjax.jobs.strains.reference import Aligned
from cgrjax.jobs.strains.result import Mutation
from cgrjax.maths.groups import take_turns
from cgrjax.results import Table

ALL_LEAVES, SOME_LEAVES = 1000, 300
MAX_SITES = 200
MAX_CURVE = 30
AXES = 3


def choose_leaves(groups: Ints, count: int | None) -> Ints:
    """Rows for the tree, sorted by strain and drawn evenly from the strains."""
    order = np.argsort(groups, kind="stable")
    count = count or (ALL_LEAVES if len(groups) <= ALL_LEAVES else SOME_LEAVES)
    return order[np.sort(take_turns(groups[order], count))]


def row_distances(sample: Sample, rows: Ints) -> Floats:
    """[rows, rows]: differences where both have a base, scaled up to all the well covered columns that vary."""
    varies = (sample.alignment.count(rows)[:4] > 0).sum(axis=0) > 1
    columns = np.flatnonzero(varies & well_covered(sample.counts))
    differing, compared = compare_pairs(pack(sample.alignment.codes(rows, columns)))
    shares = differing / np.maximum(compared, 1)
    return np.where(compared, shares, shares.max() * (1 - np.eye(len(rows)))) * len(columns)


def square_table(corner: str, names: Sequence[str], values: Floats) -> Table:
    return Table((corner, *names), [(name, *row) for name, row in zip(names, values.tolist(), strict=True)])


def summary_table(sizes: list[int], mutations: list[Mutation], reference: str) -> Table:
    by_strain: list[list[Mutation]] = [[] for _ in sizes]
    for found in mutations:
        by_strain[found.cluster - 1].append(found)
    strains_with = Counter(name for own in by_strain for name in _amino_acids(own))
    rows = []
    for group, own in enumerate(by_strain):
        defining = [found for found in own if found.defining]
        others = [found for found in own if not found.defining]
        # Another strain may reach the same amino acid by another change of the codon.
        defining_effects = [name for name in _amino_acids(defining) if strains_with[name] == 1]
        other_effects = [name for name in _amino_acids(own) if name not in defining_effects]
        lists = [found.mutation for found in defining], [found.mutation for found in others]
        rows.append((group + 1, sizes[group], *map(",".join, (*lists, defining_effects, other_effects)), reference))
    kinds = "defining_mutations", "other_mutations", "defining_amino_acids", "other_amino_acids"
    return Table(("cluster", "size", *kinds, "reference"), rows)


def _amino_acids(mutations: list[Mutation]) -> dict[str, None]:
    """Each once, in order."""
    return dict.fromkeys(name for found in mutations for name in found.amino_acid.split(",") if name)


def insertions_table(aligned: Aligned) -> Table:
    """What the aligned rows leave out: the bases that follow a column."""
    ids = aligned.alignment.ids
    rows = [(ids[row], column + 1, bases) for row, found in aligned.insertions.items() for column, bases in found]
    return Table(("sequence_id", "after_column", "bases"), rows)


def columns_table(sample: Sample, fit: Fit, positions: Ints) -> Table:
    """The columns that vary."""
    entropies = entropy(sample.counts)
    columns = np.flatnonzero(entropies)
    missing = sample.counts[4:, columns].sum(axis=0) / len(sample.rows)
    fields = columns + 1, positions[columns], missing.round(4), entropies[columns].round(5)
    rows = zip(*(field.tolist() for field in (*fields, np.isin(columns, fit.columns))), strict=True)
    return Table(("column", "position", "missing", "entropy", "used"), list(rows))


def elbow_table(fit: Fit) -> Table:
    found = int(fit.groups.max()) + 1
    costs = fit.curve[: max(MAX_CURVE, 2 * found)].round(4).tolist()
    return Table(("clusters", "cost", "chosen"), [(k, cost, k == found) for k, cost in enumerate(costs, 1)])


def embedding_table(sample: Sample, fit: Fit, leaves: Ints, distances: Floats) -> Table:
    """The method's own embedding in input order, or else one of the tree's rows from their distances."""
    if fit.embedding is None:
        chosen = leaves
        points = classical_scaling(distances, AXES, np.ones(len(leaves), np.intp))
    else:
        chosen = np.argsort(sample.rows)
        points = fit.embedding[chosen]
    axes = [f"axis{axis + 1}" for axis in range(points.shape[1])]
    return _by_row(sample, fit, chosen, axes, points.round(6).tolist())


def sites_table(sample: Sample, fit: Fit, leaves: Ints) -> Table:
    """The trimmed alignment: the tree's rows, in the used columns that vary most."""
    columns = np.sort(fit.columns[np.argsort(-entropy(sample.counts[:, fit.columns]), kind="stable")[:MAX_SITES]])
    letters = np.array(list(LETTERS))[sample.alignment.codes(sample.rows[leaves], columns)]
    return _by_row(sample, fit, leaves, (columns + 1).tolist(), letters.tolist())


def _by_row(sample: Sample, fit: Fit, chosen: Ints, header: list[Any], cells: list[list[Any]]) -> Table:
    rows = zip(sample.rows[chosen].tolist(), fit.groups[chosen].tolist(), cells, strict=True)
    return Table(("sequence_id", "cluster", *header), [(sample.alignment.ids[r], g + 1, *rest) for r, g, rest in rows])
