"""The flags of `otu`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, MetadataTable, PerFile, Seeded, parse_with_method, report
from cgrjax.configs.common import Labels
from cgrjax.configs.otu import DEFAULT_OVERLAP, OTU_METHODS, Molecule, default_method


@dataclass(frozen=True, kw_only=True)
class Otu(Seeded):
    """Cluster barcodes, reads or genomes at identity thresholds. Labels bring names and advice, and change nothing."""

    inputs: InputPaths
    identity: Annotated[tuple[float, ...], tyro.conf.arg(metavar="T...")]
    """A threshold such as 0.97. Several give nested levels, and the highest fills the column `cluster`."""
    samples: bool = False
    """The input is reads. Each file is a sample, unless headers have `;sample=NAME`. Writes an OTU table."""
    min_size: int | None = None
    """Set aside clusters with fewer reads: by default 2 with --samples, and otherwise 1."""
    keep_chimeras: bool = False
    """With --samples, do not look for chimeras."""
    taxonomy: Annotated[Path | None, tyro.conf.arg(metavar="MODEL")] = None
    """A folder from `cgrjax train`, whose classifier names the clusters."""
    per_file: PerFile = False
    coverage: float | None = None
    """Link by plain identity if this share of the shorter sequence aligns. For genomes, the default is 0.5."""
    overlap: float = DEFAULT_OVERLAP
    """The share of the longer barcode that an alignment must span to count in full."""
    molecule: Molecule = "auto"
    """What the sequences are."""
    labels: Labels
    metadata: MetadataTable = None


def otu(argv: list[str]) -> None:
    default = default_method("--samples" in argv)
    flags, method = parse_with_method("otu", Otu, {default.name: default} | OTU_METHODS, argv)
    result = cgrjax.otu(
        flags.inputs,
        flags.identity,
        method=method,
        samples=flags.samples,
        min_size=flags.min_size,
        keep_chimeras=flags.keep_chimeras,
        taxonomy=flags.taxonomy,
        labels=flags.labels,
        per_file=flags.per_file,
        coverage=flags.coverage,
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
    if result.study:
        from cgrjax.results import count

        _, *columns, _ = zip(*result.study.samples, strict=True)
        reads, kept, chimeric, rare, unusable = map(sum, columns)
        lines.append(
            f"The table holds {kept:,} of {reads:,} reads, from {count(len(result.study.samples), 'sample')}. "
            f"Set aside: {chimeric:,} chimeric, {rare:,} rare, {unusable:,} unusable"
        )
    if result.names:
        statuses = Counter(row.status for row in result.names)
        merged, split = (sum(bool(getattr(s, key)) for s in result.species) for key in ("merged_into", "split_over"))
        lines.append(
            f"Newly named sequences: {statuses['newly named']:,}. Likely mislabels: {len(result.mislabels):,}. "
            f"Merged species: {merged:,}. Split species: {split:,}"
        )
    if best := result.advice:
        lines.append(f"--identity {best.identity} fits the labels best, with an F-measure of {best.f_measure:.1%}")
    if result.suggested_identity:
        lines.append(f"The gap in the distances suggests --identity {result.suggested_identity}")
    report(flags, ".\n".join(lines), result.scores)
