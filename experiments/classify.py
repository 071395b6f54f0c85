"""Accuracy, calibration, speed and memory of the classifiers, beside their peers. Needs vsearch for three jobs.

python experiments/classify.py DATA JOB [--method NAME]
"""

import argparse
import operator
import re
import tempfile
import time
import warnings
from itertools import compress
from pathlib import Path

import numpy as np
from common import CGRJAX, load_set, measure, print_table

import cgrjax
from cgrjax.configs.classify import Signature
from cgrjax.configs.common import Labels
from cgrjax.configs.features import Supervectors
from cgrjax.io.labels import read_lineages
from cgrjax.io.text import write_fasta
from cgrjax.jobs.classify.result import calibration_error
from cgrjax.jobs.classify.validation import draw_folds
from cgrjax.maths.groups import rank_in_group
from cgrjax.runtime import cache_compilations, count_cores
from cgrjax.sequences import decode

GENOME_SETS = ("protists", "fungi", "insects", "mammals", "primates", "cyprinid_genera")
REPEATS = 3
MOST_TURNS = 8
V4 = re.compile("GTG[CT]CAGC[AC]GCCGCGGTAA(.{230,280}?)ATTAGA[AT]ACCC[CGT].GTAGTCC")
"""What lies between the primers 515F and 806R."""
SPECIES_SIZE = 4
SINTAX = ["vsearch", "--sintax", "queries.fasta", "--db", "references.fasta", "--tabbedout", "sintax.tsv"]
SINTAX += ["--randseed", 1, "--threads", count_cores()]


def accuracy(args):
    """`crossval` on each set; an abstention counts as wrong. The calibration error is that of the answers given."""
    answered = []

    def row(name):
        sequences, labels = load_set(args.data, name)
        truth = dict(zip(sequences.ids, labels, strict=True))
        result = cgrjax.crossval(sequences, truth, method=args.method, identity=args.identity)
        pairs = zip(result.confidence, result.answers, labels, strict=True)
        answered.extend((confidence, answer == label) for confidence, answer, label in pairs if answer != "unassigned")
        return name, *(100 * score for score in result.scores.values())

    header = ("Set", "Accuracy", "Unassigned", "Calibration error", *["Folds apart"] * bool(args.identity))
    print_table(header, map(row, args.sets))
    print(f"Pooled calibration error: {calibration_error(*map(np.array, zip(*answered, strict=True))):.4f}")


def name_queries(args, sequences, labels, known):
    """Train on the sequences that are `known` [n], and give the answers and the confidence for the others."""
    letters = list(zip(sequences.ids, map(decode, sequences.codes), strict=True))
    truth = dict(compress(zip(sequences.ids, labels, strict=True), known))
    cgrjax.train(dict(compress(letters, known)), truth, method=args.method, out=args.folder, force=True)
    rng, queries = np.random.default_rng(0), {}
    for name, own in compress(letters, ~known):
        length = round(args.part * len(own))
        queries[name] = own[rng.integers(len(own) - length + 1) :][:length]
    result = cgrjax.predict(args.folder, queries)
    return np.array(result.answers), result.confidence


def absent(args):
    """Leave out each class in turn; of more than eight classes, an eighth at a time. Every name is then wrong."""
    pooled = []

    def row(name, answers, confidence):
        shares = (confidence >= 0.7, confidence >= 0.9, answers == "unassigned")
        return name, len(answers), *(100 * share.mean() for share in shares)

    def rows():
        for name in args.sets:
            sequences, labels = load_set(args.data, name)
            turns = np.unique(labels, return_inverse=True)[1] % MOST_TURNS
            if turns.max() >= 2:
                found = [name_queries(args, sequences, labels, turns != turn) for turn in np.unique(turns)]
                pooled.extend(found)
                yield row(name, *map(np.concatenate, zip(*found, strict=True)))
        yield row("pooled", *map(np.concatenate, zip(*pooled, strict=True)))

    print_table(("Set", "Queries", "Named at 0.7 or more", "At 0.9 or more", "Unassigned"), rows())


def single(args):
    """Train on the first member of each class, and name the others."""

    def row(name):
        sequences, labels = load_set(args.data, name)
        known = rank_in_group(np.unique(labels, return_inverse=True)[1]) == 0
        answers, confidence = name_queries(args, sequences, labels, known)
        right = answers == np.array(labels)[~known]
        return name, 100 * right.mean(), 100 * confidence.mean(), 100 * (~right & (confidence >= 0.7)).mean()

    print_table(("Set", "Accuracy", "Mean confidence", "Wrong at 0.7 or more"), map(row, args.sets))


