from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import parse_with_method, report
from cgrjax.cli.train import Train
from cgrjax.configs.classify import CLASSIFY_METHODS, DEFAULT_FOLDS


@dataclass(frozen=True, kw_only=True)
class Crossval(Train):
    """Cross-validate a classifier. With specgmm or mldsp, also compare the six classifiers of SpecGMM's paper."""

    folds: int = DEFAULT_FOLDS
    """How many folds to make."""
    identity: float | None = None
    """Also score in folds that keep together all sequences at this identity or more, such as 0.9."""


def run(argv: list[str]) -> None:
    flags, method = parse_with_method("crossval", Crossval, CLASSIFY_METHODS, argv)
    result = cgrjax.crossval(
        flags.inputs,
        flags.labels,
        method=method,
        folds=flags.folds,
        identity=flags.identity,
        lineage=flags.lineage,
        per_file=flags.per_file,
        seed=flags.seed,
        out=flags.out,
        force=flags.force,
    )
    lines = [
        f"  {row['classifier']:22} {row['folds']:10} accuracy {row['accuracy']:6.1%} +- {row['accuracy_sd']:.1%}"
        f"   F1 {row['f1']:6.1%}\n"
        for row in result.tables["metrics"]
    ]
    report(flags, f"{''.join(lines)}{flags.folds} folds of {len(result.ids):,} sequences", result.scores)
