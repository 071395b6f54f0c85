"""A report of each kind from ids and labels full of markup, and large ones from made-up results."""

import json
import re
from dataclasses import replace
from html import unescape

import numpy as np

import cgrjax
from cgrjax.configs.simulate import Outbreak, Simulation
from cgrjax.io.run import Run
from cgrjax.jobs.cluster.report import cluster_page
from cgrjax.report.page import write_report
from cgrjax.results import name_groups
from cgrjax.sequences import Sequences, encode

LABELS = ["<b>a</b>&amp;%{y}\\n", '<a href="x">b</a><br>', "</script><img src=x.png>"]
MARKUP = "</script><!--<img/src=x.png><i>é</i>&lt;'\""
UNUSABLE = "<u>short</u>\udcff"


def with_markup(simulated):
    names = dict(zip(sorted(set(simulated.labels.values())), LABELS, strict=True))
    sequences = {MARKUP + name: letters for name, letters in simulated.sequences.items()}
    return sequences, {MARKUP + name: names[label] for name, label in simulated.labels.items()}


def make(name, folder, genomes):
    """Run the command `name` into folder / name, unless that was done before."""
    out, (sequences, labels) = folder / name, with_markup(genomes)
    sequences[UNUSABLE] = "ACGT"
    barcodes, species = with_markup(cgrjax.simulate(Simulation(3, 8, 300, within=0.005)))
    rows, strains = with_markup(cgrjax.simulate(Outbreak(sizes=(14, 12, 10), length=2000)))
    commands = {
        "cluster": lambda: cgrjax.cluster(sequences, labels=labels, out=out),
        "sweep": lambda: cgrjax.sweep(sequences, 3, seeds=2, labels=labels, out=out),
        "train": lambda: cgrjax.train(sequences, labels, out=out),
        "crossval": lambda: cgrjax.crossval(sequences, labels, out=out),
        "regions": lambda: cgrjax.regions(barcodes, species, out=out),
        "otu": lambda: cgrjax.otu(barcodes, 0.97, labels=species, out=out),
        "strains": lambda: cgrjax.strains(rows, labels=strains, out=out),
        "predict": lambda: cgrjax.predict(make("train", folder, genomes).parent, sequences, out=out),
        "large": lambda: write_large(out, cgrjax.cluster(genomes.sequences, 3)),
    }
    if not out.exists():
        commands[name]()
    return out / "report.html"


def write_large(out, small, n=200_000, num_clusters=100):
    """As if `small` had been many sequences with long ids, in clusters of very unequal size."""
    rng = np.random.default_rng(0)
    groups = np.minimum(rng.geometric(0.07, n), num_clusters) - 1
    ids, answers = [f"{'long_name_' * 30}{row}" for row in range(n)], name_groups(groups, np.arange(num_clusters) + 1)
    large = replace(
        small,
        ids=ids,
        answers=answers,
        confidence=rng.random(n),
        notes=[""] * n,
        embedding=rng.normal(size=(num_clusters, 3))[groups] + rng.normal(0, 0.1, (n, 3)),
        profiles=[small.profiles[0]._replace(cluster=number + 1) for number in range(num_clusters)],
    )
    labels, sequences = (
        [f"species {row % 5000}" for row in range(n)],
        Sequences(ids=ids, codes=[encode("ACGT" * 50)] * n),
    )
    run = Run("cluster", out, force=False)
    with run.saving() as folder:
        write_report(run, folder, cluster_page, large, labels, sequences)


def read(path):
    """A report's text less its code, and {title: views} of its figures."""
    page = path.read_text(encoding="utf-8").partition("</footer>")[0].partition("<body>")[2]
    specs = re.findall(r'<figure.*?<h2>(.*?)</h2>.*?application/json">(.*?)</script>', page, re.DOTALL)
    text = re.sub(r"<script.*?</script>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(unescape(text).split()), {title: json.loads(unescape(views)) for title, views in specs}