def rrna_folds(data):
    """For each fold: {header: letters} of the references, as SINTAX wants them; the queries; and their genera."""
    sequences, labels = load_set(data, "rrna16s")
    classes = np.unique(labels, return_inverse=True)[1]
    for known in draw_folds(sequences.codes, classes, 4, 0) != np.arange(4)[:, None]:
        pairs = compress(zip(classes, sequences.codes, strict=True), known)
        references = {f"r{i};tax=g:G{genus}; G{genus}": decode(codes) for i, (genus, codes) in enumerate(pairs)}
        yield references, list(compress(sequences.codes, ~known)), [f"G{genus}" for genus in classes[~known]]


def prepare(folder, references, queries):
    """Write both files, train on the references, and return the two commands that name the queries."""
    write_fasta(folder / "references.fasta", references.items())
    write_fasta(folder / "queries.fasta", enumerate(map(decode, queries)))
    measure(*CGRJAX, "train", "references.fasta", "--labels-from", "header", "--out", "model", "--force", cwd=folder)
    return SINTAX, [*CGRJAX, "predict", "model", "queries.fasta", "--force"]


def genus(args):
    """Errors among the queries whose genus is in the references; calibration over all the answers."""
    rows = []
    for references, queries, truth in rrna_folds(args.data):
        measure(*prepare(args.folder, references, queries)[0], cwd=args.folder)
        theirs = dict(line.split("\t")[:2] for line in (args.folder / "sintax.tsv").read_text().splitlines())
        ours = cgrjax.predict(args.folder / "model", args.folder / "queries.fasta")
        known = {header.split()[1] for header in references}
        for row, label in enumerate(truth):
            name, _, support = theirs[str(row)].removeprefix("g:").rstrip(")").partition("(")
            rows.append(
                (label in known, name == label, float(support or 0), ours.answers[row] == label, ours.confidence[row])
            )
    known, *columns = map(np.array, zip(*rows, strict=True))
    results = (("vsearch --sintax", *columns[:2]), ("cgrjax", *columns[2:]))
    print_table(
        ("Tool", f"Errors in {known.sum():,}", "Accuracy", "Calibration error"),
        ((tool, (~r[known]).sum(), 100 * r[known].mean(), 100 * calibration_error(c, r)) for tool, r, c in results),
    )


def rrna_lineages(data):
    """The 16S genes, and the lineage of each from its domain to its genus."""
    sequences = load_set(data, "rrna16s")[0]
    paths = read_lineages(data / "rrna16s.tsv", sequences).paths
    return sequences.codes, [("Archaea" if "archaeota" in path[0] else "Bacteria", *path) for path in paths]


def marked(path, mark, between):
    return between.join(f"{rank}{mark}{name}" for rank, name in zip("dpcofg", path, strict=True))


HEADER_FORMS = {
    "SINTAX": lambda row, path: f"r{row};tax={marked(path, ':', ',')};".replace(" ", "_"),
    "SILVA": lambda row, path: f"r{row} {';'.join(path)};uncultured bacterium",
    "RDP": lambda row, path: f"r{row}\tRoot;" + ";".join(f'"{name}"' for name in path),
    "GTDB": lambda row, path: f"r{row} {marked(path, '__', ';')};s__ [location=1..1500]",
    "UNITE": lambda row, path: f"X_sp|r{row}|SH1.09FU|reps|{marked(path, '__', ';')};s__X_sp".replace(" ", "_"),
    "DADA2": lambda row, path: ";".join(path) + ";",
}


