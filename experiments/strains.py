"""The measurements of docs/strains.md.

python experiments/strains.py accuracy DATA SET...     the default method, on each set and on draws from it
python experiments/strains.py methods DATA SET... [--sweep]     beside the published routes, or other size weights
python experiments/strains.py thresholds DATA SET     the published routes' two cleaning thresholds
python experiments/strains.py recombinants DATA SET...
python experiments/strains.py minimap2 DATA SET       the same columns, and the time; needs SET.ref.fasta
python experiments/strains.py speed [--rows 5000 50000] [--routes spectral isomap]
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import CGRJAX, Cost, fasta_path, measure, print_table

import cgrjax
from cgrjax.configs.simulate import Outbreak
from cgrjax.configs.strains import Adaptive, Isomap, Spectral, StrainMethod, Trees
from cgrjax.io.labels import read_labels
from cgrjax.io.records import read_records
from cgrjax.io.text import write_fasta
from cgrjax.jobs.strains.alignment import GAP, Alignment, encode_row, pack, read_rows, unpack
from cgrjax.jobs.strains.reference import choose_reference, line_up
from cgrjax.runtime import count_cores

DRAWS = 5
COPIES = 500
KINDS = ("60 % of rows", "70 % of labels", "skewed sizes")
SIZE_WEIGHTS = {f"{weight}": Adaptive(weight) for weight in (0, 0.3, 0.4, 0.5, 0.6, 0.7, 1)}
OUTBREAKS = {
    "5 strains of 80": Outbreak(),
    "4 among 400": Outbreak((99, 99, 99, 99, 4)),
    "8 unequal, with sub-lineages": Outbreak((200, 100, 50, 30, 20, 10, 10, 5), defining=6, private=1, inherited=True),
}
MAX_MISSING = (0.02, 0.05, 0.25)
MIN_ENTROPY = (0.0, 0.05, 0.145, 0.25, "auto")
CROSSES, MAX_REAL = 50, 1000
RECIPE = (sys.executable, Path(__file__).with_name("strain_recipe.py"))
STRAINS, MAX_RECIPE_ROWS = 5, 5000
REPEATS, LONG_SECONDS = 5, 8
Labelled = tuple[Alignment, dict[str, str]]


def load_alignment(data: Path, name: str) -> Labelled:
    """As `strains` aligns the set: to `NAME.ref.fasta` if there is one."""
    rows, reference = read_rows(fasta_path(data, name)), data / f"{name}.ref.fasta"
    alignment = line_up(rows, choose_reference(rows, reference if reference.exists() else None, None)).alignment
    return alignment, dict(zip(alignment.ids, read_labels(data / f"{name}.tsv", alignment), strict=True))


def score(labelled: Labelled, method: StrainMethod, *, counted: bool = True) -> tuple[float, float, int]:
    """Accuracy and AMI in percent, and the strains found. A refusal scores 0."""
    alignment, labels = labelled
    count = len(set(labels.values())) if counted else None
    try:
        found = cgrjax.strains(alignment, count, method=method, labels=labels, trees=Trees(leaves=1))
    except cgrjax.DataError:
        return 0.0, 0.0, 0
    return 100 * found.scores["accuracy"], 100 * found.scores["ami"], len(found.consensus)


def draw(rng: np.random.Generator, labelled: Labelled, kind: str) -> Labelled:
    alignment, labels = labelled
    names, classes = np.unique(list(labels.values()), return_inverse=True)
    chances = {
        "60 % of rows": np.full(len(names), 0.6),
        "70 % of labels": rng.permutation(len(names)) < max(2, int(0.7 * len(names))),
        "skewed sizes": np.maximum(rng.random(len(names)) ** 1.5, 6 / np.bincount(classes)),
    }[kind]
    rows = np.flatnonzero(rng.random(len(classes)) < chances[classes])
    ids = [alignment.ids[row] for row in rows]
    return replace(alignment, ids=ids, planes=alignment.planes[rows]), {name: labels[name] for name in ids}


def with_near_copies(rng: np.random.Generator, labelled: Labelled) -> Labelled:
    """With many more rows that are each up to two mutations from one row. They have no label, so are not scored."""
    alignment, labels = labelled
    codes = alignment.codes(np.full(COPIES, rng.integers(len(alignment))), np.arange(alignment.width))
    sites = rng.choice(np.flatnonzero(codes[0] < 4), (COPIES, 2))
    np.put_along_axis(codes, sites, rng.integers(4, size=sites.shape), axis=1)
    ids = [*alignment.ids, *(f"copy{number}" for number in range(COPIES))]
    return replace(alignment, ids=ids, planes=np.vstack([alignment.planes, pack(codes)])), labels


def cases(data: Path, names: list[str], *, simulated: bool) -> Iterator[tuple[str, list[Labelled]]]:
    for name in names:
        whole, rng = load_alignment(data, name), np.random.default_rng(0)
        yield name, [whole]
        for kind in KINDS:
            yield f"{name}, {kind}", [draw(rng, whole, kind) for _ in range(DRAWS)]
        yield f"{name}, {COPIES} near copies", [with_near_copies(rng, whole) for _ in range(DRAWS)]
    for name, outbreak in OUTBREAKS.items() if simulated else ():
        runs = (cgrjax.simulate(outbreak, seed=seed) for seed in range(DRAWS))
        yield f"simulated: {name}", [(cgrjax.read_alignment(rows), labels) for rows, labels in runs]


def accuracy(args: argparse.Namespace) -> None:
    def row(name: str) -> list[object]:
        draws = [labelled for _, labelled in cases(args.data, [name], simulated=False)]
        accuracies = [np.mean([score(one, Adaptive())[0] for one in labelled]) for labelled in draws]
        whole = draws[0][0]
        _, ami, found = score(whole, Adaptive(), counted=False)
        return [name, len(whole[0]), *accuracies, ami, f"{found} of {len(set(whole[1].values()))}"]

    header = ["Set", "Rows", "Whole", *KINDS, f"{COPIES} near copies", "No count: AMI", "No count: strains"]
    print_table(header, map(row, args.sets))


def methods(args: argparse.Namespace) -> None:
    compared = SIZE_WEIGHTS if args.sweep else {"adaptive": Adaptive(), "spectral": Spectral(), "isomap": Isomap()}

    def row(name: str, draws: list[Labelled]) -> list[object]:
        accuracies = [np.mean([score(labelled, method)[0] for labelled in draws]) for method in compared.values()]
        _, ami, found = np.mean([score(labelled, Adaptive(), counted=False) for labelled in draws], axis=0)
        true = np.mean([len(set(labels.values())) for _, labels in draws])
        return [name, *accuracies, ami, f"{found:g} of {true:g}"]

    header = ["Alignment", *compared, "No count: AMI", "No count: strains"]
    print_table(header, (row(*case) for case in cases(args.data, args.sets, simulated=True)))


def thresholds(args: argparse.Namespace) -> None:
    labelled = load_alignment(args.data, args.sets[0])
    rows = (
        [route.name, str(missing), *(score(labelled, route(missing, cut))[0] for cut in MIN_ENTROPY)]
        for route in (Spectral, Isomap)
        for missing in MAX_MISSING
    )
    print_table(["Route", "`--max-missing`", *(f"Entropy {cut}" for cut in MIN_ENTROPY)], rows)


def recombinants(args: argparse.Namespace) -> None:
    """Crosses of two rows with different labels, added to the other rows. The minor part is a fifth or more."""

    def row(name: str) -> list[object]:
        alignment, labels = load_alignment(args.data, name)
        rng = np.random.default_rng(1)
        codes, names = unpack(alignment.planes, alignment.width), np.array(list(labels.values()))
        pairs = rng.integers(len(codes), size=(20 * CROSSES, 2))
        pairs = pairs[names[pairs[:, 0]] != names[pairs[:, 1]]][:CROSSES]
        breakpoints = (alignment.width * rng.uniform(0.2, 0.8, CROSSES)).astype(int)
        crosses = np.where(np.arange(alignment.width) < breakpoints[:, None], codes[pairs[:, 0]], codes[pairs[:, 1]])
        real = np.setdiff1d(np.arange(len(codes)), pairs)[:MAX_REAL]
        truth = {alignment.ids[place]: names[place] for place in real}
        alone = Alignment(list(truth), planes=alignment.planes[real], width=alignment.width)
        ids = [*(f"cross{number}" for number in range(CROSSES)), *truth]
        mixed = replace(alone, ids=ids, planes=np.vstack([pack(crosses), alone.planes]))
        found = cgrjax.strains(mixed, len(set(truth.values())), labels=truth, trees=Trees(leaves=1))
        noted = np.array([note.startswith("recombinant") for note in found.notes])
        errors = [
            min(abs(int(end) - at) for end in re.findall(r"-(\d+)", note))
            for note, at in zip(found.notes, breakpoints, strict=False)
            if note.startswith("recombinant")
        ]
        shares = noted[:CROSSES].mean(), np.mean(np.array(errors) <= 100), noted[CROSSES:].mean()
        accuracies = score((alone, truth), Adaptive())[0], 100 * found.scores["accuracy"]
        return [name, *(100 * share for share in shares), *accuracies]

    header = ["Set", "Crosses noted", "Breakpoint within 100", "Real rows noted", "Accuracy alone", "With the crosses"]
    print_table(header, map(row, args.sets))


def rows_from_sam(path: Path, ids: list[str], width: int) -> np.ndarray:
    """[ids, width]: the bases that the primary and supplementary alignments put in each column."""
    rows = {name: np.full(width, GAP, np.uint8) for name in ids}
    for line in path.read_text().splitlines():
        name, flag, _, start, _, cigar, _, _, _, letters, *_ = line.split("\t") + [""] * 10
        if line.startswith("@") or int(flag) & 0x104:
            continue
        codes, column, base = encode_row(letters.encode()), int(start) - 1, 0
        for digits, operation in re.findall(r"(\d+)(\D)", cigar):
            length = int(digits)
            if operation == "M":
                rows[name][column : column + length] = codes[base : base + length]
            column += length if operation in "MD" else 0
            base += length if operation in "MIS" else 0
    return np.stack(list(rows.values()))


def beside_minimap2(args: argparse.Namespace) -> None:
    """minimap2 only aligns. cgrjax also finds the strains, and writes its tables and its report."""
    name = args.sets[0]
    reference = args.data / f"{name}.ref.fasta"
    with tempfile.TemporaryDirectory() as scratch:
        fasta, sam, out = (Path(scratch, file) for file in ("genomes.fasta", "aligned.sam", "out"))
        write_fasta(
            fasta, ((record.id, record.letters.decode()) for record in read_records(fasta_path(args.data, name)))
        )
        programs = {
            "minimap2": ("minimap2", "-a", "-t", count_cores(), "-o", sam, reference, fasta),
            "cgrjax strains": (*CGRJAX, "strains", fasta, "--reference", reference, "--out", out, "--force"),
        }
        measure(*programs["cgrjax strains"])  # fills the cache of compiled kernels
        costs = best_in_turns(list(programs.values()))
        alignment = cgrjax.read_alignment(out / "alignment.fasta")
        theirs = rows_from_sam(sam, alignment.ids, alignment.width)
    rows = ([program, *cost, cost.seconds / costs[0].seconds] for program, cost in zip(programs, costs, strict=True))
    print_table(["Program", "Seconds", "GB", "Ratio"], rows, digits=2)
    same = unpack(alignment.planes, alignment.width) == theirs
    print(f"\n{same[theirs < 4].mean():.3%} of the bases that minimap2 places stand in the same column.")


def write_outbreak(folder: Path, size: int) -> None:
    cgrjax.simulate(Outbreak((size // STRAINS,) * STRAINS, defining=22, private=10), seed=1).write(folder)


def best_in_turns(commands: list[tuple[object, ...]]) -> list[Cost]:
    """The quickest run of each. They take turns, since a machine's speed drifts; a long one runs once."""
    best = [measure(*command) for command in commands]
    for _ in range(REPEATS - 1):
        pairs = zip(best, commands, strict=True)
        best = [min(cost, measure(*command)) if cost.seconds < LONG_SECONDS else cost for cost, command in pairs]
    return best


