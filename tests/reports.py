"""A report of each kind from ids and labels full of markup, and large ones from made-up results."""

import base64
import json
import re
import zlib
from dataclasses import replace
from html import unescape

import numpy as np

import cgrjax
from cgrjax.configs.simulate import Outbreak, Simulation
from cgrjax.io.run import Run
from cgrjax.jobs.cluster.report import cluster_page
from cgrjax.maths.trees import attach_leaves, upgma
from cgrjax.report.page import write_report
from cgrjax.results import Relatives, name_groups

LABELS = ["<b>a</b>&amp;%{y}\\n", '<a href="x">b</a><br>', "</script><img src=x.png>"]
MARKUP = "</script><!--<img/src=x.png><i>é</i>&lt;'\""
MISLABELLED = MARKUP + "genome7"
UNUSABLE = "<u>short</u>\udcff"
BARCODES = Simulation(3, 8, 300, within=0.005)
HOST = "<u>host</u>"
HOSTS = ["=1+1", "-cmd|x", 'a "quoted"\ttab']


def with_markup(simulated):
    names = dict(zip(sorted(set(simulated.labels.values())), LABELS, strict=True))
    sequences = {MARKUP + name: letters for name, letters in simulated.sequences.items()}
    return sequences, {MARKUP + name: names[label] for name, label in simulated.labels.items()}


def describe(sequences):
    """Metadata of each kind."""
    return {
        HOST: {name: HOSTS[row % 3] for row, name in enumerate(sequences)},
        "date": {name: f"{2000 + row % 4}-06-01" for row, name in enumerate(sequences)},
    }


def make(name, folder, genomes):
    """Run the command `name` into folder / name, unless that was done before."""
    out = folder / name
    sequences, labels = with_markup(genomes)
    sequences[UNUSABLE] = "ACGT"
    barcodes, species = with_markup(cgrjax.simulate(BARCODES))
    rows, strains = with_markup(cgrjax.simulate(Outbreak(sizes=(14, 12, 10), length=2000)))
    mislabelled = labels | {MISLABELLED: next(label for label in LABELS if label != labels[MISLABELLED])}
    reads = {f"read{row};size={row + 2};sample=<u>{row % 2}": letters for row, letters in enumerate(barcodes.values())}
    commands = {
        "cluster": lambda: cgrjax.cluster(sequences, labels=mislabelled, metadata=describe(sequences), out=out),
        "sweep": lambda: cgrjax.sweep(sequences, 3, seeds=2, labels=labels, out=out),
        "train": lambda: cgrjax.train(sequences, labels, out=out),
        "crossval": lambda: cgrjax.crossval(sequences, mislabelled, out=out),
        "regions": lambda: cgrjax.regions(barcodes, species | {next(iter(barcodes)): "alone"}, out=out),
        "otu": lambda: cgrjax.otu(barcodes, [0.97, 0.995], labels=species, out=out),
        "samples": lambda: cgrjax.otu(reads, 0.97, samples=True, metadata=describe(["<u>0", "<u>1"]), out=out),
        "strains": lambda: cgrjax.strains(rows, labels=strains, metadata=describe(rows), out=out),
        "compare": lambda: cgrjax.compare(barcodes | {UNUSABLE: "ACGT"}, metadata=describe(barcodes), out=out),
        "predict": lambda: cgrjax.predict(make("train", folder, genomes).parent, sequences, out=out),
        "large": lambda: write_large(out, cgrjax.cluster(genomes.sequences, 3)),
    }
    if not out.exists():
        commands[name]()
    return out / "report.html"


def write_large(out, small, n=200_000, num_clusters=100):
    """As if `small` had been many sequences in clusters of very unequal size, with relatives, labels and metadata."""
    rng = np.random.default_rng(0)
    groups = np.minimum(rng.geometric(0.07, n), num_clusters) - 1
    ids = [f"MW{number:07}.1" for number in rng.choice(10**7, n, replace=False).tolist()]
    centres = rng.normal(size=(num_clusters, 3))
    tree = upgma(np.linalg.norm(centres[:, None] - centres, axis=2))
    levels = {size: name_groups(groups % size, np.arange(size) + 1) for size in (4, 20, num_clusters)}
    nearest = [ids[row] for row in rng.integers(n, size=n).tolist()]
    large = replace(
        small,
        ids=ids,
        answers=levels[num_clusters],
        confidence=rng.random(n) ** 0.05,
        notes=[""] * n,
        relatives=Relatives(nearest, rng.uniform(0.9, 1, n), rng.uniform(0.9, 1, n), np.ones(n, bool)),
        embedding=centres[groups] + rng.normal(0, 0.1, (n, 3)),
        profiles=[small.profiles[0]._replace(cluster=number + 1) for number in range(num_clusters)],
        levels=levels,
        tree_of_sequences=attach_leaves(tree, groups, rng.random(n) / 20),
    )
    labels = [f"species {number}" for number in np.where(rng.random(n) < 0.01, rng.integers(5000, size=n), groups)]
    run = Run("cluster", out, force=False)
    run.metadata = {"country": {name: f"country {name[3:5]}" for name in ids}}
    with run.saving() as folder:
        write_report(run, folder, cluster_page, large, labels, None)


def read(path):
    """A report's text less its code, and {title: views} of its figures."""
    page = path.read_text(encoding="utf-8").partition("</footer>")[0].partition("<body>")[2]
    specs = re.findall(r'<figure.*?<h2>(.*?)</h2>.*?application/json">(.*?)</script>', page, re.DOTALL)
    text = re.sub(r"<script.*?</script>|<[^>]*>", " ", re.sub("</?a\\b.*?>", "", page), flags=re.DOTALL)
    return " ".join(unescape(text).split()), {title: json.loads(views) for title, views in specs}


def read_tables(path):
    """{title: {heading: cells}} of a report's tables."""
    page = path.read_text(encoding="utf-8")
    titles = re.findall(r'<section class="sheet.*?<h2>(.*?)</h2>', page)
    packed = json.loads(re.search(r'<script id="cells".*?>(.*?)</script>', page)[1])
    return dict(zip(titles, unpack(packed), strict=True))


def unpack(packed):
    head, cells = (zlib.decompress(base64.b64decode(packed[key])) for key in ("head", "cells"))
    head, cells = json.loads(head), np.frombuffer(cells, np.uint8)
    for sheet in head["sheets"]:
        size = 3 * sheet["size"] * len(sheet["columns"])
        numbers = [1, 2**8, 2**16] @ cells[:size].reshape(len(sheet["columns"]), 3, -1)
        cells = cells[size:]
        pairs = zip(sheet["columns"], numbers.tolist(), strict=True)
        yield {column["name"]: [head["values"][x] for x in own] for column, own in pairs if column["name"]}