def reads(args):
    """The genus of V4 reads against whole genes, in four folds. The first is also run in each other lineage form.

    Both tools give their best guess, and then each its answers at its usual cutoff. Reads whose genus the references
    lack count only in the last column.
    """
    codes, paths = rrna_lineages(args.data)
    genera = np.array([path[-1].replace(" ", "_") for path in paths])
    folds = draw_folds(codes, np.unique(genera, return_inverse=True)[1], 4, 0)
    cut = {row: found[1] for row, own in enumerate(codes) if genera[row] and (found := V4.search(decode(own)))}
    fasta, answers = args.folder / "references.fasta", []

    def name_reads(form, known, queries):
        write_fasta(fasta, ((HEADER_FORMS[form](row, paths[row]), decode(codes[row])) for row in known))
        model = cgrjax.train(fasta, Labels(labels_from="header"), method=Signature(certain=0))
        ranks = cgrjax.predict(model, queries).tables["ranks"]
        return [(row["genus"].replace(" ", "_"), row["genus_confidence"] or 0) for row in ranks]

    for fold in range(4):
        known, queries = np.flatnonzero(folds != fold), {row: cut[row] for row in cut if folds[row] == fold}
        ours = name_reads("SINTAX", known, queries)
        write_fasta(args.folder / "queries.fasta", queries.items())
        measure(*SINTAX, cwd=args.folder)
        theirs = dict(line.split("\t")[:2] for line in (args.folder / "sintax.tsv").read_text().splitlines())
        for row, (name, confidence) in zip(queries, ours, strict=True):
            guess = re.search(r"g:(.*)\((.*)\)$", theirs[str(row)]) or ("", "", 0)
            both = guess[1] == genera[row], float(guess[2]), name == genera[row], confidence
            answers.append((genera[row] in genera[known], *both))
        for form in list(HEADER_FORMS)[1:] if fold == 0 else ():
            changed = sum(map(operator.ne, name_reads(form, known, queries), ours))
            print(f"{form}: {changed} of {len(ours):,} answers or confidences differ from those in SINTAX's form")
    present, *columns = map(np.array, zip(*answers, strict=True))

    def row(tool, cutoff, right, confidence):
        named = confidence >= cutoff
        counts = ~right & present, named & right, named & ~right & present, named & ~present
        return tool, cutoff, *(int(own.sum()) for own in counts)

    rows = [row("vsearch --sintax", cutoff, *columns[:2]) for cutoff in (0.7, 0.8)]
    rows += [row("cgrjax", cutoff, *columns[2:]) for cutoff in (0.7, 0.8)]
    guesses, absent = f"Wrong guesses in {present.sum():,}", f"Named of {(~present).sum()} absent"
    print_table(("Tool", "Cutoff", guesses, "Named rightly", "Named wrongly", absent), rows)


def references(args):
    """Train on ever more simulated genes of 16S, with seven ranks.

    Each species differs from a real gene at 2 % of its sites, and each of its members from it at up to 1 %.
    """
    codes, paths = rrna_lineages(args.data)
    rng = np.random.default_rng(0)

    def changed(own, share):
        return np.where((rng.random(len(own)) < share) & (own < 4), own ^ rng.integers(1, 4, len(own), np.uint8), own)

    def records(count):
        for species, source in enumerate(rng.integers(len(codes), size=count // SPECIES_SIZE)):
            founder, path = changed(codes[source], 0.02), paths[source]
            for member in range(SPECIES_SIZE):
                header = f"r{species}.{member} {';'.join(path)};{path[-1]} s{species}"
                yield header, decode(changed(founder, 0.01 * rng.random()))

    def row(count):
        write_fasta(args.folder / "references.fasta", records(count))
        words = "train", "references.fasta", "--labels-from", "header", "--force"
        return count, *measure(*CGRJAX, *words, cwd=args.folder)

    print_table(("References", "Seconds", "Peak GB"), map(row, args.counts), digits=2)


def recombinants(args):
    """Train on two thirds of a set. Name the others, and joins of two of them that have different labels."""
    rng = np.random.default_rng(0)

    def row(name):
        sequences, labels = load_set(args.data, name)
        letters, labels = np.array(list(map(decode, sequences.codes)), object), np.array(labels)
        known = np.arange(len(labels)) % 3 > 0
        model = cgrjax.train(list(letters[known]), list(labels[known]))
        pairs = rng.choice(np.flatnonzero(~known & np.isin(labels, labels[known])), (1000, 2))
        pairs = pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]][:300]
        joins = zip(*letters[pairs].T, rng.uniform(0.2, 0.8, len(pairs)), strict=True)
        joined = [first[: int(cut * len(first))] + second[int(cut * len(second)) :] for first, second, cut in joins]
        notes = (cgrjax.predict(model, queries).notes for queries in (joined, list(letters[~known])))
        return name, *(100 * np.mean([note.startswith("recombinant") for note in own]) for own in notes)

    print_table(("Set", "Joins noted", "Real records noted"), map(row, args.sets))


def queries(args):
    """Whole processes on 10,000 queries: one fold's sequences over and over, with 0.5 % of their sites changed."""
    (references, held_out, _), rng = next(rrna_folds(args.data)), np.random.default_rng(0)
    copies = (held_out[i % len(held_out)] for i in range(10_000))
    changed = [np.where((rng.random(len(codes)) < 0.005) & (codes < 4), codes ^ 2, codes) for codes in copies]
    commands = prepare(args.folder, references, changed)
    theirs, ours = (min(measure(*command, cwd=args.folder) for _ in range(REPEATS)) for command in commands)
    print_table(("vsearch --sintax, s", "cgrjax, s", "Ratio"), [(theirs[0], ours[0], theirs[0] / ours[0])], digits=2)


