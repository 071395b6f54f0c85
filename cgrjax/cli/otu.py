"""The flags of `otu`."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, MetadataTable, Seeded, parse_with_method, report
from cgrjax.configs.common import Labels
from cgrjax.configs.otu import DEFAULT_OVERLAP, OTU_METHODS, Molecule


@dataclass(frozen=True, kw_only=True)
class Otu(Seeded):
    """Cluster barcodes at identity thresholds. Labels change no cluster, but bring names and the best threshold."""

    inputs: InputPaths
    identity: Annotated[tuple[float, ...], tyro.conf.arg(metavar="T...")]
    """A threshold such as 0.97. Several give nested levels, and the highest fills the column `cluster`."""
    overlap: float = DEFAULT_OVERLAP
    """The share of the longer sequence that an alignment must span to count in full."""
    molecule: Molecule = "auto"
    """What the sequences are."""
    labels: Labels
    metadata: MetadataTable = None


def otu(argv: list[str]) -> None:
    flags, method = parse_with_method("otu", Otu, OTU_METHODS, argv)
    result = cgrjax.otu(
        flags.inputs,
        flags.identity,
        method=method,
        labels=flags.labels,
        overlap=flags.overlap,
        molecule=flags.molecule,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    lines = [
        f"{result}",
        f"{result.comparisons:,} comparisons, {result.share_of_pairs:.2%} of all pairs; {result.alignments:,} aligned",
    ]
    if result.names:
        statuses = Counter(row.status for row in result.names)
        merged, split = (sum(bool(getattr(s, key)) for s in result.species) for key in ("merged_into", "split_over"))
        lines.append(
            f"Newly named sequences: {statuses['newly named']:,}. Likely mislabels: {len(result.mislabels):,}. "
            f"Merged species: {merged:,}. Split species: {split:,}"
        )
    if best := result.advice:
        lines.append(f"--identity {best.identity} fits the labels best, with an F-measure of {best.f_measure:.1%}")
    report(flags, ".\n".join(lines), result.scores)
