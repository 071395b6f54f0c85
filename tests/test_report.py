"""What the reports say, and the parts that they are made of."""

import base64
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import reports
from hypothesis import given
from hypothesis import strategies as st

import cgrjax
from cgrjax.configs.simulate import Simulation
from cgrjax.features.words import list_words, word_cells
from cgrjax.io.text import from_newick, to_newick
from cgrjax.jobs.cluster.report import WORD_LENGTH as K
from cgrjax.jobs.cluster.report import cluster_page, mean_image
from cgrjax.maths.trees import neighbour_joining
from cgrjax.report import assignments, figures
from cgrjax.results import Assignments
from cgrjax.sequences import decode, encode, reverse_complement

CLASSIFIER = "100% of held-out references get their own label", ["Confusion matrix", "Calibration"]
EXPECTED = {
    "cluster": (
        "36 sequences in 3 clusters",
        [
            *("Map of the sequences", "Sizes", "Confidence", "Evidence for the number", "How the clusters relate"),
            *("Confusion matrix", "Genomic signatures"),
        ],
    ),
    "sweep": ("2 seeds give much the same clusters", ["Spread over seeds and settings", "Confusion matrix"]),
    "train": CLASSIFIER,
    "crossval": CLASSIFIER,
    "regions": ("tells the labels apart best", ["Ranking of the regions", "Spectrograms"]),
    "otu": ("24 sequences in 3 clusters at 97% identity", ["Cluster sizes", "The threshold"]),
    "strains": (
        "36 sequences in 3 strains",
        ["Tree of the sequences", "Sorted alignment", "Map of the sequences", "Distances", "Elbow", "Entropy"],
    ),
    "predict": ("Placed 36 of 37 sequences, in 3 labels", ["Sizes", "Confidence"]),
}


def array(packed):
    shape = [int(size) for size in packed["shape"].split(",")]
    return np.frombuffer(base64.b64decode(packed["bdata"]), packed["dtype"]).reshape(shape)


@pytest.mark.parametrize("command", EXPECTED)
def test_a_report_leads_with_the_answer_and_has_its_figures(command, report):
    (text, drawn), (answer, titles) = reports.read(report(command)), EXPECTED[command]
    assert text.index(answer) < text.index("How far to trust it") < 300 and drawn.keys() >= set(titles)
    record = json.loads(report(command).with_name("run.json").read_text())
    assert "report.html" in record["files"] and "report" in record["timings"]


def test_the_demo_writes_a_report(run, tmp_path):
    status, printed, _ = run("demo", "--out", tmp_path)
    assert status == 0 and f"Open {tmp_path / 'report.html'} in a browser" in printed
    assert "200 sequences in 4 clusters" in reports.read(tmp_path / "report.html")[0]