def trials(folder: Path, sizes: list[int], routes: list[str]) -> Iterator[list[object]]:
    fasta, labels = folder / "sequences.fasta", folder / "labels.tsv"
    for size in sizes:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(write_outbreak, folder, size).result()
        ours = (*CGRJAX, "strains", fasta, "--clusters", STRAINS, "--force", "--method")
        programs = {f"cgrjax {method}": (*ours, method, "--out") for method in ["adaptive", *routes]}
        programs |= {f"recipe {r}": (*RECIPE, fasta, STRAINS, r) for r in routes if size <= MAX_RECIPE_ROWS}
        costs = best_in_turns([(*command, folder / name) for name, command in programs.items()])
        for name, cost in zip(programs, costs, strict=True):
            yield [f"{size:,}", name, *cost, 100 * cgrjax.score(folder / name, labels)["accuracy"]]


def speed(args: argparse.Namespace) -> None:
    """The recipe holds several matrices of rows by rows, so it runs only up to 5,000 rows."""
    with tempfile.TemporaryDirectory() as folder:
        rows = trials(Path(folder), args.rows, args.routes)
        print_table(["Rows", "Program", "Seconds", "GB", "Accuracy"], rows, digits=2)


def main() -> None:
    tasks = {task.__name__: task for task in (accuracy, methods, thresholds, recombinants, speed)} | {
        "minimap2": beside_minimap2
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--sweep", action="store_true", help="compare values of --size-weight")
    parser.add_argument("--rows", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--routes", nargs="*", default=["spectral", "isomap"])
    args = parser.parse_args()
    if args.task != "speed" and not args.sets:
        parser.error("give the data folder and a set")
    tasks[args.task](args)


if __name__ == "__main__":
    main()
