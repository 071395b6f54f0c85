"""What the reports say, and the parts that they are made of."""

import base64
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import reports
from conftest import read_tsv
from hypothesis import given
from hypothesis import strategies as st

import cgrjax
from cgrjax.configs.simulate import Simulation
from cgrjax.features.words import list_words, word_cells
from cgrjax.jobs.cluster.report import WORD_LENGTH as K
from cgrjax.jobs.cluster.report import cluster_page, mean_image
from cgrjax.jobs.regions.report import _whiskers_overlap
from cgrjax.maths.trees import attach_leaves, neighbour_joining
from cgrjax.report import assignments, colourings, figures, sheets
from cgrjax.report.trees import draw_tree
from cgrjax.results import Assignments, Table
from cgrjax.sequences import decode, encode, reverse_complement

CLASSIFIER = "% of held-out references get their own label", ["Confusion matrix", "Calibration"]
EXPECTED = {
    "cluster": (
        "36 sequences in 3 clusters",
        [
            *("Map of the sequences", "Sizes", "Confidence", "Evidence for the number", "Tree of the sequences"),
            *("Confusion matrix", "Clusters and metadata", "Genomic signatures"),
        ],
    ),
    "sweep": ("2 seeds give much the same clusters", ["Spread over seeds and settings", "Confusion matrix"]),
    "train": CLASSIFIER,
    "crossval": CLASSIFIER,
    "regions": ("tells the labels apart best", ["Ranking of the regions", "Spectrograms"]),
    "otu": ("clusters at 99.5% identity", ["Cluster sizes", "The threshold", "Confusion matrix"]),
    "samples": ("24 sequences in 3 clusters at 97%", ["Composition of the samples", "Clusters and metadata"]),
    "strains": (
        "36 sequences in 3 strains",
        ["Tree of the sequences", "Tree of the strains", "Sorted alignment", "Map of the sequences", "Distances"],
    ),
    "compare": ("Found a relative for 24 of 25 sequences", ["Nearest relatives", "Tree of the sequences", "All pairs"]),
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
    assert ".tsv" not in text and ".nwk" not in text, "the page may be mailed without its folder"


@pytest.mark.parametrize("command", [name for name in EXPECTED if name not in ("regions", "compare")])
def test_the_table_of_sequences_has_every_cell_of_the_assignments(command, report):
    table = reports.read_tables(report(command))["The sequences"]
    places = {name: place for place, name in enumerate(table["sequence_id"])}
    rows = read_tsv(report(command).with_name("assignments.tsv"))
    assert len(places) == len(rows)
    for row in rows:
        for heading, text in row.items():
            cell = table[heading][places[row["sequence_id"]]] if heading in table else None
            assert (float(text) if isinstance(cell, int | float) else text) == ("" if cell is None else cell)


@pytest.mark.parametrize("command", ["cluster", "crossval"])
def test_a_confident_disagreement_comes_first_with_its_label(command, report):
    table = reports.read_tables(report(command))["The sequences"]
    assert (table["sequence_id"][0], table["check"][0]) == (reports.MISLABELLED, "Disagrees with label")
    assert table["given_label"][0] in reports.LABELS and table["confidence"][0] > 0.7


def test_the_rows_that_need_a_look_are_in_order_of_urgency():
    answers = ["1", "1", "1", "unassigned", "1", "1", "1", "2"]
    confidence = np.array([1, 0.5, 0.2, 0, 0.9, 1, 1, 1])
    result = Assignments(list("abcdefgh"), answers, confidence, [""] * 6 + ["short", ""])
    explorer = assignments.explore_clusters(result, ["x", "x", "y", "x", "z", None, "x", "x"], "cluster")
    assert [result.ids[row] for row in explorer.first] == list("echdbg")


def test_terms_are_explained_where_they_are_used(report):
    text = reports.read(report("cluster"))[0]
    assert all(meaning in text for meaning in ("Adjusted mutual information", "Adjusted Rand", "chaos game"))
    assert "Adjusted Rand" not in reports.read(report("predict"))[0]
    assert "1 setting " in reports.read(report("sweep"))[0]


def test_strains_state_their_baseline_and_list_every_mutation(report):
    assert "Mutations are named against the commonest base" in reports.read(report("strains"))[0]
    listed = reports.read_tables(report("strains"))["The mutations"]
    written = read_tsv(report("strains").with_name("mutations.tsv"))
    assert sorted(listed["mutation"]) == sorted(row["mutation"] for row in written) and len(written) > 20


def test_regions_state_the_cap_and_step_through_a_labels_spectrograms(report):
    text, drawn = reports.read(report("regions"))
    assert "No region can pass 95.8%" in text and "there is 1 such label" in text
    mean, *members = drawn["Spectrograms"][0]["steps"]
    assert mean["name"] == "Mean of 8 sequences" and len(members) == 8
    assert (members[0]["trace"]["x0"], members[0]["trace"]["dx"]) == (32, 9), (
        "the middle of bases 1 to 63, then 10 to 72"
    )
    assert _whiskers_overlap({"accuracy": 0.8, "accuracy_sd": 0.03}, {"accuracy": 0.75, "accuracy_sd": 0.03})
    assert not _whiskers_overlap({"accuracy": 0.8, "accuracy_sd": 0.02}, {"accuracy": 0.75, "accuracy_sd": 0.02})


def test_a_samples_composition_is_its_share_of_the_otu_table(report):
    traces = reports.read(report("samples"))[1]["Composition of the samples"][0]["data"]
    rows = read_tsv(report("samples").with_name("otu_table.tsv"))
    counts = np.array([list(row.values())[1:] for row in rows], float)
    shares = {trace["name"]: array(trace["x"]) for trace in traces}
    np.testing.assert_allclose([shares[f"OTU {n}"] for n in (1, 2, 3)], counts / counts.sum(axis=0), rtol=1e-6)
    table = reports.read_tables(report("samples"))["The sequences"]
    assert set(zip(table["sample"], table["date"], strict=True)) == {("<u>0", "2000-06-01"), ("<u>1", "2001-06-01")}


def test_the_page_of_compare_has_every_pair_and_each_best_hit(report):
    tables = reports.read_tables(report("compare"))
    written = read_tsv(report("compare").with_name("pairs.tsv"))
    assert tables["The pairs"]["identity"] == [float(row["identity"]) for row in written]
    best = {row["query"]: row["target"] for row in read_tsv(report("compare").with_name("best.tsv"))[::-1]}
    table = tables["The sequences"]
    assert dict(zip(table["sequence_id"], table["nearest"], strict=True)) == best | {reports.UNUSABLE: None}
    assert table["check"][0] == "No relative"
    matrix = reports.read(report("compare"))[1]["All pairs"][0]["data"][0]
    species = reports.with_markup(cgrjax.simulate(reports.BARCODES))[1]
    assert len(list(groupby(filter(None, map(species.get, matrix["y"]))))) == 3, "each species is one block"


def test_a_large_report_is_small_and_holds_every_sequence(report):
    text, _ = reports.read(report("large"))
    assert report("large").stat().st_size < 15e6
    assert "Only 5,000 of the 200,000 sequences are drawn" in text and "The page has room for" not in text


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


def test_thinning_keeps_rare_groups_whole():
    groups = np.repeat([0, 1, 2], [1000, 3, 500])
    assert np.bincount(groups[figures.thin(groups, 103)]).tolist() == [50, 3, 50]


def test_no_two_of_the_largest_clusters_look_alike():
    styles = {tuple(figures.style(number).values()) for number in range(figures.NUM_STYLES + 2)}
    assert len(styles) == figures.NUM_STYLES + 2


def test_rows_that_do_not_fit_are_dropped_by_their_priority(monkeypatch):
    monkeypatch.setattr(sheets, "MOST_BYTES", 5000)
    rng = np.random.default_rng(0)
    ids = [rng.bytes(16).hex() for _ in range(1000)]
    sheet = sheets.Sheet([sheets.Column("id", "Id", ids)], np.arange(1000), np.arange(1000)[::-1])
    packed, kept = sheets.pack_sheets([sheet])
    assert sum(map(len, packed.values())) <= 5000 and kept > 100
    assert next(reports.unpack(packed))["id"] == ids[-kept:]


def test_cells_of_every_kind_are_packed():
    rows = [("1", 1, True, float("nan")), ("\udcff", np.int64(2), False, np.float32(0.123456)), ("", 0, None, None)]
    packed, _ = sheets.pack_sheets([sheets.Sheet.of(Table("abcd", rows))])
    columns = [["1", "\udcff", ""], [1, 2, 0], ["yes", "no", None], [None, 0.123456, None]]
    assert list(next(reports.unpack(packed)).values()) == columns


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["Peru", "Chad", "Chad", ""], ["Chad", "Peru"]),
        (["10", "9", "NA", "-1.5e2"], ["-150", "9", "10"]),
        (["1999", "2004-02-01", "03-May-2011", "1950/3/1", "1987-XX-XX"], ["1950", "1987", "1999", "2004", "2011"]),
        (["25/03/2020", "01/04/2020"], ["2020-03", "2020-04"]),
        (["03/25/2020", "01/04/2020"], ["2020-01", "2020-03"]),
        (["03/04/2020", "01/02/2021"], ["2020", "2021"]),
        (list(map(str, range(14))), [f"{start} to {start + 1}" for start in range(0, 14, 2)]),
        (["1", "2", "B.1"], ["1", "2", "B.1"]),
    ],
)
def test_metadata_is_grouped_as_names_numbers_or_dates(cells, groups):
    assert [group["name"] for group in colourings.by_content(cells).groups] == groups


