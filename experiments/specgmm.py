"""Reproduce SpecGMM's paper (doi:10.1093/bioadv/vbae171) on the sets at hand.

python experiments/specgmm.py DATA {table,maps,sweep,heatmaps,ranks} [--out FOLDER]
"""

import argparse
from collections import Counter
from itertools import compress
from pathlib import Path
from typing import get_args

import numpy as np
from common import load_set, print_table
from PIL import Image, ImageDraw

import cgrjax
from cgrjax.configs.classify import MlDsp, Regions, SpecGmm
from cgrjax.configs.features import MapName
from cgrjax.features.spectra import fit_background
from cgrjax.io.tables import read_table
from cgrjax.jobs.classify.fourier import fit_features
from cgrjax.jobs.classify.result import score_folds
from cgrjax.jobs.classify.validation import compare_classifiers, draw_folds, guess_in_folds
from cgrjax.runtime import cache_compilations
from cgrjax.sequences import Sequences

PUBLISHED = {  # Table 1: ML-DSP with the linear discriminant and the linear SVM, then SpecGMM with the same
    "primates": (95.95, 98.63, 97.3, 100),
    "protists": (91.13, 74.35, 96.85, 97.5),
    "fungi": (78.15, 73.2, 93.78, 95.13),
    "insects": (82.5, 85.3, 93.78, 99),
    "mammals": (78.93, 90.38, 96.6, 99.38),
    "cyprinid_genera": (89.33, 80.8, 95.35, 96.5),
}
SMALL_SETS = ("primates", "protists", "cyprinid_genera")
STUDIES = [  # (the column of the labels, the column of their parent, the parent)
    ("phylum", None, "all"),
    ("class", "phylum", "Firmicutes"),
    ("order", "class", "Bacilli"),
    ("family", "order", "Bacillales"),
    ("label", "family", "Bacillaceae"),
]
SMALLEST_CLASS = 5


def accuracies(codes, labels, config, names=("linear-svm",)):
    """Four-fold accuracy in per cent of the paper's plain classifiers, which never abstain."""
    classes = np.unique(labels, return_inverse=True)[1]
    folds, answers = draw_folds(codes, classes, 4, 0), np.empty((len(names), len(codes)), int)
    for known in (folds != fold for fold in range(4)):
        train, test = list(compress(codes, known)), list(compress(codes, ~known))
        features = fit_features(train, config, 0)
        answers[:, ~known] = compare_classifiers(features, train, classes[known], test, config, 0, names)
    return [100 * score_folds(classes, said, folds)["accuracy"] for said in answers]


def signature_accuracy(codes, labels):
    classes = np.unique(labels, return_inverse=True)[1]
    folds = draw_folds(codes, classes, 4, 0)
    return 100 * score_folds(classes, guess_in_folds(codes, classes, folds, 0), folds)["accuracy"]


def table(args):
    def row(name):
        sequences, labels = load_set(args.data, name)
        names = ("discriminant", "linear-svm")
        found = [a for config in (MlDsp(), SpecGmm()) for a in accuracies(sequences.codes, labels, config, names)]
        cells = (f"{ours:.1f} ({theirs:.1f})" for ours, theirs in zip(found, PUBLISHED[name], strict=True))
        return name, *cells, signature_accuracy(sequences.codes, labels)

    print_table(("Set", "ML-DSP, LD", "ML-DSP, SVM", "SpecGMM, LD", "SpecGMM, SVM", "signature"), map(row, PUBLISHED))


def maps(args):
    sets = [load_set(args.data, name) for name in SMALL_SETS]

    def row(mapping):
        found = [accuracies(sequences.codes, labels, SpecGmm(mapping=mapping))[0] for sequences, labels in sets]
        return mapping, *found, float(np.mean(found))

    print_table(("Map", *SMALL_SETS, "mean"), map(row, get_args(MapName)))


def sweep(args):
    (sequences, labels), components = load_set(args.data, "protists"), (2, 5, 10)

    def row(window, shift):
        configs = (SpecGmm(window=window, shift=shift, components=count) for count in components)
        return f"{window} / {shift}", *(accuracies(sequences.codes, labels, config)[0] for config in configs)

    sizes = ((63, 9), (153, 45), (351, 99), (999, 297))
    print_table(("Window / shift", *(f"{count} components" for count in components)), (row(*size) for size in sizes))


def heatmaps(args):
    """For each set, a row for each component: its weight, and its mean spectrum from frequency 0 to π."""
    args.out.mkdir(parents=True, exist_ok=True)
    for name in PUBLISHED:
        weights, means, _ = fit_background(load_set(args.data, name)[0].codes, SpecGmm(), 0)
        order, picture = np.argsort(-weights), Image.new("L", (880, 24 * len(weights)), 255)
        for left, values, width in ((40, weights[order, None], 48), (112, np.log(means[order]), 768)):
            shades = np.round(255 * (values.max() - values) / (values.max() - min(values.min(), values.mean() / 2)))
            cells = Image.fromarray(shades.astype(np.uint8))
            picture.paste(cells.resize((width, picture.height), Image.Resampling.NEAREST), (left, 0))
        for row, weight in enumerate(weights[order]):
            ImageDraw.Draw(picture).text((6, 24 * row + 6), f"{weight:.2f}", fill=0)
        picture.save(args.out / f"{name}.png")
        print(f"{name}: the mean spectrum peaks at a period of {512 / (1 + (weights @ means)[1:].argmax()):.2f} bases")


def ranks(args):
    everything, _ = load_set(args.data, "rrna16s")
    lineages, names = read_table(args.data / "rrna16s.tsv", everything.ids), [f"V{i}" for i in range(2, 8)]

    def row(column, parent_column, parent):
        labels, parents = lineages.column(column), lineages.column(parent_column) if parent_column else {}
        labels = {name: label for name, label in labels.items() if parents.get(name, "all").startswith(parent)}
        sizes = Counter(labels.values())
        kept = [sizes[labels.get(name)] >= SMALLEST_CLASS for name in everything.ids]
        own = Sequences(ids=list(compress(everything.ids, kept)), codes=list(compress(everything.codes, kept)))
        truth = [labels[name] for name in own.ids]
        found = [accuracies(own.codes, truth, c)[0] for c in (MlDsp(), SpecGmm(), SpecGmm(window=63, shift=9))]
        ranking = cgrjax.regions(own, labels, Regions(posteriors=True, pictures=0)).tables["ranking"]
        scores = {r["region"]: f"{100 * r['accuracy']:.0f} / {100 * r['posterior_accuracy']:.0f}" for r in ranking}
        title = f"{column.replace('label', 'genus')} in {parent} ({len(own):,}, {len(set(truth))})"
        return title, *found, signature_accuracy(own.codes, truth), *(scores.get(name, "") for name in names)

    header = ("Rank (n, classes)", "ML-DSP", "SpecGMM 351/99", "SpecGMM 63/9", "signature", *names)
    print_table(header, (row(*study) for study in reversed(STUDIES)))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (table, maps, sweep, heatmaps, ranks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--out", type=Path, default=Path("cgrjax-out"), help="the folder for the heat maps")
    arguments = parser.parse_args()
    cgrjax.use_cores()
    cache_compilations()
    jobs[arguments.job](arguments)