def test_a_report_imports_no_plotting_library_and_no_jax(tmp_path):
    code = f"""import sys, cgrjax
from cgrjax.configs.simulate import Outbreak
cgrjax.strains(cgrjax.simulate(Outbreak()).sequences, out={str(tmp_path)!r})
assert not sys.modules.keys() & {{"plotly", "matplotlib", "jax", "scipy"}}"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert (tmp_path / "report.html").exists()


def test_a_large_report_is_small_and_says_what_it_leaves_out(report):
    text, drawn = reports.read(report("large"))
    assert report("large").stat().st_size < 15e6
    assert "Only 5,000 of the 200,000 sequences are drawn" in text and "These are the first 100 of" in text
    assert sum(len(trace["hovertext"]) for trace in drawn["Map of the sequences"][0]["data"]) == 5000


@pytest.mark.parametrize("command", ["cluster", "otu", "strains"])
@pytest.mark.parametrize("copies", [1, 3])
def test_one_sequence_gets_a_report_and_so_does_placing_nothing(command, copies, genomes, tmp_path):
    letters = genomes.sequences["genome1"]
    options = {"identity": 0.97} if command == "otu" else {}
    getattr(cgrjax, command)({f"copy{n}": letters for n in range(copies)}, out=tmp_path / "model", **options)
    assert f"{assignments.count(copies, 'sequence')} in 1 " in reports.read(tmp_path / "model" / "report.html")[0]
    cgrjax.predict(tmp_path / "model", {"other": letters[::-1]}, out=tmp_path / "placed")
    assert "Placed 0 of 1 sequence " in reports.read(tmp_path / "placed" / "report.html")[0]


def test_clusters_cut_from_one_cloud_are_doubted(tmp_path):
    cgrjax.cluster(cgrjax.simulate(Simulation(clusters=1, size=120, length=900)).sequences, 4, out=tmp_path)
    text, _ = reports.read(tmp_path / "report.html")
    assert "! The members of the ensemble disagree about clusters" in text and "! Only" in text


def test_doubts_are_marked(genomes):
    sequences = cgrjax.read_sequences(genomes.sequences)
    result = cgrjax.cluster(sequences, labels=genomes.labels)
    assert {check.mark for check in cluster_page(result, None, sequences).checks} == {"good"}
    shaky = replace(
        result,
        answers=[*result.answers[:-3], *["unassigned"] * 3],
        confidence=result.confidence / 2,
        scores=result.scores | {"accuracy": 0.5},
        evidence=[row._replace(silhouette=0.2) for row in result.evidence],
        profiles=[row._replace(stability=0.5) for row in result.profiles],
    )
    assert [check.mark for check in cluster_page(shaky, None, sequences).checks] == ["doubt"] * 5


def test_the_mean_image_counts_words_on_both_strands(genomes):
    members = [encode(letters) for letters in list(genomes.sequences.values())[:5]]
    strands = [decode(own) for codes in members for own in (codes, reverse_complement(codes))]
    words = Counter(text[start : start + K] for text in strands for start in range(len(text) - K + 1))
    counts = np.array([words[word] for word in list_words(K)])
    np.testing.assert_allclose(mean_image(members)[word_cells(K)], counts / counts.mean())


def test_the_sorted_alignment_and_distances_have_a_block_for_each_strain(report):
    drawn = reports.read(report("strains"))[1]
    distances, cells = (array(drawn[title][0]["data"][0]["z"]) for title in ("Distances", "Sorted alignment"))
    strains = np.repeat([0, 1, 2], [14, 12, 10])
    same = strains[:, None] == strains
    assert (distances == distances.T).all() and not distances.diagonal().any()
    assert distances[same].mean() < distances[~same].mean() / 2
    assert ((cells[strains == 2] < 4).mean(axis=0) > 0.8).sum() >= 10, "its own mutations are coloured"


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 40)), min_size=1, max_size=300))
def test_the_confusion_matrix_loses_no_sequence(pairs):
    labels, answers = ([str(x) for x in column] for column in zip(*pairs, strict=True))
    result = Assignments(labels, answers, np.ones(len(pairs)), [""] * len(pairs))
    view = assignments.clusters_against_labels(result, labels, "cluster").views[""]
    rows, columns = (view["layout"][axis]["ticktext"] for axis in ("yaxis", "xaxis"))
    cells = {(rows[i], columns[j]): int(x) for (i, j), x in np.ndenumerate(view["data"][0]["text"]) if x}
    pooled = [
        [x if x in known else assignments.OTHERS for x in own] for own, known in ((labels, rows), (answers, columns))
    ]
    assert cells == Counter(zip(*pooled, strict=True))


def test_thinning_keeps_rare_groups_whole():
    groups = np.repeat([0, 1, 2], [1000, 3, 500])
    assert np.bincount(groups[figures.thin(groups, 103)]).tolist() == [50, 3, 50]


def test_no_two_of_the_largest_clusters_look_alike():
    styles = {tuple(figures.style(number).values()) for number in range(figures.NUM_STYLES + 2)}
    assert len(styles) == figures.NUM_STYLES + 2


@given(st.lists(st.text(), min_size=1, max_size=12))
def test_a_tree_is_read_back_and_drawn_to_scale(names):
    points = np.random.default_rng(len(names)).random((len(names), 3))
    text = to_newick(neighbour_joining(np.abs(points[:, None] - points).sum(axis=2)), names)
    tree, leaves = from_newick(text)
    again = from_newick(to_newick(tree, leaves))
    assert sorted(leaves) == sorted(names) == sorted(again[1]) and len(to_newick(tree, leaves)) == len(text)

    def depth(node):
        return 0 if tree.parents[node] < 0 else tree.lengths[node] + depth(tree.parents[node])

    np.testing.assert_allclose(figures.draw_tree(tree)[1], [[depth(leaf), leaf] for leaf in range(len(names))])