@given(st.lists(st.integers(0, 30), min_size=1, max_size=200))
def test_each_number_is_in_the_range_that_names_it(numbers):
    colouring = colourings.by_range(numbers)
    assert len({group["color"] for group in colouring.groups}) == min(len(set(numbers)), len(colourings.RAMP))
    for number, name in zip(numbers, colouring.cells, strict=True):
        assert int(name.split()[0]) <= number <= int(name.split()[-1])


@given(st.integers(2, 12), st.integers(0, 20))
def test_a_tree_is_drawn_to_scale_with_each_clade_in_one_piece(num_groups, more):
    rng = np.random.default_rng(num_groups)
    points = rng.random((num_groups, 3))
    groups = np.append(np.arange(num_groups), rng.integers(num_groups, size=more))
    tree = neighbour_joining(np.abs(points[:, None] - points).sum(axis=2))
    tree = attach_leaves(tree, groups, rng.random(len(groups)))
    drawn = np.arange(num_groups + more // 2)
    drawing = draw_tree(tree, groups, drawn)

    def path(node):
        return [] if node < 0 else [node, *path(tree.parents[node])]

    paths = [path(leaf) for leaf in drawing.leaves]
    np.testing.assert_allclose(drawing.tips[:, 0], [tree.lengths[own[:-1]].sum() for own in paths])
    assert (np.diff(drawing.tips[:, 1]) > 0).all()
    clades = {tuple(tip for tip, own in enumerate(paths) if node in own) for node in range(len(tree.parents))}
    spans = {tuple(range(int(first), int(last) + 1)) for first, last in drawing.forks[:, 2:4]}
    assert spans == {clade for clade in clades if len(clade) > 1}
    assert (drawing.leaves[drawing.tip_of[drawn]] == drawn).all()
    assert (groups[drawing.leaves[drawing.tip_of]] == groups).all()