def mixture(args):
    """Spectra, EM and adaptation on the mammals. Both sides start from one mixture and take as many rounds of EM."""
    from scipy.fft import rfft
    from sklearn.mixture import GaussianMixture

    from cgrjax.features import spectra
    from cgrjax.maths.mixture import fit_mixture, start_mixture

    warnings.simplefilter("ignore")  # scikit-learn is told not to converge
    cache_compilations()
    codes, settings, ours = load_set(args.data, "mammals")[0].codes, Supervectors(), []
    for _ in range(2):
        start = time.perf_counter()
        found = spectra.supervectors(codes, spectra.fit_background(codes, settings, 0), settings)
        ours.append(time.perf_counter() - start)
    points = np.vstack([own for _, own in spectra.piece_spectra(codes, settings)])
    first = start_mixture(np.random.default_rng(0), points, settings.components)
    rounds = int(fit_mixture(points, first).iterations)

    def with_scikit_learn(dtype):
        start, values = time.perf_counter(), np.array([-1, 1, -1, 1] + [0] * 12, dtype)
        windows = (np.lib.stride_tricks.sliding_window_view(values[own], 351)[::99] for own in codes)
        parts = [np.abs(rfft(own, 512, workers=-1)[:, :256]) for own in windows]
        starts = {"weights_init": first.weights, "means_init": first.means, "precisions_init": 1 / first.variances}
        options = {"covariance_type": "diag", "init_params": "random_from_data", "max_iter": rounds, "tol": 0}
        model = GaussianMixture(settings.components, **options, **starts).fit(np.vstack(parts))
        pairs = ((model.predict_proba(own), own) for own in parts)
        adapted = [(shares.T @ own + 16 * model.means_) / (shares.sum(axis=0)[:, None] + 16) for shares, own in pairs]
        seconds, gap = time.perf_counter() - start, np.abs(np.reshape(adapted, found.shape) / found - 1).max()
        return f"SciPy and scikit-learn, {dtype.__name__}", seconds, seconds / ours[0], seconds / ours[1], 100 * gap

    print(f"{rounds} rounds of EM. cgrjax: {ours[0]:.2f} s at the first call, and {ours[1]:.2f} s at the second.")
    header = ("Peer", "Seconds", "Ratio to the first", "Ratio to the second", "Largest difference, %")
    print_table(header, map(with_scikit_learn, (np.float64, np.float32)), digits=2)


def memory(args):
    """Train on 500 Mbp of simulated genomes."""
    shape = ("--clusters", 5, "--size", 100_000_000 // args.length, "--length", args.length)
    measure(*CGRJAX, "simulate", *shape, "--out", "input", cwd=args.folder)
    inputs = ("input/sequences.fasta", "--labels", "input/labels.tsv")
    cost = measure(*CGRJAX, "train", *inputs, "--method", args.method, cwd=args.folder)
    print_table(("Method", "Seconds", "Peak GB"), [(args.method, *cost)], digits=2)


def classes(args):
    """Train on ever more simulated classes of one reference each."""

    def row(count):
        shape = ("--clusters", count, "--size", 1, "--length", args.length)
        measure(*CGRJAX, "simulate", *shape, "--out", "input", "--force", cwd=args.folder)
        inputs = ("input/sequences.fasta", "--labels", "input/labels.tsv")
        return count, *measure(*CGRJAX, "train", *inputs, "--method", args.method, "--force", cwd=args.folder)

    print_table(("Classes", "Seconds", "Peak GB"), map(row, (100, 400, 1000, 4000, 10_000)), digits=2)


if __name__ == "__main__":
    every = accuracy, absent, single, genus, reads, recombinants, queries, references, mixture, memory, classes
    jobs = {job.__name__: job for job in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--method", default="signature", help="for accuracy, absent, single, memory and classes")
    parser.add_argument("--sets", nargs="+", default=GENOME_SETS, help="for accuracy, absent, single, recombinants")
    parser.add_argument("--part", type=float, default=1, help="for absent and single: the share of a query to keep")
    parser.add_argument("--identity", type=float, help="for accuracy: also keep sequences so alike in one fold")
    parser.add_argument("--length", type=int, default=100_000, help="for memory and classes: the bases in a genome")
    parser.add_argument("--counts", type=int, nargs="+", default=[20_000, 80_000, 400_000], help="for references")
    cgrjax.use_cores()
    with tempfile.TemporaryDirectory() as scratch:
        arguments = parser.parse_args(namespace=argparse.Namespace(folder=Path(scratch)))
        jobs[arguments.job](arguments)
