"""Rerun the studies of the CGRclust and DeLUCS papers, with the published accuracy beside ours.

    python experiments/reproduce.py STUDY DATA [--sets NAME[=TEST]...] [--seeds N] [--epochs N]

DATA is what download.py makes. A test that it lacks is marked "not run". --sets runs other sets of the
folder, and NAME=TEST gives one the settings and the published figure of a test.

Figures are accuracies in %, as means over the seeds. The label-matched vote lines the members up with
the true labels, as the papers' codes do. It is only a score: cgrjax never clusters that way.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import papers
from common import load_set, print_table
from papers import CGRCLUST_TESTS, DELUCS_TESTS, Benchmark

import cgrjax
from cgrjax.configs.cluster import CGRclust, DeLUCS, IDeLUCS

HEADER = ("Set", "Setting", "Paper", "Label-free vote", "Range", "Label-matched vote", "Soft", "Hard", "One network")
BASELINES = ("kmeans", "gmm")


def alphas(test: Benchmark) -> list:
    published = {0.7: test.accuracy, 0.8: papers.CGRCLUST_AT_ALPHA_08.get(test.name, "")}
    return [(CGRclust(), "alpha", {alpha / 10: published.get(alpha / 10, "") for alpha in range(11)})]


def augmentations(test: Benchmark) -> list:
    sweeps: dict = {}
    for (kind, weak, strong), accuracy in papers.CGRCLUST_AUGMENTATIONS.items():
        config = CGRclust(augmentation=kind, **{f"weak_{kind}": weak})
        sweeps.setdefault((config, f"strong_{kind}"), {})[strong] = accuracy * (test == CGRCLUST_TESTS[0])
    return [(*key, values) for key, values in sweeps.items()]


def at_defaults(config, published: str = "") -> list:
    return [(config, "learning_rate", {config.learning_rate: published})]


STUDIES = {
    "cgrclust": (CGRCLUST_TESTS, lambda test: at_defaults(CGRclust(), test.accuracy)),
    "cgrclust-alpha": (CGRCLUST_TESTS[:1] + CGRCLUST_TESTS[9:13], alphas),
    "cgrclust-augmentation": (CGRCLUST_TESTS[:1], augmentations),
    "cgrclust-votes": (CGRCLUST_TESTS[:4], lambda test: at_defaults(CGRclust(), test.accuracy)),
    "delucs": (DELUCS_TESTS, lambda test: at_defaults(DeLUCS(mimics=test.mimics), test.accuracy)),
    "delucs-mimics": (DELUCS_TESTS[1:6], lambda test: [at_defaults(DeLUCS(mimics=m))[0] for m in (1, 3, 5, 8)]),
    "delucs-noise": (
        DELUCS_TESTS[:6],
        lambda test: [(DeLUCS(mimics=test.mimics), "noise", {0: "", 0.09: test.accuracy})],
    ),
    "idelucs": (DELUCS_TESTS, lambda test: at_defaults(IDeLUCS())),
}
"""{study: (its tests, a test's sweeps)}. A sweep is (config, the setting to vary, {value: published accuracy})."""


def run_set(flags: argparse.Namespace, name: str, test: Benchmark) -> Iterator[list]:
    sweeps = STUDIES[flags.study][1](test)
    if not any(flags.data.glob(f"{name}.fasta*")):
        yield [name, "", test.accuracy * (flags.study != "idelucs"), "not run", *[""] * (len(HEADER) - 4)]
        return
    sequences, labels = load_set(flags.data, name)
    given = {
        "inputs": sequences,
        "num_clusters": len(set(labels)),
        "labels": dict(zip(sequences.ids, labels, strict=True)),
    }
    for config, setting, published in sweeps:
        config = replace(config, epochs=flags.epochs or config.epochs)
        rows = cgrjax.sweep(**given, seeds=flags.seeds, grid={setting: list(published)}, method=config).rows
        for value, accuracy in published.items():
            own = [row for row in rows if row[setting] == value]
            yield [name, describe(replace(config, **{setting: value})), accuracy, *summarise(own, config)]
    for method in BASELINES if flags.baselines else ():
        found = [100 * cgrjax.cluster(**given, method=method, seed=s).scores["accuracy"] for s in range(flags.seeds)]
        yield [name, method, "", fmean(found), f"{min(found):.1f}-{max(found):.1f}", *[""] * (len(HEADER) - 5)]


def summarise(rows: list[dict], config) -> list:
    def figures(kind: str, column: str) -> list[float]:
        return [100 * row[column] for row in rows if row["kind"] == kind]

    ours, matched = figures("ensemble", "accuracy"), f"label_matched_{getattr(config, 'vote', 'hard')}_vote"
    votes = [fmean(figures("ensemble", column)) for column in (matched, "soft_vote", "hard_vote")]
    return [fmean(ours), f"{min(ours):.1f}-{max(ours):.1f}", *votes, fmean(figures("member", "accuracy"))]


def describe(config) -> str:
    defaults = vars(type(config)())
    return ", ".join(f"{name} {value}" for name, value in vars(config).items() if value != defaults[name]) or "default"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", metavar="NAME[=TEST]")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--epochs", type=int, help="for a quick trial; by default, the paper's")
    parser.add_argument("--baselines", action="store_true", help="also run kmeans and gmm")
    flags = parser.parse_args(argv)
    known = {test.name: test for test in CGRCLUST_TESTS + DELUCS_TESTS}
    words = [word.partition("=") for word in flags.sets or [test.name for test in STUDIES[flags.study][0]]]
    if unknown := {test for _, _, test in words if test} - known.keys():
        parser.error(f"no such test: {', '.join(sorted(unknown))}")
    sets = [(name, known.get(test or name, Benchmark(name, 0, 0, ""))) for name, _, test in words]
    print_table(HEADER, (row for name, test in sets for row in run_set(flags, name, test)))


if __name__ == "__main__":
    cgrjax.use_cores()
    main()
